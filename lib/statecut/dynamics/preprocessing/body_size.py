"""An animal's size in one recording, whatever it happened to do there.

A posture stretches some distances between points and shortens others, while size scales them all.
So log size is the generalised least-squares mean of the log distances, under the covariance that
they have within recordings.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from statecut.core.record import Record
from statecut.kernels.dynamics.tracks import pair_distances

_SAMPLE_FRAMES = 1000
_MOST_PAIRS = 120
_FARTHEST = np.log(2)  # from a distance's median: beyond it, one of the points is a false one
_SELDOM = 0.1  # of the frames that show the pair that is seen most
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True)
class BodySize:
    usual: float  # the training animals' radius, and the answer where no pair is seen
    pairs: np.ndarray  # (pairs, 2) of point numbers
    means: np.ndarray  # of their log distances, at the usual size
    covariance: np.ndarray

    @classmethod
    def fit(cls, tracks: list[np.ndarray], anchors: np.ndarray, usual: float) -> Self:
        """From recordings of (points, dimensions, frames)."""
        pairs = anchors[np.column_stack(np.triu_indices(len(anchors), 1))]
        pairs = pairs[:: len(pairs) // (_MOST_PAIRS + 1) + 1]
        tables = [_log_distances(points, pairs) for points in tracks]
        means = pd.DataFrame([table.mean() for table in tables]).mean().to_numpy()
        seen = np.isfinite(means)
        within = pd.concat([table - table.mean() for table in tables]).loc[:, seen]
        variances, axes = np.linalg.eigh(within.cov().fillna(0))  # of gappy pairs, so not definite
        covariance = (axes * variances.clip(_LEAST_VARIANCE)) @ axes.T
        # Shrunk, so that an animal of another build is not judged by a fine difference of two.
        return cls(usual, pairs[seen], means[seen], covariance + np.diag(covariance.diagonal()))

    def of(self, points: np.ndarray) -> float:
        table = _log_distances(points, self.pairs)
        counts = table.count().to_numpy()
        seen = counts > _SELDOM * counts.max(initial=0)
        if not seen.any():
            return self.usual
        weights = np.linalg.lstsq(self.covariance[np.ix_(seen, seen)], np.ones(seen.sum()))[0]
        apart = (table.mean().to_numpy() - self.means)[seen]
        return self.usual * float(np.exp(weights @ apart / weights.sum()))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"n_pairs": len(self.pairs)}

    @classmethod
    def restored(cls, saved: Record, points: int) -> Self:
        count = saved.count("n_pairs", 0)
        covariance = saved.array("covariance", (count, count))
        if count and np.linalg.eigvalsh(covariance + covariance.T)[0] <= 0:
            saved.refuse("covariance", "must be positive definite")
        return cls(
            saved.number("usual", least=np.finfo(float).tiny),
            saved.array("pairs", (count, 2), np.int64, 0, points - 1),
            saved.array("means", (count,)),
            covariance,
        )


def _log_distances(points: np.ndarray, pairs: np.ndarray) -> pd.DataFrame:
    """(some frames, pairs). Points on one spot are a tracker's zeros, and give NaN."""
    some = np.ascontiguousarray(points[:, :, :: points.shape[2] // _SAMPLE_FRAMES + 1])
    distances = np.empty((len(pairs), some.shape[2]))
    pair_distances(some, np.ascontiguousarray(pairs), distances)
    logs = np.log(np.where(distances > 0, distances, np.nan)).T
    medians = pd.DataFrame(logs).median().to_numpy()
    return pd.DataFrame(logs.clip(medians - _FARTHEST, medians + _FARTHEST))
