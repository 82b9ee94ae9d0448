"""The metric that a caller names, among those that some counts can give."""

from collections.abc import Iterable

from .._base.errors import InvalidParameterError, shown
from .._base.types import Label, ZeroDivision
from .._counting.options import Kept, Options
from .._inputs.labels import plain
from .._inputs.spelling import as_text
from .specs import MetricSpec, find_any_metric, find_metric


def keeping_only(options: Options, metrics: Iterable[str] | None) -> Options:
    """Options for scores, under which only what the named metrics need is counted."""
    if metrics is None:
        return options
    names = list(metrics) if isinstance(metrics, Iterable) else []
    if isinstance(metrics, str) or not names:
        raise InvalidParameterError(
            f"metrics must be a list of names, such as ['roc_auc'], or None, not {shown(metrics)}"
        )
    kept = Kept(0)
    for spec in map(find_any_metric, names):
        if reason := spec.why_not_counted():
            raise ValueError(reason)
        kept |= spec.metric.needs
    assert options.scoring is not None
    scoring = options.scoring._replace(metrics=tuple(dict.fromkeys(map(str, names))), kept=kept)
    return options._replace(scoring=scoring)


def find_for(
    options: Options, name: str, pos_label: Label = None, zero_division: ZeroDivision = "warn"
) -> MetricSpec:
    """`pos_label` chooses the class of a curve, as it does that of a ratio."""
    spec = (find_any_metric if options.scoring else find_metric)(name).filling(zero_division)
    if not spec.on_scores and not options.has_predictions:
        raise ValueError(
            f"{name} is computed from labels, but not all of these scores came with predictions; "
            "count them with y_pred or threshold, or use Confusion"
        )
    if pos_label is None or not spec.is_unaveraged_curve or spec.label is not None:
        return spec
    if options.multilabel:
        raise InvalidParameterError(
            f"pos_label does not apply to multilabel scores; name a column, as in {name}[label]"
        )
    return spec._replace(label=as_text(plain(pos_label)))
