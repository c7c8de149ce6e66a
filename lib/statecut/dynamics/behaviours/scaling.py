"""From the user's channels to standard signals, and from long recordings to excerpts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from statecut.core.record import Record

_MOST_SIGNALS = 32  # more channels than this become as many principal components
_FARTHEST = 6.0  # standard deviations
_FRAMES_TO_MEASURE = 20_000
_ROWS_AT_ONCE = 2048
_EXCERPTS = 64
_QUIETEST, _STRUCTURED = 0.25, 0.4


@dataclass(frozen=True)
class Scaling:
    """Each channel is centred, scaled and clipped. A few wild values change nothing."""

    centre: np.ndarray
    scale: np.ndarray
    components: np.ndarray | None  # (channels, signals)

    @classmethod
    def fit(cls, arrays: list[np.ndarray], quieten_noise: bool = False) -> Self:
        """`quieten_noise` shrinks the channels that are steady white noise, beside the others."""
        total = sum(map(len, arrays))
        picks = np.random.default_rng(0).random(total) * total < _FRAMES_TO_MEASURE
        parts = np.split(picks, np.cumsum([len(array) for array in arrays[:-1]], dtype=int))
        sample = np.concatenate([array[own] for array, own in zip(arrays, parts, strict=True)])
        centre, scale = np.array([_centre_and_scale(column) for column in sample.T]).T
        plain = cls(centre, scale, None)
        if quieten_noise and len(centre) > 1:
            signal = plain(np.concatenate(excerpts(arrays, _FRAMES_TO_MEASURE)))
            loudness = _QUIETEST + (1 - _QUIETEST) * _structure(signal)
            scale = scale * loudness.max() / loudness
            plain = cls(centre, scale, None)
        if len(centre) <= _MOST_SIGNALS:
            return plain
        standard = np.nan_to_num(plain(sample))
        axes = np.linalg.eigh(standard.T @ standard)[1][:, : -_MOST_SIGNALS - 1 : -1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(_MOST_SIGNALS)])
        return cls(centre, scale, axes * np.sqrt(_MOST_SIGNALS / len(centre)))

    @classmethod
    def restore(cls, state: Record) -> Self:
        projected = "components" in state
        return cls(
            state.array("centre", ("channels",)),
            state.array("scale", ("channels",), least=np.finfo(float).tiny),
            state.array("components", ("channels", None), least=-1, most=1) if projected else None,
        )

    @property
    def n_signals(self) -> int:
        return len(self.centre) if self.components is None else self.components.shape[1]

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        standard = np.empty(frames.shape, np.float32)
        for start in range(0, len(frames), _ROWS_AT_ONCE):
            own = slice(start, start + _ROWS_AT_ONCE)
            with np.errstate(over="ignore"):
                standard[own] = (frames[own] - self.centre) / self.scale
        np.clip(standard, -_FARTHEST, _FARTHEST, out=standard)
        if self.components is None:
            return standard
        lost = np.isnan(standard)
        share = 1 - lost.mean(axis=1, keepdims=True, dtype=np.float32)
        standard[lost] = 0
        return standard @ self.components.astype(np.float32) / np.where(share > 0, share, np.nan)


def _structure(signal: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far each channel, or its size, is correlated with its recent past."""
    values = np.nan_to_num(signal)
    both = np.hstack([values, np.nan_to_num(np.abs(signal) - np.abs(values).mean(axis=0))])
    products = np.array(
        [np.einsum("tc,tc->c", both[lag:], both[: -lag or None]) for lag in range(9)]
    )
    sizes = np.sqrt(((products[1:] / (products[0] + 1e-9)) ** 2).sum(axis=0))
    return (sizes.reshape(2, -1).max(axis=0) / _STRUCTURED).clip(max=1)


def _centre_and_scale(column: np.ndarray) -> tuple[float, float]:
    """The mean and deviation once the outer 1% is pulled in. A constant has the scale 1."""
    values = np.sort(column[~np.isnan(column)])
    if not len(values):
        return 0.0, 1.0
    outer = len(values) // 100
    for own in (values.clip(values[outer], values[-1 - outer]), values):
        if own[-1] - own[0] > 1e-14 * abs(own[0]):
            reach = np.abs(own).max()
            return reach * (own / reach).mean(), reach * (own / reach).std()
    return values[0], max(1.0, abs(values[0]))


def excerpts(arrays: list[np.ndarray], most: int) -> list[np.ndarray]:
    """The arrays, or if they are too long, evenly spread excerpts of `most` frames in all."""
    ends = np.cumsum([len(array) for array in arrays])
    if ends[-1] <= most:
        return arrays
    length, parts = most // _EXCERPTS, []
    for start in np.linspace(0, ends[-1] - length, _EXCERPTS).astype(int):
        first, last = np.searchsorted(ends, [start, start + length - 1], side="right")
        for array, end in zip(arrays[first : last + 1], ends[first : last + 1], strict=True):
            offset = start - end + len(array)
            parts.append(array[max(offset, 0) : offset + length])
    return parts
