"""Short clips from the videos behind a tracker's files. They need the optional PyAV."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from statecut.datasets.clock import clock_of

SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")


def video_library() -> Any:
    try:
        import av
    except ImportError:
        raise ImportError('Clips from videos need PyAV: pip install "statecut[video]"') from None
    return av


def read_clip(
    path: Path, signal: pd.DataFrame, rows: np.ndarray, points: np.ndarray | None, side: int
) -> list[Image.Image]:
    """The video's picture for each of these rising rows of a recording, in a square.

    `points` are (..., 2) pixels that the clip is cropped to, if they lie in the picture.
    """
    av = video_library()
    try:
        # As an open file, and with no protocol allowed, a playlist cannot name other sources.
        with (
            open(path, "rb") as file,
            av.open(file, options={"protocol_whitelist": "none"}) as video,
        ):
            stream = video.streams.video[0]
            step = 1 / float(stream.average_rate or stream.guessed_rate)
            origin = float((stream.start_time or 0) * stream.time_base)
            wanted = list(
                origin + _seconds(signal, step, (video.duration or 0) / av.time_base)[rows]
            )
            video.seek(int(wanted[0] / stream.time_base), stream=stream)
            pictures: list[Image.Image] = []
            for frame in video.decode(stream):
                while wanted and frame.time >= wanted[0] - step / 2:
                    pictures.append(_square(frame.to_image(), points, side))
                    wanted.pop(0)
                if not wanted:
                    return pictures
    except (av.FFmpegError, IndexError, TypeError) as error:
        raise ValueError(f"{path} cannot be read as a video: {error}") from None
    raise ValueError(f"{path} ends before its recording does, so it may be another video.")


def _seconds(signal: pd.DataFrame, step: float, duration: float) -> np.ndarray:
    """A frame number counts the video's frames. A time does too, unless it is a wall clock's."""
    if signal.index.name in (None, "frame"):
        return signal.index.to_numpy() * step
    clock = clock_of(signal)
    if not clock.in_seconds:
        return (clock.times - clock.times[0]) / clock.step * step
    return clock.times - clock.times[0] * (clock.times[-1] > duration + step)


def _square(picture: Image.Image, points: np.ndarray | None, side: int) -> Image.Image:
    seen = np.empty((0, 2)) if points is None else points[np.isfinite(points).all(axis=-1)]
    if len(seen):
        low, high = seen.min(axis=0), seen.max(axis=0)
        centre, reach = (low + high) / 2, 0.75 * (high - low).max()
        if (centre > 0).all() and (centre < picture.size).all() and 8 < reach < max(picture.size):
            picture = picture.crop((*(centre - reach), *(centre + reach)))
    return ImageOps.pad(picture, (side, side))
