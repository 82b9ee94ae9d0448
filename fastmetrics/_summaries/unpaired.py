"""What a comparison says of sides that are different rows, beyond its models and pairs."""

from typing import Any

from .._counting.groups import count_groups
from .._statistics.mix import Contribution
from .._statistics.side_checks import labelled_rows
from .._statistics.sides import Side
from .._statistics.unpaired import UnpairedTests

Record = dict[str, Any]


def side_record(side: Side, *, shares_known: bool) -> Record:
    labelled, rows = labelled_rows(side)
    shares = {"n_unlabelled": rows - labelled, "labelled_share": labelled / rows}
    record = shares if shares_known else {}
    return record | ({"n_groups": count_groups(side.ordered.tally)} if side.ordered.grouped else {})


def split_records(tests: UnpairedTests) -> dict[tuple[Any, Any], Record]:
    """By model and reference."""
    by, names = tests.sides[0].counts.by, list(tests.places)

    def record(part: Contribution) -> Record:
        return {
            "key": dict(zip(by, tests.keys[part.column - 1], strict=True)),
            **dict(zip(("reference_share", "share"), part.shares, strict=True)),
            **dict(zip(("reference_value", "value"), part.values, strict=True)),
            "mix": part.mix,
            "within": part.within,
        }

    return {
        (names[new], names[old]): {
            "against_the_slices": split.against_the_slices,
            "contributions": list(map(record, split.largest)),
        }
        for (old, new), split in tests.splits.items()
    }
