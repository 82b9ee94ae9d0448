"""Partition folders that --where rules out are not read, and no figure changes."""

from pathlib import Path

import pytest

from fastmetrics._readers.folders import LocalFolders

YP = "--true y --pred p --format json"
DAMAGED = "PAR1 would be an error to open"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def rows(number):
    return "y,p\n" + "1,1\n" * number


@pytest.mark.parametrize("source", ["d", "'d/*'", "'d/**/*.csv'", "d/day=1/h=0/a.csv d/day=2"])
def test_they_are_not_opened(cli, source):
    write({"d/day=1/h=0/a.csv": DAMAGED, "d/day=2/h=0/a.csv": rows(3)})
    done = cli(f"eval {source} {YP} --where DAY=2.0 --save c.json")
    assert (done.json["n_samples"], done.json["n_filtered"]) == (3, 0)
    assert done.json["n_folders_ruled_out"] == 1
    assert done.json["notes"][0].startswith("--where ruled out 1 folder, whose rows were not read")
    assert cli(f"compare a={source.split()[-1]} b=d --unpaired {YP} --where day=2").status == 0


def test_they_are_not_listed(cli, monkeypatch):
    write({"d/day=1/h=0/a.csv": DAMAGED, "d/day=2/a.csv": rows(3), "r.json": ""})
    listed, entries = [], LocalFolders.entries
    monkeypatch.setattr(LocalFolders, "entries", lambda *on: listed.append(on[1]) or entries(*on))
    assert cli(f"eval d {YP} --where day=2 --save c.json").status == 0
    assert [Path(each).name for each in listed] == ["d", "day=2"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--where k=", 1),
        ("--where k= --na NA", 3),
        ("--where k!= --na NA", 12),
        ("--where k=NA", 2),
        ("--where k=a/b --where k=7", 12),
        ("--where k!=7 --where y=1", 7),
    ],
)
def test_a_folder_is_judged_as_its_rows_would_be(cli, options, expected):
    values = ["__HIVE_DEFAULT_PARTITION__", "NA", "a%2Fb", "7.0"]
    write({f"d/k={value}/a.csv": rows(2**at) for at, value in enumerate(values)})
    assert cli(f"eval d {YP} {options}").json["n_samples"] == expected


@pytest.mark.parametrize(("value", "expected"), [(2, 3), (3, 1)])
def test_a_column_in_the_files_wins(cli, value, expected):
    write({"d/k=1/a.csv": "y,p,k\n1,1,2\n1,1,2\n", "d/k=2/a.csv": "y,p,k\n1,1,2\n1,1,3\n"})
    found = cli(f"eval d {YP} --where k={value}").json
    assert (found["n_samples"], found["n_filtered"]) == (expected, 4 - expected)


def test_an_inner_folder_wins(cli):
    write({"d/k=1/k=2/a.csv": rows(1), "d/k=2/k=2/a.csv": rows(2), "d/k=2/k=3/a.csv": rows(4)})
    assert cli(f"eval d {YP} --where k=2").json["n_samples"] == 3


def test_a_join_reads_them(cli):
    write({"d/k=1/a.csv": "id,p\n1,0\n", "d/k=2/a.csv": "id,p\n2,1\n", "g.csv": "id,y\n1,1\n2,1\n"})
    for join in ("", "--on id --missing wrong"):
        found = cli(f"eval d --gold g.csv {join} {YP} --where k=2").json
        assert (found["n_samples"], found["n_filtered"]) == (1, 1)


def test_when_none_is_left(cli):
    write({"d/k=1/a.csv": rows(2), "d/k=2/a.csv": DAMAGED})
    done = cli(f"eval d {YP} --where k=3")
    assert done.status == 2 and "no row is left" in done.err and "ruled out 1 folder" in done.err
    assert cli(f"eval d {YP} --where k=3 --save c.json").status == 0
