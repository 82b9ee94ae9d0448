"""The sides of a join, and pairing their rows by position."""

import functools
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing

from .._base.errors import counted
from .._base.threads import streamed_map
from .._counting.tasks import ENTITIES
from .._readers.batch import Batch, Piece
from .._readers.sources import Source
from .plan import ORIGIN, Columns, Plan, Role

Side = tuple[Source, Columns]


def batches_of(pieces: Iterable[Piece]) -> Generator[Batch, None, None]:
    with closing(streamed_map(lambda piece: piece(), pieces)) as read:
        yield from filter(lambda batch: batch.size, read)


def by_position(sides: Sequence[Side], plan: Plan) -> Generator[Batch, None, None]:
    if idle := [s.name for s, wanted in sides if all(slot.role in ORIGIN for slot in wanted)]:
        raise ValueError(f"--correct needs no truth, so nothing is read from {idle[0]}")
    shapes = {source.shape: source.name for source, _ in sides if source.shape is not None}
    # Multilabel scores have lost the axis of their labels, whose number is checked later.
    if len(shapes) > 1 and not (plan.form.multilabel and plan.has(Role.SCORE)):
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
            lengths, noun = [], "sentence" if plan.task is ENTITIES else "row"
            for (source, _), head, rest in zip(sides, heads, streams, strict=True):
                rows = paired + (head.size if head else 0) + sum(batch.size for batch in rest)
                lengths.append(f"{source.name} has {counted(rows, noun)}")
            alone = ready[0].locate(next(iter(ready[0].columns)), 0)
            where = f", and the first without a partner is at {alone}" if noun == "sentence" else ""
            raise ValueError(
                f"{noun}s are paired by position, but {' and '.join(lengths)}{where}; to pair "
                f"them by an id column, name it with --on{plan.or_unpaired}"
            )
