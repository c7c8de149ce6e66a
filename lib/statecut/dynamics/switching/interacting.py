"""Filtering a hidden state that switches between systems."""

import numpy as np

from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.systems import unwhitened
from statecut.kernels.dynamics.interacting import interacting_filter
from statecut.kernels.simd.lanes import LANES

FIRST_VARIANCE = 10.0  # of the standard states that come before any dynamics

_FRAMES_AT_ONCE = 2000  # Ctrl-C takes effect between these
_LEAST_TRANSITION = 1e-100  # so that a system that cannot be reached still has a mixture


class InteractingFilter:
    """The interacting multiple-model filter: a Gaussian over the latest states for each system."""

    def __init__(
        self,
        whiteners: np.ndarray,
        H: np.ndarray,
        noise: np.ndarray,
        automaton: Automaton,
        weight: float,
    ) -> None:
        both, roots = unwhitened(whiteners)
        arriving = np.maximum(automaton.transitions, _LEAST_TRANSITION).T
        parts = arriving, both[:, :, :-1], both[:, :, -1], roots @ roots.mT
        self._model = *map(_in_lanes, parts), H, noise
        self._weight, self._initial = weight, automaton.initial
        self.restart()

    def restart(self, past: np.ndarray | None = None) -> None:
        """From a vague state, or from `past` states, oldest first, with NaN where unknown."""
        _, whole, room = self._model[1].shape
        known = np.full(whole, np.nan) if past is None else past[::-1].ravel()
        covariance = np.diag(FIRST_VARIANCE * np.isnan(known))
        each = (part[..., None].repeat(room, -1) for part in (np.nan_to_num(known), covariance))
        self._belief = self._initial.copy(), *each

    def advance(self, frames: np.ndarray) -> np.ndarray:
        parts = [
            interacting_filter(
                self._model, frames[at : at + _FRAMES_AT_ONCE], self._weight, self._belief
            )
            for at in range(0, len(frames), _FRAMES_AT_ONCE)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def draw_past(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each label, the latest states, oldest first: (labels, lags, dimensions)."""
        _, means, covariances = self._belief
        past = np.empty((len(labels), len(means)))
        for k in np.unique(labels):
            lower, own = covariances[:, :, k], labels == k
            covariance = np.tril(lower) + np.tril(lower, -1).T
            past[own] = rng.multivariate_normal(means[:, k], covariance, own.sum(), "ignore")
        return past.reshape(len(labels), -1, len(self._model[1]))[:, ::-1]


def _in_lanes(array: np.ndarray) -> np.ndarray:
    """With the systems last, and copies of the last one to fill the lanes."""
    count = len(array)
    filled = array[np.minimum(np.arange(count + -count % LANES), count - 1)]
    return np.ascontiguousarray(np.moveaxis(filled, 0, -1))
