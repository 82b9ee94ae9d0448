"""What a report says first: which gates passed or failed, or which model is best."""

import itertools
from typing import Any

from .._base.errors import counted
from .contests import by_slice_mean, ranking
from .document import Block, Tone, Verdict
from .names import first_few, slice_name
from .numbers import amount, as_given, distance, share_beside, signed_span

Record = dict[str, Any]
_MOST_NAMED = 12
_IN_JSON = "and more, which --format json lists"
TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
# By the reason why the gate has no interval for a model in a slice.
_FAULTS = {
    "unanswered": "it left rows there unanswered",
    "undefined": "it is undefined there, and the model made mistakes",
}
_EXCUSES = {
    "baseline undefined": "the baseline's {} is undefined",
    "no shared rows": "the baseline's {} is undefined on the rows that both answered",
    "no mistake": "its {} is undefined but it made no mistake",
    "no rows": "it has no rows that {} could rest on",
    "too few rows": "{} rests on fewer rows than --min-rows",
}
_NO_SLICE = "no slice"
DETECTABLE = "the least difference that this test set would show with 80% power"


def has_right_rows(comparison: Record) -> bool:
    """Whether rows can be fixed or broken. Of the metrics on scores, only some judge each row."""
    pairs = comparison["pairs"]
    if not comparison.get("paired", True):
        return False
    return not comparison["on_scores"] or any(pair["fixed"] or pair["broken"] for pair in pairs)


def _value(value: float, test: Record) -> str:
    if isinstance(value, int):
        return amount(value)
    return share_beside(value, test["bound"], test["metric"])


def _failed_slice(outcome: Record, test: Record) -> str:
    doubt = ", undecided" if "undecided" in outcome else ""
    return f"{slice_name(outcome['key'])} ({_value(outcome['value'], test)}{doubt})"


def reason(outcome: Record) -> str:
    """As in "failed: recall>=0.8: the value is 0.7100"."""
    test = outcome["requirement"]
    if "failed_slices" in outcome:
        if not outcome["n_slices"]:
            return f"failed: {test}: --min-rows {outcome['min_rows']} leaves no slice to test"
        slices, failed = counted(outcome["n_slices"], "slice"), outcome["failed_slices"]
        if not failed:
            worst = _value(outcome["value"], outcome)
            return f"passed: {test} in all {slices}; the worst is {worst}"
        names = [_failed_slice(each, outcome) for each in failed[:_MOST_NAMED]]
        if rest := len(failed) - len(names):
            names.append(f"and {rest:,} more, which --format json lists")
        return f"failed: {test} in {len(failed):,} of {slices}: {'; '.join(names)}"
    if outcome.get("undefined_classes"):
        low, high = (_value(end, outcome) for end in outcome["undecided"].values())
        return f"undecided: {test}: the value is {low} with undefined rates as 0, and {high} as 1"
    if bounds := outcome.get("undecided"):
        return (
            f"undecided: {test}: the exact value lies from {bounds['low']!r} to "
            f"{bounds['high']!r}; count the scores with a higher --max-bins"
        )
    word = "passed" if outcome["passed"] else "failed"
    return f"{word}: {test}: the value is {_value(outcome['value'], outcome)}"


def _spared(outcome: Record) -> str:
    names = [slice_name(each["key"]) for each in outcome["spared_slices"]]
    return (
        f"spared: {outcome['requirement']} in {counted(len(names), 'slice')}, where it rests on "
        f"fewer than {outcome['min_rows']:,} rows: {first_few(names, _MOST_NAMED, _IN_JSON)}"
    )


def requirement_blocks(outcomes: list[Record]) -> list[Block]:
    if not outcomes:
        return []
    reasons = [reason(each) for each in sorted(outcomes, key=lambda each: each["passed"])]
    reasons += [_spared(each) for each in outcomes if each.get("spared_slices")]
    tests = counted(len(outcomes), "requirement")
    if failed := sum(not each["passed"] for each in outcomes):
        return [Verdict("bad", f"FAILED {failed} of {tests}", reasons)]
    return [Verdict("good", f"PASSED {len(outcomes)} of {tests}", reasons)]


def winner(summary: Record) -> Verdict | None:
    contest = ranking(summary)
    if len(contest["models"]) < 2:
        return None
    best, *others = contest["models"]
    name, tied, metric = best["name"], list(map(str, best["tied_with"])), summary["metric"]
    metric = f"mean {metric} over slices" if by_slice_mean(summary) else metric
    better, worse = ("better", "worse") if summary.get("judges", True) else ("higher", "lower")
    if tied:
        rivals = " or ".join(tied) if len(tied) <= 2 else f"{len(tied)} other models"
        headline = f"No clear {'winner' if better == 'better' else 'difference'} in {metric}: "
        headline += f"{name} cannot be told apart from {rivals}"
    else:
        every = "every other ranked model" if summary.get("gaps") else "every other model"
        rivals = every if others[1:] else str(others[0]["name"])
        headline = f"{name} is {better} in {metric} than {rivals}"
    slices = summary.get("slices", ())
    losers = [{_loser(pair) for pair in each["pairs"]} - {None} for each in slices]
    findings = {
        f"But {name} is clearly {worse} than another model": [name in each for each in losers],
        "There are clear differences": list(map(bool, losers)),
    }
    reasons = _detectable(contest, summary["metric"])
    for finding, holds in findings.items():
        if found := [slice_name(each["key"]) for each in itertools.compress(slices, holds)]:
            reasons.append(
                f"{finding} in {len(found):,} of {counted(len(slices), 'slice')}: "
                f"{first_few(found, 4)}"
            )
    return Verdict("", headline, reasons)


def _detectable(contest: Record, metric: str) -> list[str]:
    """Between the best model and the nearest that it cannot be told apart from."""
    best = contest["models"][0]
    names = [best["name"], *best["tied_with"][:1]]
    return [
        f"Between {names[0]} and {names[1]}, {DETECTABLE} is {distance(least, metric)}."
        for pair in contest["pairs"]
        if {pair["model"], pair["reference"]} == set(names) and (least := pair.get("detectable"))
    ]


def _loser(pair: Record) -> Any:
    if pair["verdict"] == "inconclusive":
        return None
    return pair["model" if pair["verdict"] in ("worse", "lower") else "reference"]


def gate_reason(verdict: Record, metric: str) -> str:
    margin = f" by more than {as_given(verdict['margin'], metric)}" if verdict["margin"] else ""
    where = f" where {slice_name(verdict['key'])}" if "key" in verdict else ""
    where = " on the mean over slices" if verdict.get("on") == "slice-mean" else where
    if verdict.get("reason") == _NO_SLICE:
        return f"failed: --min-rows leaves no slice in which to test {verdict['model']}"
    if verdict.get("reason") in _FAULTS:
        return (
            f"failed: {verdict['model']} has no {metric}{where}, though {verdict['reference']} has "
            f"one; {_FAULTS[verdict['reason']]}"
        )
    claim = {
        "worse": "failed: {} is worse than {}",
        "not worse": "passed: {} is not worse than {}",
        "inconclusive": "inconclusive: {} may or may not be worse than {}",
    }[verdict["verdict"]].format(verdict["model"], verdict["reference"])
    ends = signed_span(verdict, metric)
    return f"{claim} in {metric}{margin}{where}; the difference lies in {ends}"


def untested_notes(gate: list[Record], metric: str) -> list[str]:
    """They name the slices that pass with no test."""
    slices: dict[tuple[str, str], list[str]] = {}
    for each in gate:
        if each.get("reason") in _EXCUSES:
            slices.setdefault((each["model"], each["reason"]), []).append(slice_name(each["key"]))
    return [
        f"The gate did not test {model} in {counted(len(names), 'slice')}, where "
        f"{_EXCUSES[why].format(metric)}: " + first_few(names, _MOST_NAMED, _IN_JSON)
        for (model, why), names in slices.items()
    ]


def gate_verdict(summary: Record) -> Verdict:
    """Of the verdicts on slices, only the failures."""
    gate = summary["gate"]
    failed = [each for each in gate if each["verdict"] == "worse"]
    others = [each for each in gate if "key" not in each and each["verdict"] != "worse"]
    reasons = [gate_reason(each, summary["metric"]) for each in failed[:_MOST_NAMED]]
    if rest := len(failed) - len(reasons):
        reasons.append(f"and {counted(rest, 'more failure')}, which --format json lists")
    reasons += [gate_reason(each, summary["metric"]) for each in others]
    tests = [each for each in gate if "reason" not in each]
    if unsure := sum("key" in each and each["verdict"] == "inconclusive" for each in tests):
        reasons.append(f"inconclusive: {counted(unsure, 'test')} of slices")
    if tests[1:]:
        reasons.append(f"These intervals are widened, as the gate makes {len(tests):,} tests.")
    baseline = f"the baseline, {gate[0]['reference']}"
    if failed and not (failed := [each for each in failed if each.get("reason") != _NO_SLICE]):
        return Verdict("bad", "FAILED: the gate is left with no slice", reasons)
    if failed:
        worse = list(dict.fromkeys(str(each["model"]) for each in failed))
        who = f"{len(worse)} models are" if worse[1:] else f"{worse[0]} is"
        slices = {slice_name(each["key"]) for each in failed if "key" in each}
        overall = any("key" not in each for each in failed)
        where = "" if overall else f", in {counted(len(slices), 'slice')}"
        return Verdict("bad", f"FAILED: {who} worse than {baseline}{where}", reasons)
    proven = all(each["verdict"] == "not worse" for each in others)
    headline = f"PASSED: no model is shown to be worse than {baseline}"
    return Verdict("good" if proven else "unsure", headline, reasons)
