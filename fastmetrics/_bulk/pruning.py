"""Leaves unread the partition folders in which no row could pass `--where`."""

from dataclasses import replace
from pathlib import Path

from .._base.errors import counted
from .._base.notes import Notes
from .._base.urls import is_url, path_in, redacted
from .._inputs.column import Column
from .._readers.batch import Batch, Ref
from .._readers.files import Listed, expand, folder_of, is_paths, name_of, partition_of, partitions
from .._readers.sources import Source, partition_named
from .plan import ORIGIN, Plan, Role
from .selection import RULED_OUT, with_markers_emptied

_MOST_NAMED = 3


class _Pruner:
    """Tests the values that folders give, and remembers what failed."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan.with_new_notes()
        self.folders: dict[str, None] = {}
        self.columns: set[Ref] = set()

    def rules_out_folder(self, folder: str) -> bool:
        return self._rules_out(partition_of(name_of(folder)), folder)

    def rules_out_file(self, path: str) -> bool:
        return self._rules_out(partitions(path), folder_of(path))

    def _rules_out(self, values: dict[str, str | None], folder: str) -> bool:
        for slot, column in self._plan.slots(Role.WHERE).items():
            if (key := partition_named(column.ref, list(values))) is None:
                continue
            # A row like those in the folder, judged as they would be.
            row = Batch(1, {slot: Column.filled(column.option, 1, values[key])}, lambda *_: "")
            value = with_markers_emptied(row, self._plan).columns[slot]
            try:
                fails = not (condition := self._plan.where[slot.place]).holds(value)[0]
            except ValueError:  # if the value is ever used, the reading says what is wrong with it
                continue
            if fails:
                self.folders[folder] = None
                self.columns |= {column.ref, condition.literal or column.ref}
                return True
        return False


def with_files_listed(plan: Plan) -> Plan:
    """The plan with its one source as the files to read.

    A join reads all folders: the rows that fail there tell it which of the other side's rows are
    neither missing nor strays.
    """
    if plan.gold is not None or plan.sources[1:] or not is_paths(plan.sources[0]):
        return plan
    paths = _pruned(plan) if plan.where else None
    paths = paths or expand(plan.sources[0], plan.notes, entities=plan.form.entities)
    return replace(plan, sources=(Listed(paths),))


def _pruned(plan: Plan) -> list[str] | None:
    """None if the folders' names cannot be trusted to speak for their rows."""
    (source,), entities = plan.sources, plan.form.entities
    pruner, notes = _Pruner(plan), Notes()
    try:
        found = expand(source, notes, entities=entities, skips=pruner.rules_out_folder)
    except FileNotFoundError:
        if not pruner.folders:
            raise
        pruner.folders.clear()
        found = expand(source, notes := Notes(), entities=entities)
    # With no file left, one is read all the same: it has the columns, and rows to leave out.
    paths = [path for path in found if not pruner.rules_out_file(path)] or found[:1]
    unread = [folder for folder in pruner.folders if folder != folder_of(paths[0])]
    if pruner.folders and _may_be_overridden(pruner.columns, paths, plan):
        return None
    if unread or len(paths) < len(found):
        names = sorted(map(redacted, unread or pruner.folders))
        more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        notes.add(
            f"{RULED_OUT} {counted(len(names), 'folder')}, whose rows were not read and are "
            f"not among those counted as left out: {', '.join(names[:_MOST_NAMED])}{more}.",
            len(names),
        )
    plan.notes.absorb(notes.rows)
    return paths


def _may_be_overridden(columns: set[Ref], paths: list[str], plan: Plan) -> bool:
    """A column in the file wins over a folder's, and an inner folder's over an outer one's. One
    file stands for all, as to look at the others would be to open them."""
    path = next(filter(partitions, paths), paths[0])
    if not (is_url(path) or Path(path).is_file()):  # a look would use a pipe up
        return True
    keys = [key for name in Path(path_in(path)).parent.parts for key in partition_of(name)]
    if len(set(keys)) < len(keys):
        return True
    wanted = [each for slot, each in plan.columns.items() if slot.role not in ORIGIN]
    with Source(Listed([path]), wanted, plan.with_new_notes().form) as source:
        return any(map(source.in_file, columns))
