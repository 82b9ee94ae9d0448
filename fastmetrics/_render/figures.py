"""What every plot needs from matplotlib."""

import io
from collections.abc import Iterable
from typing import Any

from .._base.errors import optional
from .document import shortened, visible

_LONGEST_NAME = 32


def new_figure(width: float, height: float) -> Any:
    pyplot = optional("matplotlib.pyplot", "plot")
    return pyplot.figure(figsize=(width, height))


def fit_layout(ax: Any) -> None:
    """Once, and not by a layout engine, which would refuse the caller's own `tight_layout`."""
    aspect = ax.get_aspect()
    ax.set_aspect("auto")  # a fixed aspect hides how much room the names need
    ax.figure.tight_layout()
    ax.set_aspect(aspect)


def tick_names(names: Iterable[str]) -> list[str]:
    """Shortened, but not so far that two look alike."""
    whole = [visible(name) for name in names]
    for most in (_LONGEST_NAME, 2 * _LONGEST_NAME):
        short = [shortened(name, most) for name in whole]
        if len(set(short)) == len(set(whole)):
            return short
    return [f"{name} ({number})" for number, name in enumerate(short, 1)]


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text options under which `$` is a dollar, with fonts for any script that the system has."""
    fonts = optional("matplotlib.font_manager", "plot")
    families = list(optional("matplotlib", "plot").rcParams["font.family"])
    lacking = {ord(char) for text in texts for char in text if not char.isascii()}
    if lacking:
        lacking -= fonts.get_font(fonts.findfont(fonts.FontProperties())).get_charmap().keys()
    for entry in fonts.fontManager.ttflist if lacking else ():
        if entry.name in families or entry.weight != 400 or entry.name.startswith("Last Resort"):
            continue
        try:
            covered = lacking & fonts.get_font(entry.fname).get_charmap().keys()
        except (OSError, RuntimeError):  # removed since it was listed, or not scalable
            continue
        if covered:
            families.append(entry.name)
            if not (lacking := lacking - covered):
                break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def figure_bytes(figure: Any, form: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=form.lower(), dpi=150)
    return picture.getvalue()
