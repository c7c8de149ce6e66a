"""q(states) of an SLDS: the Gaussian over every frame's hidden state, given q(labels)."""

from collections.abc import Callable

import numpy as np

from statecut.dynamics.switching.interacting import FIRST_VARIANCE
from statecut.kernels.dynamics.latent_states import eliminate_states, window_moments
from statecut.kernels.dynamics.rows import RowLayout, first_column
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI
from statecut.kernels.simd.lanes import LANES
from statecut.kernels.simd.tiles import aligned_zeros, padded

_RUN_UP = 64  # steps from which a lane's neighbour is first guessed; a wrong guess costs a sweep
_AGREEMENT = 1e-10


class StateSmoother:
    """After `smooth`: `states`, `entropy`, `squares`, `first_squares` and `seen_moments`.

    The frames are padded to whole lanes with independent ones, which nothing measures.
    """

    def __init__(self, layout: RowLayout, driven: np.ndarray, seen: np.ndarray) -> None:
        size, frames = layout.channels, len(driven)
        self._steps = steps = -(-(frames + layout.lags) // LANES)
        self._driven, self._kept = self._padded(driven[:, None]), layout.present
        self._gappy = np.flatnonzero(~seen.all(axis=0))
        real = self._padded(np.ones((frames, 1)))
        unseen = self._padded(~seen[:, self._gappy])
        self._sensing = np.hstack([real - self._driven, 1 - real, real, unseen])
        self._frames, self._channels = seen.shape
        firsts = [first_column(layout, back) for back in range(layout.lags + 1)]
        window = np.r_[layout.bias, np.add.outer(firsts, np.arange(size)).ravel()]
        self._entries = tuple(window[part] for part in np.tril_indices(layout.width))
        self._present = np.tril_indices(size + 1)
        self._factor = (
            aligned_zeros(steps * size * layout.width, LANES).reshape(steps, size, -1, LANES),
            aligned_zeros(steps * size, LANES).reshape(steps, size, LANES),
        )

    def smooth(
        self, precisions: np.ndarray, posteriors: np.ndarray, sensors: np.ndarray, pulls: np.ndarray
    ) -> None:
        """`sensors` is H over the noise's deviations, and `pulls` is each frame's Hᵀ R⁻¹ y."""
        count, size, (rows, columns) = len(precisions), sensors.shape[1], self._entries
        each = sensors[self._gappy, :, None] * sensors[self._gappy, None, :]
        first = np.eye(size) / FIRST_VARIANCE
        own = np.pad([first, first, sensors.T @ sensors, *-each], ((0, 0), (1, 0), (1, 0)))
        forms = np.zeros((count + len(own), len(rows) + -len(rows) % LANES))
        forms[:count, : len(rows)] = precisions[:, rows, columns]
        forms[count:, : len(self._present[0])] = own[:, *self._present]
        weights = np.hstack([self._padded(posteriors) * self._driven, self._sensing])
        terms = forms, weights, self._padded(pulls)

        def forward(steps: int, carry: np.ndarray) -> None:
            eliminate_states(terms, count, self._factor, self._steps - steps, carry)

        self._settled(forward, np.diag(np.r_[0, np.full(self._kept - 1, 1 / FIRST_VARIANCE)]), 1)
        unreal = (len(weights) - self._frames) * size * np.log(FIRST_VARIANCE)
        volume = np.log(self._factor[1]).sum() - unreal
        self.entropy = (self._frames * size * (1 + LOG_TWO_PI) + volume) / 2

        doubled = padded(precisions[:, rows, columns] * (2 - (rows == columns)))
        scored = doubled, np.empty((len(weights), count)), np.empty((len(weights), size))
        sums = aligned_zeros(len(own) * len(self._present[0]), LANES).reshape(len(own), -1, LANES)

        def backward(steps: int, carry: np.ndarray) -> None:
            sums.fill(0.0)
            window_moments(self._factor, steps - 1, carry, (self._sensing, sums), scored)

        last = np.diag(np.r_[1, np.full(self._kept - 1, FIRST_VARIANCE)])
        self._ends = self._settled(backward, last, -1)
        self.squares, self.states = scored[1][: self._frames], scored[2][: self._frames]
        moments = _symmetric(sums, self._present)[:, 1:, 1:]
        self.first_squares = moments[0].trace()
        self.seen_moments = np.tile(moments[2], (self._channels, 1, 1))
        self.seen_moments[self._gappy] -= moments[3:]

    def statistics(self, posteriors: np.ndarray) -> np.ndarray:
        """Each system's expected S, under new posteriors."""
        count, nothing = posteriors.shape[1], np.empty((0, 0))
        sums = aligned_zeros(count * len(self._entries[0]), LANES).reshape(count, -1, LANES)
        summed = self._padded(posteriors) * self._driven, sums
        window_moments(self._factor, self._steps - 1, self._ends.copy(), summed, (nothing,) * 3)
        return _symmetric(sums, self._entries)

    def _padded(self, array: np.ndarray) -> np.ndarray:
        result = np.zeros((self._steps * LANES, array.shape[1]))
        result[: len(array)] = array
        return result

    def _settled(
        self, sweep: Callable[[int, np.ndarray], None], origin: np.ndarray, way: int
    ) -> np.ndarray:
        """Sweeps until each lane starts as its neighbour ends, and returns those starts.

        Every sweep makes one more lane exact, so states that never forget only take longer.
        """

        def handed_on(carry: np.ndarray) -> np.ndarray:
            starts = np.roll(carry, way, axis=2)
            starts[:, :, 0 if way > 0 else -1] = origin
            return starts

        carry = origin[:, :, None].repeat(LANES, axis=2)
        sweep(min(_RUN_UP, self._steps), carry)
        for _ in range(LANES):
            starts = handed_on(carry)
            sweep(self._steps, carry := starts.copy())
            scales = np.sqrt(np.maximum(starts.diagonal().T, 1))
            if (np.abs(handed_on(carry) - starts) <= _AGREEMENT * scales * scales[:, None]).all():
                break
        return starts


def _symmetric(sums: np.ndarray, entries: tuple[np.ndarray, ...]) -> np.ndarray:
    (rows, columns), size = entries, entries[0].max() + 1
    matrices = np.empty((len(sums), size, size))
    matrices[:, rows, columns] = matrices[:, columns, rows] = sums.sum(axis=2)
    return matrices
