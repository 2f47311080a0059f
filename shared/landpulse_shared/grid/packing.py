"""A cell, or a tile, as one integer. The cells of a column are consecutive."""

from typing import Any

__all__ = ["NEXT_COLUMN", "ORIGIN", "pack", "unpack"]

# 52 bits in all, so that a cell survives JSON and Lua, whose numbers are doubles.
_BITS = 26
_ZERO = 1 << (_BITS - 1)
NEXT_COLUMN = 1 << _BITS
ORIGIN = (_ZERO << _BITS) + _ZERO


def pack(columns: Any, rows: Any) -> Any:
    """Cells from columns and rows, as integers or as arrays of them."""
    return ((columns + _ZERO) << _BITS) + (rows + _ZERO)


def unpack(cells: Any) -> tuple[Any, Any]:
    """Columns and rows of cells, as integers or as arrays of them."""
    return (cells >> _BITS) - _ZERO, (cells & (NEXT_COLUMN - 1)) - _ZERO
