"""OSM's places, remade to look like those of a directory such as Foursquare or Overture.

A directory has next to no benches, car parks or pitches, and it lists the offices, works and homes
that OSM draws only as buildings. The model trains on both, so that it can read either.
"""

from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from landpulse_shared.city import City, Layer

__all__ = ["as_directory"]

# The share of OSM's places that a directory keeps. The longest path decides.
_KEPT = {
    "Street Furniture": 0.0,
    "Private Amenity": 0.0,
    "Transport > Parking": 0.04,
    "Transport > Transit": 0.3,
    "Transport > Transit > Station": 1.0,
    "Recreation": 0.3,
    "Recreation > Green Space > Park": 1.0,
    "Recreation > Green Space > Garden": 0.05,
    "Recreation > Sport > Swimming Pool": 0.02,
    "Recreation > Sport > Fitness Centre": 1.0,
    "Recreation > Sport > Golf Course": 1.0,
}
# The places that it adds to a hectare of floor, by the land that the building stands on.
_ADDED = {
    "Residence": {"Residential": 1.5, "Rural": 1.0, "Retail": 0.4, "Commercial": 0.25},
    "Office > Business": {"Commercial": 2.5, "Industrial": 1.0, "Retail": 0.7, "Residential": 0.25},
    "Office > Professional": {"Commercial": 1.0, "Retail": 0.5, "Residential": 0.15},
    "Industry > Workshop": {"Industrial": 1.0, "Commercial": 0.2, "Residential": 0.1},
    "Industry > Plant": {"Industrial": 0.5},
    "Health > Practice": {"Commercial": 0.4, "Retail": 0.4, "Residential": 0.15},
    "Agriculture": {"Rural": 1.0},
}
# On a campus, each building is listed as a place like its nearest of these.
_CAMPUSES = "^(Education > (School|Higher)|Health > Hospital)"


def as_directory(city: City, areas: Layer, rng: np.random.Generator) -> City:
    """`areas` are the city's mapped ones. How much is listed, and of what, is drawn at random."""
    places, kept = city.places, np.ones(city.places.height)
    for path, share in _KEPT.items():
        kept[places["category"].str.starts_with(path).to_numpy()] = share
    places = places.filter(rng.random(len(kept)) < kept * rng.uniform(0.6, 1))
    points = shapely.point_on_surface(city.buildings.shapes)
    levels = city.buildings.rows["levels"].fill_nan(None).fill_null(1.5).clip(1, 10).to_numpy()
    floor = shapely.area(city.buildings.shapes) * levels / 1e4 * rng.lognormal(0, 0.6)
    land = _land_under(points, areas)
    added = []
    for path, rates in _ADDED.items():
        # Overture lists no homes.
        listed = rng.lognormal(0, 0.4) * (path != "Residence" or rng.random() < 0.6)
        rate = land.replace_strict(rates, default=0.0).fill_null(0).to_numpy() * listed
        added.append(_places_at(points.repeat(rng.poisson(floor * rate)), path))
    campuses = city.places.filter(pl.col("category").str.contains(_CAMPUSES))
    inside = points.repeat(rng.poisson(floor * 1.5) * land.eq_missing("Institutional").to_numpy())
    index = shapely.STRtree(shapely.points(campuses.select("x", "y").to_numpy()))
    building, campus = index.query_nearest(inside, max_distance=800, all_matches=False)
    added.append(_places_at(inside[building], campuses["category"].gather(campus)))
    places = pl.concat([places.select("x", "y", "category"), *added])
    cells = city.grid.cells_at(places["x"], places["y"])
    return replace(city, places=places.with_columns(cell=cells, footprint=pl.lit(None, pl.Binary)))


def _land_under(points: np.ndarray, areas: Layer) -> pl.Series:
    """Buildings on unmapped land count as homes, which most are."""
    point, area = areas.index.query(points, "intersects")
    order = np.argsort(-shapely.area(areas.shapes)[area], kind="stable")
    smallest = np.full(len(points), len(areas))
    smallest[point[order]] = area[order]
    return areas.rows["ground"].extend_constant("Residential", 1).gather(smallest)


def _places_at(points: np.ndarray, category: str | pl.Series) -> pl.DataFrame:
    x, y = shapely.get_coordinates(points).T
    return pl.DataFrame({"x": x, "y": y}).with_columns(category=pl.lit(category))
