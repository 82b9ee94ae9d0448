"""The sides of a join, and pairing their rows by position."""

import functools
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing

from .._base.errors import counted
from .._base.threads import streamed_map
from .._readers.batch import ORIGINS, Batch, Piece, Wanted, no_such_column
from .._readers.conll import ConllReader
from .._readers.sources import Source
from .job import Job

Side = tuple[Source, dict[str, Wanted]]


def batches_of(pieces: Iterable[Piece]) -> Generator[Batch, None, None]:
    with closing(streamed_map(lambda piece: piece(), pieces)) as read:
        yield from filter(lambda batch: batch.size, read)


def check_tag_columns(source: Source, wanted: dict[str, Wanted]) -> None:
    """A CoNLL file's last column is the default of both sides, and would agree with itself."""
    truth = [column.ref for key, column in wanted.items() if key.startswith("true")]
    answers = [column.ref for key, column in wanted.items() if key.startswith("pred")]
    if not (isinstance(source.reader, ConllReader) and truth and answers):
        return
    find, width = source.reader.find, len(source.reader.columns)
    if None in truth + answers and find(truth[0]) in map(find, answers):
        raise ValueError(
            f"the last column of {source.name} cannot be both the truth and the prediction; give "
            "the true tags with --gold"
            + f", or name both columns, as in --true {width - 1} --pred {width}"
            * (width > 1)
        )


def by_position(sides: Sequence[Side], job: Job) -> Generator[Batch, None, None]:
    if idle := [s.name for s, wanted in sides if all(c.role in ORIGINS for c in wanted.values())]:
        raise ValueError(f"--correct needs no truth, so nothing is read from {idle[0]}")
    shapes = {source.shape: source.name for source, _ in sides if source.shape is not None}
    if len(shapes) > 1:
        found = " but ".join(f"{name} has shape {shape}" for shape, name in shapes.items())
        raise ValueError(f"{found}; for scores or one-hot rows, take the argmax first")
    with ExitStack() as stack:
        streams = [stack.enter_context(closing(batches_of(s.pieces(own)))) for s, own in sides]
        heads, paired = [next(stream, None) for stream in streams], 0
        while len(ready := [head for head in heads if head is not None]) == len(heads):
            size = min(head.size for head in ready)
            yield functools.reduce(Batch.beside, (head.only(slice(size)) for head in ready))
            paired += size
            heads = [
                head.only(slice(size, None)) if head.size > size else next(stream, None)
                for head, stream in zip(ready, streams, strict=True)
            ]
        if ready:
            lengths, noun = [], "sentence" if job.form.entities else "row"
            for (source, _), head, rest in zip(sides, heads, streams, strict=True):
                rows = paired + (head.size if head else 0) + sum(batch.size for batch in rest)
                lengths.append(f"{source.name} has {counted(rows, noun)}")
            alone = ready[0].locate(next(iter(ready[0].columns)), 0)
            raise ValueError(
                f"{noun}s are paired by position, but {' and '.join(lengths)}"
                + f", and the first without a partner is at {alone}" * job.form.entities
                + "; to pair them by an id column, name it with --on"
            )


def with_conditions(sides: Sequence[Side], job: Job) -> list[Side]:
    """Each source reads the columns of --where that it has."""
    for column in job.where_columns().values():
        if not any(source.has(column.ref) for source, _ in sides):
            raise no_such_column(sides[0][0].name, sides[0][0].reader.columns, column)
    return [
        (
            source,
            wanted | {k: c for k, c in job.where_columns(f"@{at}").items() if source.has(c.ref)},
        )
        for at, (source, wanted) in enumerate(sides)
    ]
