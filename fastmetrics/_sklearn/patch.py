"""Turns the patch of scikit-learn on and off, here and in joblib's workers.

Nothing here imports NumPy, scikit-learn or joblib. Each is patched when the program imports it,
since a script may set their environment variables first, and a worker may never need them.
"""

import contextlib
import functools
from collections import Counter, defaultdict
from types import ModuleType
from typing import Any

from .._base.naming import public
from .._base.on_import import ImportWatcher

# By a function's name and whether we took the call.
calls: defaultdict[tuple[str, bool], int] = defaultdict(int)
_undo = contextlib.ExitStack()


@public
def patch_sklearn() -> None:
    """Makes the functions of `sklearn.metrics` run ours, whoever calls them and by whatever name.

    A call that we would refuse or warn about goes to scikit-learn's own code. Patching twice is
    harmless, and so is patching where scikit-learn is not installed.
    """
    if not _watcher.watching:
        _watcher.start()


@public
def unpatch_sklearn() -> None:
    """Restores all that `patch_sklearn` changed, however often that was called."""
    _watcher.stop()
    _undo.close()


def _replace(owner: object, attribute: str, value: object) -> None:
    _undo.callback(setattr, owner, attribute, getattr(owner, attribute))
    setattr(owner, attribute, value)


def _patch_metrics(metrics: ModuleType) -> None:
    """Each function keeps its identity and gets another body. So the patch reaches every name and
    scorer that already holds it, and a pickle still names scikit-learn's function."""
    from .stand_ins import BODY_KEYWORD, body_for, stand_ins

    for function, stand_in in stand_ins(metrics, calls):
        # In this order, and undone in reverse, so that another thread can call it at any time.
        defaults = {**(function.__kwdefaults__ or {}), BODY_KEYWORD: stand_in}
        _replace(function, "__kwdefaults__", defaults)
        _replace(function, "__code__", body_for(function))


def _patch_joblib(parallel: ModuleType) -> None:
    dispatch = parallel.Parallel._dispatch

    @functools.wraps(dispatch)
    def dispatch_patched(self: Any, batch: Any) -> Any:
        # Threads share our patch. A cluster's workers may not have fastmetrics, and its backend
        # may be a subclass of these.
        local = type(self._backend) in (parallel.LokyBackend, parallel.MultiprocessingBackend)
        return dispatch(self, _PatchedBatch(batch) if local else batch)

    _replace(parallel.Parallel, "_dispatch", dispatch_patched)


class _PatchedBatch:
    """joblib reuses its workers, so the patch travels with each batch and ends with it."""

    def __init__(self, batch: Any) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return len(self._batch)

    def __call__(self) -> "_CountedResults":
        was_patched, before = _watcher.watching, Counter(calls)
        patch_sklearn()
        try:
            results = self._batch()
        finally:
            if not was_patched:
                unpatch_sklearn()
        return _CountedResults(results, Counter(calls) - before)


class _CountedResults:
    """Unpickles as the results alone, and adds the worker's calls to those of the receiver."""

    def __init__(self, results: list[Any], made: Counter[tuple[str, bool]]) -> None:
        self._arguments = results, made

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, self._arguments


def _receive(results: list[Any], made: Counter[tuple[str, bool]]) -> list[Any]:
    for key, number in made.items():
        calls[key] += number
    return results


_watcher = ImportWatcher({"sklearn.metrics": _patch_metrics, "joblib.parallel": _patch_joblib})
