"""Any text as ASCII that pdflatex typesets as that text, with no package and any font encoding."""

import re
import unicodedata

from .names import visible

# What pdflatex has no letter for shows as its code point, unless the document defines this first.
CHARACTER = r"\fmchar"
CHARACTER_DEFINITION = r"\providecommand{\fmchar}[1]{[U+#1]}"

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)


def _greek(name: str) -> str:
    case = "CAPITAL" if name.istitle() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


_WORDS = {
    "\\": "textbackslash",
    "^": "textasciicircum",
    "~": "textasciitilde",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "…": "dots",
    "\N{EN DASH}": "textendash",
    "\N{EM DASH}": "textemdash",
    "\N{LEFT SINGLE QUOTATION MARK}": "textquoteleft",
    "\N{RIGHT SINGLE QUOTATION MARK}": "textquoteright",
    "“": "textquotedblleft",
    "”": "textquotedblright",
    "\N{LATIN SMALL LETTER DOTLESS I}": "i",
    **dict(zip("ßæÆœŒøØłŁ", ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"), strict=True)),
}
_MATH = {
    "\N{MINUS SIGN}": "-",
    "\N{MULTIPLICATION SIGN}": r"\times",
    "\N{MICRO SIGN}": r"\mu",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "→": r"\rightarrow",
    "·": r"\cdot",
    "°": r"^\circ",
    "²": "^2",
    "³": "^3",
    **{_greek(name): f"\\{name}" for name in _GREEK.split()},
}
_SPELLINGS = {
    **{char: f"\\{char}" for char in "_%&#{}$"},
    **{char: f"\\{word}{{}}" for char, word in _WORDS.items()},
    **{char: f"${formula}$" for char, formula in _MATH.items()},
    '"': r"\texttt{\char34}",  # the usual fonts have only a curly one, and babel gives it meanings
    "\N{NO-BREAK SPACE}": "~",
}
_ABOVE = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c",
        "`'^~=u.\"rHv",
        strict=True,
    )
)
_ACCENTS = _ABOVE | {"\u0323": "d", "\u0327": "c", "\u0331": "b"}
# After the end of a row, [ and * would be read as its options. The pairs would be joined, as -- is.
_NEEDS_A_BREAK = re.compile(r"^(?=\s*[\[*])|(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)|(?<=[!?`])(?=`)")


def _spelled(char: str) -> str:
    if char in _SPELLINGS or char.isascii():
        return _SPELLINGS.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if not (letter.isascii() and letter.isalpha() and set(accents) <= _ACCENTS.keys()):
        return f"{CHARACTER}{{{ord(char):04X}}}"
    if letter in "ij" and _ABOVE.keys() & accents:
        letter = f"\\{letter}"  # with no dot
    for accent in accents:
        letter = f"\\{_ACCENTS[accent]}{{{letter}}}"
    return letter


def latex_text(text: str) -> str:
    pieces = _NEEDS_A_BREAK.split(unicodedata.normalize("NFC", visible(text)))
    return "{}".join("".join(map(_spelled, piece)) for piece in pieces)


def printed_length(text: str) -> int:
    """In letters. A code point takes more than the character that it stands for."""
    return len(text) + len("U+0000]") * latex_text(text).count(CHARACTER + "{")
