"""Getting enough complete rows for the clustering out of frames with gaps."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from statecut.dynamics.linear.generation import bridge_short_gaps

_WORTH_BRIDGING = 1.4  # times as many rows; bridges are smoother than the signal, so few do harm
_ENOUGH_SHARE, _ROWS_A_PARAMETER, _PLENTY = 0.6, 15, 5000
_ENOUGH_COVER, _WINDOW = 0.7, 61


def whole_steps(lacking: np.ndarray | np.bool_, ages: np.ndarray) -> np.ndarray:
    """Whether each frame and the one before it in its sequence both lack nothing."""
    return (ages > 0) & ~lacking & ~np.roll(lacking, 1)


def mostly_complete(frames: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Where gaps spoil many rows, short ones are bridged, and then the gappiest channels go."""
    missing = np.isnan(frames)
    if not missing.any():
        return frames
    bridged = np.column_stack([bridge_short_gaps(channel) for channel in frames.T])
    before, after = (whole_steps(np.isnan(own).any(axis=1), ages) for own in (frames, bridged))
    if after.sum() >= _WORTH_BRIDGING * before.sum():
        frames, missing = bridged, np.isnan(bridged)

    possible = whole_steps(missing.all(axis=1), ages)
    least_cover = _ENOUGH_COVER * maximum_filter1d(possible, _WINDOW).sum()
    fullest = np.argsort(missing.sum(axis=0), kind="stable")
    lacking, kept = np.logical_or.accumulate(missing[:, fullest], axis=1), len(fullest)
    while kept > 1:
        steps = whole_steps(lacking[:, kept - 1], ages)
        least = min(_ENOUGH_SHARE * possible.sum(), _ROWS_A_PARAMETER * kept**2, _PLENTY)
        if steps.sum() > least and maximum_filter1d(steps, _WINDOW).sum() >= least_cover:
            break
        kept -= 1
    return frames[:, np.sort(fullest[:kept])]
