"""What a `Report` holds of multilabel scores, where each label has its own threshold."""

from collections.abc import Sequence
from typing import Any

from .._render.document import Block
from .._render.threshold import label_threshold_blocks
from .findings import ChosenThreshold


class LabelThresholds(ChosenThreshold):
    """`lines` gives some labels' precision-recall curves, and then as many ROC curves."""

    kind = "thresholds"

    def blocks(self, form: str) -> list[Block]:
        return label_threshold_blocks(self._summary, self._lines)

    def rows(self) -> Sequence[Sequence[Any]]:
        return [
            ("class", "metric", "value"),
            *(
                (each["label"], name, value)
                for each in self._figures["classes"]
                for name, value in each.items()
                if name != "label"
            ),
        ]
