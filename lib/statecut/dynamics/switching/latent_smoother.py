"""q(states) of an SLDS: the Gaussian over every frame's hidden state, given q(labels)."""

from collections.abc import Callable
from math import isqrt, prod

import numpy as np

from statecut.core.threads import map_threads
from statecut.dynamics.switching.interacting import FIRST_VARIANCE
from statecut.kernels.dynamics.latent_states import eliminate_states, window_moments
from statecut.kernels.dynamics.rows import RowLayout, first_column
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI
from statecut.kernels.simd.lanes import LANES
from statecut.kernels.simd.tiles import aligned_zeros, padded

_RUN_UP = 64  # steps from which a lane's neighbour is first guessed; a wrong guess costs a sweep
_AGREEMENT = 1e-10
_FEWEST_SHARED_FRAMES = 6000


class StateSmoother:
    """After `smooth`: `states`, `entropy`, `squares`, `first_squares` and `seen_moments`.

    The frames are padded with independent ones, which nothing measures, and cut into blocks of
    whole lanes. A block is one thread's task, and the first axis of the arrays here.
    """

    def __init__(self, layout: RowLayout, driven: np.ndarray, seen: np.ndarray) -> None:
        size, frames = layout.channels, len(driven)
        self._blocks = blocks = 2 * isqrt(frames // _FEWEST_SHARED_FRAMES) or 1
        self._steps = steps = -(-(frames + layout.lags) // (blocks * LANES))
        self._driven, self._kept = self._padded(driven[:, None]), layout.present
        self._gappy = np.flatnonzero(~seen.all(axis=0))
        real = self._padded(np.ones((frames, 1)))
        unseen = self._padded(~seen[:, self._gappy])
        self._sensing = np.dstack([real - self._driven, 1 - real, real, unseen])
        self._frames, self._channels = seen.shape
        firsts = [first_column(layout, back) for back in range(layout.lags + 1)]
        window = np.r_[layout.bias, np.add.outer(firsts, np.arange(size)).ravel()]
        self._entries = tuple(window[part] for part in np.tril_indices(layout.width))
        self._present = np.tril_indices(size + 1)
        self._factors = [
            (_in_lanes(steps, size, layout.width), _in_lanes(steps, size)) for _ in range(blocks)
        ]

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
        weights = np.dstack([self._padded(posteriors) * self._driven, self._sensing])
        pulls, volumes = self._padded(pulls), np.empty(self._blocks)

        def forward(block: int, steps: int, carry: np.ndarray) -> None:
            terms, factor = (forms, weights[block], pulls[block]), self._factors[block]
            eliminate_states(terms, count, factor, self._steps - steps, carry)
            volumes[block] = np.log(factor[1][-steps:]).sum()

        self._settled(forward, np.diag(np.r_[0, np.full(self._kept - 1, 1 / FIRST_VARIANCE)]), 1)
        unreal = (self._driven.size - self._frames) * size * np.log(FIRST_VARIANCE)
        self.entropy = (self._frames * size * (1 + LOG_TWO_PI) + volumes.sum() - unreal) / 2

        doubled = padded(precisions[:, rows, columns] * (2 - (rows == columns)))
        squares, states = np.empty((*pulls.shape[:2], count)), np.empty_like(pulls)
        sums = _in_lanes(self._blocks, len(own), len(self._present[0]))

        def backward(block: int, steps: int, carry: np.ndarray) -> None:
            sums[block] = 0.0
            summed = self._sensing[block], sums[block]
            scored = doubled, squares[block], states[block]
            window_moments(self._factors[block], steps - 1, carry, summed, scored)

        last = np.diag(np.r_[1, np.full(self._kept - 1, FIRST_VARIANCE)])
        self._ends = self._settled(backward, last, -1)
        self.squares = squares.reshape(-1, count)[: self._frames]
        self.states = states.reshape(-1, size)[: self._frames]
        moments = _symmetric(sums, self._present)[:, 1:, 1:]
        self.first_squares = moments[0].trace()
        self.seen_moments = np.tile(moments[2], (self._channels, 1, 1))
        self.seen_moments[self._gappy] -= moments[3:]

    def statistics(self, posteriors: np.ndarray) -> np.ndarray:
        """Each system's expected S, under new posteriors."""
        weights, unscored = self._padded(posteriors) * self._driven, (np.empty((0, 0)),) * 3
        sums = _in_lanes(self._blocks, posteriors.shape[1], len(self._entries[0]))

        def backward(block: int) -> None:
            carry, summed = self._ends[block].copy(), (weights[block], sums[block])
            window_moments(self._factors[block], self._steps - 1, carry, summed, unscored)

        map_threads(backward, range(self._blocks))
        return _symmetric(sums, self._entries)

    def _padded(self, array: np.ndarray) -> np.ndarray:
        result = np.zeros((self._blocks * self._steps * LANES, array.shape[1]))
        result[: len(array)] = array
        return result.reshape(self._blocks, self._steps * LANES, array.shape[1])

    def _settled(
        self, sweep: Callable[[int, int, np.ndarray], None], origin: np.ndarray, way: int
    ) -> np.ndarray:
        """Sweeps until each lane starts as its neighbour ends, and returns those starts.

        Every sweep makes one more lane exact, so states that never forget only take longer.
        """

        def handed_on() -> np.ndarray:
            by_lane = np.roll(np.concatenate(carry, axis=2), way, axis=2)
            by_lane[:, :, 0 if way > 0 else -1] = origin
            return np.array(np.dsplit(by_lane, self._blocks))

        carry = np.tile(origin[:, :, None], (self._blocks, 1, 1, LANES))
        unsettled = list(range(self._blocks))
        map_threads(lambda block: sweep(block, min(_RUN_UP, self._steps), carry[block]), unsettled)
        starts = due = handed_on()
        for _ in range(self._blocks * LANES):
            carry[unsettled] = starts[unsettled] = due[unsettled]
            map_threads(lambda block: sweep(block, self._steps, carry[block]), unsettled)
            due, scales = handed_on(), np.sqrt(np.maximum(np.einsum("biil->bil", starts), 1))
            agree = np.abs(due - starts) <= _AGREEMENT * scales[:, None] * scales[:, :, None]
            if not (unsettled := np.flatnonzero(~agree.all(axis=(1, 2, 3))).tolist()):
                break
        return starts


def _in_lanes(*shape: int) -> np.ndarray:
    return aligned_zeros(prod(shape), LANES).reshape(*shape, LANES)


def _symmetric(sums: np.ndarray, entries: tuple[np.ndarray, ...]) -> np.ndarray:
    """From (blocks, matrices, entries, lanes)."""
    (rows, columns), size = entries, entries[0].max() + 1
    matrices = np.empty((sums.shape[1], size, size))
    matrices[:, rows, columns] = matrices[:, columns, rows] = sums.sum(axis=(0, 3))
    return matrices
