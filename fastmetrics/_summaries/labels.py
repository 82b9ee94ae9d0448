"""What a report says about counts, as plain data: the object that `--format json` prints."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .._counting.groups import count_groups
from .._counting.labels.outcomes import MultilabelCounts
from .._counting.ordered import OrderedCounts
from .._counting.table import PRED, TRUTH
from .._formulas.ratios import F1, PRECISION, RECALL, divide
from .._formulas.tablewide import majority_accuracy
from .._inputs.labels import TEXT, kind_of, values_of
from .._inputs.spelling import number_or_boolean
from .._metrics.averaging import ratio_value, select
from .._metrics.registry import Summary
from .._metrics.specs import find_metric
from .._statistics.estimate import estimate
from .._statistics.intervals import Estimate

Record = dict[str, Any]
_MARKERS = {"na", "n/a", "nan", "null", "none", "<na>", "\\n", "#n/a"}
CLASS_RATIOS = (PRECISION, RECALL, F1)


def records(columns: dict[str, Array]) -> list[Record]:
    rows = zip(*map(values_of, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def interval_records(found: Estimate, chosen: Array) -> list[Record]:
    ends = {"low": found.low, "high": found.high, "reliable": found.reliable}
    return records({name: column[chosen] for name, column in ends.items()})


def estimate_records(estimates: Sequence[Estimate], chosen: Array) -> list[Record]:
    """For each chosen slice: `metrics`, any `bounds` of curves, and any `intervals`."""
    found: list[Record] = [{"metrics": {}} for _ in chosen]

    def add(key: str, name: str, values: list[Any]) -> None:
        for record, value in zip(found, values, strict=True):
            record.setdefault(key, {})[name] = value

    for each in estimates:
        name = each.spec.name
        add("metrics", name, each.value[chosen].tolist())
        if each.spec.metric.summary is Summary.CURVES:
            add("bounds", name, records({"low": each.least[chosen], "high": each.most[chosen]}))
        if each.has_intervals:
            add("intervals", name, interval_records(each, chosen))
    return found


def class_records(
    ordered: OrderedCounts, indices: Array | slice, fill: float, warns: bool
) -> list[Record]:
    selection = select(ordered.counts, indices, None)
    c = selection.outcomes
    counts = {"tp": c.tp, "fp": c.fp, "fn": c.fn, "tn": c.tn, "support": c.tp + c.fn}
    if ordered.options.entities:
        counts["tn"] = np.full(c.tp.size, None)
    if (unknown := unknown_cells(ordered)) is not None:
        counts["unknown"] = unknown[indices]
    ratios = {each.name: ratio_value(each, selection, fill, warns=warns) for each in CLASS_RATIOS}
    return records({"label": ordered.labels[indices], **counts, **ratios})


def unknown_cells(ordered: OrderedCounts) -> Array | None:
    """Their weight by label, if the truth may have any."""
    counts = ordered.counts if ordered.options.unknown else None
    return counts.unknown if isinstance(counts, MultilabelCounts) else None


def _have_known_cells(ordered: OrderedCounts) -> Array:
    counts = ordered.counts
    if isinstance(counts, MultilabelCounts) and counts.unknown is not None:
        return counts.known != 0
    return np.ones(ordered.classes, bool)


def unknown_notes(ordered: OrderedCounts) -> list[str]:
    lacking = ordered.labels[: ordered.classes][~_have_known_cells(ordered)]
    if not lacking.size:
        return []
    return [f"Unknown in every row, and so left out of averages: {listed(lacking, 10)}."]


def top_confusions(ordered: OrderedCounts, n: int) -> list[Record]:
    cells = ordered.cells
    at = np.flatnonzero((cells[TRUTH] != cells[PRED]) & (cells.amounts != 0))
    if 0 < n < at.size:
        at = at[cells.amounts[at] >= np.partition(cells.amounts[at], -n)[-n]]
    at = at[np.lexsort((cells[PRED][at], cells[TRUTH][at], -cells.amounts[at]))[:n]]
    truth, pred = ordered.labels[cells[TRUTH][at]], ordered.labels[cells[PRED][at]]
    return records({"true": truth, "predicted": pred, "count": cells.amounts[at]})


def weakest_first(ordered: OrderedCounts) -> Array:
    """The averaged classes by rising F1, and at equal F1 by falling number of mistakes."""
    classes = ordered.counts.at(slice(ordered.averaged))
    return np.lexsort((-(classes.fp + classes.fn), divide(*F1.parts(classes))))


def metric_names(ordered: OrderedCounts, pos_label: Label) -> list[str]:
    """The metrics that a report gives for this kind of counts."""
    task, ratios = ordered.options.task, [ratio.name for ratio in CLASS_RATIOS]
    binary = [] if ordered.binary_positive(pos_label) is None else [*ratios, "specificity"]
    averages = [f"{ratio}_{average}" for average in task.averages for ratio in ratios]
    return [*task.table_metrics, *binary, *averages]


def summarise(
    ordered: OrderedCounts, most_classes: int | None = None, pos_label: Label = None
) -> Record:
    """Undefined values are NaN. Past `most_classes`, only the weakest classes are listed."""
    numbers, counts = ordered.numbers, ordered.counts
    indices: Array | slice = slice(ordered.averaged)
    if most_classes is not None and ordered.averaged > most_classes:
        indices = weakest_first(ordered)[:most_classes]
    never = ((counts.predicted == 0) & (counts.support != 0))[: ordered.classes]
    metrics = [find_metric(name) for name in metric_names(ordered, pos_label)]
    found = estimate(metrics, ordered, pos_label=pos_label)
    summary = {
        "n_samples": numbers.n_samples,
        "total_weight": ordered.tally.total_weight,
        "n_ignored": numbers.n_ignored,
        "n_missing": numbers.n_unanswered + numbers.n_dropped,
        "n_dropped": numbers.n_dropped,
        "n_classes": ordered.averaged,
        "task": ordered.options.task.name,
        "multilabel": ordered.multilabel,
        "pos_label": ordered.binary_positive(pos_label),
        "metrics": {each.spec.name: each.value.item() for each in found},
        "baseline": None,
        "classes": class_records(ordered, indices, np.nan, warns=False),
        "never_predicted": values_of(ordered.labels[: ordered.classes][never]),
        "top_confusions": [] if ordered.multilabel else top_confusions(ordered, 10),
    }
    if ordered.grouped:
        summary["n_groups"] = count_groups(ordered.tally)
    if (unknown := unknown_cells(ordered)) is not None:
        summary["unknown_cells"] = sum(unknown.tolist())
    if ordered.averaged < ordered.classes:
        summary["n_unaveraged"] = ordered.classes - ordered.averaged
    if ordered.options.marks:
        classless: Record = {
            key: [] for key in ("classes", "never_predicted", "top_confusions", "notes")
        }
        return summary | classless | {"n_classes": 0, "pos_label": None}
    if not ordered.options.has_predictions:  # the cells hold only the truth
        return summary | {"metrics": {}, "classes": [], "notes": unknown_notes(ordered)}
    if ordered.options.entities:
        types = counts.at(slice(ordered.averaged))
        sizes = {"n_true": types.tp + types.fn, "n_predicted": types.tp + types.fp}
        sizes["n_right"] = types.tp
        summary["entities"] = {"rule": ordered.options.entities}
        summary["entities"] |= {name: each.sum().item() for name, each in sizes.items()}
    elif not ordered.multilabel:
        largest = values_of(ordered.labels[[np.argmax(counts.support)]])[0]
        summary["baseline"] = {"label": largest, "accuracy": float(majority_accuracy(counts))}
    return summary | {"notes": _class_notes(ordered)}


def _class_notes(ordered: OrderedCounts) -> list[str]:
    labels, classes = (
        ordered.labels[: ordered.classes],
        ordered.counts.at(slice(ordered.classes)),
    )
    true, predicted = classes.tp + classes.fn != 0, classes.tp + classes.fp != 0
    averaged = (np.arange(labels.size) < ordered.averaged) & _have_known_cells(ordered)
    notes = unknown_notes(ordered)
    if (never_predicted := labels[averaged & true & ~predicted]).size:
        notes.append(
            f"Never predicted: {listed(never_predicted, 10)}. An undefined precision counts as 0 "
            "in averages."
        )
    if (never_true := labels[averaged & ~true]).size:
        notes.append(
            f"Never in the truth: {listed(never_true, 10)}. An undefined recall counts as 0 in "
            "averages."
        )
    if ordered.averaged < ordered.classes:
        notes.append(
            f"Counted, but left out of averages: {listed(labels[ordered.averaged :], 10)}."
        )
    if true.any() and predicted.any() and not (true & predicted).any():
        notes.append(
            f"The truth and the predictions share no label: one has {shown(labels[true][0])}, "
            f"the other {shown(labels[predicted][0])}. Are they written the same way?"
        )
    if kind_of(labels) == TEXT and not ordered.options.entities:
        if lists := [label for label in labels[:100] if label[:2] in ('["', "['")]:
            notes.append(
                f"Labels such as {shown(lists[0])} are compared as whole texts. If they are lists "
                "of labels, read the file with --multilabel, or in Python pass real lists."
            )
        words = [label for label in labels[true] if number_or_boolean(label) is None]
        if 0 < len(words) < true.sum() and {word.lower() for word in words} <= _MARKERS:
            notes.append(
                f"The truth has {listed(words)} among numbers, so all labels are compared as text. "
                "If that marks a missing value, pass it to --na or --ignore."
            )
    if kind_of(labels) == TEXT:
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
