"""What every benchmark file shares: a row of the table, and a stopwatch."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One piece of work, timed beside its peer where it has one."""

    work: str
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def best_seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The fastest of a few runs, after one that compiles and fills caches."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(code: str) -> tuple[float, float]:
    """Run Python code as a user would. Returns its seconds and its peak memory in GB (Linux)."""
    peak = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line))"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code + peak], stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(done.stdout.split()[-2]) * 1024 / 1e9


def beside_imports(work: str, size: str, run: Callable[[], tuple[float, float]]) -> Row:
    """A small job in a new process, in turn with one that only imports what we depend on."""
    pairs = [(run()[0], in_new_process("import numba, sklearn.base")[0]) for _ in range(7)]
    ours, imports = map(min, zip(*pairs, strict=True))
    return Row(work, size, ours, "importing numba and scikit-learn", imports)
