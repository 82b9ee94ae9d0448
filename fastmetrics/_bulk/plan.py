"""`Plan`: what to read, and what to keep of it. `planning.py` makes one, and `run.py` runs it."""

import enum
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._base.notes import Notes
from .._counting.counts import model_axes
from .._counting.scores.batches import read_max_bins
from .._counting.table import GROUP, TRUTH
from .._counting.tasks import ENTITIES, MULTILABEL, Task
from .._inputs.tags import Rule
from .._inputs.unknown import BLANK_MARK, mark_of
from .._readers.batch import ColumnRequest, Format, ReadAs, Ref
from .bounds import bound_of
from .conditions import Condition, settled
from .roster import Roster
from .spool import Spool
from .thresholds import Cut


class Role(enum.StrEnum):
    """What a column is for. The value is the keyword that names it, if one does."""

    TRUE = "true"
    PRED = "pred"
    SCORE = "score"
    BY = "by"
    GROUPS = "groups"
    WEIGHT = "weight"
    COUNT = "count"
    ON = "on"
    WHERE = "where"
    FIND = "find"
    # These are read only to be written with the wrong rows.
    ID = "id"
    FILE = "file"
    LINE = "line"


READ_AS = {
    Role.TRUE: ReadAs.LABEL,
    Role.PRED: ReadAs.LABEL,
    Role.SCORE: ReadAs.NUMBER,
    Role.BY: ReadAs.LABEL,
    Role.GROUPS: ReadAs.LABEL,
    Role.WEIGHT: ReadAs.NUMBER,
    Role.COUNT: ReadAs.NUMBER,
    Role.ON: ReadAs.ID,
    Role.WHERE: ReadAs.LABEL,
    Role.FIND: ReadAs.DERIVED,
    Role.ID: ReadAs.ID,
    Role.FILE: ReadAs.FILE,
    Role.LINE: ReadAs.LINE,
}
ANSWERS = (Role.PRED, Role.SCORE)
# What a row has beside its truth and its answers. In a join, any source may have these.
OF_THE_ROW = (Role.BY, Role.GROUPS, Role.WEIGHT, Role.COUNT, Role.FIND)
ORIGIN = (Role.FILE, Role.LINE)
GOLD = -1  # as a `side`


class Slot(NamedTuple):
    """The key of a column, in a plan and in its batches."""

    role: Role
    place: int = 0  # among several for one role, such as multilabel indicators
    model: int = 0
    side: int = 0  # tells apart the copies that several sources of a join have

    @property
    def axis(self) -> str:
        """The one that it is counted along."""
        if self.role is Role.PRED:
            return model_axes(self.model + 1)[-1]
        return {Role.TRUE: TRUTH, Role.GROUPS: GROUP}.get(self.role, f"{self.role}{self.place}")


TRUE, GROUPS, WEIGHT, COUNT = map(Slot, (Role.TRUE, Role.GROUPS, Role.WEIGHT, Role.COUNT))
Columns = dict[Slot, ColumnRequest]


def having(columns: Mapping[Any, Any], *roles: Role) -> dict[Slot, Any]:
    """Those with one of these roles. A batch may also have columns that are in no plan."""
    return {k: each for k, each in columns.items() if isinstance(k, Slot) and k.role in roles}


class Keep(enum.Flag):
    PREDICTIONS = enum.auto()  # counted against the truth; scores make them, if none is given
    BINS = enum.auto()  # of the scores
    ROWS = enum.auto()  # with their scores as they are


@dataclass(frozen=True)
class Plan:
    """Several columns for the truth, and for one model's answers, are a column for each label."""

    sources: tuple[Any, ...]  # one, or one for each model
    gold: Any
    dask: Any
    form: Format
    columns: Columns
    models: tuple[str, ...]  # if they are compared
    task: Task  # as far as the options tell: lists in a typed file are multilabel unasked
    keep: Keep

    # Which rows count.
    where: tuple[Condition, ...] = ()
    na: tuple[str, ...] = ()
    missing: str | None = None
    unlabelled: str | None = None

    # How rows are sliced.
    every: str | None = None  # the length of the periods that times are cut into
    by_from: str | None = None  # the side of a join that is asked first for the columns

    # The classes, as the user spells them.
    labels: Any = None
    ignore: Any = None
    pos_label: Any = None
    label_type: str | None = None

    # How scores are read.
    threshold: Cut | None = None
    logits: bool = False
    max_bins: int | str | None = None
    headings: tuple[str, ...] = ()  # of one model's several columns, once a source is open

    # How tags are read.
    rule: Rule = Rule()  # noqa: RUF009
    ignore_tokens: bool = False

    intervals: bool = False  # whether they will be found, which makes repeated ids worth a note
    spool: Spool | None = None  # takes the rows that may be wrong
    searched: Spool | None = None  # takes every row, for --find
    roster: Roster = field(default_factory=Roster)  # of a comparison: its runs, and any gaps

    @property
    def notes(self) -> Notes:
        return self.form.notes

    def with_new_notes(self) -> "Plan":
        return replace(self, form=replace(self.form, notes=Notes()))

    def with_conditions(self, where: tuple[Condition, ...]) -> "Plan":
        """And with their columns. A range is tested as it is read, so no value of it is kept."""
        columns = {slot: each for slot, each in self.columns.items() if slot.role is not Role.WHERE}
        for at, each in enumerate(where):
            request = ColumnRequest(each.column, ReadAs.LABEL, "--where", each.literal)
            if each.is_range:
                test = functools.partial(each.within, self.na)
                request = request._replace(read_as=ReadAs.DERIVED, derive=test)
            columns[Slot(Role.WHERE, at)] = request
        return replace(self, where=where, columns=columns)

    def with_conditions_settled(self, is_column: Callable[[str], bool]) -> "Plan":
        """Raises for a bound that is no number or time."""
        where = settled(self.where, is_column)
        for each in where:
            if each.is_range:
                bound_of(each.comparison, *each.values)
        return self if where == self.where else self.with_conditions(where)

    def slots(self, *roles: Role) -> Columns:
        return having(self.columns, *roles)

    def refs(self, role: Role, model: int = 0) -> list[Ref]:
        return [each.ref for slot, each in self.slots(role).items() if slot.model == model]

    def has(self, role: Role) -> bool:
        return Slot(role) in self.columns

    def of_each_model(self, role: Role) -> list[Slot]:
        """Once a batch's cells are read, a model has one column for a role."""
        return [Slot(role, model=model) for model in range(len(self.models) or 1)]

    def label_slots(self) -> dict[Slot, str]:
        """The columns of labels that are counted, and what messages call each."""
        named = {TRUE: "--true"} | {
            s: c.option for s, c in self.slots(Role.TRUE, Role.PRED).items()
        }
        if self.predicts_from_scores:
            named |= dict.fromkeys(self.of_each_model(Role.PRED), "--threshold")
        for slot in having(named, Role.PRED) if self.models else ():
            model, option = self.models[slot.model], self.columns.get(slot)
            in_one_source = f"{option.option if option else '--score'} {model}"
            named[slot] = model if self.sources[1:] else in_one_source
        return named

    @property
    def or_unpaired(self) -> str:
        """Ends a message on rows that do not pair up."""
        return (
            "; if the models answered different rows, pass --unpaired" if self.sources[1:] else ""
        )

    @property
    def by(self) -> list[str]:
        return list(map(str, self.refs(Role.BY)))

    @property
    def has_lists(self) -> bool:
        """Whether text in a cell spells a list."""
        return bool(self.form.multilabel) or self.task is ENTITIES

    @property
    def by_sentence(self) -> bool:
        """Whether each row of the input is a group, under its number."""
        return self.task is ENTITIES and not self.has(Role.GROUPS)

    @property
    def has_indicators(self) -> bool:
        return self.task is MULTILABEL and Slot(Role.TRUE, 1) in self.columns

    @property
    def blanks_are_unknown(self) -> bool:
        """Whether an empty cell among the true indicators is no fault."""
        return (
            self.has_indicators and self.ignore is not None and mark_of(self.ignore) == BLANK_MARK
        )

    @property
    def bin_limit(self) -> int | None:
        return read_max_bins(self.max_bins)

    @property
    def predicts_from_scores(self) -> bool:
        return Keep.PREDICTIONS in self.keep and not self.has(Role.PRED)

    @property
    def cut(self) -> Cut:
        """A single score predicts the positive class from here up."""
        return (0 if self.logits else 0.5) if self.threshold is None else self.threshold
