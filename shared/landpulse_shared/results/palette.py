"""The colours of every map that Landpulse draws, on the page and in files."""

import colorsys
from collections.abc import Iterable, Iterator
from itertools import count

__all__ = ["DIVERGING", "SEQUENTIAL", "land_use_colours"]

# Evenly spaced stops, for a light background. Lightness alone orders them.
SEQUENTIAL = ("#f8f6e2", "#b9e0b4", "#69c2b6", "#2f9cbd", "#2668ab", "#2b3585", "#1c1447")
DIVERGING = ("#8a4208", "#d0842b", "#f0cb94", "#efeeea", "#bcb7de", "#8170b8", "#4a2484")

# The hues of planners' maps, shifted until any two stay apart under protanopia, deuteranopia and
# tritanopia. They are never faded: a pale one would pass for another.
_CUSTOMARY = {
    "#f9e293": ("residential", "housing"),
    "#ee9040": ("mixed", "mixed use", "mixed-use"),
    "#bf353e": ("commercial",),
    "#f1a4bc": ("retail",),
    "#8d59a7": ("industrial", "industry", "manufacturing"),
    "#379f8b": ("open space", "green space", "park", "parks"),
    "#b5daaa": ("rural", "agricultural", "agriculture"),
    "#3468ce": ("institutional",),
    "#98cbf0": ("water",),
    "#45434c": ("transportation", "transport"),
    "#a1936c": ("other",),
}
# Rhythms borrow them, in the order of the day.
_RHYTHMS = {
    "mornings": "#f9e293",
    "daytime": "#ee9040",
    "office hours": "#3468ce",
    "rush hours": "#98cbf0",
    "evenings": "#bf353e",
    "nightlife": "#45434c",
    "weekend": "#379f8b",
    "all day": "#f1a4bc",
}
_SPARE = ("#aa4499", "#6b4a12")


def land_use_colours(classes: Iterable[str]) -> dict[str, str]:
    """A different colour for each class, whatever order they come in.

    >>> land_use_colours(["Residential", "Harbour"])
    {'Harbour': '#aa4499', 'Residential': '#f9e293'}
    """
    names = sorted(set(classes))
    if names and _RHYTHMS.keys() >= set(names):
        return {name: colour for name, colour in _RHYTHMS.items() if name in names}
    colours = {}
    for colour, spellings in _CUSTOMARY.items():
        known = (name for name in names if name.casefold().replace("_", " ") in spellings)
        if name := next(known, None):
            colours[name] = colour
    taken = set(colours.values())
    free = (colour for colour in _candidates() if colour not in taken)
    return {name: colours.get(name) or next(free) for name in names}


def _candidates() -> Iterator[str]:
    """The planners' colours and two more, then hues a golden angle apart."""
    yield from _SPARE
    yield from _CUSTOMARY
    for step in count():
        channels = colorsys.hls_to_rgb(step * 0.381966 % 1, 0.3 + step * 0.414214 % 1 * 0.45, 0.55)
        yield "#" + bytes(round(255 * channel) for channel in channels).hex()
