"""Following a sequence as it arrives, and looking ahead of it."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np

from statecut.core.threads import serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.sequences import as_sequences
from statecut.dynamics.switching.forecast import HORIZON, Calibration, Forecast, Trial
from statecut.dynamics.switching.model import SwitchingModel
from statecut.dynamics.switching.systems import lag_count
from statecut.kernels.chains.semi_markov import filter_frames

_FIRST_ESTIMATE, _LAST_ESTIMATE = 4, 4096  # frames, from which an offset is estimated
_MOST_FORECAST_CELLS = 10**8
_TRIAL_VALUES, _FEWEST_TRIALS, _TRIAL_PATHS = 1200, 16, 48


class LiveFilter:
    """Which system is active now, given the frames so far. `HybridSystem.live()` makes one.

    Where recordings differ by offsets, this one's is estimated anew each time that its frames have
    doubled, up to 4,096, and those updates take some milliseconds.
    """

    def __init__(
        self,
        fitted: SwitchingModel,
        names: list[str] | None,
        calibration: Calibration,
        offset: np.ndarray | None = None,
    ) -> None:
        """`offset` is in standard units, if it is known."""
        self._fitted, self._names, self._calibration = fitted, names, calibration
        self._unseen_for: np.ndarray | int = 0  # frames, of each channel or of all
        channels = fitted.channels
        self._pair = np.full((2, len(channels.centre)), np.nan)  # the last frame, and the next
        self._offset = np.zeros(len(channels.kept)) if offset is None else offset
        self._early = np.empty((0, len(channels.kept)))  # frames that the offset is found from
        self._due = _FIRST_ESTIMATE if fitted.offsets and offset is None else 0
        self._restart()

    def update(self, frame: Any) -> np.ndarray:
        """Take one frame (a value a channel, NaN if missing); return each system's probability."""
        pair = self._pair
        if type(frame) is np.ndarray and frame.shape == pair.shape[1:] and frame.dtype.kind == "f":
            is_whole = isfinite(sum(frame.tolist()))
            if is_whole or not np.isinf(frame).any():  # the general checks are far slower
                self._unseen_for = 0 if is_whole else (self._unseen_for + 1) * np.isnan(frame)
                pair[1] = frame
                return self._advance(pair)[0]
        row = frame.to_frame().T if hasattr(frame, "to_frame") else np.reshape(frame, (1, -1))
        return self.extend(row)[0]

    def extend(self, frames: Any) -> np.ndarray:
        """Take several frames; return a row of probabilities for each."""
        given = as_sequences(
            frames, allow_missing=True, n_channels=self._pair.shape[1], names=self._names
        )
        if given.several:
            raise ValueError("A live filter follows one sequence, not a list of them.")
        seen = ~np.isnan(given.arrays[0][::-1])
        self._unseen_for = np.where(
            seen.any(axis=0), seen.argmax(axis=0), self._unseen_for + len(seen)
        )
        with serial_blas:
            return self._advance(np.concatenate([self._pair[:1], given.arrays[0]]))

    def _advance(self, joined: np.ndarray) -> np.ndarray:
        """Through new frames, which follow the last one in `joined`."""
        frames = self._fitted.channels.standardise(joined)[1:]
        self._pair[0] = joined[-1]
        if (offsets := self._fitted.offsets) is None:
            return self._filter(frames)
        rows = []
        while self._due and len(frames):
            now, frames = np.split(frames, [self._due - len(self._early)])
            rows.append(self._filter(now - self._offset))
            self._early = np.concatenate([self._early, now])
            if len(self._early) == self._due:
                self._offset = offsets.of(self._early)
                self._due = 2 * self._due if self._due < _LAST_ESTIMATE else 0
                self._restart()
                self._filter(self._early - self._offset)
        if len(frames):
            rows.append(self._filter(frames - self._offset))
        return np.concatenate(rows)

    def _restart(self) -> None:
        self._belief, self._tracker = self._fitted.automaton.first_belief(), self._fitted.filter()

    def _filter(self, frames: np.ndarray) -> np.ndarray:
        automaton, emissions = self._fitted.automaton, self._tracker.advance(frames)
        return filter_frames(self._belief, automaton.switches, automaton.hazards, emissions)[0]

    def forecast(
        self, n_frames: int, coverage: float = 0.9, n_paths: int = 1000, random_state: Any = 0
    ) -> Forecast:
        """The frames to come, summarised over `n_paths` simulated futures."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, not {coverage!r}.")
        n_paths, n_frames = check_count("n_paths", n_paths), check_count("n_frames", n_frames)
        if n_paths * n_frames * self._pair.shape[1] > _MOST_FORECAST_CELLS:
            raise ValueError(
                f"n_paths × n_frames × channels is limited to {_MOST_FORECAST_CELLS:,}: ask for "
                "fewer paths, or use `sample` for a long sequence."
            )
        paths, labels = self._simulate(n_frames, n_paths, np.random.default_rng(random_state))
        shares = np.column_stack([(labels == k).mean(axis=0) for k in range(len(self._belief))])
        ahead = self._calibration.summary(paths, shares, coverage, self._unseen_for)
        return ahead.shifted(self._fitted.channels.wrapped(ahead.mean) - ahead.mean)

    def _simulate(
        self, n_frames: int, n_paths: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        belief = self._belief
        cells = rng.choice(belief.size, n_paths, p=belief.ravel() / belief.sum())
        starts = np.column_stack(np.divmod(cells, belief.shape[1]))
        past, channels = self._tracker.draw_past(starts[:, 0], rng), self._fitted.channels
        paths, labels = self._fitted.run(starts, past, n_frames, rng)
        paths += channels.shift(self._offset)
        return paths, labels


def forecast_trials(model: SwitchingModel, excerpts: list[np.ndarray]) -> Iterator[Trial]:
    """Simulated futures from evenly spaced frames of the excerpts, each with the real future.

    The excerpts' offsets are already taken out.
    """
    rng, lags = np.random.default_rng(0), lag_count(model.family.whiteners)
    wanted = max(_TRIAL_VALUES // len(model.channels.centre), _FEWEST_TRIALS)
    spacing = max(1, sum(map(len, excerpts)) // wanted)
    no_offset = np.zeros(len(model.channels.kept))
    for frames in excerpts:
        live, seen = LiveFilter(model, None, Calibration(), no_offset), 0
        for origin in range(max(2 * lags + 2, spacing // 2), len(frames), spacing):
            live.extend(frames[seen:origin])
            seen, future = origin, frames[origin : origin + HORIZON]
            truth = np.where(live._unseen_for == 0, future, np.nan)
            yield live._simulate(HORIZON, _TRIAL_PATHS, rng)[0], truth
