"""Lists of labels that are written in cells, as Python, NumPy, JSON, R and SQL print them."""

import ast
import json
import re
from typing import Any

import numpy as np

from .._base.errors import shown
from .._counting.tasks import ENTITIES
from .._inputs.column import Column
from .._inputs.spelling import DECIMAL
from .._inputs.targets import LabelSets
from .._readers.batch import Batch
from .plan import TRUE, Plan, Role, Slot

_LIST = re.compile(
    r"(?s)\[(.*)\]|c?\((.*)\)|\{(.*)\}|(?:array|tensor)\(\[(.*)\](?:,\s*\w+=[^,]+)*\)"
    r"|set\(\)|(?:character|integer|numeric)\(0\)"
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# NumPy 2 prints a scalar in a list as np.str_('a').
_MEMBER = re.compile(rf"(?s)\s*(?:np\.\w+\()?(?:({_QUOTED})\)?|([^,]+))\s*,?")
_DICT_OR_NESTED = re.compile(rf"""(?s)\{{\s*(?:{_QUOTED})\s*:|\[\s*[\[{{]\s*['"0-9]""")
_SPACED = re.compile(
    rf"{DECIMAL.pattern}|True|False|nan|\.\.\."
)  # NumPy puts no commas between these
_R_INTEGER = re.compile(r"-?[0-9]+L")
_NEEDS = {
    False: "--multilabel needs lists such as ['a', 'b'], indicator columns or a .npy matrix, "
    "not {}",
    True: "--entities needs a list of tags a row, such as ['B-PER', 'O'], not {}; a file with a "
    "token a line is read as CoNLL if it has no header, its columns go by number, and its name "
    "does not end in .csv",
}


def _members_of(text: str) -> list[str] | None:
    """None if the text is not a list of labels."""
    if not (match := _LIST.fullmatch(text)) or _DICT_OR_NESTED.match(text):
        return None
    members = []
    for member in _MEMBER.finditer("".join(match.groups("")).strip()):
        quoted, bare = member.groups()
        if quoted:
            members.append(_unquoted(quoted))
        elif member[0].lstrip().startswith("np."):
            members.append(re.sub(r"^np\.(True|False)_$", r"\1", bare.strip().removesuffix(")")))
        elif text.startswith("c(") and _R_INTEGER.fullmatch(bare.strip()):
            members.append(bare.strip().removesuffix("L"))
        else:
            words = bare.split()
            members += words if all(map(_SPACED.fullmatch, words)) else [bare.strip()]
    return members


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        return json.loads(text) if text[0] == '"' else ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text[1:-1]


def with_lists_read(batch: Batch, plan: Plan) -> Batch:
    """With --multilabel or --entities, a single column of text on either side holds lists."""
    if not plan.has_lists or plan.has_indicators or plan.refs(Role.PRED)[1:]:
        return batch
    sets = {
        slot: as_sets(
            batch.columns[slot], batch, slot, plan, strict=slot == TRUE or plan.task is ENTITIES
        )
        for slot in plan.slots(Role.TRUE, Role.PRED)
    }
    return batch._replace(columns=batch.columns | sets)


def as_sets(column: Any, batch: Batch, key: Slot, plan: Plan, *, strict: bool) -> Any:
    """Lists and matrices stay as they are. Unless `strict`, other text is a list of itself."""
    if not (isinstance(column, Column) and column.values.ndim == 1 and batch.size):
        return column
    column = column.compact()
    lists: list[list[Any]] = []
    for code, entry in enumerate(column.entries):
        members = [] if entry is None else _members_of(str(entry))
        if members is None and strict:
            place = batch.locate(key, int(np.argmax(column.values == code)))
            raise ValueError(f"{place}: {_NEEDS[plan.task is ENTITIES].format(shown(entry))}")
        if members and "..." in members:
            raise ValueError(f"the list {shown(entry)} was cut short when it was printed")
        lists.append([entry] if members is None else members)  # an answer that is not a list
    flat = [member or None for members in lists for member in members]
    members_of_entries = Column.of_entries(column.name, np.arange(len(flat)), flat)
    starts = np.cumsum([0, *map(len, lists)])
    absent = np.array([entry is None for entry in column.entries])
    return LabelSets(starts, members_of_entries, len(flat), absent)[column.values]
