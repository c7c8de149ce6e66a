"""Takes each rule out of the search in turn, and prints what that costs: docs/objective.md's table.

    python benchmarks/ablation.py [WORD ...]

Only the rules whose names hold one of the words are tried. Accuracy is unaided, a mean over seeds.
"""

import sys
import warnings
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
from scipy.ndimage import gaussian_filter1d

from statecut import HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.scoring import matched_accuracy
from statecut.dynamics.search.splitting import Proposal, by_dynamics, by_position, split

SEEDS = range(9100, 9103)  # no setting was chosen on these

Case = tuple[np.ndarray | list[np.ndarray], np.ndarray]


def rotations(seed: int, *shape: int, **options: float) -> tuple[np.ndarray, np.ndarray]:
    return switching_rotations(*shape, random_state=seed, **options)[:2]


def changed(change: Callable, *shape: int, **options: float) -> Callable[[int], Case]:
    def make(seed: int) -> Case:
        series, labels = rotations(seed, *shape, **options)
        return change(series, np.random.default_rng(seed)), labels

    return make


def lost(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hidden = rng.random((len(series) // 20, series.shape[1] // 2)) < 0.4
    return np.where(hidden.repeat(20, 0).repeat(2, 1), np.nan, series)


def jumping(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for start in rng.integers(len(series), size=12):
        series[start : start + rng.integers(3, 12), :2] += 15 * rng.normal(size=2)
    return series


def gaits(seed: int) -> Case:
    """Four cycles of four harmonics, under a little sensor noise."""
    rng, labels = np.random.default_rng(seed), np.tile(np.arange(4), 2).repeat(400)
    phases = np.cumsum(2 * np.pi / rng.uniform(30, 60, 4)[labels])[:, None, None]
    harmonics, shape = np.arange(1, 5)[:, None], (4, 4, 4)
    waves = np.sin(phases * harmonics + rng.uniform(0, 7, shape)[labels]) / harmonics
    frames = (rng.normal(size=shape)[labels] * waves).sum(axis=1)
    return frames + 2 * rng.normal(size=(4, 4))[labels] + rng.normal(0, 0.03, frames.shape), labels


def steps(seed: int) -> Case:
    """One channel that steps among three levels, every 6 to 10 frames."""
    rng = np.random.default_rng(seed)
    labels = (rng.integers(1, 3, 250).cumsum() % 3).repeat(rng.integers(6, 11, 250))
    return labels + rng.normal(0, 0.15, len(labels)), labels


def only(proposal: Proposal) -> Callable:
    return lambda objective, level, _, most: split(objective, level, [proposal], most)


CASES: dict[str, Callable[[int], Case]] = {
    "10 close systems": lambda seed: rotations(seed, 3000, 10, 3, spread=0.5, noise=0.1),
    "16 channels": lambda seed: rotations(seed, 2000, 8, 16, spread=0.3, duration=60),
    "one rest point": lambda seed: rotations(seed, 3000, 3, 4, spread=0, duration=150),
    "100 channels": lambda seed: rotations(seed, 3000, 4, 100, duration=40),
    "noisy sensors": lambda seed: rotations(seed, 2000, 4, 3, spread=0.5, measurement_noise=0.1),
    "gaits": gaits,
    "brief steps": steps,
    "low-pass": changed(lambda y, _: gaussian_filter1d(y, 2, axis=0), 3000, 4, 3, duration=60),
    "among noise": changed(lambda y, r: np.c_[y, r.normal(size=(800, 12))], 800, 3, 2, spread=0.4),
    "derivatives": changed(
        lambda y, _: np.c_[y, v := np.gradient(y, axis=0), np.gradient(v, axis=0)], 2000, 4, 3
    ),
    "40% lost": changed(lost, 3000, 4, 12),
    "skewed noise": lambda seed: (
        np.random.default_rng(seed).exponential(size=(3000, 4)),
        np.zeros(3000),
    ),
    "jumps": changed(jumping, 3000, 4, 4),
    "offsets": changed(lambda y, r: [*y.reshape(4, -1, 4) + r.normal(0, 0.4, (4, 1, 4))], 3000),
}
# Each rule: what stands in its place, within statecut.dynamics.search.
RULES: dict[str, tuple[str, object]] = {
    "tempering": ("split_merge.overdispersion", lambda *_: 1.0),
    "the prior on durations": ("search.SHORTEST_USUAL_DURATION", 2.0),
    "splits by position": ("split_merge.split", only(by_dynamics)),
    "splits by dynamics": ("split_merge.split", only(by_position)),
    "the start from places": ("split_merge.SplitMerge._start_from_places", lambda _: None),
    "the start from brief intervals": (
        "split_merge.in_brief_intervals",
        lambda *_: None,
    ),
    "dropping the rarest system": ("split_merge.without_rarest", lambda level: level),
    "mixed noise": ("search._with_mixed_noise", lambda _, scores: scores),
    "more lags": ("search._due_lags", lambda _: 1),
    "the longer past": ("search._scores_with_longer_past", lambda search: search.scores),
    "filling gaps": ("search.fillable", lambda frames: np.zeros(frames.shape, bool)),
    "offsets": ("search._with_offsets", lambda _: None),
    "leaving out white noise": ("sample.Sample.without_white_noise", lambda sample: sample),
    "leaving out derived channels": ("sample.underived_channels", lambda y, _: np.r_[: y.shape[1]]),
    "noise for left-out components": ("sample._noise", lambda y, _: np.zeros(y.shape[1])),
}


def accuracies() -> dict[str, float]:
    def one(series: np.ndarray | list[np.ndarray], truth: np.ndarray) -> float:
        return matched_accuracy(truth, np.hstack(HybridSystem(max_iter=5).fit_predict(series)))

    return {name: np.mean([one(*make(seed)) for seed in SEEDS]) for name, make in CASES.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    whole = accuracies()
    print("With every rule:", ", ".join(f"{name} {value:.1%}" for name, value in whole.items()))
    print("\n| without | worst case | its points lost | most gained |\n|---|---|---|---|")
    for rule, (name, stand_in) in RULES.items():
        if any(word in rule for word in sys.argv[1:] or [""]):
            with patch(f"statecut.dynamics.search.{name}", stand_in):
                losses = {case: 100 * (whole[case] - own) for case, own in accuracies().items()}
            worst = max(losses, key=losses.__getitem__)
            gained = max(0, -min(losses.values()))
            print(f"| {rule} | {worst} | {losses[worst]:.1f} | {gained:.1f} |", flush=True)
