"""How much of each provider's file the tree places: `python -m benchmarks.categories DATA`."""

import sys
from pathlib import Path

import polars as pl

from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import sources
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.categories import SEPARATOR, UNCATEGORISED, fold
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["FILES", "translated"]

FILES = {
    "Foursquare, New York's venues": "nyc/venues.csv.gz",
    "Foursquare, New York's check-ins": "nyc/checkins.txt.gz",
    "Foursquare, ten metros (names only)": "us-metros",
    "FSQ OS Places, groceries": "formats/fsq_os_groceries.parquet",
    "Foursquare API v3": "formats/foursquare_v3_search.json",
    "Overture 2026, Boulder": "formats/overture_places_2026.parquet",
    "Overture 2024, Charleston": "formats/overture_charleston_places.geojson",
    "Gowalla, California": "formats/gowalla_california.csv.gz",
}
_GOWALLA_TOPS = "^(Other - |dummy$)"


def translated(data: Path, file: str) -> pl.DataFrame:
    """The places that have a category: is it `fine` (below its own tree's top), and `placed`?"""
    path = data / file
    places = pl.concat(
        batch.rows.select(pl.col("^(place_)?id$").alias("id"), "category", "category_id")
        for source in sources(sorted(path.iterdir()) if path.is_dir() else [path])
        for batch in read(source, ReadOptions())
    ).unique("id", keep="first")
    places = places.filter(pl.col("category") != UNCATEGORISED)
    trees = map(read_taxonomy, (data / "taxonomies").iterdir())
    tops = {fold(node) for tree in trees for node in tree.paths if SEPARATOR not in node}
    found = places.hstack(Taxonomy.own().resolve(places["category"], places["category_id"]))
    return found.with_columns(
        fine=pl.Series([fold(category) not in tops for category in places["category"]])
        & ~pl.col("category").str.contains(_GOWALLA_TOPS),
        placed=pl.col("known") & pl.col("path").str.contains(SEPARATOR),
    )


if __name__ == "__main__":
    for name, file in FILES.items():
        found = translated(Path(sys.argv[1]), file)
        parts = found.filter("fine")["placed"], found["placed"]
        print(f"| {name} |", *(f"{len(part):,} | {part.mean():.1%} |" for part in parts))
