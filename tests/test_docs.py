"""The examples in the README and the docs print what they show, and their links lead somewhere."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT

import fastmetrics as fm
from fastmetrics._cli.arguments import parser

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
COMMAND = r"(?m)(?:^|&& )(fastmetrics (?:eval|merge|compare|threshold) .*)$"
FENCE = r"(?ms)^```(\w*)\n(.*?)^```$"


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if ">>>" in text])
def test_python_examples(page):
    failed, attempted = doctest.testfile(str(PAGES[page]), module_relative=False, encoding="utf-8")
    assert attempted > failed == 0


def is_excerpt(shown, printed):
    """A line of three dots stands for any lines, and three dots that end a line for the rest."""
    lines = [re.escape(line.removesuffix("...")) for line in shown.splitlines()]
    ends = [r"(?s:.*)(?m:^)" if line.endswith("...") else "\n" for line in shown.splitlines()]
    pattern = "".join(line + end for line, end in zip(lines, ends, strict=True))
    return bool(re.fullmatch(pattern, re.sub(r"(?m) +$", "", printed)))


def test_an_excerpt_has_whole_lines_in_order():
    for shown in ("a 1\nb 2\nc 3\n", "...\nb 2\n...\n", "...\na 1\n...\nc 3\n...\n", "a ...\n"):
        assert is_excerpt(shown, "a 1\nb 2\nc 3\n"), shown
    for shown in ("a 1\nb 2\n", "a 1\nc 3\n", "...\n2\n...\n", "...\nc 3\n...\na 1\n", "b ...\n"):
        assert not is_excerpt(shown, "a 1\nb 2\nc 3\n"), shown


def steps_of(text):
    """Each command, with the output shown for it if it is in a console block."""
    for kind, block in re.findall(FENCE, text):
        if kind == "console":
            yield from re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)
        elif kind != "shell":  # the nightly guide needs a bucket, and has a test of its own
            yield from ((line, None) for line in re.findall(COMMAND, block))


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if any(steps_of(text))])
def test_commands(page, cli, monkeypatch):
    """`cat` makes the file that it shows, unless an earlier command did."""
    monkeypatch.delenv("COLUMNS", raising=False)
    for line, shown in steps_of(TEXTS[page]):
        program, _, arguments = line.partition(" ")
        if program == "fastmetrics":
            done = cli(arguments)
            status = 2 if "fastmetrics: error" in (shown or "") else int("FAILED" in (shown or ""))
            assert done.status == status, (line, done.err)
            printed = done.err if status == 2 else done.out
        else:
            file = re.fullmatch(r"(?:cat|head -(\d+)) (\S+)", line)
            assert file, f"no way to check {line}"
            if program == "cat" and not Path(file[2]).exists():
                Path(file[2]).write_text(shown, encoding="utf-8")
            lines = Path(file[2]).read_text(encoding="utf-8-sig").splitlines(keepends=True)
            printed = "".join(lines[: int(file[1] or len(lines))])
        assert shown is None or is_excerpt(shown, printed), f"$ {line}\n{printed}"


def links_of(page):
    """The file and the anchor of each link that stays in the repository."""
    links = re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", re.sub(FENCE, "", TEXTS[page]))
    return [((PAGES[page].parent / (file or page)).resolve(), anchor) for file, anchor in links]


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)$", re.sub(FENCE, "", path.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for path, anchor in links_of(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors_of(path), (path.name, anchor)


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {path.name for path, _ in links_of("README.md")} == {"README.md"}


@pytest.mark.parametrize("command", ["eval", "merge", "compare", "threshold"])
def test_the_manual_names_every_option(command, capsys):
    with pytest.raises(SystemExit):
        parser().parse_args([command, "--help"])
    offered = set(re.findall(r"(?m)^  (?:-\w.*?, )?(--[a-z-]+)", capsys.readouterr().out))
    assert "--output" in offered
    assert offered - set(re.findall(r"--[a-z-]+", "".join(TEXTS.values()))) == set()


def test_the_reference_names_every_keyword_of_evaluate():
    section = TEXTS["python.md"].split("\n## `evaluate`")[1].split("\n## ")[0]
    keywords = set(inspect.signature(fm.evaluate).parameters) - {"source"}
    assert keywords - set(re.findall(r"`(\w+)`", section)) == set()


def test_the_reference_names_everything_public():
    """At the start of a code span, or called in an example: many are also ordinary words."""
    parts = TEXTS["python.md"].split("```")
    spans = re.findall(r"`([^`]+)`", "".join(parts[::2]))
    spans += re.findall(r"\.(\w+)\(", "".join(parts[1::2]))
    named = {re.match(r"(?:\w+\.)*(\w*)", span)[1] for span in spans}
    classes = [each for name in fm.__all__ if isinstance(each := getattr(fm, name), type)]
    members = {
        name
        for each in classes
        if each is not fm.ConfusionMatrixDisplay  # scikit-learn documents its members
        for name in dir(each)
        if not name.startswith("_") and not (issubclass(each, dict) and hasattr(dict, name))
    }
    assert {*fm.__all__, *members} - named == set()


def test_the_commands_in_the_readmes_table(cli):
    Path("logs").mkdir()
    Path("logs/today.csv").write_text("y,p\n" + "1,1\n0,0\n" * 50, encoding="utf-8")
    assert cli("eval logs --true y --pred p --save baseline.json").status == 0
    lines = re.findall(r"\| `fastmetrics (.*)` \|", TEXTS["README.md"])
    nightly, search, paper = done = list(map(cli, lines))
    assert [each.status for each in done] == [0, 0, 0], [each.err for each in done]
    assert "PASSED" in nightly.out
    assert "age>=55 and region=north" in search.out
    assert "\\toprule" in Path("table.tex").read_text(encoding="utf-8") + paper.out


def shell_lines_of(text):
    """Commands in blocks, and code spans that are a command or start with an option."""
    blocks = [block for kind, block in re.findall(FENCE, text) if kind not in ("python", "pycon")]
    lines = [line.removeprefix("$ ") for block in blocks for line in block.splitlines()]
    spans = re.findall(r"`([^`]+)`", re.sub(FENCE, "", text))
    command = r"(fastmetrics|pip|python|pytest|eval|compare|merge) |--[a-z]"
    return [line for line in lines + spans if re.match(command, line)]


@pytest.mark.parametrize("page", PAGES)
def test_commands_suit_every_shell(page):
    """cmd.exe has no single quotes, and PowerShell expands `$` and backticks in double ones."""
    lines = [line.replace("--escape \\", "") for line in shell_lines_of(TEXTS[page])]
    assert [line for line in lines if re.search(r" '|[$`]|\\$", line)] == []
    spans = re.findall(r"`((?:--\w|fastmetrics |eval |merge |compare )[^`]*)`", TEXTS[page])
    assert [span for span in spans if "'" in span] == []
