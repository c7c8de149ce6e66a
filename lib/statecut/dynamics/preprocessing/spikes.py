"""Finding tracker faults in training data: values that leap away and come straight back."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

_SPIKE_STEPS = 8  # how many neighbouring steps an isolated jump must exceed
_NEIGHBOURHOOD = 9
_FEW_SPIKES, _RARE_SHARE = 10, 0.03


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
