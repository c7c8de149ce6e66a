"""The photographs for the face experiment: ORL, XM2VTS, or a folder with a folder a person."""

from os import PathLike
from pathlib import Path

import numpy as np

from statecut.core.validation import check_count
from statecut.datasets.face_protocol import FaceSet
from statecut.datasets.image_files import list_images, load_images
from statecut.datasets.orl import orl_faces
from statecut.datasets.xm2vts import xm2vts_faces

_LEAST_PEOPLE = 3  # two to tell apart, and a stranger
_SPARE_SHOTS = 3  # beyond those to train on, as ORL has
_LONGEST_SIDE = 256


def face_set(
    faces: str | PathLike[str] = "",
    xm2vts_dir: str | PathLike[str] = "",
    n_subjects: int = 100,
    n_train: int = 7,
    random_state: int | None = 0,
) -> FaceSet:
    """A face database as a `FaceSet`, from which to cut views and splits. By default it is ORL.

    Parameters
    ----------
    faces : path
        A folder with a folder of cropped photographs for each person. They are read as grey. A
        person with over `n_train` + 3 gives a random choice of that many, and copies count once.
        If half the people have too few to train on `n_train` and test one, `most_train` is lower;
        people with too few even then are `left_out`.
    xm2vts_dir : path
        A licensed copy of XM2VTS, instead.
    n_subjects : int
        At most this many people: the first.
    n_train : int
        The number of training images that is wanted for each person.
    random_state : int or None
        Seeds the choice among a person's photographs.

    Examples
    --------
    >>> from statecut.datasets.face_sets import face_set
    >>> (split,) = face_set(n_subjects=4).splits(n_train=7, jitter=1)
    >>> split.train_images.shape, split.test_images.shape
    ((28, 64, 64), (12, 64, 64))
    """
    check_count("n_subjects", n_subjects, _LEAST_PEOPLE)
    check_count("n_train", n_train)
    if faces and xm2vts_dir:
        raise ValueError("Give either faces or xm2vts_dir, not both.")
    if faces:
        found = _from_folder(Path(str(faces)), n_subjects, n_train, random_state)
    elif xm2vts_dir:
        found = xm2vts_faces(xm2vts_dir, n_subjects)
    else:
        photographs = [list(own) for own in orl_faces()[:n_subjects]]
        found = FaceSet("ORL", [f"s{n + 1}" for n in range(len(photographs))], photographs)
    if len(found.people) < _LEAST_PEOPLE:
        raise ValueError(
            f"The experiment needs {_LEAST_PEOPLE} people, each with a folder of at least two "
            f"different photographs, but {faces or xm2vts_dir} gives {len(found.people)}."
        )
    return found


def _from_folder(folder: Path, n_subjects: int, n_train: int, random_state: int | None) -> FaceSet:
    paths, labels = list_images(folder)
    by_person: dict[str, list[Path]] = {}
    for path, label in zip(paths, labels.tolist(), strict=True):
        by_person.setdefault(label, []).append(path)
    rng, shots = np.random.default_rng(random_state), {}
    left_out = [person for person, own in by_person.items() if len(own) < 2]
    for person in [person for person in by_person if len(by_person[person]) > 1][:n_subjects]:
        chosen = sorted(rng.permutation(len(by_person[person]))[: n_train + _SPARE_SHOTS])
        own = [by_person[person][i] for i in chosen]
        images = load_images(own, grey=True, longest_side=_LONGEST_SIDE)
        # A copy could be trained on and then tested.
        shots[person] = list({image.tobytes(): _grey_levels(image) for image in images}.values())
    usual = int(np.median([len(own) for own in shots.values()] or [0]))
    least = max(2, min(n_train + 1, usual))
    people = [person for person, own in shots.items() if len(own) >= least]
    left_out += [person for person in shots if person not in people]
    name = folder.expanduser().resolve().name
    return FaceSet(name, people, [shots[person] for person in people], left_out=tuple(left_out))


def _grey_levels(image: np.ndarray) -> np.ndarray:
    """From 0 to 255, whatever the depth of this person's files."""
    return image if image.dtype == np.uint8 else 255 * image
