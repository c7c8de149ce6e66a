"""The compiler settings that every kernel shares."""

import gc
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import config, njit
from numba.core import event
from numba.extending import register_jitable

# Enough to vectorise sums and fuse multiply-adds. The other flags would break NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILING = "statecut is compiling for this machine, which it does only on first use ..."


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
    if config.DISABLE_JIT:  # compiled code meets infinity and NaN in silence
        return np.errstate(all="ignore")(function)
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
    """A small helper that dissolves into the kernels that call it, whose loops so still vectorise.

    It gets no wrapper for Python, which would take as long to compile as it does.
    """
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def shared(function: Callable[..., Any]) -> Callable[..., Any]:
    """Plain Python when Python calls it, and compiled only where a kernel does.

    For glue between large kernels, which a compiled caller would optimise all over again.
    """
    return register_jitable(**_OPTIONS)(function)


class _Compilation(event.Listener):
    """While a kernel compiles, shows why the call is slow, on a line that is then blanked.

    It also pauses the garbage collector, which would take a tenth of the time.
    """

    def __init__(self) -> None:
        self._depth = 0  # callees compile inside their callers, under one lock
        self._paused = False

    def on_start(self, started: Any) -> None:
        if self._depth == 0 and self._is_ours(started):
            self._show(_COMPILING)
            self._paused = gc.isenabled()
            gc.disable()
        self._depth += 1

    def on_end(self, ended: Any) -> None:
        self._depth -= 1
        if self._depth == 0 and self._is_ours(ended):
            if self._paused:
                gc.enable()
            self._show(" " * len(_COMPILING) + "\r")

    @staticmethod
    def _is_ours(compiling: Any) -> bool:
        return str(compiling.data["dispatcher"].py_func.__module__).startswith("statecut.")

    @staticmethod
    def _show(text: str) -> None:
        if not os.environ.get("TQDM_DISABLE"):
            print(f"\r{text}", end="", file=sys.stderr, flush=True)


event.register("numba:compile", _Compilation())
