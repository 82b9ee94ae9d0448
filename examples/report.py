"""The drop-in functions on real predictions."""

from pathlib import Path

import numpy as np

from fastmetrics import classification_report, confusion_matrix

digits = np.genfromtxt(Path(__file__).with_name("digits.csv"), int, delimiter=",", names=True)
print(classification_report(digits["label"], digits["predicted"]))
print(confusion_matrix(digits["label"], digits["predicted"]))
