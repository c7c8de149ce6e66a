"""Finding tracker faults in training data: spikes, and frames that merely repeat the last."""

import warnings

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

_SPIKE_STEPS = 8  # how many neighbouring steps an isolated jump must exceed
_NEIGHBOURHOOD = 9
_FEW_SPIKES, _RARE_SHARE = 10, 0.03
_FEW_FREEZES = 3
_SMALL_FROZEN_SHARE = 0.1
_MOST_COPIED_SHARE = 0.3  # each costs its own evidence and the next frame's
_LONGEST_HOLD, _SLIGHT_SHARE = 5, 0.05
_FRAMES_TO_INSPECT = 20_000


def without_spikes(values: np.ndarray) -> np.ndarray:
    """One channel, with NaN wherever it leaps away for a frame or two and comes straight back."""
    present = np.flatnonzero(~np.isnan(values))
    if len(present) < _NEIGHBOURHOOD:
        return values
    known = values[present]
    smooth = median_filter(known, 5, mode="mirror")
    excursions = np.abs(known - smooth)
    local_steps = maximum_filter1d(np.abs(np.diff(smooth, prepend=smooth[0])), _NEIGHBOURHOOD)
    usual = np.quantile(excursions[:: len(known) // 4096 + 1], 0.9)
    bars = _SPIKE_STEPS * np.maximum(local_steps, usual)
    # A real motion may be under way at the start, so there only a far leap counts. One that begins
    # in the last two frames goes as a spike: it is too short to identify, and would take a system.
    bars[:2] = np.maximum(bars[:2], 3 * np.ptp(smooth))
    spikes = present[excursions > bars]
    if len(spikes) > max(_FEW_SPIKES, _RARE_SHARE * len(known)):
        return values  # so many are the signal
    cleaned = values.copy()
    cleaned[spikes] = np.nan
    return cleaned


def repeated_frames(frames: np.ndarray) -> np.ndarray:
    """Whether each frame equals the one before in every channel."""
    return np.r_[False, (frames[1:] == frames[:-1]).all(axis=1)]


def repeats_are_faults(frames: np.ndarray, repeated: np.ndarray) -> bool:
    """Rare repeats are a tracker that froze. Many are rest or coarse rounding, unless copied."""
    freezes, share = np.count_nonzero(repeated[1:] & ~repeated[:-1]), repeated.mean()
    if share < (0.75 if freezes <= _FEW_FREEZES else _SMALL_FROZEN_SHARE):
        return True
    if not _are_copies(frames, repeated, int(freezes)):
        return False
    are_few = bool(share < _MOST_COPIED_SHARE)
    warnings.warn(
        f"{share:.0%} of the frames are copies of the one before, and are taken "
        f"{'as missing' if are_few else 'for motion'}. If they only fill up a frame rate, as when "
        "a sensor is slower than its log, keep just the frames that change.",
        stacklevel=4,
    )
    return are_few


def _are_copies(frames: np.ndarray, repeated: np.ndarray, freezes: int) -> bool:
    """Rest would last longer, and rounding would leave many steps of the least size too."""
    if np.count_nonzero(repeated) >= _LONGEST_HOLD * freezes:
        return False
    steps = np.abs(np.diff(frames[:_FRAMES_TO_INSPECT], axis=0))
    least = np.where(steps > 0, steps, np.inf).min(axis=0)
    moved, slight = (steps > 0).any(axis=1), (steps <= 1.5 * least).all(axis=1)
    return bool((moved & slight).sum() < _SLIGHT_SHARE * slight.sum())
