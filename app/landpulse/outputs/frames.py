"""Results for Python: GeoDataFrames, and pages that a notebook shows."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["NotebookPage", "geo_frame"]


def geo_frame(rows: pl.DataFrame, shapes: Any, attribution: Sequence[str]) -> "GeoDataFrame":
    """`shapes` are Shapely geometries in WGS 84. The credit is in the frame's `attrs`."""
    from geopandas import GeoDataFrame  # slow to import, and no command needs it to write a file

    frame = GeoDataFrame(rows.to_pandas(), geometry=list(shapes), crs="EPSG:4326")
    frame.attrs["attribution"] = list(attribution)
    return frame


@dataclass(frozen=True)
class NotebookPage:
    """A whole HTML page, in a frame that cannot reach the notebook around it."""

    page: str = field(repr=False)
    height: int = 600

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Landpulse" sandbox="allow-scripts allow-popups" width="100%" '
            f'height="{self.height:d}" style="border: 0" '
            f'srcdoc="{html.escape(self.page)}"></iframe>'
        )
