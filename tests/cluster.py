"""The six services as separate processes, on a real broker and a real Redis."""

import secrets
from contextlib import ExitStack, contextmanager

from kafka import KafkaProducer

from tests.running import LANDPULSE, Process, Running, eventually, landpulse

WORKERS = ("features", "classifier", "patterns", "fusion")


def new_prefix():
    return f"test-{secrets.token_hex(4)}"


class Cluster(ExitStack):
    """Services start in the reverse of the order in which data flows."""

    def __init__(self, kafka, redis, workers=1, options=(), probes=False, **settings):
        super().__init__()
        self.prefix, self.kafka = new_prefix(), kafka
        self.env = {
            "LANDPULSE_KAFKA": kafka,
            "LANDPULSE_REDIS": redis,
            "LANDPULSE_SECRET": "a test key",
            "LANDPULSE_PREFIX": self.prefix,
            "LANDPULSE_KAFKA_SESSION_SECONDS": "6",
            **{f"LANDPULSE_{name.upper()}": str(value) for name, value in settings.items()},
        }
        self._options, self._count, self._probes = options, workers, probes
        self.workers = {name: [] for name in ("ingest", *WORKERS)}

    def __enter__(self):
        try:
            self.api = self._start(Running("service", "api", env=self.env))
            for name in reversed(self.workers):
                for _ in range(self._count - (name == "ingest")):
                    self.add(name)
            self.ingest = self._start(Running("service", "ingest", env=self.env))
            self.api.listening()
            self.ingest.listening()
        except BaseException:
            self.close()
            raise
        return self

    def add(self, name):
        command = "service", name, *self._options
        worker = (
            Running(*command, env=self.env)
            if self._probes
            else Process([*LANDPULSE, *command], self.env)
        )
        self.workers[name].append(self._start(worker))
        return worker

    def processes(self):
        return [self.api, self.ingest, *(one for some in self.workers.values() for one in some)]

    def run(self, *arguments, **options):
        return landpulse(*arguments, env=self.env, **options)

    def settled(self, seconds=300, **expected):
        def look():
            status = self.api.status()
            wanted = {"settled": True, **expected}
            return all(status.get(name) == value for name, value in wanted.items()) and status

        return eventually(look, seconds, lambda: f"{self.api.status()}\n{self.output()}")

    def output(self):
        return "\n".join(f"{one.command[3:5]}: {one.output()[-4000:]}" for one in self.processes())

    @contextmanager
    def producer(self, **options):
        """Another team's producer: `send(topic, body)`."""
        producer = KafkaProducer(bootstrap_servers=self.kafka, **options)
        try:
            yield lambda topic, body: producer.send(f"{self.prefix}.{topic}", body)
            producer.flush()
        finally:
            producer.close()

    def _start(self, process):
        self.callback(process.start().stop)
        return process
