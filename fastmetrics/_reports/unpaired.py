"""The report on sides that are different rows: files, saved counts, or the values of a column."""

from collections import Counter
from typing import Any

from .._base.errors import listed, optional, shown
from .._base.notes import Notes
from .._bulk.baseline import with_baseline_first
from .._bulk.keywords import Keywords, has_tuples, is_given
from .._bulk.merge import merge_counts, typed_alike
from .._bulk.planning import compares_scores, plan_sides
from .._counting.counts import Counts
from .._counting.slicing import split_by
from .._metrics.specs import find_any_metric
from .._readers.files import expand, is_paths, partitions
from .._results.comparison import Comparison
from .._results.slices import Slices
from .._results.unpaired import run_unpaired_tests
from .._statistics.gate import margin_notes
from .._statistics.paired_scores import widest_difference
from .._statistics.side_checks import warnings_on
from .._statistics.unpaired_gate import gate_verdicts
from .._storage import loading
from .._summaries.labels import spelling_notes
from .._summaries.order import slice_sequence
from .._summaries.trend import periods_record
from .evaluated import Record, evaluated, ignored_cells, name_of_source, reading_summary, text_of
from .findings import ComparedModels
from .models import Models, Question, check_has_slices
from .of_counts import is_counts, parts_of, with_positive
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .report import Report


def are_different_rows(
    models: Models, keywords: Keywords, question: Question, *, unpaired: bool
) -> bool:
    """The sides of --between are, unless --on pairs them."""
    question.check(models, keywords)
    if question.between is not None and not is_given(keywords, "on"):
        return True
    return unpaired or any(_holds_counts(each, keywords) for each in models.sources)


def _holds_counts(source: Any, keywords: Keywords) -> bool:
    if is_counts(source) or not is_paths(source):
        return is_counts(source)
    try:
        first = expand(source, Notes(), entities=is_given(keywords, "entities"))[0]
    except FileNotFoundError:  # the reading says so, once the options have been checked
        return False
    # Saved counts take no --where, and a folder that it rules out is not to be opened.
    return not (is_given(keywords, "where") and partitions(first)) and loading.is_saved(first)


def compare(models: Models, keywords: Keywords, question: Question, outputs: Outputs) -> Report:
    if outputs.errors:
        raise ValueError("--errors lists the rows fixed and broken, and different rows have none")
    if question.gate and question.metric:
        find_any_metric(question.metric).check_judges()
    _check_sources(models, question)
    _refuse_what_needs_pairs(models, question)
    outputs.check(
        [*models.sources, keywords.get("gold")],
        notes := Notes(),
        entities=is_given(keywords, "entities"),
    )
    given = evaluated(list(map(name_of_source, models.sources)), {**keywords, **question.columns})
    counted, about = _count(models, keywords, question, given, notes)
    for counts in counted.values():
        given |= periods_record(counts)
    sides, shares_known = counted, True
    if not models.sources[1:]:
        (whole,) = counted.values()
        sides, shares_known = _split(whole, question, models), () not in whole.origin.unlabelled
    tests = run_unpaired_tests(sides, question.metric, None, question.resampling)
    first, gate = tests.sides[0].counts, question.gate
    check_has_slices(gate, bool(first.by))
    for column in zip(*tests.keys, strict=True):
        about["notes"] += spelling_notes(
            sorted({k for k in column if isinstance(k, str)}), "Slices"
        )
    if gate:
        widest = widest_difference(first, tests.spec)
        about["notes"] += margin_notes(tests.spec, gate.margin, widest)
    dropped = sum(side.ordered.numbers.n_dropped for side in tests.sides)
    about["n_dropped"] = max(dropped - about["n_blank"], 0)  # not twice
    given["columns"] |= {"by": list(first.by)} if first.by else {}
    about["evaluated"] = models.record(given | ignored_cells(first.options))
    warnings = warnings_on(tests.sides, question.resampling.confidence, shares_known=shares_known)
    tuples = has_tuples(keywords) or len(first.by) > 1
    comparison = Comparison._of_unpaired(tests, warnings, tuples=tuples, shares_known=shares_known)
    verdicts = gate_verdicts(tests, gate) if gate else []
    return outputs.report(ComparedModels.of(comparison, verdicts, about, first.options.entities))


def _refuse_what_needs_pairs(models: Models, question: Question) -> None:
    reasons = {
        "runs of training are tested on the items that they share": question.runs is not None
        or models.runs,
        "--rank-by slice-mean is for models that share their slices' rows": question.rank_by
        != "all",
        "--gaps is for models that share their other rows": question.gaps,
    }
    for reason in filter(reasons.get, reasons):
        raise ValueError(
            f"{reason}, but these are taken as different rows; to pair them, give the rows "
            "themselves, name their id in --on, and leave out --unpaired"
        )


def _check_sources(models: Models, question: Question) -> None:
    if len(set(models.names)) < len(models.names):
        raise ValueError(f"each side needs a name of its own, but they are {listed(models.names)}")
    (only, *others) = models.sources
    if not (others or question.between is not None or isinstance(only, Slices)):
        raise ValueError(
            "different rows need two sides: an argument for each, the baseline first (a folder "
            "is one side, and so is a glob in quotes or on Windows), or the column that tells them "
            "apart in --between"
        )


def _count(
    models: Models, keywords: Keywords, question: Question, given: Record, notes: Notes
) -> tuple[dict[str, Counts], Record]:
    """Each source's counts, and what a report says of their reading."""
    named = dict(zip(models.names, models.sources, strict=True))
    of_rows = {name: each for name, each in named.items() if not _holds_counts(each, keywords)}
    if not of_rows:
        _refuse_options_on_rows(keywords)
    found = _count_rows(of_rows, keywords, question, given) if of_rows else {}
    for name in named.keys() - of_rows.keys():
        given["merged"], own = True, Notes()
        counts = merge_counts(*parts_of([named[name]], own), own)
        found[name] = with_positive(counts, text_of(keywords.get("pos_label"))), own
    parts = typed_alike(models.names, [found[name][0] for name in named], notes)
    left_out, sentences = Counter[str](), notes.sentences()
    for name in named:
        reading = reading_summary(found[name][1])
        sentences += [f"{name}: {s}" if len(named) > 1 else s for s in reading.pop("notes")]
        left_out.update(reading)
    left_out["n_unlabelled"] = sum(sum(part.origin.unlabelled.values()) for part in parts)
    return dict(zip(named, parts, strict=True)), {**left_out, "notes": sentences}


def _refuse_options_on_rows(keywords: Keywords) -> None:
    if names := [name for name in keywords if name != "pos_label" and is_given(keywords, name)]:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in names)
        raise ValueError(
            f"these are counts and no rows, so {flags} cannot apply to them; pass the files or "
            "the tables themselves, or choose such options when you count"
        )


def _count_rows(
    sources: dict[str, Any], keywords: Keywords, question: Question, given: Record
) -> dict[str, tuple[Counts, Notes]]:
    optional("pyarrow", "cli")
    from .._bulk.run import run  # counts need no reader
    from .._bulk.score_cells import refuse_unbinned
    from .evaluate import add_how_scores_predict

    spec = None if question.metric is None else find_any_metric(question.metric)
    if spec and spec.on_scores and not compares_scores(keywords):
        raise ValueError(f"{spec.name} needs --score, without --threshold")
    if reason := spec and spec.why_no_interval():
        raise ValueError(reason)
    if question.between is not None:
        by = keywords.get("by")
        by = [] if by is None else list(by) if has_tuples(keywords) else [by]
        keywords = {**keywords, "by": [question.between, *by]}
    plans = plan_sides(
        list(sources.values()), keywords, on_labels=bool(spec and not spec.on_scores)
    )
    found = {}
    for name, plan in zip(sources, plans, strict=True):
        with PROGRESS_BAR.get()() as progress:
            counts = run(plan, progress)
        if counts.rows:
            refuse_unbinned(counts.rows)
        add_how_scores_predict(given, counts, plan)
        found[name] = counts, plan.notes
    return found


def _split(counts: Counts, question: Question, models: Models) -> dict[str, Counts]:
    """By the values of the column between the sides, with the baseline first."""
    column = counts.by[0] if question.between is None else str(question.between)
    if column not in counts.by:
        raise ValueError(
            f"{models.names[0]} is sliced by {listed(counts.by) or 'nothing'}, so it cannot be "
            f"split by {shown(column)}; count it with that column among its slices"
        )
    parts = split_by(counts, place := counts.by.index(column))
    lost = {key[place] for key in counts.origin.unlabelled if key}.difference(parts)
    if lost and question.gate:  # the baseline may be among them
        raise ValueError(
            f"no row has a true label where {column} is {listed(sorted(lost, key=str))}, so the "
            "gate cannot pass; leave those rows out with --where"
        )
    keys = [(key,) for key in parts]
    order = slice_sequence({0: counts.origin.orders.get(place, frozenset())}, keys)
    keys = keys if order is None else [keys[at] for at in order]
    return with_baseline_first({key: parts[key] for (key,) in keys}, question.baseline, column)
