"""Unedited scripts, under `python -m fastmetrics.accel`"""

import compileall
import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Script

import fastmetrics as fm

SOURCE = """
import time
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

X, y = make_classification({rows}, weights=[0.9], random_state=0)
start = time.perf_counter()
answer = {step}
print([answer.tolist(), time.perf_counter() - start])
"""
TUNE = "TunedThresholdClassifierCV(LogisticRegression()).fit(X, y).best_threshold_"
SEARCH = """GridSearchCV(
    LogisticRegression(), {"C": [0.001, 0.01, 0.1, 1, 10, 100]},
    scoring=["f1", "precision", "recall", "roc_auc"], refit="f1",
).fit(X, y).cv_results_["mean_test_f1"]"""
PERMUTE = """permutation_importance(
    LogisticRegression().fit(X, y), X, y, scoring="roc_auc", n_repeats=10, random_state=0
).importances_mean + 1"""  # answers are compared by their ratio, and some of these are near 0


def run(source: str, patched: bool) -> tuple[Any, float]:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(source, encoding="utf-8")
        command = [sys.executable, *(["-m", "fastmetrics.accel"] if patched else []), str(script)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def workloads() -> Iterator[Script]:
    compileall.compile_dir(fm.__path__[0], quiet=1)  # as an installer has done for scikit-learn
    for name, rows, step, least_gain in [
        ("`TunedThresholdClassifierCV`", 5_000, TUNE, 10),
        ("`GridSearchCV`, 6 candidates and 4 metrics", 20_000, SEARCH, None),
        ("`permutation_importance` by AUC", 20_000, PERMUTE, None),
    ]:
        source = SOURCE.format(rows=rows, step=step)
        yield Script(f"{name}, {rows:,} rows", functools.partial(run, source), least_gain)
