"""Three classifiers of frames. Each gives every class's log-likelihood, up to a constant."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from statecut.core.record import Record
from statecut.dynamics.behaviours.codebooks import Codebooks, Encoded
from statecut.kernels.dynamics.symbols import SYMBOLS, window_means

_WIDTHS = np.array([5, 15, 45, 135])
_STEP = 4  # frames between those at which the means are classified
_MOST_EXAMPLES = 4000
_LANDMARKS = 160
_LINEAR_SCALE = 0.1  # of the means themselves, beside the kernel's features
_ROWS_AT_ONCE = 4096
_PRIOR_RUNS = 2 * SYMBOLS
_LAGS = 2
_SURPRISE = 10.0  # the most nats that one frame may say against a class


def mean_features(signal: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Around each of these frames, the mean level and roughness of each channel at each width."""
    return window_means(signal, frames, _WIDTHS // 2).reshape(len(frames), -1)


@dataclass(frozen=True)
class KernelLogistic:
    """Logistic regression on running means, and on their Gaussian kernel with some landmarks."""

    landmarks: np.ndarray
    bandwidth: float
    linear: np.ndarray  # (features, classes)
    kernel: np.ndarray  # (landmarks, classes)
    intercepts: np.ndarray

    @classmethod
    def fit(cls, signals: list[np.ndarray], labels: list[np.ndarray]) -> Self:
        codes, starts = np.concatenate(labels), np.cumsum([0, *map(len, labels)])
        count = codes.max() + 1
        frames = [np.flatnonzero(codes == code) for code in range(count)]
        steps = [
            max(min(3, len(own) // 8), len(own) * count // _MOST_EXAMPLES, 1) for own in frames
        ]
        picks = np.sort(np.concatenate([own[::n] for own, n in zip(frames, steps, strict=True)]))
        parts = np.split(picks, np.searchsorted(picks, starts[1:-1]))
        features = np.concatenate(
            [mean_features(signals[n], own - starts[n]) for n, own in enumerate(parts) if len(own)]
        )
        chosen = np.unique(np.linspace(0, len(picks) - 1, _LANDMARKS).astype(int))
        bandwidth = float(2 * features.var(axis=0).sum() + 1e-6)
        similarities = _similarities(features, features[chosen], bandwidth)
        values, vectors = np.linalg.eigh(similarities[chosen].astype(float))
        whitening = vectors / np.sqrt(np.maximum(values, 0) + 1e-3)  # Nyström's features
        both = np.c_[_LINEAR_SCALE * features, similarities @ whitening]
        fit = LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-3).fit(
            both, codes[picks]
        )
        rows = np.c_[fit.coef_, fit.intercept_]
        rows = (np.r_[-rows, rows] / 2 if count == 2 else rows).T
        linear, kernel = np.split(rows[:-1], [features.shape[1]])
        weights = (_LINEAR_SCALE * linear, whitening @ kernel, rows[-1])
        return cls(features[chosen], bandwidth, *(own.astype(np.float32) for own in weights))

    def scores(self, signal: np.ndarray) -> np.ndarray:
        frames = np.arange(0, len(signal) + _STEP, _STEP).clip(max=len(signal) - 1)
        features = mean_features(signal, frames)
        scores = features @ self.linear + self.intercepts
        for start in range(0, len(frames), _ROWS_AT_ONCE):
            own = slice(start, start + _ROWS_AT_ONCE)
            scores[own] += (
                _similarities(features[own], self.landmarks, self.bandwidth) @ self.kernel
            )
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_SURPRISE)
        shares = np.arange(_STEP, dtype=np.float32)[:, None] / _STEP
        between = scores[:, None] + shares * np.diff(scores, axis=0, append=scores[-1:])[:, None]
        return between.reshape(-1, scores.shape[1])[: len(signal)]

    @classmethod
    def restore(cls, state: Record, signals: int) -> Self:
        features = 2 * signals * len(_WIDTHS)
        return cls(
            state.array("landmarks", ("landmarks", features), np.float32),
            state.number("bandwidth", 1e-9),
            state.array("linear", (features, "states"), np.float32),
            state.array("kernel", ("landmarks", "states"), np.float32),
            state.array("intercepts", ("states",), np.float32),
        )


def _similarities(features: np.ndarray, landmarks: np.ndarray, bandwidth: float) -> np.ndarray:
    exponents = features @ (2 / bandwidth * landmarks.T)
    exponents -= (features**2).sum(axis=1, keepdims=True) / bandwidth
    exponents -= (landmarks**2).sum(axis=1) / bandwidth
    return np.exp(exponents, out=exponents)


def symbol_tables(
    codebooks: Codebooks, recordings: list[Encoded], labels: list[np.ndarray]
) -> np.ndarray:
    """Naive Bayes on the runs of symbols, as tables for `Codebooks.look_up`."""
    counts = np.zeros((len(codebooks.streams), max(map(np.max, labels)) + 1, SYMBOLS + 1), "f4")
    for recording, own in zip(recordings, labels, strict=True):
        codebooks.count(recording, own, counts)
    runs = counts[..., :SYMBOLS]
    totals = runs.sum(axis=2, keepdims=True)
    usual = (runs / (totals + 1)).mean(axis=1, keepdims=True) + 0.1 / SYMBOLS
    usual /= usual.sum(axis=2, keepdims=True)
    counts[..., :SYMBOLS] = np.log((runs / usual + _PRIOR_RUNS) / (totals + _PRIOR_RUNS))
    counts[..., SYMBOLS] = 0
    return np.ascontiguousarray(counts.transpose(0, 2, 1))


@dataclass(frozen=True)
class Autoregressions:
    """A linear system for each class. A step with a missing value says nothing."""

    whiteners: np.ndarray  # (classes, 1 + (lags + 1) * signals, signals): from a step to its noise
    log_determinants: np.ndarray

    @classmethod
    def fit(cls, signals: list[np.ndarray], labels: list[np.ndarray]) -> Self:
        steps, codes = np.concatenate([_steps(own) for own in signals]), np.concatenate(labels)
        count, width = codes.max() + 1, signals[0].shape[1]
        codes = np.where(np.isnan(steps).any(axis=1), -1, codes)
        rows = [steps[codes == code].astype(float) for code in range(count)]
        sizes = np.array([len(own) for own in rows])[:, None, None]
        scatters = np.array([own.T @ own for own in rows])
        # Each class is given a few steps like those of all the classes.
        usual = (scatters.sum(axis=0) + 1e-2 * np.eye(steps.shape[1])) / (sizes.sum() + 1)
        moments = (scatters + width * usual) / (sizes + width)
        whiteners = np.linalg.inv(np.linalg.cholesky(moments))[:, -width:].transpose(0, 2, 1)
        diagonals = np.diagonal(whiteners[:, -width:], axis1=1, axis2=2)
        return cls(np.ascontiguousarray(whiteners, np.float32), np.log(diagonals).sum(axis=1))

    def scores(self, signal: np.ndarray) -> np.ndarray:
        scores, whiteners = (
            np.empty((len(signal), len(self.whiteners))),
            np.hstack(list(self.whiteners)),
        )
        for start in range(0, len(signal), _ROWS_AT_ONCE):
            steps = _steps(signal[max(start - _LAGS, 0) : start + _ROWS_AT_ONCE])[
                min(start, _LAGS) :
            ]
            noises = (steps @ whiteners).reshape(len(steps), scores.shape[1], -1)
            squares = np.einsum("tki,tki->tk", noises, noises)
            scores[start : start + _ROWS_AT_ONCE] = self.log_determinants - squares / 2
        return np.nan_to_num(np.maximum(scores - scores.max(axis=1, keepdims=True), -_SURPRISE))

    @classmethod
    def restore(cls, state: Record, signals: int) -> Self:
        shape = "states", 1 + (_LAGS + 1) * signals, signals
        return cls(
            state.array("whiteners", shape, np.float32),
            state.array("log_determinants", ("states",)),
        )


def _steps(signal: np.ndarray) -> np.ndarray:
    """For each frame: 1, the frames before it, and itself."""
    padded = np.pad(signal, ((_LAGS, 0), (0, 0)), constant_values=np.nan)
    lagged = [padded[lag : lag + len(signal)] for lag in range(_LAGS + 1)]
    return np.column_stack([np.ones(len(signal), np.float32), *lagged])
