"""Which of a summary's metrics come first, and what each is called."""

from .._counting.tasks import TASKS
from .._metrics.registry import Basis, Summary
from .._metrics.specs import MetricSpec, find_any_metric
from .._render.report import Headings, n_counted
from .labels import CLASS_RATIOS, Record

_BY_CLASS = (Basis.RATIO, Basis.COUNT)
_HEADLINE_ON_SCORES = ("roc_auc", "roc_auc_macro")


def headings_of(summary: Record) -> Headings:
    task, positive = TASKS[summary["task"]], summary["pos_label"]
    metrics = {name: find_any_metric(name) for name in summary["metrics"]}
    ratios = [ratio.name for ratio in CLASS_RATIOS]
    first = task.headline if positive is None else (*ratios, task.main_metric)
    headline = [name for name in (*first, *_HEADLINE_ON_SCORES) if name in metrics]
    if "metric" in summary and summary["metric"] not in headline:
        headline.append(summary["metric"])
    unnamed = {name: spec.metric for name, spec in metrics.items() if _hides_its_class(spec)}
    of_scores, titles = {}, {}
    if (scored := _surprising_scored_label(summary)) is not None:
        of_scores = {n: f"{n}[{scored}]" for n in unnamed if unnamed[n].summary is Summary.CURVES}
    if positive is not None:
        titles = {n: f"{n}[{positive}]" for n in unnamed if unnamed[n].basis in _BY_CLASS}
    if summary["multilabel"]:
        titles[task.main_metric] = f"{task.main_metric} (every label right)"
    return Headings(headline, titles | of_scores, of_scores)


def _hides_its_class(spec: MetricSpec) -> bool:
    """Whether the name has neither an average nor a class in brackets."""
    return spec.average == "binary" and spec.label is None


def _surprising_scored_label(summary: Record) -> object:
    """The class that the scores are for, unless it is the positive one of two."""
    scored = summary.get("scored_label")
    is_the_positive = n_counted(summary) <= 2 and summary["pos_label"] in (scored, None)
    return None if is_the_positive else scored
