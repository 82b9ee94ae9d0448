"""The commands and their options."""

import argparse
import importlib
import re
from typing import Any

FORMATS = ("table", "json", "csv", "markdown", "html")
VERSION = importlib.import_module(__name__.partition(".")[0]).__version__


def split_list(text: str) -> list[str]:
    """At commas, except in brackets, as in Cause-Effect(e1,e2), or in double quotes."""
    items = re.findall(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+', text)
    if not items:
        raise argparse.ArgumentTypeError("it is empty")
    return [re.sub(r'(?s)^"(.*)"$', r"\1", item.strip()) for item in items]


def bin_count(text: str) -> int | str:
    return text if text == "auto" else int(text)


def _columns(group: Any, option: str, text: str) -> None:
    group.add_argument(option, type=split_list, action="extend", metavar="COL", help=text)


def _add_input(command: argparse.ArgumentParser) -> Any:
    command.add_argument(
        "files", nargs="+", metavar="FILE", help="a file, a folder, a glob, or - for standard input"
    )
    group = command.add_argument_group("input", "Columns go by name, or by number from 1.")
    add = group.add_argument
    _columns(group, "--true", "the true labels; a,b,c for multilabel indicator columns")
    add("--gold", metavar="FILE", help="take the truth from this file")
    _columns(group, "--on", "the id that joins the files (default: pair rows by position)")
    add("--weight", metavar="COL", help="the importance of each row")
    add("--count", metavar="COL", help="how many rows each row stands for")
    add("--ignore", metavar="LABEL", help="leave out the rows with this true label")
    add("--where", action="append", metavar="COL=VALUE", help="only such rows; also !=; repeatable")
    add("--na", action="append", metavar="TEXT", help="read this as an empty cell; repeatable")
    add("--unlabelled", choices=("drop",), help="leave out the rows that have no truth yet")
    add("--label-type", choices=("text", "number"), help="default: the true labels decide")
    add("--encoding", metavar="NAME", help="of text files, such as cp1251 (default: UTF-8)")
    add("--escape", metavar="CHAR", help="what escapes a quote in a cell, if it is not doubled")
    add(
        "--delimiter",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        help="default: worked out from the file",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row is a header, where columns go by number",
    )
    return group


def _add_predictions(group: Any) -> None:
    _columns(group, "--pred", "the predicted labels")
    _columns(group, "--correct", "marks of right (1, true) and wrong, for --true and --pred")
    _columns(group, "--by", "report on each slice of these columns too")
    group.add_argument(
        "--groups", metavar="COL", help="rows that share a value are not independent"
    )
    group.add_argument(
        "--multilabel",
        action=argparse.BooleanOptionalAction,
        help="whether cells spell lists of labels, or a .npy matrix has a column a label",
    )
    group.add_argument(
        "--labels",
        type=split_list,
        action="extend",
        metavar="A,B",
        help="the classes that averages run over, in order",
    )
    group.add_argument(
        "--missing", choices=("wrong", "drop"), help="what to do about absent predictions"
    )
    add = group.add_argument
    add("--entities", action="store_true", help="score spans, from CoNLL files or lists of tags")
    add("--scheme", metavar="NAME", help="count only entities that are well formed in, say, IOB2")
    add("--ignore-tokens", action="store_true", help="let the tokens of CoNLL files differ")


def _add_output(command: argparse.ArgumentParser, plot: str) -> Any:
    group = command.add_argument_group("output")
    add = group.add_argument
    add("--pos-label", metavar="LABEL", help="the positive class of two (default: 1)")
    add("--format", choices=FORMATS, help="default: by the name of --output, or else a table")
    add("-o", "--output", metavar="FILE", help="write the report there, not to standard output")
    add("--plot", metavar="FILE", help=f"draw {plot} (.png, .svg or .pdf)")
    return group


def _add_resampling(group: Any) -> None:
    group.add_argument("--resamples", type=int, default=2000, metavar="N", help="default: 2000")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def _add_report(command: argparse.ArgumentParser) -> None:
    group = _add_output(command, "the report's charts")
    add = group.add_argument
    add("--ci", type=float, nargs="?", const=0.95, metavar="LEVEL", help="add confidence intervals")
    _add_resampling(group)
    add("--save", metavar="FILE", help="save the counts, for merge or Confusion.load")
    add(
        "--require",
        action="append",
        default=[],
        metavar="TEST",
        help="exit with 1 unless it holds, as in 'f1_macro>=0.8'; repeatable",
    )
    add(
        "--require-each",
        action="append",
        default=[],
        metavar="TEST",
        help="the same for every slice; one where the metric is undefined fails",
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="fastmetrics",
        description="Classification metrics for files of any size.",
        epilog="Exit status: 0 done, 1 a requirement failed, 2 bad input.",
        allow_abbrev=False,  # a new option must not break a script that shortened an old one
    )
    top.add_argument("--version", action="version", version=f"fastmetrics {VERSION}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: str, text: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        made.set_defaults(run=run)
        return made

    evaluate = command("eval", ".evaluation:evaluate", "report on predictions")
    group = _add_input(evaluate)
    _add_predictions(group)
    group.add_argument(
        "--score",
        metavar="COL",
        help="the positive class's scores, or a,b,c for each class's; adds AUC and calibration",
    )
    group.add_argument("--logits", action="store_true", help="the scores are not yet probabilities")
    group.add_argument(
        "--class-axis", type=int, metavar="N", help="read a .npy array as scores along this axis"
    )
    group.add_argument(
        "--max-bins",
        type=bin_count,
        metavar="N",
        help="count scores into N bins, or auto, in flat memory (default: hold them, and be exact)",
    )
    group.add_argument(
        "--threshold", type=float, metavar="T", help="predict by --score >= T, holding no score"
    )
    group.add_argument("--dask", metavar="ADDRESS", help="spread the files over this Dask cluster")
    _add_report(evaluate)

    merge = command("merge", ".evaluation:merge", "report on the sum of saved counts")
    merge.add_argument(
        "files", nargs="+", metavar="FILE", help="written by --save or Confusion.save"
    )
    _add_report(merge)

    compare = command("compare", ".compare:compare", "rank models: a [NAME=]FILE or a column each")
    _add_predictions(group := _add_input(compare))
    group.add_argument(
        "--score",
        dest="scores",
        type=split_list,
        action="extend",
        metavar="COL",
        help="the positive class's scores, in the place of --pred",
    )
    group.add_argument("--threshold", type=float, metavar="T", help="predict by --score >= T")
    group = compare.add_argument_group("comparison")
    add = group.add_argument
    add(
        "--metric",
        metavar="NAME",
        help="default: accuracy; roc_auc on scores; f1_micro on entities",
    )
    add("--confidence", "--ci", type=float, default=0.95, metavar="LEVEL", help="default: 0.95")
    _add_resampling(group)
    add(
        "--fail-if-worse",
        action="store_true",
        help="exit with 1 if a later model is worse than the first, overall or in a slice",
    )
    add("--margin", type=float, metavar="M", help="how much worse is tolerated (default: 0)")
    _add_output(compare, "the report's charts")

    threshold = command("threshold", ".threshold:threshold", "choose a threshold for scores")
    add = _add_input(threshold).add_argument
    add("--score", metavar="COL", required=True, help="the positive class's scores")
    add("--missing", choices=("drop",), help="leave out the rows that have no score")
    add = threshold.add_argument_group(
        "goal", "One of these; by default, the highest F1."
    ).add_argument
    add("--min-recall", type=float, metavar="R", help="the best precision at this recall")
    add("--confidence", type=float, metavar="C", help="how sure that recall must be on new data")
    add("--min-precision", type=float, metavar="P", help="the best recall at this precision")
    add("--metric", metavar="NAME", help="the best value of this metric")
    add("--beta", type=float, help="the best F-score with this beta")
    add("--fp-cost", type=float, metavar="COST", help="the least cost, with --fn-cost")
    add("--fn-cost", type=float, metavar="COST", help="the cost of a false negative")
    _add_output(threshold, "the precision-recall and ROC curves")
    return top
