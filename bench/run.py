"""Runs the benchmarks and prints Markdown tables: `python bench/run.py [GROUP ...] [-k TEXT]`."""

import argparse
import importlib
import warnings

from harness import KINDS, Race

GROUPS = [
    *("labels", "cliffs", "containers", "confusion", "slices", "files", "score_files", "joins"),
    *("logits", "entities", "ranking", "scores", "loops", "growth", "scripts", "startup"),
    "weak_slices",
]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument("-k", default="", help="only the workloads whose names hold this text")
    parser.add_argument(
        "--runs", type=int, default=1, help="report the median of this many; targets are set for 3"
    )
    parser.add_argument(
        "--no-sklearn", action="store_true", help="skip it where a peer can confirm our answer"
    )
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    warnings.simplefilter("ignore")
    for group in arguments.groups or GROUPS:
        module = importlib.import_module(group)
        print(f"\n### {module.__doc__}", flush=True)
        headings = None
        for work in module.workloads():
            if arguments.k not in work.name:
                continue
            if arguments.no_sklearn and isinstance(work, Race) and work.peers:
                work.sklearn = None
            wanted, run = KINDS[type(work)]
            if headings is not wanted:
                headings = wanted
                print(f"\n{line(headings)}\n{line(['---'] + ['---:'] * (len(headings) - 1))}")
            print(line(run(work, arguments.runs)), flush=True)


if __name__ == "__main__":
    main()
