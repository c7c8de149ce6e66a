"""Lattice models: one sweep beside the machine's limit, every public call, cores and scale."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from harness import Row, best_seconds, in_new_process
from hmmlearn.hmm import GaussianHMM
from scipy import ndimage

from statecut import (
    EmbeddedHMM,
    LatticeClassifier,
    LatticeHMM,
    LatticeTemplate,
    PixelGaussian,
    limit_threads,
)
from statecut.core.threads import serial_blas
from statecut.datasets.clutter import paste_on_clutter
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.moved import moved
from statecut.datasets.orl import orl_faces
from statecut.lattice.images import Units
from statecut.lattice.model.gaussians import Features
from statecut.lattice.model.inference import Alignments, Lattice

Marked = tuple[np.ndarray, np.ndarray]  # an image, and points on it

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
    yield from _registration()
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


def _registration() -> Iterator[Row]:
    """Points carried between two moved copies of a face, for 20 people whom the template never saw.

    DIS gets the best of its presets, each also down to full resolution, on the very same pairs.
    """
    faces, rng = orl_faces()[:, 0], np.random.default_rng(0)
    template = LatticeTemplate()
    yield _timed("LatticeTemplate fit", template.fit, faces[:20])
    yield _timed("LatticeTemplate warp", template.warp, faces[20:])
    large = ndimage.zoom(np.dstack([faces[20]] * 3), (20, 20, 1), order=1)
    seconds = best_seconds(lambda: template.warp(large, large.shape[:2]), 2)
    yield Row("LatticeTemplate warp, full resolution", "2,240 × 1,840, in colour", seconds)

    for light, darkest in (("one light", 1.0), ("a cast shadow on one", 0.2)):
        pairs = [(_moved_face(own, 1.0, rng), _moved_face(own, darkest, rng)) for own in faces[20:]]
        error, seconds = _carried(template.transfer, pairs)
        flows = [
            partial(_dis_transfer, _dis(preset, fine)) for preset in range(3) for fine in (0, 1)
        ]
        peer_error, peer_seconds = min(_carried(flow, pairs) for flow in flows)
        note = f"misses by {error:.2f} pixels; DIS by {peer_error:.2f}"
        work, size = f"LatticeTemplate transfer, {light}", "a pair of 112 × 92"
        yield Row(work, size, seconds, "OpenCV's DIS flow", peer_seconds, note)


def _moved_face(face: np.ndarray, darkest: float, rng: np.random.Generator) -> Marked:
    """Up to 8 pixels, 15% and 10 degrees away, and where a grid over its middle went."""
    (down, across), scale, degrees = (
        rng.uniform(-8, 8, 2),
        rng.uniform(0.85, 1.15),
        rng.uniform(-10, 10),
    )
    beyond = np.arange(face.shape[1]) - rng.uniform(30, 60)
    shadow = darkest + (1 - darkest) / (1 + np.exp(beyond / 2))
    image = moved(face * shadow, down, across, scale, degrees).round().astype(np.uint8)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    grid = 10.0 * (np.indices((5, 5)).reshape(2, -1).T - 2)
    centre = (np.array(face.shape) - 1) / 2 + [down, across]
    return image, centre + scale * grid @ [[cos, sin], [-sin, cos]]


def _carried(
    transfer: Callable[..., np.ndarray], pairs: list[tuple[Marked, Marked]]
) -> tuple[float, float]:
    """The mean miss in pixels, and the seconds a pair."""

    def misses() -> np.ndarray:
        return np.array([transfer(here, a, b) - there for (a, here), (b, there) in pairs])

    error = float(np.linalg.norm(misses(), axis=-1).mean())
    return error, best_seconds(misses, 2, warm_up=False) / len(pairs)


def _dis(preset: int, full_resolution: int) -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(preset)
    if full_resolution:
        flow.setFinestScale(0)
    return flow


def _dis_transfer(
    flow: cv2.DISOpticalFlow, points: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    field = flow.calc(source, target, None)
    steps = [ndimage.map_coordinates(field[..., axis], points.T, order=1) for axis in (1, 0)]
    return points + np.transpose(steps)


def _cores(views: np.ndarray) -> Iterator[Row]:
    def recognise(model: LatticeHMM | EmbeddedHMM, people: np.ndarray, threads: int) -> None:
        train, probes = (part.reshape(-1, 64, 64) for part in np.split(people, [7], axis=1))
        with limit_threads(threads):
            LatticeClassifier(model).fit(train, np.arange(len(people)).repeat(7)).predict(probes)

    for model, count in ((LatticeHMM(), 40), (EmbeddedHMM(), 8)):
        two, one = (best_seconds(partial(recognise, model, views[:count], n), 2) for n in (2, 1))
        work = f"{type(model).__name__} gallery, trained and scored on two cores"
        yield Row(work, f"{count} people, {3 * count} probes", two, "one core", one)
