"""No output changes unseen. See pinned.py."""

import json

import pinned
import pytest


def differences(old, new, path):
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return [each for key in old for each in differences(old[key], new[key], f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for pair in zip(old, new, strict=True) for each in differences(*pair, path)]
    same = new == (pytest.approx(old, rel=1e-7) if isinstance(old, float) else old)
    return [] if same else [f"{path}: {old!r:.200} is now {new!r:.200}"]


def test_the_outputs_are_those_that_were_pinned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = map(json.loads, pinned.FIXTURE.read_text().splitlines())
    pairs = zip(expected, pinned.outputs(), strict=True)
    assert not [each for old, new in pairs for each in differences(old, new, old["case"])]
