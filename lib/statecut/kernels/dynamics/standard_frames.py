"""The conditioning step, frame by frame."""

import numpy as np

from statecut.kernels.jit import kernel


@kernel
def standard_frames(
    frames: np.ndarray, kept: np.ndarray, table: np.ndarray, skip_repeats: bool, farthest: float
) -> np.ndarray:
    """((x - cut) mod turn + cut - centre) / scale of the kept channels, within ± `farthest`.

    `table` has a row of (least, most, turn, cut, centre, scale) for each. A value out of its limits
    is NaN, and a turn of 0 is no angle. Plain twin: `reference.switching.standard_frames`.
    """
    standard = np.empty((len(frames), len(kept)))
    for t in range(len(frames)):
        skipped = skip_repeats and t > 0
        for c in range(frames.shape[1] if skipped else 0):
            skipped &= frames[t, c] == frames[t - 1, c]
        for c in range(len(kept)):
            value, turn = frames[t, kept[c]], table[c, 2]
            if skipped or not table[c, 0] <= value <= table[c, 1]:
                standard[t, c] = np.nan
                continue
            if turn > 0:
                value -= turn * np.floor((value - table[c, 3]) / turn)
            standard[t, c] = min(max((value - table[c, 4]) / table[c, 5], -farthest), farthest)
    return standard
