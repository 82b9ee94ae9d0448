"""Builds the job of reading a source from a report's keywords."""

from dataclasses import fields
from typing import Any, Literal

from .._bulk.conditions import conditions_of, texts_of
from .._bulk.job import Job, refs
from .._readers.batch import Format
from .keywords import Keywords, is_given, split_list

_COLUMN_LISTS = ("true", "pred", "correct", "score", "by", "on")


def job_of(
    keywords: Keywords, purpose: Literal["evaluate", "compare", "threshold"], **more: Any
) -> Job:
    """Decides whether scores are counted, cut into predictions, or both.

    A threshold spares holding the scores, so it only cuts, unless `max_bins` asks for bins too.
    Without one, an evaluation does both, and the others need the scores as they are.
    """
    given = {each.name: keywords[each.name] for each in fields(Job) if each.name in keywords}
    given |= {name: refs(keywords.get(name), name) for name in _COLUMN_LISTS}
    given["where"] = conditions_of(keywords.get("where"))
    given["na"] = () if keywords.get("na") is None else texts_of(keywords["na"])
    scored = is_given(keywords, "score") or is_given(keywords, "class_axis")
    cuts = is_given(keywords, "threshold")
    if purpose == "evaluate":
        given["counts_scores"] = scored and (not cuts or is_given(keywords, "max_bins"))
        if isinstance(score := keywords.get("score"), str) and split_list(score)[1:]:
            given |= {"score": tuple(split_list(score)), "unsplit_score": score}
    elif purpose == "compare":
        given["counts_predictions"] = cuts or not scored
    else:
        given |= {"counts_predictions": False, "counts_scores": True, "keeps_rows": True}
    form = Format(**{f.name: keywords[f.name] for f in fields(Format) if f.name in keywords})
    return Job(**given, **more, form=form)
