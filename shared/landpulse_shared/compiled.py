"""How Numba compiles Landpulse's loops. A first run waits for that, so they are cheap to compile.

Compiled code allocates nothing and calls no NumPy function on an array, since each of those is
compiled too, and often takes longer than the loop. Its caller passes in the arrays to fill.
"""

from typing import Any

from numba import njit

__all__ = ["kernel", "subroutine"]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

kernel = njit(cache=True, nogil=True, **_OPTIONS)
# For kernels to call, and never Python.
subroutine = njit(**_OPTIONS | {"no_cpython_wrapper": True})
