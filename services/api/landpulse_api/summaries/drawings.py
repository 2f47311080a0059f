"""Small maps of sites, as SVG, all at one scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

__all__ = ["Drawing", "small_maps"]

_SIDE = 400  # of a map, in its own units
_DEGREE = 111_320  # metres


@dataclass(frozen=True)
class Drawing:
    """In WGS 84."""

    site: shapely.Geometry
    ground: shapely.Geometry
    streets: shapely.Geometry


def small_maps(drawings: Sequence[Drawing]) -> list[str]:
    local = [_in_metres(drawing) for drawing in drawings]
    span = 2.16 * max((np.abs(drawing.ground.bounds).max() for drawing in local), default=0)
    return [_svg(drawing, _SIDE / span) for drawing in local]


def _in_metres(drawing: Drawing) -> Drawing:
    """East and south of the middle of the ground."""
    lon, lat = shapely.get_coordinates(drawing.ground)[0]

    def metres(points: np.ndarray) -> np.ndarray:
        east = ((points[:, 0] - lon + 180) % 360 - 180) * math.cos(math.radians(lat))
        return np.column_stack([east, lat - points[:, 1]]) * _DEGREE

    shapes = shapely.transform([drawing.site, drawing.ground, drawing.streets], metres)
    middle = shapely.bounds(shapes[1]).reshape(2, 2).mean(axis=0)
    return Drawing(*shapely.transform(shapes, lambda points: points - middle))


def _svg(drawing: Drawing, scale: float) -> str:
    def path(lines: np.ndarray) -> str:
        drawn = shapely.simplify(shapely.transform(lines, lambda p: p * scale + _SIDE / 2), 0.5)
        steps = (shapely.get_coordinates(line).round().astype(int).ravel() for line in drawn)
        return "".join("M" + " ".join(map(str, step)) for step in steps if len(step))

    ground = path(shapely.get_rings(shapely.get_parts(drawing.ground)))
    x, y = shapely.get_coordinates(drawing.site.point_on_surface())[0] * scale + _SIDE / 2
    # The longest round distance that takes up to a third of the width.
    most = _SIDE / 3 / scale
    power = 10 ** math.floor(math.log10(most))
    bar = max(n * power for n in (1, 2, 5) if n * power <= most)
    label = f"{bar / 1000:g} km" if bar >= 1000 else f"{bar:g} m"
    return (
        f'<svg viewBox="0 0 {_SIDE} {_SIDE}" role="img" aria-label="The area that is counted">'
        f'<path class="streets" d="{path(shapely.get_parts(drawing.streets))}"/>'
        f'<path class="ground" d="{ground}"/><circle cx="{x:.0f}" cy="{y:.0f}" r="9"/>'
        f'<path class="scale" d="M14 {_SIDE - 14}h{bar * scale:.0f}"/>'
        f'<text x="14" y="{_SIDE - 24}">{label}</text></svg>'
    )
