"""The settings that a map takes once: its grid, its clock and its taxonomy."""

import zoneinfo

import msgspec
import numpy as np

from landpulse_shared.bus import Bus
from landpulse_shared.errors import Conflict, InputError
from landpulse_shared.grid import Floats, Grid
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import LAYERS
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["MapSettings", "Placement"]

DEFAULT_CELL_SIZE = 200
_NEW_MAP = "leave the option out, or start a new map in another data directory or prefix"


class MapSettings(msgspec.Struct, frozen=True):
    """The settings a user asked for. A new map takes them; an old one must already have them."""

    cell_size: float | None = None
    crs: str | None = None
    timezone: str | None = None
    taxonomy: Taxonomy | None = None


class Placement:
    def __init__(self, store: Store, bus: Bus) -> None:
        self._store, self._bus = store, bus
        self._fixed: dict[str, bytes] = {}
        self._published: Grid | None = None

    def fix(self, name: str, value: bytes) -> bytes:
        """Redis settles which value stands. Whoever relies on it also puts it on the bus."""
        if name not in self._fixed:
            value = self._store.documents.fix(name, value)
            self._bus.publish_document(DocumentKind.FIXED, name, value, stamp=0)
            self._fixed[name] = value
        return self._fixed[name]

    def require(self, settings: MapSettings) -> None:
        size = DEFAULT_CELL_SIZE if settings.cell_size is None else settings.cell_size
        wanted = Grid.around_points([0], [0], size, settings.crs)
        if settings.cell_size:
            self._ask("cell-size", "cell size", f"{size:g}", " m")
        if settings.crs:
            self._ask("crs", "CRS", wanted.crs)
        if zone := settings.timezone:
            if zone not in zoneinfo.available_timezones():
                raise InputError(f"{zone!r} is not a time zone; write one like Europe/Helsinki")
            self._ask("timezone", "time zone", zone)
        if (tree := settings.taxonomy) is not None:
            stored = Taxonomy.from_json(self.fix("taxonomy", tree.to_json()))
            if stored != tree and not (tree.translates and stored.is_own()):
                has = f"another taxonomy, of {len(stored)} categories" if stored else "no taxonomy"
                has = "Landpulse's own tree" if stored.translates else has
                raise Conflict(f"this map was made with {has}; {_NEW_MAP}")

    def is_set(self) -> bool:
        return self._store.has_grid() and self._store.grid is self._published

    def set_around(self, points: Floats, load: int) -> None:
        """Give the map a grid, unless it has one. `load` is the one that the points belong to."""
        store, (lon, lat) = self._store, points.T
        size = float(self._place("cell-size", b"%g" % DEFAULT_CELL_SIZE))
        crs = self._place("crs", Grid.around_points(lon, lat).crs.encode()).decode()
        grid = Grid.around_points(lon, lat, size, crs)
        if not store.has_grid():
            if not np.isfinite(grid.project(grid.lon, grid.lat)).all():
                raise InputError(f"{crs} does not reach lat, lon {grid.lat:.3f}, {grid.lon:.3f}")
            self._place("placed-by", b"%d" % load)
        if not (zone := store.timezone()):
            import tzfpy  # large, and needed once in a map's life

            zone = tzfpy.get_tz(grid.lon, grid.lat) or "UTC"
        self._place("timezone", zone.encode())
        self._place("grid", msgspec.json.encode(grid))
        self._published = store.grid

    def release_if_empty(self, points: Floats | None = None) -> None:
        """An empty map lets go of a grid that an undone load set, or that `points` all miss."""
        store, documents = self._store, self._store.documents
        if not store.has_grid():
            return
        grid, undone = store.grid, documents.undone()
        missed = (
            points is not None and len(points) and not grid.covers(*grid.project(*points.T)).any()
        )
        if not (missed or undone):
            return
        releases, loads = documents.releases(), documents.of(DocumentKind.LOAD)
        unwanted = missed or int(documents.fixed(documents.placing("placed-by")) or 0) in undone
        if unwanted and self._is_empty():
            finished = (int(load.name) for load in loads if load.about["accepted"])
            self.fix(f"released-{releases}", b"%d" % max(finished, default=0))
            store.check()

    def _is_empty(self) -> bool:
        store = self._store
        places = any(tally.places for tally in store.features.tallies().values())
        if places or store.documents.of(*LAYERS, DocumentKind.LABELS):
            return False
        results = store.map, store.labels, store.scores
        return store.features_settled() and not any(kept.cells() for kept in results)

    def _place(self, name: str, value: bytes) -> bytes:
        return self.fix(self._store.documents.placing(name), value)

    def _ask(self, name: str, what: str, wanted: str, unit: str = "") -> None:
        """What a user has asked for outlasts the grid."""
        field = self._store.documents.placing(name)
        if (stored := self.fix(field, wanted.encode()).decode()) != wanted:
            raise Conflict(f"this map's {what} is {stored}{unit}, not {wanted}{unit}; {_NEW_MAP}")
        self.fix(f"asked-{name}", field.encode())
