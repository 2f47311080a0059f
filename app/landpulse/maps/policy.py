"""How a map is to be run: its models, patterns, window and threshold."""

from datetime import timedelta
from pathlib import Path

from landpulse.options import MapOptions, several
from landpulse.wiring.system import System
from landpulse_classifier.names import check_model_name
from landpulse_ingest.formats.sources import naming
from landpulse_shared.errors import InputError
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.rules import ADOPTED_MODEL, MODEL, THRESHOLD, WINDOW
from landpulse_shared.workers.training import Schedule

__all__ = ["Policy"]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Policy:
    """Making one refuses options that no map could take."""

    def __init__(self, options: MapOptions) -> None:
        self._options, self._model_name = options, None
        self._window = _seconds(options["window"]) if "window" in options else None
        self.model_files: dict[DocumentKind, Path] = {}
        if "model" in options and Path(options["model"]).is_file():
            self.model_files[DocumentKind.LAND_USE_MODEL] = Path(options["model"])
        elif "model" in options:
            self._model_name = str(options["model"])
            check_model_name(self._model_name)
        if "topic_model" in options:
            self.model_files[DocumentKind.TOPIC_MODEL] = Path(options["topic_model"])
        if not 0 < options.get("threshold", 1) <= 1:
            raise InputError("--threshold must be above 0, and at most 1")

    def apply(self, system: System) -> None:
        intake, options = system.intake, self._options
        if self._model_name:
            intake.set_rule(MODEL, self._model_name)
        if "window" in options:
            intake.set_rule(WINDOW, self._window)
        if "threshold" in options:
            intake.set_rule(THRESHOLD, float(options["threshold"]))
        for name in several(options.get("patterns", ())):
            text = Path(name).read_bytes()
            with naming(str(name)):
                facts = system.check_pattern(text)
            system.bus.publish_document(DocumentKind.PATTERN, facts.name, text, facts)

    def adopt_models(self, system: System, once: bool = False) -> None:
        """With `once`, as for a service that may restart, a file does not undo a later `train`."""
        for kind, file in self.model_files.items():
            digest = digest_of(model := file.read_bytes())
            if not once or system.store.documents.rules()[ADOPTED_MODEL[kind]] != digest:
                facts = system.check_model(kind, model)
                Schedule(system.store, kind).adopt(system.bus, model, facts)
                system.intake.set_rule(ADOPTED_MODEL[kind], digest)


def _seconds(window: str | timedelta) -> int | None:
    """
    >>> _seconds("2h"), _seconds(timedelta(days=1)), _seconds("none")
    (7200, 86400, None)
    """
    span = (
        f"{window.total_seconds():.0f}s" if isinstance(window, timedelta) else str(window).lower()
    )
    if span == "none":
        return None
    number, unit = span[:-1], span[-1:]
    if not (number.isdecimal() and 0 < int(number) < 10**10 and unit in _UNITS):
        raise InputError("--window takes a number and s, m, h, d or w, as in 180d; or none")
    return int(number) * _UNITS[unit]
