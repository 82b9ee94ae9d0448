"""The metric that a caller names, among those that some counts can give."""

from .._base.errors import InvalidParameterError
from .._base.types import Label, ZeroDivision
from .._counting.options import Options
from .._inputs.labels import plain
from .._inputs.spelling import as_text
from .named import Named, find_any_metric, find_metric
from .registry import Summary


def find_for(
    options: Options, name: str, pos_label: Label = None, zero_division: ZeroDivision = "warn"
) -> Named:
    """`pos_label` chooses the class of a curve, as it does that of a ratio."""
    named = (find_any_metric if options.scoring else find_metric)(name).filling(zero_division)
    if not named.on_scores and not options.has_predictions:
        raise ValueError(
            f"{name} is computed from labels, but not all of these scores came with predictions; "
            "count them with y_pred or threshold, or use Confusion"
        )
    is_one_curve = named.metric.summary is Summary.CURVES and named.average == "binary"
    if pos_label is None or not is_one_curve or named.label is not None:
        return named
    if options.multilabel:
        raise InvalidParameterError(
            f"pos_label does not apply to multilabel scores; name a column, as in {name}[label]"
        )
    return named._replace(label=as_text(plain(pos_label)))
