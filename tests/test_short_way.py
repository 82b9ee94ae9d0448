"""The short way for plain arrays gives the general way's values, types, warnings and errors."""

import warnings
from functools import partial

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._formulas.ratios import total
from fastmetrics._inputs import containers
from fastmetrics._sklearn import short_way

SHARES = [
    fm.accuracy_score,
    fm.zero_one_loss,
    fm.hamming_loss,
    partial(fm.accuracy_score, normalize=False),
    partial(fm.zero_one_loss, normalize=np.False_),
]
RATIOS = [
    partial(fm.precision_recall_fscore_support, average=average)
    for average in ("binary", "micro", "macro", "weighted", "samples", None)
]
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">i4", ">f8"]


def described(value):
    if isinstance(value, tuple):
        return [described(part) for part in value]
    return type(value), np.asarray(value).dtype, repr(np.asarray(value).tolist())


def outcome(metric, truth, pred):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = described(metric(truth, pred))
        except (ValueError, TypeError) as error:
            result = type(error), str(error)
    return result, [(each.category, str(each.message), each.filename) for each in caught]


def check(truth, pred, metrics=SHARES + RATIOS):
    short = [outcome(metric, truth, pred) for metric in metrics]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(short_way, "right_and_wrong", lambda *_: None)
        patch.setattr(short_way, "selection", lambda *_: None)
        patch.setattr(containers, "unwrapped", lambda source: source)
        assert short == [outcome(metric, truth, pred) for metric in metrics]


def test_plain_arrays_take_the_short_way():
    truth, pred = np.array([0, 1, 1]), np.array([0, 1, 0])
    assert short_way.right_and_wrong(truth, pred) == (2, 1)
    assert short_way.selection(truth, pred, 1, "macro").outcomes.fp.tolist() == [1, 0]
    assert short_way.selection(truth, pred, 1, "binary").outcomes.fn.tolist() == [1]


@pytest.mark.parametrize("classes", [1, 2, 3, 16, 17, 300])
@pytest.mark.parametrize(
    "rows", [0, 1, 2, 33, 1024, 1025, short_way.FEW_ROWS, short_way.FEW_ROWS + 1]
)
def test_sizes(rows, classes):
    check(*np.random.default_rng(rows).integers(0, classes, (2, rows)))


def test_rows_split_over_threads():
    truth, pred = np.random.default_rng(0).integers(0, 3, (2, 1_000_003))
    previous = fm.set_num_threads(3)
    try:
        for other in (pred, pred[1:], pred[::-1], pred[:, None], pred.astype("i4")):
            check(truth, other, SHARES)
        check(truth[1:], pred, SHARES)
    finally:
        fm.set_num_threads(previous)


@pytest.mark.parametrize("dtype", DTYPES)
def test_types_and_their_mixtures(dtype):
    rng = np.random.default_rng(1)
    for other in DTYPES:
        for low in (0, -1):  # -1 wraps to the largest value of an unsigned type
            truth, pred = rng.integers(low, 2, (2, 40))
            check(truth.astype(dtype), pred.astype(other))


@pytest.mark.parametrize(
    "values",
    [
        [2**63 - 1, -(2**63), 1, 2**40, -7],
        [2**50, 1],
        [2**53, -(2**53), 1],
        [2**53, 2**53 + 1, 1],
        [0.0, -0.0, 1.0],
        [1.0, 2.0**60],
        [1.0, 1e30],
        [0.5, 1.0],
        [np.nan, 1.0],
        [np.inf, 1.0],
        ["a", "b"],
        [1j, 1],
        [None, 1],
        np.uint8([0, 1, 2, 255]).view(bool),
        np.array([0, 1, "NaT"], "m8[s]"),
    ],
    ids=str,
)
def test_odd_values(values):
    check(*np.asarray(values)[np.random.default_rng(2).integers(0, len(values), (2, 70))])


@pytest.mark.parametrize("pos_label", [2**53 - 1, 2**53, 2**53 + 1, 10**400])
def test_a_positive_label_is_not_rounded(pos_label):
    for first in (2**53 - 1, 2**53):
        check(
            *np.array([[0, 1, 1], [0, 1, 0]]) + first, [partial(fm.f1_score, pos_label=pos_label)]
        )


def test_fields_laid_over_an_integer_change_nothing():
    overlaid = np.dtype(("i4", [("low", "i2"), ("high", "i2")]))
    truth, pred = np.int32([[0, 1, 1, 1], [0, 1, 1, 0]]).view(overlaid)
    assert (fm.accuracy_score(truth, pred), fm.f1_score(truth, pred)) == (0.75, 0.8)


class Subclass(np.ndarray):
    pass


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a[::-1],
        lambda a: a[::2],
        lambda a: a[:, None],
        lambda a: a[None],
        lambda a: a.reshape(-1, 4),
        lambda a: a[:1].reshape(()),
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1),
        lambda a: a.view(Subclass),
        lambda a: np.ma.masked_equal(a, 0),
        lambda a: a.tolist(),
        lambda a: a.tobytes(),
    ],
)
def test_layouts_and_subclasses(form):
    truth, pred = np.random.default_rng(3).integers(0, 2, (2, 64))
    for sides in ((form(truth), form(pred)), (form(truth), pred), (truth, form(pred))):
        check(*sides)


@pytest.mark.parametrize("dtype", ["i8", "u1", "?", "f8", "Int64", "category", "O", "M8[ns]"])
def test_pandas_columns(dtype):
    pd = pytest.importorskip("pandas")
    truth, pred = np.random.default_rng(4).integers(0, 2, (2, 50))
    column = pd.Series(truth, index=np.arange(50)[::-1]).astype(dtype)
    for other in (pd.Series(pred).astype(dtype), pred, pd.Series(pred).shift(), column[1:]):
        check(column, other)


@pytest.mark.parametrize("average", ["binary", "micro", "macro", "weighted", None, "mean"])
@pytest.mark.parametrize("pos_label", [1, 0, 2, True, 1.0, "1", None, [1]], ids=repr)
def test_options(average, pos_label):
    functions = fm.precision_score, fm.recall_score, fm.f1_score, fm.jaccard_score
    metrics = [
        partial(function, average=average, pos_label=pos_label, zero_division=fill)
        for function in (*functions, partial(fm.fbeta_score, beta=0.3))
        for fill in ("warn", 1, np.nan, 2)
    ]
    for sides in ([[0, 0], [0, 0]], [[1, 1], [0, 0]], [[0, 2], [2, 2]], [[0, 1, 1], [2, 1, 0]]):
        check(*np.array(sides), metrics)


@pytest.mark.parametrize("classes", range(10))
def test_one_short_table_sums_as_it_does_in_a_stack(classes):
    stack = np.random.default_rng(classes).random((200, classes))
    assert [total(row) for row in stack] == total(stack).tolist()
