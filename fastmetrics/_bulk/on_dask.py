"""Each Dask partition or file is counted where it lies, and the counts are added in a tree."""

import functools
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import optional, shown
from .._base.urls import is_url
from .._counting.tasks import ENTITIES
from .._readers.files import STANDARD_INPUT, expand, is_paths
from .._readers.typed import TableReader
from .entry_counts import Streamed, add_streamed
from .plan import Plan, Role
from .spool import Part, Spool
from .stream import Progress, count_here

_FAN_IN = 8
_MEMBER = r"""(['"\d-]|np\.|True|False|None)"""
_PRINTED_LIST = re.compile(rf"(?s)[\[{{] *({_MEMBER}.*)?[\]}}]|\(({_MEMBER}.*,.*)?\)|set\(\)")


def count_frame(plan: Plan, progress: Progress | None) -> Streamed:
    frame = _before_conversion(plan.sources[0])
    reader = TableReader(frame._meta, "the frame")  # finds columns as in a pandas frame
    names = {slot: reader.columns[place] for slot, place in reader.indices(plan.columns).items()}
    parts = frame[[name for name in frame.columns if str(name) in names.values()]].to_delayed()
    # Columns given by number would move, now that the others are left out.
    columns = {slot: each._replace(ref=names[slot]) for slot, each in plan.columns.items()}
    return _count_parts(parts, replace(plan, columns=columns), progress)


def count_files(plan: Plan, progress: Progress | None) -> Streamed:
    (source,) = plan.sources
    paths = expand(source, plan.notes, entities=plan.task is ENTITIES) if is_paths(source) else []
    if not paths or STANDARD_INPUT in paths:
        raise ValueError(
            "--dask spreads files over a cluster, so it needs paths that the workers can read"
        )
    paths = [path if is_url(path) else str(Path(path).absolute()) for path in paths]
    return _count_parts(paths, plan, progress)


def _before_conversion(frame: Any) -> Any:
    """Dask turns all objects into text as it makes a frame. Undoes that if it is the last step,
    since later steps may rely on the text."""
    step = frame.expr
    if type(step).__name__ == "FromPandas":
        return type(frame)(step.substitute_parameters({"pyarrow_strings_enabled": False}))
    return type(frame)(step.frame) if type(step).__name__ == "ArrowStringConversion" else frame


def _refuse_converted(part: Any, plan: Plan) -> None:
    """Text of the type that Dask converts to, which is all lists or all booleans as printed."""
    labels = {column.ref for column in plan.slots(Role.TRUE, Role.PRED).values()}
    for name, column in part.items():
        if str(name) not in labels or str(column.dtype) != "string":
            continue
        texts = column.dropna().unique()
        lists = plan.form.multilabel is None and all(map(_PRINTED_LIST.fullmatch, texts))
        if len(texts) and (lists or all(text in ("True", "False") for text in texts)):
            raise ValueError(
                f"column {shown(name)} holds text such as {shown(texts[0])}, which Dask makes of "
                "lists and booleans; call dask.config.set({'dataframe.convert-string': False}) "
                "before you make the frame, or if text is meant, give the column the type category"
            )


def _count_on_a_worker(part: Any, plan: Plan) -> Streamed:
    if not (isinstance(part, str) or plan.task is ENTITIES):  # printed lists of tags can be read
        _refuse_converted(part, plan)
    plan = replace(plan.with_new_notes(), sources=(part,))
    counts, log = count_here(plan)
    log = log._replace(notes=plan.notes.rows, unlabelled=plan.notes.unlabelled)
    return Streamed(counts, log._replace(orders=frozenset(plan.notes.orders)))


def _count_and_keep_rows(part: Any, plan: Plan) -> tuple[Streamed, list[Part]]:
    spool = Spool(io.BytesIO(), "memory")
    return _count_on_a_worker(part, replace(plan, searched=spool)), list(spool.parts())


def _add(*parts: Streamed, plan: Plan) -> Streamed:
    return add_streamed(parts, plan)


def _count_parts(parts: list[Any], plan: Plan, progress: Progress | None) -> Streamed:
    delayed: Callable[..., Any] = optional("dask", "dask").delayed
    sent = replace(plan, sources=(), dask=None, searched=None)
    count, keep, add = (
        delayed(functools.partial(f, plan=sent))
        for f in (_count_on_a_worker, _count_and_keep_rows, _add)
    )
    if plan.searched:  # rows come back too, so only a few parts are asked for at once
        total = Streamed()
        for start in range(0, len(parts), _FAN_IN):
            wave = delayed(list)(list(map(keep, parts[start : start + _FAN_IN])))
            for counts, kept in _computed(wave, plan.dask, progress):
                total = add_streamed([total, counts], plan)
                for rows in kept:
                    plan.searched.add(rows, ())
    else:
        level = list(map(count, parts))
        while len(level) != 1:
            starts = range(0, max(len(level), 1), _FAN_IN)
            level = [add(*level[start : start + _FAN_IN]) for start in starts]
        total = _computed(level[0], plan.dask, progress)
    plan.notes.absorb(total.log.notes)
    plan.notes.add_unlabelled(total.log.unlabelled)
    plan.notes.add_orders(total.log.orders)
    return total


def _computed(task: Any, address: Any, progress: Progress | None) -> Any:
    if address is None:
        return task.compute()
    if progress:
        progress(0, None)
    if not isinstance(address, str):
        return address.compute(task).result()
    with optional("distributed", "dask").Client(address, set_as_default=False) as client:
        return client.compute(task).result()
