"""The stated limits on input. docs/inputs.md lists them."""

__all__ = [
    "BATCH_ROWS",
    "MAX_ARCHIVE_FILES",
    "MAX_BODY_BYTES",
    "MAX_CATEGORY_DEPTH",
    "MAX_COLUMNS",
    "MAX_EXPANSION",
    "MAX_ID_CHARS",
    "MAX_NESTING",
    "MAX_RECORD_CHARS",
    "MAX_TAXONOMY_NODES",
    "MAX_TEXT_CHARS",
    "MAX_WORKBOOK_BYTES",
]

BATCH_ROWS = 100_000
MAX_BODY_BYTES = 64 << 20  # of one request or message
MAX_RECORD_CHARS = 16 << 20  # of one line or JSON value, which may hold a large polygon
MAX_WORKBOOK_BYTES = 512 << 20  # unpacked; a sheet cannot be read in parts
MAX_EXPANSION = 500  # unpacked size over packed size
MAX_ARCHIVE_FILES = 10_000
MAX_COLUMNS = 4096
MAX_NESTING = 64
MAX_ID_CHARS = 256
MAX_TEXT_CHARS = 1000  # of a name, brand or category
MAX_CATEGORY_DEPTH = 12
MAX_TAXONOMY_NODES = 100_000
