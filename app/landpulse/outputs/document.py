"""The map as one HTML file that needs no server and no network.

A column is stored as its distinct values and an index of them for each cell. Indexes are split
into byte planes, which gzip shrinks well. All of it travels in base64, so none of it is markup.
"""

import base64
import gzip
import hashlib
import html
import math
from importlib.resources import files
from string import Template
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse.outputs.colouring import colouring_of, title_of
from landpulse.outputs.layout import Layout
from landpulse_shared.results.scores import NAME

__all__ = ["html_map"]


def html_map(layout: Layout) -> str:
    cells, grid = layout.cells, layout.grid
    lon, lat = grid.unproject(*grid.centres(cells["cell"].to_numpy())) if grid else ([], [])
    halves = cells["cell_id"].str.split_exact("_", 1).struct.unnest().cast(pl.Int64)
    position = dict(zip(("x", "y"), layout.corners.T, strict=True))
    position |= {"column": halves[:, 0], "row": halves[:, 1]}
    position |= {"lon": np.round(lon, 4), "lat": np.round(lat, 4)}
    position |= {
        "name": cells.get_column("name", default=pl.Series([None] * len(cells), dtype=pl.String))
    }
    layers = [
        c
        for c in cells.drop("cell", "cell_id", *NAME, strict=False)
        if c.count() or c.name == layout.show
    ]
    planes: list[bytes] = []
    facts = {
        "cells": len(cells),
        "size": grid.size if grid else None,
        "frame": layout.frame,
        "show": layout.show,
        "position": {
            name: _packed(pl.Series(values), planes)[0] for name, values in position.items()
        },
        "layers": [_layer(column, layout, planes) for column in layers],
        "outlines": layout.outlines,
    }
    page, style, script = (
        files(__package__).joinpath(f"document.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    return Template(page).substitute(
        title=html.escape(title_of(layout.show)),
        caption=html.escape(layout.caption),
        credit=html.escape(" · ".join([*layout.attribution, "Made with Landpulse"])),
        facts=_squeezed(msgspec.json.encode(facts, enc_hook=np.ndarray.tolist)),
        planes=_squeezed(b"".join(planes)),
        style=style,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _layer(column: pl.Series, layout: Layout, planes: list[bytes]) -> dict[str, Any]:
    layer, (packed, first) = colouring_of(column), _packed(column, planes)
    over = [each.function for each in layout.outlines_over(column.name)]
    shades = layer.shades[first]
    return vars(layer) | packed | {"name": column.name, "shades": shades, "outlines": over}


def _packed(column: pl.Series, planes: list[bytes]) -> tuple[dict[str, Any], Any]:
    """Adds a column to `planes`. Gives its values and span, and for each value a row with it."""
    codes = column.rank("dense").fill_null(0).to_numpy() - (not column.has_nulls())
    first = np.zeros(codes.max(initial=0) + bool(len(codes)), np.int64)
    first[codes] = np.arange(len(codes))
    start, width = len(planes), math.ceil(len(first).bit_length() / 8)
    planes += map(np.ndarray.tobytes, codes.astype("<u4").view(np.uint8).reshape(-1, 4).T[:width])
    return {"values": column.gather(first).to_list(), "start": start, "width": width}, first


def _squeezed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()
