"""What only a whole process shows: running out of memory, leaks, signals and closed pipes."""

import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and signals")
EVAL = [sys.executable, "-m", "fastmetrics", "eval"]
MEMORY = """
        import resource, numpy as np, pyarrow as pa, scipy.sparse as sp, fastmetrics as fm
        def memory(field):
            return int(open("/proc/self/statm").read().split()[field]) * resource.getpagesize()
"""


def test_a_failed_allocation_is_a_memory_error():
    code = """
        ids = np.arange(6_000_000) * 2**33
        words, wide = pa.array(ids).cast(pa.string()), sp.csr_array((2, 2**30))
        fm.set_num_threads(1)
        resource.setrlimit(resource.RLIMIT_AS, (memory(0) + 100_000_000, -1))
        for given in (ids, words, wide):
            try:
                fm.f1_score(given, given, average="micro")
            except MemoryError:
                print("refused")
        print(fm.accuracy_score([1, 2], [1, 1]))
    """
    assert run_python(MEMORY + code).split() == ["refused"] * 3 + ["0.5"]


@pytest.mark.heavy
def test_a_million_small_calls_leak_nothing():
    code = """
        import sys
        t, m, bad = np.arange(8) % 3, np.eye(3), np.full(8, 0.5)
        s, words, objects = sp.csr_array(m), pa.array(["a", "b"]), np.array(["a", "b"], object)
        def work(rounds):
            for _ in range(rounds):
                for given in (t, t, t * 2**40, m, s, words, objects):
                    fm.hamming_loss(given, given)
                fm.Confusion(t, t, sample_weight=bad)
                fm.roc_auc_score(t > 0, bad)
                try:
                    fm.accuracy_score(t, bad)
                except ValueError:
                    pass
        def state():
            return memory(1), sum(map(sys.getrefcount, (t, m, bad, words, objects, objects[0])))
        work(2000)
        before = state()
        work(100_000)
        print(*np.subtract(state(), before))
    """
    grown, references = map(int, run_python(MEMORY + code).split())
    assert grown < 1_000_000  # 16 bytes lost in any one of the calls would exceed it
    assert abs(references) < 100


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_evaluation_and_leaves_no_file(tmp_path, sign):
    command = [*EVAL, "-", "--true", "t", "--pred", "p", "--save", "run.json", "-o", "run.html"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        bufsize=0,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"t,p\n" + b"a,b\n" * 5_000_000)  # and more could come for ever
        time.sleep(0.2)
        process.send_signal(sign)
        assert process.wait(timeout=30) == 128 + sign
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("column", "status"), [("label", 0), ("no_such_column", 2)])
def test_the_callers_sigterm_handler_is_put_back(cli, column, status):
    def handler(*_):
        pass

    previous = signal.signal(signal.SIGTERM, handler)
    try:
        done = cli(f"eval '{ROOT}/examples/digits.csv' --true {column} --pred predicted")
        assert (done.status, signal.getsignal(signal.SIGTERM)) == (status, handler)
    finally:
        signal.signal(signal.SIGTERM, previous)


def test_a_closed_pipe_gives_no_traceback():
    command = [*EVAL, ROOT / "examples/digits.csv", "--true", "label", "--pred", "predicted"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def shell(line, folder):
    command = f"fm() {{ '{sys.executable}' -m fastmetrics \"$@\" --true t --pred p; }}; {line}"
    (folder / "in.csv").write_text("t,p\na,a\nb,a\n")
    return subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, timeout=60)


def test_no_log_or_input_is_destroyed(tmp_path):
    done = shell("echo before > log; fm eval in.csv -o /dev/stdout >> log; cat log", tmp_path)
    assert done.stdout.startswith(b"before\n")
    assert b"2 rows" in done.stdout
    done = shell("fm eval - -o in.csv < in.csv", tmp_path)
    assert (done.returncode, (tmp_path / "in.csv").read_text()) == (2, "t,p\na,a\nb,a\n")


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_a_report_that_is_cut_short_is_an_error(tmp_path, unbuffered):
    line = f"ulimit -f 1; PYTHONUNBUFFERED={unbuffered} fm eval in.csv --by t --format json > out"
    done = shell(line, tmp_path)
    assert done.returncode == 2
    assert done.stderr == b"fastmetrics: error: standard output: File too large\n"


def test_closed_streams_are_not_a_failed_gate(tmp_path):
    lines = ["fm eval in.csv >&-", "fm eval - <&-", "fm eval in.csv 2>&-"]
    assert [shell(line, tmp_path).returncode for line in lines] == [2, 2, 0]


@pytest.mark.parametrize("join", ["", "--on t"])
def test_compare_reads_pipes(tmp_path, join):
    done = shell(f"fm compare <(cat in.csv) <(cat in.csv) {join}", tmp_path)
    assert (done.returncode, b"2 rows, 2 models" in done.stdout) == (0, True)


def test_a_child_forked_beside_a_busy_thread_can_count():
    code = """
        import os, signal, threading, warnings, numpy as np, fastmetrics as fm
        warnings.simplefilter("ignore")
        c, labels, stop = fm.Confusion(), np.arange(20_000), threading.Event()
        def work():
            while not stop.is_set():
                c.update(labels, labels).accuracy()
        threading.Thread(target=work).start()
        codes = set()
        for _ in range(30):
            if not os.fork():
                signal.alarm(5)
                os._exit(int(c.update([1], [1]).accuracy()))
            codes.add(os.waitstatus_to_exitcode(os.wait()[1]))
        stop.set()
        print(codes)
    """
    assert run_python(code) == "{1}"
