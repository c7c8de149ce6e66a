"""Channels that were computed from the others' neighbouring frames, as velocities are."""

import numpy as np

_MOST_CHANNELS = 150
_UNEXPLAINED_SHARE = 1e-3  # of what the other channels of the same frame leave


def underived_channels(frames: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """The others add nothing, and would hide from the frame weight how smooth the motion is."""
    count, whole = frames.shape[1], ~np.isnan(frames).any(axis=1)
    middles = np.flatnonzero(whole[:-2] & whole[1:-1] & whole[2:] & (ages[2:] > 1)) + 1
    if count > _MOST_CHANNELS or len(middles) < 12 * count:
        return np.arange(count)
    middles = middles[:: len(middles) // (20 * _MOST_CHANNELS) + 1]
    moments = np.cov(np.hstack([frames[middles + step] for step in (-1, 0, 1)]).T)
    moments += 1e-11 * np.eye(len(moments))
    kept = np.arange(count)
    while len(kept) > 1:
        shares = _unexplained(moments, kept + count * np.arange(3)[:, None])
        derived = np.flatnonzero(shares < _UNEXPLAINED_SHARE)
        if len(derived) == 0:
            break
        kept = np.delete(kept, derived[-1])  # an acceleration, before the velocity that it needs
    return kept


def _unexplained(moments: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each channel's variance given the others in three frames, over that given them in one."""
    three, one = (np.linalg.inv(moments[np.ix_(own, own)]) for own in (columns.ravel(), columns[1]))
    blocks = np.einsum("icjc->cij", three.reshape(*columns.shape, *columns.shape))
    return np.linalg.inv(blocks)[:, 1, 1] * one.diagonal()
