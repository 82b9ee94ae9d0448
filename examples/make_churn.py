"""Writes churn.csv: made-up customers, and the answers of two made-up models.

Both models miss older customers in the north, and the new one also fails on tablets.
"""

import csv
from pathlib import Path

import numpy as np

ROWS = 3000
rng = np.random.default_rng(0)
age = rng.integers(18, 80, ROWS)
region = rng.choice(["north", "south", "east", "west"], ROWS)
device = rng.choice(["phone", "laptop", "tablet"], ROWS, p=[0.55, 0.35, 0.1])
left = (rng.random(ROWS) < 0.4).astype(int)
old_is_wrong = rng.random(ROWS) < np.where((age >= 60) & (region == "north"), 0.5, 0.1)
new_is_wrong = old_is_wrong & (rng.random(ROWS) < 0.7)
new_is_wrong |= rng.random(ROWS) < np.where(device == "tablet", 0.2, 0.01)
columns = {"age": age, "region": region, "device": device, "left": left}
columns |= {"old": left ^ old_is_wrong, "new": left ^ new_is_wrong}
with Path(__file__).with_name("churn.csv").open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
