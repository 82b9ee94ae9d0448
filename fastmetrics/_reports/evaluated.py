"""What was evaluated, and what was left out, so that a report can stand by itself."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.notes import Notes
from .._base.urls import redacted
from .._bulk.conditions import conditions_of, texts_of
from .._bulk.keywords import Keywords
from .._bulk.selection import BLANK, FILTERED, RULED_OUT, UNLABELLED
from .._bulk.thresholds import threshold_of
from .._counting.counts import Counts
from .._counting.options import Options
from .._counting.origin import thresholds_in
from .._readers.files import is_paths
from .keywords import VERSION, split_list

Record = dict[str, Any]
_COLUMNS = (
    *("true", "pred", "correct", "score", "between", "runs"),
    *("by", "on", "groups", "weight", "count"),
)


def paths_of(source: Any) -> list[str]:
    """None of a table, or of counts."""
    if not is_paths(source):
        return []
    return list(map(os.fspath, source if isinstance(source, list | tuple) else [source]))


def names_of(source: Any) -> list[str]:
    """Its paths as typed, without secrets, or else what it is, as in "pandas DataFrame"."""
    library = type(source).__module__.partition(".")[0].removesuffix("_expr")
    kind = type(source).__name__
    return list(map(redacted, paths_of(source))) or [
        kind if library in ("builtins", "fastmetrics") else f"{library} {kind}"
    ]


def name_of_source(source: Any) -> str:
    return ", ".join(names_of(source))


def text_of(value: Any) -> str | None:
    """As the command line would spell it."""
    return None if value is None else texts_of(value)[0]


def evaluated(inputs: Sequence[str], keywords: Keywords) -> Record:
    """It holds no time and no machine's name: the same input gives the same report."""
    gold, labels, threshold = keywords.get("gold"), keywords.get("labels"), threshold_of(keywords)

    def texts(name: str) -> list[str]:
        return [] if keywords.get(name) is None else list(texts_of(keywords[name]))

    return {
        "inputs": list(inputs),
        "gold": None if gold is None else name_of_source(gold),
        "columns": {name: texts(name) for name in _COLUMNS if texts(name)},
        "where": list(map(str, conditions_of(keywords.get("where")))),
        "na": texts("na"),
        "labels": [] if labels is None else list(map(text_of, labels)),
        "ignore": text_of(keywords.get("ignore")),
        "pos_label": text_of(keywords.get("pos_label")),
        "logits": bool(keywords.get("logits")),
        "threshold": None if threshold is None else np.array(threshold, float).tolist(),
        "threshold_assumed": False,
        "version": VERSION,
    } | ({"by_from": keywords["by_from"]} if keywords.get("by_from") else {})


def evaluated_counts(inputs: Sequence[str], counts: Counts, pos_label: Any) -> Record:
    """As far as counts remember it."""
    cut, where = map(counts.origin.setting, ("threshold", "where"))
    cuts = thresholds_in(cut, counts.tally) if cut else []
    return evaluated(inputs, {"pos_label": pos_label}) | {
        "threshold": cuts if cuts[1:] else next(iter(cuts), None),
        "where": [where] if where else [],
        "columns": {"by": list(counts.by)} if counts.by else {},
        "labels": list(map(str, counts.options.labels)),
        "ignore": next(map(str, counts.options.ignore), None),
    }


def with_scores_split(keywords: Keywords) -> Keywords:
    """The command's a,b may be several columns of scores, or the name of one."""
    if isinstance(score := keywords.get("score"), str) and split_list(score)[1:]:
        return {**keywords, "score": split_list(score), "unsplit_score": score}
    return keywords


def ignored_cells(options: Options) -> Record:
    """Only the counts show that --ignore was of cells, and not of rows."""
    return {"ignore": options.unknown, "ignores_cells": True} if options.unknown else {}


def reading_summary(notes: Notes) -> Record:
    """What every report says of the rows that were not counted, and of how the others were read."""
    left_out = {"n_filtered": notes.rows[FILTERED], "n_unlabelled": notes.rows[UNLABELLED]}
    left_out["n_blank"] = sum(n for note, n in notes.rows.items() if note.startswith(BLANK))
    if folders := sum(n for note, n in notes.rows.items() if note.startswith(RULED_OUT)):
        left_out["n_folders_ruled_out"] = folders
    return left_out | {"notes": notes.sentences()}
