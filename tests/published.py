"""The published figures in ../shared/data."""

import json

import numpy as np
import pandas as pd
from support import SHARED

DATA = SHARED / "data"
ECG_CLASSES = ["1dAVb", "RBBB", "LBBB", "SB", "AF", "ST"]
ECG_READERS = {
    "DNN": "dnn",
    "cardio.": "cardiology_residents",
    "emerg.": "emergency_residents",
    "stud.": "medical_students",
}


def ecg(name):
    return pd.read_csv(DATA / "ecg" / f"{name}.csv")[ECG_CLASSES].to_numpy()


def figures(dataset):
    checks = json.loads((DATA / dataset / "expected.json").read_text())["checks"]
    return {check["name"]: check for check in checks}


def assert_published(dataset, found):
    """Each value rounds to the published figure of its name."""
    assert found
    published = figures(dataset)
    for name, value in found.items():
        half_a_digit = 0.5001 * 10.0 ** -published[name]["decimals"]
        np.testing.assert_allclose(
            value, published[name]["published"], 0, half_a_digit, err_msg=name
        )
