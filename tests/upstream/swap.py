"""Runs scikit-learn's installed tests with our functions in the place of its own.

    python tests/upstream/swap.py

It fails unless 99% of the tests that call ours pass, and the failures are exactly the tests that
docs/differences.md names.
"""

import functools
import inspect
import re
import sys
import tempfile
from pathlib import Path

import pytest
import sklearn.exceptions
import sklearn.metrics
import sklearn.utils._param_validation
from sklearn.metrics import _classification, _ranking

import fastmetrics
from fastmetrics._base.errors import InvalidParameterError

MODULES = ["test_classification", "test_common", "test_ranking"]
DIFFERENCES = Path(__file__).parents[2] / "docs" / "differences.md"
DOCUMENTED = set(re.findall(r"`(test_\w+)`", DIFFERENCES.read_text(encoding="utf-8")))

calls = set()  # our functions that the running test has called
outcomes = []  # for each test that called any: its name, those functions, and whether it passed


def recording(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls.add(function.__name__)
        return function(*args, **kwargs)

    return wrapper


def without_pattern(check):
    """Our messages are our own words, so only the class of an error or a warning is compared."""

    @functools.wraps(check)
    def wrapper(expected, *args, match=None, **kwargs):
        # We cannot raise this private class of theirs without importing it; ours has its bases.
        if expected is sklearn.utils._param_validation.InvalidParameterError:
            expected = (expected, InvalidParameterError)
        return check(expected, *args, **kwargs)

    return wrapper


def pytest_configure():
    for name in fastmetrics.__all__:
        ours = getattr(fastmetrics, name)
        if inspect.isfunction(ours) and hasattr(sklearn.metrics, name):
            wrapper = recording(ours)
            for module in (sklearn.metrics, _classification, _ranking):
                if hasattr(module, name):
                    setattr(module, name, wrapper)
    pytest.raises, pytest.warns = without_pattern(pytest.raises), without_pattern(pytest.warns)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.originalname in DOCUMENTED:  # they still count against the 99%
            item.add_marker(pytest.mark.xfail(reason="a documented difference"))


def pytest_runtest_setup():
    calls.clear()


def pytest_runtest_logreport(report):
    if report.when == "call" and calls and (hasattr(report, "wasxfail") or not report.skipped):
        name = report.nodeid.partition("::")[2].partition("[")[0]
        outcomes.append((name, set(calls), report.passed))


def main():
    with tempfile.TemporaryDirectory() as elsewhere:  # away from our own pytest settings
        options = [
            "-q",
            "--tb=line",
            "--disable-warnings",
            "-c",
            "/dev/null",
            "--rootdir",
            elsewhere,
        ]
        modules = [f"sklearn.metrics.tests.{module}" for module in MODULES]
        status = pytest.main([*options, "--pyargs", *modules], plugins=[sys.modules[__name__]])
    problems = [] if status == 0 else [f"pytest ended with {status!r}"]
    on_scores = {*vars(_ranking), "log_loss", "brier_score_loss"}
    for kind, names in {
        "count": vars(_classification).keys() - on_scores,
        "score": on_scores,
    }.items():
        results = [ok for _, called, ok in outcomes if called & names]
        print(f"{sum(results)} of the {len(results)} tests that call our {kind} metrics pass")
        if sum(results) < 0.99 * len(results):
            problems.append(f"under 99% of the {kind} tests pass")
    failed = {name for name, _, passed in outcomes if not passed}
    problems += [
        f"{name} fails, and is not a documented difference" for name in failed - DOCUMENTED
    ]
    problems += [f"{name} is a documented difference, but passes" for name in DOCUMENTED - failed]
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())
