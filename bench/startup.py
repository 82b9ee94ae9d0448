"""Importing, in a new process"""

import compileall
import subprocess
import sys
from collections.abc import Iterator

from harness import Pair

import fastmetrics as fm


def importing(module: str) -> int:
    return subprocess.run([sys.executable, "-c", f"import {module}"], check=True).returncode


def workloads() -> Iterator[Pair]:
    compileall.compile_dir(fm.__path__[0], quiet=1)  # as an installer has done for NumPy
    ours, numpy = (lambda name=name: importing(name) for name in ("fastmetrics", "numpy"))
    yield Pair("`import fastmetrics`, against `import numpy`", ours, numpy, None, numpy)
