"""The kinds of problem, with what each is called, usually measured by, and cannot measure."""

from typing import NamedTuple


class Task(NamedTuple):
    name: str
    main_metric: str  # that models are compared on, unless another is named
    table_metrics: tuple[str, ...]  # those of a report that take no class or average
    averages: tuple[str, ...]  # of a report's precision, recall and F1
    headline: tuple[str, ...]  # the few that a report shows first
    row_nouns: tuple[str, str] = ("row", "rows")
    class_nouns: tuple[str, str] = ("class", "classes")
    has_classes: bool = True
    has_negatives: bool = True
    can_be_binary: bool = False  # whether two classes make a positive and a negative one

    def __reduce__(self) -> str:
        """A cluster's worker gets the very constant, so that `is` holds there too."""
        return self.name.upper()

    def check_classes(self, wanted: str) -> None:
        if not self.has_classes:
            raise ValueError(f"right/wrong marks give accuracy alone; {wanted} needs the labels")

    def check_negatives(self, wanted: str) -> None:
        if not self.has_negatives:
            raise ValueError(
                f"{wanted} needs true negatives, and nothing counts the spans that are rightly no "
                "entity; use precision, recall or an F-score, such as f1_micro"
            )


SINGLE_LABEL = Task(
    "single_label",
    main_metric="accuracy",
    table_metrics=("accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"),
    averages=("macro", "weighted", "micro"),
    headline=("accuracy", "f1_macro", "balanced_accuracy"),
    can_be_binary=True,
)
MULTILABEL = Task(
    "multilabel",
    main_metric="accuracy",
    table_metrics=("accuracy", "hamming_loss"),
    averages=("macro", "weighted", "micro", "samples"),
    headline=("f1_micro", "f1_macro", "accuracy"),
    class_nouns=("label", "labels"),
)
MARKS = Task(
    "marks",
    main_metric="accuracy",
    table_metrics=("accuracy",),
    averages=(),
    headline=("accuracy",),
    has_classes=False,
)
ENTITIES = Task(
    "entities",
    main_metric="f1_micro",
    table_metrics=(),
    averages=("micro", "macro", "weighted"),
    headline=("f1_micro", "precision_micro", "recall_micro", "f1_macro"),
    row_nouns=("entity", "entities"),
    has_negatives=False,
)
TASKS = {task.name: task for task in (SINGLE_LABEL, MULTILABEL, MARKS, ENTITIES)}
