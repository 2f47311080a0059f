"""Reading patterns, and trying one on a city."""

import os
from dataclasses import dataclass, field
from typing import Unpack

from landpulse.notes import notes
from landpulse.options import Data, File, LoadOptions, checked
from landpulse_patterns.language.library import builtin_patterns, read_pattern
from landpulse_patterns.language.pattern import Pattern
from landpulse_shared.progress import Progress, silent

__all__ = ["PatternCheck", "check_pattern", "patterns"]


@dataclass(frozen=True)
class PatternCheck:
    """The members of each component, and the cells where each function holds.

    A function is counted only in the cells that score, of which there are `scoring`.
    """

    pattern: Pattern = field(repr=False)
    components: dict[str, int] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    scoring: int | None = None  # none if no city was given


def patterns() -> dict[str, Pattern]:
    """The built-in patterns by name. Each has a `title`, and its `text` to start your own from."""
    return {pattern.name: pattern for pattern in builtin_patterns()}


def check_pattern(
    pattern: File, *inputs: Data, progress: Progress = silent, **options: Unpack[LoadOptions]
) -> PatternCheck:
    """Refuse a pattern file with a mistake and, given inputs, count what it finds in them."""
    parsed, options = read_pattern(os.fspath(pattern)), checked(options, LoadOptions)
    if not (inputs or "city" in options):
        return PatternCheck(parsed)

    from landpulse.studies.city import read_city
    from landpulse_fusion.regions.notes import note_on_spread
    from landpulse_patterns.scoring.matches import count_matches

    city = read_city(*inputs, progress=progress, **options).city
    found = count_matches(parsed, city)
    for part in (part for part, count in found.components.items() if not count):
        absent = sorted(source for source in part.sources if not len(getattr(city, source)))
        why = f"; it has no {' or '.join(absent)}, so rules about them are unknown" * bool(absent)
        notes.warning(f"Warning: line {part.line}: {part.name} matches nothing in the data{why}.")
    if not found.seeds:
        notes.warning(
            "Warning: the seeds match no place, so there is no topic score and no region."
        )
    if note := note_on_spread(found.occupied, found.scoring > 0):
        notes.warning(f"Warning: {note}.")
    components = {part.name: count for part, count in found.components.items()}
    return PatternCheck(parsed, components, found.functions, found.scoring)
