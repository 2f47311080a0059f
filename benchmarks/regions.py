"""How well shopping plazas are found, against OpenStreetMap's retail land.

Run `python -m benchmarks.regions DATA`. Land use is the yardstick only: the scorer never sees it.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import shapely
from sklearn.cluster import DBSCAN
from sklearn.metrics import average_precision_score

from landpulse.studies.city import read_city
from landpulse_fusion.agreement import figures, fuse, moments, overall, window_maximum
from landpulse_fusion.gazetteer import Gazetteer
from landpulse_fusion.regions.finding import Region, find_regions
from landpulse_fusion.regions.naming import Namer
from landpulse_fusion.regions.notes import too_thin
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.pattern import Pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.training import TopicModel, train_topics
from landpulse_shared.city import LABELS, City, Layer
from landpulse_shared.tree import osm_tags

__all__ = ["Found", "find", "judge", "print_table"]

PLAZA = "shopping_plaza"
RANKINGS = ("score", "pattern", "topic", "fused_pattern", "fused_topic")
COUNTS = ("shops_in_cell", "shops_within_250_m")
# Every extract with two known areas or more. Settings were chosen on all but the last three.
CITIES = {
    "Tempe": "osm/tempe.osm.pbf",
    "Vancouver": "osm/vancouver.osm.pbf",
    "Munich": "osm/munich.osm.pbf",
    "Rzeszow": "cities/rzeszow.osm.gz",
    "Baltimore": "osm/baltimore.osm.pbf",
    "London": "cities/london_clerkenwell.osm.pbf",
    "Liechtenstein": "cities/liechtenstein_2024.osm.pbf",
    "Rapperswil": "cities/rapperswil.osm.pbf",
    "Imperial County": "cities/imperial_county.osm.pbf",
    "Nassau": "cities/nassau_2018.osm.pbf",
    "Sydney": "cities/sydney_cbd.osm.pbf",
    "Andorra": "cities/andorra_2026.osm.pbf",
    "Seattle Northgate": "osm/seattle_northgate.osm",
}


class Found(NamedTuple):
    """One function's cells, with columns named for the scores alone, its R and its regions."""

    cells: pl.DataFrame
    r: float | None
    regions: list[Region]


def find(city: City, model: TopicModel, patterns: list[Pattern] | None = None) -> dict[str, Found]:
    """What `landpulse map` does for each function."""
    scorer = Scorer(patterns or builtin_patterns(), model)
    ids = city.places["cell"].to_numpy()
    cells = scorer.score(city, city.grid.within_reach(ids, scorer.reach + 1000))
    namer, found = Namer(city, Gazetteer(city.streets, city.localities)), {}
    for name in (pattern.name for pattern in scorer.patterns):
        own = cells.select("cell", f"^{name}_.*$")
        ids = own["cell"].to_numpy()
        pattern, topic, amount = (
            own[f"{name}_{s}"].to_numpy() for s in ("pattern", "topic", "amount")
        )
        best = window_maximum(city.grid, ids, ids, pattern, model.radius)
        whole = figures(moments(pattern, topic, best))
        scores = overall(pattern, topic, amount), *fuse(pattern, topic, best, whole)[2:]
        named = zip(("score", "fused_pattern", "fused_topic"), scores, strict=True)
        own = own.with_columns(**{f"{name}_{score}": values.round(4) for score, values in named})
        regions = find_regions(name, own, namer)
        regions = [] if too_thin(regions, len(city.places)) else regions
        found[name] = Found(own.rename(lambda c, f=name: c.removeprefix(f"{f}_")), whole.r, regions)
    return found


def judge(city: City, model: TopicModel) -> dict[str, Any]:
    """Regions and rankings against the retail polygons that hold five shops or more."""
    category = pl.col("category")
    tagged = [path for (key, _), path in osm_tags().items() if key == "shop"]
    unlisted = category.str.starts_with("Shop > Other Shop")
    shops = _points(city.places.filter(category.is_in(tagged) | unlisted))
    malls = city.places.filter(category.str.ends_with("> Mall"))
    named = _points(malls.drop_nulls("name"))
    retail = city.ground.shapes[(city.ground.rows["ground"] == "Retail").to_numpy()]
    tree = shapely.STRtree(shops)
    known = retail[np.bincount(tree.query(retail, "intersects")[0], minlength=len(retail)) >= 5]

    def coverage(shapes: Any) -> dict[str, Any]:
        union = shapely.union_all(shapes)
        return {
            "touched": int(shapely.intersects(known, union).sum()),
            "malls": int(shapely.intersects(named, union).sum()),
            "on_retail": union.intersection(shapely.union_all(retail)).area / union.area,
        }

    plazas = find(replace(city, ground=Layer.empty(LABELS)), model, builtin_patterns()[:1])[PLAZA]
    cells = plazas.cells["cell"].to_numpy()
    squares, centres = city.grid.squares(cells), shapely.points(*city.grid.centres(cells))
    rankings = {name: np.nan_to_num(plazas.cells[name].to_numpy()) for name in RANKINGS}
    near = tree.query(squares, "intersects"), tree.query(centres, "dwithin", 250)
    for name, pairs in zip(COUNTS, near, strict=True):
        rankings[name] = np.bincount(pairs[0], minlength=len(cells))
    wanted = shapely.intersects(squares, shapely.union_all(known))
    precision = {name: average_precision_score(wanted, v) for name, v in rankings.items()}
    return {
        "known": len(known),
        "named_malls": len(named),
        "landpulse": coverage(shapely.from_wkb([region.core for region in plazas.regions])),
        "dbscan": coverage(_dbscan(shops, _points(malls))),
        "precision": precision,
        "gain": precision["score"] - max(precision[name] for name in COUNTS),
    }


def _points(places: pl.DataFrame) -> np.ndarray:
    return shapely.points(places["x"].to_numpy(), places["y"].to_numpy())


def _dbscan(shops: np.ndarray, malls: np.ndarray) -> np.ndarray:
    """Shops in clusters of five or more, linked within 150 m, and malls, all buffered by 40 m."""
    labels = DBSCAN(eps=150, min_samples=1).fit_predict(shapely.get_coordinates(shops))
    return shapely.buffer(np.append(shops[np.bincount(labels)[labels] >= 5], malls), 40)


def print_table(header: list[str], rows: list[list[Any]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def main(data: Path) -> None:
    cities = ((name, read_city(data / file).city) for name, file in CITIES.items())
    results = {name: judge(city, train_topics(city, builtin_patterns())) for name, city in cities}
    print_table(
        ["City", *(n.replace("_", " ").capitalize() for n in (*RANKINGS, *COUNTS)), "Gain"],
        [
            [name, *(f"{v:.3f}" for v in result["precision"].values()), f"{result['gain']:+.3f}"]
            for name, result in results.items()
        ],
    )
    print_table(
        ["City", "Known areas", "Touched", "Named malls", "In a region", "Area on retail land"],
        [
            [
                name,
                result["known"],
                "{touched} ({})".format(theirs["touched"], **ours),
                result["named_malls"],
                "{malls} ({})".format(theirs["malls"], **ours),
                "{on_retail:.1%} ({:.1%})".format(theirs["on_retail"], **ours),
            ]
            for name, result in results.items()
            for ours, theirs in [(result["landpulse"], result["dbscan"])]
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
