"""The speed of pattern scoring and topic inference, each beside its baseline."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import LdaModel

from benchmarks.harness import Row
from benchmarks.regions_plain import plain_scores, without_parts
from landpulse.studies.city import read_city
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.documents import documents
from landpulse_patterns.topics.inference import masses, mixtures
from landpulse_patterns.topics.model import Reader
from landpulse_patterns.topics.training import train_topics
from landpulse_patterns.windows.nearby import Nearby
from landpulse_shared.city import City

__all__ = ["run"]


def run(data: Path) -> list[Row]:
    taxonomy = str(data / "taxonomies/foursquare_2016.csv")
    tempe = read_city(data / "osm/tempe.osm.pbf").city
    venues = [data / "nyc/venues.csv.gz", data / "nyc/checkins.txt.gz"]
    new_york = read_city(*venues, taxonomy=taxonomy).city
    return [
        _plaza("Tempe", tempe),
        _plaza("Vancouver", read_city(data / "osm/vancouver.osm.pbf").city),
        _plaza("New York, no streets", new_york),
        *_topics("New York", new_york),
    ]


def _best(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest of some runs, which leaves out compiling and indexing on both sides."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def _plaza(name: str, city: City) -> Row:
    plaza = builtin_patterns()[0]
    scorer = Scorer([plaza], None)
    around = city.grid.within_reach(city.places["cell"].to_numpy(), scorer.reach)
    ours, scores = _best(lambda: scorer.score(city, around), 5)
    whole = without_parts(city)
    baseline, expected = _best(lambda: plain_scores(plaza, whole, scores["cell"].to_numpy()))
    np.testing.assert_array_equal(scores["shopping_plaza_pattern"], expected)
    what = f"Scoring the plaza pattern: {name}, {len(scores):,} cells"
    return Row(what, ours, baseline, "a Shapely loop with an STRtree", "s", 20)


def _topics(name: str, city: City) -> list[Row]:
    training, model = _best(lambda: train_topics(city, builtin_patterns()), 2)
    cells = city.places["cell"].unique().to_numpy()
    places = Nearby(city, cells, model.radius)
    read = documents(places, *city.grid.centres(cells), model.radius)
    likelihoods = Reader(model).likelihoods(places.categories)
    ours, found = _best(lambda: masses(read, likelihoods, model.alpha))

    words = dict(enumerate(places.categories))
    peer = LdaModel(num_topics=len(model.alpha), id2word=words, alpha=model.alpha, random_state=0)
    peer.expElogbeta = likelihoods.T.astype(peer.dtype, order="C")
    entries = list(zip(read.words.tolist(), read.weights.tolist(), strict=True))
    bags = [entries[a:b] for a, b in zip(read.starts, read.starts[1:], strict=False)]
    baseline, (gamma, _) = _best(lambda: peer.inference(bags), 2)
    theirs = gamma / gamma.sum(axis=1, keepdims=True)
    np.testing.assert_array_less(np.abs(mixtures(found, model.alpha) - theirs).mean(), 1e-3)

    scorer = Scorer(builtin_patterns(), model)
    changed = city.places.sort("key")["cell"].to_numpy()[:50, None]
    calls = [city.grid.within_reach(cell, scorer.reach) for cell in changed]
    live = np.median([_best(lambda c=call: scorer.score(city, c))[0] for call in calls])
    inferring = f"Topic inference: {name}, {len(cells):,} windows, {len(model.alpha)} topics"
    return [
        Row(inferring, ours, baseline, "gensim's inference", "s", 5),
        Row(f"Training topics, their number included: {name}", training),
        Row(f"All five functions around one changed place: {name}", 1e3 * float(live), unit="ms"),
    ]


if __name__ == "__main__":
    for row in run(Path(sys.argv[1])):
        print(row, row.ratio and f"{row.ratio:.1f} times")
