"""The hybrid system beside dynamax: an iteration, a whole fit, every public call, and scale."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from dynamax_peer import em_iteration
from harness import Row, beside_imports, best_seconds, in_new_process

from statecut import DynamicsClustering, HybridSystem
from statecut.core.threads import serial_blas
from statecut.datasets.simulated_motion import switching_rotations

_OURS = "import statecut; statecut.HybridSystem().fit_predict(series)"
_THEIRS = """
import sys; sys.path.insert(0, {folder!r})
import dynamax_peer; dynamax_peer.cache_in({cache!r})
dynamax_peer.restarted_labels(series, {systems})
"""


def measure() -> Iterator[Row]:
    for shape in [(1000, 3, 2), (20_000, 5, 4), (100_000, 10, 16), (50_000, 40, 10)]:
        yield _iteration(*shape)
    for shape in [(2000, 5, 4), (20_000, 8, 8), (100_000, 10, 16)]:
        yield _whole_fit(*shape)
    yield from _start_up_and_scale()
    for shape in [(1000, 3, 3), (100_000, 10, 8)]:
        yield from _public_calls(*shape)
    yield from _hard_fits()


def _size(frames: int, systems: int, channels: int) -> str:
    return f"{frames:,} frames × {channels}, {systems} systems"


def _in_new_process(code: str, series: np.ndarray) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "series.npy")
        np.save(path, series)
        return in_new_process(f"import numpy; series = numpy.load({path!r})\n{code}")


def _iteration(frames: int, systems: int, channels: int) -> Row:
    series, labels, _, _ = switching_rotations(frames, systems, channels, random_state=1)

    def seconds(iterations: int) -> float:
        model = HybridSystem(systems, init=labels, max_iter=iterations, tol=None)
        return best_seconds(partial(model.fit, series), 7)

    more, peer = max(10, 200_000 // frames), em_iteration(series, systems)

    def peer_seconds() -> float:
        return best_seconds(lambda: [peer() for _ in range(more)], 2) / more

    ours, theirs = (seconds(1 + more) - seconds(1)) / more, peer_seconds()
    with serial_blas:  # BLAS's threads can stall dynamax for 20 ms, so it gets the better way
        theirs = min(theirs, peer_seconds())
    return Row("One EM iteration", _size(frames, systems, channels), ours, "dynamax", theirs)


def _whole_fit(frames: int, systems: int, channels: int) -> Row:
    series = switching_rotations(frames, systems, channels, random_state=1).sequence
    ours = min(_in_new_process(_OURS, series)[0] for _ in range(3))
    with tempfile.TemporaryDirectory() as cache:  # the first run fills it, as ours is filled
        peer = _THEIRS.format(folder=str(Path(__file__).parent), systems=systems, cache=cache)
        theirs = min(_in_new_process(peer, series)[0] for _ in range(3))
    work, size = "HybridSystem().fit_predict, new process", _size(frames, systems, channels)
    return Row(work, size, ours, "five dynamax restarts", theirs, "both with warm caches")


def _start_up_and_scale() -> Iterator[Row]:
    work = "HybridSystem().fit_predict, new process"
    series = switching_rotations(200, 3, 2, random_state=1).sequence
    yield beside_imports(work, _size(200, 3, 2), partial(_in_new_process, _OURS, series))
    with tempfile.TemporaryDirectory() as cache:
        cold = f"import os; os.environ['NUMBA_CACHE_DIR'] = {cache!r}\n{_OURS}"
        yield Row(work, _size(200, 3, 2), _in_new_process(cold, series)[0], note="first ever run")

    series = switching_rotations(10**6, 10, 16, random_state=1).sequence
    seconds, peak = _in_new_process(_OURS, series)
    theirs = 10 * best_seconds(em_iteration(series, 10), 1)
    yield Row(
        work, _size(10**6, 10, 16), seconds, "ten dynamax iterations", theirs, f"{peak:.2f} GB"
    )


def _public_calls(frames: int, systems: int, channels: int) -> Iterator[Row]:
    series = switching_rotations(frames, systems, channels, random_state=1).sequence
    gappy = np.where(np.random.default_rng(0).random(series.shape) < 0.05, np.nan, series)
    model = HybridSystem().fit(series)
    calls = {
        "DynamicsClustering.fit": lambda: DynamicsClustering().fit(series),
        "HybridSystem.fit": lambda: HybridSystem().fit(series),
        "HybridSystem.fit, 5% missing": lambda: HybridSystem().fit(gappy),
        "HybridSystem.fit, explicit durations": lambda: HybridSystem(durations="explicit").fit(
            series
        ),
        "HybridSystem.fit, latent state": lambda: HybridSystem(latent=True).fit(series),
        "HybridSystem.predict": lambda: model.predict(series),
        "HybridSystem.predict_proba": lambda: model.predict_proba(series),
        "HybridSystem.filter": lambda: model.filter(series),
        "HybridSystem.sample": lambda: model.sample(frames, 0),
        "HybridSystem.forecast, 50 frames": lambda: model.forecast(series, 50),
    }
    for work, call in calls.items():
        yield Row(work, _size(frames, systems, channels), best_seconds(call, 2, frames < 10_000))
    live, some = model.live(), series[:1000]
    seconds = best_seconds(lambda: [live.update(frame) for frame in some]) / len(some)
    yield Row("One live update", f"{channels} channels, {systems} systems", seconds)


def _hard_fits() -> Iterator[Row]:
    lost = switching_rotations(6000, 6, 18, random_state=1).sequence
    lost[(np.random.default_rng(1).random((300, 9)) < 0.4).repeat(20, 0).repeat(2, 1)] = np.nan
    seconds = best_seconds(partial(HybridSystem().fit, lost), 2)
    yield Row("HybridSystem.fit, 40% lost in runs", _size(6000, 6, 18), seconds)
    wide = switching_rotations(3000, 4, 1000, random_state=1).sequence
    seconds = best_seconds(partial(HybridSystem().fit, wide), 1, warm_up=False)
    yield Row("HybridSystem.fit", _size(3000, 4, 1000), seconds)
