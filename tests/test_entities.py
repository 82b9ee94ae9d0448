"""`fastmetrics.entities`: seqeval is the oracle, except where it is wrong."""

import inspect
import itertools
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import seqeval.metrics
import seqeval.scheme
from sklearn.exceptions import UndefinedMetricWarning
from support import SHARED, needs_shared

import fastmetrics as fm
from fastmetrics import _core, entities
from fastmetrics._counting.labels.entities import entity_rows
from fastmetrics._inputs.schemes import steps_of
from fastmetrics._inputs.tags import Rule, read_sentences

PREFIXES = {
    None: "BIESO",
    "IOB1": "BIO",
    "IOB2": "BIO",
    "IOE1": "IEO",
    "IOE2": "IEO",
    "IOBES": "BIESO",
    "BILOU": "BILUO",
}
SCHEMES = list(PREFIXES)[1:]
SCORES = ["precision_score", "recall_score", "f1_score"]
TAGS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
TRUTH = [["B-PER", "I-PER", "O", "B-LOC"], [], ["O", "B-LOC", "I-LOC"], ["B-PER"]]
PRED = [["B-PER", "I-PER", "O", "B-PER"], [], ["O", "B-LOC", "O"], ["B-PER"]]
MATRIX = [[0, 1, 1], [0, 2, 0], [1, 0, 0]]  # LOC, PER, none


class MendedIOE1(seqeval.scheme.IOE1):
    """seqeval's, except that E may start an entity after any tag."""

    start_patterns = seqeval.scheme.IOE1.start_patterns | {
        (seqeval.scheme.Prefix.ANY, seqeval.scheme.Prefix.E, seqeval.scheme.Tag.ANY)
    }


def their_scheme(name):
    return MendedIOE1 if name == "IOE1" else getattr(seqeval.scheme, name)


def random_tags(rng, prefixes, suffix=False, sentences=5):
    """Tags drawn with no regard for order, and a copy with some of them drawn again."""
    types = ["PER", "creative-work", "a_very_long_type_name", ""][: rng.integers(1, 5)]
    pairs = [(p, kind * (p != "O")) for p in prefixes for kind in types]
    pool = np.array(["-".join(filter(None, pair[:: -1 if suffix else 1])) for pair in pairs])
    truth = [rng.choice(pool, rng.integers(9)) for _ in range(rng.integers(1, sentences + 1))]
    noise = rng.choice([0.1, 0.4, 1])
    pred = [np.where(rng.random(t.size) < noise, rng.choice(pool, t.size), t) for t in truth]
    return [t.tolist() for t in truth], [p.tolist() for p in pred]


def outcome(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*arguments, **options), {each.category for each in caught}


def closely(wanted):
    if isinstance(wanted, dict):
        return {key: closely(value) for key, value in wanted.items()}
    return wanted if isinstance(wanted, str) else pytest.approx(wanted, rel=1e-15, abs=0)


@pytest.mark.parametrize(("right", "found", "true", "digits"), [(1, 1, 79, 2), (1, 10, 22, 3)])
def test_a_tie_prints_as_in_seqeval_and_the_value_is_that_of_the_counts(right, found, true, digits):
    t = [["B-X"] * true + ["O"] * (found - right)]
    p = [["O"] * (true - right) + ["B-X"] * found]
    text, value = entities.classification_report(t, p, digits), 2 * right / (found + true)
    assert text == seqeval.metrics.classification_report(t, p, digits)
    assert text.split()[-2] != f"{value:.{digits}f}"
    assert entities.f1_score(t, p) == entities.confusion(t, p).score("f1_micro") == value
    assert entities.classification_report(t, p, output_dict=True)["X"]["f1-score"] == value


@pytest.mark.parametrize("scheme", PREFIXES)
@pytest.mark.parametrize("suffix", [False, True])
def test_agrees_with_seqeval(scheme, suffix):
    rng, compared = np.random.default_rng([list(PREFIXES).index(scheme), suffix]), 0
    for trial in range(24):
        t, p = random_tags(rng, PREFIXES[scheme], suffix, 5 if trial else 100)
        ours = {"suffix": suffix, "zero_division": ["warn", 0, 1][trial % 3]}
        ours |= {"mode": "strict", "scheme": scheme} if scheme else {}
        theirs = ours | ({"scheme": their_scheme(scheme)} if scheme else {})
        if not len(outcome(seqeval.metrics.f1_score, t, p, average=None, **theirs)[0]):
            continue  # with no entity at all, seqeval gives NaN or fails
        calls = [(name, {"average": a}) for name in SCORES for a in ("micro", "macro", "weighted")]
        calls += [(name, {"average": None}) for name in SCORES]
        calls += [("classification_report", {"digits": [2, 4, 0, 14][trial % 4]})]
        calls += [("classification_report", {"output_dict": True})]
        for name, options in calls:
            found = outcome(getattr(entities, name), t, p, **options, **ours)
            wanted = outcome(getattr(seqeval.metrics, name), t, p, **options, **theirs)
            assert found == (closely(wanted[0]), wanted[1]), f"{name} {options} {t} {p}"
        assert entities.accuracy_score(t, p) == seqeval.metrics.accuracy_score(t, p)
        compared += 1
    assert compared > 15


def types_by_sentence(sentences, rule):
    side = read_sentences(sentences, "y_true")
    rows = entity_rows(side, [], rule)
    return list(zip(rows.sentences.tolist(), rows.truth.decoded().tolist(), strict=True))


@pytest.mark.parametrize("scheme", PREFIXES)
def test_every_short_sentence_has_seqevals_entities(scheme):
    pool = ["O", *(f"{p}-{kind}" for p in PREFIXES[scheme][:-1] for kind in "XY")]
    sentences = [list(each) for each in itertools.product(pool, repeat=4)]
    if scheme:
        found = seqeval.scheme.Entities(sentences, their_scheme(scheme)).entities
        spans = [[(e.tag, e.start, e.end) for e in each] for each in found]
    else:
        found = map(seqeval.metrics.sequence_labeling.get_entities, sentences)
        spans = [[(kind, first, last + 1) for kind, first, last in each] for each in found]
    side = read_sentences(sentences, "y_true")
    table = [("OBIELSUM".index(tag[0]), ord(tag[-1])) for tag in side.tags.entries]
    ours = _core.find_spans(side.tags.values, side.starts, table, steps_of(scheme or ""))
    assert ours.tolist() == [
        [n, 4 * n + begin, 4 * n + end, ord(kind)]
        for n, each in enumerate(spans)
        for kind, begin, end in each
    ]


def written_in(scheme, pieces):
    """The tags of (type, length) pieces, where the type None is outside."""
    tags, kinds = [], [None, *(kind for kind, _ in pieces), None]
    for before, (kind, length), after in zip(kinds, pieces, kinds[2:], strict=False):
        own = ["I"] * length
        if scheme in ("IOB2", "IOBES", "BILOU") or (scheme == "IOB1" and before == kind):
            own[0] = "B"
        if scheme in ("IOE2", "IOBES", "BILOU") or (scheme == "IOE1" and after == kind):
            own[-1] = "L" if scheme == "BILOU" else "E"
        if length == 1 and scheme in ("IOBES", "BILOU"):
            own[0] = "U" if scheme == "BILOU" else "S"
        tags += [f"{prefix}-{kind}" if kind else "O" for prefix in own]
    return tags


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("strict", [False, True])
def test_well_formed_tags_give_back_their_entities(scheme, strict):
    every = list(itertools.product(itertools.product([None, "X", "Y"], [1, 2, 3]), repeat=3))
    wanted = [(n, kind) for n, pieces in enumerate(every) for kind, _ in pieces if kind]
    sentences = [written_in(scheme, pieces) for pieces in every]
    assert types_by_sentence(sentences, Rule(scheme * strict)) == wanted


@pytest.mark.parametrize("name", [*SCORES, "accuracy_score", "classification_report"])
def test_signatures_are_seqevals(name):
    def shape(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert shape(entities) == shape(seqeval.metrics)


@needs_shared
@pytest.mark.parametrize(
    ("team", "published", "found", "right", "strict"),
    [
        ("arcada", 39.98, 787, 373, 0.399786),
        ("spinningbytes", 40.78, 824, 388, 0.413055),
        ("uh_ritual", 41.86, 617, 355, 0.418632),
    ],
)
def test_wnut17(team, published, found, right, strict):
    def read(name):
        lines = (SHARED / "data" / "wnut17" / f"{name}.txt").read_text("utf-8").splitlines()
        runs = itertools.groupby(map(str.split, lines), bool)
        return [[words[-1] for words in run] for filled, run in runs if filled]

    t, p = read("gold"), read(team)
    assert round(100 * entities.f1_score(t, p), 2) == published
    assert entities.precision_score(t, p) == right / found
    assert entities.recall_score(t, p) == right / 1079
    assert round(entities.f1_score(t, p, mode="strict", scheme="IOB2"), 6) == strict
    assert entities.classification_report(t, p, 4) == seqeval.metrics.classification_report(t, p, 4)
    interval = entities.confusion(t, p).interval("f1_micro")
    assert round(100 * interval.value, 2) == published
    assert 0.02 < interval.value - interval.low < 0.05


# Where seqeval is wrong, or says nothing.


@pytest.mark.parametrize(
    ("t", "p", "options", "right"),
    [
        ("E-X I-X", "O I-X", {"mode": "strict", "scheme": seqeval.scheme.IOE1}, 2 / 3),
        ("U-X U-X", "U-X O", {}, 2 / 3),
        ("B-X L-X B-X L-X", "O O B-X L-X", {}, 2 / 3),
        ("B-X I-X", "I-X I-X", {"mode": "strict", "zero_division": 0}, 0),
        ("B-A-", "B-A", {"mode": "strict", "scheme": seqeval.scheme.IOB2}, 0),
        ("B_art-work", "B_net-work", {}, 0),
    ],
)
def test_values_that_seqeval_has_wrong(t, p, options, right):
    t, p = [t.split()], [p.split()]
    assert entities.f1_score(t, p, **options) == pytest.approx(right)
    assert outcome(seqeval.metrics.f1_score, t, p, **options)[0] != pytest.approx(right)


@pytest.mark.parametrize("tags", ["B-X M-X E-X S-X", "B_X I_X O B_Y", "B-X . I-X O-O", "B I O B"])
def test_other_spellings_keep_seqevals_value(tags):
    t, p = [tags.split()], [[*tags.split()[:-1], "S-Z"]]
    assert 0 < entities.f1_score(t, p, mode="lenient") < 1
    ours, theirs = (
        outcome(each.classification_report, t, p, 6)[0] for each in (entities, seqeval.metrics)
    )
    assert ours == theirs


def test_an_underscore_before_a_suffix_stays_in_the_type():
    t, p = [["X_B", "X_I", "X-B"]], [["X_B", "X_I", "X_B"]]
    options = {"suffix": True, "mode": "strict", "scheme": seqeval.scheme.IOB2, "zero_division": 0}
    wanted = seqeval.metrics.classification_report(t, p, **options)
    assert entities.classification_report(t, p, **options) == wanted


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_weight_repeats_its_sentence(scale):
    weights = np.array([3, 1, 2, 0])
    t, p = (
        [s for s, n in zip(side, weights, strict=True) for _ in range(n)] for side in (TRUTH, PRED)
    )
    found = entities.classification_report(
        TRUTH, PRED, output_dict=True, sample_weight=weights * scale
    )
    wanted = seqeval.metrics.classification_report(t, p, output_dict=True)
    assert found == closely(
        {name: row | {"support": row["support"] * scale} for name, row in wanted.items()}
    )


def test_a_scheme_without_strict_mode_is_lenient_and_warns():
    with pytest.warns(UserWarning, match="mode='strict'") as caught:
        assert entities.f1_score([["B-X"]], [["I-X"]], scheme="IOB2") == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("scheme", ["IOB2", "IOE2", "IOBES", "BILOU"])
def test_strict_mode_tells_the_scheme_from_the_truth(scheme):
    t, p = random_tags(np.random.default_rng(3), PREFIXES[scheme], sentences=200)
    wanted = seqeval.metrics.classification_report(t, p, mode="strict", zero_division=0)
    for given in (None, scheme.lower(), getattr(seqeval.scheme, scheme)):
        options = {"mode": "strict", "scheme": given, "zero_division": 0}
        assert entities.classification_report(t, p, **options) == wanted
    assert entities.f1_score([["S-X", "O"]], [["S-X", "B-X"]], mode="strict") == 1
    assert entities.f1_score([["O"]], [["U-X"]], mode="strict") == 0


@pytest.mark.parametrize("mode", [None, "strict"])
@pytest.mark.parametrize("sentences", [[["O", "O"]], [[]]])
def test_no_entity_at_all(mode, sentences):
    for name, average in itertools.product(SCORES, ("micro", "macro", "weighted")):
        score = getattr(entities, name)
        with pytest.warns(UndefinedMetricWarning, match="neither side has an entity"):
            assert score(sentences, sentences, average=average, mode=mode) == 0
        assert score(sentences, sentences, average=average, mode=mode, zero_division=1) == 1
    report = entities.classification_report(sentences, sentences, mode=mode, zero_division=0)
    assert report.split()[-6:] == ["weighted", "avg", "0.00", "0.00", "0.00", "0"]
    assert entities.confusion(sentences, sentences, mode=mode).n_samples == 0


@pytest.mark.parametrize(
    ("t", "p", "options", "message"),
    [
        ([["O"], ["O"]], [["O"], ["O", "O"]], {}, r"sentence 1 .* has 1 tag in y_true, but 2"),
        ([["O"], ["O"]], [["O", "O"]], {}, "y_true has 2 sentences, but y_pred has 1"),
        (["B-X", "O"], ["B-X", "O"], {}, r"for one sentence, pass \[y_true\]"),
        ([["O"], None], [["O"], ["O"]], {}, r"sentence 1 .* is None"),
        ([["O"], ["ORG"]], [["O"], ["O"]], {}, r"y_true has 'ORG' in sentence 1 .* neither 'O'"),
        ([["O"]], [["[PAD]"]], {}, r"y_pred has '\[PAD\]'"),
        ([["O"]], [[""]], {}, "a tag is missing"),
        ([["O"]], [[None]], {}, "a tag is missing"),
        ([["O", "O"]], [["O", ["O"]]], {}, "sentence 0"),
        ([[0, 1]], [[0, 1]], {}, "confusion reads ids, given tags="),
        ([["PER-B"]], [["O"]], {}, "set suffix to True"),
        ([["B-PER"]], [["O"]], {"suffix": True}, "set suffix to False"),
        ([["B-(none)"]], [["O"]], {}, "stands for no entity"),
        ([["B-X"]], [["S-X"]], {"mode": "strict"}, "IOB2 has only the prefixes B, I, O"),
        ([["I-X"]], [["I-X"]], {"mode": "strict"}, r"prefixes in y_true \(I\) do not tell"),
        ([["O"]], [["O"]], {"mode": "Strict"}, "mode must be one of"),
        ([["O"]], [["O"]], {"mode": "strict", "scheme": "BIO2"}, "scheme must be one of IOB1"),
        ([["O"]], [["O"]], {"average": "binary"}, "average must be one of"),
        ([["O"]], [["O"]], {"zero_division": "0"}, "zero_division must be"),
        ([["O"]], [["O"]], {"sample_weight": [1, 1]}, "each of the 1 sentence"),
        ([["O"]], [["O"]], {"sample_weight": [np.nan]}, "must be finite"),
        ([], [], {}, "no sentence"),
        ("O", "O", {}, "must be a list of sentences"),
        (pd.DataFrame({"a": [["O"]]}), [["O"]], {}, "must be a list of sentences"),
    ],
)
def test_refusals(t, p, options, message):
    with pytest.raises(ValueError, match=message):
        entities.f1_score(t, p, **options)


def test_accuracy_is_of_tokens():
    flat = [list(itertools.chain(*side)) for side in (TRUTH, PRED)]
    assert entities.accuracy_score(TRUTH, PRED) == entities.accuracy_score(*flat) == 6 / 8
    assert entities.accuracy_score([[1, 2], [3]], [[1, 2], [4]]) == 2 / 3
    for t, p in [
        ([["O"], ["O", "O"]], [["O", "O"], ["O"]]),
        (["O", "O"], ["O"]),
        ([["O"]], [[0]]),
        ([["O"]], [[None]]),
        ([[]], [[]]),
    ]:
        with pytest.raises(ValueError, match="y_pred"):
            entities.accuracy_score(t, p)


# Containers, ids and logits.

TEXT_LISTS = pa.list_(pa.string())
CONTAINERS = {
    "tuples": lambda s: tuple(map(tuple, s)),
    "arrays": lambda s: [np.array(each, str) for each in s],
    "object array": lambda s: np.array(s, object),
    "pandas": lambda s: pd.Series(s, index=range(len(s), 0, -1)),
    "pandas from arrow": lambda s: pa.array(s).to_pandas(),
    "pandas on arrow": lambda s: pd.Series(s, dtype=pd.ArrowDtype(TEXT_LISTS)),
    "pandas groups": lambda s: [pd.Series(each, dtype="str") for each in s],
    "arrow slice": lambda s: pa.array([["B-X"], *s, ["B-X"]])[1:-1],
    "arrow chunks": lambda s: pa.chunked_array([s[:1], [], s[1:]], pa.large_list(pa.string())),
    "arrow dictionary": lambda s: pa.array(s, pa.list_(pa.dictionary(pa.int8(), pa.string()))),
    "polars": pl.Series,
    "polars slice": lambda s: pl.Series([["B-X"], *s])[1:],
    "polars enum": lambda s: pl.Series(s).cast(pl.List(pl.Enum([*TAGS, "unused"]))),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_containers(container):
    for t, p in [(container(TRUTH), PRED), (container(TRUTH), container(PRED))]:
        counts = entities.confusion(t, p)
        assert (counts.labels, counts.matrix().tolist()) == (["LOC", "PER", "(none)"], MATRIX)
        assert entities.accuracy_score(t, p) == 6 / 8


@pytest.mark.parametrize("container", [pa.array, pl.Series, pd.Series])
def test_nulls_in_list_columns(container):
    for column in ([["O"], None], [["O"], [None]]):
        with pytest.raises(ValueError, match=r"y_pred .* sentence 1 "):
            entities.confusion([["O"], ["O"]], container(column))


def padded():
    """Ids as a tokenizer leaves them: -100 first, after every word, and to the end."""
    truth = np.full((len(TRUTH), 10), -100)
    pred = np.random.default_rng(0).integers(len(TAGS), size=truth.shape)
    for ids, side in ((truth, TRUTH), (pred, PRED)):
        for row, sentence in zip(ids, side, strict=True):
            row[1 : 1 + 2 * len(sentence) : 2] = list(map(TAGS.index, sentence))
    logits = np.eye(len(TAGS), dtype=np.float32)[pred]
    logits[truth == -100] = np.nan
    return truth, pred, logits


@pytest.mark.parametrize(
    "tags",
    [TAGS, np.array(TAGS), dict(enumerate(TAGS)), {str(n): TAGS[n] for n in (4, 0, 3, 1, 2)}],
)
def test_ids_and_logits(tags):
    truth, pred, logits = padded()
    fixed = pl.Series(truth.tolist(), dtype=pl.Array(pl.Int64, 10))
    for t in (truth, truth.tolist(), truth.astype("f4"), pa.array(truth.tolist()), fixed):
        for p in (
            *(pred, pred.tolist(), np.asfortranarray(pred), np.array(TAGS)[pred]),
            *(np.where(truth < 0, -1, pred), logits, logits.tolist(), logits.astype("f2")),
        ):
            assert entities.confusion(t, p, tags=tags, ignore=-100).matrix().tolist() == MATRIX


def test_ids_far_apart_unused_tags_and_an_ignored_tag():
    names = {10: "O", 500: "B-X", 7: "[PAD]"}
    counts = entities.confusion([[500, 10], [500]], [[500, 500], [10]], tags=names)
    assert counts.matrix().tolist() == [[1, 1], [1, 0]]
    t, p = [["B-X", "[PAD]", "I-X"]], [["B-X", "O", "I-X"]]
    assert entities.confusion(t, p, ignore="[PAD]").matrix().tolist() == [[1]]
    ids = [[500, 7, 10]], [[500, 500, 10]]
    for ignore in (7, "[PAD]"):
        assert entities.confusion(*ids, tags=names, ignore=ignore).matrix().tolist() == [[1]]


def test_predicted_padding_is_outside():
    t, p = [[2, 3, 2, 1, 0]], [[2, 3, 0, 0, 2]]
    for padding, ignore in (("[PAD]", 0), ("[PAD]", "[PAD]"), ("O", 0)):
        tags = [padding, "O", "B-X", "I-X"]
        for sides in ((t, p), (t, np.eye(4)[p])):
            found = entities.confusion(*sides, tags=tags, ignore=ignore)
            assert found.matrix().tolist() == [[1, 1], [0, 0]]
    found = entities.confusion([["B-X", "B-X", "X"]], [["B-X", "X", "B-X"]], ignore="X")
    assert found.matrix().tolist() == [[1, 1], [0, 0]]


def test_tied_logits_go_to_the_first_tag():
    logits = [[[-np.inf, 2, 2, 0, 2]]]
    assert entities.confusion([[1]], logits, tags=TAGS).matrix().tolist() == [[1]]


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (2, 4)])
def test_a_batch_with_no_counted_token(shape):
    logits = np.full((*shape, len(TAGS)), np.nan)
    assert entities.confusion(np.full(shape, -100), logits, tags=TAGS, ignore=-100).n_samples == 0


@pytest.mark.heavy
def test_tensors():
    torch = pytest.importorskip("torch")
    truth, pred, logits = map(torch.tensor, padded())
    for p in (pred, list(pred), logits.bfloat16(), logits.requires_grad_()):
        assert entities.confusion(truth, p, tags=TAGS, ignore=-100).matrix().tolist() == MATRIX


def test_refusals_of_ids_and_logits():
    truth, pred, logits = padded()
    holed = logits.copy()
    holed[2, 3, 4] = np.nan
    for p, options, message in [
        (pred, {"ignore": None}, "y_true has -100 in sentence 0 .* pass ignore=-100"),
        (pred + 1, {}, "y_pred has 5 in sentence 0 .* not one of the 5 ids"),
        (pred - 1, {}, "y_pred has -1 in sentence 0"),
        (pred / 2, {}, "y_pred has 1.5 in sentence 0"),
        (pred[:, :-1], {}, "has 10 tags in y_true, but 9"),
        (pred, {"tags": None}, "given tags="),
        (pred, {"tags": {tag: n for n, tag in enumerate(TAGS)}}, "as id2label does"),
        (pred, {"tags": [f"LABEL_{n}" for n in range(5)]}, "'LABEL_3' .* neither 'O'"),
        (pred, {"ignore": "-100"}, "ignore must be an id too"),
        (pred, {"ignore": [-100]}, "one id or one tag"),
        (pred, {"ignore": 0}, "ignore=0 would take out every token with the tag 'O'"),
        (pred, {"ignore": "O"}, "hides spurious entities"),
        (logits, {"tags": dict(enumerate(TAGS, 1))}, "ids 0 to 4, but tags has the ids 1 to 5"),
        ([logits[0], None], {}, "logits for sentences of several lengths"),
        ([logits[0], logits[1, :3]], {}, "logits for sentences of several lengths"),
        ((logits, logits[..., :2]), {}, r"as y_pred\[0\]"),
        (holed, {}, "NaN among the logits of 1 counted token, the first in sentence 2"),
        (logits, {"tags": None}, "no tags were given"),
        (logits.transpose(0, 2, 1), {}, "logits for 10 tags on the last axis, but tags has 5"),
        (logits[:, :-1], {}, "has 10 tags in y_true, but 9"),
    ]:
        with pytest.raises(ValueError, match=message):
            entities.confusion(truth, p, **{"tags": TAGS, "ignore": -100} | options)


# The table.


def test_rows_line_up_the_spans_of_all_sides():
    sides = [[["B-X", "I-X"], ["B-Y"]], [["B-X", "O"], ["B-X"]], [["B-Y", "I-Y"], ["O"]]]
    truth, *others = (read_sentences(side, "side") for side in sides)
    rows = entity_rows(truth, others, Rule())
    assert rows.sentences.tolist() == [0, 0, 1]
    assert [column.decoded().tolist() for column in (rows.truth, *rows.predictions)] == [
        ["(none)", "X", "Y"],
        ["X", "(none)", "X"],
        ["(none)", "Y", "(none)"],
    ]


def test_strings_of_any_kind():
    for kind in ("人名", "x" * 40, "a\0", "\ud800", "two words"):
        t, p = [[f"B-{kind}", "O", np.str_(f"B-{kind}")]], [[f"B-{kind}", np.str_("O"), "O"]]
        counts = entities.confusion(t, p)
        assert (set(counts.labels), counts.score("recall_micro")) == ({kind, "(none)"}, 0.5)


def test_many_types():
    t = [[f"B-{n}", f"I-{n}"] for n in range(300)]
    assert entities.recall_score(t, [*t[:-3], *t[:3]], average="macro") == pytest.approx(0.99)


def test_batches_add_up_to_the_whole(tmp_path):
    t, p = random_tags(np.random.default_rng(5), "BIO", sentences=400)
    t, p = [["O"], *t], [["O"], *p]
    whole = entities.confusion(t, p)
    cuts = itertools.pairwise([0, 1, 20, 21, 60, len(t)])
    total = sum(entities.confusion(t[a:b], p[a:b]) for a, b in cuts)
    total.save(tmp_path / "counts.json")
    for counts in (
        total,
        fm.Confusion.load(tmp_path / "counts.json"),
        pickle.loads(pickle.dumps(total)),
    ):
        assert counts.matrix().tolist() == whole.matrix().tolist()
        for average in ("micro", "macro", "weighted"):
            wanted = seqeval.metrics.f1_score(t, p, average=average)
            assert counts.score(f"f1_{average}") == pytest.approx(wanted)
        found, wanted = counts.interval("f1_micro"), whole.interval("f1_micro")
        assert (found.low, found.high) == pytest.approx((wanted.low, wanted.high))


def test_the_scan_checks_what_it_indexes_with():
    codes, starts, steps = np.array([0, 1], "u4"), np.array([0, 2]), steps_of("")
    assert _core.find_spans(codes, starts, [(1, 7), (2, 7)], steps).tolist() == [[0, 0, 2, 7]]
    for bad_starts in ([0, 3], [-1, 2], [2, 0], [0, 2, 0, 2]):
        with pytest.raises(_core.Unreadable):
            _core.find_spans(codes, np.array(bad_starts), [(1, 0), (1, 0)], steps)
    with pytest.raises(_core.Unreadable):
        _core.find_spans(codes, starts, [(1, 0)], steps)
    with pytest.raises(ValueError, match="role"):
        _core.find_spans(codes, starts, [(1, 0), (8, 0)], steps)
