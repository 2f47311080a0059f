"""How a map is to be run: its models, patterns, window and threshold."""

from pathlib import Path

from landpulse.maps.window import set_window, window_seconds
from landpulse.options import MapOptions, several
from landpulse.wiring.system import System
from landpulse_classifier.names import check_model_name
from landpulse_ingest.formats.sources import naming
from landpulse_shared.errors import InputError
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.rules import ADOPTED_MODEL, MODEL, THRESHOLD
from landpulse_shared.workers.training import Schedule

__all__ = ["Policy"]


class Policy:
    """Making one refuses options that no map could take."""

    def __init__(self, options: MapOptions) -> None:
        self._options, self._model_name = options, None
        self._window = window_seconds(options["window"]) if "window" in options else None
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
        if "window" in options:  # first, so that a refusal leaves all as it was
            set_window(system, self._window, options.get("confirm", False))
        if self._model_name:
            intake.set_rule(MODEL, self._model_name)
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
