"""The stated limits of the read side. docs/api.md lists them."""

__all__ = [
    "MAX_AREAS",
    "MAX_AREAS_BYTES",
    "MAX_CHANGES",
    "MAX_COVERED_CELLS",
    "MAX_COVERED_PLACES",
    "MAX_DELAUNAY_CELLS",
    "MAX_FOUND",
    "MAX_PAGE",
    "MAX_POINTS",
    "MAX_POINTS_BYTES",
    "MAX_QUERY_CHARS",
    "MAX_RADIUS",
    "MAX_STREAMS",
    "MAX_UPLOAD_BYTES",
    "MAX_ZOOM",
]

MAX_PAGE = 10_000  # features
MAX_POINTS, MAX_POINTS_BYTES = 10_000, 4 << 20
MAX_AREAS, MAX_AREAS_BYTES = 10_000, 32 << 20
MAX_RADIUS = 20_000  # metres
# In the bounding boxes of one request's areas, counted once for each area.
MAX_COVERED_CELLS, MAX_COVERED_PLACES = 2_000_000, 50_000_000
MAX_UPLOAD_BYTES = 8 << 20
MAX_FOUND, MAX_QUERY_CHARS = 1000, 100  # of one search
MAX_DELAUNAY_CELLS = 50_000
MAX_STREAMS = 200  # clients of /v1/changes, for each process
MAX_CHANGES = 1000  # cells listed in one event
MAX_ZOOM = 22
