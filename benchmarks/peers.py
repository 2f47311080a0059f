"""Check-in pipelines as they are usually written: one JSON event a message.

    python -m benchmarks.peers faust|quix KAFKA REDIS_URL TOPIC PLACES_FILE

Each counts what it has handled in the Redis key `handled`.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
import redis
import redis.asyncio

from landpulse_shared.grid import Grid

ZONE = ZoneInfo("America/New_York")


def cells_by_place(file: str) -> dict[str, int]:
    places = pl.read_csv(file)
    lon, lat = places["lon"].to_numpy(), places["lat"].to_numpy()
    grid = Grid.around_points(lon, lat)
    return dict(zip(places["id"], grid.cells_at(*grid.project(lon, lat)).tolist(), strict=True))


def hour_of_week(time: str) -> int:
    clock = datetime.fromisoformat(time).astimezone(ZONE)
    return clock.weekday() * 24 + clock.hour


def textbook(kafka: str, url: str, topic: str, cells: dict[str, int]) -> None:
    """A Faust agent with one Redis call an event, which detects duplicates and counts."""
    import faust

    app = faust.App(topic, broker=f"kafka://{kafka}", web_enabled=False, topic_disable_leader=True)
    count = redis.asyncio.Redis.from_url(url).register_script(
        "if redis.call('SADD', 'seen', ARGV[1]) == 1 then"
        " redis.call('HINCRBY', KEYS[1], ARGV[2], 1) end redis.call('INCR', 'handled')"
    )

    @app.agent(app.topic(topic, value_serializer="json"), name="count")
    async def agent(stream):
        async for event in stream:
            key = "{place_id}|{user_id}|{time}".format(**event)
            await count([f"cell:{cells[event['place_id']]}"], [key, hour_of_week(event["time"])])

    faust.Worker(app, loglevel="ERROR", quiet=True).execute_from_commandline()


def quix(kafka: str, url: str, topic: str, cells: dict[str, int]) -> None:
    """Landpulse's job on Quix Streams: two Redis round trips a batch, sums made in Python."""
    from quixstreams import Application
    from quixstreams.sinks import BatchingSink

    client = redis.Redis.from_url(url)

    class Features(BatchingSink):
        def write(self, batch):
            events = {"{place_id}|{user_id}|{time}".format(**i.value): i.value for i in batch}
            visits = {key.rpartition("|")[0]: event["place_id"] for key, event in events.items()}
            pipe = client.pipeline().smismember("seen", list(events))
            seen, visited = pipe.smismember("visits", list(visits)).execute()
            new = (event for event, old in zip(events.values(), seen, strict=True) if not old)
            hours = Counter((cells[e["place_id"]], hour_of_week(e["time"])) for e in new)
            firsts = Counter(p for p, old in zip(visits.values(), visited, strict=True) if not old)
            pipe.sadd("seen", *events).sadd("visits", *visits).incrby("handled", batch.size)
            pipe.sadd("workers", os.getpid())
            sums = [[f"cell:{cell}", hour, n] for (cell, hour), n in hours.items()]
            sums += [["visitors", place, n] for place, n in firsts.items()]
            add = (
                "for _, s in ipairs(cjson.decode(ARGV[1])) do redis.call('HINCRBY', unpack(s)) end"
            )
            pipe.eval(add, 0, json.dumps(sums)).execute()

    app = Application(
        kafka,
        consumer_group=topic,
        auto_offset_reset="earliest",
        auto_create_topics=False,
        commit_interval=0.5,
        consumer_extra_config={"partition.assignment.strategy": "range"},
        state_dir=tempfile.gettempdir(),
        loglevel="ERROR",
    )
    app.dataframe(app.topic(topic)).sink(Features())
    app.run()


if __name__ == "__main__":
    name, kafka, url, topic, places = sys.argv[1:]
    {"faust": textbook, "quix": quix}[name](kafka, url, topic, cells_by_place(places))
