"""The four commands, from Python. Each returns a `Report`, and each flag is a keyword.

A failed gate is `report.passed is False`, not an exception. What the command would note on standard
error is in the report, and gives no warning. All four take these keywords:

output, format
    Writes the report to a file, as `Report.write` does. With no file, `format` is how it prints.
plot
    Writes a picture of the charts.
title
    Names the report, in every format.
digits, percent
    The decimals of each figure, and whether shares are in percent. JSON and CSV keep full values.
"""

from collections.abc import Sequence
from typing import Any, Unpack

from ._base.errors import check_flag, optional
from ._base.files import StrPath
from ._base.types import Label, MaxBins
from ._bulk.evaluate import Columns, CompareKeywords, EvaluateKeywords, ThresholdKeywords
from ._reports import keywords as _keywords
from ._reports import of_counts as _of_counts
from ._reports import threshold as _threshold
from ._reports import unpaired as _unpaired
from ._reports.evaluation import Questions
from ._reports.keywords import Form
from ._reports.models import Question, gate_of, models_of
from ._reports.outputs import Outputs
from ._reports.report import Report
from ._statistics.intervals import Resampling
from ._statistics.paired_slices import RankBy
from ._statistics.slice_search import Search
from ._statistics.thresholds import Goal

__all__ = ["compare", "evaluate", "merge", "threshold"]


def __dir__() -> list[str]:
    return __all__


def _search(
    find: Columns, metric: str | None, depth: int | None, min_rows: int | None, confidence: float
) -> Search | None:
    if find is None and depth is not None:
        raise ValueError("--depth is how many columns a weak slice may combine, so it needs --find")
    return None if find is None else Search.checked(metric, depth, min_rows, confidence)


def evaluate(
    source: Any,
    *,
    metric: str | None = None,
    ci: float | bool | None = None,
    resamples: int = 2000,
    seed: int = 0,
    require: str | Sequence[str] | None = None,
    require_each: str | Sequence[str] | None = None,
    min_rows: int | None = None,
    find: Columns = None,
    depth: int | None = None,
    errors: StrPath | None = None,
    save: StrPath | None = None,
    output: StrPath | None = None,
    format: Form | None = None,
    plot: StrPath | None = None,
    title: str | None = None,
    digits: int | None = None,
    percent: bool = False,
    **keywords: Unpack[EvaluateKeywords],
) -> Report:
    """The report of `fastmetrics eval`.

    The source and the other keywords are those of `fastmetrics.evaluate`. The source may also be a
    `Confusion`, `Scores` or `Slices`, to which only `pos_label` of those keywords applies.

    metric
        Joins the figures, ranks the slices, and is the one that the trend of `every` follows.
    ci, resamples, seed
        Adds confidence intervals at this level; True is 0.95.
    require, require_each
        Gates such as "f1>=0.7", on the whole and on every slice. An undefined value fails.
    min_rows
        Spares a slice a test that rests on fewer rows. If no slice is left, the gate fails.
    find, depth
        Searches these columns for weak slices, as `weak_slices` does, by `metric` and `min_rows`.
    errors, save
        Files for the rows that were wrong (.csv or .parquet), and for the counts.
    """
    _keywords.check_known("evaluate", keywords, EvaluateKeywords)
    pos_label = keywords.get("pos_label")
    for_gate = min_rows if find is None or require_each else None
    questions = Questions.checked(
        require, require_each, for_gate, ci, resamples, seed, pos_label, metric
    )
    level = questions.resampling.confidence if questions.resampling else 0.95
    search = _search(find, metric, depth, min_rows, level)
    outputs = Outputs.checked(
        title, format, digits, percent, output=output, plot=plot, save=save, errors=errors
    )
    if _of_counts.is_counts(source):
        _keywords.refuse_on_counts(source, {**keywords, "errors": errors, "find": find})
        return _of_counts.evaluate_counts(source, questions, outputs)
    if isinstance(source, list | tuple) and any(map(_of_counts.is_counts, source)):
        raise ValueError("evaluate takes one Confusion, Scores or Slices; for several, use merge")
    optional("pyarrow", "cli")
    from ._reports.evaluate import evaluate  # counts need no reader

    return evaluate(source, {**keywords, "find": find}, questions, outputs, search)


def merge(
    source: Any,
    *,
    metric: str | None = None,
    pos_label: Label = None,
    ci: float | bool | None = None,
    resamples: int = 2000,
    seed: int = 0,
    require: str | Sequence[str] | None = None,
    require_each: str | Sequence[str] | None = None,
    min_rows: int | None = None,
    save: StrPath | None = None,
    output: StrPath | None = None,
    format: Form | None = None,
    plot: StrPath | None = None,
    title: str | None = None,
    digits: int | None = None,
    percent: bool = False,
) -> Report:
    """The report of `fastmetrics merge`, on a sum of counts. The keywords are as for `evaluate`.

    The source is a file of saved counts, a glob, a `Confusion`, `Scores` or `Slices`, or a list of
    any of those.
    """
    questions = Questions.checked(
        require, require_each, min_rows, ci, resamples, seed, pos_label, metric
    )
    outputs = Outputs.checked(title, format, digits, percent, output=output, plot=plot, save=save)
    return _of_counts.merge(source, questions, outputs)


def compare(
    source: Any,
    *,
    metric: str | None = None,
    unpaired: bool = False,
    between: str | int | None = None,
    baseline: Any = None,
    runs: str | int | None = None,
    rank_by: RankBy = "all",
    gaps: bool = False,
    max_bins: MaxBins = None,
    confidence: float | None = None,
    ci: float | bool | None = None,
    resamples: int = 2000,
    seed: int = 0,
    fail_if_worse: bool = False,
    margin: float | None = None,
    min_rows: int | None = None,
    find: Columns = None,
    depth: int | None = None,
    errors: StrPath | None = None,
    output: StrPath | None = None,
    format: Form | None = None,
    plot: StrPath | None = None,
    title: str | None = None,
    digits: int | None = None,
    percent: bool = False,
    **keywords: Unpack[CompareKeywords],
) -> Report:
    """The report of `fastmetrics compare`.

    The source is a dict from each model's name to its path or table, with the baseline first; a
    list of paths, one for each model; or one source with a column for each model in `pred`, `score`
    or `correct`. In the dict, a model that was trained several times is a dict from each run's name
    to its path or table. The other keywords are as in `fastmetrics.evaluate`.

    metric
        By default accuracy; ROC AUC on scores; micro F1 on entities.
    unpaired
        Takes the sources' rows as different, so each is counted by itself, into any `max_bins`.
        That goes without saying for counts: saved ones, or a `Confusion`, `Scores` or `Slices`.
    between, baseline
        The column of one source whose values are the sides, and the value that comes first.
        With `on`, their rows are paired.
    runs
        The column whose values are each model's runs of training.
    rank_by
        "slice-mean" names the winner, and gates the whole, by the mean over the slices of `by`.
    gaps
        Allows a model to have no rows in some slices. It then has no overall value or rank.
    confidence, ci
        Two names for the level of the intervals and tests. By default it is 0.95.
    fail_if_worse, margin, min_rows
        The gate: it fails if a later model is worse than the first by more than the margin. A
        slice is spared a test that rests on fewer rows than `min_rows`.
    find, depth
        Searches these columns for where the second of two models is worse, as `weak_slices` does.
    errors
        A file for the rows that were fixed and broken (.csv or .parquet).
    """
    _keywords.check_known("compare", keywords, CompareKeywords)
    if ci is not None and confidence is not None:
        raise ValueError("ci is another name for confidence; pass one of them")
    level = confidence if ci is None or isinstance(ci, bool) else ci
    resampling = Resampling.checked(0.95 if level is None else level, resamples, seed)
    search = _search(find, metric, depth, min_rows, resampling.confidence)
    gates_slices = fail_if_worse and keywords.get("by") is not None
    gate = gate_of(fail_if_worse, margin, min_rows if find is None or gates_slices else None)
    question = Question(metric, resampling, gate, between, baseline, runs, rank_by, gaps)
    outputs = Outputs.checked(
        title, format, digits, percent, output=output, plot=plot, errors=errors
    )
    models, given = models_of(source), {**keywords, "max_bins": max_bins}
    check_flag("unpaired", unpaired)
    if _unpaired.are_different_rows(models, given, question, unpaired=unpaired):
        if search:
            raise ValueError(
                "--find compares models by the rows fixed and broken, and different rows have "
                "none; search each side with eval --find"
            )
        return _unpaired.compare(models, given, question, outputs)
    optional("pyarrow", "cli")
    from ._reports.compare import compare  # counts need no reader

    return compare(models, given | {"find": find}, question, outputs, search)


def threshold(
    source: Any,
    *,
    min_recall: float | None = None,
    min_precision: float | None = None,
    min_specificity: float | None = None,
    metric: str | None = None,
    beta: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    confidence: float | None = None,
    output: StrPath | None = None,
    format: Form | None = None,
    plot: StrPath | None = None,
    title: str | None = None,
    digits: int | None = None,
    percent: bool = False,
    **keywords: Unpack[ThresholdKeywords],
) -> Report:
    """The report of `fastmetrics threshold`. The goals are those of `best_threshold`.

    The source and the other keywords are as in `fastmetrics.evaluate`. The source may also be a
    `Scores`. There, and on a cluster, the threshold is chosen among the bins' least scores.
    """
    _keywords.check_known("threshold", keywords, ThresholdKeywords)
    goal = Goal(
        min_recall, min_precision, min_specificity, metric, beta, fp_cost, fn_cost, confidence
    )
    outputs = Outputs.checked(title, format, digits, percent, output=output, plot=plot)
    return _threshold.threshold(source, keywords, goal, outputs)
