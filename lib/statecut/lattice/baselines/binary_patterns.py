"""A classical baseline with no alignment: histograms of local binary patterns (Ahonen et al.)."""

from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import ClassifierMixin
from sklearn.metrics import euclidean_distances

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.lattice.features import GreyCanvas

# A wide ring and few blocks tolerate misplaced faces far better than the usual 1 and 8.
_RADIUS, _BLOCKS, _NEIGHBOURS = 3, 3, 8


class BinaryPatterns(GreyCanvas):
    """Local binary pattern histograms (LBPH; Ahonen et al.) of any photographs.

    A row holds the square roots of the patterns' shares in each of 3 × 3 blocks.

    Parameters
    ----------
    side : int
        The side of the square to which each photograph is first resized.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.lattice.baselines.binary_patterns import BinaryPatterns
    >>> BinaryPatterns().transform([np.eye(20)]).shape
    (1, 2304)
    """

    def _convert(self, canvases: np.ndarray) -> np.ndarray:
        grey = canvases[:, 0]
        patterns = np.zeros(grey.shape, int)
        for bit, angle in enumerate(np.arange(_NEIGHBOURS) * 2 * np.pi / _NEIGHBOURS):
            down, across = (
                ndimage.shift(np.eye(side), (_RADIUS * share, 0), order=1, mode="nearest")
                for side, share in zip(
                    grey.shape[1:], np.round([np.sin(angle), np.cos(angle)], 9), strict=True
                )
            )
            shifted = down @ grey @ across.T
            patterns += (shifted >= grey - 1e-6) << bit
        inner = patterns[:, _RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
        block = np.arange(inner.shape[1]) * _BLOCKS // inner.shape[1]
        bins = inner + ((block[:, None] * _BLOCKS + block) << _NEIGHBOURS)
        counts = [np.bincount(own.ravel(), minlength=_BLOCKS**2 << _NEIGHBOURS) for own in bins]
        return np.sqrt(np.divide(counts, bins[0].size))


class BinaryPatternRecogniser(ClassifierMixin, Model):
    """Nearest neighbour among local binary pattern histograms (LBPH), by Hellinger distance.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `class_scores`.
    histograms_, columns_ : ndarray
        Each training image's `BinaryPatterns`, and the column of its class.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.lattice.baselines.binary_patterns import BinaryPatternRecogniser
    >>> down, across = np.indices((20, 20))
    >>> recogniser = BinaryPatternRecogniser().fit([down, across], ["down", "across"])
    >>> recogniser.predict([across**2]).tolist()
    ['across']
    """

    def fit(self, images: Any, labels: Any) -> Self:
        histograms = BinaryPatterns().transform(images)
        if np.shape(labels) != (len(histograms),):
            raise ValueError(
                f"{len(histograms)} images need as many labels, not the shape {np.shape(labels)}."
            )
        self.histograms_ = histograms
        self.classes_, self.columns_ = np.unique(labels, return_inverse=True)
        return self

    def class_scores(self, images: Any) -> np.ndarray:
        """(images, classes): minus the distance to each class's nearest training image."""
        self._check_fitted()
        distances = euclidean_distances(self.histograms_, BinaryPatterns().transform(images))
        nearest = np.full((len(self.classes_), distances.shape[1]), np.inf)
        np.minimum.at(nearest, self.columns_, distances)
        return -nearest.T

    def predict(self, images: Any) -> np.ndarray:
        nearest = self.class_scores(images).argmax(axis=1)
        return self.classes_[nearest]

    def _state(self) -> dict[str, Any]:
        return {"histograms": self.histograms_, "classes": self.classes_, "columns": self.columns_}

    def _restore(self, state: Record) -> None:
        self.histograms_ = state.array("histograms", ("images", _BLOCKS**2 << _NEIGHBOURS), least=0)
        self.classes_ = state.array("classes", (None,), None)
        self.columns_ = state.array("columns", ("images",), np.int64)
        if not np.array_equal(np.unique(self.columns_), np.arange(max(1, len(self.classes_)))):
            state.refuse("columns", "must number each of the classes")
