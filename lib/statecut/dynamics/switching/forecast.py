"""Forecasts from simulated futures, with bands calibrated on the model's own errors.

Real motion is no AR-HMM, so it strays from the simulated mean by more or less than the simulations
do. The ratio of the two, by horizon and by coverage, stretches the band.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from statecut.core.record import Record

HORIZON = 64  # later frames take the last one's stretch
COVERAGES = np.array([0.5, 0.68, 0.8, 0.9, 0.95, 0.99])

_ONE_DEVIATION = COVERAGES[1]
_EXCERPTS, _EXCERPT_FRAMES = 16, 256
_FEWEST_ERRORS = 100  # at a horizon; with fewer, the model's own spread is the better guess

Trial = tuple[np.ndarray, np.ndarray]  # simulated (paths, frames, channels), and what really came


class Forecast(NamedTuple):
    """The frames to come, a row for each.

    Attributes
    ----------
    mean, std : (frames, channels) arrays
    lower, upper : (frames, channels) arrays
        The band that holds the central share that was asked for. Around an angle that
        wraps, it may reach past the end of the range.
    probabilities : (frames, systems) array
    """

    mean: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray

    def shifted(self, by: np.ndarray) -> Self:
        return self._replace(mean=self.mean + by, lower=self.lower + by, upper=self.upper + by)


class Calibration:
    """The stretches, measured when they are first needed: most fitted models never forecast."""

    def __init__(self, trials: Callable[[], Iterable[Trial]] = tuple) -> None:
        self._trials = trials

    @classmethod
    def restored(cls, saved: Record) -> Self:
        calibration = cls()
        if "band_stretches" in saved:
            shape = HORIZON, len(COVERAGES)
            calibration.stretches = saved.array("band_stretches", shape, least=0)
        return calibration

    def state(self) -> dict[str, Any]:
        return {"band_stretches": self.stretches}

    @cached_property
    def stretches(self) -> np.ndarray:
        """(horizons, coverages): real over simulated errors, at that quantile of their sizes."""
        real: list[list[np.ndarray]] = [[] for _ in range(HORIZON)]
        simulated = []
        for paths, truth in self._trials():
            others, own = np.split(paths, [-len(paths) // 8])
            mean, deviation = others.mean(axis=0), others.std(axis=0)
            deviation[deviation <= 1e-12 * np.abs(mean)] = np.nan  # a constant channel
            simulated.append(np.abs(own - mean) / deviation)
            for ahead, errors in enumerate(
                np.abs(truth - mean[: len(truth)]) / deviation[: len(truth)]
            ):
                real[ahead].append(errors[~np.isnan(errors)])
        stretches = np.ones((HORIZON, len(COVERAGES)))
        expected = np.concatenate(simulated) if simulated else np.empty(0)
        for ahead, parts in enumerate(real):
            if sum(map(len, parts)) >= _FEWEST_ERRORS:
                usual = np.nanquantile(expected[:, ahead], COVERAGES)
                stretches[ahead:] = np.quantile(np.concatenate(parts), COVERAGES) / usual
        return stretches

    def summary(
        self, paths: np.ndarray, shares: np.ndarray, coverage: float, unseen_for: np.ndarray | int
    ) -> Forecast:
        """A channel that has been `unseen_for` some frames is that much further ahead."""
        ahead = np.minimum(np.arange(paths.shape[1])[:, None] + unseen_for, HORIZON - 1)
        band, spread = (
            np.array([np.interp(share, COVERAGES, row) for row in self.stretches])[ahead]
            for share in (coverage, _ONE_DEVIATION)
        )
        tails = [(1 - coverage) / 2, 0.5, (1 + coverage) / 2]
        lower, median, upper = np.quantile(paths, tails, axis=0)
        lower, upper = (median + band * (edge - median) for edge in (lower, upper))
        return Forecast(paths.mean(axis=0), spread * paths.std(axis=0), lower, upper, shares)


def excerpts(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Copies of a few stretches from all over the data, to calibrate on."""
    places = [(array, at) for array in arrays for at in range(0, len(array), _EXCERPT_FRAMES)]
    chosen = np.unique(np.linspace(0, len(places) - 1, _EXCERPTS).round().astype(int))
    return [
        array[at : at + _EXCERPT_FRAMES + HORIZON].copy()
        for array, at in (places[k] for k in chosen)
    ]
