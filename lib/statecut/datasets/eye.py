"""Eight points around the right eye in the FGnet Talking Face video. See data/README.md."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statecut.core.resources import shipped_folder

EYE_CORNERS = ("outer_corner", "inner_corner")
FRAME_RATE = 24.0

_BLINK_FRAMES = np.add.outer((60, 165, 591, 728, 882), np.arange(-2, 3))
_SHUT = slice(219, 269)
_UPPER_MIDDLE, _LOWER_MIDDLE = 2, 6


def eye_track() -> pd.DataFrame:
    """4,800 frames of 16 channels, in pixels with y downward, indexed by time in seconds.

    Head motion dominates until `KeypointAligner(anchors=EYE_CORNERS)` removes it.

    Examples
    --------
    >>> eye_track().shape
    (4800, 16)
    """
    return pd.read_csv(shipped_folder("data") / "talking_face_eye.csv", index_col="time")


def eye_moments() -> np.ndarray:
    """What the eye does in each of the first 1,000 frames: "open", "blinking" or "shut".

    Model-labelled from the gap between the lids. A blink is the five frames about its narrowest.

    Examples
    --------
    >>> eye_moments()[[0, 60, 240]].tolist()
    ['open', 'blinking', 'shut']
    """
    moments = np.full(1000, "open", dtype=object)
    moments[_BLINK_FRAMES] = "blinking"
    moments[_SHUT] = "shut"
    return moments


def lid_gap(aligned: ArrayLike) -> np.ndarray:
    """How far open the eye is, in pixels, in frames that have the track's 16 channels.

    Examples
    --------
    >>> from statecut.dynamics.preprocessing import KeypointAligner
    >>> aligned = KeypointAligner(EYE_CORNERS).fit_transform(eye_track()[:300])
    >>> lid_gap(aligned)[[0, 240]].round()
    array([8., 1.])
    """
    heights = np.asarray(aligned)[:, 1::2]
    return heights[:, _LOWER_MIDDLE] - heights[:, _UPPER_MIDDLE]


def blink_depth(aligned: ArrayLike) -> float:
    """How far the lids close in the mean labelled blink, in pixels. Frames start at the first.

    Examples
    --------
    >>> from statecut.dynamics.preprocessing import KeypointAligner
    >>> aligned = KeypointAligner(EYE_CORNERS).fit_transform(eye_track()[:300])
    >>> round(blink_depth(aligned))
    5
    """
    gap = lid_gap(aligned)
    blinks = _BLINK_FRAMES[_BLINK_FRAMES[:, -1] < len(gap)]
    return float(np.median(gap) - gap[blinks].min(axis=1).mean())
