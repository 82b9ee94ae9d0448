"""What a report says about a table, as plain data: the object that `--format json` prints."""

import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .._formulas.overall import majority_accuracy
from .._formulas.ratios import F1, PRECISION, RECALL, divide
from .._inputs.labels import TEXT, kind_of, position, values_of
from .averaging import ratio_value, select
from .metrics import find_metric
from .table import Table

Record = dict[str, Any]
CLASS_RATIOS = (PRECISION, RECALL, F1)


def records(columns: dict[str, Array]) -> list[Record]:
    rows = zip(*map(values_of, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def class_records(table: Table, places: Array | slice, fill: float, warns: bool) -> list[Record]:
    selection = select(table.counts, places, None)
    c = selection.outcomes
    counts = {"tp": c.tp, "fp": c.fp, "fn": c.fn, "tn": c.tn, "support": c.tp + c.fn}
    ratios = {each.name: ratio_value(each, selection, fill, warns=warns) for each in CLASS_RATIOS}
    return records({"label": table.labels[places], **counts, **ratios})


def top_confusions(table: Table, n: int) -> list[Record]:
    cells = table.cells
    at = np.flatnonzero((cells.truth != cells.pred) & (cells.amounts != 0))
    if 0 < n < at.size:
        at = at[cells.amounts[at] >= np.partition(cells.amounts[at], -n)[-n]]
    at = at[np.lexsort((cells.pred[at], cells.truth[at], -cells.amounts[at]))[:n]]
    truth, pred = table.labels[cells.truth[at]], table.labels[cells.pred[at]]
    return records({"true": truth, "predicted": pred, "count": cells.amounts[at]})


def weakest_first(table: Table) -> Array:
    """The averaged classes by rising F1, and at equal F1 by falling number of mistakes."""
    classes = table.counts.at(slice(table.averaged))
    return np.lexsort((-(classes.fp + classes.fn), divide(*F1.parts(classes))))


def metric_names(table: Table, pos_label: Label) -> list[str]:
    """The metrics that a report gives for this kind of table."""
    ratios, averages = ["precision", "recall", "f1"], ["macro", "weighted", "micro"]
    if table.multilabel:
        names, averages = ["accuracy", "hamming_loss"], [*averages, "samples"]
    else:
        names = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"]
        if table.classes <= 2 and position(table.labels[: table.classes], pos_label) >= 0:
            names += [*ratios, "specificity"]
    return names + [f"{ratio}_{average}" for average in averages for ratio in ratios]


def summarise(table: Table, most_classes: int | None = None, pos_label: Label = 1) -> Record:
    """Undefined values are NaN. Past `most_classes`, only the weakest classes are listed."""
    tally, counts = table.tally, table.counts
    places: Array | slice = slice(table.averaged)
    if most_classes is not None and table.averaged > most_classes:
        places = weakest_first(table)[:most_classes]
    never = ((counts.predicted == 0) & (counts.support != 0))[: table.classes]
    names = metric_names(table, pos_label)
    summary = {
        "n_samples": tally.n_samples,
        "total_weight": tally.total_weight,
        "n_ignored": tally.n_ignored,
        "n_missing": tally.n_unanswered + tally.n_dropped,
        "n_dropped": tally.n_dropped,
        "n_classes": table.averaged,
        "multilabel": table.multilabel,
        "pos_label": table.labels[position(table.labels, pos_label)] if "f1" in names else None,
        "metrics": {name: find_metric(name).value(table, pos_label) for name in names},
        "baseline": None,
        "classes": class_records(table, places, np.nan, warns=False),
        "never_predicted": values_of(table.labels[: table.classes][never]),
        "top_confusions": [] if table.multilabel else top_confusions(table, 10),
    }
    if not table.multilabel:
        largest = values_of(table.labels[[np.argmax(counts.support)]])[0]
        summary["baseline"] = {"label": largest, "accuracy": float(majority_accuracy(counts))}
    return summary | {"notes": _class_notes(table, summary["never_predicted"])}


def _class_notes(table: Table, never_predicted: list[Label]) -> list[str]:
    labels, classes = table.labels[: table.classes], table.counts.at(slice(table.classes))
    true, predicted = classes.tp + classes.fn != 0, classes.tp + classes.fp != 0
    notes = []
    if never_predicted:
        notes.append(
            f"Never predicted: {listed(never_predicted, 10)}. An undefined precision counts as 0 "
            "in averages."
        )
    if not true[: table.averaged].all():
        notes.append(
            f"Never in the truth: {listed(labels[: table.averaged][~true[: table.averaged]], 10)}. "
            "An undefined recall counts as 0 in averages."
        )
    if table.averaged < table.classes:
        notes.append(f"Counted, but left out of averages: {listed(labels[table.averaged :], 10)}.")
    if true.any() and predicted.any() and not (true & predicted).any():
        notes.append(
            f"The truth and the predictions share no label: one has {shown(labels[true][0])}, "
            f"the other {shown(labels[predicted][0])}. Are they written the same way?"
        )
    if kind_of(labels) == TEXT:
        if lists := [label for label in labels[:100] if label[:2] in ('["', "['")]:
            notes.append(
                f"Labels such as {shown(lists[0])} are compared as whole texts. Multilabel input "
                "needs real lists, as in Parquet or JSON Lines, or a column for each label."
            )
        notes += spelling_notes(labels.tolist(), "Labels")
    return notes


def spelling_notes(texts: list[str], what: str) -> list[str]:
    spellings = defaultdict(list)
    for text in texts:
        spellings[unicodedata.normalize("NFKC", text).casefold().strip()].append(text)
    if not (alike := [group for group in spellings.values() if len(group) > 1]):
        return []
    examples = "; ".join(" and ".join(map(ascii, group[:3])) for group in alike[:3])
    return [
        f"{what} that differ only in case, Unicode form or outer spaces are counted apart: "
        f"{examples}{' and more' if len(alike) > 3 else ''}."
    ]
