"""What a user asks of `summarize`, read and checked before any map is made."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from landpulse.maps.summaries.areas import Areas
from landpulse.maps.summaries.hexagons import check_resolution
from landpulse.options import (
    Data,
    File,
    ReadingOptions,
    SummaryOptions,
    checked,
    files_named,
    several,
)
from landpulse.outputs.destinations import check_outputs
from landpulse_api.summaries.ranking import check_ranking, parse_weights
from landpulse_api.summaries.walks import walk_metres
from landpulse_shared.errors import InputError

__all__ = ["SummaryRequest"]


class SummaryRequest:
    def __init__(
        self,
        areas: Data | None,
        radius: float | None,
        categories: str | Iterable[str],
        brands: str | Iterable[str],
        given: Mapping[str, Any],
    ) -> None:
        self.options = options = checked(given, SummaryOptions)
        self.given, self.radius = areas, radius
        self.categories, self.brands = several(categories), several(brands)
        self.walk = walk_metres(options.get("walk"), radius)
        self.weights = _weights(options.get("weights", {}))
        if (areas is None) == ("h3" not in options):
            raise InputError("give your own areas or an H3 resolution, and not both")
        if "h3" in options:
            check_resolution(options["h3"])
        reading = checked(
            {n: v for n, v in options.items() if n in ReadingOptions.__annotations__},
            ReadingOptions,
        )
        self.areas = None if areas is None else Areas.read(areas, reading)
        reading.pop("layer", None)
        self.like = Areas.read(options["like"], reading) if "like" in options else None
        check_ranking(self.weights, len(self.like.rows) if self.like else 0)
        for own in filter(None, (self.areas, self.like)):  # these refuse what they cannot read
            own.numbers(self.weights)
            self.radii(own)

    def radii(self, areas: Areas) -> list[float | None]:
        """The rows' own, where nothing replaces them."""
        return [None] * len(areas.rows) if self.radius or self.walk else areas.radii()

    def check_outputs(self, outputs: Sequence[File], inputs: Iterable[File]) -> None:
        own = files_named([self.given, self.options.get("like")], self.options)
        check_outputs([(output, "summary") for output in outputs], [*inputs, *own])


def _weights(given: Mapping[str, float] | str | Iterable[str]) -> dict[str, float]:
    if isinstance(given, Mapping):
        given = [f"{name}={weight}" for name, weight in given.items()]
    return parse_weights(several(given))
