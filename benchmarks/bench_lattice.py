"""Lattice models: one sweep beside the machine's limit, every public call, cores and scale."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Row, best_seconds, in_new_process
from hmmlearn.hmm import GaussianHMM

from statecut import EmbeddedHMM, LatticeClassifier, LatticeHMM, PixelGaussian, limit_threads
from statecut.core.threads import serial_blas
from statecut.datasets.clutter import paste_on_clutter
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.orl import orl_faces
from statecut.lattice.images import Units
from statecut.lattice.model.gaussians import Features
from statecut.lattice.model.inference import Alignments, Lattice

_SWEEP_FLOP = 1.6e6  # the dense products of one sweep at 64 × 64 pixels and 32 × 32 states

_VOLUMES = """
from statecut import LatticeHMM
from statecut.datasets.volumes import stretched_volumes
volumes, _ = stretched_volumes(1, 10, (64, 64, 64), random_state=0)
LatticeHMM((32, 32, 32)).fit(volumes[:7]).align(volumes[7:])
"""
_MANY_IMAGES = """
import numpy as np
from statecut import LatticeHMM
images = np.random.default_rng(0).integers(0, 256, ({count}, 64, 64), np.uint8)
LatticeHMM(annealing=False, max_iter=10, tol=None).fit(images)
"""


def measure() -> Iterator[Row]:
    views = jittered_views(orl_faces(), 1)
    yield _sweep(views)
    yield from _public_calls(views)
    yield _one_line()
    yield from _cores(views)
    for count in (400, 4000):
        seconds, peak = in_new_process(_MANY_IMAGES.format(count=count))
        size = f"{count:,} images of 64 × 64"
        yield Row("LatticeHMM, ten iterations, new process", size, seconds, note=f"{peak:.2f} GB")
    seconds, peak = in_new_process(_VOLUMES)
    size = "7 + 3 volumes of 64³, 32³ states"
    yield Row("LatticeHMM fit and align, new process", size, seconds, note=f"{peak:.2f} GB")


def _sweep(views: np.ndarray) -> Row:
    """Each probe against the whole gallery, from a linear segmentation, on one core."""
    units, sweeps = Units.of(list(views[:, 0, ..., None])), 5
    standard = units.standardise(list(views[..., None]))
    models = [LatticeHMM().fit(own[:7]) for own in standard]
    lattices = [Lattice.of(model._gaussians().weights(), model.chains_) for model in models]
    probes = Features.of(standard[:, 9])

    def score() -> None:
        for lattice in lattices:
            Alignments(probes, lattice).sweep([1.0] * sweeps)

    matrix = np.ones((1024, 1024), np.float32)
    with serial_blas:
        flop_rate = 2 * 1024**3 / best_seconds(lambda: matrix @ matrix, 10)
    seconds = best_seconds(score, 10) / (len(views) * len(models) * sweeps)
    peer = f"1.6 MFLOP at {flop_rate / 1e9:.0f} GFLOP/s"
    return Row(
        "One lattice sweep", "64 × 64, 32 × 32 states", seconds, peer, _SWEEP_FLOP / flop_rate
    )


def _public_calls(views: np.ndarray) -> Iterator[Row]:
    small, large = views[0, :7], views[:7].reshape(-1, 64, 64)
    models = {
        "PixelGaussian": PixelGaussian(),
        "EmbeddedHMM": EmbeddedHMM(),
        "LatticeHMM (EM)": LatticeHMM(annealing=False),
        "LatticeHMM (DAEM)": LatticeHMM(),
        "LatticeHMM (DAEM, skips)": LatticeHMM(transitions="skip"),
    }
    for name, model in models.items():
        for images in (large, small):
            yield _timed(f"{name} fit", model.fit, images)
        yield _timed(f"{name} score", model.score_samples, large)
    lattice = models["LatticeHMM (DAEM)"]
    yield _timed("LatticeHMM align", lattice.align, large)
    yield _timed("LatticeHMM warp", lattice.warp, large)
    yield _timed("LatticeHMM sample", lambda images: lattice.sample(len(images)), large)
    frames, _ = paste_on_clutter(large, random_state=0)
    yield _timed("LatticeHMM align, margins", lattice.set_params(margins=True).align, frames)


def _timed(work: str, call: Callable[[np.ndarray], object], images: np.ndarray) -> Row:
    call(images[:2])
    count, height, width = images.shape
    seconds = best_seconds(partial(call, images), 2, warm_up=False)
    return Row(work, f"{count} images of {height} × {width}", seconds)


def _one_line() -> Row:
    """With one axis a lattice is an ordinary HMM, the one case that has a public peer."""
    lines = np.random.default_rng(0).normal(size=(500, 64)).cumsum(axis=1)
    model = LatticeHMM((32,), free_end=True).fit(lines)
    peer = GaussianHMM(32, init_params="")
    peer.startprob_, peer.transmat_, _ = model.chains_[0]
    peer.means_, peer.covars_ = model.means_[:, None], model.covariances_[:, None]
    return Row(
        "LatticeHMM score, one axis",
        "500 lines of 64, 32 states",
        best_seconds(lambda: model.score_samples(lines)),
        "hmmlearn",
        best_seconds(lambda: peer.score(lines.reshape(-1, 1), [64] * len(lines))),
    )


def _cores(views: np.ndarray) -> Iterator[Row]:
    def recognise(model: LatticeHMM | EmbeddedHMM, people: np.ndarray, threads: int) -> None:
        train, probes = (part.reshape(-1, 64, 64) for part in np.split(people, [7], axis=1))
        with limit_threads(threads):
            LatticeClassifier(model).fit(train, np.arange(len(people)).repeat(7)).predict(probes)

    for model, count in ((LatticeHMM(), 40), (EmbeddedHMM(), 8)):
        two, one = (best_seconds(partial(recognise, model, views[:count], n), 2) for n in (2, 1))
        work = f"{type(model).__name__} gallery, trained and scored on two cores"
        yield Row(work, f"{count} people, {3 * count} probes", two, "one core", one)
