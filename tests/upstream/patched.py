"""Runs scikit-learn's installed tests of searches, inspection and scorers under the patch.

    python tests/upstream/patched.py [pytest's options]

The tests run as they are, with their patterns for messages. It fails if any of them does, or if
they made no use of the patch.
"""

import os
import sys
import tempfile

import pytest

import fastmetrics
from fastmetrics._sklearn.patch import calls

MODULES = [
    "sklearn.metrics.tests.test_score_objects",
    "sklearn.model_selection",
    "sklearn.inspection",
]


def main():
    fastmetrics.patch_sklearn()
    with tempfile.TemporaryDirectory() as elsewhere:  # away from our own pytest settings
        options = ["-q", "--tb=short", "--disable-warnings", "-c", os.devnull]
        status = pytest.main(
            [*options, "--rootdir", elsewhere, *sys.argv[1:], "--pyargs", *MODULES]
        )
    took = sum(number for (_, taken), number in calls.items() if taken)
    handed_back = sum(calls.values()) - took
    print(f"the patch took {took:,} calls, and handed back {handed_back:,}")
    return status if took > handed_back else "the tests ran scikit-learn's metrics more than ours"


if __name__ == "__main__":
    sys.exit(main())
