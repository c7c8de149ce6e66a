"""The rows that the clustering sees: complete, few enough, narrow enough, and whitened."""

from dataclasses import dataclass

import numpy as np

from statecut.dynamics.prior import whitening

_MOST_CHANNELS = 24  # beyond this, the leading principal components stand in
_SHORT_GAP = 2
_STRETCHES = 48


@dataclass(frozen=True)
class Sample:
    """Rows with one lag, in coordinates where a single fit to all of them is standard normal."""

    rows: np.ndarray
    frames: np.ndarray  # each row's frame in the joined sequences
    bounds: np.ndarray  # rows[bounds[i]:bounds[i + 1]] follow one another in time
    channels: int


def usable_frames(frames: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames, reduced until most are complete, and whether each makes a row with the last.

    Where gaps are everywhere, the short ones are bridged, and then the gappiest channels go.
    """

    def rows_of(missing: np.ndarray) -> np.ndarray:
        lacking = missing.any(axis=1)
        return (ages > 0) & ~lacking & ~np.roll(lacking, 1)

    missing = np.isnan(frames)
    enough = 0.6 * np.count_nonzero(rows_of(missing.all(axis=1, keepdims=True)))
    if np.count_nonzero(rows_of(missing)) <= max(enough, 0.3 * len(frames)):
        frames = np.column_stack([_bridged(channel) for channel in frames.T])
        missing = np.isnan(frames)
        fullest = np.argsort(missing.sum(axis=0), kind="stable")
        lacking = np.logical_or.accumulate(missing[:, fullest], axis=1)
        rows = np.count_nonzero(~(lacking[1:] | lacking[:-1]) & (ages[1:, None] > 0), axis=0)
        frames = frames[:, np.sort(fullest[: max(1, np.count_nonzero(rows >= enough))])]
        missing = np.isnan(frames)
    usable = rows_of(missing)
    if frames.shape[1] > _MOST_CHANNELS and usable.any():
        complete = frames[np.flatnonzero(usable)[:: len(frames) // 20_000 + 1]]
        frames = frames @ np.linalg.eigh(complete.T @ complete)[1][:, -_MOST_CHANNELS:]
    return np.ascontiguousarray(frames), usable


def draw_sample(frames: np.ndarray, usable: np.ndarray, ages: np.ndarray, most: int) -> Sample:
    """All the usable rows, or about `most` of them: half evenly spread, half the most unusual."""
    chosen = np.flatnonzero(usable)
    sequences = np.cumsum(ages == 0)
    stretches = np.zeros(len(chosen), np.int64)
    if len(chosen) > most:
        length = most // _STRETCHES
        parts = np.array_split(chosen, len(chosen) // length)
        picked = _varied_parts(frames, parts)
        chosen = np.concatenate([parts[i] for i in picked])
        stretches = np.repeat(picked - np.arange(len(picked)), [len(parts[i]) for i in picked])
    breaks = np.flatnonzero(np.diff(sequences[chosen]) | np.diff(stretches)) + 1
    rows = _rows(frames, chosen)
    rows = rows @ np.linalg.inv(whitening(rows.T @ rows / len(rows))).T
    return Sample(rows, chosen, np.r_[0, breaks, len(chosen)], frames.shape[1])


def _rows(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.hstack([frames[chosen - 1], np.ones((len(chosen), 1)), frames[chosen]])


def _varied_parts(frames: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
    """Evenly spaced parts, then each time the one whose dynamics are least like any so far."""
    picked = list(np.linspace(0, len(parts) - 1, _STRETCHES // 2).round().astype(int))
    spaced = _rows(frames, np.concatenate([parts[i] for i in picked]))
    to_white = np.linalg.inv(whitening(spaced.T @ spaced / len(spaced)))
    to_residual = to_white[-frames.shape[1] :]
    moments = np.empty((len(parts), to_residual.size))
    for i, part in enumerate(parts):
        rows = _rows(frames, part)
        moments[i] = (to_residual @ (rows.T @ rows) @ to_white.T).ravel() / len(rows)
    lengths = np.einsum("ij,ij->i", moments, moments)
    nearest = np.full(len(parts), np.inf)
    for turn in range(_STRETCHES):
        if turn == len(picked):
            picked.append(nearest.argmax())
        last = picked[turn]
        nearest = np.minimum(nearest, lengths + lengths[last] - 2 * moments @ moments[last])
        nearest[last] = -np.inf
    return np.unique(picked)


def _bridged(values: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(~np.isnan(values))
    frames = np.arange(len(values))
    gap_lengths = np.diff(np.r_[-1, known, len(values)])[np.searchsorted(known, frames)] - 1
    return np.where(gap_lengths <= _SHORT_GAP, np.interp(frames, known, values[known]), values)
