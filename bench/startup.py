"""Importing, in a new process"""

import subprocess
import sys
from collections.abc import Iterator

from harness import Pair


def importing(module: str) -> int:
    return subprocess.run([sys.executable, "-c", f"import {module}"], check=True).returncode


def workloads() -> Iterator[Pair]:
    ours, numpy = (lambda name=name: importing(name) for name in ("fastmetrics", "numpy"))
    yield Pair("`import fastmetrics`, against `import numpy`", ours, numpy, None, numpy)
