"""Draws a confusion matrix with matplotlib."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import optional
from .._base.types import Array
from .document import Chart
from .figures import fit_layout, label_ticks, literal, new_figure, tick_names
from .numbers import brief

_POINTS = 72  # an inch
_DIGIT_WIDTH = 0.64  # as a share of the font's size
_SMALLEST_FONT, _LARGEST_FONT = 5.5, 10.0
_WIDEST_GRID = 16  # inches
_MOST_TEXTS = 2500
_BLUE = (0.1, 0.38, 0.74)


class Heat(NamedTuple):
    rows: list[str]
    columns: list[str]
    counts: Array  # written in the cells
    colours: Array
    title: str = ""
    axes: tuple[str, str] = ("Predicted label", "True label")


def _size_in_points(ax: Any) -> Array:
    return ax.get_window_extent().size * _POINTS / ax.figure.dpi


def _inches(heat: Heat) -> tuple[float, float]:
    rows, columns = tick_names(heat.rows), tick_names(heat.columns)
    cell = float(np.clip(0.36, 2.4 / len(columns), _WIDEST_GRID / max(len(rows), len(columns))))
    cell_width = max(cell, 1.2) if len(columns) <= 4 else cell
    across, down = (
        max(map(len, names)) * _LARGEST_FONT * _DIGIT_WIDTH / _POINTS for names in (rows, columns)
    )
    width = cell_width * len(columns) + across + 1.7
    height = (
        cell * len(rows) + (0.75 * down if down > cell_width else 0) + 0.9 + 0.3 * bool(heat.title)
    )
    return max(width, 6.4 if heat.title else 0), height


def draw(
    heat: Heat,
    ax: Any,
    image: dict[str, Any],
    *,
    colorbar: dict[str, Any] | None,
    text: dict[str, Any] | None,
    values_format: str | None = None,
    rotation: str | float | None = None,
) -> tuple[Any, Array | None]:
    """The image, and the cells' texts. A dict holds a part's options, and None leaves it out."""
    rows, columns = tick_names(heat.rows), tick_names(heat.columns)
    own_figure = ax is None
    ax = new_figure(*_inches(heat)).add_subplot() if own_figure else ax
    picture = ax.imshow(heat.colours, **{"interpolation": "nearest", **image})
    if colorbar is not None:
        ax.figure.colorbar(picture, ax=ax, **colorbar)
    ax.set(
        xlabel=heat.axes[0], ylabel=heat.axes[1], **({"title": heat.title} if heat.title else {})
    )
    ax.grid(False)
    style = literal(rows + columns)
    ax.set_yticks(range(len(rows)), rows, **style)
    # The room that is left for the cells is known only once the names have taken theirs.
    if own_figure:
        fit_layout(ax)
    elif ax.figure.get_layout_engine() is not None:
        ax.figure.get_layout_engine().execute(ax.figure.figure)
    ax.apply_aspect()
    width, height = _size_in_points(ax) / (len(columns), len(rows))
    font = ax.get_yticklabels()[0].get_fontsize()
    if 0.9 * height < font:
        font = max(0.9 * height, _SMALLEST_FONT)
        ax.tick_params(labelsize=font)
    if rotation is not None:
        style["rotation"] = rotation
    elif max(map(len, columns)) * font * _DIGIT_WIDTH > width:
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        style |= slanted if width > 1.6 * font else {"rotation": 90}
    ax.set_xticks(range(len(columns)), columns, **style)
    for ticks, room in ((ax.get_xticklabels(), width), (ax.get_yticklabels(), height)):
        for number, tick in enumerate(ticks):  # where even the smallest names would overlap
            tick.set_visible(number % math.ceil(min(1.15 * font / room, 1e6)) == 0 or font < room)
    if own_figure:
        fit_layout(ax)
    if text is None:
        return picture, None
    return picture, _write_counts(picture, heat, text, values_format, width, height)


def _write_counts(
    picture: Any, heat: Heat, options: dict[str, Any], form: str | None, width: float, height: float
) -> Array | None:
    """All of the counts show or none do: to hide only the long ones would hide the largest."""
    counts = heat.counts.ravel().tolist()
    for in_full in (True, False):
        words = [format(count, form) if form else brief(count, in_full=in_full) for count in counts]
        size = min(0.9 * width / (max(map(len, words)) * _DIGIT_WIDTH), 0.8 * height, _LARGEST_FONT)
        if size >= _SMALLEST_FONT + 1:
            break
    sized = bool(options.keys() & {"fontsize", "size", "fontdict"})  # the caller decides what fits
    fits = sized or size >= _SMALLEST_FONT
    if not fits and len(words) > _MOST_TEXTS:
        return None
    colours = picture.to_rgba(heat.colours)
    brightness = 1 - colours[..., 3] * (1 - colours[..., :3] @ [0.299, 0.587, 0.114])  # on white
    texts = np.empty(heat.counts.shape, object)
    for (row, column), word in zip(np.ndindex(texts.shape), words, strict=True):
        clutter = not heat.counts[row, column] and len(heat.columns) > 12
        style = {"ha": "center", "va": "center", "in_layout": False} | (
            {} if sized else {"size": size}
        )
        style |= {"color": "black" if brightness[row, column] > 0.55 else "white"}
        text = texts[row, column] = picture.axes.text(column, row, word, **style)
        text.set_visible(fits and not clutter)
        text.update(
            options.get("fontdict", {}) | {k: v for k, v in options.items() if k != "fontdict"}
        )
    return texts


def draw_shares(heat: Heat, ax: Any, cmap: Any) -> Any:
    image = {"cmap": cmap, "vmin": 0, "vmax": 1, "aspect": "auto"}
    picture, _ = draw(heat, ax, image, colorbar={"label": "Share of the true class"}, text={})
    label_ticks(picture.colorbar.ax.yaxis, "recall")  # as the diagonal's shares are
    return picture.axes


def heat_chart(heat: Heat) -> Chart:
    def draw_on(ax: Any) -> Any:
        # One blue that fades out suits a dark page too. Its curve lets small mistakes show.
        ramp = optional("matplotlib.colors", "plot").LinearSegmentedColormap.from_list
        ax.spines[:].set_visible(False)
        return draw_shares(
            heat,
            ax,
            ramp("fading", [(*_BLUE, max(depth, 0.04)) for depth in np.linspace(0, 1, 256) ** 0.6]),
        )

    return Chart("The confusion matrix as a heatmap", _inches(heat), draw_on)
