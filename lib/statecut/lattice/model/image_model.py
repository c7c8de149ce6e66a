"""What the three models of Kurata et al. share: a grid of Gaussians, in the images' units."""

from collections.abc import Callable, Sequence
from math import prod
from numbers import Integral, Real
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.core.validation import check_count
from statecut.lattice.images import Units, check_images, same_size_batches
from statecut.lattice.model.gaussians import Gaussians, count_features
from statecut.lattice.model.training import STOP_REASONS, History

Result = TypeVar("Result")

MOST_STATES = 512  # on one axis
MOST_FEATURES = 2**25  # of one image: 11 million grey pixels, or 4.8 million in colour
LEAST_VARIANCE = 1e-5  # in standard units; under it, rounding costs over 0.01 nats a pixel
BATCH_VALUES = 2**17  # 32 images of 64 × 64: a few milliseconds of work


class ImageModel(Model):
    """`means_` and `covariances_` have no channel axes when the images have one channel.

    Every call reads the fitted attributes afresh, through the checks that a saved file passes, so
    an edit to one either takes effect or raises.
    """

    covariance: str
    variance_floor: float
    means_: np.ndarray
    covariances_: np.ndarray
    n_channels_: int

    def fit(self, images: Any, y: None = None) -> Self:
        raise NotImplementedError

    def score_samples(self, images: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, images: Any, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(images).mean())

    def _first_gaussians(self, states: tuple[int, ...], images: list[np.ndarray]) -> Gaussians:
        if self.covariance not in ("diagonal", "full"):
            raise ValueError(f"covariance must be 'diagonal' or 'full', not {self.covariance!r}.")
        floor = self.variance_floor
        if not isinstance(floor, Real) or not LEAST_VARIANCE <= float(floor) < np.inf:
            raise ValueError(f"variance_floor must be {LEAST_VARIANCE} or more, not {floor!r}.")
        channels = images[0].shape[-1]
        full = self.covariance == "full" and channels > 1
        _check_room([states] + [image.shape[:-1] for image in images], channels, full)
        return Gaussians.standard(states, channels, full)

    def _set_gaussians(self, standard: Gaussians, units: Units) -> None:
        self.n_channels_ = len(units.scale)
        means = standard.means * units.scale + units.centre
        covariances = standard.covariances * _squared(units.scale, standard.full)
        scalar = self.n_channels_ == 1
        self.means_ = means[..., 0] if scalar else means
        self.covariances_ = covariances[..., 0] if scalar else covariances

    def _set_history(self, standard: History, log_jacobian: float) -> None:
        self.history_ = standard._replace(
            objective=standard.objective + log_jacobian, bound=standard.bound + log_jacobian
        )

    @property
    def n_iter_(self) -> int:
        return len(self.history_.beta)

    def _state(self) -> dict[str, Any]:
        return {
            "n_channels": self.n_channels_,
            "means": self.means_,
            "covariances": self.covariances_,
            "history": self.history_._asdict() if hasattr(self, "history_") else None,
        }

    def _restore(self, state: Record) -> None:
        gaussians = read_gaussians(state)
        self._set_gaussians(gaussians, Units.unchanged(gaussians.means.shape[-1]))
        if "history" in state:
            saved = state.part("history")
            objective, bound, beta = (
                saved.array(name, ("iterations",)) for name in ("objective", "bound", "beta")
            )
            if not len(beta):
                saved.refuse("beta", "must not be empty")
            reason = saved.choice("stop_reason", STOP_REASONS)
            self.history_ = History(objective, bound, beta, reason)

    def _attributes(self) -> Record:
        """The fitted attributes as they now stand, to be read like a file."""
        check_is_fitted(self)
        return Record(self._state(), f"This {type(self).__name__}'s ")

    def _gaussians(self) -> Gaussians:
        """The states in the user's units, with a channel axis."""
        return read_gaussians(self._attributes())

    def _summary(self) -> dict[str, object]:
        *states, channels = self._gaussians().means.shape
        summary = {"Gaussians": " × ".join(map(str, states)), "Channels": channels}
        if hasattr(self, "history_"):
            summary["Iterations"] = f"{self.n_iter_} ({self.history_.stop_reason})"
            summary["Training score"] = self.history_.bound[-1]
        return summary


def read_gaussians(state: Record) -> Gaussians:
    channels, shape = state.count("n_channels", 1), np.shape(state.value("means"))
    channel_axis = (channels,) * (channels > 1)
    grid = shape[: len(shape) - len(channel_axis)]
    if not grid or 0 in grid:
        state.refuse("means", f"must hold a grid of states, not the shape {shape}")
    means = state.array("means", grid + channel_axis, least=-1e150, most=1e150)
    full = np.ndim(state.value("covariances")) > means.ndim
    covariances = state.array("covariances", means.shape + channel_axis * full)
    if channels == 1:
        means, covariances = means[..., None], covariances[..., None]
    gaussians = Gaussians(means, covariances)
    if gaussians.variances.min() <= 0:
        state.refuse("covariances", "must be positive definite")
    standard = standardised(gaussians)[0]
    if full and not np.allclose(standard.covariances, standard.covariances.mT):
        state.refuse("covariances", "must be symmetric")
    if not standard.least_variance() > LEAST_VARIANCE**2:
        state.refuse("covariances", "must be positive definite in single precision")
    return gaussians


def standardised(own: Gaussians) -> tuple[Gaussians, Units]:
    """The states in units that give them, taken together, mean 0 and variance 1."""
    grid = tuple(range(own.means.ndim - 1))
    units = Units(own.means.mean(grid), np.sqrt(own.means.var(grid) + own.variances.mean(grid)))
    means = (own.means - units.centre) / units.scale
    return Gaussians(means, own.covariances / _squared(units.scale, own.full)), units


def check_like(gaussians: Gaussians, images: Any) -> list[np.ndarray]:
    """The images, if they have the states' axes and channels."""
    *grid, channels = gaussians.means.shape
    checked = check_images(images, len(grid), channels)
    _check_room([image.shape[:-1] for image in checked], channels, gaussians.full)
    return checked


def _check_room(sizes: list[tuple[int, ...]], channels: int, full: bool) -> None:
    largest, most = max(sizes, key=prod), MOST_FEATURES // count_features(channels, full)
    if prod(largest) > most:
        raise ValueError(
            f"The size {largest} is past the limit of {most:,} pixels or states "
            f"for {channels} channel(s). Reduce it."
        )


def _squared(scale: np.ndarray, full: bool) -> np.ndarray:
    return np.outer(scale, scale) if full else scale**2


def check_states(n_states: Any) -> tuple[int, ...]:
    states = tuple(n_states) if np.iterable(n_states) else ()
    if not states or not all(
        isinstance(n, Integral) and 1 <= int(n) <= MOST_STATES for n in states
    ):
        raise ValueError(
            f"n_states needs a whole number from 1 to {MOST_STATES} for each axis, "
            f"such as (32, 32), not {n_states!r}."
        )
    return tuple(map(int, states))


def check_stopping(max_iter: Any, tol: Any) -> None:
    check_count("max_iter", max_iter)
    if tol is not None and not (isinstance(tol, Real) and float(tol) >= 0):
        raise ValueError(f"tol must be None or a number, at least 0, not {tol!r}.")


def standard_batches(
    images: Sequence[np.ndarray], units: Units, most_values: int = BATCH_VALUES
) -> list[np.ndarray]:
    batches = same_size_batches(images, most_values)
    return [units.standardise([images[i] for i in batch]) for batch in batches]


def map_images(
    function: Callable[[np.ndarray], Sequence[Result] | np.ndarray],
    images: Sequence[np.ndarray],
    units: Units,
    most_values: int = BATCH_VALUES,
) -> list[Result]:
    """Call `function` on standardised batches of one size, on every core: a result an image."""
    batches = list(same_size_batches(images, most_values))
    found = map_threads(lambda own: function(units.standardise([images[i] for i in own])), batches)
    by_image = {
        index: result
        for batch, results in zip(batches, found, strict=True)
        for index, result in zip(batch, results, strict=True)
    }
    return [by_image[index] for index in range(len(images))]
