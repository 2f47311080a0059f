"""The colours of every map that Landpulse draws, on the page and in files."""

import colorsys
from collections.abc import Iterable, Iterator
from itertools import count

__all__ = ["DIVERGING", "SEQUENTIAL", "land_use_colours"]

# Evenly spaced stops, for a light background. Lightness alone orders them.
SEQUENTIAL = ("#f4f1d0", "#b9e0b4", "#69c2b6", "#2f9cbd", "#2668ab", "#2b3585", "#1c1447")
DIVERGING = ("#8a4208", "#d0842b", "#f0cb94", "#efeeea", "#bcb7de", "#8170b8", "#4a2484")

# The hues of planners' maps, shifted until any two stay apart under protanopia, deuteranopia and
# tritanopia.
_CUSTOMARY = {
    "#f3d95b": ("residential", "housing"),
    "#f08230": ("mixed", "mixed use", "mixed-use"),
    "#b8212d": ("commercial",),
    "#e9a7b9": ("retail",),
    "#6a2f8a": ("industrial", "industry", "manufacturing"),
    "#229283": ("open space", "green space", "park", "parks"),
    "#b9d9a6": ("rural", "agricultural", "agriculture"),
    "#2447b8": ("institutional",),
    "#6db8f5": ("water",),
    "#33261c": ("transportation", "transport"),
    "#4e6369": ("other",),
}
_SPARE = ("#aa4499", "#8a7a10")


def land_use_colours(classes: Iterable[str]) -> dict[str, str]:
    """A different colour for each class, whatever order they come in.

    >>> land_use_colours(["Residential", "Harbour"])
    {'Harbour': '#aa4499', 'Residential': '#f3d95b'}
    """
    names = sorted(set(classes))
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
