"""What to count, as the user has said it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, check_choice, check_flag, check_number, shown
from .._counting.scores.batches import read_max_bins
from .._counting.table import GROUP
from .._inputs.schemes import scheme_name
from .._inputs.tags import Rule
from .._readers.batch import Format, Ref, Role, Wanted
from .conditions import Condition
from .spool import Spool

# Told the rows counted so far, and the share of the work that is done if that is known.
Progress = Callable[[int, float | None], None]
GOLD = "@gold"  # ends the keys of that side's origins


def refs(given: Any, option: str) -> tuple[Ref, ...]:
    """One column or several."""
    if given is None:
        return ()
    columns = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not columns or not all(type(column) in (str, int) for column in columns):
        raise InvalidParameterError(
            f"{option} takes a column's name or number, or a list of them, not {shown(given)}"
        )
    return columns


@dataclass
class Job:
    """Several columns for `true` and `pred` are indicators, a column for each label."""

    true: tuple[Ref, ...]
    pred: tuple[Ref, ...]
    by: tuple[Ref, ...] = ()
    on: tuple[Ref, ...] = ()
    correct: tuple[Ref, ...] = ()  # marks, in the place of both `true` and `pred`
    groups: Ref = None
    weight: Ref = None
    count: Ref = None
    labels: Any = None
    ignore: Any = None
    missing: str | None = None
    label_type: str | None = None
    score: tuple[Ref, ...] = ()
    unsplit_score: str | None = None  # `score` as it was written, which may be one column's name
    headings: tuple[str, ...] = ()  # of several columns of scores, once a source is open
    logits: bool = False
    max_bins: int | str | None = None
    threshold: float | None = None
    pos_label: Any = None
    where: tuple[Condition, ...] = ()
    na: tuple[str, ...] = ()
    unlabelled: str | None = None
    scheme: str | None = None
    ignore_tokens: bool = False
    models: tuple[str, ...] = ()  # names for the columns of `pred`, if each is a model's
    counts_scores: bool = False
    keeps_rows: bool = False  # whether the scores are wanted as they are, and not in bins
    counts_predictions: bool = True
    finds_intervals: bool = False
    spool: Spool | None = None  # for the rows that may be wrong, if those are to be written
    ids: tuple[Ref, ...] = ()  # to write with them, whether or not they join anything
    form: Format = field(default_factory=Format)

    def __post_init__(self) -> None:
        check_flag("ignore_tokens", self.ignore_tokens)
        if self.form.entities:
            self._check_entities()
            self.label_type = "text"
        elif self.scheme is not None or self.ignore_tokens:
            raise ValueError("--scheme and --ignore-tokens go with --entities")
        if self.correct:
            self._check_marks()
        else:
            self.true = self.true or (None,)
        if self.groups is not None and self.counts_scores:
            raise ValueError(
                "scores are counted without their groups, so --groups needs --threshold and no "
                "--max-bins; for AUC and losses with groups, use compare"
            )
        if self.form.class_axis is not None:
            self.score = self.score or (None,)
        check_flag("logits", self.logits)
        if (self.bin_limit is not None or self.logits) and not self.counts_scores:
            raise ValueError("--logits and --max-bins are for --score, without --threshold")
        if self.threshold is not None:
            check_number("--threshold", self.threshold, -np.inf)
            if not self.score or self.pred:
                raise ValueError(
                    "--threshold turns --score into predictions, in the place of --pred"
                )
        elif self.counts_predictions and not (self.score or self.correct):
            self.pred = self.pred or (None,)
        if self.score and len(self.true) > 1:
            raise ValueError("--score needs one true label a row, so one column for --true")
        if self.score and self.missing == "wrong":
            raise ValueError("no score stands for a mistake, so --score takes only --missing drop")
        check_choice("missing", self.missing, (None, "wrong", "drop"))
        check_choice("label_type", self.label_type, (None, "text", "number"))
        check_choice("unlabelled", self.unlabelled, (None, "drop"))
        for name in ("weight", "count", "groups"):
            if refs(getattr(self, name), name) not in ((), (getattr(self, name),)):
                raise ValueError(f"--{name} takes one column")
        if self.labels is not None and (np.ndim(self.labels) != 1 or not len(self.labels)):
            raise InvalidParameterError(
                f"labels must be a list of classes, not {shown(self.labels)}"
            )

    def _check_marks(self) -> None:
        given = {name: bool(getattr(self, name)) for name in ("true", "pred", "score")}
        others = ("labels", "ignore", "pos_label", "label_type", "unlabelled")
        given |= {name: getattr(self, name) is not None for name in others}
        given |= {"multilabel": bool(self.form.multilabel)}
        given |= {"class_axis": self.form.class_axis is not None}
        if clash := next((name for name in given if given[name]), None):
            raise ValueError(
                f"--correct only marks each row right or wrong, so it goes without "
                f"--{clash.replace('_', '-')}"
            )

    def _check_entities(self) -> None:
        from_tags, once = "entities are found in tags", "each entity counts once"
        reasons = {
            "--correct": (bool(self.correct), from_tags),
            "--score": (bool(self.score), from_tags),
            "--threshold": (self.threshold is not None, from_tags),
            "--class-axis": (self.form.class_axis is not None, from_tags),
            "--multilabel": (bool(self.form.multilabel), "the order of the tags matters"),
            "--weight": (self.weight is not None, once),
            "--count": (self.count is not None, once),
            "--ignore": (self.ignore is not None, "O is no class; choose the types with --labels"),
            "--pos-label": (self.pos_label is not None, "a metric names a type, as in 'f1[PER]'"),
            "--label-type number": (self.label_type == "number", "their types are text"),
            "several columns for --true": (len(self.true) > 1, "a token has one true tag"),
        }
        for option, (given, reason) in reasons.items():
            if given:
                raise ValueError(f"--entities goes without {option}, as {reason}")
        self.scheme = None if self.scheme is None else scheme_name(self.scheme)

    @property
    def has_lists(self) -> bool:
        return bool(self.form.multilabel) or self.form.entities

    @property
    def rule(self) -> Rule:
        return Rule(self.scheme or "")

    @property
    def bin_limit(self) -> int | None:
        return read_max_bins(self.max_bins)

    @property
    def predicts_from_scores(self) -> bool:
        return bool(self.score) and self.counts_predictions and not self.pred

    @property
    def cut(self) -> float:
        """A single score predicts the positive class from here up."""
        return (0 if self.logits else 0.5) if self.threshold is None else self.threshold

    def truth_columns(self) -> dict[str, Wanted]:
        return _numbered("true", self.true, Role.LABEL)

    def pred_columns(self) -> dict[str, Wanted]:
        marks = {
            f"pred{at}": Wanted(ref, Role.LABEL, "--correct") for at, ref in enumerate(self.correct)
        }
        return _numbered("pred", self.pred, Role.LABEL) | marks

    def slice_columns(self) -> dict[str, Wanted]:
        return _numbered("by", self.by, Role.LABEL)

    def key_columns(self) -> dict[str, Wanted]:
        """Each becomes an axis of the tables, under its key."""
        groups = {} if self.groups is None else {GROUP: Wanted(self.groups, Role.LABEL, "--groups")}
        return self.slice_columns() | groups

    def score_columns(self) -> dict[str, Wanted]:
        columns = _numbered("score", self.score, Role.NUMBER)
        return {key: each._replace(unsplit=self.unsplit_score) for key, each in columns.items()}

    def answer_columns(self) -> dict[str, Wanted]:
        """What the model has said."""
        return self.pred_columns() | self.score_columns()

    def label_columns(self) -> dict[str, str]:
        """The option behind each column of labels that is counted."""
        columns = self.truth_columns() | self.pred_columns()
        cut = {"pred0": "--threshold"} if self.predicts_from_scores else {}
        models = {f"pred{at}": name for at, name in enumerate(self.models)}
        options = {"true0": "--true"} | {key: column.option for key, column in columns.items()}
        return options | cut | (models if self.counts_predictions else {})

    def id_columns(self) -> dict[str, Wanted]:
        return _numbered("on", self.on, Role.ID)

    def origin_columns(self, side: str = "") -> dict[str, Wanted]:
        """Where the rows of one source lie, if they are to be written."""
        roles = {"file": Role.FILE, "line": Role.LINE} if self.spool else {}
        return {key + side: Wanted(None, role, "--errors") for key, role in roles.items()}

    def written_id_columns(self) -> dict[str, Wanted]:
        """Apart from `id_columns`, which a join uses up."""
        return {f"id{at}": Wanted(ref, Role.ID, "--on") for at, ref in enumerate(self.ids)}

    def traced_among(self, keys: Iterable[str]) -> list[str]:
        """The keys of those two kinds of column."""
        return [key for key in keys if key.startswith(("file", "line", "id"))]

    def where_columns(self, side: str = "") -> dict[str, Wanted]:
        """Each source of a join that has such a column reads it, under a key of its own."""
        columns = _numbered("where", tuple(each.column for each in self.where), Role.LABEL)
        return {key + side: column for key, column in columns.items()}

    def other_columns(self) -> dict[str, Wanted]:
        """Those that may be on either side of a join."""
        numbers = {"weight": self.weight, "count": self.count}
        return self.key_columns() | {
            key: Wanted(ref, Role.NUMBER, f"--{key}")
            for key, ref in numbers.items()
            if ref is not None
        }

    def columns(self) -> dict[str, Wanted]:
        counted = self.truth_columns() | self.answer_columns() | self.other_columns()
        return counted | self.where_columns() | self.written_id_columns()

    def with_columns(self, names: dict[str, str]) -> "Job":
        """The same job on other names, given by the keys of `columns`."""
        lists: dict[str, Any] = {
            option: tuple(names[f"{option}{at}"] for at in range(len(getattr(self, option))))
            for option in ("true", "pred", "by", "score")
        }
        lists |= {key: names.get(key) for key in ("weight", "count")}
        lists["correct"] = tuple(names[f"pred{at}"] for at in range(len(self.correct)))
        lists["groups"] = names.get(GROUP)
        where = (each._replace(column=names[f"where{at}"]) for at, each in enumerate(self.where))
        return replace(self, where=tuple(where), **lists)


def _numbered(option: str, columns: tuple[Ref, ...], role: Role) -> dict[str, Wanted]:
    return {f"{option}{at}": Wanted(ref, role, f"--{option}") for at, ref in enumerate(columns)}
