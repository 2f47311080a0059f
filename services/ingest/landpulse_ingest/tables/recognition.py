"""What a table holds, worked out from its profile, its column names and its first rows."""

from contextlib import suppress
from dataclasses import replace

from landpulse_ingest.osm.objects import TAGS
from landpulse_ingest.osm.tag_tables import GROUPED, PACKED
from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.land_use import AREA_KEYS
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.categories import level_mark
from landpulse_ingest.tables.closures import CLOSING
from landpulse_ingest.tables.columns import (
    LEVELS,
    WHAT,
    WHERE,
    find_column,
    listed,
    plain,
    says,
    words,
)
from landpulse_ingest.tables.evidence import Evidence
from landpulse_ingest.tables.layout import Layout
from landpulse_ingest.tables.positions import located
from landpulse_ingest.tables.profiles import USUAL
from landpulse_ingest.tables.requirements import Unrecognised, require, require_position
from landpulse_ingest.tables.table import Table
from landpulse_shared.errors import InputError
from landpulse_shared.tree import translate

__all__ = ["recognise"]

_KEYS = {"places": "id", "checkins": "user_id"}
_PLACE_TAGS = USUAL.osm["place_keys"].split()
_MAPPED_TAGS = {*_PLACE_TAGS, *AREA_KEYS, *USUAL.osm["other_keys"].split()}


def recognise(table: Table, options: ReadOptions) -> Layout:
    """The layout of a table, or an error that names the column it lacks."""
    seen = Evidence(table, options)
    layout, fields, profile = located(seen, options), seen.fields, seen.profile
    _take_label_column(seen, options)
    if tags := _tag_columns(seen, options):
        return _tagged(seen, layout, tags, options)
    _settle_levels(seen)
    untimed = (fields | seen.chosen).keys().isdisjoint(("time", "date"))
    repeats = "place_id" in fields and 1.2 * seen.distinct("place_id") < seen.rows
    if untimed and ("user_id" in fields or repeats):
        seen.settle("time", seen.best("time", loose=True))
    kind = (
        options.kind or ("land_use" in seen.chosen and _kind(seen)) or profile.kind or _kind(seen)
    )
    if kind == "checkins":
        _settle_visits(seen)
        if "user_id" not in fields:
            options.log.doubt(
                "With no user column these check-ins have no visitors. If there is one, give "
                "--column user_id=NAME."
            )
    elif kind == "places":
        if untimed:  # a date of any other name is not when the record was made
            fields.pop("time", None)
        _settle_places(seen, options)
    elif kind == "labels" and "land_use" not in fields:
        seen.settle("land_use", _class_column(seen))
    fields = {field: fields[field] for field in USUAL.kinds[kind].split() if field in fields}
    require(kind, fields, table, options)
    fields |= seen.further() if kind == "places" else {}

    def is_profiles(field: str) -> bool:
        return fields.get(field) in seen.names.find(*profile.columns.get(field, "").split())

    scheme = profile.scheme if is_profiles("land_use") else "own"
    # An OSM id or a lot number beside a user's own categories does not make them the provider's.
    borrowed = profile.provider in ("osm", "pluto") and scheme == "own"
    category = fields.get("category")
    return replace(
        layout,
        kind=kind,
        fields=fields,
        provider=None if borrowed else profile.provider,
        scheme=scheme,
        area_unit=profile.area_unit if is_profiles("area") else 1.0,
        level_mark=level_mark(category, seen.values(category)) if category else None,
        others=_others(seen, fields, _KEYS[kind]) if kind in _KEYS else (),
    )


def _take_label_column(seen: Evidence, options: ReadOptions) -> None:
    """--label-column applies to every file given, so points keep it as their category."""
    with suppress(InputError):
        if options.label_column:
            column = find_column(options.label_column, seen.table.columns)
            if (
                options.kind == "labels"
                or column != seen.fields.get("category")
                or seen.dimension()
            ):
                seen.fields["land_use"] = seen.chosen["land_use"] = column


def _tag_columns(seen: Evidence, options: ReadOptions) -> dict[str, str]:
    """The columns of OSM tags, if those rather than a column of categories say what rows are."""
    fields, names, from_osm = seen.fields, seen.names, seen.profile.provider == "osm"
    told = "category" in seen.chosen or plain(seen.chosen.get("land_use", "landuse")) != "landuse"
    if told or "checkins" in (options.kind, seen.profile.kind) or seen.profile.kind == "labels":
        return {}
    tags = {
        tag: tag if tag in found else found[0]
        for tag in TAGS
        if (found := names.find(plain(tag), plain(f"tags.{tag}"))) and words(found[0]) != "land_use"
    }
    if not from_osm:
        if options.kind == "labels" or fields.keys() >= {"user_id", "place_id"}:
            return {}
        # In a table of `shop` and `type`, the shop is a name and the type its category.
        vague = "category" not in fields or (
            says(fields["category"], "vague") and "amenity" in tags
        )
        return tags if vague and not tags.keys().isdisjoint(_PLACE_TAGS) else {}
    if seen.profile.grouped_tags:
        groups = [c for c in seen.table.columns if c not in (fields.get("geometry"), "feature_id")]
        seen.fetch(groups := groups[:100])
        filled = [column for column in groups if len(seen.values(column))]
        if filled and all(seen.mostly(column, GROUPED) for column in filled):
            return {f"tags {number}": column for number, column in enumerate(groups, 1)}
    packed = names.find(*USUAL.osm["tags"].split())
    packed = [c for c in packed if seen.values(c).is_empty() or seen.mostly(c, PACKED)]
    category = fields.get("category", "type")
    # `category` is itself a rare tag.
    own = not says(category, "vague") and 2 * len(seen.values(category)) > seen.rows
    mapped = len(tags.keys() & _MAPPED_TAGS)
    if packed and (mapped or not own):
        return tags | {"tags": packed[0]}
    return tags if mapped > 2 * own else {}


def _tagged(seen: Evidence, layout: Layout, tags: dict[str, str], options: ReadOptions) -> Layout:
    fields = {field: seen.fields[field] for field in WHERE if field in seen.fields}
    require_position(fields, seen.table, options)
    from_osm = seen.profile.provider == "osm"
    for field in ("id", "way_id", "type", "time"):
        for column in seen.names.find(*USUAL.osm[field].split()):
            if field != "type" or seen.mostly(column, USUAL.values["element"]):
                fields.setdefault(field, column)
    if "id" in seen.fields and ("id" in seen.chosen or not from_osm):
        fields["id"] = seen.fields["id"]
    others = () if from_osm else _others(seen, fields, "id")
    provider = seen.profile.provider if from_osm else None
    return replace(
        layout, kind="places", fields=fields | tags, provider=provider, others=others, tagged=True
    )


def _settle_levels(seen: Evidence) -> None:
    """The broadest level that the table has is its category."""
    fields = seen.fields
    levels = list(dict.fromkeys(fields.pop(field) for field in LEVELS if field in fields))
    if levels and texts(seen.values(levels[0])).str.contains(">").any():
        levels = levels[:1]
    fields |= zip(LEVELS, levels, strict=False)
    if fields.get("other_category") in levels:
        del fields["other_category"]


def _kind(seen: Evidence) -> RecordKind:
    fields, table, dimension = seen.fields, seen.table, seen.dimension()
    if dimension == 2 and "land_use" in seen.chosen:
        return "labels"
    if _is_visits(seen, dimension):
        return "checkins"
    if dimension == 1:
        return "streets"
    categorised = not says(fields.get("category", "type"), "vague")
    if "land_use" in fields and (dimension or not categorised):
        return "labels"
    if not dimension:
        return "places"
    footprints = "building" in fields or says(table.layer or "", "footprints")
    tall = "levels" in fields or any(says(column, "height") for column in table.columns)
    classed = _class_column(seen)
    # A height may be a zone's limit, and a building's type may well be Residential.
    named = "zoning" in fields and "zoning" not in seen.profile.columns
    if classed and not footprints and (named or not tall):
        return "labels"
    zoned = any(says(name, "zones") for name in (*table.columns, table.layer or ""))
    if not categorised and (footprints or (tall and not zoned and not seen.are_districts())):
        return "buildings"
    if "category" in fields and not zoned and (categorised or "name" in fields):
        return "places"
    if fields.keys() >= {"category", "name"} and seen.are(fields["category"], _is_in_tree):
        return "places"  # they only say which zone they lie in
    raise Unrecognised(
        "it is not clear what these polygons are. Name their class column with --label-column, "
        "give --kind buildings or --kind places, or use them as a --boundary. "
        f"The columns are {listed(table.columns)}"
    )


def _class_column(seen: Evidence) -> str | None:
    """The column that gives a zone's class: by its name, or by values such as Residential."""
    category = seen.fields.get("category")
    columns = [category] if category else seen.names.similar("zoning")
    classed = (c for c in columns if seen.are(c, lambda value: says(value, "land_use")))
    return seen.fields.get("zoning") or next(classed, None)


def _is_in_tree(category: str) -> bool:
    return translate(category, None).known


def _is_visits(seen: Evidence, dimension: int) -> bool:
    fields = seen.fields
    stamp = fields.get("time") or fields.get("date")
    described = not fields.keys().isdisjoint((*WHAT, "name"))
    if "user_id" in seen.chosen and "user_id" in fields:
        return True
    if stamp is None:
        return fields.keys() >= {"user_id", "place_id"} and "name" not in fields
    if says(stamp, "edit_time") and (described or dimension):
        return False
    if "user_id" in fields:
        # A `uid` that always comes with the same name and position is the place's own.
        own = plain(fields["user_id"]) == "uid" and "name" in fields and "place_id" not in fields
        fixed = own and seen.distinct("user_id") == seen.distinct("user_id", "name", *WHERE)
        return not fixed or says(stamp, "visit_time")
    if dimension or not fields.keys().isdisjoint(CLOSING):
        return False
    if says(stamp, "visit_time") or (
        not described and ("place_id" in fields or "id" not in fields)
    ):
        return True
    looks = [field for field in (*WHERE, "name", *WHAT) if field in fields]
    key = ["place_id"] if "place_id" in fields else looks
    if "id" in fields and key is looks:
        return False
    places = seen.distinct(*key)
    unchanged = places == seen.distinct(*key, *looks)
    return unchanged and seen.distinct(*key, "time", "date") > 1.2 * places


def _settle_visits(seen: Evidence) -> None:
    fields = seen.fields
    if "id" in seen.chosen and "id" in fields:
        fields.setdefault("place_id", fields["id"])
    if "time" in seen.chosen:
        return
    times = seen.candidates("time") or seen.names.find("hour")
    clocks = [c for c in times if seen.mostly(c, USUAL.values["clock"])]
    if "date" in fields and clocks:
        fields["time"] = clocks[0]
    elif "time" not in fields or not seen.bears_out("time", fields["time"]):
        found = [seen.best("time", loose=True), fields.get("date"), fields.get("time")]
        parsing = [column for column in found if column and seen.bears_out("time", column)]
        if "date" in seen.chosen and fields.get("date") in parsing:
            parsing = [fields["date"]]
        seen.settle("time", *parsing, *found)
    if fields.get("date") == fields.get("time"):
        fields.pop("date", None)


def _settle_places(seen: Evidence, options: ReadOptions) -> None:
    fields = seen.fields
    if "place_id" in seen.chosen and "place_id" in fields:
        fields.setdefault("id", fields["place_id"])
    if "id" not in seen.chosen and plain(fields.get("user_id", "")) == "uid":
        fields.setdefault("id", fields["user_id"])
    flag = fields.get("closed") if "closed" not in seen.chosen else None
    if flag and len(seen.values(flag)) and not seen.has_any("closed", flag):
        fields.setdefault("status", fields.pop("closed"))  # it has words, not yes and no
    if "status" not in fields | seen.chosen | seen.profile.columns:
        # Codes such as A and I prove nothing, but must not pass for open without a word.
        seen.settle("status", *(c for c in seen.names.similar("status") if says(c, "status")))
    stamp = fields.get("time")
    guessed = stamp and "time" not in seen.chosen and len(seen.values(stamp))
    if stamp and guessed and not seen.has_any("time", stamp):
        options.log.doubt(f"{fields.pop('time')} holds no times, and is ignored.")
    if "id" not in fields or "id" in seen.chosen or "time" in fields:
        return
    if seen.distinct("id", "name") > seen.distinct("id"):  # as the id of an address would be
        seen.settle(
            "id", *(c for c in seen.candidates("id") if seen.values(c).n_unique() == seen.rows)
        )
    if seen.shares_ids():
        options.log.doubt(
            f"Different places share a value of {fields['id']}, so it is not taken as their id. "
            f"If it is, give --column id={fields.pop('id')}."
        )


def _others(seen: Evidence, fields: dict[str, str], key: str) -> tuple[str, ...]:
    """If rows lack their `key`: the columns in which those that look alike may yet differ."""
    if key in fields and (key == "user_id" or len(seen.values(fields[key])) == seen.rows):
        return ()
    same = {fields.get(field) for field in (*WHERE, "time", "closed", "open")}
    return tuple(column for column in seen.table.columns if column not in same)
