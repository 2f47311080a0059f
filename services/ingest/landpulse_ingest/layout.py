"""What a table holds and where, worked out from its column names and its first rows."""

from dataclasses import dataclass, replace

import polars as pl
import shapely

from landpulse.errors import InputError
from landpulse_ingest.batch import Kind
from landpulse_ingest.columns import FIELDS, find_column, listed, match_columns, plain
from landpulse_ingest.formats.table import Table
from landpulse_ingest.geometry import parsed
from landpulse_ingest.land_use import Scheme
from landpulse_ingest.options import ReadOptions
from landpulse_ingest.osm_objects import TAGS

__all__ = ["Layout", "geographic_layout", "recognise"]

_WHERE = ("lon", "lat", "geometry", "lat_lon")
_WHAT = ("category", "category_id")
_USES: dict[Kind, tuple[str, ...]] = {
    "places": (
        *("id", *_WHERE, *_WHAT, "name", "brand", "time", "closed", "open", "status"),
        *("date_closed", "confidence", "visitors"),
    ),
    "checkins": ("place_id", "user_id", "time", "date", *_WHERE, *_WHAT, "name"),
    "streets": ("id", "geometry", "street", "walkable", "closed"),
    "buildings": ("id", "geometry", "building", "levels", "closed"),
    "labels": ("id", *_WHERE, "land_use", "area", "closed"),
}
_SIGNS = {
    "foursquare": {"venueid", "fsqplaceid", "fsqid", "fsqcategorylabels", "categoriespluralname"},
    "overture": {"categoriesprimary", "categoriesmain", "taxonomyhierarchy", "namesprimary"},
}
_OSM_PLACES = {"amenity", "shop", "tourism", "leisure", "publictransport"}
_OSM_IDS = {"@id", "osm_id", "osmid", "osm_way_id", "@type", "osm_type"}
_PLUTO_CRS = "EPSG:2263"


@dataclass(frozen=True)
class Layout:
    kind: Kind
    fields: dict[str, str]  # our field: the table's column
    crs: str | None = None
    provider: str | None = None
    scheme: Scheme = "own"
    tagged: bool = False  # a table of OSM objects, with a column for each tag


def geographic_layout(table: Table, options: ReadOptions) -> Layout:
    """Every field that has a column, before it is known what the table holds."""
    fields = match_columns(table.columns)
    if table.geometry:
        fields["geometry"] = table.geometry
    chosen = _chosen(table, options)
    if "geometry" in fields and "lon" not in chosen and (table.geometry or "lon" not in fields):
        fields = {field: name for field, name in fields.items() if field not in ("lon", "lat")}
    fields = {field: name for field, name in fields.items() if name not in chosen.values()} | chosen
    if "lon" in fields and "lat" in fields and "geometry" not in chosen:
        fields.pop("geometry", None)
    stated = table.crs if "geometry" in fields else None
    in_degrees = plain(fields.get("lat", "")).startswith("lat") and "lat" not in chosen
    crs = stated or options.input_crs
    if not crs and _is_pluto(table) and not in_degrees and "geometry" not in fields:
        crs = _PLUTO_CRS
    return Layout("labels", fields, crs)


def _chosen(table: Table, options: ReadOptions) -> dict[str, str]:
    """The user's columns. They apply to every file given, so one may be for another file."""
    wanted = dict(options.columns)
    if options.label_column:
        wanted["land_use"] = options.label_column
    usual = match_columns(table.columns)
    chosen = {}
    for field, name in wanted.items():
        if field not in FIELDS:
            raise InputError(f"--column {field}={name}: the fields are {listed(FIELDS, 40)}")
        try:
            chosen[field] = find_column(name, table.columns)
        except InputError:
            needed = field in (*_WHERE, "category") and field not in usual and not table.geometry
            if (needed and "user_id" not in usual) or (field, options.kind) == (
                "land_use",
                "labels",
            ):
                raise
    return chosen


def _is_pluto(table: Table) -> bool:
    names = {plain(name) for name in table.columns}
    return "landuse" in names and not names.isdisjoint({"bbl", "bldgclass", "borough", "lotarea"})


def recognise(table: Table, options: ReadOptions) -> Layout:
    """The layout of a table, or an error that names the column it lacks."""
    layout = geographic_layout(table, options)
    fields, names = layout.fields, {plain(name) for name in table.columns}
    from_osm = not _OSM_IDS.isdisjoint(name.lower() for name in table.columns)
    if (
        options.kind is None
        and "category" not in options.columns
        and "user_id" not in options.columns
    ):
        own = plain(fields.get("category", "type")) not in ("type", "class", "kind")
        tags = names & _OSM_PLACES or (from_osm and names & {"highway", "building", "landuse"})
        visits = "user_id" in fields and "place_id" in fields and not from_osm
        if tags and not own and not visits:
            return _tagged(table, layout, options)
    kind = options.kind or _kind(table, fields, names)
    if kind == "checkins" and "id" in options.columns and "place_id" not in fields:
        fields["place_id"] = fields["id"]
    if kind == "checkins" and "time" not in fields and "date" in fields:
        fields["time"] = fields.pop("date")
    fields = {field: fields[field] for field in _USES[kind] if field in fields}
    _require(kind, fields, table, options)
    provider = next((name for name, signs in _SIGNS.items() if names & signs), None)
    scheme: Scheme = "own"
    if kind == "labels" and plain(fields["land_use"]) == "landuse":
        scheme = "pluto" if _is_pluto(table) else "osm" if from_osm else "own"
    if kind == "labels" and from_osm and scheme == "osm":
        return _tagged(table, layout, options)
    return Layout(kind, fields, layout.crs, provider, scheme)


def _tagged(table: Table, layout: Layout, options: ReadOptions) -> Layout:
    by_name = {plain(name): name for name in reversed(table.columns)}
    fields = {field: layout.fields[field] for field in _WHERE if field in layout.fields}
    _require("places", fields | {"category": ""}, table, options)
    fields |= {tag: by_name[plain(tag)] for tag in TAGS if plain(tag) in by_name}
    for field, names in (
        ("id", ("osmid", "id", "fullid")),
        ("way_id", ("osmwayid",)),
        ("type", ("osmtype", "elementtype", "element", "type")),
        ("time", ("timestamp",)),
    ):
        fields |= {field: by_name[name] for name in reversed(names) if name in by_name}
    fields |= {name[1:]: name for name in ("@id", "@type") if name in table.columns}
    return replace(layout, kind="places", fields=fields, provider="osm", scheme="osm", tagged=True)


def _kind(table: Table, fields: dict[str, str], names: set[str]) -> Kind:
    timed = "time" in fields or "date" in fields
    if (
        "user_id" in fields
        and fields["user_id"] != fields.get("id")
        and (timed or "place_id" in fields)
    ):
        return "checkins"
    if timed and "place_id" in fields and fields.keys().isdisjoint({*_WHERE, *_WHAT, "closed"}):
        return "checkins"
    categorised = plain(fields.get("category", "type")) not in ("type", "class", "kind", "fclass")
    if "land_use" in fields and not categorised:
        return "labels"
    dimension = _dimension(table, fields.get("geometry"))
    if dimension == 1:
        return "streets"
    built = fields.keys() & {"building", "levels"} or "height" in names
    if dimension == 2 and not categorised and (built or fields.keys().isdisjoint(_WHAT)):
        if built or any(
            "building" in name or "bldg" in name for name in (*names, plain(table.layer or ""))
        ):
            return "buildings"
        raise InputError(
            "these polygons have no land_use, building or category column; name the class column "
            f"with --label-column, or give --kind buildings. The columns are {listed(table.columns)}"
        )
    return "places"


def _dimension(table: Table, geometry: str | None) -> int:
    """0 for points, 1 for lines and 2 for polygons: whichever most of the first rows are."""
    first = next(table.chunks([geometry]), None) if geometry else None
    if first is None or geometry is None:
        return 0
    found = pl.Series(shapely.get_dimensions(parsed(first[geometry].drop_nulls().head(200))))
    return int(found.mode().sort()[0]) if len(found) else 0


def _require(kind: Kind, fields: dict[str, str], table: Table, options: ReadOptions) -> None:
    placed = "geometry" in fields or "lat_lon" in fields
    position = [] if placed else ["lat", "lon"]
    closures = "id" in fields and "closed" in fields and fields.keys().isdisjoint({*_WHERE, *_WHAT})
    needed = {
        "places": []
        if closures
        else [*position, *([] if "category_id" in fields else ["category"])],
        "checkins": ["user_id", "time", *([] if placed or "lon" in fields else ["place_id"])],
        "streets": ["geometry"],
        "buildings": ["geometry"],
        "labels": [*position, "land_use"],
    }[kind]
    for field in needed:
        if field not in fields:
            if field in options.columns:
                find_column(options.columns[field], table.columns)
            option = "--label-column " if field == "land_use" else f"--column {field}="
            raise InputError(
                f"no {field} column, which {kind} need; name it with {option}NAME. "
                f"The columns are {listed(table.columns)}"
            )
