"""Times a call beside its rivals in one run, checks their answers, and reports the ratios."""

import gc
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import fastmetrics as fm

Call = Callable[[], Any]
ROUNDS = 5
SECONDS_A_TURN = 0.06
SECONDS_A_CALL = 1.5  # a call that has taken this long in all gets no more turns


@dataclass
class Race:
    """One workload. The targets are least speed-ups, and the most time against the floor."""

    name: str
    ours: Call
    sklearn: Call | None = None
    peers: dict[str, Call] = field(default_factory=dict)
    floor: Sequence[np.ndarray] = ()
    over_sklearn: float | None = None
    over_peer: float | None = None
    of_floor: float | None = None
    tolerance: float = 1e-6
    expected: Call | None = None  # the right answer, where no rival does the same work


@dataclass
class Pair:
    """Two calls of ours, of which the first may take at most `limit` times the second."""

    name: str
    ours: Call
    reference: Call
    limit: float | None
    expected: Call  # the right answer, computed some other way
    answer: Callable[[Any], Any] = lambda result: result  # reads it from our result


@dataclass
class Worst:
    """Pairs of one kind. All are run, and the one with the highest ratio is reported."""

    name: str
    pairs: Iterable[Pair]


@dataclass
class Footprint:
    """A whole process, start-up included. `run` gives the rows counted and the peak bytes."""

    name: str
    rows: int
    run: Callable[[], tuple[int, int]]
    most_mb: float | None = None


@dataclass
class Script:
    """A program with no edits. `run` takes whether to patch it, and gives its answer and the
    seconds of its main step, on which the target is set."""

    name: str
    run: Callable[[bool], tuple[Any, float]]
    least_gain: float | None = None


@dataclass
class Size:
    """Of a file, in the unit that the name gives."""

    name: str
    size: float
    limit: float


def measure(calls: dict[str, Call]) -> tuple[dict[str, float], dict[str, Any]]:
    """The least milliseconds of each, and its answer. They take turns, so a slow spell hits all."""
    best, spent, answers = dict.fromkeys(calls, math.inf), dict.fromkeys(calls, 0.0), {}
    gc.collect()
    for _ in range(ROUNDS):
        for name, call in calls.items():
            turn = 0.0
            while turn < SECONDS_A_TURN and spent[name] < SECONDS_A_CALL:
                answers[name] = None
                start = time.perf_counter()
                answers[name] = call()
                seconds = time.perf_counter() - start
                best[name], turn = min(best[name], 1000 * seconds), turn + seconds
            spent[name] += turn
    return best, answers


class Timings:
    """Several runs of `measure`. Each ratio is taken within a run, and the median is reported."""

    def __init__(self, calls: dict[str, Call], runs: int) -> None:
        self._runs = []
        for _ in range(runs):
            ms, self.answers = measure(calls)
            self._runs.append(ms)

    def ms(self, name: str) -> float:
        return statistics.median(run[name] for run in self._runs)

    def ratio(self, name: str, reference: str) -> float:
        return statistics.median(run[name] / run[reference] for run in self._runs)


def on_one_thread(call: Call) -> Call:
    def run() -> Any:
        previous = fm.set_num_threads(1)
        try:
            return call()
        finally:
            fm.set_num_threads(previous)

    return run


def agree(first: Any, second: Any, tolerance: float) -> bool:
    if isinstance(first, tuple):
        return all(agree(one, other, tolerance) for one, other in zip(first, second, strict=True))
    same_shape = np.shape(first) == np.shape(second)
    return same_shape and bool(np.allclose(first, np.asarray(second), rtol=tolerance, atol=0))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def judged(ratio: float | None, target: float | None, *, most: bool = False) -> str:
    if ratio is None or target is None:
        return "" if ratio is None else figure(ratio)
    met = ratio <= target if most else ratio >= target
    return f"{figure(ratio)} ({'≤' if most else '≥'} {target:,g}{'' if met else ', **missed**'})"


RACE_HEADINGS = [
    *("Workload", "ms", "One thread, ms", "scikit-learn, ms", "Best peer, ms"),
    *("Times scikit-learn", "Times best peer", "Of the floor"),
]


def run_race(race: Race, runs: int) -> list[str]:
    rivals = {**race.peers, **({"sklearn": race.sklearn} if race.sklearn else {})}
    calls = {"ours": race.ours, "one thread": on_one_thread(race.ours), **rivals}
    if race.floor:
        calls["floor"] = lambda: [array.view("u1").max() for array in race.floor]
    timings = Timings(calls, runs)
    ms, ratio, answers = timings.ms, timings.ratio, timings.answers
    right = {name for name in rivals if agree(answers["ours"], answers[name], race.tolerance)}
    confirmed = "sklearn" in right if race.sklearn else bool(right)
    if race.expected:
        confirmed = agree(answers["ours"], race.expected(), race.tolerance)
    if not confirmed:
        raise SystemExit(f"{race.name}: our answer is not confirmed: {answers}")
    wrong = sorted(rivals.keys() - right)
    peer = min(right - {"sklearn"}, key=ms, default=None)
    return [
        race.name + (f" (other value from {', '.join(wrong)})" if wrong else ""),
        figure(ms("ours")),
        figure(ms("one thread")),
        figure(ms("sklearn")) if race.sklearn else "",
        f"{figure(ms(peer))} {peer}" if peer else "",
        judged(ratio("sklearn", "ours") if race.sklearn else None, race.over_sklearn),
        judged(ratio(peer, "ours") if peer else None, race.over_peer),
        judged(ratio("ours", "floor") if race.floor else None, race.of_floor, most=True),
    ]


def time_pair(pair: Pair, runs: int) -> tuple[float, list[str]]:
    """The ratio, and the row that reports it."""
    if not agree(pair.answer(pair.ours()), pair.expected(), 1e-9):
        raise SystemExit(f"{pair.name}: our answer is wrong")
    timings = Timings({"ours": pair.ours, "reference": pair.reference}, runs)
    ratio = timings.ratio("ours", "reference")
    times = figure(timings.ms("ours")), figure(timings.ms("reference"))
    return ratio, [pair.name, *times, judged(ratio, pair.limit, most=True)]


def run_pair(pair: Pair, runs: int) -> list[str]:
    return time_pair(pair, runs)[1]


def run_worst(work: Worst, runs: int) -> list[str]:
    results = [time_pair(pair, runs) for pair in work.pairs]
    case, *figures = max(results)[1]
    return [work.name, f"{case} (of {len(results)})", *figures]


def run_footprint(work: Footprint, runs: int) -> list[str]:
    timings = Timings({"run": work.run}, runs)
    rows, peak = timings.answers["run"]
    if rows != work.rows:
        raise SystemExit(f"{work.name}: {rows:,} rows were counted")
    seconds = figure(timings.ms("run") / 1000)
    return [work.name, f"{rows // 10**6}M", seconds, judged(peak / 1e6, work.most_mb, most=True)]


def run_script(work: Script, runs: int) -> list[str]:
    seconds = np.empty((runs, 2, 2))  # by run; whole script or main step; plain or patched
    for run in range(runs):
        answers = []
        for patched in (False, True):
            start = time.perf_counter()
            answer, step = work.run(patched)
            seconds[run, :, int(patched)] = time.perf_counter() - start, step
            answers.append(answer)
        if not agree(*answers, 1e-12):
            raise SystemExit(f"{work.name}: the patch changes the answer: {answers}")
    whole, step = np.median(seconds, axis=0)
    gains = np.median(seconds[..., 0] / seconds[..., 1], axis=0)
    return [work.name, *map(figure, (*whole, gains[0], *step)), judged(gains[1], work.least_gain)]


SCRIPT_HEADINGS = [
    *("Script", "Whole, s", "Patched, s", "Times as fast"),
    *("Its main step, s", "Patched, s", "Times as fast"),
]


def run_size(work: Size, _runs: int) -> list[str]:
    return [work.name, judged(work.size, work.limit, most=True)]


KINDS: dict[type, tuple[list[str], Callable[[Any, int], list[str]]]] = {
    Race: (RACE_HEADINGS, run_race),
    Pair: (["Workload", "ms", "Reference, ms", "Ratio"], run_pair),
    Worst: (["Labels", "Worst case", "ms", "Reference, ms", "Ratio"], run_worst),
    Footprint: (["Command", "Rows", "Seconds", "Peak MB"], run_footprint),
    Script: (SCRIPT_HEADINGS, run_script),
    Size: (["File", "Size"], run_size),
}
