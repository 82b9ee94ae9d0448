"""`python -m fastmetrics.accel`: runs a program as Python would, with scikit-learn patched."""

import atexit
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from ._sklearn.patch import calls, patch_sklearn

__all__: list[str] = []

_USAGE = "usage: python -m fastmetrics.accel [-v] (script.py | -m module) [argument ...]"
_HELP = f"""{_USAGE}

Runs the program with fastmetrics in the place of scikit-learn's classification metrics.
All that follows the script or the module is passed on to it.

  -v, --verbose  at exit, print how many calls each function took and how many it handed back
  -h, --help     show this message"""


def _fail(message: str) -> NoReturn:
    print(f"{_USAGE}\nerror: {message}", file=sys.stderr)
    sys.exit(2)


def _main(arguments: list[str]) -> None:
    verbose = False
    while arguments and arguments[0] in ("-v", "--verbose"):
        verbose, arguments = True, arguments[1:]
    if arguments in ([], ["-m"]):
        _fail("name a script, or a module after -m")
    program, *rest = arguments
    if program in ("-h", "--help"):
        print(_HELP)
        return
    if program.startswith("-") and not program.startswith("-m"):
        _fail(f"there is no option {program}; Python's own options go before -m fastmetrics.accel")
    if not program.startswith("-m") and not Path(program).exists():
        _fail(f"there is no file '{program}'")
    if verbose:
        atexit.register(_print_calls, os.getpid())
    patch_sklearn()
    # It stays after the program's last line, for the threads and exit handlers that are left.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        if program.startswith("-m"):
            module = program[2:] or rest.pop(0)
            sys.argv[:] = ["-m", *rest]
            _run_module(module)
        else:
            sys.argv[:] = arguments
            _run_path(Path(program).absolute(), main)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_our_frames(error.__traceback__)
        raise


def _run_module(name: str, *, set_argv: bool = True) -> None:
    # What `python -m` calls. The public `run_module` takes `__main__` away again at the end.
    runpy._run_module_as_main(name, set_argv)  # type: ignore[attr-defined]


def _run_path(path: Path, main: ModuleType) -> None:
    if not sys.flags.safe_path:
        working_directory = sys.path.pop(0)
        if Path(working_directory) == Path(__file__).parents[1]:
            sys.path.append(working_directory)  # workers may have no other way to find us
    if pkgutil.get_importer(str(path)) is not None:  # a folder or a zip file
        sys.path.insert(0, str(path))
        _run_module("__main__", set_argv=False)
        return
    if not sys.flags.safe_path:
        sys.path.insert(0, str(path.resolve().parent))
    loader: Any
    if path.suffix == ".pyc":
        loader = SourcelessFileLoader("__main__", str(path))
        code = loader.get_code("__main__")
    else:
        loader = SourceFileLoader("__main__", str(path))
        code = compile(path.read_bytes(), str(path), "exec")
    vars(main).update(__file__=str(path), __cached__=None, __loader__=loader)
    exec(code, vars(main))


def _hide_our_frames(frames: TracebackType | None) -> None:
    """The error is left for Python to report, which also settles the exit status."""
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = report


def _print_calls(process: int) -> None:
    if os.getpid() != process:  # a forked child inherits exit handlers
        return
    names = sorted({name for name, _ in calls})
    rows = [(name, f"{calls[name, True]:,}", f"{calls[name, False]:,}") for name in names]
    rows.insert(0, ("fastmetrics.accel", "took", "handed back"))
    width = max(len(row[0]) for row in rows)
    table = "\n".join(f"{name:<{width}}  {took:>9}  {back:>11}" for name, took, back in rows)
    print(
        table if names else "fastmetrics.accel: no patched function was called", file=sys.__stderr__
    )


if __name__ == "__main__":
    _main(sys.argv[1:])
