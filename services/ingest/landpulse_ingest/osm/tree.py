"""An OpenStreetMap object's category. The tags themselves are in the tree's tree.toml."""

from collections.abc import Mapping

from landpulse_shared.categories import is_under
from landpulse_shared.tree.nodes import child_path, nodes, osm_tags

__all__ = ["PLACE_KEYS", "QUALIFIERS", "osm_path"]

# An object with several of these keys is filed under the first.
PLACE_KEYS = (
    *("shop", "amenity", "healthcare", "tourism", "leisure", "office", "craft", "historic"),
    *("highway", "railway", "public_transport", "aeroway", "man_made", "place"),
)

# These refine a category. Of `name`, all that matters is whether there is one.
QUALIFIERS = ("cuisine", "access", "garden:type", "indoor", "natural", "name")

_KITCHENS = ("Food and Drink > Restaurant", "Food and Drink > Fast Food")
_PARKING, _POOL = "Transport > Parking", "Recreation > Sport > Swimming Pool"
_GARDEN = "Recreation > Green Space > Garden"
_PRIVATE = {  # what each of these is, where the public cannot use it
    _PARKING: "Private Parking",
    _POOL: "Private Pool",
    "Recreation > Sport": "Private Pitch",
    "Recreation > Green Space": "Private Garden",
    "Recreation > Public Space > Playground": "Private Playground",
}
# Some great parks are mapped only as these. One with no name is just ground.
_NAMED_NATURE = {"wood": "Nature > Land > Forest", "beach": "Nature > Water > Beach"}
_OPEN_AIR = ("Pitch", "Track", "Swimming Pool", "Garden", "Park", "Playground")


def osm_path(tags: Mapping[str, str | None]) -> str | None:
    """The category of an object with these tags, if it is a place.

    >>> osm_path({"amenity": "restaurant", "cuisine": "pizza;italian"})
    'Food and Drink > Restaurant > Pizza'
    >>> osm_path({"leisure": "garden", "access": "private"})
    'Private Amenity > Outdoor > Private Garden'
    >>> osm_path({"landuse": "retail"})
    """
    if path := _listed_path(tags):
        return _private_path(path, tags) or path
    return _NAMED_NATURE.get(tags.get("natural") or "") if tags.get("name") else None


def _private_path(path: str, tags: Mapping[str, str | None]) -> str | None:
    if not (node := next((node for node in _PRIVATE if is_under(path, node)), None)):
        return None
    access, named = tags.get("access"), bool(tags.get("name"))
    is_open = access in ("yes", "public", "permissive")
    inside = tags.get("indoor") in ("yes", "room")
    if inside and path.endswith(_OPEN_AIR) and not (named or is_open):
        return "Private Amenity > Indoor"
    closed = (
        access in ("private", "no", "residents", "employees")
        or (tags.get("garden:type") in ("residential", "private") and not is_open)
        # Most pools and gardens are traced from the air. A public one has a name, or says so.
        or (path in (_POOL, _GARDEN) and not (named or is_open or tags.get("garden:type")))
        or (access == "customers" and node != _PARKING and not named)
    )
    return f"Private Amenity > Outdoor > {_PRIVATE[node]}" if closed else None


def _listed_path(tags: Mapping[str, str | None]) -> str | None:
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
