"""OpenStreetMap PBF, XML and change files.

Osmium filters the objects, gives ways their coordinates and writes them out as OPL text, all in
C++. Polars then parses that text, so Python never sees a single object.
"""

import ctypes
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import polars as pl
import shapely
from osmium.filter import IdFilter, KeyFilter
from osmium.osm import NODE, NOTHING, RELATION, WAY, osm_entity_bits

from landpulse_ingest.formats.sources import Source, scratch_folder
from landpulse_ingest.formats.text import blocks
from landpulse_ingest.osm.objects import TAGS, OsmObjects, joined_areas, tag_columns, way_lines
from landpulse_ingest.records.geometry import points
from landpulse_shared.errors import InputError

__all__ = ["osm_file_objects", "osm_file_time"]

_FIELDS = dict.fromkeys(("ref", "version", "state", "stamp", "tags", "first", "second"), pl.String)
_ESCAPE = re.compile("%([0-9a-f]+)%")
_IN_MEMORY_BYTES = 200 << 20  # node positions of larger files are kept on disk


@contextmanager
def _opened(path: Path, form: str, entities: osm_entity_bits) -> Iterator[osmium.io.Reader]:
    try:
        # Osmium would take a relative name such as `http:x` for a URL.
        with osmium.io.Reader(osmium.io.File(str(path.resolve()), form), entities) as reader:
            yield reader
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(f"the OSM file is truncated or damaged ({error})") from None


def osm_file_time(path: Path, form: str) -> str | None:
    """When the snapshot was taken, if its header says."""
    with _opened(path, form, NOTHING) as reader:
        header = reader.header()
    return header.get("osmosis_replication_timestamp") or header.get("timestamp") or None


def osm_file_objects(
    path: Path, form: str, node_keys: Collection[str], way_keys: Collection[str]
) -> Iterator[OsmObjects]:
    """The objects that have one of the keys; of a change file, all of them."""
    if not way_keys:
        return
    with scratch_folder() as folder:
        large = path.stat().st_size > _IN_MEMORY_BYTES
        index = osmium.index.create_map(
            f"sparse_file_array,{folder}/nodes" if large else "flex_mem"
        )
        locations = osmium.NodeLocationsForWays(index)
        locations.ignore_errors()
        passed = partial(_pass, path, form, folder / "objects.opl")
        keyed_nodes, keyed_ways = KeyFilter(*node_keys or ["none"]), KeyFilter(*way_keys)
        keyed_nodes.enable_for(NODE)
        keyed_ways.enable_for(WAY | RELATION)
        # Every node's position is kept, but only the ways that we want are given theirs.
        steps = [locations] if form == "osc" else [keyed_ways, locations, keyed_nodes]
        relations = []
        for frame in passed(NODE | WAY | RELATION, *steps):
            nodes, ways, related = (frame.filter(type=t) for t in ("node", "way", "relation"))
            relations += [related] if related.height else []
            if nodes.height:
                yield _nodes(nodes)
            if ways.height:
                yield OsmObjects(ways, *_lines(ways))
        if relations:
            yield _areas(pl.concat(relations), lambda ids: passed(WAY, IdFilter(ids), locations))


def _pass(
    path: Path, form: str, text: Path, entities: osm_entity_bits, *steps: Any
) -> Iterator[pl.DataFrame]:
    """Reads the file once, and gives the objects that get through `steps`."""
    target = osmium.io.File(str(text), "opl,locations_on_ways=true,add_metadata=version+timestamp")
    with _opened(path, form, entities) as reader:
        writer = osmium.SimpleWriter(target, overwrite=True)
        try:
            osmium.apply(reader, *steps, writer)
        finally:
            _close(writer)
    return map(_parsed, blocks(Source(text.name, text), "utf-8"))


def _close(writer: osmium.SimpleWriter) -> None:
    try:
        writer.close()
    except Exception:
        # A writer that failed, as on a tag that is not UTF-8, aborts the process when it is freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))
        raise


def _areas(
    relations: pl.DataFrame, find_ways: Callable[[set[int]], Iterator[pl.DataFrame]]
) -> OsmObjects:
    """Osmium's own assembly fails on unsorted ways and on missing nodes, so Shapely joins them."""
    drawn = pl.col("relation").is_in(["multipolygon", "boundary"])
    members = relations.select(
        pl.when(drawn).then(pl.col("first").str.extract_all(r"w-?\d+@(inner)?"))
    )
    outlines = [
        [(int(ref[1:].partition("@")[0]), ref.endswith("inner")) for ref in refs or ()]
        for refs in members["first"].to_list()
    ]
    lines: dict[int, shapely.Geometry] = {}
    if ids := {way for ways in outlines for way, _ in ways}:
        for ways in find_ways(ids):
            shapes, whole = _lines(ways)
            lines.update(zip(ways["number"].filter(whole), shapes[whole], strict=True))
    shapes = joined_areas([[(lines.get(way), inner) for way, inner in ways] for ways in outlines])
    return OsmObjects(
        relations, shapes, np.array([lines.keys() >= dict(ways).keys() for ways in outlines])
    )


def _parsed(text: str) -> pl.DataFrame:
    header = " ".join(_FIELDS)
    frame = pl.read_csv(
        f"{header}\n{text}".encode(), separator=" ", schema=_FIELDS, quote_char=None
    )
    pairs = (
        frame.select(pl.col("tags").str.slice(1).str.split(","))
        .with_row_index()
        .explode("tags")
        .select("index", pl.col("tags").str.splitn("=", 2).struct.rename_fields(["key", "value"]))
        .unnest("tags")
        .filter(pl.col("key").is_in([*TAGS, "type"]))
        .with_columns(pl.col("value").map_batches(_unescaped, pl.String))
    )
    tags = tag_columns(pairs, frame.height, (*TAGS, "type"))
    tags["relation"] = tags.pop("type")
    stamp = pl.col("stamp").str.to_datetime("t%Y-%m-%dT%H:%M:%SZ", time_unit="us", strict=False)
    return frame.select(
        "first",
        "second",
        type=pl.col("ref").str.head(1).replace({"n": "node", "w": "way", "r": "relation"}),
        number=pl.col("ref").str.slice(1).cast(pl.Int64),
        time=stamp.cast(pl.Int64),
        deleted=pl.col("state") == "dD",
        new=pl.col("version") == "v1",
        **tags,
    ).with_columns(id=pl.format("osm:{}/{}", "type", "number"))


def _unescaped(values: pl.Series) -> pl.Series:
    """OPL writes awkward characters as `%hex%`."""
    escaped = values.filter(values.str.contains("%", literal=True)).unique()
    plain = [_ESCAPE.sub(_character, text) for text in escaped]
    return values.replace(escaped, pl.Series(plain, dtype=pl.String))


def _character(escape: re.Match[str]) -> str:
    code = int(escape[1], 16)
    return chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else "?"


def _nodes(nodes: pl.DataFrame) -> OsmObjects:
    lon, lat = (
        nodes[name].str.slice(1).cast(pl.Float64, strict=False) for name in ("first", "second")
    )
    return OsmObjects(nodes, points(lon, lat), lon.is_not_null().to_numpy())


def _lines(ways: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Ways from node lists such as `Nn1x24.9y60.1,n2xy`, where the second node is missing."""
    position = pl.col("first").str.splitn("x", 2).struct[1].str.splitn("y", 2)
    nodes = (
        ways.select(pl.col("first").str.split(","))
        .with_row_index()
        .explode("first")
        .select("index", position.struct.rename_fields(["lon", "lat"]).alias("at"))
        .unnest("at")
        .cast({"lon": pl.Float64, "lat": pl.Float64}, strict=False)
    )
    return way_lines(nodes["index"].to_numpy(), nodes.select("lon", "lat").to_numpy(), ways.height)
