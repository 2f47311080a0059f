"""A map, wherever it runs: what can be done to it, beside what can be asked of it."""

import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, Unpack

import msgspec

from landpulse.maps.client import Client
from landpulse.maps.feeding import Feed
from landpulse.maps.loading import Load
from landpulse.maps.withdrawals import Withdrawals
from landpulse.notes import notes
from landpulse.options import Data, File, LoadOptions, ReadingOptions, checked, files_named, several
from landpulse.outputs.destinations import check_outputs
from landpulse.outputs.writing import write_model
from landpulse.wiring.waiting import wait_until_settled
from landpulse_classifier.names import check_model_name
from landpulse_ingest.loading.intake import LoadTarget
from landpulse_ingest.loading.reports import Report
from landpulse_ingest.loading.resending import Resent
from landpulse_shared.errors import Conflict, TooLittleData
from landpulse_shared.progress import Progress
from landpulse_shared.store.rules import MODEL, ModelKind
from landpulse_shared.workers.status import Status

__all__ = ["Map"]


class Map(Withdrawals):
    """What `build` and `connect` give. `url` is where its page and API are served, if anywhere."""

    def __init__(
        self,
        client: Client,
        intake: LoadTarget,
        progress: Progress,
        url: str | None = None,
        inputs: Sequence[File] = (),
        held: ExitStack | None = None,
    ) -> None:
        super().__init__(client, progress, inputs)
        self.url, self._intake = url, intake
        held = held or ExitStack()
        held.callback(client.close)
        self._release = weakref.finalize(self, _release, held, os.getpid())

    def close(self) -> None:
        """Stop whatever this object started. Dropping it, or leaving Python, does the same."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = f"at {self.url}" if self.url else "in this process"
        return f"<Landpulse map, {'closed' if self._client.closed else where}>"

    @property
    def intake(self) -> LoadTarget:
        """Where batches of records enter the map."""
        self._client.check_open()
        return self._intake

    def ingest(
        self, *inputs: Data, wait: bool = True, **options: Unpack[LoadOptions]
    ) -> list[Report]:
        """Load more, and give what became of each input. If `wait`, it then shows in the map."""
        options = checked(options, LoadOptions)
        load = Load(self.intake, options, self._progress)
        self._inputs += files_named(inputs, options)
        with load.loader.holding():
            reports = load.send(inputs)
        if wait:
            wait_until_settled(self.intake.status, self._progress)
        return reports

    def feed(
        self,
        name: File,
        *,
        poll: float | None = None,
        headers: Mapping[str, str] | None = None,
        replay: float | None = None,
        checkpoint: File | None = None,
        stop: threading.Event | None = None,
        wait: bool = False,
        **options: Unpack[LoadOptions],
    ) -> Report:
        """Follow a growing file or a drop folder until `stop` is set.

        Or `poll` a URL every so many seconds, with any `headers`, or `replay` history so many
        times faster than it happened. A feed carries on from its `checkpoint`, by default in the
        user's state folder.
        """
        feed = Feed(os.fspath(name), poll, headers or {}, replay, stop or threading.Event())
        report = feed.run(self.intake, checked(options, LoadOptions), checkpoint, self._progress)
        if wait:
            wait_until_settled(self.intake.status, self._progress)
        return report

    def train(
        self,
        labels: Data | None = None,
        model: str | None = None,
        wait: bool = True,
        **options: Unpack[ReadingOptions],
    ) -> Status:
        """Train both models again, with new `labels` or another land-use `model` if given.

        Unless `wait`, it returns once they are trained, while cells are still being scored.
        """
        if model:
            check_model_name(model)
        given = checked({**checked(options, ReadingOptions), "labels": labels}, LoadOptions)
        load = Load(self.intake, given, self._progress)
        with load.loader.holding():
            load.send(())
            if model:
                self.intake.set_rule(MODEL, model)
            self._client.request("POST", "/v1/train")
        status = wait_until_settled(self.intake.status, self._progress, models_only=not wait)
        if not status.places:
            raise TooLittleData("the map has no places yet; it will train when they arrive")
        if (labels is not None or model) and (problem := status.models["land_use"].problem):
            raise Conflict(f"the land-use model was not trained, as {problem}")
        return status

    def add_pattern(self, pattern: File) -> str:
        """Score the function in a pattern file too, and give its name. `wait` awaits the scores."""
        from landpulse_patterns.language.library import read_pattern

        found = read_pattern(os.fspath(pattern))
        self._client.request("PUT", f"/v1/patterns/{found.name}", content=found.text.encode())
        return found.name

    def save_model(self, file: File, kind: ModelKind = "land_use") -> None:
        """Write the current model to a file."""
        check_outputs([(file, "model")], self._inputs)
        write_model(file, self._client.request("GET", f"/v1/models/{kind}").content)
        notes.info(f"Wrote the {kind} model to {file}")

    def load_model(self, file: File, kind: ModelKind = "land_use") -> None:
        """Serve a saved model, until `train` replaces it. `wait` awaits its results."""
        self._client.request("PUT", f"/v1/models/{kind}", content=Path(file).read_bytes())
        notes.info(f"Loaded the {kind} model from {file}")

    def dead_letters(self, limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """The records that could not be applied, newest first, each with its reason."""
        return self._client.get("/v1/dead-letters", limit=limit, offset=offset)

    def resend(self, ids: str | Iterable[str] | None = None) -> Resent:
        """Send the dead letters with these ids again, or all of them."""
        chosen = {"ids": None if ids is None else several(ids)}
        reply = self._client.request("POST", "/v1/dead-letters/resend", json=chosen)
        return msgspec.json.decode(reply.content, type=Resent)


def _release(held: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # a forked process must not stop its parent's map
        held.close()
