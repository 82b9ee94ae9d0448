"""What users of Windows meet. Where another system can show it too, the test runs there."""

import os
import re
import stat
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import fsspec
import numpy as np
import pandas as pd
import pytest
from support import ROOT, WINDOWS, run_python

import fastmetrics as fm
from fastmetrics._base.urls import redacted
from fastmetrics._cli import console

only_windows = pytest.mark.skipif(not WINDOWS, reason="only Windows has this")
TP = "--true t --pred p"
HALF, RIGHT = "t,p\na,a\nb,a\n", "t,p\na,a\nb,b\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in.csv")


def write(path, content=HALF):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content, encoding="utf-8")
    return Path(path).absolute()


def process(line, *, env=(), **streams):
    """With the buffering that users have."""
    return subprocess.run(
        [sys.executable, "-m", "fastmetrics", *line.split()],
        env={**os.environ, "PYTHONUNBUFFERED": "", **dict(env)},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        timeout=300,
    )


def test_globs_need_no_shell(cli):
    for day in "12":
        write(f"old/day={day}/a.csv"), write(f"new/day={day}/a.csv", RIGHT)
        assert cli(f"eval old/day={day} {TP} --save {day}.json").status == 0
    old, new = Path("old/*/*.csv").absolute(), Path("new/**/?.csv").absolute()
    for line in (
        f"eval '{old}' {TP} --by day",
        f"eval '{new}' --gold '{old}' {TP}",
        f"compare 'old={old}' 'new={new}' {TP}",
        "merge *.json",
    ):
        assert cli(f"{line} --format json").json["n_samples"] == 4, line
    assert "would overwrite an input" in cli(f"eval '{old}' {TP} -o old/day=1/a.csv").err


def test_a_glob_is_never_several_models(cli):
    write("runs/a.csv"), write("runs/b.csv", RIGHT)
    done = cli(f"compare runs/*.csv {TP}")
    assert done.status == 2 and "an argument for each" in done.err


def test_a_whole_path_is_no_url_and_no_name(cli):
    """On Windows these start with a drive, and have backslashes."""
    old, new = write("model=a/x.csv"), write("model=b/x.csv", RIGHT)
    for a, b, names in [
        (old, new, {str(old), str(new)}),
        (f"a={old}", f"b={new.as_posix()}", {"a", "b"}),
        (f"a={old.as_uri()}", f"b=file://{new}", {"a", "b"}),
        (f"a={old.as_posix().replace(':/', '://')}", f"b={new.parent}{os.sep}", {"a", "b"}),
    ]:
        models = cli(f"compare '{a}' '{b}' {TP} --format json").json["models"]
        assert {each["name"] for each in models} == names
    assert list(fm.evaluate([old, new], true="t", pred="p", by="model")) == ["a", "b"]


def test_a_backslash_in_a_url_is_no_separator():
    store = fsspec.filesystem("memory")
    store.pipe({rf"/users/user=corp\{name}/a.csv": HALF.encode() for name in ("ann", "_bo")})
    try:
        found = fm.evaluate("memory://users", true="t", pred="p", by="user")
    finally:
        store.rm("/users", recursive=True)
    assert set(found) == {r"corp\ann", r"corp\_bo"}


def test_a_url_that_went_through_path_shows_no_secret():
    path = PureWindowsPath("https://me:s3cr3t@127.0.0.1/a.csv?sig=s3cr3t")
    assert redacted(str(path)) == r"https:\***@127.0.0.1\a.csv?***"


def test_a_message_spells_a_path_as_it_was_typed():
    with pytest.raises(FileNotFoundError, match=re.escape(r"no file 'Q:\logs\new.csv'")):
        fm.evaluate(r"Q:\logs\new.csv", true="t", pred="p")


@only_windows
def test_a_name_in_another_case_is_the_same_file(cli):
    write("day=a/x.csv")
    assert cli(f"eval day=a/x.csv DAY=A/X.CSV {TP} --format json").json["n_samples"] == 2
    assert "different files" in cli(f"eval in.csv {TP} -o a.json --save A.json").err
    assert "would overwrite an input" in cli(f"eval in.csv {TP} -o IN.CSV").err
    cli(f"eval in.csv {TP} --save 1.json"), cli(f"eval IN.CSV {TP} --save 2.json")
    assert "Rows count twice" in cli("merge 1.json 2.json").err


@pytest.mark.parametrize("page", ["cp1252", "cp437"])
def test_a_pipe_in_a_legacy_code_page(page):
    write("猫.csv", "t,p\né,é\n猫,犬\n")
    line, env = f"eval 猫.csv {TP}", {"PYTHONIOENCODING": page}
    table = process(f"{line} --require recall[猫]>0", env=env)
    assert table.returncode == 1 and rb"recall[\u732b]" in table.stderr
    assert all(label in table.stdout.decode(page) for label in ("é", r"\u732b", r"\u72ac"))
    assert "| 猫 " in process(f"{line} --format markdown", env=env).stdout.decode("utf-8")


@pytest.mark.parametrize("command", ["eval", "merge", "compare", "threshold"])
def test_help_can_be_printed_anywhere(command, cli, capsys):
    with pytest.raises(SystemExit):
        cli(f"{command} --help")
    assert capsys.readouterr().out.isascii()


@pytest.mark.parametrize(
    ("line", "stream", "status"),
    [
        (f"eval in.csv {TP}", "stdout", 141),
        ("--version", "stdout", 0),
        (f"eval in.csv {TP} --require accuracy>0.9", "stderr", 1),
        ("eval --no-such-option", "stderr", 2),
    ],
)
def test_a_closed_pipe_keeps_the_status_and_gives_no_traceback(line, stream, status):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = process(line, **{stream: pipe})
    assert (done.returncode, done.stderr or b"") == (status, b"")


def test_the_null_device_takes_a_report_and_is_no_terminal(cli):
    assert cli(f"eval in.csv {TP} -o {os.devnull}").status == 0
    with Path(os.devnull).open("w") as null:
        assert not console._is_terminal(null)  # or notes sent there would count as seen


@only_windows
@pytest.mark.parametrize("option", ["-o", "--save", "--errors"])
def test_an_open_file_is_refused_before_the_work(cli, option):
    with write("out.csv", "old").open():
        done = cli(f"eval in.csv --true t --pred absent {option} out.csv")
    assert done.status == 2 and "out.csv: it is open in a program" in done.err
    assert cli(f"eval in.csv {TP} {option} out.csv").status == 0


@only_windows
def test_a_file_that_cannot_be_replaced_stays_whole_with_no_draft():
    counts, path = fm.Confusion([1], [1]), write("run.json", "old")
    with path.open(), pytest.raises(PermissionError, match=r"open in a program.*run\.json"):
        counts.save(path)
    path.chmod(stat.S_IREAD)
    with pytest.raises(PermissionError, match="read-only"):
        counts.save(path)
    assert {each.name for each in Path().iterdir()} == {"in.csv", "run.json"}
    assert path.read_text() == "old"


@only_windows
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.arrow", "a.npy"])
def test_no_input_is_left_open(name):
    frame = pd.DataFrame({"p": ["a", "b"]})
    {
        "a.csv": lambda: frame.to_csv(name, index=False),
        "a.parquet": lambda: frame.to_parquet(name),
        "a.arrow": lambda: frame.to_feather(name),
        "a.npy": lambda: np.save(name, ["a", "b"]),
    }[name]()
    fm.evaluate(name, gold="in.csv", true="t", pred=1 if name == "a.npy" else "p")
    Path(name).unlink(), Path("in.csv").unlink()  # which Windows would refuse


def test_a_fault_in_a_piped_array_is_not_hidden_by_its_open_copy():
    np.save("a.npy", np.eye(2, dtype=int))
    done = process("eval - --gold in.csv --true t", input=Path("a.npy").read_bytes())
    assert done.returncode == 2 and b"a matrix of 0 and 1" in done.stderr


def test_nothing_needs_fork():
    code = """
        import os
        for name in ("fork", "register_at_fork", "sched_getaffinity", "sysconf"):
            vars(os).pop(name, None)
        import concurrent.futures, multiprocessing, fastmetrics as fm
        spawn = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
            theirs = pool.submit(fm.Confusion, ["a", "b"], ["a", "b"]).result()
        print((fm.evaluate("in.csv", true="t", pred="p") + theirs).accuracy())
    """
    assert run_python(code) == "0.75"


def test_no_message_or_help_quotes_an_example_for_a_posix_shell_only():
    """cmd.exe takes single quotes as part of the argument, and a > within them as a redirection."""
    example = re.compile(r"""--[a-z-]+ '[^']*'|'[\w\[\]]+[<>!]=[\d.]+'|["']'[^' ]*\*[^' ]*'""")
    for path in (ROOT / "fastmetrics").rglob("*.py"):
        assert example.findall(path.read_text(encoding="utf-8")) == [], path
