"""Prometheus metrics of the whole map, read from Redis at each scrape."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from landpulse_api.queries.backend import Backend
from landpulse_shared.errors import Unavailable
from landpulse_shared.store.unusual import is_ongoing
from landpulse_shared.workers.status import read_status

__all__ = ["MapCollector"]

_UNUSUAL = {
    "events": "Surges and drops that are going on",
    "observed": "People in the events that are going on",
    "expected": "People who were expected in them",
}


class MapCollector(Collector):
    """Every replica of the API reports the same figures, so queries take their `max`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        readable = "Whether Redis answers and holds the map"
        try:
            status = read_status(self._backend.store)
            overview, updated = self._backend.reader.heading()
            events = self._backend.store.unusual.events()
        except (RedisError, Unavailable):
            yield _one("map_readable", readable, 0)
            return
        yield _one("map_readable", readable, 1)
        yield _one("settled", "Whether no work is due", status.settled)
        yield _one("places", "Open places", status.places)
        yield _one("checkins", "Distinct check-ins", status.checkins)
        yield _one("unplaced_checkins", "Check-ins that wait for their place", status.unplaced)
        yield _one("cells", "Cells on the map", overview.cells)
        yield _one("dead_letters", "Dead letters that are kept", status.dead_letters)
        yield _one("rejected_records", "Distinct records ever rejected", status.rejected)
        yield _one("last_event_timestamp_seconds", "The last new event", status.last_event)
        yield _one("map_updated_timestamp_seconds", "The last change of a cell", updated)
        yield _each("consumer_lag_messages", "Messages not yet applied", "service", status.lag)
        yield _each("cells_waiting", "Cells due for scoring", "queue", status.waiting)
        yield _each("worker_silent_seconds", "Since a worker ran", "service", status.silent_for)
        labelled = sum(overview.classes.values())
        shares = {name: cells / labelled for name, cells in overview.classes.items()}
        yield _each("class_share", "A class's share of the labelled cells", "land_use", shares)
        r = {name: function.figures.r for name, function in overview.functions.items()}
        yield _each("pearson_r", "Pearson's R of pattern and topic scores", "function", r)
        ongoing = [one["properties"] for one in events if is_ongoing(one, status.newest_checkin)]
        for figure, meaning in _UNUSUAL.items():
            totals = {
                way: sum(one.get(figure, 1) for one in ongoing if one["direction"] == way)
                for way in ("up", "down")
            }
            yield _each(f"unusual_{figure}", meaning, "direction", totals)
        trained = {kind: model.trained for kind, model in status.models.items()}
        yield _each("model_trained_timestamp_seconds", "When it was published", "kind", trained)
        versions = GaugeMetricFamily(
            "landpulse_model_info", "The models being served", labels=["kind", "version"]
        )
        for kind, model in status.models.items():
            if model.version:
                versions.add_metric([kind, model.version], 1)
        yield versions


def _one(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"landpulse_{name}", meaning, value)


def _each(
    name: str, meaning: str, label: str, values: Mapping[str, float | None]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"landpulse_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
