"""Every task through every door, with what it gave when last looked at.

After a change that is meant to show, `python tests/pinned.py` writes the fixture again, and
`git diff` then has what changed.
"""

import contextlib
import io
import itertools
import json
import shlex
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fastmetrics as fm
from fastmetrics._cli.main import main

FIXTURE = Path(__file__).parent / "fixtures" / "pinned.jsonl"
ROWS = 240
CLASSES = np.array(["cat", "dog", "fox"])
TAGS = np.array(["O", "O", "B-PER", "I-PER", "B-LOC"])
EVALUATED = [
    "--true y --pred a",
    "--true kind --pred guess --labels cat,dog",
    "--true kind --pred guess --ignore fox",
    "--true y --pred gappy --missing wrong",
    "--correct a",
    "--true tags --pred tags_a",
    "--true spans --pred spans_a --entities",
    "--true y --score s",
    "--true y --score s --pred a",
    "--true y --score s --threshold 0.4 --pos-label 0",
    "--true y --score logit --logits --max-bins 16",
    "--true kind --score p_cat,p_dog,p_fox",
    "--true y --score gappy_s --missing drop",
    "--gold gold.parquet --on id --true gold --pred a",
]
COMPARED = [
    "--true y --pred a,b",
    "--true y --pred a,b,gappy --missing drop --metric f1",
    "--true kind --pred guess,other --metric f1_macro --ignore fox",
    "--correct a,b",
    "--true tags --pred tags_a,tags_b --metric f1_micro",
    "--true spans --pred spans_a,spans_b --entities",
    "--true y --score s,t",
    "--true y --score s,t --metric log_loss",
    "--true y --score s,t --threshold 0.5 --metric recall",
    "--gold gold.parquet --on id --true gold --pred a,b",
]


def frame_of_rows():
    random = np.random.RandomState(3)  # this generator's stream never changes

    def blurred(truth, kinds, share):
        wrong = random.rand(*truth.shape) < share
        return np.where(wrong, random.randint(kinds, size=truth.shape), truth)

    y, kind = random.randint(2, size=ROWS), random.randint(3, size=ROWS)
    logit, other = (2 * y - 1 + 1.3 * random.randn(ROWS) for _ in "st")
    powers = np.exp(1.5 * np.eye(3)[kind] + random.randn(ROWS, 3))
    tags, spans = random.randint(2, size=(ROWS, 3)), random.randint(5, size=(ROWS, 4))
    columns = {"id": np.arange(ROWS), "y": y, "a": blurred(y, 2, 0.3), "b": blurred(y, 2, 0.5)}
    columns |= {"logit": logit, "s": 1 / (1 + np.exp(-logit)), "t": 1 / (1 + np.exp(-other))}
    columns |= {"kind": CLASSES[kind]}
    columns |= {name: CLASSES[blurred(kind, 3, 0.4)] for name in ("guess", "other")}
    columns |= {f"p_{name}": powers[:, at] / powers.sum(1) for at, name in enumerate(CLASSES)}
    for end, share in (("", 0), ("_a", 0.2), ("_b", 0.4)):
        columns[f"tags{end}"] = [CLASSES[row == 1].tolist() for row in blurred(tags, 2, share)]
        columns[f"spans{end}"] = TAGS[blurred(spans, 5, share)].tolist()
    columns |= {"place": random.choice(["north", "south"], ROWS), "unit": np.arange(ROWS) // 6}
    columns |= {"w": random.randint(1, 9, ROWS) / 4, "n": random.randint(1, 4, ROWS)}
    frame = pd.DataFrame(columns)
    kept = frame.id % 17 > 0
    return frame.assign(gappy=frame.a.convert_dtypes().where(kept), gappy_s=frame.s.where(kept))


def commands():
    sliced = "--by place --groups unit --weight w"
    for task, option in itertools.product(EVALUATED, ["--count n --ci", "--by place --ci", sliced]):
        yield f"eval rows.parquet {task} {option} --resamples 100 --save saved.json"
    for task in EVALUATED:
        yield f"eval rows.parquet {task} --by place --require-each n_samples>=110 --save saved.json"
        yield "merge saved.json --require n_samples>=1"
    for task, option in itertools.product(
        COMPARED, ["--count n", "--weight w", "--by place", sliced]
    ):
        yield f"compare rows.parquet {task} {option} --resamples 100 --fail-if-worse"
    yield "compare a=rows.parquet b=turned.parquet --on id --true y --pred a,b --by place"
    for goal in ("", "--min-recall 0.9 --count n", "--fp-cost 1 --fn-cost 3 --weight w"):
        yield f"threshold rows.parquet --true y --score s {goal}"


def printed(line):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in "oe")
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(shlex.split(line))
    out.seek(0), err.seek(0)
    return status, out.read(), err.read()


def results(frame):
    given = {"by": frame.place, "groups": frame.unit, "sample_weight": frame.w}
    yield "Confusion", fm.Confusion(frame.kind, frame.guess)
    yield "Scores", fm.Scores(frame.kind, frame[[f"p_{name}" for name in CLASSES]])
    yield "Slices", fm.Slices(frame.y, frame.a, **given)
    yield "Slices of scores", fm.Slices(frame.y, y_score=frame.s, by=frame.place)
    yield "entities", fm.entities.confusion(list(frame.spans), list(frame.spans_a))
    yield "best_threshold", fm.best_threshold(frame.y, frame.s, min_recall=0.9).threshold
    for metric, names in (("f1", "ab"), ("roc_auc", "st"), ("brier_score", "st")):
        for options in ({"counts": frame.n}, {"by": frame.place}, given):
            answers = {name: frame[name] for name in names}
            found = fm.compare(frame.y, answers, metric=metric, resamples=100, **options)
            yield f"compare {metric} with {', '.join(options)}", found


def outputs():
    """In the current folder."""
    frame = frame_of_rows()
    frame.to_parquet("rows.parquet")
    frame[::-1].to_parquet("turned.parquet")
    frame[["id", "y"]].rename(columns={"y": "gold"})[::-1].to_parquet("gold.parquet")
    for line in commands():
        status, out, err = printed(f"{line} --format json")
        found = {"case": line, "status": status, "json": out and json.loads(out), "err": err}
        yield found | {"table": printed(line)[1].splitlines()}
    with warnings.catch_warnings(action="ignore"):
        for name, result in results(frame):
            yield {"case": name, "table": str(result).splitlines()}


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.9g}") if isinstance(value, float) else value


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        FIXTURE.write_text("".join(json.dumps(rounded(each)) + "\n" for each in outputs()))
