"""Short clips from the videos behind a tracker's files. They need the optional PyAV."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from statecut.core.breaks import has_restarts
from statecut.datasets.clock import clock_of
from statecut.datasets.file_names import match_names

_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")
_SMALLEST_REACH = 8  # pixels. Points that lie closer are in other units.


def find_videos(videos: object, recordings: Iterable[str]) -> dict[str, Path]:
    """The video of each recording that has one, by name: mouse1.mp4 for mouse1DLC_resnet50.h5.

    `videos` is a file, a folder or a pattern, or a list of those.

    Examples
    --------
    >>> Path("mouse1.mp4").touch()
    >>> list(find_videos(".", ["mouse1DLC_resnet50.h5", "mouse10DLC_resnet50.h5"]))
    ['mouse1DLC_resnet50.h5']
    """
    _video_library()  # so that its lack is told before the fit, and not after
    names = list(recordings)
    paths: dict[str, Path] = {}
    for item in videos if isinstance(videos, list | tuple) else [videos]:
        place = Path(str(item)).expanduser()
        inside = (
            place.rglob("*") if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))
        )
        found = [place] if place.is_file() else sorted(filter(_is_video, inside))
        if not found:
            raise FileNotFoundError(f"No video was found at {item}, which is {place.absolute()}.")
        paths |= {str(path): path for path in found}
    if len(paths) == len(names) == 1:
        return dict(zip(names, paths.values(), strict=True))
    # DeepLabCut writes a copy of each video with the points drawn on it.
    plain = [name for name, path in paths.items() if not path.stem.endswith("_labeled")]
    if not (matches := match_names(names, plain or paths)):
        raise ValueError(f"No video, such as {next(iter(paths))}, is named as {names[0]} is.")
    return {name: paths[video] for name, video in matches.items()}


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def _video_library() -> Any:
    try:
        import av
    except ImportError:
        raise ImportError('Clips from videos need PyAV: pip install "statecut[video]"') from None
    return av


def read_clip(
    path: Path, signal: pd.DataFrame, rows: np.ndarray, points: np.ndarray | None, side: int
) -> list[Image.Image]:
    """The video's picture for each of these rising rows of a recording, in a square.

    `points` are (rows, points, 2) pixels, which the clip follows if they lie in the picture.
    """
    if has_restarts(signal):
        raise ValueError(f"{path} cannot be matched to a recording whose clock starts again.")
    av, boxes = _video_library(), [None] * len(rows) if points is None else _boxes(points)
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
                    pictures.append(_square(frame.to_image(), boxes[len(pictures)], side))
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


def _boxes(points: np.ndarray) -> list[Any]:
    """Squares of one size that hold each frame's points, along a smoothed path."""
    low, high = (pd.DataFrame(end.reduce(points, axis=1)) for end in (np.fmin, np.fmax))
    centres = ((low + high) / 2).rolling(7, 1, center=True).mean().ffill().bfill()
    reach = 1.4 * np.fmax(high - centres, centres - low).max(axis=None)
    if not reach >= _SMALLEST_REACH:
        return [None] * len(points)
    corners = (centres - reach).round().to_numpy()
    return np.hstack([corners, corners + round(2 * reach)]).tolist()


def _square(picture: Image.Image, box: list[float] | None, side: int) -> Image.Image:
    if box:
        left, top, right, bottom = box
        is_inside = 0 < left + right < 2 * picture.width and 0 < top + bottom < 2 * picture.height
        if is_inside and right - left < max(picture.size):
            picture = picture.crop((left, top, right, bottom))
    return ImageOps.pad(picture, (side, side))
