"""What a settled map came to, in words."""

import msgspec

from landpulse.notes import notes
from landpulse_classifier.names import BUNDLED_MODEL
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.facts import LandUseFacts, TopicFacts
from landpulse_shared.workers.status import ModelStatus, Status

__all__ = ["describe_model", "note_outcome"]

_INPUTS = {
    "places": "places alone",
    "streets": "places and streets",
    "buildings": "places, streets and buildings",
}


def describe_model(kind: str, model: ModelStatus) -> str | None:
    title = "Topics" if kind == DocumentKind.TOPIC_MODEL else "Land use"
    if model.problem and not model.due:
        return f"{title}: no {'new ' * bool(model.version)}model, as {model.problem}"
    if not model.version:
        return None
    if kind == DocumentKind.TOPIC_MODEL:
        topics = msgspec.convert(model.about, TopicFacts).topics
        return f"{title}: model {model.version}, with {topics} topics"
    facts = msgspec.convert(model.about, LandUseFacts)
    return f"{title}: {facts.name} model {model.version}, {_quality(facts)}"


def _quality(facts: LandUseFacts) -> str:
    """The figures, and whose they are."""
    quality = facts.quality
    figures = f"accuracy {quality['accuracy']:.3f} and macro-F1 {quality['macro_f1']:.3f}"
    if facts.name == BUNDLED_MODEL:
        return (
            f"not measured on this map. In {quality['cities']} other cities, from "
            f"{_INPUTS[quality['inputs']]}, it averaged {figures}."
        )
    if facts.imported:
        near = " near {:g}, {:g}".format(*quality["near"]) if "near" in quality else ""
        return f"not measured on this map. On the map{near} that trained it, it had {figures}."
    part = f": {quality['share_of_map']:.0%} of the map" if "share_of_map" in quality else ""
    return f"cross-validated {figures}, on {quality['cells']:,} labelled cells with a place{part}."


def note_outcome(status: Status) -> None:
    for kind, model in status.models.items():
        if line := describe_model(kind, model):
            (notes.warning if model.problem else notes.info)(line)
    for function, note in status.notes.items():
        notes.info(f"{function}: {note}.")
    if status.unplaced:
        notes.warning(
            f"{status.unplaced:,} check-ins are at places that the map does not have yet."
        )
