"""Writes digits.csv: out-of-fold predictions of two models on scikit-learn's digits.

The images and their labels are from E. Alpaydin and C. Kaynak, "Optical Recognition of Handwritten
Digits", UCI Machine Learning Repository. The other columns are computed here.
"""

import csv
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

images, labels = load_digits(return_X_y=True)
chances = cross_val_predict(
    LogisticRegression(max_iter=1000), images / 16, labels, method="predict_proba"
)
ink = images.sum(axis=1)
columns = {
    "id": range(labels.size),
    "label": labels,
    "predicted": chances.argmax(axis=1),
    "baseline": cross_val_predict(GaussianNB(), images, labels),
    "ink": np.array(["light", "medium", "heavy"])[np.digitize(ink, np.percentile(ink, [33, 67]))],
    "is_eight": (labels == 8).astype(int),
    "p_eight": chances[:, 8].round(4),
}
with Path(__file__).with_name("digits.csv").open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
