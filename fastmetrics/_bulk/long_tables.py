"""Long tables, with a column for the model or the run. Each run's rows become a source of their
own, which is then joined as a file would be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.runs import Run, titles_of
from .._inputs.column import Column, end_to_end
from .._readers.batch import ColumnRequest, ReadAs
from .._readers.sources import Source
from .._render.names import key_cells
from .._summaries.order import slice_sequence
from .baseline import with_baseline_first
from .held import Held
from .id_index import repeated_rows
from .joins import batches_of
from .label_types import type_keys
from .plan import ANSWERS, OF_THE_ROW, ORIGIN, Columns, Plan, Role
from .selection import filtered_rows, with_markers_emptied

_MODEL, _RUN = "between", "runs"  # the keys of those columns in a batch
_MOST_RUNS = 2000  # of all models; more are nearly always ids, named by mistake


def splitting_columns(plan: Plan) -> dict[Any, ColumnRequest]:
    refs = {_MODEL: plan.roster.between, _RUN: plan.roster.runs_column}
    return {k: ColumnRequest(r, ReadAs.LABEL, f"--{k}") for k, r in refs.items() if r is not None}


def read_whole(source: Source, own: Columns, plan: Plan) -> Held:
    """With its `own` columns, and any others that a join may want of it."""
    wanted = own | plan.slots(Role.ON, Role.ID, *ORIGIN) | splitting_columns(plan)
    wanted |= {s: c for s, c in plan.slots(*OF_THE_ROW, Role.WHERE).items() if source.has(c.ref)}
    batches = [with_markers_emptied(each, plan) for each in batches_of(source.pieces(wanted))]
    return Held(source, source.name, wanted, batches)


def split_into_runs(tables: Sequence[Held], plan: Plan) -> list[Held]:
    """Enters them in the roster too, with the baseline's first."""
    found = [
        (run, at, tables[at if tables[1:] else 0], rows)
        for at, model in enumerate(plan.models)
        for run, rows in _runs_in(tables[at if tables[1:] else 0], model, plan)
    ]
    plan.roster.found = {run: at for run, at, *_ in found}
    if plan.roster.runs_column is not None:
        plan.roster.runs = tuple(plan.roster.found)
    return [table.only(f"{run.title} in {table.name}", rows) for run, _, table, rows in found]


def with_runs_found(plan: Plan) -> Plan:
    """The plan with a source and a model for each run that its long tables turned out to have."""
    if not (found := plan.roster.found):
        return plan
    answers = plan.slots(*ANSWERS)
    columns = {slot: each for slot, each in plan.columns.items() if slot not in answers}
    for new, old in enumerate(found.values()):
        columns |= {s._replace(model=new): each for s, each in answers.items() if s.model == old}
    sources = tuple(plan.sources[at if plan.sources[1:] else 0] for at in found.values())
    return replace(plan, sources=sources, columns=columns, models=titles_of(list(found)))


def _runs_in(table: Held, model: str, plan: Plan) -> Iterator[tuple[Run, Array]]:
    """Each with its rows. One that --where leaves no row of is not compared."""
    passing = _passing(table, plan)
    if not passing.any():
        raise ValueError(f"{table.name} has no rows{' that pass --where' if passing.size else ''}")
    models, runs = (_rows_by_value(table, key, passing, plan) for key in (_MODEL, _RUN))
    if plan.roster.between is not None:
        models = with_baseline_first(models, plan.roster.baseline, str(plan.roster.between))
    run_names = [key_cells({_RUN: value})[0] for value in runs]
    run_of_row = np.full(passing.size, -1)
    for number, rows in enumerate(runs.values()):
        run_of_row[rows] = number
    count = 0
    for name, rows in models.items():
        numbers = np.unique(run_of_row[rows[passing[rows]]]).tolist()
        if (count := count + len(numbers)) > _MOST_RUNS:
            options = " and ".join(each.option for each in splitting_columns(plan).values())
            raise ValueError(
                f"{options} split {table.name} into more than {_MOST_RUNS:,} parts; name the "
                "columns of the model and the seed there, and that of the item in --on"
            )
        for number in numbers:
            run = Run(
                model if plan.roster.between is None else name,
                None if plan.roster.runs_column is None else run_names[number],
            )
            yield run, rows[run_of_row[rows] == number]


def _passing(table: Held, plan: Plan) -> Array:
    return np.concatenate([np.empty(0, bool), *(~filtered_rows(b, plan) for b in table.batches)])


def _rows_by_value(table: Held, key: str, passing: Array, plan: Plan) -> dict[Any, Array]:
    """In the column's declared order, or else from the least. With no such column, all are one."""
    if key not in table.read:
        return {None: np.arange(passing.size)}
    for batch in table.batches:
        if not isinstance(batch.columns[key], Column):
            raise ValueError(f"{batch.locate(key, 0)}: --{key} needs one value a row, not a list")
    column = end_to_end([batch.columns[key] for batch in table.batches]).coded()
    assert column.dictionary is not None
    typed, places = type_keys(column.dictionary, from_files=bool(table.paths))
    codes, values = places[column.values], typed.tolist()
    order = np.argsort(codes, kind="stable")
    rows = np.split(order, codes[order].searchsorted(np.arange(1, len(values))))
    present = np.unique(codes[passing])
    declared = frozenset(each for owner, each in plan.notes.orders if owner == key)
    sequence = slice_sequence({0: declared}, [(values[at],) for at in present])
    return {values[at]: rows[at] for at in (present if sequence is None else present[sequence])}


def each_id_once(sources: Sequence[Held], wanted: Columns, plan: Plan) -> Held:
    """What stands in for a gold file: for each id, the first row that any of the sources has."""
    ids = plan.slots(Role.ON)
    passing = [each.only(each.name, np.flatnonzero(_passing(each, plan))) for each in sources]
    batches = [piece() for each in passing for piece in each.pieces(wanted | ids)]
    tables = list(dict.fromkeys(each.whole.name for each in sources))
    name = "the inputs" if tables[1:] else tables[0]
    every = Held(sources[0].whole, name, wanted | ids, batches)
    if not batches:
        return every
    first = np.ones(sum(batch.size for batch in batches), bool)
    first[repeated_rows(list(ids), batches)] = False
    return every.only(name, np.flatnonzero(first))
