"""What a settled map came to, in words."""

import msgspec

from landpulse.notes import notes
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.facts import LandUseFacts, TopicFacts
from landpulse_shared.workers.status import ModelStatus, Status

__all__ = ["describe_model", "note_outcome"]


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
    return (
        f"{title}: {facts.name} model {model.version}, cross-validated accuracy "
        f"{facts.quality['accuracy']:.3f} and macro-F1 {facts.quality['macro_f1']:.3f}"
    )


def note_outcome(status: Status) -> None:
    for kind, model in status.models.items():
        if line := describe_model(kind, model):
            (notes.warning if model.problem else notes.info)(line)
    if status.unplaced:
        notes.warning(
            f"{status.unplaced:,} check-ins are at places that the map does not have yet."
        )
