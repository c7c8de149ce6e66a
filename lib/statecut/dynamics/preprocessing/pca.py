"""Principal components of sequences that may have gaps."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from statecut.core.record import Record
from statecut.dynamics.preprocessing.gaussian_gaps import fill_gaps, gaussian_with_gaps
from statecut.dynamics.preprocessing.transformer import (
    SequenceTransformer,
    in_blocks,
)
from statecut.dynamics.sequences import Sequences, as_sequences, varying_channels

_ROUNDING_SHARE = 1e-14  # a component with less of the variance is only rounding error
_UNKNOWN_SHARE = 0.1  # of a component's variance, past which a frame's gaps make it missing


class SequencePCA(SequenceTransformer):
    """Principal component analysis (PCA) of all the frames, with missing values allowed.

    A missing channel is replaced by its expectation given the frame's other channels. A component
    is missing in a frame where that leaves more than a tenth of its variance unknown.

    Parameters
    ----------
    n_components : int or float
        How many to keep or, under 1, the share of the variance that they must hold. Components
        with no variance are never kept.
    standardise : bool
        Whether to give every channel unit variance first, for channels in mixed units.

    Attributes
    ----------
    components_ : array of (components, channels)
    explained_variance_, explained_variance_ratio_ : arrays of (components,)
    mean_, scale_ : arrays of (channels,)

    Examples
    --------
    >>> from statecut.datasets.eye import eye_track
    >>> from statecut.dynamics.preprocessing import SequencePCA
    >>> list(SequencePCA(2).fit_transform(eye_track()))
    ['pc1', 'pc2']
    """

    def __init__(self, n_components: int | float = 0.99, standardise: bool = False) -> None:
        self.n_components = n_components
        self.standardise = standardise

    def inverse_transform(self, sequences: Any) -> Any:
        """Components back to channels, as arrays."""
        check_is_fitted(self)
        given = as_sequences(sequences, allow_missing=True, n_channels=len(self.components_))
        return given.like_input(
            [self.mean_ + scores @ self.components_ * self.scale_ for scores in given.arrays]
        )

    def _fit(self, given: Sequences, items: list[Any]) -> None:
        frames = np.concatenate(given.arrays) if given.several else given.arrays[0]
        mean, covariance = gaussian_with_gaps(frames)
        deviations = np.sqrt(covariance.diagonal())
        varies = varying_channels(np.array([mean, mean + deviations]))
        scale = np.where(varies & self.standardise, deviations, 1.0)
        covariance *= np.outer(varies / scale, varies / scale)
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = np.maximum(variances[::-1], 0), axes.T[::-1]
        if variances[0] == 0:
            raise ValueError("No channel varies, so there are no principal components.")
        shares = variances / variances.sum()
        kept = self._component_count(shares)
        signs = np.sign(axes[np.arange(kept), np.abs(axes[:kept]).argmax(axis=1)])
        self.mean_, self.scale_ = mean, scale
        self.covariance_, self.components_ = covariance, signs[:, None] * axes[:kept]
        self.explained_variance_, self.explained_variance_ratio_ = variances[:kept], shares[:kept]

    def _component_count(self, shares: np.ndarray) -> int:
        wanted = self.n_components
        if isinstance(wanted, Integral) and 1 <= wanted <= len(shares):
            count = int(wanted)
        elif isinstance(wanted, Real) and 0 < wanted <= 1:
            count = int(np.searchsorted(shares.cumsum(), wanted)) + 1
        else:
            raise ValueError(
                f"n_components must be a count from 1 to the {len(shares)} channels, "
                f"or a share of the variance between 0 and 1, not {wanted!r}."
            )
        return min(count, int((shares > _ROUNDING_SHARE).sum()))

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
        return in_blocks(self._scores, frames)

    def _scores(self, frames: np.ndarray) -> np.ndarray:
        centred = frames - self.mean_
        if self.standardise:
            centred /= self.scale_
        scores = centred @ self.components_.T
        for rows, lost, filled, doubt in fill_gaps(centred, self.covariance_):
            loadings = self.components_[:, lost]
            unknown = ((loadings @ doubt) * loadings).sum(axis=1) / self.explained_variance_
            scores[rows] = np.where(unknown > _UNKNOWN_SHARE, np.nan, filled @ self.components_.T)
        return scores

    def _output_names(self, names: list[str]) -> list[str]:
        return [f"pc{k + 1}" for k in range(len(self.components_))]

    def _state(self) -> dict[str, Any]:
        names = ["mean", "scale", "covariance", "components"]
        names += ["explained_variance", "explained_variance_ratio"]
        return super()._state() | {name: getattr(self, f"{name}_") for name in names}

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        positive = np.finfo(float).tiny
        self.mean_ = state.array("mean", ("channels",))
        self.scale_ = state.array("scale", ("channels",), least=positive)
        self.covariance_ = state.array("covariance", ("channels", "channels"))
        self.components_ = state.array("components", ("components", "channels"))
        self.explained_variance_ = state.array(
            "explained_variance", ("components",), least=positive
        )
        self.explained_variance_ratio_ = state.array(
            "explained_variance_ratio", ("components",), least=0
        )

    def _notes(self) -> list[str]:
        return [
            f"The {self.n_features_in_} channels are reduced to {len(self.components_)} principal "
            f"components, with {self.explained_variance_ratio_.sum():.0%} of their variance."
        ]

    def _summary(self) -> dict[str, object]:
        return {
            "components": f"{len(self.components_)}, from {self.n_features_in_} channels",
            "variance kept": f"{self.explained_variance_ratio_.sum():.1%}",
        }
