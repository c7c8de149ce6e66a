"""How to compare two lattices of state means: by a covariance that all classes share.

The paper's states are independent given the alignment, but a turn of the head or a lamp moves
hundreds of them at once. We learn those joint movements from the differences within classes, and
discount them. This is the within-class covariance normalisation of speaker recognition.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from statecut.core.threads import map_threads
from statecut.lattice.features import mirrored

_NOISE = 2e-4  # variance added in every direction, as a share of the total within classes
_ASYMMETRY = 0.4  # under mirror symmetry, what is left of a difference between left and right
_RIDGE = 0.5  # on the cosines between classes
_LARGEST_COHORT = 1000  # classes that are scored against one another
_ROWS_AT_ONCE = 256  # of a product: a thread's task, or a step that skips a triangle's zeros


class Templates(NamedTuple):
    """A row for each class, whose product with a vector of unit length is the class's score.

    A score starts as the cosine with the class's mean. What other classes explain as well is then
    taken out, by ridge regression.
    """

    rows: np.ndarray
    precisions: list[np.ndarray]  # the regression's inverse matrix, for each cohort of classes

    @classmethod
    def of(cls, vectors: np.ndarray, duals: np.ndarray | None = None) -> "Templates":
        """`duals` are the vectors times the metric's precision matrix, if it has one."""
        duals = vectors if duals is None else duals
        lengths = _length(vectors, np.vecdot(vectors, duals))
        rows, precisions = [], []
        for cohort in np.array_split(np.arange(len(duals)), -(-len(duals) // _LARGEST_COHORT)):
            own = slice(cohort[0], cohort[-1] + 1)
            cosines = _product(duals[own], vectors[own].T) / (lengths[own] * lengths[own].T)
            cosines[np.diag_indices_from(cosines)] += _RIDGE
            precisions.append(np.linalg.inv(cosines))
            rows.append(_product(precisions[-1] / lengths[own].T, duals[own]))
        return cls(np.concatenate(rows), precisions)

    def without(self, scores: np.ndarray, absent: np.ndarray | None) -> np.ndarray:
        """Each row as the regression would give it without its `absent` class, which gets NaN."""
        scores = scores.astype(float)
        starts = np.cumsum([0, *map(len, self.precisions)])
        for row, column in zip(scores, () if absent is None else absent, strict=False):
            cohort = np.searchsorted(starts, column, side="right") - 1
            first, stop = starts[cohort : cohort + 2]
            own = self.precisions[cohort][column - first]
            row[first:stop] -= own * row[column] / own[column - first]
            row[column] = np.nan
        return scores


class Metric(NamedTuple):
    """Descriptions become vectors, and the precision of each block of a vector is I - NᵀN."""

    centre: np.ndarray  # (*states, channels)
    weights: np.ndarray  # (*states, 1)
    mirror: bool
    nuisances: list[np.ndarray]  # N of each block, (directions, length)

    @classmethod
    def learn(
        cls, descriptions: np.ndarray, classes: np.ndarray, mirror: bool, whiten: bool
    ) -> "Metric":
        """From descriptions (n, *states, channels), whose classes are numbered from 0."""
        means = class_means(descriptions, classes)
        residuals = descriptions - means[classes]
        centre = means.mean(axis=0)
        weights = np.ones((*centre.shape[:-1], 1), np.float32)
        if not whiten or not residuals.any():
            return cls(centre, weights, mirror, [])
        within = np.einsum("nijc,nijc->ij", residuals, residuals) / len(residuals)
        between = means.var(axis=0).sum(axis=-1)
        if mirror:
            within, between = within + within[:, ::-1], between + between[:, ::-1]
        weights[..., 0] = _state_weights(within, between)
        metric = cls(centre, weights, mirror, [])
        return metric._replace(nuisances=map_threads(_nuisance, metric._blocks(residuals)))

    def vectors(self, descriptions: np.ndarray) -> np.ndarray:
        return np.hstack(self._blocks(descriptions - self.centre))

    def _blocks(self, differences: np.ndarray) -> list[np.ndarray]:
        """Mirrored training copies would only make the even and odd parts uncorrelated."""
        blocks = [differences * self.weights]
        if self.mirror:
            half = differences.shape[2] // 2
            left, right = blocks[0][:, :, :half], mirrored(blocks[0][:, :, half:])
            blocks = [left + right, _ASYMMETRY * (left - right)]
        return [block.reshape(len(block), -1) for block in blocks]

    def templates(self, means: np.ndarray) -> Templates:
        vectors = self.vectors(means)
        if not self.nuisances:
            return Templates.of(vectors)
        blocks = list(zip(np.hsplit(vectors, len(self.nuisances)), self.nuisances, strict=True))
        explained = np.hstack(map_threads(lambda b: b[0] @ b[1].T @ b[1], blocks))
        return Templates.of(vectors, vectors - explained)

    def cosines(
        self, descriptions: np.ndarray, templates: Templates, lengths: bool = True
    ) -> np.ndarray:
        """Without the descriptions' `lengths`, which are most of the work, each row is scaled."""
        vectors = self.vectors(descriptions)
        squares = np.vecdot(vectors, vectors)
        blocks = np.hsplit(vectors, 1 + self.mirror) if lengths else []
        for block, nuisance in zip(blocks, self.nuisances, strict=False):
            squares -= np.square(block @ nuisance.T).sum(axis=1)
        return vectors @ templates.rows.T / _length(vectors, squares)


def class_means(descriptions: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.array([descriptions[classes == c].mean(axis=0) for c in range(classes.max() + 1)])


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """On every core, in pieces that do not depend on how many there are."""
    out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    pieces = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(left), _ROWS_AT_ONCE)]
    map_threads(lambda rows: np.matmul(left[rows], right, out=out[rows]), pieces)
    return out


def _length(vectors: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Mahalanobis lengths as a column, from squares that rounding may have left negative."""
    return np.sqrt(np.maximum(squares, 1e-6 * np.vecdot(vectors, vectors)) + 1e-8)[:, None]


def _state_weights(within: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Trust a state that is steady within classes and differs between them: clutter is neither."""
    within = within + 0.1 * within.mean() + 1e-9
    weights = np.sqrt(between + 1e-9) / within
    return weights / weights.mean()


def _nuisance(residuals: np.ndarray) -> np.ndarray:
    """N such that (RᵀR + λI)⁻¹ is proportional to I - NᵀN, by Woodbury's identity."""
    gram = residuals @ residuals.T
    gram[np.diag_indices_from(gram)] += _NOISE * np.trace(gram) + 1e-6
    # SciPy's triangular solve would hold the GIL throughout; a product with the inverse does not.
    inverse, _ = linalg.lapack.strtri(linalg.cholesky(gram.T, overwrite_a=True), overwrite_c=True)
    nuisance = np.empty_like(residuals)
    for stop in range(_ROWS_AT_ONCE, len(gram) + _ROWS_AT_ONCE, _ROWS_AT_ONCE):
        rows = slice(stop - _ROWS_AT_ONCE, stop)
        np.matmul(inverse.T[rows, :stop], residuals[:stop], out=nuisance[rows])
    return nuisance
