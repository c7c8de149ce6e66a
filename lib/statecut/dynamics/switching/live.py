"""Following a sequence as it arrives, and looking ahead of it."""

from typing import Any, NamedTuple

import numpy as np

from statecut.core.threads import serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.sequences import as_sequences
from statecut.dynamics.switching.model import SwitchingModel
from statecut.kernels.chains.semi_markov import filter_frames

_MOST_FORECAST_CELLS = 10**8


class Forecast(NamedTuple):
    """A row for each frame ahead. `lower` and `upper` hold the central share that was asked for."""

    mean: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray  # (frames, systems)


class LiveFilter:
    """Which system is active now, given the frames so far. `HybridSystem.live()` makes one."""

    def __init__(self, fitted: SwitchingModel, names: list[str] | None) -> None:
        self._fitted, self._names = fitted, names
        self._belief = fitted.automaton.first_belief()
        self._last = np.full((1, len(fitted.channels.centre)), np.nan)
        self._tracker = fitted.filter()

    def update(self, frame: Any) -> np.ndarray:
        """Take one frame (a value a channel, NaN if missing); return each system's probability."""
        row = frame.to_frame().T if hasattr(frame, "to_frame") else np.reshape(frame, (1, -1))
        return self.extend(row)[0]

    def extend(self, frames: Any) -> np.ndarray:
        """Take several frames; return a row of probabilities for each."""
        given = as_sequences(
            frames, allow_missing=True, n_channels=self._last.shape[1], names=self._names
        )
        if given.several:
            raise ValueError("A live filter follows one sequence, not a list of them.")
        joined = np.concatenate([self._last, given.arrays[0]])
        with serial_blas:
            emissions = self._tracker.advance(self._fitted.channels.standardise(joined)[1:])
        self._last, automaton = joined[-1:].copy(), self._fitted.automaton
        return filter_frames(self._belief, automaton.switches, automaton.hazards, emissions)[0]

    def forecast(
        self, n_frames: int, coverage: float = 0.9, n_paths: int = 1000, random_state: Any = 0
    ) -> Forecast:
        """The frames to come, summarised over `n_paths` simulated futures."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, not {coverage!r}.")
        shape = check_count("n_paths", n_paths), check_count("n_frames", n_frames)
        if n_paths * n_frames * self._last.size > _MOST_FORECAST_CELLS:
            raise ValueError(
                f"n_paths × n_frames × channels is limited to {_MOST_FORECAST_CELLS:,}: ask for "
                "fewer paths, or use `sample` for a long sequence."
            )
        rng, belief = np.random.default_rng(random_state), self._belief
        cells = rng.choice(belief.size, n_paths, p=belief.ravel() / belief.sum())
        starts = np.column_stack(np.divmod(cells, belief.shape[1]))
        past = self._tracker.draw_past(starts[:, 0], rng)
        paths, labels = self._fitted.run(starts, past, shape[1], rng)
        lower, upper = np.quantile(paths, [(1 - coverage) / 2, (1 + coverage) / 2], axis=0)
        shares = np.column_stack([(labels == k).mean(axis=0) for k in range(len(belief))])
        return Forecast(paths.mean(axis=0), paths.std(axis=0), lower, upper, shares)
