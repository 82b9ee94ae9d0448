"""Threads that live for one call. A lasting pool, like OpenMP, would hang in a forked child."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from .errors import check_integer
from .machine import usable_cpus
from .naming import public

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a thread costs about as much as reading this much.
_BYTES_PER_THREAD = 4 << 20
# Float sums depend on where the rows are cut, so their cuts depend on the input alone.
_MOST_FIXED_PARTS = 16

_chosen: int | None = None


class _Worker(threading.local):
    busy = False


_worker = _Worker()


@public
def set_num_threads(n: int | None) -> int | None:
    """Sets how many threads a large input may use, for the whole process.

    `None` restores the default: `FASTMETRICS_NUM_THREADS` if set, and otherwise the CPUs that
    affinity, the container's quota and `OMP_NUM_THREADS` allow. Returns the previous setting.
    No result depends on the number.
    """
    global _chosen
    previous, _chosen = _chosen, None if n is None else check_integer("n", n, 1)
    return previous


def thread_count() -> int:
    if _worker.busy:
        return 1  # the CPUs are taken by this worker's siblings
    if _chosen is not None:
        return _chosen
    if ours := os.environ.get("FASTMETRICS_NUM_THREADS", "").strip():
        if not ours.isdecimal() or int(ours) < 1:
            raise ValueError(f"FASTMETRICS_NUM_THREADS must be a positive integer, not {ours!r}")
        return int(ours)
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cpus = usable_cpus()
    return min(cpus, int(openmp)) if openmp.isdecimal() and int(openmp) else cpus


def split_rows(rows: int, bytes_per_row: float, *, fixed: bool = False) -> list[tuple[int, int]]:
    """Ranges of rows, each worth a thread. `fixed` ranges are the same on every machine."""
    worthwhile = min(int(rows * bytes_per_row / _BYTES_PER_THREAD), rows)
    if worthwhile < 2:
        return [(0, rows)]
    if fixed:
        parts = min(1 << (worthwhile.bit_length() + 1) // 2, _MOST_FIXED_PARTS)
    else:
        parts = min(worthwhile, thread_count())
    return list(pairwise(rows * part // parts for part in range(parts + 1)))


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on threads, the caller's included. Raises the earliest failing item's error."""
    helpers_wanted = min(len(items), thread_count()) - 1 if len(items) > 1 else 0
    if not helpers_wanted:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    waiting = list(range(len(items)))[::-1]

    def work() -> None:
        _worker.busy = True
        try:
            while not errors:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                try:
                    results[index] = function(items[index])
                except BaseException as error:
                    errors[index if isinstance(error, Exception) else -1] = error
        finally:
            _worker.busy = False

    helpers = []
    try:
        for _ in range(helpers_wanted):
            helper = threading.Thread(target=work, name="fastmetrics")
            try:
                helper.start()
            except RuntimeError:  # the interpreter is exiting, or the system has no thread to give
                break
            helpers.append(helper)
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def streamed_map(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """`map` on threads for any number of items: in order, and with only a few in hand at once."""
    count = thread_count()
    if count == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor  # slow to import

    pool = ThreadPoolExecutor(count, "fastmetrics", lambda: setattr(_worker, "busy", True))
    started: deque[Future[Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > 2 * count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
