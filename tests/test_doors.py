"""The same rows give the same counts through every way in, sliced and whole."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from support import counts_of, naive_cells, pick, predictions

import fastmetrics as fm

ROWS = 300
LABELS = [[0, 1, 2], [3, 10, -1, 2**40], ["b", "a", "NA", "x, y", "é"], list(range(40))]
KEYS = [[7, -2, 2**40], [0, 1, 2, None], ["west", "east", "Øst"], ["b", "a", None]]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=70),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


class Rows:
    """Truth and predictions, with random keys, weights and counts."""

    def __init__(self, rng, truth, pred):
        self.rng, self.truth, self.pred = rng, truth, pred
        self.keys = {
            name: rng.choice(np.array(pick(rng, KEYS)), ROWS)
            for name in pick(rng, [["g"], ["g"], ["g", "h"]])
        }
        # Quarters add exactly, in any order.
        amounts = {
            "sample_weight": rng.integers(1, 9, ROWS) / 4,
            "counts": rng.integers(0, 4, ROWS),
        }
        self.amounts = {name: values for name, values in amounts.items() if rng.random() < 0.5}
        self.weights = np.prod([np.ones(ROWS), *self.amounts.values()], axis=0)

    def arguments(self, rows):
        amounts = {name: values[rows] for name, values in self.amounts.items()}
        return {"y_true": self.truth[rows], "y_pred": self.pred[rows], **amounts}

    def by(self, rows):
        keys = {name: values[rows] for name, values in self.keys.items()}
        return keys if len(keys) > 1 else keys["g"]

    def slices(self):
        """Each key and its rows, in order of key with None last."""
        keys = list(zip(*(values.tolist() for values in self.keys.values()), strict=True))
        for key in sorted(set(keys), key=lambda key: [(part is None, part) for part in key]):
            yield key if len(key) > 1 else key[0], np.array([each == key for each in keys])

    def accumulated(self, **options):
        """Each way to count arrays, as its name, the whole and the slices."""
        every = slice(None)
        given = self.arguments(every) | options
        yield "at once", fm.Confusion(**given), fm.Slices(**given, by=self.by(every))
        borders = [0, *sorted(self.rng.integers(ROWS, size=4)), ROWS]
        batches = [slice(*ends) for ends in itertools.pairwise(borders)]
        whole, sliced = fm.Confusion(**options), fm.Slices(**options)
        for rows in batches:
            whole.update(**self.arguments(rows))
            sliced.update(**self.arguments(rows), by=self.by(rows))
        yield "in batches", whole, sliced
        parts = [(self.arguments(rows) | options, self.by(rows)) for rows in batches[::-1]]
        yield (
            "added",
            sum(fm.Confusion(**given) for given, _ in parts),
            sum(fm.Slices(**given, by=by) for given, by in parts),
        )

    def evaluated(self, columns, folder, forms, **options):
        """The same for a frame and for files, which have these columns of labels."""
        keys = {name: pd.array(values.tolist()) for name, values in self.keys.items()}
        sources = {"frame": pd.DataFrame(columns | keys | self.amounts)}
        for form in forms:
            sources[form] = folder / f"rows.{form}"
            WRITERS[form](sources["frame"], sources[form])
        keywords = {"sample_weight": "weight", "counts": "count"}
        options |= {keywords[name]: name for name in self.amounts}
        by = list(keys) if len(keys) > 1 else "g"
        for name, source in sources.items():
            yield name, fm.evaluate(source, **options), fm.evaluate(source, **options, by=by)

    def assert_agree(self, doors, count):
        expected = counts_of(count(slice(None)))
        by_key = [(repr(key), counts_of(count(rows))) for key, rows in self.slices()]
        for door, whole, sliced in doors:
            assert counts_of(whole) == expected, door
            assert counts_of(sliced.total) == expected, door
            assert [(repr(key), counts_of(c)) for key, c in sliced.items()] == by_key, door


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.heavy
def test_one_label_a_row(tmp_path, seed):
    rng = np.random.default_rng(seed)
    labels = pick(rng, LABELS)
    data = Rows(rng, *predictions(rng, labels, ROWS, pick(rng, ["random", "sorted", "late"])))
    options = {"labels": pick(rng, [None, labels[1::-1]]), "ignore": pick(rng, [None, labels[2]])}

    def count(rows):
        """A `Confusion`, once the function and the oracle have confirmed its cells."""
        c = fm.Confusion(**data.arguments(rows), **options)
        truth, pred, weights = data.truth[rows], data.pred[rows], data.weights[rows]
        kept = (truth != options["ignore"]) & (weights > 0)
        truth, pred, weights = truth[kept], pred[kept], weights[kept]
        matrix = c.matrix()
        cells = {(c.labels[t], c.labels[p]): matrix[t, p] for t, p in np.argwhere(matrix)}
        assert cells == naive_cells(truth, pred, weights)
        if truth.size:
            found = fm.confusion_matrix(truth, pred, labels=c.labels, sample_weight=weights)
            assert np.array_equal(found, matrix)
        return c

    data.assert_agree(data.accumulated(**options), count)
    columns = {"t": data.truth, "p": data.pred}
    doors = data.evaluated(columns, tmp_path, WRITERS, true="t", pred="p", **options)
    data.assert_agree(doors, count)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.heavy
def test_multilabel(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = np.array([f"t{number:02}" for number in range(pick(rng, [3, 4, 20]))])
    truth = rng.random((ROWS, names.size)) < 0.4
    pred = truth ^ (rng.random(truth.shape) < 0.2)
    data, options = Rows(rng, truth, pred), {"multilabel": True, "labels": names.tolist()}

    def count(rows):
        c = fm.Confusion(**data.arguments(rows), **options)
        found = fm.multilabel_confusion_matrix(
            truth[rows], pred[rows], sample_weight=data.weights[rows]
        )
        assert np.array_equal(found, c.matrix())
        return c

    data.assert_agree(data.accumulated(**options), count)
    given = data.arguments(slice(None)) | options
    given |= {"y_true": sp.csr_array(truth), "y_pred": sp.csr_array(pred)}
    sparse = "sparse", fm.Confusion(**given), fm.Slices(**given, by=data.by(slice(None)))
    data.assert_agree([sparse], count)
    lists = {
        "t": [names[row].tolist() for row in truth],
        "p": [names[row].tolist() for row in pred],
    }
    doors = data.evaluated(lists, tmp_path, ["parquet", "jsonl"], true="t", pred="p")
    data.assert_agree(doors, count)
    sides = {"true": names.tolist(), "pred": [f"predicted_{name}" for name in names]}
    marks = dict(zip(sides["true"] + sides["pred"], np.hstack([truth, pred]).T * 1, strict=True))
    data.assert_agree(data.evaluated(marks, tmp_path, WRITERS, **sides), count)
