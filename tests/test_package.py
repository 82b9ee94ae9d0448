"""The shape of the package: its layers, its public names and what importing it costs."""

import ast
from pathlib import Path

import pytest
import sklearn.metrics
from support import run_python

import fastmetrics as fm

LAYERS = [
    "_core",
    "_base",
    "_inputs",
    "_counting",
    "_render",
    "_formulas",
    "_metrics",
    "_sklearn",
    "_statistics",
    "_storage",
    "_summaries",
    "_results",
    "_readers",
    "_bulk",
    "_reports",
    "reports",
    "_cli",
]


def test_imports_point_down():
    root = Path(fm.__file__).parent
    files = sorted(root.glob("_*/**/*.py"))
    assert len(files) > 20
    for path in files:
        parts = path.relative_to(root).parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                layer = (node.module or node.names[0].name).partition(".")[0]
                assert LAYERS.index(layer) < LAYERS.index(parts[0]), path


def test_only_the_listed_names_are_public():
    public = {*fm.__all__, "entities", "reports"}
    assert {name for name in dir(fm) if not name.startswith("_")} == public


def test_type_checkers_see_the_names_that_load_on_first_use():
    tree = ast.parse(Path(fm.__file__).read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module]
    typed = {each.name: f".{node.module}" for node in imports for each in node.names}
    assert typed == fm._LAZY and set(typed) == set(fm.__all__)
    assert all(callable(getattr(fm, name)) for name in fm.__all__)


def test_entities_load_on_first_use_and_need_only_numpy():
    code = """
        import sys, fastmetrics as fm
        early = "fastmetrics.entities" in sys.modules
        value = fm.entities.f1_score([["B-X", "O"]], [["B-X", "O"]], mode="strict", scheme="iob2")
        print(early, value, {"seqeval", "sklearn", "scipy", "pandas", "pyarrow"} & set(sys.modules))
    """
    assert run_python(code) == "False 1.0 set()"


def test_numpy_is_all_that_a_metric_imports():
    code = """
        import sys, warnings, numpy
        before = set(sys.modules)
        import fastmetrics as fm
        with warnings.catch_warnings(record=True) as caught:
            fm.precision_score(["a", "b"], ["a", "a"], average="macro")
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        ours = {name for name in loaded - sys.stdlib_module_names if "cython" not in name}
        print(sorted(ours - {"numpy"}), caught[0].category.__name__)
    """
    assert run_python(code) == "['fastmetrics'] UndefinedMetricWarning"


def test_other_names_are_scikit_learns():
    from fastmetrics import mean_squared_error

    assert mean_squared_error is sklearn.metrics.mean_squared_error
    with pytest.raises(AttributeError, match="no attribute 'f3_score'"):
        fm.f3_score  # noqa: B018


def test_other_names_without_scikit_learn():
    code = """
        import sys, fastmetrics as fm
        sys.modules["sklearn"] = None
        try:
            fm.r2_score
        except AttributeError as error:
            print(error)
    """
    assert "if it is scikit-learn's, install that" in run_python(code)
