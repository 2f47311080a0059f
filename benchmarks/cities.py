"""Large cities, made by tiling the real New York and Tempe. Files are kept for reuse."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import polars as pl
import shapely

from benchmarks.extracts import extract
from landpulse_shared.tree import with_property

__all__ = ["BigCity", "big_city", "many_tempes"]

PLACES = 200_000  # as in the land-use paper's New York
_USERS, _START, _DAYS = 300_000, 1_735_689_600, 180


@dataclass(frozen=True)
class BigCity:
    places: Path
    checkins: Path
    distinct_checkins: int  # away from homes, where none counts
    homes: pl.Series
    taxonomy: Path
    labels: Path


def big_city(data: Path, times: int = 1, checkins: int = 5_000_000) -> BigCity:
    """200,000 places where New York's are, laid side by side `times` over."""
    folder = _folder()
    places, visits = folder / f"places-{times}.csv", folder / f"checkins-{times}-{checkins}.csv"
    if not places.exists():
        _write(_places(data, times), places)
    if not visits.exists():
        _write(_checkins(PLACES * times, checkins), visits)
    homes = pl.read_csv(places).filter(with_property(pl.col("category"), "home"))["id"]
    public = pl.scan_csv(visits).filter(~pl.col("place_id").is_in(homes.implode()))
    distinct = public.unique().select(pl.len()).collect().item()
    taxonomy = data / "taxonomies/foursquare_2016.csv"
    labels = data / "nyc/mappluto_16v2_manhattan.csv.gz"
    return BigCity(places, visits, distinct, homes, taxonomy, labels)


def many_tempes(data: Path, copies: int, checkins: int) -> list[Path]:
    """Files of places, streets, buildings and check-ins. The copies are 50 km apart."""
    names = "places", "streets", "buildings", f"checkins-{checkins}"
    files = [_folder() / f"tempe-{copies}-{name}.parquet" for name in names]
    if files[-1].exists():
        return files
    city = extract(data / "osm/tempe.osm.pbf")
    points = shapely.points(city.places.select("x", "y").to_numpy())
    layers = (
        (city.places.select("category", "name"), points),
        (city.streets.rows.select("name", highway="kind"), city.streets.shapes),
        (city.buildings.rows.select("levels", building="kind"), city.buildings.shapes),
    )
    shifts = 50_000 * np.column_stack(np.divmod(np.arange(copies), 3))
    for file, (rows, shapes) in zip(files, layers, strict=False):
        moved = np.concatenate([shapely.transform(shapes, shift.__add__) for shift in shifts])
        rows = pl.concat([rows] * copies).with_columns(id="v" + pl.row_index().cast(pl.String))
        degrees = city.grid.unproject_shapes(moved)
        geopandas.GeoDataFrame(rows.to_pandas(), geometry=degrees, crs=4326).to_parquet(file)
    _checkins(len(points) * copies, checkins).write_parquet(files[-1])
    return files


def _folder() -> Path:
    folder = Path(tempfile.gettempdir()) / "landpulse-benchmarks"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _places(data: Path, times: int) -> pl.DataFrame:
    random, venues = np.random.default_rng(0), pl.read_csv(data / "nyc/venues.csv.gz")
    number = np.arange(PLACES * times)
    chosen, copy = venues[number % PLACES % len(venues)], number // PLACES
    jitter = random.normal(0, 0.0006, (2, len(number)))  # about 60 m
    return pl.DataFrame(
        {
            "id": "v" + pl.Series(number).cast(pl.String),
            "lon": (chosen["longitude"] + jitter[0] + copy % 3 * 0.7).round(6),
            "lat": (chosen["latitude"] + jitter[1] + copy // 3 * 0.5).round(6),
            "category": chosen["venueCategoryId"],
        }
    )


def _checkins(places: int, count: int) -> pl.DataFrame:
    """In time order, a few places drawing most of them, and one in a hundred sent twice."""
    random = np.random.default_rng(1)
    seconds = _START + random.integers(0, _DAYS * 86_400, count)
    rows = pl.DataFrame(
        {
            "place_id": "v" + pl.Series(random.random(count) ** 3 * places).cast(int).cast(str),
            "user_id": "u" + pl.Series(random.integers(0, _USERS, count)).cast(str),
            "time": pl.from_epoch(pl.Series(seconds)),
        }
    )
    rows = pl.concat([rows.head(count - count // 100), rows.head(count // 100)]).sort("time")
    return rows.with_columns(pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ"))


def _write(rows: pl.DataFrame, path: Path) -> None:
    rows.write_csv(draft := path.with_suffix(".part"))
    draft.rename(path)
