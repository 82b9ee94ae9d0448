"""Reports on counts: those that were just read, those in memory, and the sum of saved ones."""

import itertools
import os
from collections.abc import Callable
from typing import Any

from .._base.errors import InvalidParameterError
from .._base.notes import Notes
from .._base.urls import redacted
from .._bulk.merge import merge_counts
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._inputs.labels import label_array, plain, position
from .._readers.files import expand
from .._results.counted import Counted
from .._results.slices import Slices, result_of
from .._results.weak_slices import WeakSlices
from .._storage import loading, saving
from .evaluated import Record, evaluated_counts, names_of, reading_summary
from .evaluation import Evaluation, Questions
from .findings import Findings, NothingMeasured
from .outputs import Outputs
from .report import Report


def is_counts(source: Any) -> bool:
    return isinstance(source, Counted | Slices)


def evaluate_counts(source: Any, questions: Questions, outputs: Outputs) -> Report:
    outputs.check([], notes := Notes())
    counts = with_positive(source._as_counts(), questions.pos_label)
    if questions.needs_slices and not counts.by:
        raise ValueError(
            f"require_each tests every slice, so it needs Slices, not {type(source).__name__}"
        )
    given = evaluated_counts(names_of(source), counts, questions.pos_label) | {"counted": True}
    tuples = isinstance(source, Slices) and source._tuples
    return report_on(counts, questions, outputs, notes, given, tuples=tuples)


def merge(source: Any, questions: Questions, outputs: Outputs) -> Report:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if strays := [each for each in sources or [source] if not _can_merge(each)]:
        raise InvalidParameterError(
            "merge takes the files that save wrote, or Confusion, Scores or Slices objects, one or "
            f"a list of them; not {type(strays[0]).__name__ if sources else 'an empty list'}"
        )
    outputs.check(sources, notes := Notes())
    counts = with_positive(merge_counts(*parts_of(sources, notes), notes), questions.pos_label)
    if questions.needs_slices and not counts.by:
        raise ValueError("--require-each tests every slice, but these were saved without --by")
    inputs = [name for each in sources for name in names_of(each)]
    given = evaluated_counts(inputs, counts, questions.pos_label) | {"merged": True}
    return report_on(counts, questions, outputs, notes, given, tuples=len(counts.by) > 1)


def _can_merge(source: Any) -> bool:
    return is_counts(source) or isinstance(source, str | os.PathLike)


def parts_of(sources: list[Any], notes: Notes) -> tuple[list[str], list[Counts]]:
    """Their names, and their counts. An object counts as the file that it would save."""
    names, parts = list[str](), list[Counts]()
    for in_memory, run in itertools.groupby(sources, is_counts):
        if in_memory:
            for each in run:
                names.append(f"{type(each).__name__} {len(names) + 1}")
                parts.append(loading.decode(each.state_dict(), names[-1]))
        else:
            paths = expand(list(run), notes)
            names += map(redacted, paths)
            parts += map(loading.read, paths)
    return names, parts


def with_positive(counts: Counts, written: str | None) -> Counts:
    """In the place of the one that was saved. Of several columns of scores, it chooses one."""
    options, scoring = counts.options, counts.options.scoring
    if written is None or not (options.task.has_classes and options.task.has_negatives):
        return counts
    label = OrderedCounts(counts.tally, options).positive_from_text(written)
    options = options._replace(positive=label_array([plain(label)]))
    if scoring and not options.multilabel and position(scoring.columns, label) >= 0:
        options = options._replace(scoring=scoring._replace(positive=options.positive))
    return counts._replace(options=options)


def report_on(
    counts: Counts,
    questions: Questions,
    outputs: Outputs,
    notes: Notes,
    given: Record,
    *,
    tuples: bool,
    unbinned: dict[str, float] | None = None,
    weak_slices: WeakSlices | None = None,
    write_errors: Callable[[], None] = lambda: None,
) -> Report:
    """No file is written until the counts have answered the questions."""
    about = reading_summary(notes) | {"evaluated": given}
    about |= _dropped_rows(counts, about)
    about["n_unlabelled"] = sum(counts.origin.unlabelled.values())
    if weak_slices is not None:
        about = weak_slices._added_to(about)
    numbers, entities = OrderedCounts(counts.tally, counts.options).numbers, counts.options.entities
    left_out = any(numbers) or about["n_filtered"] or about["n_unlabelled"]
    only_saves = outputs.save and not questions.requirements
    findings: Findings
    if only_saves and not numbers.n_samples and (left_out or entities):
        # Such a shard must not stop the others' merge.
        why = "no entity was found" if entities else "every row was ignored or dropped"
        about["notes"] = [f"{why}, so there is no report; the counts are saved"]
        summary = {"passed": None, "n_samples": 0} | about
        findings = NothingMeasured(summary, result_of(counts, tuples=tuples))
    elif not any(numbers) and (left_out or (entities and about["notes"])):
        noun = counts.options.task.row_nouns[0]
        raise ValueError(f"no {noun} is left to measure. {' '.join(about['notes'])}")
    else:
        findings = Evaluation(counts, questions, about, unbinned or {}, tuples)
        findings.summary(outputs.form)
    if outputs.save:
        saving.write(outputs.save, counts)
    write_errors()
    return outputs.report(findings)


def _dropped_rows(counts: Counts, about: Record) -> Record:
    """Rows with no score or tags have a number of their own, apart from those with no label."""
    rows, options = counts.tally.row_numbers(), counts.options
    cut = any(counts.origin.settings.get("threshold", ()))
    if not (about["n_blank"] or options.scoring or options.entities or cut):
        return {}
    return {"n_blank": rows.n_dropped, "n_dropped": 0, "n_missing": rows.n_unanswered}
