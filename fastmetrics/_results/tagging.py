"""Counts a tagger's entities, and derives the figures that seqeval's functions give."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.errors import check_choice, check_flag, counted, shown, warn, warn_undefined
from .._base.types import Array, ArrayLike
from .._counting.amounts import combine
from .._counting.labels.batches import tally_flat
from .._counting.labels.entities import entity_rows
from .._counting.labels.outcomes import ClassCounts, outcomes_of
from .._counting.labels.pairs import count_cells
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.running import Accumulator
from .._counting.slicing import number_groups
from .._counting.table import GROUP
from .._formulas import tablewide
from .._formulas.ratios import F1, PRECISION, RECALL, Outcomes, Ratio, divide
from .._inputs.column import Column, as_labels
from .._inputs.containers import read_numbers
from .._inputs.schemes import detect_scheme, scheme_name
from .._inputs.tags import Rule, Sentences, read_tagged
from .._inputs.targets import check_weights
from .._metrics.averaging import EVERY_CLASS, fill_value, ratio_value, select
from .._metrics.undefined import share_of_weight
from .._sklearn.classification import accuracy_score
from .._sklearn.classification_report import HEADINGS, report_text
from .confusion import Confusion

_AVERAGES = ("micro", "macro", "weighted")


def _printed_f1_parts(c: Outcomes) -> tuple[Array, Array]:
    """seqeval's route to F1, whose rounding error decides how its text prints a tie like 0.025."""
    precision, recall = (divide(*ratio.parts(c), 0.0) for ratio in (PRECISION, RECALL))
    return 2 * precision * recall, np.where(c.tp != 0, precision + recall, F1.parts(c)[1])


def choose_rule(sides: tuple[Sentences, Sentences], mode: Any, scheme: Any, suffix: bool) -> Rule:
    check_choice("mode", mode, (None, "default", "lenient", "strict"))
    check_flag("suffix", suffix)
    name = "" if scheme is None else scheme_name(scheme)
    if mode == "strict":
        return Rule(name or detect_scheme(list(sides), suffix), bool(suffix))
    if name:
        warn(f"scheme={name} has no effect in the lenient mode; pass mode='strict' to apply it")
    return Rule("", bool(suffix))


def confusion_of(truth: Sentences, pred: Sentences, rule: Rule) -> Confusion:
    rows, options = entity_rows(truth, [pred], rule), _options(rule)
    keys = {GROUP: Column("the sentences", rows.sentences)}
    tally = tally_flat(rows.truth, rows.predictions[0], combine(None, None), options, keys)
    return Confusion._of(Accumulator(options, number_groups(tally)))


def _options(rule: Rule) -> Options:
    return Options(multilabel=False, entities=rule.name)


def count_types(
    y_true: ArrayLike, y_pred: ArrayLike, mode: Any, scheme: Any, suffix: bool, weights: ArrayLike
) -> ClassCounts:
    """The outcomes of each type that either side has an entity of. Weights go by sentence."""
    truth, pred = sides = read_tagged(y_true, y_pred)
    if truth.starts.size == 1:
        raise ValueError("y_true and y_pred have no sentence, so there is nothing to measure")
    rule = choose_rule(sides, mode, scheme, suffix)
    rows, options = entity_rows(truth, [pred], rule), _options(rule)
    if weights is not None:
        weights = _sentence_weights(weights, truth.starts.size - 1)[rows.sentences]
    tally = tally_flat(rows.truth, rows.predictions[0], combine(None, weights), options, {})
    ordered = OrderedCounts(tally, options)
    types = ordered.counts.at(slice(ordered.classes))
    return ClassCounts(ordered.labels[: ordered.classes], types.tp, types.fp, types.fn)


def _sentence_weights(source: ArrayLike, sentences: int) -> Array:
    weights = read_numbers(source, "sample_weight")
    if weights.shape != (sentences,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one number for each of the "
            f"{counted(sentences, 'sentence')}"
        )
    check_weights(weights)
    return weights


def type_score(
    ratio: Ratio, counts: ClassCounts, average: str | None, zero_division: Any, warns: bool = True
) -> Any:
    """A float, or with no average an array with a value for each type."""
    check_choice("average", average, (*_AVERAGES, None))
    fill, warns = fill_value(zero_division), warns and isinstance(zero_division, str)
    if not counts.labels.size:
        if warns:
            warn_undefined(
                f"{ratio.name} is undefined because neither side has an entity, and counts as 0; "
                "pass zero_division to choose the value and silence this"
            )
        return np.empty(0) if average is None else fill
    return ratio_value(ratio, select(counts, EVERY_CLASS, average), fill, warns=warns)


def type_report(counts: ClassCounts, digits: int, as_dict: bool, zero_division: Any) -> Any:
    ratios = PRECISION, RECALL, F1 if as_dict else F1._replace(parts=_printed_f1_parts)
    tp, fp, fn = (each.sum(keepdims=True) for each in (counts.tp, counts.fp, counts.fn))
    pooled = ClassCounts(counts.labels[:1], tp, fp, fn)  # the parts of the printed F1 do not add

    def scores(average: str | None) -> list[Any]:
        own = pooled if average == "micro" else counts
        # An average would repeat what the types have warned of.
        return [type_score(r, own, average, zero_division, not average) for r in ratios]

    names, support = counts.labels.tolist(), counts.support
    columns = [values.tolist() for values in (*scores(None), support)]
    types: list[Any] = list(zip(names, *columns, strict=True))
    averages: list[Any] = [(f"{how} avg", *scores(how), support.sum().item()) for how in _AVERAGES]
    if not as_dict:
        return report_text(names, types, averages, digits)
    for name, *_ in averages:
        if name in names:
            raise ValueError(f"the type {shown(name)} would share a key with an average; rename it")
    return {name: dict(zip(HEADINGS, values, strict=True)) for name, *values in types + averages}


def token_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Of sentences, or of flat lists of tags."""
    if isinstance(y_true, Iterable) and np.isscalar(next(iter(y_true), None)):
        return float(accuracy_score(y_true, y_pred))
    truth, pred = (as_labels(side.tags) for side in read_tagged(y_true, y_pred))
    if not truth.values.size:
        raise ValueError("y_true and y_pred have no tag, so there is nothing to measure")
    return share_of_weight(tablewide.accuracy(outcomes_of(count_cells(truth, pred, None, {}))))
