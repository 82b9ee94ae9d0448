"""Scores in a stream: they predict, and are binned as they pass or held to be binned at the end."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.notes import ROWS
from .._base.types import Array
from .._counting.amounts import Amounts
from .._counting.labels.pairs import Keys
from .._counting.options import Scoring
from .._counting.scores.softmax import ALL_MASKED
from .._counting.scores.tables import count_scores
from .._inputs.column import Column, end_to_end
from .._inputs.logits import HostScores, logits_warning
from .._readers.batch import Batch
from .job import Job
from .score_classes import LEFT_OUT, role_by_entry
from .selection import BLANK
from .subtotals import Binned, ScoredRows, Subtotal

SCORES = "scores"


class Marked(NamedTuple):
    """Rows that are not ignored. `truth` marks the positive ones, or has their true columns."""

    truth: Array
    scores: Array
    weights: Array | None
    keys: Keys

    def why_not_binned(self) -> str | None:
        scores = self.scores
        if self.weights is not None and self.weights.min(initial=0) < 0:
            return "--weight is negative in some rows"
        whole = scores.dtype.kind != "f" and scores.size
        if whole and max(int(scores.max()), -int(scores.min())) > 2**53:
            return "--score has integers beyond 2**53"
        return None

    def binned(self, job: Job) -> Binned | None:
        if reason := self.why_not_binned():
            raise ValueError(f"{reason}, which bins cannot hold; use the function roc_auc_score")
        if not self.truth.size:
            return None
        scoring = Scoring(logits=job.logits, max_bins=job.bin_limit)
        bins, sums = count_scores(self.truth, self.scores, self.weights, scoring, self.keys)
        return Binned(bins, sums, job.bin_limit)


def rows_with_scores(batch: Batch, job: Job, amounts: Amounts) -> Array | None:
    """Those that --missing drop leaves, or None for all. Any other score must be finite, or a
    masked logit."""
    lacking = None
    for key in filter(batch.columns.__contains__, job.score_columns()):
        scores = batch.columns[key]
        if scores.dtype.kind != "f" or np.isfinite(scores).all():
            continue
        scores = scores.reshape(batch.size, -1)
        blank = np.isnan(scores).any(axis=1)
        infinite = scores == np.inf if job.logits else np.isinf(scores)
        if (bad := infinite.any(axis=1) | (blank & (job.missing is None))).any():
            row = int(bad.argmax())
            found = "an empty cell or NaN; --missing drop leaves out the rows that have no score"
            found = str(next(iter(scores[row, infinite[row]]), found))
            advice = "; with --logits, that is a masked class" if found == "-inf" else ""
            raise ValueError(
                f"{batch.locate(key, row)}: --score needs a finite number, but has {found}{advice}"
            )
        if not blank.any():
            continue
        lacking = blank if lacking is None else lacking | blank
    for key in job.pred_columns() if job.score and job.missing else ():  # so all figures share rows
        if (absent := batch.columns[key].absent) is not None:
            lacking = absent if lacking is None else lacking | absent
    if lacking is None:
        return None
    dropped = amounts.only(lacking).rows(int(lacking.sum()))
    job.form.notes.add(f"{BLANK} {ROWS} with no score or prediction.", dropped)
    return ~lacking


def with_scores_read(batch: Batch, job: Job) -> Batch:
    """With all scores under one key, and with the predictions that they make."""
    columns = [batch.columns[key] for key in job.score_columns() if key in batch.columns]
    if not (columns and batch.size):
        return batch
    if columns[1:] and any(each.ndim > 1 for each in columns):
        raise ValueError("--score takes one column of lists, or several columns of numbers")
    if job.models:
        return _with_each_thresholded(batch, columns, job)
    scores = np.column_stack(columns) if columns[1:] else columns[0]
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    if scores.ndim > 1 and (job.threshold is not None or job.keeps_rows):
        raise ValueError("a threshold is for one score a row, but --score has one for each class")
    if job.form.class_axis is not None and columns[0].ndim == 1:
        raise ValueError("--class-axis is for a .npy array that has a score for each class")
    masks = job.logits and scores.ndim > 1 and scores.min() == -np.inf
    if masks and (empty := scores.max(axis=1) == -np.inf).any():
        raise ValueError(f"{batch.locate('score0', int(empty.argmax()))}: --score has {ALL_MASKED}")
    more: dict[str, Any] = {SCORES: scores}
    if job.predicts_from_scores:
        predicted = scores.argmax(axis=1) if scores.ndim > 1 else _reaches(scores, job)
        more["pred0"] = Column("--threshold", predicted)
    return batch._replace(columns=batch.columns | more)


def _reaches(scores: Array, job: Job) -> Array:
    """Floats meet the threshold in their own precision, as they do in `Confusion`."""
    if warning := logits_warning(HostScores(scores), job.cut):
        job.form.notes.add(warning)
    if scores.dtype.kind != "f":
        return scores >= job.cut
    return HostScores(scores).marks(np.array([job.cut], np.float64), -1).view(bool)


def _with_each_thresholded(batch: Batch, columns: list[Array], job: Job) -> Batch:
    """Where each column of scores is a model's."""
    if any(each.ndim > 1 for each in columns):
        raise ValueError("compare takes one score a row from each model, not a list")
    cut = columns if job.predicts_from_scores else []
    more = {f"pred{at}": Column("--threshold", _reaches(each, job)) for at, each in enumerate(cut)}
    return batch._replace(columns=batch.columns | more)


def with_scores_counted(
    subtotal: Subtotal, batch: Batch, weights: Array | None, job: Job
) -> Subtotal:
    scores = batch.columns[SCORES]
    names = (
        job.headings or job.score if job.score[1:] else range(scores[0].size * (scores.ndim > 1))
    )
    subtotal = subtotal._replace(headings=tuple(map(str, names)))
    keys = {key: batch.columns[key] for key in job.slice_columns()}
    rows = ScoredRows(batch.columns["true0"], scores, weights, keys)
    if job.max_bins is not None:
        role = role_by_entry(job, subtotal.headings or ())
        return subtotal._replace(binned=marked([rows], role).binned(job))
    # Copies, so that the rest of the batch's memory can go.
    keys = {key: _narrowed(column) for key, column in keys.items()}
    weights = None if weights is None else weights.copy()
    return subtotal._replace(
        scored=(ScoredRows(_narrowed(rows.truth), scores.copy(), weights, keys),)
    )


def _narrowed(column: Column) -> Column:
    values = column.values
    narrow = np.result_type(*map(np.min_scalar_type, (values.min(), values.max())))
    return column.with_values(values.astype(narrow if narrow.kind != "f" else values.dtype))


def roles_of_rows(truth: Column, role: Callable[[Any], int]) -> Array:
    values = truth.values
    if truth.dictionary is None and values.min() >= 0 and values.max() < values.size:
        entries = range(int(values.max()) + 1) if values.dtype != bool else (False, True)
        codes = values.view(np.uint8) if values.dtype == bool else values
        truth = Column.of_entries(truth.name, codes, entries)  # spares a sort
    truth = truth.compact()  # an entry that no row has need not have a role
    roles = list(map(role, truth.entries))
    return np.array(roles, np.min_scalar_type(-max(roles) - 2)).take(truth.values)


def marked(parts: Sequence[ScoredRows], role: Callable[[Any], int]) -> Marked:
    def joined(arrays: list[Any]) -> Array:
        return np.concatenate(arrays) if arrays[1:] else arrays[0]

    roles = joined([roles_of_rows(part.truth, role) for part in parts])
    keep = roles != LEFT_OUT if roles.min() == LEFT_OUT else slice(None)
    scores = joined([part.scores for part in parts])[keep]
    return Marked(
        roles[keep].astype(np.int64 if scores.ndim > 1 else bool),
        scores,
        None if parts[0].weights is None else joined([part.weights for part in parts])[keep],
        {key: end_to_end([part.keys[key] for part in parts])[keep] for key in parts[0].keys},
    )
