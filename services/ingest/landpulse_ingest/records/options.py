"""What a user can say about how files are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import shapely

from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.log import ReadLog

__all__ = ["Box", "DateOrder", "ReadOptions"]

Box = tuple[float, float, float, float]  # west, south, east, north
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # our field: the file's column
    input_crs: str | None = None  # of files that do not state theirs
    bbox: Box | None = None
    boundary: shapely.Geometry | None = None  # in WGS 84
    exclude: tuple[str, ...] = ()  # categories, with everything under them
    min_confidence: float = 0.0
    date_order: DateOrder | None = None
    label_column: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)  # the file's value: a class
    status_map: Mapping[str, str] = field(default_factory=dict)  # a status: open or closed
    kind: RecordKind | None = None  # what a table holds, where its columns do not tell
    kinds: frozenset[RecordKind] | None = None  # read only these
    layer: str | None = None  # of a GeoPackage, or a workbook's sheet
    encoding: str | None = None
    needs_category: bool = True  # if not, a place without one is uncategorised
    log: ReadLog = field(default_factory=ReadLog, compare=False)  # filled in by the reading

    def wants(self, kind: RecordKind) -> bool:
        return self.kinds is None or kind in self.kinds

    @cached_property
    def area(self) -> shapely.Geometry | None:
        """Where `bbox` and `boundary` overlap; none if everything is wanted."""
        area = self.boundary
        if self.bbox is not None:
            box = shapely.box(*self.bbox)
            area = box if area is None else shapely.intersection(area, box)
        shapely.prepare(area)
        return area
