"""Where labels come late: the share of each slice's rows that have one."""

from typing import Any

from .._counting.counts import Counts, Key

Record = dict[str, Any]


def has_shares(counts: Counts) -> bool:
    """No share is known if some row with no label is in no known slice."""
    return bool(counts.origin.unlabelled) and () not in counts.origin.unlabelled


def labelled_by_slice(counts: Counts) -> dict[Key, int]:
    rows = counts.row_numbers()
    labelled = rows.n_samples + rows.n_dropped + rows.n_ignored
    return dict(zip(counts.slice_keys, labelled.tolist(), strict=True))


def share_record(labelled: int, unlabelled: int) -> Record:
    return {"labelled_share": labelled / max(labelled + unlabelled, 1)}


def add_labelled_shares(summary: Record, counts: Counts) -> None:
    unlabelled = counts.origin.unlabelled
    labelled = labelled_by_slice(counts) if has_shares(counts) else {}
    for each in summary["slices"]:
        each["n_unlabelled"] = unlabelled.get(key := tuple(each["key"].values()), 0)
        if key in labelled:
            each |= share_record(labelled[key], each["n_unlabelled"])
    if counts.slices and () in unlabelled:
        summary["notes"].append(
            "The slices' shares of labelled rows are not known, as some rows with no label are in "
            "no slice. If the predictions have the columns of --by, pass --by-from pred."
        )
