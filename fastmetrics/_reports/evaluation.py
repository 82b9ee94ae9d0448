"""The findings on one model: its figures, notes and requirements, from its counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from .._base.errors import counted
from .._base.lazy import lazy
from .._base.types import Label
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._counting.tasks import Task
from .._metrics.specs import MetricSpec, find_any_metric
from .._render.document import Block
from .._render.report import report_blocks
from .._render.tidy import tidy_rows
from .._render.verdicts import reason
from .._results.slices import result_of
from .._statistics.estimate import estimate
from .._statistics.intervals import Resampling
from .._storage import loading, saving
from .._summaries.charts import report_charts
from .._summaries.headings import headings_of
from .._summaries.intervals import add_intervals, add_scores
from .._summaries.labelled import add_labelled_shares
from .._summaries.labels import Record, spelling_notes, summarise
from .._summaries.order import order_notes, with_classes_in_order, with_slices_in_order
from .._summaries.slices import main_metric, summarise_slices
from .._summaries.trend import periods_record, summarise_trend
from .evaluated import ignored_cells, text_of
from .findings import Findings
from .requirements import Requirement, checked_min_rows, requirements_of

_MOST_LISTED = {
    "table": 50,
    "markdown": 200,
    "latex": 200,
    "html": 2000,
}  # JSON and CSV list everything
_CHARTED = Resampling(confidence=0.95, resamples=2000, seed=0)  # a dot is never drawn bare


class Questions(NamedTuple):
    """What is asked of the counts, beyond the usual figures."""

    requirements: list[Requirement]
    resampling: Resampling | None
    pos_label: str | None
    min_rows: int = 0
    metric: MetricSpec | None = None  # of the trend, and to rank the slices by

    @classmethod
    def checked(
        cls,
        require: Any,
        require_each: Any,
        min_rows: Any,
        ci: Any,
        resamples: int,
        seed: int,
        pos_label: Label,
        metric: str | None,
    ) -> "Questions":
        resampling = None
        if ci is not None and ci is not False:
            resampling = Resampling.checked(0.95 if ci is True else ci, resamples, seed)
        requirements = requirements_of(require, require_each)
        spec = None if metric is None else find_any_metric(metric)
        questions = cls(
            requirements, resampling, text_of(pos_label), checked_min_rows(min_rows), spec
        )
        if min_rows is not None and not questions.needs_slices:
            raise ValueError(
                "--min-rows spares small slices their test, so it needs --require-each"
            )
        return questions

    @property
    def needs_slices(self) -> bool:
        return any(each.of_each_slice for each in self.requirements)


class Evaluation(Findings):
    """Classes and slices are summarised once a format says how many of them it lists.

    about
        What the counts do not know: the notes, the rows left out, and what was `evaluated`.
    unbinned
        The metrics on scores that could not be counted into bins.
    tuples
        Whether the keys of `result` are tuples.
    """

    kind, noun = "evaluation", "Evaluation"

    def __init__(
        self,
        counts: Counts,
        questions: Questions,
        about: Record,
        unbinned: dict[str, float],
        tuples: bool,
    ) -> None:
        self._counts, self._questions, self._about = counts, questions, about
        self._unbinned, self._tuples = unbinned, tuples
        self._ordered = OrderedCounts(counts.tally, counts.options).check_filled()
        self._summaries: dict[int | None, Record] = {}

    @lazy
    def result(self) -> Any:
        return result_of(self._counts, tuples=self._tuples)

    def summary(self, form: str) -> Record:
        most = _MOST_LISTED.get(form)
        if most is not None and max(self._ordered.averaged, self._counts.slices) <= most:
            most = None
        if most not in self._summaries:
            self._summaries[most] = self._summarised(most)
        return self._summaries[most]

    @property
    def _any_summary(self) -> Record:
        """For the verdicts, which are the same in all."""
        return next(iter(self._summaries.values()), None) or self.summary("table")

    @property
    def passed(self) -> bool | None:
        return self._any_summary["passed"]

    def failures(self) -> list[str]:
        return [reason(each) for each in self._any_summary["requirements"] if not each["passed"]]

    def blocks(self, form: str) -> list[Block]:
        summary, resampling = self.summary(form), self._questions.resampling or _CHARTED
        charts = report_charts(self._counts, self._ordered, summary, resampling)
        summary = with_classes_in_order(summary, self._counts.options)
        summary = with_slices_in_order(summary, self._counts.origin.orders)
        return report_blocks(summary, headings_of(summary), charts, _MOST_LISTED.get(form))

    def rows(self) -> Sequence[Sequence[Any]]:
        return tidy_rows(self.summary("csv"))

    def state(self) -> Record:
        requirements, resampling, pos_label, min_rows, metric = self._questions
        return {
            "counts": saving.encode(self._counts),
            "require": [each.text for each in requirements if not each.of_each_slice],
            "require_each": [each.text for each in requirements if each.of_each_slice],
            "resampling": resampling and tuple(resampling),
            "pos_label": pos_label,
            "min_rows": min_rows,
            "metric": metric and metric.name,
            "about": self._about,
            "unbinned": self._unbinned,
            "tuples": self._tuples,
        }

    @classmethod
    def of_state(cls, state: Record) -> Self:
        questions = Questions(
            requirements_of(state["require"], state["require_each"]),
            state["resampling"] and Resampling(*state["resampling"]),
            state["pos_label"],
            state.get("min_rows", 0),
            find_any_metric(state["metric"]) if state.get("metric") else None,
        )
        counts = loading.decode(state["counts"], "the pickle")
        return cls(counts, questions, state["about"], state["unbinned"], state["tuples"])

    def _summarised(self, most: int | None) -> Record:
        counts, ordered, about = self._counts, self._ordered, dict(self._about)
        requirements, resampling, written, min_rows, metric = self._questions
        if written is not None:
            _check_has_positive(counts.options.task)
        pos_label, given = ordered.positive_from_text(written), about.pop("evaluated")
        summary = summarise(ordered, most, pos_label)
        summary |= about | {"notes": about["notes"] + summary["notes"]}
        summary["metrics"] |= self._unbinned
        chosen = counts.options.pos_label(pos_label)
        named = [(each.spec, each.of_each_slice) for each in requirements if each.spec]
        if metric:
            _check_ranks(metric, counts)
            named.append((metric, bool(counts.by)))
            summary["metric"] = metric.name
        _add_named(summary, ordered, named, chosen)
        outcomes = [
            each.on_slices(counts, ordered, chosen, min_rows)
            if each.of_each_slice
            else each.on_whole(summary, ordered, chosen)
            for each in requirements
        ]
        summary["notes"] += self._notes_on_options(summary, chosen) + order_notes(counts)
        if resampling:
            add_intervals(summary, ordered, chosen, resampling)
        summary |= summarise_slices(counts, ordered, summary["pos_label"], most, resampling, metric)
        add_labelled_shares(summary, counts)
        if counts.origin.periods and counts.slices:
            summary["trend"] = self._trend(summary["pos_label"])
        if resampling and counts.slices and "slice_mean_intervals" not in summary:
            summary["notes"].append(
                "The mean over so many slices gets its interval with --format json or csv."
            )
        given = given | ignored_cells(counts.options) | periods_record(counts)
        passed = all(each["passed"] for each in outcomes) if outcomes else None
        return {"passed": passed, "requirements": outcomes} | summary | {"evaluated": given}

    def _trend(self, pos_label: Label) -> Record:
        """It is the same in every format."""
        if self._summaries:
            return self._any_summary["trend"]
        spec = self._questions.metric or main_metric(self._ordered, pos_label)
        resampling = self._questions.resampling or _CHARTED
        return summarise_trend(self._counts, spec, pos_label, resampling)

    def _notes_on_options(self, summary: Record, pos_label: Label) -> list[str]:
        """On those that may not do what the user meant."""
        options, ordered = self._counts.options, self._ordered
        tests = self._questions.requirements
        notes = [note for each in tests if (note := each.why_it_cannot_fail())]
        scored = self._unbinned or options.scoring
        if pos_label is not None and summary["pos_label"] is None and not scored:
            notes.append(
                f"--pos-label is for two classes, and there are "
                f"{counted(ordered.classes, 'label')}; each has its own line in the report."
            )
        for values in self._counts.keys:
            notes += spelling_notes(sorted({v for v in values if isinstance(v, str)}), "Slices")
        if options.ignore.size and not ordered.numbers.n_ignored:
            notes.append(f"--ignore {options.ignore[0]} matches no row's true label.")
        if options.unknown and not (summary["unknown_cells"] or summary["n_ignored"]):
            notes.append(f"--ignore {options.unknown} matches no true cell.")
        return notes


def _check_has_positive(task: Task) -> None:
    if not task.has_negatives:
        raise ValueError("entities go without --pos-label, as a metric names a type: 'f1[PER]'")
    if not task.has_classes:
        raise ValueError("right/wrong marks have no classes, so they go without --pos-label")


def _check_ranks(metric: MetricSpec, counts: Counts) -> None:
    """Periods are not ranked, so a trend may follow a metric that has no better way."""
    if counts.by and not counts.origin.periods:
        metric.check_judges()


def _add_named(
    summary: Record, ordered: OrderedCounts, named: list[tuple[MetricSpec, bool]], pos_label: Label
) -> None:
    """Adds the usual metrics on scores, and those that were named, each with whether the slices
    need it too."""
    options, on_scores = ordered.options, []
    for spec, by_slice in named:
        if spec.on_scores and options.scoring:
            on_scores.append(spec)
        elif spec.on_scores and (by_slice or spec.name not in summary["metrics"]):
            raise ValueError(" ".join([f"{spec.name} needs counted scores.", *summary["notes"]]))
        elif not options.has_predictions:
            raise ValueError(f"{spec.name} needs predictions, but these files hold only scores")
        elif not spec.on_scores:
            (found,) = estimate([spec], ordered, pos_label=pos_label)
            summary["metrics"][spec.name] = spec.as_number(found.value.item())
    if options.scoring:
        add_scores(summary, ordered, on_scores)
