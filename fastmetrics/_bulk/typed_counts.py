"""Turns what a stream came to into `Counts` with labels, numbered slices and an origin."""

import functools
from collections import Counter
from typing import Any

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array
from .._counting.counts import Counts, Key, Rows
from .._counting.options import Options, Scoring, read_options
from .._counting.slicing import TypeKeys, number_groups, number_rows, number_slices
from .._counting.table import GROUP, NO_CELLS, NOTHING, Table, add_tables
from .._counting.tallies import STATUS, Tally, ignored_rows, tally_cells
from .._counting.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL
from .._inputs.column import Column, in_one_dictionary
from .._inputs.labels import NO_LABELS, label_array, object_array, plain, position, union, values_of
from .._inputs.spelling import as_text, label_from_text, option_label
from .._inputs.targets import LabelSets
from .._readers.files import is_paths
from .entry_counts import Streamed
from .gaps import typed_gaps
from .label_sets import in_order
from .label_types import Labelled, label_sets, label_single, options_of, type_keys
from .periods import with_periods
from .plan import TRUE, Keep, Plan, Role, Slot
from .provenance import keyed_like, note_emptied, origin_of
from .read_log import ReadLog
from .score_cells import why_not_binned, with_bins
from .score_classes import LEFT_OUT, check_roles, classes_among, marked, positive_label
from .spool import Typed


def typed_counts(streamed: Streamed, plan: Plan) -> Counts:
    """One model's `rows` are there if the plan keeps them, or if bins cannot hold them. Their truth
    then marks the positive rows."""
    entries, log, tally = *streamed, streamed.counts.tally
    from_files = any(map(is_paths, [*plan.sources, plan.gold]))
    typing = functools.partial(type_keys, from_files=from_files)
    if tally.statuses.size and not log.spellings:
        found = label_single(tally, log, plan, from_files=from_files)
        for spool in filter(None, (plan.spool, plan.searched)):
            spool.typed = Typed(found.labels, found.indices, found.options)
        if plan.models:
            counts = _of_models(found, entries, plan)
        else:
            counts = _of_one_model(found, entries, log, plan)
    else:
        log.refuse_gaps()
        counts = _of_label_sets(entries, log, plan, from_files) if log.spellings else _of_none(plan)
    if plan.models and not (counts.rows or counts.tally.cells.size):
        notes = plan.notes.sentences()
        raise ValueError(" ".join([f"no {plan.task.row_nouns[0]} is left to compare.", *notes]))
    counts = counts._replace(options=_with_positive(counts, plan))
    written = [
        tally.statuses.values_on(slot.axis) for slot in plan.slots(Role.BY) if tally.statuses.size
    ]
    counts = (_models_numbered if plan.models else _numbered)(counts, log.blank, plan, typing)
    counts = counts._replace(origin=origin_of(plan, counts, written, typing))
    note_emptied(counts, plan.notes.add)
    return with_periods(_with_orders(counts, plan), plan, log.zones)


def _with_orders(counts: Counts, plan: Plan) -> Counts:
    options, origin = counts.options, counts.origin
    for slot, order in plan.notes.orders:
        role = slot.role if isinstance(slot, Slot) else None
        if role is Role.BY:
            origin = origin.with_orders({slot.place: frozenset([order])})
        elif role in (Role.TRUE, Role.PRED) and options.task is SINGLE_LABEL:
            options = options.with_orders(frozenset([order]))
    return counts._replace(options=options, origin=origin)


def _of_none(plan: Plan) -> Counts:
    multilabel = True if plan.task is MULTILABEL else None
    options = options_of(plan, NO_LABELS, multilabel=bool(multilabel))
    settled = options.ignore.size or plan.task is ENTITIES
    options = options._replace(multilabel=False if settled else multilabel)
    return Counts(_for_scores(options, Scoring(), plan), Tally())


def _of_one_model(found: Labelled, entries: Counts, log: ReadLog, plan: Plan) -> Counts:
    options, given = found.options, entries.tally
    tally = tally_cells(found.numbers, found.weights, given.weights, options, plan.missing)
    if plan.keep == Keep.PREDICTIONS or not tally.row_numbers().n_samples:
        return Counts(_for_scores(options, Scoring(), plan), tally)
    scoring = _scoring(tally.cells.labels, found, plan)
    by_label: dict[Any, int] = {label: at for at, label in enumerate(values_of(scoring.columns))}
    by_label = by_label or dict.fromkeys(values_of(scoring.positive), 1)
    by_place = np.array([by_label.get(label, 0) for label in values_of(found.labels)])
    by_place[ignored_rows(Column("--true", np.arange(by_place.size), found.labels), options)] = (
        LEFT_OUT
    )
    roles = {entry: int(by_place[at]) for entry, at in found.indices[TRUE].items()}
    if entries.rows is None:
        check_roles(roles, plan, log.headings or ())
        tally = tally._replace(bins=given.bins, sums=given.sums, max_bins=given.max_bins)
        return Counts(_for_scores(options, scoring, plan), tally)
    rows = marked(entries.rows, roles.__getitem__)
    if Keep.ROWS in plan.keep or (not log.headings and why_not_binned(rows)):
        return Counts(options, tally, rows=rows)
    return Counts(_for_scores(options, scoring, plan), with_bins(tally, rows, plan))


def _of_models(found: Labelled, entries: Counts, plan: Plan) -> Counts:
    options, rows, labels = found.options, entries.rows, found.numbers.labels
    if rows is None:
        return Counts(options, Tally(found.numbers, found.numbers))
    # Among the labels that occur, as a threshold may name one more.
    moved = np.append([position(labels, label) for label in values_of(found.labels)], NOTHING)

    def typed(column: Column, indices: dict[Any, int]) -> Column:
        column = column.compact()
        return Column(
            column.name, moved[[indices[e] for e in column.entries]][column.values], labels
        )

    truth, *answers = map(typed, (rows.truth, *rows.answers), found.indices.values())
    if Keep.ROWS in plan.keep:
        options = _for_scores(options, _scoring(labels, found, plan), plan)
    return Counts(
        options, Tally(), rows=rows._replace(truth=truth, answers=tuple(answers) or rows.answers)
    )


def _of_label_sets(entries: Counts, log: ReadLog, plan: Plan, from_files: bool) -> Counts:
    assert log.spellings is not None
    tally, options = label_sets(entries.tally, log.spellings, plan, from_files=from_files)
    labels, rows = tally.cells.labels, entries.rows
    if plan.spool and log.spellings.of_scores:
        headings = log.spellings.columns or []
        plan.spool.label_names = dict(zip(headings, map(as_text, values_of(labels)), strict=True))
    if plan.keep != Keep.PREDICTIONS and options.labels.size not in (0, labels.size):
        raise ValueError(
            "multilabel scores are averaged over all their columns, so --labels must name them "
            "all; leave the other columns out of --true and --score, or name one label in the "
            "metric, as in roc_auc[cat]"
        )
    if rows is not None:
        tally, (rows, names) = Tally(), _in_shared_columns(rows, log.spellings.columns)
        labels = labels if log.spellings.of_scores else label_array(names)
        options = _for_all_labels(labels, options)
    if plan.keep != Keep.PREDICTIONS and plan.pos_label is not None:
        raise ValueError(
            "--pos-label does not apply to multilabel scores; name one label in the metric, as in "
            "roc_auc[label]"
        )
    options = _for_scores(options, Scoring(columns=labels, width=labels.size), plan)
    return Counts(options, tally, rows=rows)


def _for_all_labels(labels: Array, given: Options) -> Options:
    if not labels.size:
        raise ValueError("every list of labels is empty, so there is nothing to measure")
    return read_options(list(map(as_text, values_of(labels))), None, True)._replace(
        width=given.width, unknown=given.unknown
    )


def _in_shared_columns(rows: Rows, names: list[str] | None) -> tuple[Rows, list[str]]:
    """Each batch has numbered the labels in its lists by itself."""
    sides = [rows.truth, *rows.answers]
    lists = {at: side for at, side in enumerate(sides) if isinstance(side, LabelSets)}
    members = in_one_dictionary([side.members for side in lists.values()]) if lists else []
    names = names or members[0].entries
    column_of = {name: at for at, name in enumerate(names)}
    for (at, side), own in zip(lists.items(), members, strict=True):
        columns = np.array([column_of[name] for name in own.entries], int)[own.values]
        sides[at] = in_order(side, columns, len(names))
    return rows._replace(truth=sides[0], answers=tuple(sides[1:])), names


def _for_scores(options: Options, scoring: Scoring, plan: Plan) -> Options:
    """As they are, unless scores are measured."""
    if Keep.BINS not in plan.keep and not (plan.models and Keep.ROWS in plan.keep):
        return options
    predicted = Keep.PREDICTIONS in plan.keep
    return options._replace(
        labels=options.labels if predicted else NO_LABELS,
        scoring=scoring._replace(logits=plan.logits, max_bins=plan.bin_limit, predicted=predicted),
        class_axis=plan.form.class_axis,
    )


def _scoring(labels: Array, found: Labelled, plan: Plan) -> Scoring:
    if not (columns := found.columns).size:
        classes = classes_among(labels, found.options)
        positive = positive_label(plan, classes)
        at = position(classes, positive)
        return Scoring(classes[[at]] if at >= 0 else label_array([positive]), width=1)
    if plan.pos_label is None:
        return Scoring(columns=columns, width=columns.size)
    if (at := position(columns, option_label(plan.pos_label, columns, "--pos-label"))) < 0:
        raise ValueError(
            f"--pos-label is {shown(plan.pos_label)}, but the scores are for {listed(columns)}"
        )
    return Scoring(columns[[at]], columns, width=columns.size)


def _with_positive(counts: Counts, plan: Plan) -> Options:
    options, truth = counts.options, counts.rows and counts.rows.truth
    if plan.pos_label is None or Keep.PREDICTIONS not in plan.keep:
        return options
    seen = truth.dictionary if plan.models and isinstance(truth, Column) else None
    labels = union([counts.tally.cells.labels if seen is None else seen, options.labels])[0]
    positive = label_from_text(as_text(plain(plan.pos_label)), labels)
    at = position(labels, positive)
    return options._replace(positive=labels[[at]] if at >= 0 else label_array([positive]))


def _numbered(counts: Counts, blank: Table | None, plan: Plan, typing: TypeKeys) -> Counts:
    tally = _with_blank_rows(counts.tally, blank, plan) if blank else counts.tally
    numbered = number_slices(tally, counts.options, plan.by, typing)
    tally = numbered.tally.within_max_bins()
    if plan.task is ENTITIES and not plan.by_sentence:
        tally = number_groups(tally, _as_text)
    return numbered._replace(tally=tally, rows=counts.rows)


def _with_blank_rows(tally: Tally, blank: Table, plan: Plan) -> Tally:
    if plan.by_sentence:  # every row needs a sentence, and any will do
        sentence = tally.statuses.values_on(GROUP)[:1] if tally.grouped else np.zeros(1, np.int64)
        blank = blank.with_axis(GROUP, np.zeros(blank.size, int), sentence)
    if tally.statuses.size:
        return tally._replace(statuses=add_tables([tally.statuses, blank]))
    keys = blank.where(slice(0)).without(STATUS)
    cells = Table(keys.codes | NO_CELLS.codes, keys.values | NO_CELLS.values, NO_LABELS)
    return Tally(cells, blank)


def _as_text(keys: Array) -> tuple[Array, Array]:
    """Among entities, a number stands for a sentence, which no other counts can share."""
    values, (indices,) = union([label_array(list(map(as_text, values_of(keys))))])
    return values, indices


def _models_numbered(counts: Counts, blank: Table | None, plan: Plan, typing: TypeKeys) -> Counts:
    """The slices that no model answered come last, with no rows."""
    if counts.rows:
        counts = number_rows(counts.rows, counts.options, plan.by, typing)
    else:
        counts = number_slices(counts.tally, counts.options, plan.by, typing)
    if blank and plan.by:
        axes = [slot.axis for slot in plan.slots(Role.BY)]
        entries = zip(*(blank.values_on(axis)[blank[axis]].tolist() for axis in axes), strict=True)
        keys: list[Key] = [*counts.slice_keys, *keyed_like(Counter(entries), counts.keys, typing)]
        columns = zip(*dict.fromkeys(keys), strict=True)
        counts = counts._replace(keys=tuple(map(object_array, columns)))
    runs, gaps = plan.roster.runs, typed_gaps(counts, plan, typing)
    return counts._replace(models=plan.models, missing=plan.missing, runs=runs, gaps=gaps)
