"""Running serial, GIL-free kernels on every core, or on a cluster through joblib.

Callers cut their work into pieces that do not depend on the thread count, and combine the
results in order, so that every thread count gives the same numbers.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, before we look for it)
from joblib import Parallel, delayed, wrap_non_picklable_objects
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from statecut.core.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """Every core open to the process, unless NUMBA_NUM_THREADS or `limit_threads` says less."""
    return _thread_limit.get() or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use at most `count` threads inside a `with` block. Results do not depend on the count.

    Parameters
    ----------
    count : int

    Examples
    --------
    >>> from statecut import LinearSystem, limit_threads
    >>> with limit_threads(1):
    ...     frames = LinearSystem(F=0.5).generate(10)
    """
    if count < 1:
        raise ValueError(f"The thread count must be at least 1, not {count}.")
    token = _thread_limit.set(count)
    try:
        yield
    finally:
        _thread_limit.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread. The setting is process-wide, so concurrent holders are counted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._controller: Any = None
        self._limit: Any = None

    @property
    def is_held(self) -> bool:
        return self._holders > 0

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._controller = self._controller or ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="statecut")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def _run_serially(function: Callable[[Item], Result], item: Item) -> Result:
    with serial_blas, limit_threads(1):
        return function(item)


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Short pieces of work that share memory. Nested calls run serially.

    Ctrl-C takes effect between pieces, so keep each well under a second.
    """
    if len(items) == 1 and serial_blas.is_held:
        return [function(items[0])]
    with serial_blas:
        if len(items) < 2 or thread_count() == 1:
            return [function(item) for item in items]
        return _share(function, items)


def _share(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The caller takes pieces too: waking a thread takes as long as a short piece does."""
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}

    def work() -> None:
        with limit_threads(1):
            while not errors:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = function(item)
                except Exception as error:
                    errors[index] = error

    pool = _pool(thread_count() - 1)
    helpers = [pool.submit(work) for _ in range(min(thread_count(), len(items)) - 1)]
    try:
        work()
    finally:
        waiting.clear()  # after Ctrl-C
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return results


def interruptibly(work: Callable[[], Result]) -> Result:
    """For a long kernel that cannot be cut up: Ctrl-C returns at once, and leaves it to run out."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(context.run(work))
        except Exception as error:
            outcome.set_exception(error)

    context = copy_context()
    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


def map_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """Independent jobs, with a progress bar: on threads, or on the caller's joblib backend.

    A job may run in another process, so it must return its result and change nothing else.
    """
    if len(items) < 2:
        return [function(item) for item in items]
    backend = get_active_backend(prefer="threads")[0]
    if isinstance(backend, ThreadingBackend):
        # joblib's own threads start afresh and are polled, which costs 10 ms a call.
        with progress(items, description) as bar:
            return map_threads(lambda item: (function(item), bar.update())[0], items)
    streams = backend.supports_return_generator
    if not streams:  # "multiprocessing" gives all its results at once, and cannot send a closure
        function = wrap_non_picklable_objects(function)
    jobs = (delayed(_run_serially)(function, item) for item in items)
    results = Parallel(thread_count(), return_as="generator" if streams else "list")(jobs)
    return list(progress(results, description, len(items)))
