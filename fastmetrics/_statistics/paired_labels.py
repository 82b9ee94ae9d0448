"""Holds a contest between models that predict labels, one a row or several."""

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._base.types import Array
from .._counting.arranged import Arranged
from .._counting.counts import model_axes
from .._counting.labels.batches import tally_matrices
from .._counting.labels.bootstrap import Tabulator, resample
from .._counting.options import Options
from .._counting.table import GROUP, NOTHING, PRED, TRUTH, Table
from .._counting.tallies import Fate, fate_of_cells, tally_cells
from .._formulas.ratios import F1, divide
from .._inputs.column import Column
from .._inputs.labels import position, positions, union, values_of
from .._inputs.spelling import label_from_text
from .._metrics.named import Named
from .._metrics.registry import Basis, Method
from .changes import are_right, label_signatures, measured, of_groups, set_signatures
from .contest_rows import Rows, Rules
from .intervals import closed_interval, grouped_interval, measure_of, resampled_interval
from .paired import Contest, Entrant

_NO_DRAWS = np.empty(0)


def hold_on_labels(rows: Rows, rules: Rules) -> Contest:
    axes, labels, options = model_axes(len(rows.answers)), rows.labels, rules.options
    joint, weighed, models, dropped = _counted(rows, rules)
    places = [_places_in(model, labels) for model in models]
    draws: list[Array] | Array = [_NO_DRAWS] * len(models)
    if rows.groups is None:
        # The order of the cells decides what a seed draws. NOTHING comes last, as in a report.
        order = np.lexsort([joint[axis] % (labels.size + 1) for axis in [TRUTH, *axes][::-1]])
        draws = _draws(joint := joint.where(order), models, places, rules)
    entrants = {}
    for at, name in enumerate(rows.answers):
        pred, own = joint[axes[at]], places[at][:-1]
        cells = joint if rows.groups is None else weighed
        seen = label_signatures(cells[TRUTH], cells[axes[at]], models[at], places[at], rules)
        if rows.groups is not None:
            seen = of_groups(seen, cells.amounts, cells[GROUP], joint[GROUP])
        entrants[name] = _entrant(
            name, models[at], seen, pred == joint[TRUTH], own, draws[at], rules
        )
        if options.entities:
            alone = _without_spans_of_others(models[at])
            interval, _ = grouped_interval(rules.named, alone, None, rules.resampling.confidence)
            entrants[name] = entrants[name]._replace(interval=interval)
    in_truth = np.bincount(joint[TRUTH], minlength=labels.size) > 0
    if (non_class := options.place_of_non_class(labels)) is not None:
        in_truth[non_class] = False
    return Contest(
        rules.named,
        rules.resampling.confidence,
        labels,
        in_truth & (not rules.marks),
        joint.amounts,
        entrants,
        dropped,
        groups=joint.codes.get(GROUP),
        effective_rows=_effective_rows(joint, rules.named),
    )


def _counted(rows: Rows, rules: Rules) -> tuple[Table, Table, list[Arranged], int]:
    """The joint cells that count, by number and by weight; each model's counts; and the number of
    rows that were dropped."""
    axes, labels = model_axes(len(rows.answers)), rows.labels
    options = _with_named_class(rules, labels)
    codes = {TRUTH: rows.truth, **dict(zip(axes, rows.answers.values(), strict=True))}
    codes |= {} if rows.groups is None else {GROUP: rows.groups}

    def summed(amounts: Array | None) -> Table:
        table = Table.of_rows(codes, amounts)
        return Table(table.codes, {(TRUTH, *axes): labels}, table.amounts)

    joint, kind = summed(rows.amounts.counts), rows.amounts.kind
    weighed = None if kind == "none" else summed(rows.amounts.weights)
    fates = fate_of_cells(joint, options, rules.missing)
    dropped, models = int(joint.amounts[fates == Fate.DROPPED].sum()), []
    for axis in axes:
        weights = weighed and _of_one_model(weighed, axis, fates)
        tally = tally_cells(
            _of_one_model(joint, axis, fates), weights, kind, options, rules.missing
        )
        models.append(Arranged(tally.compact(options), options).check_filled())
    joint = joint.where(fates < Fate.DROPPED)
    if weighed is None:
        return joint, joint, models, dropped
    kept = fate_of_cells(weighed, options, rules.missing) < Fate.DROPPED
    return joint, weighed.where(kept), models, dropped


def _with_named_class(rules: Rules, labels: Array) -> Options:
    """The class in a metric's name stays a class in rows that lack it, as a binary one does."""
    options, written = rules.options, rules.named.label
    if written is None or (at := position(labels, label_from_text(written, labels))) < 0:
        return options
    return options._replace(labels=union([options.labels, labels[at : at + 1]])[0])


def makes_no_mistake(rows: Rows, rules: Rules, name: str) -> bool:
    """Whether the model has no miss and no false alarm in the classes that are measured."""
    if rows.multilabel:
        model = _counted_sets(rows, rules, name)
    else:
        try:
            (model,) = _counted(rows._replace(answers={name: rows.answers[name]}), rules)[2]
        except UndefinedMetricError:
            return True
    counts = model.counts.at(rules.named.places(model, rules.pos_label))
    return not (counts.fp.any() or counts.fn.any())


def _without_spans_of_others(model: Arranged) -> Arranged:
    """What only another model took for an entity keeps the pairs on the same sentences, but must
    not move this model's own interval."""
    cells, options = model.tally.cells, model.options
    if (nothing := options.place_of_non_class(cells.labels)) is None:
        return model
    own = cells.where((cells[TRUTH] != nothing) | (cells[PRED] != nothing))
    return Arranged(
        tally_cells(own, None, "none", options).compact(options), options
    ).check_filled()


def _effective_rows(joint: Table, named: Named) -> float:
    """Where classes count equally, a row weighs the inverse of its class's size."""
    if named.average != "macro" and named.metric.basis is not Basis.CLASSES:
        return np.inf
    sizes = np.bincount(joint[TRUTH], joint.amounts)
    weights = 1 / sizes[sizes > 0]
    return float(weights.sum() ** 2 / (weights**3).sum())


def _counted_sets(rows: Rows, rules: Rules, name: str) -> Arranged:
    assert rows.groups is not None
    keys, answer = {GROUP: Column("groups", rows.groups)}, rows.answers[name]
    tally, options = tally_matrices(rows.truth, answer, rows.amounts, rules.options, keys)
    # A group must have the same code in every slice.
    tally = tally.map(lambda table: table.with_axis(GROUP, table.values_on(GROUP)[table[GROUP]]))
    return Arranged(tally, options).check_filled()


def hold_on_label_sets(rows: Rows, rules: Rules) -> Contest:
    assert rows.groups is not None
    entrants = {}
    for name, answer in rows.answers.items():
        model = _counted_sets(rows, rules, name)
        places = positions(model.labels, model.tally.cells.labels)  # by column
        own = measured(model, rules)[places]
        right = are_right(rows.truth, answer, None if own.all() else np.flatnonzero(own))
        seen = set_signatures(rows.truth, answer, model, places, rules)
        seen = of_groups(seen, rows.amounts.weights, rows.groups, rows.groups)
        entrant = _entrant(name, model, seen, right, slice(None), _NO_DRAWS, rules)
        exact = rules.named.metric.interval is Method.SHARE_OF_ROWS and rows.amounts.kind == "none"
        entrants[name] = entrant._replace(is_share_of_rows=exact and rows.independent)
    named, confidence = rules.named, rules.resampling.confidence
    in_truth = model.counts.support > 0
    return Contest(
        named, confidence, model.labels, in_truth, rows.counts, entrants, groups=rows.groups
    )


def _entrant(
    name: str,
    model: Arranged,
    pred: Array,
    right: Array,
    places: Array | slice,
    draws: Array,
    rules: Rules,
) -> Entrant:
    named, pos_label, confidence, spread = (
        rules.named,
        rules.pos_label,
        rules.resampling.confidence,
        None,
    )
    if model.grouped:
        interval, spread = grouped_interval(named, model, pos_label, confidence)
    else:
        closed = closed_interval(named, model, pos_label, confidence)
        interval = closed or resampled_interval(named, model, pos_label, draws, confidence)
    if np.isnan(interval.value):
        raise UndefinedMetricError(
            f"{named.name} is undefined for {shown(name)}, so it cannot be ranked"
        )
    f1, is_share = (
        divide(*F1.parts(model.counts.at(places))),
        named.method(model) is Method.SHARE_OF_ROWS,
    )
    return Entrant(pred, right, f1, model.numbers.n_unanswered, interval, draws, is_share, spread)


def _draws(joint: Table, models: list[Arranged], places: list[Array], rules: Rules) -> Array:
    tabulators = [
        Tabulator(model.labels, own[joint[TRUTH]], own[joint[axis]])
        for model, own, axis in zip(models, places, model_axes(len(models)), strict=True)
    ]
    measures = [measure_of(rules.named, model, rules.pos_label) for model in models]

    def measure(drawn: Array) -> Array:
        return np.array(
            [m(tabulate(drawn)) for m, tabulate in zip(measures, tabulators, strict=True)]
        )

    width, (_, resamples, seed) = joint.labels.size + rules.options.labels.size, rules.resampling
    return resample(joint.amounts, measure, resamples, seed, width)


def _of_one_model(joint: Table, axis: str, fates: Array) -> Table:
    """A row that is dropped for any model is dropped for all."""
    pred = np.where(fates == Fate.DROPPED, NOTHING, joint[axis])
    codes = {TRUTH: joint[TRUTH], PRED: pred}
    codes |= {GROUP: joint[GROUP]} if GROUP in joint.codes else {}
    return Table(codes, {(TRUTH, PRED): joint.labels}, joint.amounts).merged()


def _places_in(model: Arranged, labels: Array) -> Array:
    """Where each label is among the model's, and last where NOTHING is."""
    own = {label: place for place, label in enumerate(values_of(model.labels))}
    return np.array([own.get(label, -1) for label in [*values_of(labels), None]])
