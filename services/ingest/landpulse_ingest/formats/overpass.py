"""Overpass replies, whose ways may come with a centre, a geometry or only their nodes' ids."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import shapely

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.osm.objects import TAGS, joined_areas
from landpulse_shared.errors import InputError

__all__ = ["element_records", "xml_elements"]

_Element = dict[str, Any]


def element_records(elements: list[Any], header: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A flat record for each element: its id, time, geometry and the tags that we read."""
    if "runtime error" in str(header.get("remark")):
        raise InputError(f"Overpass cut this reply short: {ascii(header['remark'])[:200]}")
    number = 0
    try:
        known = {(e["type"], e["id"]): e for e in elements if e.keys() - {"type", "id", "tags"}}
        for number, element in enumerate(elements, 1):  # noqa: B007
            tags = element.get("tags", {})
            shape = _shape(element, known) if tags else None
            yield {tag: tags.get(tag) for tag in TAGS} | {
                "@id": f"{element['type']}/{element['id']}",
                "timestamp": element.get("timestamp"),
                "geometry": b"" if shape is None else shape.wkb,
            }
    except (
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        shapely.errors.ShapelyError,
    ):
        raise InputError(
            f"not an Overpass reply: element {number or 'list'} is malformed"
        ) from None


def _shape(element: _Element, known: dict[Any, _Element]) -> shapely.Geometry | None:
    if "lat" in element:
        return shapely.Point(_position(element))
    if line := _line(element, known):
        return line
    if element.get("tags", {}).get("type") in ("multipolygon", "boundary"):
        ways = [member for member in element.get("members", ()) if member["type"] == "way"]
        lines = [_line(known.get(("way", way["ref"]), {}) | way, known) for way in ways]
        inner = [way.get("role") == "inner" for way in ways]
        if area := joined_areas([list(zip(lines, inner, strict=True))])[0]:
            return area
    if "center" in element:
        return shapely.Point(_position(element["center"]))
    if box := element.get("bounds"):
        corners = (float(box[side]) for side in ("minlon", "minlat", "maxlon", "maxlat"))
        return shapely.box(*corners).centroid
    return None


def _position(node: _Element) -> tuple[float, float]:
    lon, lat = float(node["lon"]), float(node["lat"])
    if not (abs(lon) <= 180 and abs(lat) <= 90):
        raise ValueError
    return lon, lat


def _line(way: _Element, known: dict[Any, _Element]) -> shapely.Geometry | None:
    nodes = way.get("geometry") or [known.get(("node", ref)) for ref in way.get("nodes", ())]
    points = [_position(node) for node in nodes if node and "lat" in node]
    return shapely.LineString(points) if len(points) > 1 else None


def xml_elements(source: Source, header: dict[str, Any]) -> list[_Element]:
    """The elements of an XML reply, as the JSON reply would give them."""
    elements: list[_Element] = []
    try:
        with source.open() as stream:
            for _, node in ElementTree.iterparse(stream):
                source.check_expansion(stream.tell())
                if node.tag == "meta":
                    header["timestamp_osm_base"] = node.get("osm_base")
                elif node.tag == "remark":
                    header["remark"] = node.text
                elif node.tag in ("node", "way", "relation"):
                    elements.append({"type": node.tag} | _described(node))
                    node.clear()
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"the OSM file is truncated or damaged ({error})") from None
    return elements


def _described(node: ElementTree.Element) -> _Element:
    parts = {
        "tags": {tag.get("k"): tag.get("v") for tag in node.findall("tag")},
        "nodes": [nd.get("ref") for nd in node.findall("nd")],
        "geometry": _points(node),
        "members": [way.attrib | {"geometry": _points(way)} for way in node.findall("member")],
        **{box.tag: box.attrib for box in node if box.tag in ("center", "bounds")},
    }
    return node.attrib | {key: part for key, part in parts.items() if part}


def _points(way: ElementTree.Element) -> list[dict[str, str]]:
    return [nd.attrib for nd in way.findall("nd") if "lat" in nd.attrib]
