"""An OpenStreetMap object's category. The tags themselves are in the tree's tree.toml."""

from collections.abc import Mapping

from landpulse_shared.tree.nodes import child_path, nodes, osm_tags

__all__ = ["PLACE_KEYS", "SUPPLEMENTS", "osm_path"]

# An object with several of these keys is filed under the first.
PLACE_KEYS = (
    *("shop", "amenity", "healthcare", "tourism", "leisure", "office", "craft", "historic"),
    *("highway", "railway", "public_transport", "aeroway", "man_made", "place"),
)
# What OSM adds to another provider's places.
SUPPLEMENTS = ("Transport > Parking", "Transport > Transit")

_KITCHENS = ("Food and Drink > Restaurant", "Food and Drink > Fast Food")


def osm_path(tags: Mapping[str, str | None]) -> str | None:
    """The category of an object with these tags, if it is a place.

    >>> osm_path({"amenity": "restaurant", "cuisine": "pizza;italian"})
    'Food and Drink > Restaurant > Pizza'
    >>> osm_path({"landuse": "retail"})
    """
    paths = osm_tags()
    given = [
        (key, value)
        for key in (*PLACE_KEYS, "cuisine")
        if (value := (tags.get(key) or "").split(";")[0].strip().lower()) not in ("", "no")
    ]
    for tag in sorted(given, key=lambda tag: tag[1] == "yes"):
        if path := paths.get(tag):
            served = child_path(path, dict(given).get("cuisine", ""))
            return served if path in _KITCHENS and served in nodes() else path
    for key, value in given:
        if node := paths.get((key, "*")):
            return child_path(node, value)
    return None
