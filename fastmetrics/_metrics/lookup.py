"""The metric that a caller names, among those that some counts can give."""

from .._base.errors import InvalidParameterError
from .._base.types import Label, ZeroDivision
from .._counting.options import Options
from .._inputs.labels import plain
from .._inputs.spelling import as_text
from .registry import Summary
from .specs import MetricSpec, find_any_metric, find_metric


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
    is_one_curve = spec.metric.summary is Summary.CURVES and spec.average == "binary"
    if pos_label is None or not is_one_curve or spec.label is not None:
        return spec
    if options.multilabel:
        raise InvalidParameterError(
            f"pos_label does not apply to multilabel scores; name a column, as in {name}[label]"
        )
    return spec._replace(label=as_text(plain(pos_label)))
