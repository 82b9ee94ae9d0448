"""Each Dask partition or file is counted where it lies, and the counts are added in a tree."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import optional, shown
from .._base.notes import Notes
from .._readers.files import STANDARD_INPUT, expand, is_paths
from .._readers.typed import TableReader
from .engines import count_here
from .job import Job, Progress
from .subtotals import Subtotal, add_subtotals

_FAN_IN = 8
_MEMBER = r"""(['"\d-]|np\.|True|False|None)"""
_PRINTED_LIST = re.compile(rf"(?s)[\[{{] *({_MEMBER}.*)?[\]}}]|\(({_MEMBER}.*,.*)?\)|set\(\)")


def count_frame(frame: Any, job: Job, address: Any, progress: Progress | None) -> Subtotal:
    frame = _before_conversion(frame)
    reader = TableReader(frame._meta, "the frame")  # finds columns as in a pandas frame
    names = {key: reader.columns[place] for key, place in reader.places(job.columns()).items()}
    parts = frame[[name for name in frame.columns if str(name) in names.values()]].to_delayed()
    # Columns given by number would move, now that the others are left out.
    return _count_parts(parts, job.with_columns(names), address, progress)


def count_files(source: Any, job: Job, address: Any, progress: Progress | None) -> Subtotal:
    paths = expand(source, job.form.notes, entities=job.form.entities) if is_paths(source) else []
    if not paths or STANDARD_INPUT in paths:
        raise ValueError(
            "--dask spreads files over a cluster, so it needs paths that the workers can read"
        )
    return _count_parts([str(Path(path).absolute()) for path in paths], job, address, progress)


def _before_conversion(frame: Any) -> Any:
    """Dask turns all objects into text as it makes a frame. Undoes that if it is the last step,
    since later steps may rely on the text."""
    step = frame.expr
    if type(step).__name__ == "FromPandas":
        return type(frame)(step.substitute_parameters({"pyarrow_strings_enabled": False}))
    return type(frame)(step.frame) if type(step).__name__ == "ArrowStringConversion" else frame


def _refuse_converted(part: Any, job: Job) -> None:
    """Text of the type that Dask converts to, which is all lists or all booleans as printed."""
    labels = {column.ref for column in (job.truth_columns() | job.pred_columns()).values()}
    for name, column in part.items():
        if str(name) not in labels or str(column.dtype) != "string":
            continue
        texts = column.dropna().unique()
        lists = job.form.multilabel is None and all(map(_PRINTED_LIST.fullmatch, texts))
        if len(texts) and (lists or all(text in ("True", "False") for text in texts)):
            raise ValueError(
                f"column {shown(name)} holds text such as {shown(texts[0])}, which Dask makes of "
                "lists and booleans; call dask.config.set({'dataframe.convert-string': False}) "
                "before you make the frame, or if text is meant, give the column the type category"
            )


def _count_on_a_worker(part: Any, job: Job) -> Subtotal:
    if not (isinstance(part, str) or job.form.entities):  # printed lists of tags can be read
        _refuse_converted(part, job)
    job = replace(job, form=replace(job.form, notes=Notes()))
    notes = job.form.notes
    return count_here(part, None, job)._replace(notes=notes.rows, unlabelled=notes.unlabelled)


def _add(*parts: Subtotal) -> Subtotal:
    return add_subtotals(parts)


def _count_parts(parts: list[Any], job: Job, address: Any, progress: Progress | None) -> Subtotal:
    delayed: Callable[..., Any] = optional("dask", "dask").delayed
    counting = functools.partial(_count_on_a_worker, job=job)
    level = [delayed(counting)(part) for part in parts]
    while len(level) != 1:
        groups = range(0, max(len(level), 1), _FAN_IN)
        level = [delayed(_add)(*level[start : start + _FAN_IN]) for start in groups]
    subtotal = _computed(level[0], address, progress)
    job.form.notes.absorb(subtotal.notes)
    job.form.notes.add_unlabelled(subtotal.unlabelled)
    return subtotal


def _computed(task: Any, address: Any, progress: Progress | None) -> Subtotal:
    if address is None:
        return task.compute()
    if progress:
        progress(0, None)
    if not isinstance(address, str):
        return address.compute(task).result()
    with optional("distributed", "dask").Client(address, set_as_default=False) as client:
        return client.compute(task).result()
