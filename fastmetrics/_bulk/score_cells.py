"""Scores in a stream: they predict, and are binned as they pass or held to be binned at the end."""

from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.counts import Rows
from .._counting.options import Scoring
from .._counting.scores.softmax import ALL_MASKED
from .._counting.scores.tables import count_scores, has_long_integers
from .._counting.tallies import Tally
from .._inputs.column import Column
from .._inputs.logits import HostScores, logits_warning
from .._readers.batch import Batch
from .label_sets import has_several_labels
from .plan import Keep, Plan, Role, Slot, having
from .thresholds import cuts_for

BLANK_SCORE = "blank"  # the key of a column that stands in for scores which stay on a cluster


def blank_scores(batch: Batch, plan: Plan) -> dict[int, Array]:
    """By model, the rows that lack a score. Any other score must be finite, or a masked logit."""
    blanks: dict[int, Array] = {}
    for slot, scores in having(batch.columns, Role.SCORE).items():
        if scores.dtype.kind != "f" or np.isfinite(scores).all():
            continue
        scores = scores.reshape(batch.size, -1)
        blank = np.isnan(scores).any(axis=1)
        infinite = scores == np.inf if plan.logits else np.isinf(scores)
        if (bad := infinite.any(axis=1) | (blank & (plan.missing is None))).any():
            row = int(bad.argmax())
            found = "an empty cell or NaN; --missing drop leaves out the rows that have no score"
            found = str(next(iter(scores[row, infinite[row]]), found))
            advice = "; with --logits, that is a masked class" if found == "-inf" else ""
            raise ValueError(
                f"{batch.locate(slot, row)}: --score needs a finite number, but has {found}{advice}"
            )
        if blank.any():
            blanks[slot.model] = blanks.get(slot.model, False) | blank
    return blanks


def with_scores_read(batch: Batch, plan: Plan) -> tuple[Batch, tuple[str, ...]]:
    """With each model's scores as one array, and with the predictions that they make. The
    headings of their columns come second."""
    given, multilabel = having(batch.columns, Role.SCORE), has_several_labels(batch, plan)
    if not given:  # Spark has cut them
        return batch, plan.headings
    columns = {key: each for key, each in batch.columns.items() if key not in given}
    shapes = set()
    for slot in plan.of_each_model(Role.SCORE):
        scores = _stacked([each for own, each in given.items() if own.model == slot.model], plan)
        if multilabel:
            scores = scores.reshape(batch.size, -1)
        elif scores.ndim > 1:
            _check_class_scores(batch, slot, scores, plan)
        columns[slot] = scores
        shapes.add(scores.shape[1:])
        if plan.predicts_from_scores:
            columns[slot._replace(role=Role.PRED)] = _predicted(scores, multilabel, plan)
    if len(shapes) > 1:
        raise ValueError("the models differ in the length of their lists of scores")
    indices = range(scores.shape[1] if scores.ndim > 1 else 0)
    return batch._replace(columns=columns), plan.headings or tuple(map(str, indices))


def _stacked(columns: list[Array], plan: Plan) -> Array:
    if columns[1:] and any(each.ndim > 1 for each in columns):
        raise ValueError("--score takes one column of lists, or several columns of numbers")
    if plan.form.class_axis is not None and columns[0].ndim == 1:
        raise ValueError("--class-axis is for a .npy array that has a score for each class")
    scores = np.column_stack(columns) if columns[1:] else columns[0]
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def _check_class_scores(batch: Batch, slot: Slot, scores: Array, plan: Plan) -> None:
    if plan.threshold is not None or (Keep.ROWS in plan.keep and not plan.models):
        raise ValueError("a threshold is for one score a row, but --score has one for each class")
    if plan.logits and (masked := scores.max(axis=1) == -np.inf).any():
        raise ValueError(f"{batch.locate(slot, int(masked.argmax()))}: --score has {ALL_MASKED}")


def _predicted(scores: Array, multilabel: bool, plan: Plan) -> Column:
    """The column of the highest score, or whether each score reaches the threshold."""
    if scores.ndim > 1 and not multilabel:
        codes = scores.argmax(axis=1)
    elif plan.models and plan.threshold is None:
        raise ValueError(
            "this is a metric of labels; add --threshold, or compare the scores on a metric such "
            "as roc_auc"
        )
    else:
        codes = _reaches(scores, multilabel, plan)
    predicted = Column("--threshold", codes)
    if multilabel or not plan.missing:
        return predicted
    blank: Any = np.isnan(scores).reshape(len(scores), -1).any(axis=1)
    return predicted.emptied(blank) if blank.any() else predicted


def _reaches(scores: Array, multilabel: bool, plan: Plan) -> Array:
    """Floats meet the threshold in their own precision, as they do in `Confusion`."""
    cuts = cuts_for(plan.cut, scores[0].size, multilabel=multilabel)
    if warning := logits_warning(HostScores(scores), cuts):
        plan.notes.add(warning)
    if scores.dtype.kind != "f":
        return scores >= plan.cut
    if isinstance(plan.cut, tuple):
        return HostScores(scores).marks(np.array(cuts), -1) == 1
    flat = HostScores(scores.reshape(-1)).marks(np.array([plan.cut], np.float64), -1)
    return (flat == 1).reshape(scores.shape)


def why_not_binned(rows: Rows) -> str | None:
    (scores,), weights = rows.answers, rows.amounts.weights
    if weights is not None and weights.min(initial=0) < 0:
        return "--weight is negative in some rows"
    if has_long_integers(scores):
        return "--score has integers beyond 2**53"
    return None


def refuse_unbinned(rows: Rows) -> None:
    if reason := why_not_binned(rows):
        raise ValueError(f"{reason}, which bins cannot hold; use the function roc_auc_score")


def with_bins(tally: Tally, rows: Rows, plan: Plan) -> Tally:
    """The truth of these rows marks the positive scores, or has each row's true column."""
    refuse_unbinned(rows)
    if not rows.size:
        return tally
    scoring = Scoring(logits=plan.logits, max_bins=plan.bin_limit)
    marks, (scores,) = rows.truth.values, rows.answers
    bins, sums = count_scores(marks, scores, rows.amounts.weights, scoring, rows.keys)
    return tally._replace(bins=bins, sums=sums, max_bins=plan.bin_limit)
