"""One score from three comparisons: through the lattice, rigid, and under the local warp.

Each is test-normalised, as in speaker verification: an image's wrong classes are its cohort, and a
score counts the standard deviations by which a class stands out from them.
"""

from typing import NamedTuple

import numpy as np

from statecut.lattice.recognition.matching import RigidMatcher, WarpMatcher
from statecut.lattice.recognition.metric import Metric, Templates
from statecut.lattice.recognition.shifts import best_matches, fine_ridges

_USUAL_CLASSES, _MANY_CLASSES = 25, 50
_DECISIVE = (4.5, 6.5)  # the lattice's best score: from where a second opinion fades, to none
_CHANCE_GROWTH = 1 / 8  # the best of fewer wrong classes is lower, by this power of their number
_RIGID_CHANCE = 6.0  # images that are out of register alike match by chance, up to about here


class Weights(NamedTuple):
    lattice: float
    rigid: float
    warp: float


PHOTOGRAPHS, DRAWINGS = Weights(1.0, 0.0, 0.0), Weights(0.05, 0.0, 1.0)
MIXTURES = (
    PHOTOGRAPHS,
    DRAWINGS,
    Weights(1.0, 0.0, 1.0),
    Weights(0.4, 0.0, 1.0),
    Weights(1.0, 1.0, 1.0),
)


class Cohort(NamedTuple):
    """What wrong classes' scores are usually like."""

    spread: float  # in a gallery of `_USUAL_CLASSES`
    growth: float  # fewer classes explain less of one another, so the spread grows by this power
    weight: int  # it counts as this many classes beside an image's own, unless those are many

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        """Each row in standard deviations from the mean of all but its best. NaN is no class."""
        count = np.isfinite(scores[0]).sum()
        others = np.sort(scores, axis=1)[:, : count - 1]
        mean = others.mean(axis=1, keepdims=True)
        weight = self.weight if count < _MANY_CLASSES else 0
        squares = np.square(others - mean).sum(axis=1, keepdims=True)
        squares += weight * (self.spread * (_USUAL_CLASSES / count) ** self.growth) ** 2
        return (scores - mean) / np.sqrt(squares / (count - 2 + weight) + 1e-12)


_LATTICE, _RIGID, _SHIFTED, _WARP = (
    Cohort(0.052, 1 / 3, 120),
    Cohort(0.037, 1 / 6, 16),
    Cohort(0.03, 0, 4),
    Cohort(0.12, 1 / 3, 16),
)


class Scorer(NamedTuple):
    """All that is compared with a described image."""

    metric: Metric
    templates: Templates
    weights: Weights | None  # None gives the lattice's cosines as they are
    rigid: RigidMatcher | None
    warp: WarpMatcher | None

    def scores(
        self, canvases: np.ndarray, described: np.ndarray, absent: np.ndarray | None = None
    ) -> np.ndarray:
        """(images, classes). Each image is scored as if its `absent` class were not enrolled."""
        if self.weights is None:
            return self.metric.cosines(described, self.templates).astype(float)
        return self.mixed([self.weights], canvases, described, absent)[0]

    def mixed(
        self,
        mixtures: list[Weights],
        canvases: np.ndarray,
        described: np.ndarray,
        absent: np.ndarray | None = None,
    ) -> np.ndarray:
        """(mixtures, images, classes). A comparison is made only where it carries weight."""
        # With many classes the cohort alone sets the scale, so the costly lengths are not needed.
        few = len(self.templates.rows) <= _MANY_CLASSES
        cosines = self.metric.cosines(described, self.templates, lengths=few)
        lattice = _LATTICE.standardised(self.templates.without(cosines, absent))
        rigid, shifted, warp = np.zeros((3, *lattice.shape))
        unusual = np.zeros(len(lattice))
        most = Weights(*np.max(mixtures, axis=0))
        chance = min(1, len(self.templates.rows) / _USUAL_CLASSES) ** _CHANCE_GROWTH
        unsure = np.interp(np.nanmax(lattice, axis=1) / chance, _DECISIVE, (1, 0))

        if self.rigid is not None:
            unusual = unsure * self.rigid.unusual_light(canvases)
            if (rows := (unsure > 0) | (most.rigid > 0)).any():
                found = self.rigid.scores(fine_ridges(canvases[rows]))
                found = self.rigid.templates.without(
                    found, absent if absent is None else absent[rows]
                )
                rigid[rows] = _RIGID.standardised(found)
            if (rows := unusual > 0).any():
                found = best_matches(canvases[rows], self.rigid.means)[0]
                found = np.where(np.isnan(lattice[rows]), np.nan, found)
                shifted[rows] = _SHIFTED.standardised(found)
        if self.warp is not None and (rows := (unusual > 0) | (most.warp > 0)).any():
            warp[rows] = self.warp.scores(canvases[rows], lattice[rows], _WARP.standardised)

        beyond_chance = 2 * (rigid - _RIGID_CHANCE).clip(0) * unsure[:, None]
        # A rigid score's square is its log-likelihood ratio, so a mere guess counts for little.
        in_shadow = unusual[:, None] * (0.6 * shifted.clip(0) ** 2 + (warp - lattice) / 2)
        usual_size = np.hypot(1, 2 * unusual[:, None])
        photographic = (lattice + beyond_chance + in_shadow) / usual_size
        totals = np.tensordot(mixtures, [photographic, rigid, warp], 1)
        return totals / np.linalg.norm(mixtures, axis=1)[:, None, None]
