"""Which of a table's columns holds which field, and so what the table holds."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from landpulse_shared.errors import InputError
from landpulse_shared.taxonomy import fold

__all__ = ["FIELDS", "WHAT", "WHERE", "find_column", "is_known", "listed", "match_columns", "plain"]

_VENUE = "placeid venueid poiid fsqplaceid fsqid locationid locid businessid spotid storeid"
# The usual names of each field, best first, as `plain` spells them.
_NAMES = {
    "id": f"{_VENUE} id osmid gersid uuid identifier",
    "place_id": f"{_VENUE} place venue poi",
    "user_id": "userid user uid visitorid visitor deviceid customerid personid username",
    "lon": """lon longitude lng long geocodesmainlongitude locationlng locationlon locationlongitude
        geometrylocationlng coordinateslongitude centerlon venuelon venuelng venuelongitude poilon
        londd longitud lengtegraad langengrad geometryx pointx x xcoord xcoordinate coordx
        easting""",
    "lat": """lat latitude geocodesmainlatitude locationlat locationlatitude geometrylocationlat
        coordinateslatitude centerlat venuelat venuelatitude poilat latdd latitud breedtegraad
        breitengrad geometryy pointy y ycoord ycoordinate coordy northing""",
    "geometry": "geometry geom wkt thegeom wkbgeometry geometrywkt wkb",
    "lat_lon": "latlon latlng latlong latitudelongitude",
    "category": """taxonomyhierarchy fsqcategorylabels categorypath category categoryname
        venuecategory venuecategoryname poicategory poicatname placecategory categoriesprimary
        categoriesmain categoriesname categoriestitle categories primarycategory maincategory
        categorylabel taxonomy basiccategory categorie categoria kategorie catname cat fclass
        placetype poitype venuetype businesstype type types class kind""",
    "category_id": """categoryid venuecategoryid fsqcategoryids categoriesfsqcategoryid categoriesid
        taxonomyprimary categoriesprimary poicatid catid categorycode""",
    "former_category": "categoriesprimary",
    "name": "name namesprimary placename venuename poiname businessname names title nom nombre",
    "brand": "brand brandnamesprimary brandname chain chainname chainsname",
    "address": """address streetaddress addressesfreeform locationaddress locationaddress1 address1
        addressline1 addrfull fulladdress formattedaddress vicinity addr adresse direccion endereco
        indirizzo addrstreet streetname street""",
    "house_number": "housenumber addrhousenumber streetnumber houseno hausnummer",
    "time": """time timestamp utctimestamp utctime timeutc timestamputc datetimeutc utcdatetime
        datetime checkintime checkinat checkedinat visittime visitedat eventtime localtime
        timelocal ts epoch unixtime updatedat lastupdated updated createdat""",
    "date": "date checkindate visitdate utcdate dateutc localdate day",
    "closed": "closed isclosed permanentlyclosed",
    "open": "isopen",
    "status": "operatingstatus businessstatus closedbucket status",
    "date_closed": "dateclosed closeddate closedon closedat",
    "confidence": "confidence",
    "visitors": "visitors userscount statsuserscount usercount uniquevisitors",
    "land_use": "landuse landuseclass landusecode landusetype",
    "area": "area lotarea aream2 areasqm",
    "street": "highway roadtype streettype roadclass fclass class kind type",
    "walkable": "walkable",
    "building": "building buildingtype",
    "levels": "levels buildinglevels numfloors floors storeys stories",
}
FIELDS = {field: tuple(names.split()) for field, names in _NAMES.items()}
WHERE = ("lon", "lat", "geometry", "lat_lon")
WHAT = ("category", "category_id")
_KNOWN = {name for names in FIELDS.values() for name in names}


@lru_cache(maxsize=4096)
def plain(column: str) -> str:
    """A column's name without case, accents or punctuation.

    >>> plain(" Venue_ID ")
    'venueid'
    """
    return re.sub(r"[\W_]", "", fold(column))


def _spellings(column: str) -> tuple[str, str]:
    """With and without a unit, as in `Latitude (deg)`."""
    return plain(column), plain(re.split(r"[(\[]", column)[0])


def is_known(column: str) -> bool:
    return not _KNOWN.isdisjoint(_spellings(column))


def listed(names: Iterable[str], most: int = 25) -> str:
    """Names for a message."""
    shown = [name[:40] for name in names]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def find_column(wanted: str, columns: Sequence[str]) -> str:
    """The column that a user named, or numbered from 1."""
    if wanted in columns:
        return wanted
    for column in columns:
        if plain(column) == plain(wanted):
            return column
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    close = get_close_matches(wanted, columns, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"the columns are {listed(columns)}"
    raise InputError(f"no column {wanted!r}; {hint}")


def match_columns(columns: Sequence[str]) -> dict[str, str]:
    """The column of each field that has one under a usual name.

    >>> match_columns(["Latitude", "LNG", "notes"])
    {'lon': 'LNG', 'lat': 'Latitude'}
    """
    spelled: dict[str, str] = {}
    for variant in (0, 1):
        for column in columns:
            spelled.setdefault(_spellings(column)[variant], column)
    return {
        field: found
        for field, names in FIELDS.items()
        if (found := next((spelled[name] for name in names if name in spelled), None))
    }
