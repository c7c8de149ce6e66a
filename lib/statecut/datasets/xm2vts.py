"""The paper's two data sets, cut from your own licensed copy of XM2VTS (Messer et al., 1999)."""

import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from statecut.core.progress import progress
from statecut.datasets.face_protocol import CROP_SIDE, VIEW_SIDE, Box, FaceSet

_NAME = r"\d{3}_[1-4]_[12]"  # subject, session, shot; darkened and profile shots do not match
_NUMBER = r"[\s,;]+(\d+(?:\.\d*)?)"
_LISTED_EYES = re.compile(rf"({_NAME})(?:\.\w+)?{_NUMBER * 4}")
_LIST_SUFFIXES = {".pos", ".txt", ".lst", ".list", ".dat", ".csv", ""}
_SHOTS = [f"{session}_{shot}" for session in "1234" for shot in "12"]
# In the average photograph the eyes are this far apart, and this far above the centre.
_EYE_DISTANCE, _EYE_HEIGHT = 102, 20


class Xm2vtsViews(NamedTuple):
    """Both data sets as uint8 [subject, shot, row, column], and how they were made."""

    dataset1: np.ndarray
    dataset2: np.ndarray
    subjects: list[str]
    n_normalised: int  # images of dataset1 placed by their eyes; the rest are central crops


def xm2vts_views(
    folder: str | PathLike[str],
    n_subjects: int = 100,
    jitter: float = 1.0,
    random_state: int | None = 0,
    side: int = VIEW_SIDE,
) -> Xm2vtsViews:
    """The first `n_subjects` subjects with all 8 frontal shots, found anywhere under `folder`.

    dataset1 is normalised in size and place by the eye centres, which are read from Idiap's `.pos`
    files or Surrey's lists under the same folder. dataset2 has crops of 500 to 600 pixels, shifted
    by up to 40 x 20 pixels from the photograph's centre, when `jitter` is 1.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> from statecut.datasets.xm2vts import xm2vts_views
    >>> with TemporaryDirectory() as folder:  # blank stand-ins for two subjects
    ...     for n in range(16):
    ...         name = f"00{n // 8}_{n % 4 + 1}_{n // 4 % 2 + 1}.ppm"
    ...         Image.new("RGB", (720, 576)).save(Path(folder, name))
    ...     xm2vts_views(folder).dataset2.shape
    (2, 8, 64, 64)
    """
    faces = xm2vts_faces(folder, n_subjects)
    dataset2 = faces._replace(placed={}).views(jitter, random_state, side)
    dataset1 = faces.views(0, side=side)
    return Xm2vtsViews(np.array(dataset1), np.array(dataset2), faces.people, len(faces.placed))


def xm2vts_faces(folder: str | PathLike[str], n_subjects: int) -> FaceSet:
    """The photographs from which `xm2vts_views` cuts."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"The XM2VTS folder {folder} does not exist.")
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    photographs = {
        path.stem: path for path in files if re.fullmatch(rf"{_NAME}\.ppm", path.name.lower())
    }
    subjects = [
        subject
        for subject in sorted({name[:3] for name in photographs})
        if all(f"{subject}_{shot}" in photographs for shot in _SHOTS)
    ][:n_subjects]
    if len(subjects) < 2:
        raise ValueError(
            f"Two subjects with all 8 frontal shots (000_1_1.ppm to 000_4_2.ppm) are needed, "
            f"but {folder} holds {len(subjects)}, among {len(photographs)} files named that way."
        )
    eyes = _eye_centres(files)
    placed = {
        (person, shot): _around(eyes[name])
        for person, shot in np.ndindex(len(subjects), len(_SHOTS))
        if (name := f"{subjects[person]}_{_SHOTS[shot]}") in eyes
    }
    grey = [
        [_grey(photographs[f"{subject}_{shot}"]) for shot in _SHOTS]
        for subject in progress(subjects, "reading XM2VTS")
    ]
    return FaceSet("XM2VTS", subjects, grey, CROP_SIDE, placed)


def _grey(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            return np.asarray(image.convert("L"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is not a readable image: {error}") from error


def _eye_centres(files: list[Path]) -> dict[str, np.ndarray]:
    """A photograph's name to its eyes, as [[x, y], [x, y]] in either order."""
    eyes = {}
    for path in files:
        if path.suffix.lower() in _LIST_SUFFIXES:
            # A .pos file is a list of one line, whose name is the file's.
            text = f"{path.stem} {path.read_text('latin-1')}"
            for name, *numbers in _LISTED_EYES.findall(text):
                eyes[name] = np.array(numbers, float).reshape(2, 2)
    return {name: pair for name, pair in eyes.items() if (pair[0] != pair[1]).any()}


def _around(eyes: np.ndarray) -> Box:
    scale = float(np.linalg.norm(eyes[0] - eyes[1])) / _EYE_DISTANCE
    column, row = eyes.mean(axis=0)
    return Box(row + scale * _EYE_HEIGHT, column, scale * CROP_SIDE, scale * CROP_SIDE)
