"""The report on several models that have answered the same rows."""

from .._bulk.find import find_weak_slices, keeping_rows
from .._bulk.keywords import Keywords, has_tuples, is_given
from .._bulk.long_tables import with_runs_found
from .._bulk.plan import Plan
from .._bulk.planning import compares_scores, plan_comparison
from .._bulk.run import run
from .._counting.counts import Counts
from .._counting.tasks import ENTITIES, SINGLE_LABEL
from .._metrics.registry import Basis
from .._metrics.specs import MetricSpec, find_any_metric
from .._results.comparison import Comparison
from .._results.unpaired import MAIN_METRIC_ON_SCORES
from .._statistics.gate import margin_notes
from .._statistics.paired_gate import gate_verdicts
from .._statistics.paired_scores import widest_difference
from .._statistics.paired_slices import check_metric, run_paired_tests
from .._statistics.proportions import check_is_proportion
from .._statistics.slice_search import Search
from .._summaries.labels import spelling_notes
from .._summaries.order import order_notes
from .._summaries.trend import periods_record
from .errors_file import spooling, write_errors
from .evaluated import Record, evaluated, ignored_cells, name_of_source, reading_summary
from .findings import ComparedModels
from .models import Models, Question, check_has_slices, roster_of
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .report import Report


def compare(
    models: Models, keywords: Keywords, question: Question, outputs: Outputs, search: Search | None
) -> Report:
    if is_given(keywords, "max_bins"):
        raise ValueError("paired scores are compared row by row, so --max-bins needs --unpaired")
    spec, gate = _metric(question.metric, keywords), question.gate
    roster = roster_of(models, keywords, question, errors=bool(outputs.errors))
    plan = plan_comparison(models.sources, models.names, keywords, roster, on_scores=spec.on_scores)
    check_metric(spec, plan.task)
    if search:
        check_is_proportion(spec)  # which is not the search's if that is left to the default
        _check_can_search(plan)
    check_has_slices(gate, bool(plan.by))
    outputs.check([*models.sources, plan.gold], plan.notes, entities=plan.form.entities)
    with spooling(outputs.errors, plan, spec.label) as plan, keeping_rows(plan) as plan:
        with PROGRESS_BAR.get()() as progress:
            counts = run(plan, progress)
        plan = with_runs_found(plan)
        if search:
            _check_can_search(plan)  # only its rows show how many models a long table has
        if (
            counts.options.multilabel
            and plan.labels is not None
            and spec.metric.basis is Basis.TABLE
        ):
            raise ValueError(
                f"{spec.name} is of every label of a row, so it goes without --labels; compare an "
                "average such as f1_macro"
            )
        tests = run_paired_tests(counts, spec, question.resampling, question.rank_by)
        about = _reading_summary(counts, plan)
        if gate:
            about["notes"] += margin_notes(spec, gate.margin, widest_difference(counts, spec))
        about["n_dropped"] = 0 if about["n_blank"] else tests.whole.n_dropped  # not twice
        given = evaluated(
            list(map(name_of_source, models.sources)), {**keywords, **question.columns}
        )
        about["evaluated"] = models.record(
            given | ignored_cells(counts.options) | periods_record(counts)
        )
        if search:
            about = find_weak_slices(search, plan, counts)._added_to(about)
        comparison = Comparison._of_tests(tests, tuples=has_tuples(keywords))
        verdicts = gate_verdicts(tests, gate) if gate else []
        findings = ComparedModels.of(comparison, verdicts, about, counts.options.entities)
        write_errors(outputs.errors, plan)
    return outputs.report(findings)


def _check_can_search(plan: Plan) -> None:
    roster = plan.roster
    if roster.runs or roster.runs_column is not None:
        raise ValueError(
            "--find does not allow for the luck of training, so it goes without runs; compare one "
            "run of each model, or name the slices in --by"
        )
    if roster.allows_gaps:
        raise ValueError(
            "--find needs both models' answers in every row, so it goes without --gaps; keep to "
            "the slices that both have with --where"
        )
    if plan.models[2:]:
        way = "name just two models" if roster.between is None else "keep just two with --where"
        raise ValueError(f"--find sets one model against a baseline, so {way}")


def _metric(name: str | None, keywords: Keywords) -> MetricSpec:
    entities = is_given(keywords, "entities")
    scored = compares_scores(keywords) and not entities
    usual = (ENTITIES if entities else SINGLE_LABEL).main_metric
    metric = find_any_metric(name or (MAIN_METRIC_ON_SCORES if scored else usual))
    if metric.on_scores and not scored:
        raise ValueError(f"{metric.name} needs --score, without --threshold")
    return metric


def _reading_summary(counts: Counts, plan: Plan) -> Record:
    options, reading = counts.options, reading_summary(plan.notes)
    labels = options.labels if options.multilabel else counts.joint.truth.dictionary
    for what, values in (("Labels", labels), *(("Slices", each) for each in counts.keys)):
        texts = sorted({each for each in values.tolist() if isinstance(each, str)})
        reading["notes"] += spelling_notes(texts, what)
    if options.ignore.size and not options.multilabel and options.index_of_ignored(labels) is None:
        reading["notes"].append(f"--ignore {options.ignore[0]} matches no row's true label.")
    reading["notes"] += order_notes(counts)
    return reading
