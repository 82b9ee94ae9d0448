"""Mutates valid input to our parsers, which must accept it or raise a ValueError.

Each fuzzer runs 300 seeded cases, then goes on until FUZZ_SECONDS have passed. A failure shows its
seed; add that input to the parser's own tests.
"""

import contextlib
import itertools
import json
import os
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from support import ROOT, pick
from test_readers import SAVED

import fastmetrics as fm
from fastmetrics._reports.requirements import Requirement

TOKENS = [
    b'"',
    b",",
    b"\t",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"[",
    b"]",
    b"1e999",
    b"-",
    b"null",
    b" ",
]
VALUES = [None, True, -1, 0, 1, 2, 10**30, 0.5, 1e308, "", "text", [], [0], [[]], {}]
WILD = [-(2**31), -1, 0, 1, 2, 12, 13, 40, 2**31 - 1]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(min(len(data), pick(rng, [12, 60, 10_000])) + 1)
        data[at : at + pick(rng, [0, 0, 1, 5, 10_000])] = pick(rng, [*TOKENS, b"", rng.bytes(1)])
    return bytes(data)


def arrow_buffers(rng):
    words = ["a", "", "a word of more than twelve bytes", "b"] * 2
    kind = pick(rng, [pa.string(), pa.string_view()])
    buffers = pa.array(words, kind).buffers()
    index = np.frombuffer(buffers[1], "i4").copy()
    array = pa.Array.from_buffers(kind, 8, [None, pa.py_buffer(index), *buffers[2:]])
    if rng.random() < 0.5:
        codes = pa.array(rng.integers(-1, 9, pick(rng, [2, 20])), mask=None)
        array = pa.DictionaryArray.from_arrays(codes, array, safe=False)
    index[rng.integers(index.size - 1, size=2)] = rng.choice(WILD, 2)  # the last gives the size
    fm.accuracy_score(array, array)


def csr_structure(rng):
    matrix = sp.csr_array(rng.random((6, 13)) < 0.4, dtype="i1")
    for _ in range(2):
        name = pick(rng, ["indices", "indptr", "data"])
        part = getattr(matrix, name).astype(pick(rng, ["i4", "i8"]))
        part[rng.integers(part.size)] = pick(rng, WILD)
        setattr(matrix, name, part[: pick(rng, [None, None, None, -1])])
    options = {"labels": pick(rng, [None, [2, 0]]), "sample_weight": pick(rng, [None, np.ones(6)])}
    fm.f1_score(matrix, sp.eye_array(6, 13), average="samples", **options)


def files(rng):
    content = pick(rng, list(SAVED.values()))
    Path("f").write_bytes(mutated(rng, content if isinstance(content, bytes) else content.encode()))
    named = {"true": "label", "pred": "pred"}
    choices = [
        named | {"weight": "w"},
        named | {"gold": "f", "on": "w"},
        {"true": 1, "pred": 2},
        {"gold": "f"},
    ]
    str(fm.evaluate("f", **pick(rng, choices), header=pick(rng, [None, True, False])))


def saved_counts(rng):
    data = pick(rng, sorted((ROOT / "tests/fixtures").glob("*.json"))).read_bytes()
    if rng.random() < 0.2:
        data = mutated(rng, data)
    else:
        document = node = json.loads(data)
        while True:
            key = pick(rng, list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[key], dict | list) or not node[key] or rng.random() < 0.15:
                break
            node = node[key]
        node[key] = pick(rng, VALUES)
        data = json.dumps(document).encode()
    Path("f").write_bytes(data)
    loaded = fm.Confusion.load("f")
    str(loaded + loaded)


def names_and_requirements(rng):
    valid = b"f1_macro>=0.8 recall[1]<1e-3 f0.5[2.0]>.5 cohen_kappa<=-1 false_negative_rate_macro<1"
    text = mutated(rng, pick(rng, valid.split())).decode(errors="surrogateescape")
    requirement = Requirement.parse(text, "--require")
    counts = fm.Confusion([0, 1, 2], [0, 1, 1])
    summary = {"metrics": {requirement.metric: counts.score(requirement.metric)}}
    requirement.on_whole(summary, counts._ordered, None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "fuzzer", [arrow_buffers, csr_structure, files, saved_counts, names_and_requirements]
)
def test_fuzz(fuzzer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    end, accepted = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0)), 0
    for seed in itertools.takewhile(lambda n: n < 300 or time.monotonic() < end, itertools.count()):
        try:
            with contextlib.suppress(ValueError):
                fuzzer(np.random.default_rng(seed))
                accepted += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert 0 < accepted < seed  # the mutations are neither all fatal nor all harmless
