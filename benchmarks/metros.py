"""The paper's own study: topics of ten metros' search circles, and Los Angeles end to end.

Run `python -m benchmarks.metros DATA`.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from benchmarks.regions import PLAZA, Found, find, print_table
from landpulse.studies.city import read_city
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.topics.documents import Documents
from landpulse_patterns.topics.training import Corpus, fit_topics, train_topics
from landpulse_shared.activity import steps
from landpulse_shared.categories import plain
from landpulse_shared.city import City

__all__ = ["read_circles"]

TABLE_A1 = {
    "shopping mall": 0.207709,
    "accessories store": 0.056738,
    "chocolate shop": 0.013896,
    "shoe store": 0.000288,
    "breakfast spot": 0.000282,
    "gaming cafe": 0.000196,
    "optical shop": 0.000180,
    "post office": 0.000114,
    "bistro": 0.000105,
    "dumpling restaurant": 0.000096,
    "korean restaurant": 0.000090,
    "german restaurant": 0.000080,
    "herbs and spices store": 0.000079,
    "airport terminal": 0.000078,
    "outlet store": 0.000076,
}
# Where the paper's two approaches agree most (section 4.3). The positions are approximate.
PAPERS_AREAS = {
    "East Los Angeles": (-118.172, 34.024),
    "Canoga Park": (-118.598, 34.201),
    "Torrance": (-118.341, 33.836),
    "Anaheim": (-117.919, 33.812),
}
RADIUS = 4500


def read_circles(file: Path) -> pl.DataFrame:
    rows = pl.read_csv(
        file,
        separator="\t",
        quote_char=None,
        infer_schema=False,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    return rows.select(
        metro=pl.lit(file.name),
        circle=pl.col("DestinationID").cast(int),
        lon=pl.col("DestinationLng").cast(float),
        lat=pl.col("DestinationLat").cast(float),
        venue="VenueId",
        category="Category",
        visitors=pl.col("UsersCount").cast(int),
    ).drop_nulls()


def corpus_of(rows: pl.DataFrame) -> Corpus:
    """A document for each circle, weighted as printed. The last two metros are held out."""
    categories = rows["category"].unique().sort()
    rows = rows.with_columns(
        document=pl.struct("metro", "circle").rank("dense") - 1,
        word=pl.col("category").cast(pl.Enum(categories)).to_physical().cast(pl.Int64),
        weight=np.maximum(steps(rows["visitors"]), 1) - 1.0,
    )
    count = rows["document"].n_unique()

    def documents(some: pl.DataFrame) -> Documents:
        summed = some.group_by("document", "word").agg(pl.sum("weight")).sort("document", "word")
        starts = np.searchsorted(summed["document"].to_numpy(), np.arange(count + 1))
        return Documents(starts, *(summed[c].to_numpy(writable=True) for c in ("word", "weight")))

    first = pl.col("venue").rank("dense") % 2 == 0
    halves = documents(rows.filter(first)), documents(rows.filter(~first))
    metros = rows.unique("document").sort("document")["metro"].rank("dense").to_numpy()
    return Corpus(categories.to_list(), documents(rows), halves, metros > metros.max() - 2)


def compare_with_table_a1(corpus: Corpus, topics: int | None) -> None:
    model = fit_topics(corpus, topics=topics, candidates=(10, 20, 40, 80, 130))
    printed = np.array([TABLE_A1.get(plain(name), 0.0) for name in model.categories])
    cosines = printed @ model.words / np.linalg.norm(model.words, axis=0) / np.linalg.norm(printed)
    print(f"{len(corpus.held_out):,} circles, {len(model.alpha)} topics {model.perplexities}")
    print(f"The closest topic has a cosine of {cosines.max():.2f} with Table A1\n")
    closest = model.describe(8)[cosines.argmax()]["categories"]
    print_table(
        ["Table A1", "Probability", "Closest topic", "Probability"],
        [
            [name, f"{share:.4f}", ours["category"].lower(), f"{ours['probability']:.4f}"]
            for (name, share), ours in zip(TABLE_A1.items(), closest, strict=False)
        ],
    )


def report_areas(title: str, city: City, plazas: Found) -> None:
    print(f"{title}: {len(city.places):,} venues, R = {plazas.r}, {len(plazas.regions)} regions")
    cores = shapely.from_wkb([region.core for region in plazas.regions])

    def label(index: int) -> str:
        return f"{index + 1}. {plazas.regions[index].name}"

    print("Best:", "; ".join(map(label, range(len(cores))[:8])))
    for name, position in PAPERS_AREAS.items():
        near = shapely.dwithin(cores, shapely.Point(city.grid.project(*position)), RADIUS)
        print(f"  within 4.5 km of {name}: {label(near.argmax()) if near.any() else 'none'}")
    print()


def main(data: Path) -> None:
    files = sorted((data / "us-metros").glob("*.txt.gz"))
    corpus = corpus_of(pl.concat(map(read_circles, files)))
    compare_with_table_a1(corpus, None)
    compare_with_table_a1(corpus, 130)

    file, patterns = data / "us-metros/la_fsqvenues200.txt.gz", builtin_patterns()
    taxonomy = str(data / "taxonomies/foursquare_2016.csv")
    city = read_city(file, taxonomy=taxonomy).city
    report_areas("Default settings", city, find(city, train_topics(city, patterns))[PLAZA])
    city = read_city(file, taxonomy=taxonomy, cell_size=500).city
    circles = read_circles(file).unique("circle").sort("circle")
    centres = city.grid.project(circles["lon"].to_numpy(), circles["lat"].to_numpy())
    model = train_topics(city, patterns, radius=RADIUS, centres=centres, weighting="printed")
    report_areas("The paper's grid, circles and weighting", city, find(city, model)[PLAZA])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
