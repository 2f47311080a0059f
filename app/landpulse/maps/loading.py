"""Carries a command's `Inputs` and `Policy` into a map."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from platformdirs import user_state_path

from landpulse.cli.options import Inputs, Policy
from landpulse.cli.terminal import say, show_report
from landpulse_ingest.formats.files import ReadOptions, read, read_taxonomy, sources
from landpulse_ingest.loading.intake import LoadTarget, MapSettings
from landpulse_ingest.loading.loader import Loader
from landpulse_ingest.records.times import parse_times
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.documents import digest_of
from landpulse_shared.workers.training import Schedule

if TYPE_CHECKING:
    from landpulse.wiring.system import System

__all__ = ["adopt_models", "load", "loader_for", "run_feed", "set_policy"]


def loader_for(target: LoadTarget, inputs: Inputs, progress: Progress = silent) -> Loader:
    """Checks the inputs' settings against the map's, and gives a loader for their files."""
    taxonomy = read_taxonomy(inputs.taxonomy) if inputs.taxonomy else None
    target.agree(MapSettings(inputs.cell_size, inputs.crs, inputs.timezone, taxonomy))
    if inputs.mix_sources is not None:
        target.set_rule("mix-sources", inputs.mix_sources)
    options = inputs.reading or ReadOptions()
    return Loader(
        target,
        options,
        _as_of(inputs.as_of),
        inputs.source,
        inputs.snapshot,
        inputs.id_prefix,
        progress,
    )


def load(loader: Loader, inputs: Inputs, quiet: bool = False) -> None:
    """Load the files and labels, telling the user what became of each."""
    files = list(inputs.files)
    if inputs.city:
        from landpulse_ingest.osm.download import download_city

        loader.progress(f"fetching {inputs.city} from OpenStreetMap")
        files.insert(0, str(download_city(inputs.city, loader.progress)))
    for report in loader.load(files):
        if not quiet or report.rejected:
            show_report(report, flat=not inputs.taxonomy and "osm" not in loader.providers)
    if inputs.labels:
        report = loader.load_labels(inputs.labels)
        if not quiet:
            show_report(report, flat=False)
    if "osm" in loader.providers and len(loader.providers) > 1 and not inputs.mix_sources:
        say(
            "So that no shop counts twice, OSM supplies only streets, buildings, parking, transit "
            "and labels. --mix-sources keeps all its places."
        )


def run_feed(
    loader: Loader,
    name: str,
    checkpoint: Path | None,
    every: float | None,
    speed: float | None,
) -> None:
    """Poll `every` so many seconds, replay at a `speed`, or else follow, until stopped."""
    from landpulse_ingest import feeds

    if not checkpoint:  # one for each feed and map, so that a second map gets the whole feed
        feed = name if "://" in name else Path(name).resolve()
        identity = digest_of(f"{feed} {loader.target.status().map_id} {bool(speed)}".encode())
        checkpoint = user_state_path("landpulse", ensure_exists=True) / f"{identity}.json"
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if every:
        batches = feeds.poll(name, loader.options, checkpoint, stop, every)
    elif speed:
        history = (batch for source in sources([name]) for batch in read(source, loader.options))
        batches = feeds.replay(history, speed, checkpoint, stop)
    else:
        batches = feeds.follow(Path(name), loader.options, checkpoint, stop)
    show_report(loader.feed(name, batches), flat=False)


def set_policy(system: "System", policy: Policy) -> None:
    intake = system.intake
    if policy.model and not Path(policy.model).is_file():
        from landpulse_classifier.names import check_model_name

        check_model_name(policy.model)
        intake.set_rule("model", policy.model)
    if policy.window is not None:
        system.bus.expire_checkins(policy.window or None)
        intake.set_rule("window", policy.window or None)
    if policy.threshold is not None:
        intake.set_rule("threshold", policy.threshold)
    for name in policy.pattern:
        text = Path(name).read_bytes()
        try:
            about = system.vet(DocumentKind.PATTERN, text)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        system.bus.publish_document(DocumentKind.PATTERN, about["name"], text, about)


def adopt_models(system: "System", policy: Policy, once: bool = False) -> None:
    """With `once`, as for a service that may restart, a file does not undo a later `train`."""
    saved = policy.model if policy.model and Path(policy.model).is_file() else None
    for kind, name in (
        (DocumentKind.LAND_USE_MODEL, saved),
        (DocumentKind.TOPIC_MODEL, policy.topic_model),
    ):
        if name:
            model = Path(name).read_bytes()
            rule, digest = f"adopted-{kind}", digest_of(model)
            if not once or system.store.documents.rules().get(rule) != digest:
                Schedule(system.store, kind).adopt(system.bus, model, system.vet(kind, model))
                system.intake.set_rule(rule, digest)


def _as_of(given: str | None) -> int | None:
    if given is None:
        return None
    if (stamp := parse_times(pl.Series([given]), lambda: None)["time"][0]) is None:
        raise InputError(f"--as-of {given!r} is not a time; write one like 2026-05-01T12:00Z")
    return stamp
