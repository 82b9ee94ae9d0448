"""The commands and their options, grouped by task as the help shows them."""

from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from .._base.urls import with_urls_redacted
from .._reports.keywords import FORMATS, VERSION, split_list

Add = Callable[..., Any]  # a section's add_argument


def _items(text: str) -> list[str]:
    if not (items := split_list(text)):
        raise ArgumentTypeError("it is empty")
    return items


def bin_count(text: str) -> int | str:
    return text if text == "auto" else int(text)


def thresholds(text: str) -> float | list[float]:
    cuts = list(map(float, text.split(",")))
    return cuts if cuts[1:] else cuts[0]


_LIST: dict[str, Any] = {"type": _items, "action": "extend", "metavar": "COL"}


def _task(command: ArgumentParser, title: str, text: str | None = None) -> Add:
    """Starts a section of the help."""
    return command.add_argument_group(title, text).add_argument


def _naming_columns(command: ArgumentParser, *, predictions: bool) -> Add:
    add = _task(command, "Name the columns", "A column goes by its name, or by its number from 1.")
    add("--true", **_LIST, help="the true labels; a,b,c for multilabel indicator columns")
    if predictions:
        add("--pred", **_LIST, help="the predicted labels")
        add("--correct", **_LIST, help="marks of right (1, true) and wrong, for --true and --pred")
    return add


def _joining(command: ArgumentParser) -> None:
    add = _task(command, "Take the truth from another file")
    add("--gold", metavar="FILE", help="the file that holds the true labels")
    add(
        "--on",
        **_LIST,
        help="the id that joins the files (default: by position), and that --errors writes",
    )


def _choosing_rows(command: ArgumentParser) -> Add:
    add = _task(command, "Choose and weigh the rows")
    text = "only such rows; also !=, and < <= > >= on numbers and times; repeatable"
    add("--where", action="append", metavar="COL=VALUE", help=text)
    add(
        "--ignore", metavar="LABEL", help="leave out the rows, or multilabel cells, with this truth"
    )
    add("--weight", metavar="COL", help="the importance of each row")
    add("--count", metavar="COL", help="how many rows each row stands for")
    add("--unlabelled", choices=("drop",), help="leave out the rows that have no truth yet")
    return add


def _choosing_predicted_rows(command: ArgumentParser) -> None:
    add = _choosing_rows(command)
    add("--missing", choices=("wrong", "drop"), help="what to do about absent predictions")


def _positive(add: Add) -> None:
    add("--pos-label", metavar="LABEL", help="the positive class of two (default: 1)")


def _declaring_classes(command: ArgumentParser) -> None:
    _positive(add := _task(command, "Say what the classes are"))
    add("--labels", **_LIST | {"metavar": "A,B"}, help="the classes to average over, in order")
    add(
        "--multilabel",
        action=BooleanOptionalAction,
        help="whether cells spell lists of labels, or a .npy matrix has a column a label",
    )


def _reading_scores(add: Add) -> None:
    add("--logits", action="store_true", help="the scores are not yet probabilities")
    add("--class-axis", type=int, metavar="N", help="read a .npy array as scores along this axis")


def _tagging(command: ArgumentParser) -> None:
    add = _task(command, "Score a tagger by entities")
    add("--entities", action="store_true", help="score spans, from CoNLL files or lists of tags")
    add("--scheme", metavar="NAME", help="count only entities that are well formed in, say, IOB2")
    add("--ignore-tokens", action="store_true", help="let the tokens of CoNLL files differ")


def _slicing(command: ArgumentParser) -> Add:
    add = _task(command, "Break the figures down, and measure their noise")
    add("--by", **_LIST, help="report on each slice of these columns too")
    text = "cut the column that holds times into periods"
    add("--every", choices=("hour", "day", "week", "month"), help=text)
    text = "the side of a join to take them from, if both have them (default: gold)"
    add("--by-from", choices=("gold", "pred"), help=text)
    add("--groups", **_LIST, help="rows that share these values are not independent")
    return add


def _finding(command: ArgumentParser, what: str) -> None:
    add = _task(command, f"Search for {what}", "--metric and --min-rows apply to the search too.")
    add("--find", **_LIST, help="search the values and ranges of these columns, and their pairs")
    add("--depth", type=int, metavar="N", help="columns that a slice may combine (default: 2)")


def _resampling(add: Add) -> None:
    add("--resamples", type=int, default=2000, metavar="N", help="for a bootstrap (default: 2000)")
    add("--seed", type=int, default=0, metavar="N", help="of the resamples (default: 0)")


def _figures(add: Add) -> None:
    add(
        "--metric", metavar="NAME", help="add this one, and use it for the trend and to rank slices"
    )
    text = "add confidence intervals (default level: 0.95)"
    add("--ci", type=float, nargs="?", const=0.95, metavar="LEVEL", help=text)
    _resampling(add)


def _requiring(command: ArgumentParser) -> None:
    add = _task(command, "Gate a build", "A test that fails gives exit status 1. Tests repeat.")
    tests: dict[str, Any] = {"action": "append", "default": [], "metavar": "TEST"}
    add("--require", **tests, help='as in "f1_macro>=0.8" or "n_samples>=1000"')
    add("--require-each", **tests, help="the same for every slice; an undefined value fails")
    _sparing(add)


def _sparing(add: Add) -> None:
    text = "spare a slice a test that rests on fewer rows, such as positives for recall"
    add("--min-rows", type=int, metavar="N", help=text)


def _binning(add: Add) -> None:
    add(
        "--max-bins",
        type=bin_count,
        metavar="N",
        help="count scores into N bins, or auto, in flat memory (default: hold them, and be exact)",
    )


def _writing(command: ArgumentParser) -> Add:
    add = _task(command, "Write the results")
    add("-o", "--output", metavar="FILE", help="write the report there, not to standard output")
    add("--format", choices=FORMATS, help="default: by the name of --output, or else a table")
    add("--title", metavar="TEXT", help="name the report")
    text = "decimals of each figure, except in JSON and CSV (default: 4, or 2 in percent)"
    add("--digits", type=int, metavar="N", help=text)
    add("--percent", action="store_true", help="write shares such as accuracy in percent")
    add("--plot", metavar="FILE", help="draw the report's charts (.png, .svg or .pdf)")
    return add


def _saving(add: Add) -> None:
    add("--save", metavar="FILE", help="save the counts, for merge or Confusion.load")


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _reading(command: ArgumentParser) -> Add:
    add = _task(command, "Say how the files are read", "Most files need none of these.")
    add("--na", action="append", metavar="TEXT", help="read this as an empty cell; repeatable")
    add("--label-type", choices=("text", "number"), help="default: the true labels decide")
    add("--encoding", metavar="NAME", help="of text files, such as cp1251 (default: UTF-8)")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="default: worked out from the file")
    add("--escape", metavar="CHAR", help="what escapes a quote in a cell, if it is not doubled")
    add(
        "--header",
        action=BooleanOptionalAction,
        help="whether the first row is a header, where columns go by number",
    )
    return add


def _eval(command: ArgumentParser) -> None:
    _naming_columns(command, predictions=True)
    _joining(command)
    add = _task(command, "Measure scores: AUC, calibration and curves")
    add("--score", metavar="COL", help="the positive class's scores, or a,b,c for each class's")
    _reading_scores(add)
    text = "predict by --score >= T, holding no score; a,b,c for each label's"
    add("--threshold", type=thresholds, metavar="T", help=text)
    _binning(add)
    _figures(_slicing(command))
    _finding(command, "where the model is weak")
    _requiring(command)
    add = _writing(command)
    add("--errors", metavar="FILE", help="write the rows that were wrong (.csv or .parquet)")
    _saving(add)
    _choosing_predicted_rows(command)
    _declaring_classes(command)
    _tagging(command)
    _reading(command)("--dask", metavar="ADDRESS", help="spread the files over this Dask cluster")


def _merge(command: ArgumentParser) -> None:
    _positive(add := _task(command, "Choose the figures"))
    _figures(add)
    _requiring(command)
    _saving(_writing(command))


def _compare(command: ArgumentParser) -> None:
    add = _naming_columns(command, predictions=True)
    add("--score", **_LIST, help="the positive class's scores, in place of --pred")
    _joining(command)
    add = _task(command, "Choose what is compared")
    usual = "default: accuracy; roc_auc on scores; f1_micro on entities"
    add("--metric", metavar="NAME", help=usual)
    add("--threshold", type=thresholds, metavar="T", help="predict by --score >= T; or a,b,c")
    _reading_scores(add)
    add = _task(command, "Compare on a benchmark", "A NAME that is given several times has runs.")
    add(
        "--runs", metavar="COL", help="the values of this column are runs of training, as seeds are"
    )
    text = "slice-mean ranks and gates by the mean over the slices (default: all rows)"
    add("--rank-by", choices=("all", "slice-mean"), default="all", help=text)
    add("--gaps", action="store_true", help="a model may lack whole slices, and then has no rank")
    add = _task(command, "Compare different rows", "Saved counts are always taken as different.")
    add("--unpaired", action="store_true", help="the files hold different rows, as two weeks do")
    add("--between", metavar="COL", help="the values of this column are the sides; --on pairs them")
    add("--baseline", metavar="VALUE", help="which of those comes first (default: the least)")
    _binning(add)
    add = _slicing(command)
    add("--confidence", "--ci", type=float, default=0.95, metavar="LEVEL", help="default: 0.95")
    _resampling(add)
    _finding(command, "where the second model is worse")
    add = _task(command, "Gate a build")
    add(
        "--fail-if-worse",
        action="store_true",
        help="exit with 1 if a later model is worse than the first, overall or in a slice",
    )
    add("--margin", type=float, metavar="M", help="how much worse is tolerated (default: 0)")
    _sparing(add)
    add = _writing(command)
    add("--errors", metavar="FILE", help="write the rows fixed and broken (.csv or .parquet)")
    _choosing_predicted_rows(command)
    _declaring_classes(command)
    _tagging(command)
    _reading(command)


def _threshold(command: ArgumentParser) -> None:
    add = _naming_columns(command, predictions=False)
    text = "the positive class's scores, or a,b,c for each label's"
    add("--score", metavar="COL", required=True, help=text)
    _positive(add)
    _joining(command)
    add = _task(command, "Choose one goal", "With none, the goal is the highest F1.")
    add("--min-recall", type=float, metavar="R", help="the best precision at this recall")
    add("--min-specificity", type=float, metavar="S", help="the best recall at this specificity")
    add("--confidence", type=float, metavar="C", help="how sure either must be on new data")
    add("--min-precision", type=float, metavar="P", help="the best recall at this precision")
    add("--metric", metavar="NAME", help="the best value of this metric")
    add("--beta", type=float, help="the best F-score with this beta")
    add("--fp-cost", type=float, metavar="COST", help="the least cost, with --fn-cost")
    add("--fn-cost", type=float, metavar="COST", help="the cost of a false negative")
    _writing(command)
    add = _choosing_rows(command)
    add("--missing", choices=("drop",), help="leave out the rows that have no score")
    _reading(command)


class _Command(NamedTuple):
    function: str  # of fastmetrics.reports, which takes each option as a keyword
    add_options: Callable[[ArgumentParser], None]
    summary: str
    examples: tuple[str, ...]
    files: str = "a file, a folder, a glob, a URL, or - for standard input"


_COMMANDS = {
    "eval": _Command(
        "evaluate",
        _eval,
        "report on predictions",
        (
            "preds.csv --true label --pred guess",
            "preds/ --true label --score p --by region -o report.html",
            "preds.csv --gold gold.csv --on id --true y --pred y",
        ),
    ),
    "merge": _Command(
        "merge",
        _merge,
        "report on the sum of saved counts",
        ('"shard-*.json" --ci -o report.html',),
        "written by eval --save or Confusion.save",
    ),
    "compare": _Command(
        "compare",
        _compare,
        "rank models, and say which differences are more than noise",
        (
            "preds.csv --true label --pred old,new",
            "old=a.jsonl new=b.jsonl --on id --correct exact_match",
            "last-week.json tonight.json --metric f1 --fail-if-worse",
        ),
        "one input that holds all models, or a [NAME=]FILE of rows or saved counts for each",
    ),
    "threshold": _Command(
        "threshold",
        _threshold,
        "choose a threshold for scores",
        ("scored.csv --true fraud --score p --min-recall 0.95",),
    ),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(with_urls_redacted(message))  # it quotes the arguments that it cannot place


def parser() -> ArgumentParser:
    top = _Parser(
        prog="fastmetrics",
        description="Classification metrics for files of any size.",
        epilog="Each command has its own --help. Exit status: 0 done, 1 a gate failed, "
        "2 bad input.",
        allow_abbrev=False,  # a new option must not break a script that shortened an old one
    )
    top.add_argument("--version", action="version", version=f"fastmetrics {VERSION}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for name, each in _COMMANDS.items():
        examples = "".join(f"\n  fastmetrics {name} {line}" for line in each.examples)
        command = commands.add_parser(
            name,
            help=each.summary,
            description=f"{each.summary.capitalize()}. For example:\n{examples}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.set_defaults(function=each.function)
        command.add_argument("files", nargs="+", metavar="FILE", help=each.files)
        each.add_options(command)
    return top
