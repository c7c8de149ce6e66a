"""Draws how the time of the two default models grows with their data."""

from functools import partial
from pathlib import Path

import numpy as np
from harder_faces import many_subjects
from harness import best_seconds
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statecut import HybridSystem, LatticeClassifier
from statecut.datasets.face_protocol import jittered_views, split_shots
from statecut.datasets.simulated_motion import switching_rotations


def draw(path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    series = switching_rotations(10**6, 10, 16, random_state=1).sequence
    frames = [3000, 10_000, 30_000, 100_000, 300_000, 10**6]
    _plot(left, HybridSystem(), frames, [((series[:n],), series[:n]) for n in frames])
    left.set(title="HybridSystem: 16 channels, 10 systems", xlabel="frames")

    views, subjects = jittered_views(many_subjects(1000), 1), [10, 30, 100, 300, 1000]
    splits = [split_shots(views[:n], 7)[0] for n in subjects]
    _plot(right, LatticeClassifier(), subjects, [(own[:2], own.test_images) for own in splits])
    right.set(title="LatticeClassifier: 7 + 3 images each", xlabel="subjects")
    figure.savefig(path, dpi=90, metadata={"Software": None})


def _plot(ax: Axes, model: HybridSystem | LatticeClassifier, sizes: list, cases: list) -> None:
    fits, predictions = np.transpose(
        [
            [
                best_seconds(partial(model.fit, *train), 1),
                best_seconds(partial(model.predict, test)),
            ]
            for train, test in cases
        ]
    )
    ax.loglog(sizes, fits, "o-", color="#0072B2", label="fit")
    ax.loglog(sizes, predictions, "s-", color="#D55E00", label="predict")
    ax.loglog(
        sizes, fits[-1] * np.divide(sizes, sizes[-1]), ":", color="grey", label="linear growth"
    )
    ax.set_ylabel("seconds")
    ax.legend(frameon=False)
