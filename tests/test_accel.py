"""`python -m fastmetrics.accel`, against plain Python."""

import py_compile
import subprocess
import sys
import textwrap
import zipfile

import pytest

ACCEL = ["-m", "fastmetrics.accel"]
ABOUT_ITSELF = """
    import atexit, pickle, sys, __main__
    class Own: pass
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
    print(sorted(globals()), type(__loader__), type(__builtins__), vars(__main__) is globals())
    print("numpy" in sys.modules, sys.stdin.read())
    atexit.register(lambda: print(pickle.dumps(Own), sys.argv))
    sys.exit(3)
"""


@pytest.fixture
def python(tmp_path):
    """Writes `code` to lib/job.py, and runs Python in the folder above."""

    def run(code, *arguments):
        (tmp_path / "lib").mkdir(exist_ok=True)
        (tmp_path / "lib" / "job.py").write_text(textwrap.dedent(code), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            input="typed",
            capture_output=True,
            text=True,
            timeout=300,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize("flags", [[], ["-P"]])
@pytest.mark.parametrize(
    "program",
    [
        ["lib/job.py"],
        ["-m", "lib.job"],
        ["-mlib.job"],
        ["app"],
        ["app.zip"],
        ["job.pyc"],
        ["-m", "absent"],
    ],
)
def test_a_program_sees_what_it_would(python, tmp_path, program, flags):
    main = tmp_path / "app" / "__main__.py"
    main.parent.mkdir()
    main.write_text(textwrap.dedent(ABOUT_ITSELF), encoding="utf-8")
    py_compile.compile(main, tmp_path / "job.pyc")
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.write(main, main.name)
    rest = ["-v", "-m", "two words", "--help"]
    expected = python(ABOUT_ITSELF, *flags, *program, *rest)
    assert python(ABOUT_ITSELF, *flags, *ACCEL, *program, *rest) == expected
    assert expected[0] == 3 or "module" in expected[2]


@pytest.mark.parametrize("program", [["lib/job.py"], ["-m", "lib.job"]])
@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    1 / 0\nf()",
        "raise KeyboardInterrupt",
        "raise SystemExit('no data')",
        "x = (",
        "import sys, traceback\n"
        "sys.excepthook = lambda *error: print(len(traceback.extract_tb(error[2])))\n1 / 0",
    ],
)
def test_a_program_ends_as_it_would(python, code, program):
    assert python(code, *ACCEL, *program) == python(code, *program)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["-v", "-m"], "name a script"),
        (["-u", "lib/job.py"], "no option -u"),
        (["absent.py"], "no file"),
    ],
)
def test_bad_arguments(python, arguments, message):
    status, out, err = python("print('ran')", *ACCEL, *arguments)
    assert (status, out) == (2, "") and message in err


@pytest.mark.heavy
def test_the_calls_of_workers_are_counted_even_if_the_script_fails(python):
    code = """
        from sklearn.datasets import load_iris
        from sklearn.metrics import f1_score
        from sklearn.model_selection import cross_val_score
        from sklearn.naive_bayes import GaussianNB
        class Own(GaussianNB): pass
        X, y = load_iris(return_X_y=True)
        print(cross_val_score(Own(), X, y, scoring="f1_macro", n_jobs=2).size)
        f1_score([0, 1], [0])
    """
    status, out, err = python(code, *ACCEL, "-v", "lib/job.py")
    *_, error, headings, row = err.splitlines()
    assert (status, out) == (1, "5\n") and "inconsistent numbers of samples" in error
    assert headings.endswith("took  handed back") and row.split() == ["f1_score", "5", "1"]


def test_a_script_can_limit_numpys_threads_before_it_imports_numpy(python, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = """
        import os
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        import numpy, threadpoolctl
        pools = threadpoolctl.threadpool_info()
        print([pool["num_threads"] for pool in pools if pool["internal_api"] == "openblas"])
    """
    assert python(code, *ACCEL, "lib/job.py") == python(code, "lib/job.py")


def test_spawned_processes_find_the_script(python):
    code = """
        import multiprocessing
        def double(x): return 2 * x
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(double, [1, 2]))
    """
    assert python(code, *ACCEL, "lib/job.py") == (0, "[2, 4]\n", "")


def test_without_scikit_learn(python):
    code = """
        import sys
        sys.path[:] = [each for each in sys.path if "-packages" not in each]
        try:
            import sklearn.metrics
        except ModuleNotFoundError as error:
            print(error)
    """
    expected = (
        0,
        "No module named 'sklearn'\n",
        "fastmetrics.accel: no patched function was called\n",
    )
    assert python(code, *ACCEL, "-v", "lib/job.py") == expected
