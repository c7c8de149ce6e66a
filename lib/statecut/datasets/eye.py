"""Eight points around the right eye in the FGnet Talking Face video. See data/README.md."""

import pandas as pd

from statecut.core.resources import shipped_folder

EYE_CORNERS = ("outer_corner", "inner_corner")
FRAME_RATE = 24.0


def eye_track() -> pd.DataFrame:
    """4,800 frames of 16 channels, in pixels with y downward, indexed by time in seconds.

    Head motion dominates until `KeypointAligner(anchors=EYE_CORNERS)` removes it.
    """
    return pd.read_csv(shipped_folder("data") / "talking_face_eye.csv", index_col="time")
