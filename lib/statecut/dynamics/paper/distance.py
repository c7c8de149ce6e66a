"""The symmetric Kullback-Leibler distance of section 3.2, from sufficient statistics.

A Gaussian log-likelihood is linear in the sums of z zᵀ. So each cluster keeps those sums for its
frames (`moments`) and its system's coefficients (`weights`), and a divergence is their product.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statecut.kernels.dynamics.paper_clustering import (
    distances_from,
    initial_state_weights,
    step_weights,
)
from statecut.kernels.dynamics.rows import row_layout

Identifier = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Floors(NamedTuple):
    """What keeps covariances from a few frames invertible. The paper does not say."""

    variance: float  # the least eigenvalue of Q and of V_init
    spread: np.ndarray  # joins the scatter of the first frames, of which there may be only one


class Clusters:
    """Sets of intervals, each with its system. Uses up `statistics`, which has an S an interval.

    `first_rows` holds the z of each interval's first frame. Equation 2 scores that frame by the
    initial state, and the later ones by F, g and Q. Without `floors`, every frame is a step with
    Q = I.
    """

    def __init__(
        self,
        statistics: np.ndarray,
        first_rows: np.ndarray,
        identify: Identifier,
        floors: Floors | None,
    ) -> None:
        self._statistics, self._identify, self._floors = statistics, identify, floors
        one = row_layout(statistics.shape[1] // 2, 1).bias
        rows, columns = np.tril_indices(statistics.shape[1])
        self._step_cells, self._frames = len(rows), statistics[:, one, one]
        moments = statistics[:, rows, columns]
        if floors is not None:
            firsts = first_rows[:, rows] * first_rows[:, columns]
            moments -= firsts
            moments = np.hstack([moments, firsts[:, columns >= one]])
        self._moments = np.ascontiguousarray(moments)
        self._weights = np.empty_like(self._moments)

    def __len__(self) -> int:
        return len(self._statistics)

    def identify(self, cluster: int) -> None:
        """Figure 3's Identify: F, g, Q, x_init and V_init from the cluster's intervals."""
        own, cells, weights = self._statistics[cluster], self._step_cells, self._weights[cluster]
        floors = self._floors
        floor = 1.0 if floors is None else floors.variance
        step_weights(own, *self._identify(own), floors is None, floor, weights[:cells])
        if floors is not None:
            firsts = self._moments[cluster, cells:]
            initial_state_weights(firsts, floors.spread, floor, weights[cells:])

    def merge(self, gone: int, kept: int) -> None:
        """Figure 3's MergeIntervals: the union of the two sets."""
        self._statistics[kept] += self._statistics[gone]
        self._moments[kept] += self._moments[gone]
        self.identify(kept)

    def distances(self, cluster: int, others: np.ndarray) -> np.ndarray:
        """Figure 3's CalcDistance, in nats a frame."""
        return distances_from(self._moments, self._weights, self._frames, cluster, others)
