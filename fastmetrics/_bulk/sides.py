"""The one join: opens a plan's sources, and gives their rows side by side."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from .._readers.batch import Batch, Piece, find_column, no_such_column, number_of
from .._readers.conll import ConllReader
from .._readers.delimited import DelimitedReader
from .._readers.sources import Source
from .by_id import Gold, by_id, gathered_by_id
from .held import Held
from .joins import Side
from .long_tables import (
    each_id_once,
    read_whole,
    split_into_runs,
    splitting_columns,
    with_runs_found,
)
from .plan import ANSWERS, GOLD, OF_THE_ROW, ORIGIN, Columns, Plan, Role, Slot, having
from .row_order import by_position_checked
from .same_truth import with_one_truth


def open_pieces(plan: Plan, stack: ExitStack) -> tuple[Iterator[Piece], Source, Plan]:
    """The rows with every column of the plan, the source to measure progress by, and the plan
    with what the sources' headings have settled."""
    _check_gold_is_there(plan)
    gold = (
        [] if plan.gold is None else [_open(plan.gold, plan.slots(Role.TRUE), plan, stack, "gold")]
    )
    sources = [
        _open(source, _own_columns(plan, at), plan, stack) for at, source in enumerate(plan.sources)
    ]
    plan = _with_headings(plan, sources[0])
    plan = plan.with_conditions_settled(functools.partial(_is_heading, [*gold, *sources]))
    if plan.roster.is_long or (not gold and _any_source_may_lead(plan, sources)):
        held = [read_whole(each, _own_columns(plan, at), plan) for at, each in enumerate(sources)]
        sources = [*(split_into_runs(held, plan) if plan.roster.is_long else held)]
        plan = with_runs_found(plan)
    sides = _shared_out(plan, gold, sources)
    for side in sides:
        _check_columns_differ(*side)
    if len(sides) == 1:
        return sources[0].pieces(sides[0][1]), sources[0], plan
    for source in sources if gold else ():
        _check_shapes(gold[0], source, plan)
    if not plan.has(Role.ON):
        batches: Iterable[Batch] = by_position_checked(sides, plan)
    elif sides[2:] or not gold:
        first, *others = sides if gold else _with_every_id(sides, plan)
        batches = [gathered_by_id(Gold(*first, plan), others, plan)]
    else:
        batches = by_id(Gold(*sides[0], plan), *sides[1], plan.notes)
    return _as_pieces(batches if gold else with_one_truth(batches, sources, plan)), sources[0], plan


def _any_source_may_lead(plan: Plan, sources: list[Source]) -> bool:
    """Whether the first may lack ids as the others may. Each must then have whole rows."""
    if not (
        plan.has(Role.ON) and (plan.roster.is_long or plan.roster.runs or plan.roster.allows_gaps)
    ):
        return False
    return all(each.has(c.ref) for each in sources for c in plan.slots(*OF_THE_ROW).values())


def _with_every_id(sides: list[Side], plan: Plan) -> list[Side]:
    """With no gold file, the side that the others are matched to is the first source, or else one
    that is made of the ids of all."""
    (first, wanted), sources = sides[0], [source for source, _ in sides]
    if not isinstance(first, Held) or not _any_source_may_lead(plan, sources):
        return sides
    own = having(wanted, *ANSWERS, Role.WHERE)
    shared = {slot: each for slot, each in wanted.items() if slot not in own}
    every = each_id_once([each for each in sources if isinstance(each, Held)], shared, plan)
    return [(every, shared), (first, own), *sides[1:]]


def _is_heading(sources: list[Source], name: str) -> bool:
    return any(find_column(each.reader.columns, name, each.name) is not None for each in sources)


def _as_pieces(batches: Iterable[Batch]) -> Iterator[Piece]:
    """A join's error waits its turn, since an earlier batch may show the cause."""
    try:
        yield from (functools.partial(lambda batch: batch, batch) for batch in batches)
    except ValueError as error:
        yield functools.partial(_raise, error)


def _raise(error: Exception) -> Batch:
    raise error


def _check_gold_is_there(plan: Plan) -> None:
    if plan.gold is not None:
        return
    if plan.has(Role.ON) and len(plan.sources) == 1 and not plan.roster.is_long:
        raise ValueError("--on names the id that joins with --gold, but there is no --gold")
    if plan.form.class_axis is not None and plan.refs(Role.TRUE) == [None]:
        raise ValueError(
            "--class-axis reads every input as scores; give the true labels with --gold, as in "
            "scores.npy --gold labels.npy"
        )


def _own_columns(plan: Plan, at: int) -> Columns:
    """Those that this source must have. With no gold, each has the truth."""
    if plan.gold is None and len(plan.sources) == 1:
        return {slot: each for slot, each in plan.columns.items() if slot.role not in ORIGIN}
    truth = plan.slots(Role.TRUE) if plan.gold is None else {}
    return {slot._replace(side=at): each for slot, each in truth.items()} | {
        slot: each
        for slot, each in plan.slots(*ANSWERS).items()
        if slot.model == at or len(plan.sources) == 1
    }


def _open(
    source: Any, required: Columns, plan: Plan, stack: ExitStack, name: str = "the table"
) -> Source:
    columns = [*required.values(), *plan.slots(Role.ON).values()]
    columns += splitting_columns(plan).values() if having(required, *ANSWERS) else ()
    return stack.enter_context(Source(source, columns, plan.form, name))


def _shared_out(plan: Plan, gold: list[Source], sources: list[Source]) -> list[Side]:
    """Each source with the columns that are read from it."""
    origin = plan.slots(*ORIGIN)
    sides = [(source, _own_columns(plan, at)) for at, source in enumerate(sources)]
    for at, (_, own) in enumerate(sides):
        if at or len(sides) == 1:  # a changed row is traced to the later model's file
            own |= {slot._replace(model=at): each for slot, each in origin.items()}
    of_gold = plan.slots(Role.TRUE) | {slot._replace(side=GOLD): c for slot, c in origin.items()}
    sides = [*((source, of_gold) for source in gold), *sides]
    if len(sides) == 1:
        return sides
    sides[0][1].update(plan.slots(Role.ID))
    for slot, column in plan.slots(*OF_THE_ROW).items():
        gold_last = slot.role is Role.BY and plan.by_from == "pred"
        asked = [*sides[1:], sides[0]] if gold_last else sides
        having_it = (own for source, own in asked if source.has(column.ref))
        next(having_it, sides[0 if sources[1:] else -1][1])[slot] = column
    for slot, column in plan.slots(Role.WHERE).items():
        if not (tested := [at for at, (source, _) in enumerate(sides) if source.has(column.ref)]):
            raise no_such_column(sides[0][0].name, sides[0][0].reader.columns, column)
        for at in tested:
            sides[at][1][slot._replace(side=at)] = column
    return sides


def _with_headings(plan: Plan, source: Source) -> Plan:
    """Of several columns of scores. With no header they have only their places, as in a list."""
    refs, reader = plan.refs(Role.SCORE), source.reader
    if not refs[1:]:
        return plan
    first = plan.columns[Slot(Role.SCORE)]
    if first.unsplit and find_column(reader.columns, first.unsplit, source.name) is not None:
        columns = {slot: each for slot, each in plan.columns.items() if slot.role is not Role.SCORE}
        whole = first._replace(ref=first.unsplit, unsplit=None)
        return replace(plan, columns=columns | {Slot(Role.SCORE): whole})
    if isinstance(reader, DelimitedReader) and not reader.dialect.has_header:
        return replace(plan, headings=tuple(map(str, range(len(refs)))))
    indices = [None if number_of(ref) is None else reader.find(ref) for ref in refs]
    headings = (
        str(r) if at is None else reader.columns[at] for r, at in zip(refs, indices, strict=True)
    )
    return replace(plan, headings=tuple(headings))


def _check_columns_differ(source: Source, columns: Columns) -> None:
    """A column that is the default of both sides would agree with itself."""
    truth, answers = ([c.ref for c in having(columns, *r).values()] for r in ([Role.TRUE], ANSWERS))
    if not (truth and answers and None in truth + answers):
        return
    if isinstance(source.reader, ConllReader):
        find, width = source.reader.find, len(source.reader.columns)
        if find(truth[0]) in map(find, answers):
            both = f", or name both columns, as in --true {width - 1} --pred {width}"
            raise ValueError(
                f"the last column of {source.name} cannot be both the truth and the prediction; "
                f"give the true tags with --gold{both if width > 1 else ''}"
            )
    elif truth == answers and source.has(None):
        raise ValueError(f"{source.name} has one column only; give the true labels with --gold")


def _check_shapes(gold: Source, answers: Source, plan: Plan) -> None:
    """Of .npy arrays."""
    if not (gold.shape and answers.shape) or (plan.form.multilabel and plan.has(Role.SCORE)):
        return
    if (axis := plan.form.class_axis) is None and gold.shape == answers.shape[:-1]:
        raise ValueError(
            f"{answers.name} has shape {answers.shape} but {gold.name} has shape {gold.shape}; if "
            "it holds a score for each class, pass --class-axis -1"
        )
    if axis is not None and not plan.has(Role.ON) and gold.shape != answers.shape:
        raise ValueError(
            f"{gold.name} has shape {gold.shape}, but without axis {axis} {answers.name} has shape "
            f"{answers.shape}; --class-axis names the axis of the classes, and --gold needs one "
            "label for each row of scores"
        )
