"""Draws docs/speed.svg from the tables in docs/benchmarks.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
SHOWN = (
    "F1, binary int64",
    "macro F1, 10 classes, 10M",
    "macro F1, 1,000",
    "matrix of",
    "macro F1, 20 strings, pandas",
    "macro F1, multilabel uint8",
    "ROC AUC, float32",
)

lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
rows, headings = [], ""
for line in lines:
    if line.startswith("| Workload"):
        headings = line
    elif "scikit-learn" in headings and line[2:].startswith(SHOWN):
        rows.append(line[2:].split(" | "))
plt.rcParams["svg.hashsalt"] = "fastmetrics"
plt.rcParams["svg.fonttype"] = "none"
figure, ax = plt.subplots(figsize=(8.5, 3.9), layout="constrained")
series = [
    ("scikit-learn", 3, "#b8c0cc"),
    ("fastest peer", 4, "#7f8b9c"),
    ("fastmetrics", 1, "#1565c0"),
]
for at, (name, column, colour) in enumerate(series):
    times = [row[column].split()[0] for row in rows]
    widths = [float(time.replace(",", "")) for time in times]
    bars = ax.barh(np.arange(len(rows)) + 0.28 * (at - 1), widths, 0.28, label=name, color=colour)
    ax.bar_label(bars, times, padding=2, size=7.5)
ax.set_yticks(range(len(rows)), [row[0] for row in rows], size=9)
ax.set(xscale="log", xlabel="Milliseconds, on a logarithmic scale", xlim=(1, 1e5))
ax.invert_yaxis()
ax.spines[["top", "right"]].set_visible(False)
ax.legend(loc="upper right", frameon=False, fontsize=9)
figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
