"""Makes a `Plan` from the keywords of `evaluate`, and refuses those that do not go together."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, check_choice, check_flag, shown
from .._counting.periods import LENGTHS
from .._counting.scores.batches import read_max_bins
from .._counting.tasks import ENTITIES, MARKS, MULTILABEL, SINGLE_LABEL, Task
from .._inputs.labels import plain
from .._inputs.schemes import scheme_name
from .._inputs.tags import Rule
from .._readers.batch import ColumnRequest, Format, Ref
from .conditions import conditions_of, texts_of
from .keywords import Keywords, has_scores, is_given
from .plan import OF_THE_ROW, ORIGIN, READ_AS, Columns, Keep, Plan, Role, Slot, having
from .raw_column import RawColumn
from .roster import Roster
from .spool import Spool
from .thresholds import threshold_of

_CHOICES = {"missing": ("wrong", "drop"), "label_type": ("text", "number"), "unlabelled": ("drop",)}
_CHOICES |= {"every": LENGTHS, "by_from": ("gold", "pred")}
_AS_GIVEN = (*_CHOICES, "labels", "ignore", "pos_label", "logits", "max_bins")
_FROM_TAGS, _ONCE = "entities are found in tags", "each entity counts once"
_NOT_WITH_ENTITIES = {
    "correct": _FROM_TAGS,
    "score": _FROM_TAGS,
    "threshold": _FROM_TAGS,
    "class_axis": _FROM_TAGS,
    "multilabel": "the order of the tags matters",
    "weight": _ONCE,
    "count": _ONCE,
    "ignore": "O is no class; choose the types with --labels",
    "pos_label": "a metric names a type, as in 'f1[PER]'",
}
_NOT_WITH_MARKS = (
    *("true", "pred", "score", "labels", "ignore", "pos_label", "label_type", "unlabelled"),
    *("multilabel", "class_axis"),
)


def plan_evaluation(source: Any, keywords: Keywords, *, always_predict: bool = False) -> Plan:
    """Scores are counted, cut into predictions, or both. A threshold spares holding them, so it
    only cuts, unless `max_bins` asks for bins too. With `always_predict`, scores that come with
    no threshold and no predictions are cut all the same."""
    keep = Keep.PREDICTIONS
    if has_scores(keywords):
        cuts = is_given(keywords, "threshold")
        keep = keep if cuts or always_predict or is_given(keywords, "pred") else Keep(0)
        keep |= Keep.BINS if not cuts or is_given(keywords, "max_bins") else Keep(0)
    plan = _plan([source], keywords, keep)
    if plan.task in (MARKS, ENTITIES) and plan.refs(Role.PRED)[1:]:
        takes = "--correct takes one column here"
        takes = takes if plan.task is MARKS else "--entities takes one column for --pred"
        raise ValueError(f"{takes}; for several models, use compare")
    return plan


def plan_threshold(source: Any, keywords: Keywords) -> Plan:
    """Multilabel scores are counted exactly and whole, and any `pos_label` is picked from them."""
    if _refs(keywords, "true")[1:]:
        return _plan([source], {**keywords, "pos_label": None}, Keep.BINS)
    return _plan([source], keywords, Keep.ROWS)


def plan_comparison(
    sources: list[Any], names: list[str], keywords: Keywords, roster: Roster, *, on_scores: bool
) -> Plan:
    """Of a source for each of `names`, or of one source whose columns are the models."""
    if is_given(keywords, "score") and is_given(keywords, "pred"):
        raise ValueError("compare takes --pred or --score, but not both")
    plan = _plan(sources, keywords, Keep.ROWS if on_scores else Keep.PREDICTIONS)
    role = Role.SCORE if plan.has(Role.SCORE) else Role.PRED
    answers, width = list(plan.slots(role).values()), len(plan.refs(Role.TRUE)) or 1
    option, count = answers[0].option, len(answers)
    fits = count in (width, width * len(sources)) if sources[1:] else count % width == 0
    if not fits:
        each = "one column" if width == 1 else f"{width} columns, as --true has,"
        lists = "; a model's scores of several classes are one column of lists"
        lists = lists if role is Role.SCORE and width == 1 else ""
        raise ValueError(f"compare takes for {option} {each} for all models or for each{lists}")
    if sources[1:]:
        answers *= width * len(sources) // count
    else:
        refs = [str(each.ref) for each in answers]
        names = [",".join(refs[at : at + width]) for at in range(0, count, width)]
    if roster.between is not None and names[1:]:
        raise ValueError(f"--between tells the models apart, so {option} names one model's answers")
    if roster.between is None and len(set(names)) < max(len(names), 2):
        raise ValueError(
            "compare needs different models: an argument for each, the baseline first (a "
            "folder is one model, and so is a glob in quotes or on Windows), or several "
            f"{option} columns"
        )
    columns = {slot: each for slot, each in plan.columns.items() if slot.role is not role}
    columns |= {Slot(role, at % width, at // width): each for at, each in enumerate(answers)}
    return replace(plan, columns=columns, models=tuple(names), intervals=True, roster=roster)


def plan_sides(sources: list[Any], keywords: Keywords, *, on_labels: bool) -> list[Plan]:
    """Of sources whose rows are different, so that each is counted by itself. As in a paired
    comparison, the columns of the answers are named once for all, or for each in turn."""
    if is_given(keywords, "on") and not is_given(keywords, "gold"):
        raise ValueError(
            "--on pairs the models' rows by their ids, but these are taken as different rows; "
            "there it only joins each side to --gold"
        )
    each, width = [dict(keywords) for _ in sources], len(_refs(keywords, "true")) or 1
    for name in ("pred", "score", "correct"):
        if len(refs := _refs(keywords, name)) <= width:
            continue
        if len(refs) != width * len(sources):
            raise ValueError(
                f"--{name} names several models on the same rows, but the sides are different "
                "rows; name one model's columns, or those of each source in turn"
            )
        for at, own in enumerate(each):
            own[name] = refs[at * width : (at + 1) * width]
    return [
        replace(plan_evaluation(source, own, always_predict=on_labels), intervals=True)
        for source, own in zip(sources, each, strict=True)
    ]


def with_wrong_rows(plan: Plan, spool: Spool) -> Plan:
    """The plan that reads where each row lies too. `on` may name an id that joins nothing."""
    if Keep.PREDICTIONS not in plan.keep:
        raise ValueError("a score is neither right nor wrong, so --errors needs --threshold here")
    joins = plan.gold is not None or bool(plan.sources[1:]) or plan.roster.is_long
    columns = {slot: c for slot, c in plan.columns.items() if joins or slot.role is not Role.ON}
    columns |= {slot._replace(role=Role.ID): each for slot, each in plan.slots(Role.ON).items()}
    columns |= {Slot(role): ColumnRequest(None, READ_AS[role], "--errors") for role in ORIGIN}
    return replace(plan, columns=columns, spool=spool)


def compares_scores(keywords: Keywords) -> bool:
    """Whether a comparison may be of the scores themselves, as no threshold has cut them."""
    return has_scores(keywords) and not is_given(keywords, "threshold")


def _plan(sources: list[Any], keywords: Keywords, keep: Keep) -> Plan:
    form = Format(**{f.name: keywords[f.name] for f in fields(Format) if f.name in keywords})
    _check_values(keywords)
    task, where = _task_of(keywords), conditions_of(keywords.get("where"))
    _check_scores(keywords, keep)
    _check_slicing(keywords)
    columns = _columns_of(keywords, task)
    options = {name: keywords[name] for name in _AS_GIVEN if name in keywords}
    options["threshold"] = threshold_of(keywords)
    if task is ENTITIES:
        scheme = keywords.get("scheme")
        options["rule"] = Rule("" if scheme is None else scheme_name(scheme))
        options |= {"label_type": "text", "ignore_tokens": keywords.get("ignore_tokens", False)}
    na = () if keywords.get("na") is None else texts_of(keywords["na"])
    gold, dask = keywords.get("gold"), keywords.get("dask")
    plan = Plan(tuple(sources), gold, dask, form, columns, (), task, keep, na=na, **options)
    _check_search(plan)
    return plan.with_conditions(where)


def _check_search(plan: Plan) -> None:
    if not (refs := plan.refs(Role.FIND)):
        return
    if len(set(refs)) < len(refs):
        raise ValueError("--find names a column twice; name each once")
    if plan.task is ENTITIES:
        raise ValueError(
            "--find searches rows that are right or wrong, so it goes without --entities; mark "
            "each sentence, and pass that column to --correct"
        )
    if plan.has(Role.WEIGHT):
        raise ValueError(
            "--find tests numbers of rows, so it goes without --weight; if a row stands for "
            "several, use --count"
        )


def _refs(keywords: Keywords, name: str) -> list[Ref]:
    """One column or several."""
    if (given := keywords.get(name)) is None:
        return []
    columns = list(map(plain, given if isinstance(given, list | tuple) else [given]))
    if not columns or not all(type(column) in (str, int) for column in columns):
        raise InvalidParameterError(
            f"{name} takes a column's name or number, or a list of them, not {shown(given)}"
        )
    return columns


def _numbered(role: Role, refs: list[Ref], option: str = "") -> Columns:
    option = f"--{option or role}"
    return {
        Slot(role, at): ColumnRequest(ref, READ_AS[role], option) for at, ref in enumerate(refs)
    }


def _columns_of(keywords: Keywords, task: Task) -> Columns:
    """A truth or an answer that is not named is the only column there is."""
    only: list[Ref] = [None]
    if task is MARKS:
        columns = _numbered(Role.PRED, _refs(keywords, "correct"), "correct")
    else:
        columns = _numbered(Role.TRUE, _refs(keywords, "true") or only)
        usual = [] if has_scores(keywords) else only
        columns |= _numbered(Role.PRED, _refs(keywords, "pred") or usual)
    if has_scores(keywords):
        scores = _numbered(Role.SCORE, _refs(keywords, "score") or only)
        unsplit = keywords.get("unsplit_score")  # the command's a,b may be one column's name
        columns |= {slot: each._replace(unsplit=unsplit) for slot, each in scores.items()}
    for role in (*OF_THE_ROW, Role.ON):
        columns |= _numbered(role, _refs(keywords, role))
    columns |= {s: c._replace(derive=RawColumn.read) for s, c in having(columns, Role.FIND).items()}
    for role in (Role.WEIGHT, Role.COUNT):
        if Slot(role, 1) in columns:
            raise ValueError(f"--{role} takes one column")
    return columns


def _task_of(keywords: Keywords) -> Task:
    """Raises for the keywords that it has no use for."""
    several_truths = bool(_refs(keywords, "true")[1:])
    if is_given(keywords, "entities"):
        clashes = {
            _flag(name): why for name, why in _NOT_WITH_ENTITIES.items() if is_given(keywords, name)
        }
        if keywords.get("label_type") == "number":
            clashes["--label-type number"] = "their types are text"
        if several_truths:
            clashes["several columns for --true"] = "a token has one true tag"
        for option, reason in clashes.items():
            raise ValueError(f"--entities goes without {option}, as {reason}")
        return ENTITIES
    if is_given(keywords, "scheme") or is_given(keywords, "ignore_tokens"):
        raise ValueError("--scheme and --ignore-tokens go with --entities")
    if is_given(keywords, "correct"):
        for name in _NOT_WITH_MARKS:
            if keywords.get(name) is not None and (name != "multilabel" or keywords[name]):
                raise ValueError(
                    "--correct only marks each row right or wrong, so it goes without "
                    f"{_flag(name)}"
                )
        return MARKS
    return MULTILABEL if several_truths or is_given(keywords, "multilabel") else SINGLE_LABEL


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def _check_values(keywords: Keywords) -> None:
    for name in ("logits", "ignore_tokens"):
        check_flag(name, keywords.get(name, False))
    for name, choices in _CHOICES.items():
        check_choice(name, keywords.get(name), (None, *choices))
    if (labels := keywords.get("labels")) is not None and (np.ndim(labels) != 1 or not len(labels)):
        raise InvalidParameterError(f"labels must be a list of classes, not {shown(labels)}")
    read_max_bins(keywords.get("max_bins"))


def _check_scores(keywords: Keywords, keep: Keep) -> None:
    scored = has_scores(keywords)
    if not scored and (is_given(keywords, "logits") or is_given(keywords, "max_bins")):
        raise ValueError("--logits and --max-bins are for --score")
    if is_given(keywords, "threshold") and (not scored or is_given(keywords, "pred")):
        raise ValueError("--threshold turns --score into predictions, in the place of --pred")
    if scored and keywords.get("missing") == "wrong" and keep != Keep.PREDICTIONS:
        raise ValueError("no score stands for a mistake, so --score takes only --missing drop")


def _check_slicing(keywords: Keywords) -> None:
    if is_given(keywords, "every") and not is_given(keywords, "by"):
        raise ValueError("--every cuts a column of times into periods; name that column in --by")
    if is_given(keywords, "by_from") and not all(is_given(keywords, n) for n in ("by", "gold")):
        raise ValueError("--by-from chooses a side of a join, so it needs --by and --gold")
