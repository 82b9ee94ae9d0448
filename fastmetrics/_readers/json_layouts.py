"""Names the layouts of valid JSON that do not have an object for each row."""

import json
import re

_KEY = r'\s*"(?:[^"\\]|\\.)*+"\s*+:\s*+'
_NUMBERED = r'\s*"-?[0-9][^"]*+"\s*+:\s*+'
_OF_PANDAS = "has pandas' layout orient={}; write it with to_json(orient='records')"
COLUMNS = (
    "is a JSON object of columns; write an object for each row, as pandas' "
    "DataFrame(columns).to_json(orient='records') does"
)
# By how they start, as the text may be too long to hold. The first match counts.
_LAYOUTS = {
    r'\{\s*"schema"\s*:\s*\{\s*"fields"': _OF_PANDAS.format("'table'")
    + ", or keep only the array under 'data'",
    r'\{\s*("columns"\s*:\s*\[.*?\]|"name"\s*:[^,]*),\s*"(index|data)"': _OF_PANDAS.format(
        "'split'"
    ),
    r"\[\s*\[": "is an array of arrays, which " + _OF_PANDAS.format("'values'"),
    r"\[": "is a JSON array of values, not of objects; write an object for each row, as pandas' "
    "DataFrame.to_json(orient='records') does, or a text file with one label a line",
    rf"\{{{_NUMBERED}(?!\s*(\[|\{{{_NUMBERED}))": _OF_PANDAS.format("'index'"),
    rf"\{{(?!{_NUMBERED}){_KEY}\{{{_NUMBERED}": _OF_PANDAS.format("'columns'"),
    rf"\{{{_KEY}\{{": "is an object of objects, which " + _OF_PANDAS.format("'columns' or 'index'"),
    rf'\{{({_KEY}[^\[{{,]*,)*{_KEY}\[\s*\{{\s*"': "is one JSON object with its rows in an array; "
    "keep only that array, as jq .KEY does",
    rf"\{{{_KEY}\[": COLUMNS,
}
_SPREAD = (
    "has a JSON object that spans several lines; put each row's object on a line of its own, as "
    "jq -c does, or put them all in one array"
)


def layout_of(text: str) -> str | None:
    """What the text is and how to mend it, as the rest of a sentence about its file."""
    start = text[: 1 << 16].lstrip()
    return next((said for form, said in _LAYOUTS.items() if re.match(form, start, re.DOTALL)), None)


def unreadable_layout(sample: str, *, is_whole: bool) -> str | None:
    """The same, if the sample is valid JSON so far, and is an array or an object of many lines."""
    text = sample.strip()
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except json.JSONDecodeError as error:
        return None if is_whole or error.pos < len(text) else layout_of(text) or _SPREAD
    except (ValueError, RecursionError):
        return None
    if end == len(text) and (isinstance(value, list) or "\n" in text):
        return layout_of(text) or _SPREAD
    return _SPREAD if isinstance(value, dict) and "\n" in text[:end] else None
