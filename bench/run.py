"""Runs the benchmarks and prints Markdown tables: `python bench/run.py [GROUP ...] [-k TEXT]`."""

import argparse
import importlib
import warnings

from harness import KINDS

GROUPS = ["labels", "cliffs", "containers", "confusion", "files", "scores", "startup"]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument("-k", default="", help="only the workloads whose names hold this text")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for group in arguments.groups or GROUPS:
        module = importlib.import_module(group)
        print(f"\n### {module.__doc__}", flush=True)
        headings = None
        for work in module.workloads():
            if arguments.k not in work.name:
                continue
            wanted, run = KINDS[type(work)]
            if headings is not wanted:
                headings = wanted
                print(f"\n{line(headings)}\n{line(['---'] + ['---:'] * (len(headings) - 1))}")
            print(line(run(work)), flush=True)


if __name__ == "__main__":
    main()
