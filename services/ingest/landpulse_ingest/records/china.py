"""GCJ-02 and BD-09, the shifted degrees that maps of China use, which PROJ does not know."""

from dataclasses import dataclass

import numpy as np
from numpy import cos, hypot, pi, sin

__all__ = ["SHIFTED", "Unshift"]

_AXIS, _ECCENTRICITY2 = 6_378_245.0, 0.006693421622965943  # Krasovsky's ellipsoid


def _gcj02(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    x, y = lon - 105, lat - 35

    def waves(t: np.ndarray, *terms: tuple[float, float]) -> np.ndarray:
        return 2 / 3 * np.sum([size * sin(pi * t / length) for size, length in terms], axis=0)

    both = 0.1 * x * y + waves(x, (20, 1 / 6), (20, 1 / 2))
    east = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * abs(x) ** 0.5 + both
    east += waves(x, (20, 1), (40, 3), (150, 12), (300, 30))
    north = -100 + 2 * x + 3 * y + 0.2 * y**2 + 0.2 * abs(x) ** 0.5 + both
    north += waves(y, (20, 1), (40, 3), (160, 12), (320, 30))
    flattened = 1 - _ECCENTRICITY2 * sin(np.radians(lat)) ** 2
    parallel = _AXIS / flattened**0.5 * cos(np.radians(lat))
    meridian = _AXIS * (1 - _ECCENTRICITY2) / flattened**1.5
    return np.array([lon + np.degrees(east / parallel), lat + np.degrees(north / meridian)])


def _bd09(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    x, y = _gcj02(lon, lat)
    radius = hypot(x, y) + 2e-5 * sin(np.radians(3000 * y))
    angle = np.arctan2(y, x) + 3e-6 * cos(np.radians(3000 * x))
    return np.array([radius * cos(angle) + 0.0065, radius * sin(angle) + 0.006])


SHIFTED = {"GCJ-02": _gcj02, "BD-09": _bd09}


@dataclass(frozen=True)
class Unshift:
    """Stands in for a PROJ transformer to WGS 84. Nothing outside China is shifted."""

    name: str
    source_crs = None

    def transform(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = np.array([x, y], float)
        inside = (x > 72) & (x < 138) & (y > 1) & (y < 56)
        shifted = guess = found[:, inside]
        for _ in range(4):  # the shift changes slowly, so this comes within a centimetre
            guess = guess + shifted - SHIFTED[self.name](*guess)
        found[:, inside] = guess
        return found[0], found[1]
