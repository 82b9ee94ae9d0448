"""How many CPUs and how much memory this process may use."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def _control_groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's Linux control group and of its parents, whose limits bind."""
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            inner = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (inner, *inner.parents))


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The container's share of CPU time, in CPUs."""
    quota = math.inf
    for group in _control_groups("cpu", root):
        words = _words(group / "cpu.max")
        words = words or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and all(map(str.isdecimal, words)) and int(words[1]):
            quota = min(quota, int(words[0]) / int(words[1]))
    return quota


def usable_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, math.ceil(min(cpus, cpu_quota())))


@functools.cache
def memory_limit(root: Path = Path("/")) -> int:
    """The bytes of physical memory, or the container's limit if that is less."""
    try:
        limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):
        limit = 1 << 40  # Windows commits memory when asked, so a request too large fails at once
    for group in _control_groups("memory", root):
        for word in _words(group / "memory.max") + _words(group / "memory.limit_in_bytes"):
            if word.isdecimal():
                limit = min(limit, int(word))
    return limit
