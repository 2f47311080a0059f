"""The map as a PNG: title, cells, regions, legend, scale bar and attribution."""

import math
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.patches import Rectangle

from landpulse.outputs.colouring import UNKNOWN, Colouring, colouring_of
from landpulse.outputs.layout import Layout, Outlines

__all__ = ["write_png"]

# Lengths are in inches.
_DPI, _LONGEST, _SHORTEST, _MARGIN, _LEGEND, _HEAD, _LINE = 160, 9.0, 5.0, 0.35, 3.2, 1.0, 0.25
_MOST_CLASSES, _MOST_FUNCTIONS = 16, 8
_BEST = 15  # regions of each function, where all functions together would hide the cells
_INK, _GREY = "#1d2329", "#5d6670"
_SCRIPTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


def write_png(path: Path, layout: Layout) -> None:
    fonts = ["DejaVu Sans", *sorted(set(_SCRIPTS) & set(get_font_names()))]
    style = {"text.parse_math": False, "text.color": _INK, "font.size": 9.5, "font.family": fonts}
    layer, outlines = colouring_of(layout.cells[layout.show]), layout.outlines_over(layout.show)
    # The user's own matplotlibrc may ask for TeX.
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = {"Title": layer.title, "Copyright": "; ".join(layout.attribution)}
        _figure(layout, layer, outlines).savefig(path, dpi=_DPI, metadata=metadata)


def _figure(layout: Layout, layer: Colouring, outlines: list[Outlines]) -> Figure:
    left, bottom, right, top = layout.frame
    spans = np.array([right - left, top - bottom])
    spans = spans + 2 * max(spans.max() * 0.03, 1)
    scale = _LONGEST / max(spans.max(), 12)  # inches to a cell
    lines = min(len(layer.classes), _MOST_CLASSES) + min(len(outlines), _MOST_FUNCTIONS) + 8
    lines += len(outlines[0].best) if len(outlines) == 1 else 0
    wide, high = np.maximum(spans * scale, [_SHORTEST, max(_SHORTEST, lines * _LINE)])
    width = wide + _LEGEND + 3 * _MARGIN
    credit = textwrap.wrap(
        " · ".join([*layout.attribution, "Made with Landpulse"]), int(width * 14)
    )
    foot = 0.3 + 0.15 * len(credit)
    height = high + _HEAD + foot

    figure = Figure((width, height))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), autoscale_on=False)
    sheet.set_axis_off()
    axes = figure.add_axes((_MARGIN / width, foot / height, wide / width, high / height))
    middle, half = np.array([left + right, bottom + top]) / 2, np.array([wide, high]) / scale / 2
    hidden = _paint(axes, layout, layer, middle - half, middle + half)
    weight = min(max(scale * 10, 0.3), 1)  # in points: over small cells, a full line hides them
    most = _BEST if len(outlines) > 1 else None
    for each in outlines:
        rings = [ring for region in each.regions[:most] for ring in region]
        axes.add_collection(LineCollection(rings, colors="white", lw=2.1 * weight, alpha=weight))
        axes.add_collection(LineCollection(rings, colors=each.colour, lw=weight, zorder=3))
    if len(outlines) == 1:
        _number(axes, outlines[0])

    caption = layout.caption + f"; {hidden:,} outside the frame" * bool(hidden)
    sheet.text(_MARGIN, 0.5, _short(layer.title, int(width * 6)), size=17, weight="bold")
    sheet.text(_MARGIN, 0.8, caption, color=_GREY)
    sheet.text(_MARGIN, height - foot + 0.13, "\n".join(credit), size=8, color=_GREY, va="top")
    _legend(sheet, wide + 2 * _MARGIN, layer, outlines, most)
    if layout.grid:
        _scale_bar(sheet, wide + 2 * _MARGIN, height - foot, layout.grid.size / scale)
    return figure


def _number(axes: Axes, outlines: Outlines) -> None:
    """The rank of each region that the legend names, at its northern tip."""
    badge = {"boxstyle": "round,pad=0.15", "facecolor": outlines.colour, "edgecolor": "white"}
    style: dict[str, Any] = {"color": "white", "size": 7.5, "ha": "center", "va": "bottom"}
    for rank in range(len(outlines.best), 0, -1):
        corners = np.concatenate(outlines.regions[rank - 1])
        x, y = corners[corners[:, 1].argmax()]
        axes.text(x, y, str(rank), bbox=badge, clip_on=True, **style)


def _paint(axes: Axes, layout: Layout, layer: Colouring, low: Any, high: Any) -> int:
    """Draw the cells as one image, and count those left out."""
    origin = np.floor(low).astype(np.int64)
    inside = ((layout.corners >= origin) & (layout.corners < high)).all(axis=1)
    step = math.ceil((high - origin).max() / (_LONGEST * _DPI / 2))  # no cell under two pixels
    across, up = ((high - origin) // step + 1).astype(int)
    columns, rows = ((layout.corners[inside] - origin) // step).T
    image = np.zeros((up, across, 4), np.uint8)
    image[rows, columns] = (to_rgba_array(layer.colours) * 255).round()[layer.shades[inside]]
    extent = origin[0], origin[0] + across * step, origin[1], origin[1] + up * step
    axes.imshow(image, origin="lower", extent=extent, interpolation="none", aspect="auto")
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[])
    axes.spines[:].set_color("#c4c9ce")
    return int((~inside).sum())


def _legend(
    sheet: Axes, x: float, layer: Colouring, outlines: list[Outlines], most: int | None
) -> None:
    y = _HEAD - _LINE / 2

    def line(name: str, figure: str, weight: str = "normal", **swatch: Any) -> None:
        nonlocal y
        y += _LINE
        if swatch:
            sheet.add_patch(Rectangle((x, y - 0.09), 0.22, 0.16, **swatch))
        sheet.text(
            x + 0.32 * bool(swatch),
            y,
            _short(name, 25 if swatch or weight == "bold" else 38),
            va="center",
            weight=weight,
        )
        sheet.text(x + _LEGEND, y, figure, ha="right", va="center", color=_GREY)

    if layer.ticks:
        line(layer.title.rpartition(": ")[2].capitalize(), "", "bold")
        ramp, extent = to_rgba_array(layer.colours[:-1])[None], (x, x + _LEGEND, y + 0.4, y + 0.2)
        sheet.imshow(ramp, extent=extent, aspect="auto")
        for position, text in layer.ticks:
            align = {0.0: "left", 1.0: "right"}.get(position, "center")
            sheet.text(x + position * _LEGEND, y + 0.57, text, ha=align, size=8.5)
        y += 0.65
    else:
        line(layer.title, "cells", "bold")
    for name, colour, cells in layer.classes[:_MOST_CLASSES]:
        line(name, f"{cells:,}", facecolor=colour)
    if rest := layer.classes[_MOST_CLASSES:]:
        line(f"and {len(rest):,} more", f"{sum(cells for *_, cells in rest):,}")
    if layer.unknown:
        line("Not known", f"{layer.unknown:,}", facecolor=UNKNOWN)
    if outlines:
        y += _LINE
        line("Regions", "", "bold")
    for each in outlines[:_MOST_FUNCTIONS]:
        drawn, count = len(each.regions[:most]), len(each.regions)
        tally = f"best {drawn} of " * (drawn < count) + f"{count:,}"
        line(each.title, tally, fill=False, edgecolor=each.colour, linewidth=1.4)
    for rank, (name, score) in enumerate(outlines[0].best if len(outlines) == 1 else (), 1):
        line(f"{rank}. {name}", f"{score:.2f}")
    if len(outlines) > _MOST_FUNCTIONS:
        line(f"and {len(outlines) - _MOST_FUNCTIONS} more", "")


def _scale_bar(sheet: Axes, x: float, y: float, metres_per_inch: float) -> None:
    most = 2 * metres_per_inch
    power = 10 ** math.floor(math.log10(most))
    metres = max(power * digit for digit in (1, 2, 5) if power * digit <= most)
    end = x + metres / metres_per_inch
    sheet.plot([x, x, end, end], [y - 0.08, y, y, y - 0.08], color=_INK, linewidth=1.2)
    sheet.text(end + 0.1, y, f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m")


def _short(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
