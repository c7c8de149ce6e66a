"""Frames mislabelled by the default hybrid system and by its peers: the table of docs/hybrid.md."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from dynamax_peer import restarted_labels
from hmmlearn.hmm import GaussianHMM
from scipy.ndimage import gaussian_filter1d

from statecut import HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.scoring import matched_accuracy
from statecut.dynamics.switching.recording import interpolated

SEEDS = range(9000, 9005)  # of these, only the noisy sensors informed a setting

Case = tuple[np.ndarray, np.ndarray]


def rotations(seed: int, *shape: int, **options: float) -> Case:
    return switching_rotations(*shape, random_state=seed, **options)[:2]


def mixed(seed: int) -> Case:
    (states, labels), rng = rotations(seed, 2000, 4, 3), np.random.default_rng(seed)
    return states @ rng.normal(size=(3, 12)) + rng.normal(0, 0.2, (2000, 12)), labels


def smoothed(seed: int) -> Case:
    series, labels = rotations(seed, 3000, 4, 3, duration=60)
    return gaussian_filter1d(series, 2, axis=0), labels


def occluded(seed: int, share: float) -> Case:
    """Each pair of channels is a tracked point, which is lost for 3 to 30 frames at a time."""
    (series, labels), rng = rotations(seed, 4000, 6, 16, spread=0.3), np.random.default_rng(seed)
    for point in np.split(series, 8, axis=1):
        while np.isnan(point).mean() < share:
            start = rng.integers(len(point))
            point[start : start + rng.integers(3, 31)] = np.nan
    return series, labels


CASES: dict[str, Callable[[int], Case]] = {
    "150 frames × 2, 3 systems": lambda seed: rotations(seed, 150, 3, 2, duration=15),
    "2,000 × 4, 5 systems": lambda seed: rotations(seed, 2000, 5, 4),
    "3,000 × 3, 10 close systems": lambda seed: rotations(seed, 3000, 10, 3, spread=0.5, noise=0.1),
    "4,000 × 16, 6 close systems": lambda seed: rotations(seed, 4000, 6, 16, spread=0.3),
    "2,000 × 3, 4 systems, noisy sensors": lambda seed: rotations(
        seed, 2000, 4, 3, spread=0.5, measurement_noise=0.1
    ),
    "2,000 × 12 noisy mixtures of 3, 4 systems": mixed,
    "3,000 × 3, 4 systems, low-pass filtered": smoothed,
    "4,000 × 16, 6 close systems, 10% occluded": partial(occluded, share=0.1),
    "4,000 × 16, 6 close systems, 25% occluded": partial(occluded, share=0.25),
}


def hmmlearn_labels(series: np.ndarray, systems: int) -> np.ndarray:
    series = (series - series.mean(axis=0)) / series.std(axis=0)
    fits = [GaussianHMM(systems, "full", n_iter=50, random_state=k).fit(series) for k in range(5)]
    return max(fits, key=lambda fit: fit.monitor_.history[-1]).predict(series)


def errors(series: np.ndarray, truth: np.ndarray) -> list[float]:
    count = len(np.unique(truth))
    ours = [HybridSystem(asked).fit_predict(series) for asked in (count, "auto")]
    series = interpolated(series)  # the peers take no gaps
    theirs = [peer(series, count) for peer in (restarted_labels, hmmlearn_labels)]
    return [1 - accuracy for accuracy in map(partial(matched_accuracy, truth), ours + theirs)]


if __name__ == "__main__":
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    compiled = tempfile.TemporaryDirectory()  # or dynamax compiles anew for every restart
    jax.config.update("jax_compilation_cache_dir", compiled.name)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    print(
        "| data | statecut, told | statecut, unaided | dynamax | hmmlearn |\n|---|---|---|---|---|"
    )
    for name, make in CASES.items():
        means = np.mean([errors(*make(seed)) for seed in SEEDS], axis=0)
        print(f"| {name} | {' | '.join(f'{mean:.1%}' for mean in means)} |", flush=True)
