"""Importing, in a new process"""

import compileall
import subprocess
import sys
from collections.abc import Iterator

from harness import Pair

import fastmetrics as fm


def running(code: str) -> int:
    return subprocess.run([sys.executable, "-c", code], check=True).returncode


def workloads() -> Iterator[Pair]:
    compileall.compile_dir(fm.__path__[0], quiet=1)  # as an installer has done for NumPy
    line = "from fastmetrics import f1_score, roc_auc_score"  # `import fastmetrics` loads nothing
    ours, numpy = (lambda code=code: running(code) for code in (line, "import numpy"))
    yield Pair(f"`{line}`, against `import numpy`", ours, numpy, None, numpy)
