"""Finds things in a comparison's summary.

A contest is a record with `models` and `pairs`: the whole, a slice, or the mean over slices. A
model with a gap is in only some of them, so models and pairs go by name, never by position.
"""

import itertools
from typing import Any, NamedTuple

Record = dict[str, Any]
_MOST_PAIRS = 6  # as four models have


class InSlice(NamedTuple):
    """A pair of models in one slice."""

    contest: Record
    pair: Record

    def place(self) -> int:
        """In the declared order. With none, a sort by this changes nothing."""
        return self.contest.get("place", 0)


def row_noun(summary: Record) -> str:
    """Among entities, a row is a span that the truth or any model has."""
    return "span" if "entities" in summary else "row"


def by_slice_mean(summary: Record) -> bool:
    return summary.get("rank_by") == "slice-mean" and bool(summary.get("slice_means"))


def ranking(summary: Record) -> Record:
    """The contest that ranks the models."""
    return summary["slice_means"] if by_slice_mean(summary) else summary


def model_names(summary: Record) -> list[Any]:
    """By rank, and then those that have none."""
    return [each["name"] for each in (*ranking(summary)["models"], *summary.get("gaps", ()))]


def has_runs(summary: Record) -> bool:
    contests = [summary, *summary.get("slices", ())]
    return any("n_runs" in model for each in contests for model in each["models"])


def names_of(pair: Record) -> tuple[Any, Any]:
    return pair["model"], pair["reference"]


def has_many_pairs(contest: Record) -> bool:
    return len(contest["pairs"]) > _MOST_PAIRS


def pairs_that_matter(contest: Record) -> list[Record]:
    """Of many, each model with its nearest rivals: its neighbours in rank."""
    if not has_many_pairs(contest):
        return contest["pairs"]
    by_names = {frozenset(names_of(pair)): pair for pair in contest["pairs"]}
    ranked = itertools.pairwise(each["name"] for each in contest["models"])
    return [by_names[frozenset(names)] for names in ranked]


def pairs_by_slice(summary: Record) -> dict[tuple[Any, Any], list[InSlice]]:
    """By model and reference, with the pairs of the whole first."""
    found: dict[tuple[Any, Any], list[InSlice]] = {names_of(each): [] for each in summary["pairs"]}
    for contest in summary.get("slices", ()):
        for pair in contest["pairs"]:
            found.setdefault(names_of(pair), []).append(InSlice(contest, pair))
    return found
