"""CoNLL files: a token a line, and a blank line after each sentence. A row is a sentence."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import counted, shown
from .._base.types import Array
from .batch import Batch, ColumnKey, ColumnRequest, Format, Piece, Ref, number_of
from .convert import convert
from .text import LONGEST_LINE, Block, TextFile, TextReader

TOKEN_LINE = "line of a token"  # a row has that of its first, and the others follow
_DOCUMENT = "-DOCSTART-"
# The comments of CoNLL-U, and the "# id" of MultiCoNER. Any other # is a token.
_COMMENT = r"^# +([^\s=]+( id)? =( |$)|id \S+\s+\S+=|(newdoc|newpar|id [\w-]{8,})$)"
_TAG = re.compile(r"O|[BIELSUM](-.+)?|.+-[BIELSU]")
_STEP_BYTES = 1 << 20  # lines are short, so their arrays take many times the text's memory
_BLANKS = " \t\r\n"


class Tokens(NamedTuple):
    """The key of a file's first column, which comes with its tags unasked."""

    of_tags: ColumnKey


def is_conll(path: str, required: Sequence[ColumnRequest], form: Format) -> bool:
    """Such a file has no header, so a column's name means a table with lists in its cells."""
    named = any(each.ref is not None and number_of(each.ref) is None for each in required)
    is_table = named or form.header is not None or re.search(r"(?i)\.csv(\.\w+)?$", path)
    return form.entities and not is_table


class ConllReader(TextReader):
    """Quotes mean nothing, and # only in a known comment above a sentence, as both are tokens."""

    unit = TOKEN_LINE

    def __init__(self, file: TextFile) -> None:
        super().__init__(file)
        if b"\0\0" in file.sample[:4096]:
            raise ValueError(f"{self.name} is not text, Parquet, Arrow or .npy")
        self._delimiter = file.form.delimiter
        self._blanks = _BLANKS + (self._delimiter or "")
        lines, numbers = self._token_lines(file.sample)
        if not len(lines):
            raise ValueError(f"{self.name} has no tokens")
        widths = Counter(pc.list_value_length(self._split(lines[:1000])).to_pylist())
        self.columns = [str(at + 1) for at in range(widths.most_common(1)[0][0])]
        self._is_ragged = len(widths) > 1
        cells = self._split(lines[:1000]).flatten().unique().to_pylist()
        self._has_no_tokens = max(widths) > 1 and all(_TAG.fullmatch(c.strip()) for c in cells)
        adjoin = np.diff(numbers) == 1
        self._has_sentence_breaks = adjoin.any() and not adjoin.all()

    def _check_has_a_token_a_line(self, wanted: dict[ColumnKey, ColumnRequest]) -> None:
        """Equally long sentences of tags would pass for columns, and only the last tags count."""
        by_default = any(each.ref is None for each in wanted.values())
        if not (self._has_no_tokens and (by_default or self._is_ragged)):
            return
        doubt = f"{self.name} has only tags, several a line, so each line may be a sentence"
        advice = (
            "if so, write one tag a line with a blank line after each sentence, and if each line "
            "is a token, give the tags' column by number with --true or --pred"
        )
        if self._is_ragged or not self._has_sentence_breaks:
            raise ValueError(f"{doubt}; {advice}")
        self.file.form.notes.add(f"{doubt}, but only the last column was read; {advice}.")

    def find(self, ref: Ref) -> int | None:
        return len(self.columns) - 1 if ref is None else super().find(ref)

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        self._check_has_a_token_a_line(wanted)
        indices = self.indices(wanted)
        for block in self._whole_sentences():
            yield functools.partial(self._read, block, wanted, indices)

    def _whole_sentences(self) -> Iterator[Block]:
        blanks = re.escape(self._blanks.replace("\n", "")).encode()
        to_last_break = re.compile(rb"(?s).*\n[%b]*\n" % blanks)
        text, line = b"", 1
        for more in _in_steps(self.file.blocks()):
            searched, text = max(text.rfind(b"\n"), 0), text + more
            if whole := to_last_break.match(text, searched):
                yield Block(memoryview(text)[: whole.end()], line)
                text, line = text[whole.end() :], line + text.count(b"\n", 0, whole.end())
            elif len(text) > LONGEST_LINE:
                raise ValueError(
                    f"{self.name}, line {line:,}: the sentence is over the limit of "
                    f"{LONGEST_LINE >> 20} MB; a blank line must end each sentence"
                )
        if text:
            yield Block(memoryview(text), line)

    def _token_lines(self, data: bytes) -> tuple[Any, Array]:
        """With their numbers from 0."""
        text = pa.array([self.file.decoded(data)], pa.string())
        lines = pc.split_pattern(text, "\n").flatten()
        bare = pc.ascii_trim(lines, self._blanks)
        is_token = pc.and_not(pc.not_equal(bare, ""), pc.starts_with(bare, _DOCUMENT))
        numbers = np.flatnonzero(is_token.to_numpy(False))
        if b"# " in data:
            numbers = _without_comments(numbers, pc.match_substring_regex(bare, _COMMENT))
        return lines.take(numbers), numbers

    def _split(self, lines: Any) -> Any:
        if self._delimiter:
            return pc.split_pattern(lines, self._delimiter)
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))

    def _read(
        self, block: Block, wanted: dict[ColumnKey, ColumnRequest], indices: dict[str, int]
    ) -> Batch:
        lines, numbers = self._token_lines(bytes(block.data))
        firsts = np.flatnonzero(np.diff(numbers, prepend=-2) > 1)
        starts, first_lines = np.append(firsts, numbers.size), block.first_line + numbers[firsts]

        def line_of(token: int) -> str:
            return f"{self.name}, line {block.first_line + numbers[token]:,}"

        def locate(sentence: int) -> str:
            return f"{self.name}, line {first_lines[sentence]:,}"

        cells, columns = self._cells(lines, line_of), dict[ColumnKey, Any]()
        for key, place in indices.items():
            column, option = _column(cells, place), wanted[key].option
            if option not in ("--true", "--pred"):
                column = _one_a_sentence(column, starts, option, line_of)
                columns[key] = convert(column, wanted[key], locate)
                continue
            columns[key] = convert(
                pa.LargeListArray.from_arrays(starts, column), wanted[key], locate
            )
            if 0 not in indices.values() and not any(isinstance(each, Tokens) for each in columns):
                columns[Tokens(key)] = pa.LargeListArray.from_arrays(starts, _column(cells, 0))
        return Batch(
            firsts.size, columns, lambda _, sentence: locate(sentence), lambda: first_lines
        )

    def _cells(self, lines: Any, line_of: Callable[[int], str]) -> Any:
        """A line that has lost a cell would offer its token, such as I or O, for a tag."""
        cells, width = self._split(lines), len(self.columns)
        fits = pc.equal(pc.list_value_length(cells), width)
        if fits.false_count and not self._delimiter:  # between tabs, a token may hold spaces
            cells = pc.if_else(fits, cells, pc.split_pattern(lines, "\t"))
            fits = pc.equal(pc.list_value_length(cells), width)
        if (odd := pc.index(fits, False).as_py()) < 0:
            return cells
        line, advice = lines[odd].as_py().strip(), "each line needs a token and its tags"
        found = len(self._split(lines[odd : odd + 1])[0])
        if line.startswith("#"):
            advice = (
                "# is a token, so remove any comment lines but '# key = value' above a sentence"
            )
        elif line.endswith("]"):
            advice = "if the cells hold lists of tags, name the columns or pass --no-header"
        elif "\t" in line and not self._delimiter:
            advice += ", and if many tokens hold spaces, pass --delimiter tab"
        raise ValueError(
            f"{line_of(odd)}: {shown(line)} has {counted(found, 'column')} where other "
            f"lines have {width}; {advice}"
        )


def _without_comments(numbers: Array, like_comment: Any) -> Array:
    """Of the lines with these numbers, leaves out the comments that no token is above."""
    is_plain = ~like_comment.to_numpy(False)[numbers]
    opens = np.diff(numbers, prepend=-2) > 1
    latest = np.maximum.accumulate(np.where(is_plain | opens, np.arange(numbers.size), 0))
    kept: Array = numbers[is_plain[latest]]
    return kept


def _column(cells: Any, place: int) -> Any:
    return pc.ascii_trim_whitespace(pc.list_element(cells, place))


def _in_steps(blocks: Iterator[Block]) -> Iterator[memoryview]:
    for data, _ in blocks:
        yield from (data[at : at + _STEP_BYTES] for at in range(0, len(data), _STEP_BYTES))


def _one_a_sentence(column: Any, starts: Array, option: str, line_of: Callable[[int], str]) -> Any:
    firsts = starts[:-1].repeat(np.diff(starts))
    if (odd := pc.index(pc.equal(column, column.take(firsts)), False).as_py()) >= 0:
        raise ValueError(
            f"{line_of(odd)}: {option} needs one value for a whole sentence, but this one has "
            f"{shown(column[int(firsts[odd])].as_py())} and {shown(column[odd].as_py())}"
        )
    return column.take(starts[:-1])
