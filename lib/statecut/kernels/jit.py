"""The compiler settings that every kernel shares."""

import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from numba import njit

# Enough to vectorise sums and fuse multiply-adds. The other flags would break NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _edition(module: str) -> int:
    """A checksum of a kernel's module and of every kernel module that it imports, at any depth.

    Numba's cache would miss a change to a callee in another file, and run old code.
    """
    package = __name__.rpartition(".")[0]
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imports = re.findall(rf"^from ({re.escape(package)}[\w.]*) import (\w*)", source, re.MULTILINE)
    used = [f"{home}.{name}" if f"{home}.{name}" in sys.modules else home for home, name in imports]
    return crc32(f"{source}{[_edition(name) for name in used]}".encode())


def kernel(function: Callable[..., Any], nogil: bool = True) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    options = _OPTIONS | {"nogil": nogil}
    function.__qualname__ += (
        f"_{_edition(function.__module__):08x}"  # which names its files in the cache
    )
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the installation nor the home folder is writable
        return njit(**options)(function)


def brief_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that keeps the GIL, since getting it back from another thread would take longer."""
    return kernel(function, nogil=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that dissolves into its callers, so that their loops still vectorise."""
    return njit(forceinline=True, **_OPTIONS)(function)
