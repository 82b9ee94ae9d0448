"""Adds files of saved counts, slices included."""

from collections.abc import Sequence

from .._api import saved
from .._base.errors import listed
from .._counting.tally import Options, RunningTally, Tally, merge_options
from .._inputs.labels import kind_of
from .results import merged_slices


def merge_files(paths: Sequence[str]) -> saved.Saved:
    options, running = Options(), RunningTally()
    slices: list[tuple[saved.Key, Tally]] = []
    by: tuple[str, ...] | None = None
    for path in paths:
        part = saved.read(path)
        ours, theirs = running.example, part.tally.example
        if ours.size and theirs.size and kind_of(ours) != kind_of(theirs):
            raise ValueError(
                f"the labels of {path} are {kind_of(theirs)}, but those before it are "
                f"{kind_of(ours)}; count every part with the same --label-type, text or number"
            )
        if by not in (None, part.by):
            one, other = (listed(columns) or "nothing" for columns in (part.by, by or ()))
            raise ValueError(f"{path} is sliced by {one}, but the files before it by {other}")
        try:
            options = merge_options(options, part.options)
            running.add(part.tally)
            options.check_kind(running.example, "the counts")
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        by = part.by
        slices += part.slices
    return saved.Saved(options, running.total(), by or (), merged_slices(slices, from_files=False))
