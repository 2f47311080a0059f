"""A comparison as one HTML file, which needs no script and no network."""

import base64
import io
from collections.abc import Sequence
from html import escape

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from landpulse_classifier.evaluation.comparison import Comparison
from landpulse_classifier.evaluation.trials import Trial
from landpulse_shared.grid import Grid
from landpulse_shared.results.palette import land_use_colours

__all__ = ["html_report"]

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2.2rem 0 .5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid #dde2e8 }
th:first-child { text-align: left }
img { max-width: 100% }
"""
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#000000")
_RIGHT = "#e3e6ea"


def html_report(comparison: Comparison, about: str, attribution: Sequence[str]) -> str:
    trial = comparison.trials[comparison.grid][comparison.lead]
    of = f"{comparison.lead} at {comparison.grid.size:g} m"
    sections = [(title, _table(rows)) for title, rows in comparison.sheets()]
    sections += [
        ("Accuracy against cell size", _image(_against_size(comparison), "A line for each model")),
        (f"Confusion matrix: {of}", _confusion(trial)),
        (
            f"Map of the errors: {of}",
            _image(_errors(trial.by_cell(), comparison.grid), "Mislabelled cells"),
        ),
    ]
    body = "".join(f"<h2>{escape(title)}</h2>\n{content}\n" for title, content in sections)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Land-use evaluation</title><style>{_STYLE}</style>\n"
        f"<h1>Land-use evaluation</h1><p>{escape(about)}</p><p>{escape(comparison.method)}</p>\n"
        f"{body}<p><small>{escape(' · '.join(attribution))}</small></p></html>\n"
    )


def _table(rows: list[list[str]], shades: np.ndarray | None = None) -> str:
    def cell(row: int, column: int, text: str) -> str:
        if not (row and column):
            return f"<th>{escape(text)}</th>"
        shade = 0 if shades is None else shades[row - 1, column - 1] * 0.6
        return f'<td style="background: rgb(0 114 178 / {shade:.2f})">{escape(text)}</td>'

    lines = ("".join(cell(r, c, text) for c, text in enumerate(row)) for r, row in enumerate(rows))
    return "<div><table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def _confusion(trial: Trial) -> str:
    counts = trial.confusion()
    totals = np.pad(counts, (0, 1))
    totals[-1], totals[:, -1] = totals.sum(axis=0), [*counts.sum(axis=1), counts.sum()]
    names = [*trial.classes, "all"]
    rows = [[name, *(f"{n:,}" for n in row)] for name, row in zip(names, totals, strict=True)]
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return _table([["label ↓ prediction →", *names], *rows], np.pad(shades, (0, 1)))


def _against_size(comparison: Comparison) -> Figure:
    by_size = dict(
        sorted(comparison.figures["cell_sizes"].items(), key=lambda item: float(item[0]))
    )
    sizes, figure = [float(size) for size in by_size], Figure((10, 3.8), layout="constrained")
    measures = {"accuracy": "accuracy", "macro_f1": "macro F1"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        for n, name in enumerate(comparison.figures["models"]):
            values = [models[name][measure] for models in by_size.values()]
            colour = _COLOURS[n % len(_COLOURS)]
            axes.plot(sizes, values, "o-" if n < len(_COLOURS) else "s--", color=colour, label=name)
        axes.set(xticks=sizes, xlabel="cell size (m)", ylabel=title)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _errors(trial: Trial, grid: Grid) -> Figure:
    """Two maps of the mislabelled cells of the tables: by their label, and by the prediction."""
    labels, chosen = trial.labels[trial.placed], trial.probabilities[trial.placed].argmax(axis=1)
    palette = land_use_colours(trial.classes)
    colours = [palette[name] for name in trial.classes]
    squares = np.stack(grid.corners(trial.cells[trial.placed]), axis=-1)
    width, height = np.ptp(squares.reshape(-1, 2), axis=0)
    figure = Figure((10, np.clip(4.2 * height / width, 3, 9)), layout="constrained")
    maps = {"what the label says": labels, "what the model says": chosen}
    for axes, (title, classes) in zip(figure.subplots(1, 2), maps.items(), strict=True):
        wrong = chosen != labels
        fills = [colours[n] if bad else _RIGHT for n, bad in zip(classes, wrong, strict=True)]
        axes.add_collection(PolyCollection(list(squares), facecolors=fills, antialiaseds=False))
        axes.autoscale()
        axes.set(aspect="equal", title=title)
        axes.set_axis_off()
    keys = [Patch(color=colour) for colour in (_RIGHT, *colours)]
    names = ["they agree", *(f" {name[:40]}" for name in trial.classes)]
    for text in figure.legend(keys, names, loc="outside right upper", frameon=False).get_texts():
        text.set(parse_math=False, text=text.get_text().strip())
    return figure


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=130)
    source = "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{description}" src="{source}">'
