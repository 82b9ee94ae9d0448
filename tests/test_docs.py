"""The examples in the README and the docs run, and their links lead somewhere."""

import doctest
import re
import shutil

import pytest
from support import ROOT

import fastmetrics as fm

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
COMMAND = r"(?m)(?:^|&& )fastmetrics ((?:eval|merge|compare|threshold) .*)$"


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if ">>>" in text])
def test_python_examples(page):
    failed, attempted = doctest.testfile(str(PAGES[page]), module_relative=False, encoding="utf-8")
    assert attempted > failed == 0


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if re.search(COMMAND, text)])
def test_commands(page, cli):
    for line in re.findall(COMMAND, TEXTS[page]):
        done = cli(line)
        assert done.status == 0, done.err


def test_links():
    for name, text in TEXTS.items():
        for target in re.findall(r"\]\(([\w./-]+)[#)]", text):
            assert (PAGES[name].parent / target).exists(), (name, target)


def test_the_reference_names_everything_public():
    names = [*fm.__all__, *(name for name in dir(fm.Confusion) if not name.startswith("_"))]
    assert [name for name in names if not re.search(rf"\b{name}\b", TEXTS["python.md"])] == []
