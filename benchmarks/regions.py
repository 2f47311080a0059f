"""How well shopping plazas are found, against OpenStreetMap's retail land.

Run `python -m benchmarks.regions DATA`. Land use is the yardstick only: the scorer never sees it.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import shapely
from sklearn.cluster import DBSCAN
from sklearn.metrics import average_precision_score

from landpulse.studies.city import CityData, read_city
from landpulse_fusion.agreement import figures, fuse, moments, window_maximum
from landpulse_fusion.regions.finding import Region, find_regions
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.training import TopicModel, train_topics
from landpulse_shared.city import City
from landpulse_shared.tree import osm_tags

__all__ = ["Plazas", "find_plazas", "judge", "print_table"]

PLAZA = "shopping_plaza"
RANKINGS = ("pattern", "topic", "fused_pattern", "fused_topic")
CITIES = {
    "Tempe": "osm/tempe.osm.pbf",
    "Vancouver": "osm/vancouver.osm.pbf",
    "Baltimore": "osm/baltimore.osm.pbf",
    "Munich": "osm/munich.osm.pbf",
    "Seattle Northgate": "osm/seattle_northgate.osm",
}


class Plazas(NamedTuple):
    cells: pl.DataFrame
    r: float | None
    regions: list[Region]


def find_plazas(city: City, model: TopicModel) -> Plazas:
    """What `landpulse map` does for the shopping plaza."""
    scorer = Scorer(builtin_patterns(), model)
    cells = scorer.score(city, city.grid.within_reach(city.places["cell"].to_numpy(), scorer.reach))
    ids, pattern, topic = (
        cells[c].to_numpy() for c in ("cell", f"{PLAZA}_pattern", f"{PLAZA}_topic")
    )
    best = window_maximum(city.grid, ids, ids, pattern, model.radius)
    overall = figures(moments(pattern, topic, best))
    names = ("agreement", "disagreement", "fused_pattern", "fused_topic")
    fused = zip(names, fuse(pattern, topic, best, overall), strict=True)
    cells = cells.with_columns(**{f"{PLAZA}_{name}": values.round(4) for name, values in fused})
    return Plazas(cells, overall.r, find_regions(PLAZA, cells, city.grid))


def judge(found: CityData, seed: int = 0) -> dict[str, Any]:
    """Regions and rankings against the retail polygons that hold five shops or more."""
    city, category = found.city, pl.col("category")
    tagged = [path for (key, _), path in osm_tags().items() if key == "shop"]
    unlisted = category.str.starts_with("Shop > Other Shop")
    shops = _points(city.places.filter(category.is_in(tagged) | unlisted))
    malls = city.places.filter(category.str.ends_with("> Mall"))
    named = _points(malls.drop_nulls("name"))
    retail = found.labels.shapes[(found.labels.rows["land_use"] == "Retail").to_numpy()]
    tree = shapely.STRtree(shops)
    known = retail[np.bincount(tree.query(retail, "intersects")[0], minlength=len(retail)) >= 5]

    def coverage(shapes: Any) -> dict[str, Any]:
        union = shapely.union_all(shapes)
        return {
            "touched": int(shapely.intersects(known, union).sum()),
            "malls": int(shapely.intersects(named, union).sum()),
            "on_retail": union.intersection(shapely.union_all(retail)).area / union.area,
        }

    plazas = find_plazas(city, train_topics(city, builtin_patterns(), seed=seed))
    cells = plazas.cells["cell"].to_numpy()
    squares, centres = city.grid.squares(cells), shapely.points(*city.grid.centres(cells))
    rankings = {name: plazas.cells[f"{PLAZA}_{name}"].to_numpy() for name in RANKINGS}
    for name, pairs in (
        ("shops_in_cell", tree.query(squares, "intersects")),
        ("shops_within_250_m", tree.query(centres, "dwithin", 250)),
    ):
        rankings[name] = np.bincount(pairs[0], minlength=len(cells))
    wanted = shapely.intersects(squares, shapely.union_all(known))
    return {
        "known": len(known),
        "named_malls": len(named),
        "r": plazas.r,
        "landpulse": coverage(shapely.from_wkb([region.core for region in plazas.regions])),
        "dbscan": coverage(_dbscan(shops, _points(malls))),
        "precision": {name: average_precision_score(wanted, v) for name, v in rankings.items()},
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
    cities = {name: read_city(data / file) for name, file in CITIES.items()}
    results = {name: judge(found) for name, found in cities.items()}
    print_table(
        ["City", "Method", "Known areas touched", "Named malls", "Area on retail land"],
        [
            [
                name,
                method,
                f"{got['touched']} of {result['known']}",
                f"{got['malls']} of {result['named_malls']}",
                f"{got['on_retail']:.1%}",
            ]
            for name, result in results.items()
            for method in ("Landpulse", "DBSCAN")
            for got in [result[method.lower()]]
        ],
    )
    print_table(
        ["City", "R", *(n.replace("_", " ").capitalize() for n in results["Tempe"]["precision"])],
        [[n, r["r"], *(f"{v:.3f}" for v in r["precision"].values())] for n, r in results.items()],
    )
    for name in ("Tempe", "Vancouver"):
        runs = [results[name], *(judge(cities[name], seed) for seed in range(1, 5))]
        spans = {key: [run["landpulse"][key] for run in runs] for key in runs[0]["landpulse"]}
        ranked = np.array([[run["precision"][key] for key in RANKINGS] for run in runs])
        spans["fused_gain"] = ranked[:, 2:].max(axis=1) - ranked[:, :2].max(axis=1)
        said = ", ".join(f"{key} {min(v):.3g} to {max(v):.3g}" for key, v in spans.items())
        print(f"{name}, over five seeds: {said}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
