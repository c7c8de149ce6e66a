"""Keypoint alignment and PCA, as scikit-learn transformers of one sequence or a list of them."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.dynamics.preprocessing.gaussian_gaps import fill_gaps, gaussian_with_gaps
from statecut.dynamics.preprocessing.keypoints import (
    align,
    find_keypoints,
    mean_shape,
    realign,
    shape_covariance,
)
from statecut.dynamics.sequences import as_sequences, varying_channels

_BLOCK_FRAMES = 4096  # keeps temporary arrays in the cache
_ROUNDING_SHARE = 1e-14  # a component with less of the variance is only rounding error
_UNKNOWN_SHARE = 0.1  # of a component's variance, past which a frame's gaps make it missing


class _SequenceTransformer(TransformerMixin, Model):
    """A DataFrame in gives a DataFrame out, with its index; a list in gives a list out."""

    def fit(self, sequences: Any, y: object = None) -> Self:
        given = as_sequences(sequences, allow_missing=True)
        self._fit(np.concatenate(given.arrays) if given.several else given.arrays[0], given.names)
        self.n_features_in_, self.channel_names_ = given.n_channels, given.names
        return self

    def transform(self, sequences: Any) -> Any:
        check_is_fitted(self)
        given = as_sequences(
            sequences, allow_missing=True, n_channels=self.n_features_in_, names=self.channel_names_
        )
        results = []
        for item, array in zip(
            sequences if given.several else [sequences], given.arrays, strict=True
        ):
            blocks = np.split(array, range(_BLOCK_FRAMES, len(array), _BLOCK_FRAMES))
            result = np.concatenate([self._transform(block) for block in blocks])
            if isinstance(item, pd.DataFrame | pd.Series):
                result = pd.DataFrame(result, item.index, self._output_names(given.names))
            results.append(result)
        return given.like_input(results)

    def _fit(self, frames: np.ndarray, names: list[str] | None) -> None:
        raise NotImplementedError

    def _transform(self, frames: np.ndarray) -> Any:
        raise NotImplementedError

    def _output_names(self, names: list[str] | None) -> list[str] | None:
        return names


class KeypointAligner(_SequenceTransformer):
    """Removes each frame's position, rotation and size, which leaves the change of shape.

    Parameters
    ----------
    anchors : the points, by name or number, that are brought as near as possible to their mean
        shape. None means all. Two anchors in the plane are laid along the x axis.
    scale : whether size is removed. Either way the result keeps the data's units.
    dimensions : 2 or 3. None takes it from the channels' names, and 2 where there are none.

    Named channels are paired by their names (nose_x and nose_y, x_12 and y_12), and the others pass
    through. Unnamed ones are x, y, x, y, ... A frame with too few anchors becomes missing.
    """

    def __init__(
        self,
        anchors: Sequence[str | int] | None = None,
        scale: bool = True,
        dimensions: int | None = None,
    ) -> None:
        self.anchors = anchors
        self.scale = scale
        self.dimensions = dimensions

    def _fit(self, frames: np.ndarray, names: list[str] | None) -> None:
        points = self._points(frames.shape[1], names)
        channels = np.array(list(points.values()))
        anchors = self._anchor_numbers(list(points), channels.shape[1])
        shapes = frames[:, channels[anchors]]
        template = mean_shape(shapes)
        self.shape_covariance_ = shape_covariance(shapes, template, self.scale)
        self.point_names_, self.point_channels_ = list(points), channels
        self.anchors_, self.template_ = anchors, template

    def _transform(self, frames: np.ndarray) -> np.ndarray:
        points = frames[:, self.point_channels_]
        aligned = align(points, points[:, self.anchors_], self.template_, self.scale)
        shape = self.template_, self.shape_covariance_
        aligned = realign(aligned, self.anchors_, *shape, self.scale)
        if self.template_.shape == (2, 2):  # constant, not rounding noise for a model to magnify
            fixed = slice(0 if self.scale else 1, 2)
            lost = np.isnan(aligned[:, self.anchors_, fixed])
            aligned[:, self.anchors_, fixed] = np.where(lost, np.nan, self.template_[:, fixed])
        result = frames.copy()
        result[:, self.point_channels_] = aligned
        return result

    def _points(self, n_channels: int, names: list[str] | None) -> dict[str, list[int]]:
        if self.dimensions not in (None, 2, 3):
            raise ValueError(f"dimensions must be 2, 3 or None, not {self.dimensions!r}.")
        if names is None:
            size = self.dimensions or 2
            if n_channels % size:
                raise ValueError(f"{n_channels} channels are not points of {size} coordinates.")
            return {str(k): [*range(size * k, size * (k + 1))] for k in range(n_channels // size)}
        points = find_keypoints(names)
        size = self.dimensions or min(map(len, points.values()), default=2)
        points = {name: axes[:size] for name, axes in points.items() if len(axes) >= size}
        if not points:
            raise ValueError(
                f"No channels are named as coordinates, like nose_x and nose_y: {names[:8]}."
            )
        return points

    def _anchor_numbers(self, points: list[str], dimensions: int) -> np.ndarray:
        numbers = []
        given = self.anchors.split(",") if isinstance(self.anchors, str) else self.anchors
        for anchor in points if given is None else given:
            if anchor in points:
                numbers.append(points.index(str(anchor)))
            elif anchor in range(len(points)):
                numbers.append(int(anchor))
            else:
                raise ValueError(f"The anchor {anchor!r} is not among the points: {points}.")
        if len(set(numbers)) < max(dimensions, len(numbers)):
            raise ValueError(f"Alignment needs {dimensions} or more anchors, all different.")
        return np.array(numbers)

    def _summary(self) -> dict[str, object]:
        return {
            "points": f"{len(self.point_names_)}, in {self.template_.shape[1]} dimensions",
            "anchors": ", ".join(self.point_names_[anchor] for anchor in self.anchors_),
        }


class SequencePCA(_SequenceTransformer):
    """Principal components of all the frames, with missing values allowed.

    Parameters
    ----------
    n_components : how many to keep or, under 1, the share of the variance that they must hold.
        Components with no variance are never kept.
    standardise : whether to give every channel unit variance first, for channels in mixed units.

    A missing channel is replaced by its expectation given the frame's other channels. A component
    is missing in a frame where that leaves more than a tenth of its variance unknown.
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

    def _fit(self, frames: np.ndarray, names: list[str] | None) -> None:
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

    def _transform(self, frames: np.ndarray) -> np.ndarray:
        centred = frames - self.mean_
        if self.standardise:
            centred /= self.scale_
        scores = centred @ self.components_.T
        for rows, lost, filled, doubt in fill_gaps(centred, self.covariance_):
            loadings = self.components_[:, lost]
            unknown = ((loadings @ doubt) * loadings).sum(axis=1) / self.explained_variance_
            scores[rows] = np.where(unknown > _UNKNOWN_SHARE, np.nan, filled @ self.components_.T)
        return scores

    def _output_names(self, names: list[str] | None) -> list[str]:
        return [f"pc{k + 1}" for k in range(len(self.components_))]

    def _summary(self) -> dict[str, object]:
        return {
            "components": f"{len(self.components_)}, from {self.n_features_in_} channels",
            "variance kept": f"{self.explained_variance_ratio_.sum():.1%}",
        }
