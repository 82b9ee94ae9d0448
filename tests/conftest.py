import os

import pytest

import fastmetrics as fm
from fastmetrics import _core
from fastmetrics._base import threads

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[0])


@pytest.fixture
def eager_threads(monkeypatch):
    """Three threads, on inputs small enough for the oracle."""
    monkeypatch.setattr(threads, "_BYTES_PER_THREAD", 4096)
    previous = fm.set_num_threads(3)
    yield
    fm.set_num_threads(previous)
