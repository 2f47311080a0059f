"""What a table holds and where, worked out from its column names and its first rows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely

from landpulse_ingest.osm.objects import TAGS
from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.geometry import parsed
from landpulse_ingest.records.land_use import Scheme
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.columns import (
    FIELDS,
    WHAT,
    WHERE,
    find_column,
    listed,
    match_columns,
    plain,
)
from landpulse_ingest.tables.requirements import Unrecognised, require, require_position
from landpulse_ingest.tables.table import Table
from landpulse_shared.errors import InputError
from landpulse_shared.store.rules import Provider

__all__ = ["Layout", "geographic_layout", "recognise"]

_USES: dict[RecordKind, tuple[str, ...]] = {
    "places": (
        *("id", *WHERE, *WHAT, "name", "brand", "time", "closed", "open", "status"),
        *("former_category", "date_closed", "confidence", "visitors", "address", "house_number"),
    ),
    "checkins": ("place_id", "user_id", "time", "date", *WHERE, *WHAT, "name"),
    "streets": ("id", "geometry", "street", "walkable"),
    "buildings": ("id", "geometry", "building", "levels"),
    "labels": ("id", *WHERE, "land_use", "area"),
}
_PROVIDERS: dict[Provider, set[str]] = {
    "foursquare": {
        "fsqplaceid",
        "fsqid",
        "fsqcategorylabels",
        "categoriespluralname",
        "venuecategoryid",
        "userscount",
    },
    "overture": {
        "categoriesprimary",
        "categoriesmain",
        "taxonomyhierarchy",
        "namesprimary",
        "names",
    },
}
_OSM_PLACES = {"amenity", "shop", "tourism", "leisure", "publictransport"}
_OSM_IDS = {"@id", "osm_id", "osmid", "osm_way_id", "@type", "osm_type"}
_OSM_FIELDS = {
    "id": ("osmid", "id", "fullid"),
    "way_id": ("osmwayid",),
    "type": ("osmtype", "elementtype", "element", "type"),
    "time": ("timestamp",),
}
_VAGUE = ("type", "class", "kind", "fclass")  # may be a category, or a kind of street or building
_PLUTO_CRS = "EPSG:2263"


@dataclass(frozen=True)
class Layout:
    kind: RecordKind
    fields: dict[str, str]  # our field: the table's column
    crs: str | None = None
    provider: Provider | None = None
    scheme: Scheme = "own"
    tagged: bool = False  # a table of OSM objects, with a column for each tag
    posted: bool = False  # separate records, of which none says anything about another


def geographic_layout(table: Table, options: ReadOptions) -> Layout:
    """The CRS and every field that has a column, before it is known what the table holds."""
    fields = match_columns(table.columns)
    chosen = _chosen(table, options, fields)
    if table.geometry:
        fields["geometry"] = table.geometry
    fields = {field: name for field, name in fields.items() if name not in chosen.values()} | chosen
    fields = {field: name for field, name in fields.items() if name}
    preferred = "geometry" in chosen or (table.geometry and "lon" not in chosen)
    drawn = "geometry" in fields and (preferred or not fields.keys() >= {"lon", "lat"})
    for unused in ("lon", "lat") if drawn else ("geometry",):
        fields.pop(unused, None)
    crs = (table.crs if drawn else None) or options.input_crs
    return Layout("labels", fields, crs or (_PLUTO_CRS if _is_pluto(table) else None))


def _chosen(table: Table, options: ReadOptions, usual: dict[str, str]) -> dict[str, str]:
    """The columns that the user named and this table has; "" for those to be ignored."""
    wanted = dict(options.columns)
    label = options.label_column
    if label and (options.kind == "labels" or plain(label) != plain(usual.get("category", ""))):
        wanted["land_use"] = label
    chosen = {}
    for field, name in wanted.items():
        if field not in FIELDS:
            raise InputError(f"--column {field}={name}: the fields are {listed(FIELDS, 40)}")
        with suppress(InputError):
            chosen[field] = name and find_column(name, table.columns)
    return chosen


def _is_pluto(table: Table) -> bool:
    names = {plain(name) for name in table.columns}
    signs = len(names & {"borough", "xcoord", "lotarea"}) > 1 or names & {"bbl", "bldgclass"}
    return "landuse" in names and bool(signs)


def recognise(table: Table, options: ReadOptions) -> Layout:
    """The layout of a table, or an error that names the column it lacks."""
    layout = geographic_layout(table, options)
    fields, names = layout.fields, {plain(name) for name in table.columns}
    from_osm = not _OSM_IDS.isdisjoint(name.lower() for name in table.columns)
    if from_osm and "fclass" in names and "landuse" in plain(table.layer or ""):  # Geofabrik's
        fields["land_use"] = find_column("fclass", table.columns)
    elif _is_tagged(fields, names, from_osm, options):
        return _tagged(table, layout, from_osm, options)
    kind = options.kind or _kind(table, fields, names)
    if kind == "checkins" and "id" in options.columns and "id" in fields:
        fields.setdefault("place_id", fields["id"])
    if kind == "places" and "place_id" in options.columns and "place_id" in fields:
        fields.setdefault("id", fields["place_id"])
    if kind == "checkins" and "time" not in fields and "date" in fields:
        fields["time"] = fields.pop("date")
    fields = {field: fields[field] for field in _USES[kind] if field in fields}
    if fields.get("former_category") == fields.get("category"):
        fields.pop("former_category", None)
    require(kind, _USES[kind], fields, table, options)
    provider = next((name for name, signs in _PROVIDERS.items() if names & signs), None)
    scheme: Scheme = "own"
    if kind == "labels" and plain(fields["land_use"]) in ("landuse", "fclass"):
        if _is_pluto(table) and _coded(table, fields["land_use"]):
            scheme = provider = "pluto"
        elif from_osm:
            scheme = "osm"
    return Layout(kind, fields, layout.crs, provider, scheme)


def _is_tagged(
    fields: dict[str, str], names: set[str], from_osm: bool, options: ReadOptions
) -> bool:
    """Whether OSM tags, rather than one column of categories, say what each row is."""
    if options.kind == "labels":
        return from_osm and plain(fields.get("land_use", "")) == "landuse"
    visits = fields.keys() >= {"user_id", "place_id"} and not from_osm
    if visits or options.kind == "checkins" or "category" in options.columns:
        return False
    tags = names & (_OSM_PLACES | {"highway", "building", "landuse"} if from_osm else _OSM_PLACES)
    if plain(fields.get("category", "type")) in _VAGUE:
        # In a table of `shop` and `type`, the shop is a name and the type its category.
        return bool(tags) and (from_osm or "amenity" in tags or "category" not in fields)
    return from_osm and len(tags) > 2  # `category` is itself a rare tag


def _tagged(table: Table, layout: Layout, from_osm: bool, options: ReadOptions) -> Layout:
    by_name = {plain(name): name for name in reversed(table.columns)}
    fields = {field: layout.fields[field] for field in WHERE if field in layout.fields}
    require_position(fields, table, options)
    fields |= {tag: by_name[plain(tag)] for tag in TAGS if plain(tag) in by_name}
    for field, usual in _OSM_FIELDS.items():
        if found := [by_name[name] for name in usual if name in by_name]:
            fields[field] = found[0]
    if not from_osm and "id" in layout.fields:
        fields["id"] = layout.fields["id"]
    fields |= {name[1:]: name for name in ("@id", "@type") if name in table.columns}
    return Layout("places", fields, layout.crs, "osm" if from_osm else None, "osm", tagged=True)


def _kind(table: Table, fields: dict[str, str], names: set[str]) -> RecordKind:
    timed = "time" in fields or "date" in fields
    if "user_id" in fields and (timed or "place_id" in fields):
        return "checkins"
    if timed and "place_id" in fields and fields.keys().isdisjoint({*WHERE, *WHAT, "closed"}):
        return "checkins"
    categorised = plain(fields.get("category", "type")) not in _VAGUE
    if "land_use" in fields and not categorised:
        return "labels"
    dimension = _dimension(table, fields.get("geometry"))
    if dimension == 1:
        return "streets"
    if dimension == 2 and not categorised:
        words = " ".join((*names, plain(table.layer or "")))
        if "levels" in fields or "building" in words or "height" in words:
            return "buildings"
        if "name" not in fields or "category" not in fields:
            raise Unrecognised(
                "these polygons have no land_use, building or category column. Name their class "
                "column with --label-column, give --kind buildings, or use them as a --boundary. "
                f"The columns are {listed(table.columns)}"
            )
    return "places"


def _dimension(table: Table, geometry: str | None) -> int:
    """0 for points, 1 for lines and 2 for polygons: whichever most of the first rows are."""
    first = next(table.chunks([geometry]), None) if geometry else None
    if first is None or geometry is None:
        return 0
    found = shapely.get_dimensions(parsed(first[geometry].drop_nulls().head(200)))
    return int(np.bincount(found[found >= 0], minlength=1).argmax())


def _coded(table: Table, column: str) -> bool:
    """Whether a column holds numbers, as PLUTO's does until someone writes the classes out."""
    first = next(table.chunks([column]), None)
    return first is None or texts(first[column]).str.contains(r"\d").any()
