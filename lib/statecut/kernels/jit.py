"""The compiler settings that every kernel shares."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Enough to vectorise sums and fuse multiply-adds. The other flags would break NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the installation nor the home folder is writable
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that dissolves into its callers, so that their loops still vectorise."""
    return njit(forceinline=True, **_OPTIONS)(function)
