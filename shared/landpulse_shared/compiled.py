"""How Numba compiles Landpulse's loops. A first run waits for that, so they are cheap to compile.

Compiled code allocates nothing and calls no NumPy function on an array, since each of those is
compiled too, and often takes longer than the loop. Its caller passes in the arrays to fill.
"""

from typing import Any

from numba import njit

__all__ = ["inlined", "kernel", "subroutine"]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

kernel = njit(cache=True, nogil=True, **_OPTIONS)
# Only compiled code may call these: Python would crash. Inlining suits what has one caller.
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
subroutine = njit(**_INNER)
inlined = njit(inline="always", **_INNER)
