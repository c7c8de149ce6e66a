"""The images that the notebook recognise_images works on."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from statecut.datasets.image_files import list_images, load_images
from statecut.datasets.orl import orl_faces


class Photographs(NamedTuple):
    images: Any  # an array or a list
    labels: np.ndarray  # "" where the class is not known
    files: list[str]


def read_photographs(path: object, longest_side: int | None, *, unlabelled: bool) -> Photographs:
    """A folder of class folders. With `unlabelled`, also images outside those, or one file.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.new("L", (8, 8)).save("blank.png")
    >>> read_photographs("blank.png", None, unlabelled=True).files
    ['blank.png']
    """
    root = Path(str(path)).expanduser()
    if unlabelled and root.is_file():
        root, paths, labels = root.parent, [root], np.array([""])
    else:
        paths, labels = list_images(root, unlabelled=unlabelled)
    if not unlabelled and len(set(labels)) < 2:
        raise ValueError(f"{path} must hold a folder of images for each of two or more classes.")
    files = [file.relative_to(root).as_posix() for file in paths]
    return Photographs(load_images(paths, longest_side=longest_side), labels, files)


def example_photographs() -> tuple[Photographs, Photographs]:
    """Three photographs of each of 20 ORL subjects to learn from, and two more to recognise.

    Five more subjects are only among those to recognise, as strangers.

    Examples
    --------
    >>> [len(own.images) for own in example_photographs()]
    [60, 50]
    """
    faces = orl_faces()

    def chosen(subjects: int, shots: range) -> Photographs:
        pairs = [(subject, shot) for subject in range(subjects) for shot in shots]
        return Photographs(
            [faces[pair] for pair in pairs],
            np.array([f"s{subject + 1:02}" for subject, _ in pairs]),
            [f"s{subject + 1:02}/{shot + 1}.pgm" for subject, shot in pairs],
        )

    return chosen(20, range(3)), chosen(25, range(3, 5))
