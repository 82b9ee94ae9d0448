"""Ctrl-C at any line leaves the counts as they were before the call, or as they are after it."""

import contextlib
import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._counting import backlog, running

PACKAGE = Path(fm.__file__).parent
# The other files compute from their arguments, and keep nothing.
WITH_STATE = {
    *(PACKAGE / "_results" / f"{name}.py" for name in ("counted", "slices", "confusion", "scores")),
    PACKAGE / "_counting" / "running.py",
    PACKAGE / "_base" / "lazy.py",
}
# Their many lines are tried only in the cases of rows that wait.
WITH_A_BACKLOG = {PACKAGE / "_counting" / "backlog.py", PACKAGE / "_results" / "slice_counts.py"}
TRUTH, PRED, SCORE = np.array([0, 1, 1, 0]), np.array([0, 1, 0, 2]), np.array([0.1, 0.8, 0.4, 0.6])
DAYS = np.array(["2026-01-03", "2026-01-01", "2026-01-02", "2026-01-04"], "M8[D]")


def interrupted(call, counts, line, paths):
    """Whether the call ran so many lines, and was stopped there."""
    lines, files = itertools.count(), set(map(str, paths))

    def trace(frame, event, _):
        if frame.f_code.co_filename not in files:
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call(counts)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
        # Unlike a signal, a tracer can strike between a `with` block and its release of the lock.
        with contextlib.suppress(RuntimeError):
            while True:
                running.LOCK.release()
    return False


def confusion():
    """With merged cells, margins, waiting parts and rows in the compiled counter."""
    counts = fm.Confusion(TRUTH, PRED).update(TRUTH, TRUTH)
    counts.accuracy()
    return counts.update(TRUTH * 10**9, PRED)


def scores():
    return fm.Scores(TRUTH, SCORE).update(TRUTH, SCORE / 2)


def slices():
    """With keys out of order, and a value that has counts of its own."""
    counts = fm.Slices(TRUTH, PRED, by=DAYS[[0, 0, 2, 2]]).update(TRUTH, PRED, by=DAYS[[1] * 4])
    counts[DAYS[0]].update(TRUTH, TRUTH)
    return counts


def add_to_slices(counts):
    counts.update(TRUTH, PRED, by=DAYS.astype("M8[s]"))


def add_to_scored_slices(counts):
    counts.update(TRUTH, y_score=SCORE, by=list("abbc"))


def add_labels(counts):
    counts.update(TRUTH, PRED, sample_weight=[1, 2, 3, 4])


def add_scores(counts):
    counts.update(TRUTH, SCORE)


def state(counts):
    """Through each thing that is cached, and then in full."""
    values = counts.values() if isinstance(counts, fm.Slices) else [counts]
    seen = [(each.n_samples, each.total_weight) for each in values]
    if isinstance(counts, fm.Confusion) and counts.n_samples:
        seen.append(counts.accuracy())
    return seen, counts.state_dict()


CASES = {
    "first labels": (fm.Confusion, add_labels, add_labels),
    "more labels": (confusion, add_labels, add_labels),
    "integers": (confusion, lambda c: c.update(TRUTH, PRED), add_labels),
    "read labels": (confusion, lambda c: (c.accuracy(), c.matrix(), c + c), add_labels),
    "first scores": (fm.Scores, add_scores, add_scores),
    "more scores": (scores, add_scores, add_scores),
    "read scores": (scores, lambda c: c.score("roc_auc"), add_scores),
    "first slices": (fm.Slices, add_to_slices, add_to_slices),
    "more slices": (slices, add_to_slices, add_to_slices),
    "one slice": (slices, lambda c: add_labels(c[DAYS[1]]), add_to_slices),
    "read slices": (slices, lambda c: (c.table("accuracy"), c[DAYS[1]].accuracy()), add_to_slices),
    "load slices": (
        slices,
        lambda c: c.load_state_dict(fm.Slices(TRUTH, PRED, by=DAYS).state_dict()),
        add_to_slices,
    ),
    "after the first": (lambda: fm.Scores().update(TRUTH, SCORE), add_scores, add_scores),
    "read the first two": (
        lambda: fm.Scores().update(TRUTH, SCORE).update(TRUTH, SCORE / 2),
        lambda c: c.n_samples,
        add_scores,
    ),
    "backlog that is full": (lambda: scores().update(TRUTH, SCORE), add_scores, add_scores),
    "backlog with new keys": (
        lambda: fm.Slices(TRUTH, PRED, by=list("bbdd")).update(TRUTH, PRED, by=list("bbbd")),
        lambda c: c.update(TRUTH, PRED, by=list("abbc")),
        lambda c: c.update(TRUTH, PRED, by=list("aeed")),
    ),
    "slices of scores": (
        lambda: fm.Slices(TRUTH, y_score=SCORE, by=list("bbdd")),
        add_to_scored_slices,
        add_to_scored_slices,
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.heavy
def test_a_call_takes_effect_whole_or_not_at_all(case, monkeypatch):
    monkeypatch.setattr(running, "_WAITING_CELLS", 50)  # so that updates merge too
    monkeypatch.setattr(backlog, "_MOST_ROWS", 8)
    start, call, go_on = CASES[case]

    def course(counts):
        now = state(counts)
        go_on(counts)
        return now, state(counts)

    paths = WITH_STATE | WITH_A_BACKLOG if case.startswith("backlog") else WITH_STATE
    call(finished := start())
    allowed = [course(start()), course(finished)]
    for line in itertools.count():
        if not interrupted(call, counts := start(), line, paths):
            break
        assert course(counts) in allowed, f"stopped at line {line}"
    assert line > 3
