"""The paired test of models that predict labels, one a row or several."""

from dataclasses import replace

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._base.types import Array
from .._counting.counts import ROW, Counts, model_axes
from .._counting.labels.batches import tally_matrices
from .._counting.labels.bootstrap import Tabulator, resample, without_one_row
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.runs import by_model
from .._counting.table import GROUP, NOTHING, PRED, TRUTH, Table, sum_by
from .._counting.tallies import RowStatus, as_slice, status_of_cells, tally_cells
from .._formulas.ratios import F1, divide
from .._inputs.labels import position, positions, union, values_of
from .._inputs.spelling import label_from_text
from .._inputs.targets import LabelSets, Target
from .._metrics.registry import Basis, Method
from .._metrics.specs import MetricSpec
from .changes import are_right, label_signatures, measured, of_groups, set_signatures
from .estimate import estimate
from .intervals import Resampling, measure_of
from .paired import ModelResult, PairedTest
from .sample_sizes import rows_behind

_NO_DRAWS = np.empty(0)


def paired_on_labels(counts: Counts, spec: MetricSpec, resampling: Resampling) -> PairedTest:
    axes, options = model_axes(len(counts.models)), counts.options
    joint, weighed, models, dropped = _counted(counts, spec)
    labels, grouped = joint.labels, GROUP in joint.codes
    indices = [_indices_in(model, labels) for model in models]
    draws: list[Array | None] = [_NO_DRAWS] * len(models)
    if not grouped:
        # The order of the cells decides what a seed draws. NOTHING comes last, as in a report.
        order = np.lexsort([joint[axis] % (labels.size + 1) for axis in [TRUTH, *axes][::-1]])
        joint = joint.where(order)
        width = labels.size + options.labels.size
        draws = _draws(joint, models, indices, _lone_runs(counts), spec, resampling, width)
    results, cells = {}, weighed if grouped else joint
    for at, name in enumerate(counts.models):
        right, own = joint[axes[at]] == joint[TRUTH], indices[at][:-1]
        seen = label_signatures(cells[TRUTH], cells[axes[at]], models[at], indices[at], spec)
        if grouped:
            seen = of_groups(seen, cells.amounts, cells[GROUP], joint[GROUP])
        results[name] = _result(name, models[at], seen, right, own, draws[at], spec, resampling)
        if counts.runs and not grouped:
            deviations = _deviations(joint, axes[at], models[at], indices[at], spec)
            results[name] = results[name]._replace(deviations=deviations)
        if options.entities:
            alone = _without_spans_of_others(models[at])
            (found,) = estimate([spec], alone, resampling=resampling)
            results[name] = results[name]._replace(interval=found.interval())
    in_truth = np.bincount(joint[TRUTH], minlength=labels.size) > 0
    if (non_class := options.index_of_non_class(labels)) is not None:
        in_truth[non_class] = False
    return PairedTest(
        spec,
        resampling.confidence,
        labels,
        in_truth & options.task.has_classes,
        joint.amounts,
        results,
        dropped,
        groups=joint.codes.get(GROUP),
        effective_rows=_effective_rows(joint, spec),
    )


def _counted(counts: Counts, spec: MetricSpec) -> tuple[Table, Table, list[OrderedCounts], int]:
    """The joint cells that count, by number and by weight; each model's counts; and the number of
    rows that were dropped."""
    rows, axes, missing = counts.joint, model_axes(len(counts.models)), counts.missing
    labels = rows.truth.dictionary
    options = with_named_class(counts.options, spec, labels)
    sides = zip((TRUTH, *axes), (rows.truth, *rows.answers), strict=True)
    codes = {axis: side.values for axis, side in sides}
    if GROUP in rows.keys:
        codes[GROUP] = rows.keys[GROUP].values

    def summed(amounts: Array | None) -> Table:
        table = Table.of_rows(codes, amounts)
        return Table(table.codes, {(TRUTH, *axes): labels}, table.amounts)

    joint, kind = summed(rows.amounts.counts), rows.amounts.kind
    weighed = None if kind == "none" else summed(rows.amounts.weights)
    statuses = status_of_cells(joint, options, missing)
    dropped, models = int(joint.amounts[statuses == RowStatus.DROPPED].sum()), []
    for axis in axes:
        weights = weighed and _of_one_model(weighed, axis, statuses)
        tally = tally_cells(_of_one_model(joint, axis, statuses), weights, kind, options, missing)
        models.append(OrderedCounts(tally.compact(options), options).check_filled())
    joint = joint.where(statuses < RowStatus.DROPPED)
    if weighed is None:
        return joint, joint, models, dropped
    kept = status_of_cells(weighed, options, missing) < RowStatus.DROPPED
    return joint, weighed.where(kept), models, dropped


def with_named_class(options: Options, spec: MetricSpec, labels: Array) -> Options:
    """The class in a metric's name stays a class in rows that lack it, as a binary one does."""
    if spec.label is None or (at := position(labels, label_from_text(spec.label, labels))) < 0:
        return options
    return options._replace(labels=union([options.labels, labels[at : at + 1]])[0])


def makes_no_mistake(alone: Counts, spec: MetricSpec) -> bool:
    """Whether the one model has no miss and no false alarm in the classes that are measured."""
    if (model := _counted_alone(alone, spec)) is None:
        return True
    counts = model.counts.at(spec.indices(model, None))
    return not (counts.fp.any() or counts.fn.any())


def rows_behind_labels(alone: Counts, spec: MetricSpec) -> float:
    """That the one model's value rests on."""
    if (model := _counted_alone(alone, spec)) is None:
        return 0
    return rows_behind(spec, OrderedCounts(as_slice(model.tally, 0), model.options), 1).item()


def _counted_alone(alone: Counts, spec: MetricSpec) -> OrderedCounts | None:
    """None if no row is left."""
    if not alone.joint.size:
        return None
    try:
        return _counted_sets(alone, 0) if alone.options.multilabel else _counted(alone, spec)[2][0]
    except UndefinedMetricError:
        return None


def _without_spans_of_others(model: OrderedCounts) -> OrderedCounts:
    """What only another model took for an entity keeps the pairs on the same sentences, but must
    not move this model's own interval."""
    cells, options = model.tally.cells, model.options
    if (nothing := options.index_of_non_class(cells.labels)) is None:
        return model
    own = cells.where((cells[TRUTH] != nothing) | (cells[PRED] != nothing))
    return OrderedCounts(
        tally_cells(own, None, "none", options).compact(options), options
    ).check_filled()


def _effective_rows(joint: Table, spec: MetricSpec) -> float:
    """Where classes count equally, a row weighs the inverse of its class's size."""
    if spec.average != "macro" and spec.metric.basis is not Basis.CLASSES:
        return np.inf
    sizes = np.bincount(joint[TRUTH], joint.amounts)
    weights = 1 / sizes[sizes > 0]
    return float(weights.sum() ** 2 / (weights**3).sum())


def _sets_given(counts: Counts, at: int) -> tuple[Target, Array | None]:
    """A model's labels, with none in the rows that it left blank; and those rows, if any."""
    answer = counts.joint.answers[at]
    if counts.missing is None or not (blank := counts.joint.blank(at)).any():
        return answer, None
    if isinstance(answer, LabelSets):
        return answer, blank
    return answer.with_values(np.where(blank[:, None], 0, answer.values)), blank


def _counted_sets(counts: Counts, at: int) -> OrderedCounts:
    rows, (answer, blank) = counts.joint, _sets_given(counts, at)
    keys = {GROUP: rows.keys[GROUP]}
    tally, options = tally_matrices(rows.truth, answer, rows.amounts, counts.options, keys, blank)
    # A group must have the same code in every slice.
    tally = tally.map(lambda table: table.with_axis(GROUP, table.values_on(GROUP)[table[GROUP]]))
    return OrderedCounts(tally, options).check_filled()


def paired_on_label_sets(given: Counts, spec: MetricSpec, resampling: Resampling) -> PairedTest:
    counts, confidence, results = given.answered(), resampling.confidence, {}
    rows = counts.joint
    if not rows.size:
        raise UndefinedMetricError("every row lacks a prediction, so there is nothing to measure")
    groups, of_whole_rows = rows.keys[GROUP].values, spec.metric.interval is Method.SHARE_OF_ROWS
    is_share = of_whole_rows and rows.amounts.kind == "none" and ROW in rows.keys
    for at, name in enumerate(counts.models):
        model, (answer, blank) = _counted_sets(counts, at), _sets_given(counts, at)
        indices = positions(model.labels, model.tally.cells.labels)  # by column
        own = measured(model, spec)[indices]
        right = are_right(rows.truth, answer, None if own.all() else np.flatnonzero(own))
        if blank is not None and own.all():  # it is wrong even where the truth has no label
            right &= ~blank
        seen = right if of_whole_rows else set_signatures(rows.truth, answer, model, indices, spec)
        seen = of_groups(seen, rows.amounts.weights, groups, groups)
        result = _result(name, model, seen, right, slice(None), _NO_DRAWS, spec, resampling)
        results[name] = result._replace(is_share_of_rows=is_share)
    in_truth, repeats = model.counts.support > 0, rows.repeats
    dropped = int(given.joint.repeats.sum() - repeats.sum())
    return PairedTest(
        spec, confidence, model.labels, in_truth, repeats, results, dropped, groups=groups
    )


def with_shared_labels(counts: Counts, spec: MetricSpec) -> Counts:
    """Lists of labels have no columns of their own: each model is measured on the labels of all.
    Those that only dropped rows have are left out. Raises if one model would change another."""
    if not isinstance(counts.joint.truth, LabelSets) or counts.options.width is not None:
        return counts
    answered = counts.answered().joint
    truth = answered.truth.members.values
    own = [np.union1d(truth, each.members.values) for each in answered.answers]
    used = np.unique(np.concatenate(own))
    if not _ignores_absent_labels(spec) and any(each.size < used.size for each in own):
        raise ValueError(
            f"some labels are never true and only some models predict them, so one model would "
            f"change another's {spec.name}; compare f1_micro, f1_weighted or f1_samples, or give "
            "a 0/1 column for each label"
        )
    if used.size in (0, answered.truth.width):
        return counts

    def narrowed(sets: LabelSets) -> LabelSets:
        sets = sets.keeping(np.isin(sets.members.values, used))
        members = sets.members.with_values(used.searchsorted(sets.members.values))
        return replace(sets, members=members, width=used.size)

    rows, options = counts.joint, counts.options
    rows = rows._replace(truth=narrowed(rows.truth), answers=tuple(map(narrowed, rows.answers)))
    return counts.with_rows(rows)._replace(options=options._replace(labels=options.labels[used]))


def _ignores_absent_labels(spec: MetricSpec) -> bool:
    if spec.metric.interval is Method.SHARE_OF_ROWS or spec.label is not None:
        return True
    return spec.average in ("micro", "weighted", "samples") and not spec.metric.needs_negatives


def _result(
    name: str,
    model: OrderedCounts,
    pred: Array,
    right: Array,
    indices: Array | slice,
    draws: Array | None,
    spec: MetricSpec,
    resampling: Resampling,
) -> ModelResult:
    """With no `draws`, the model's interval makes its own if it needs any."""
    shared = None if draws is None else [draws]
    (found,) = estimate([spec], model, resampling=resampling, draws=shared)
    if found.undefined():
        raise UndefinedMetricError(
            f"{spec.name} is undefined for {shown(name)}, so it cannot be ranked"
        )
    f1, missing = divide(*F1.parts(model.counts.at(indices))), model.numbers.n_unanswered
    is_share = spec.method(model) is Method.SHARE_OF_ROWS
    draws = _NO_DRAWS if draws is None else draws
    return ModelResult(
        pred, right, f1, missing, found.interval(), draws, is_share, found.spreads.get(0)
    )


def _lone_runs(counts: Counts) -> list[int]:
    """The places of the models that are not one of several runs."""
    lone = {own[0].title for own in by_model(counts.all_runs).values() if not own[1:]}
    return [at for at, name in enumerate(counts.models) if name in lone]


def _draws(
    joint: Table,
    models: list[OrderedCounts],
    indices: list[Array],
    drawn_for: list[int],
    spec: MetricSpec,
    resampling: Resampling,
    width: int,
) -> list[Array | None]:
    """By model, from the same resamples."""
    if not drawn_for:
        return [None] * len(models)
    axes = model_axes(len(models))
    tabulators = [
        Tabulator(models[at], indices[at][joint[TRUTH]], indices[at][joint[axes[at]]])
        for at in drawn_for
    ]
    measures = [measure_of(spec, models[at], None) for at in drawn_for]

    def measure(drawn: Array) -> Array:
        return np.array(
            [m(tabulate(drawn)) for m, tabulate in zip(measures, tabulators, strict=True)]
        )

    draws = resample(joint.amounts, measure, resampling.resamples, resampling.seed, width)
    return list(map(dict(zip(drawn_for, draws, strict=True)).get, range(len(models))))


def _deviations(
    joint: Table, axis: str, model: OrderedCounts, indices: Array, spec: MetricSpec
) -> Array:
    """The jackknife's, by joint cell. With many runs nearly every row is a cell of its own, which
    makes shared resamples slow, whereas this needs only the one run's few cells."""
    truth, pred = indices[joint[TRUTH]], indices[joint[axis]]
    _, first, cells = np.unique(
        truth * model.labels.size + pred, return_index=True, return_inverse=True
    )
    amounts, rows = sum_by(cells, joint.amounts, first.size), joint.amounts.sum()
    if rows < 2:
        return np.zeros(joint.size)  # as resamples of one row would find
    tabulate, measure = Tabulator(model, truth[first], pred[first]), measure_of(spec, model, None)
    values = without_one_row(amounts, lambda each: measure(tabulate(each)), model.labels.size)
    return (values - values @ amounts / rows)[cells] * np.sqrt(joint.amounts * (1 - 1 / rows))


def _of_one_model(joint: Table, axis: str, statuses: Array) -> Table:
    """A row that is dropped for any model is dropped for all."""
    pred = np.where(statuses == RowStatus.DROPPED, NOTHING, joint[axis])
    codes = {TRUTH: joint[TRUTH], PRED: pred}
    codes |= {GROUP: joint[GROUP]} if GROUP in joint.codes else {}
    return Table(codes, {(TRUTH, PRED): joint.labels}, joint.amounts).merged()


def _indices_in(model: OrderedCounts, labels: Array) -> Array:
    """Where each label is among the model's, and last where NOTHING is."""
    own = {label: place for place, label in enumerate(values_of(model.labels))}
    return np.array([own.get(label, -1) for label in [*values_of(labels), None]])
