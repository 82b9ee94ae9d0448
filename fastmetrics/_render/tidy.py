"""Reports as rows for CSV, with one figure a row."""

from collections.abc import Iterator, Sequence
from typing import Any

from .contests import has_runs
from .facts import facts
from .report import means_of
from .verdicts import has_right_rows
from .weak_slices import weak_slice_figures

Record = dict[str, Any]
_RATIOS = ["precision", "recall", "f1"]


def _requirement_rows(outcomes: list[Record]) -> Iterator[tuple[str, Record, str, float | None]]:
    """A scope, a slice's key, the test and the value."""
    for outcome in outcomes:
        test = outcome["requirement"]
        yield "passed" if outcome["passed"] else "failed", {}, test, outcome["value"]
        for each in outcome.get("failed_slices", ()):
            yield "slice_failed", each["key"], test, each["value"]
        for each in outcome.get("spared_slices", ()):
            yield "slice_spared", each["key"], test, None


def tidy_rows(summary: Record) -> list[list[Any]]:
    """One figure a row: of the whole, of a class, or of a slice."""
    by = list(dict.fromkeys(summary["by"]))
    ends = ["low", "high", "reliable"] if "confidence" in summary or "trend" in summary else []
    rows: list[list[Any]] = [["scope", *by, "class", "metric", "value", *ends]]

    def add(scope: str, record: Record, names: Sequence[str]) -> None:
        place = [scope, *map(record.get("key", {}).get, by), record.get("label")]
        for name, value in (
            {name: record[name] for name in names} | record.get("metrics", {})
        ).items():
            rows.append(
                [*place, name, value, *map(record.get("intervals", {}).get(name, {}).get, ends)]
            )
        for name, bounds in record.get("bounds", {}).items():
            if bounds["low"] < bounds["high"]:
                rows.append([*place, f"{name}_at_least", bounds["low"], *[None] * len(ends)])
                rows.append([*place, f"{name}_at_most", bounds["high"], *[None] * len(ends)])

    for scope, key, test, value in _requirement_rows(summary["requirements"]):
        rows.append([scope, *map(key.get, by), None, test, value, *[None] * len(ends)])
    sizes = ("n_samples", "total_weight", "n_missing")
    has_unknown = "unknown_cells" in summary
    add("all", summary, (*sizes, "n_ignored", *["unknown_cells"] * has_unknown))
    for each in summary["classes"]:
        add(
            "class", each, (*_RATIOS, "support", "tp", "fp", "fn", "tn", *["unknown"] * has_unknown)
        )
    for each in summary["slices"]:
        shares = ("n_unlabelled", "labelled_share") if "labelled_share" in each else ()
        add("slice", each, (*sizes, *shares))
    add("slice_mean", means_of(summary), ())
    for scope, record in _trend_records(summary["trend"]) if "trend" in summary else ():
        add(scope, record, ())
    return rows


def _trend_records(trend: Record) -> Iterator[tuple[str, Record]]:
    """Each with its scope."""
    metric = trend["metric"]
    for series in [trend, *trend["series"]]:
        prefix = "series_" if "key" in series else ""

        def record(period: str, figures: Record, series: Record = series) -> Record:
            return {"key": {**series.get("key", {}), trend["column"]: period}, "metrics": figures}

        for each in series["periods"]:
            figures = {name: each[name] for name in ("n_samples", "labelled_share") if name in each}
            figures |= {metric: each["value"]}
            figures |= {"worse": int(each["worse"])} if each["tested"] else {}
            intervals = {"intervals": {metric: each["interval"] or {}}}
            yield f"{prefix}period", record(each["period"], figures) | intervals
        for gap in series["gaps"]:
            yield f"{prefix}gap", record(gap["first"], {"n_periods": gap["n_periods"]})
        if since := series["since"]:
            figures = {metric: since["value"], f"{metric}_before": since["before"]}
            yield f"{prefix}worse_since", record(since["period"], figures)


def comparison_rows(summary: Record) -> list[list[Any]]:
    """Slices' keys and runs' names come last, so that the other columns keep their places."""
    columns = ["value", "low", "high", "p_value", "p_adjusted", "fixed", "broken", "verdict"]
    by, metric = list(dict.fromkeys(summary.get("by", ()))), summary["metric"]
    run = ["run"] if has_runs(summary) else []
    rows: list[list[Any]] = [["scope", "model", "reference", "metric", *columns, *by, *run]]

    def place(record: Record, pair: Record) -> tuple[Any, ...]:
        return (
            record.get("on") == "slice-mean",
            *record.get("key", {}).values(),
            pair["model"],
            pair["reference"],
        )

    slices = summary.get("slices", [])
    means = [summary["slice_means"] | {"on": "slice-mean"}] if summary.get("slice_means") else []
    differences = {
        place(contest, pair): pair["difference"]
        for contest in [summary, *slices, *means]
        for pair in contest["pairs"]
    }

    marked = has_right_rows(summary)

    def add(scope: str, record: Record, key: Record) -> None:
        figures = {"value": record.get("difference"), **record}
        figures |= {"value": differences.get(place(record, record))} if "margin" in record else {}
        figures |= {} if marked else dict.fromkeys(("fixed", "broken"))
        names = record.get("name", record.get("model")), record.get("reference")
        last = [*map(key.get, by), *map(record.get, run)]
        rows.append([scope, *names, metric, *map(figures.get, columns), *last])

    contests = [("", summary), *(("slice_", each) for each in slices)]
    contests += [("slice_mean_", each) for each in means]
    for prefix, contest in contests:
        for scope, name in (("model", "models"), ("pair", "pairs"), ("gate", "gate")):
            for each in contest.get(name, ()):
                own = "slice_gate" if "key" in each else prefix + scope
                own = "slice_mean_gate" if each.get("on") == "slice-mean" else own
                add(own, each, each.get("key", contest.get("key", {})))
    for key in summary.get("undefined_slices", ()):
        add("slice_undefined", {}, key)
    for pair in summary["pairs"]:
        names = {"model": pair["model"], "reference": pair["reference"]}
        for scope, record in [("", pair), *(("slice_", c) for c in pair.get("contributions", ()))]:
            for part in ("mix", "within"):
                if record.get(part) is not None:
                    add(scope + part, names | {"value": record[part]}, record.get("key", {}))
    for prefix, contest in contests:
        for scope, record in _run_and_power_records(contest):
            add(prefix + scope, record, contest.get("key", {}))
    for gap in summary.get("gaps", ()):
        for key in gap["slices"]:
            add("slice_gap", {"name": gap["name"]}, key)
    return rows


def _run_and_power_records(contest: Record) -> Iterator[tuple[str, Record]]:
    """Each with its scope."""
    for model in contest["models"]:
        for run, value in model.get("runs", {}).items():
            yield "run", {"name": model["name"], "run": run, "value": value}
        for scope in ("n_runs", "run_sd"):
            if model.get(scope) is not None:
                yield scope, {"name": model["name"], "value": model[scope]}
    for pair in contest["pairs"]:
        if pair.get("detectable") is not None:
            names = {"model": pair["model"], "reference": pair["reference"]}
            yield "detectable", names | {"value": pair["detectable"]}


def with_context(rows: Sequence[Sequence[Any]], summary: Record) -> list[Sequence[Any]]:
    """Adds any weak slices, the title, the notes, and what was evaluated. Their words stand in
    the place of a metric's name, so that the values stay numbers."""
    more = list(weak_slice_figures(summary))
    if more:  # further columns come last, so that the others keep their places
        added = [*(end for end in ("low", "high") if end not in rows[0]), "where"]
        rows = [[*rows[0], *added], *([*row, *[None] * len(added)] for row in rows[1:])]
    if "title" in summary:
        more.append({"scope": "title", "metric": f"title: {summary['title']}"})
    more += [{"scope": "note", "metric": f"note: {note}"} for note in summary["notes"]]
    more += [
        {"scope": "evaluated", "metric": f"{name}: {text}", "value": 1}
        for name, text in facts(summary).rows
    ]
    return [*rows, *([each.get(heading) for heading in rows[0]] for each in more)]
