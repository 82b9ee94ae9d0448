"""Whatever the release stored still opens, and shows what it showed then."""

import json
import pickle
import re

import pytest
from released import FIXTURES, RELEASED, SLICED, figures, rows

import fastmetrics as fm

EXPECTED = json.loads((RELEASED / "figures.json").read_text())
LAST_DIGITS = re.compile(r"(?<=\.[0-9]{12})[0-9]+")
FIGURE = re.compile(r"[-+[]*[0-9][^%]*$")


def assert_same_figures(now, then):
    """Each figure of a printed report is still on a line that starts with the same word."""

    def shown(text):
        lines = [line.split() for line in text.splitlines()]
        return {(words[0], word) for words in lines for word in words if FIGURE.match(word)}

    assert shown(then) - shown(now) == set()


def assert_kept(now, then, where="the result"):
    """A dict may have gained keys, and a report another layout. Nothing else may differ."""
    if isinstance(then, dict):
        for key in then:
            assert_kept(now[key], then[key], f"{where}, {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for place, (one, other) in enumerate(zip(now, then, strict=True)):
            assert_kept(one, other, f"{where}, {place}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-9, nan_ok=True), where
    elif isinstance(then, str) and "\n--" in then:
        assert_same_figures(now, then)
    elif isinstance(then, str):  # a repr shows the last bits of its floats
        assert LAST_DIGITS.sub("", now) == LAST_DIGITS.sub("", then), where
    else:
        assert (type(now), now) == (type(then), then), where


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in SLICED])
def test_pickles_open_and_can_be_stored_again(name):
    opened = pickle.loads((RELEASED / f"{name}.pickle").read_bytes())
    assert_kept(figures(opened), EXPECTED[name])
    assert_kept(figures(pickle.loads(pickle.dumps(opened))), EXPECTED[name])


@pytest.mark.parametrize("name", SLICED)
def test_sliced_counts_open(cli, name):
    path, expected = FIXTURES / f"{name}.json", EXPECTED[name]
    assert_kept(figures(fm.Confusion.load(path)), expected["total"])
    assert_kept(cli(f"merge '{path}' --format json").json, expected["report"])
    assert_same_figures(cli(f"merge '{path}'").out, expected["text"])


@pytest.mark.parametrize("name", SLICED)
def test_sliced_counts_add_to_new_ones(cli, name):
    rows().to_parquet("once.parquet")
    rows().to_parquet("again.parquet")
    assert cli(f"eval once.parquet {SLICED[name]} --save new.json").status == 0
    merged = cli(f"merge '{FIXTURES / name}.json' new.json --format json").figures
    assert merged == cli(f"eval once.parquet again.parquet {SLICED[name]} --format json").figures
    assert merged["n_samples"] == 2 * EXPECTED[name]["report"]["n_samples"]
