"""The Prometheus metrics that workers count themselves. The API adds those of the whole map."""

from prometheus_client import Counter, Histogram

__all__ = ["BATCH_SECONDS", "EVENTS", "EVENT_TO_MAP_SECONDS", "FAILURES", "MESSAGES", "REJECTED"]

EVENTS = Counter("landpulse_events", "Records that ingest accepted", ["kind"])
REJECTED = Counter("landpulse_rejected", "Records that became dead letters", ["kind"])
MESSAGES = Counter("landpulse_messages", "Messages that a service applied", ["service"])
FAILURES = Counter("landpulse_failures", "Attempts that raised and were retried", ["service"])
BATCH_SECONDS = Histogram("landpulse_batch_seconds", "Time spent on one batch", ["service"])
EVENT_TO_MAP_SECONDS = Histogram(
    "landpulse_event_to_map_seconds",
    "From accepting an event to showing it; `urgent` is a place change, `bulk` all else",
    ["lane"],
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)

for _kind in ("places", "checkins"):  # so that rates exist before the first event
    EVENTS.labels(_kind)
    REJECTED.labels(_kind)
