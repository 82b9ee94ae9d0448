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
