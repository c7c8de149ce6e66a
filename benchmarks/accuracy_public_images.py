"""The default recogniser on public image sets, each from the folder of your own download.

    python benchmarks/accuracy_public_images.py [--yale DIR] [--omniglot DIR] [--london DIR]

--yale      Extended Yale B, cropped: a folder a person, of files like yaleB01_P00A+005E-10.pgm
--omniglot  a folder an alphabet, each with a folder of 20 drawings for every character
--london    the Face Research Lab London Set, with the folders neutral_front and smiling_front
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from accuracy_faces import print_errors, print_trust

from statecut.datasets.face_protocol import Split
from statecut.datasets.image_files import load_images
from statecut.datasets.orl import orl_faces

_SEED = 1000
_SUBSET_ANGLES = (12.5, 25.5, 51.5, 78.0)  # degrees between the light and the camera


def grey(paths: list[Path], longest_side: int) -> np.ndarray:
    images = np.array(load_images(paths, longest_side=longest_side))
    return (images if images.ndim == 3 else images[..., :3].mean(axis=-1)).astype(np.uint8)


def open_set(gallery: np.ndarray, probes: np.ndarray, enrolled: int) -> list[Split]:
    """Both are [person, shot]. People numbered from `enrolled` on are strangers. Five draws."""
    splits = []
    for seed in range(_SEED, _SEED + 5):
        people = np.random.default_rng(seed).permutation(len(probes))
        sides = gallery[people[:enrolled]], probes[people]
        pairs = [(np.concatenate(own), np.arange(len(own)).repeat(own.shape[1])) for own in sides]
        splits.append(Split(*pairs[0], *pairs[1]))
    return splits


def yale(folder: Path) -> Iterator[tuple[str, list[Split]]]:
    paths = sorted(folder.glob("*/*_P00A[+-]*.pgm"))
    angles = np.radians([[*map(int, re.findall(r"[+-]\d+", path.stem))] for path in paths])
    subsets = 1 + np.searchsorted(
        _SUBSET_ANGLES, np.degrees(np.arccos(np.cos(angles).prod(axis=1)))
    )
    people = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    images = grey(paths, 96)
    for subset in (4, 5):
        train, test = subsets == 1, subsets == subset
        split = Split(images[train], people[train], images[test], people[test])
        yield f"Yale B, subset {subset} | about 7", [split]
    lit = [
        np.array([images[(people == own) & (subsets == subset)][:5] for own in np.unique(people)])
        for subset in (1, 3)
    ]
    yield "Yale B, subset 3 | 5", open_set(*lit, 10)


def omniglot(folder: Path) -> Iterator[tuple[str, list[Split]]]:
    """Twenty characters of one alphabet: one drawing of each to learn, and another to name."""
    rng, splits, labels = np.random.default_rng(_SEED), [], np.arange(20)
    for alphabet in sorted(folder.iterdir()):
        drawings = [grey(sorted(own.glob("*.png")), 105) for own in sorted(alphabet.iterdir())]
        for _ in range(8 if len(drawings) >= 20 else 0):
            chosen, (learnt, tested) = rng.permutation(drawings)[:20], rng.permutation(20)[:2]
            splits.append(Split(chosen[:, learnt], labels, chosen[:, tested], labels))
    yield "Omniglot, 20 of one alphabet | 1", splits


def london(folder: Path) -> Iterator[tuple[str, list[Split]]]:
    neutral, smiling = (
        grey(sorted((folder / f"{kind}_front").glob("*.jpg")), 128)
        for kind in ("neutral", "smiling")
    )
    labels = np.arange(len(neutral))
    yield "London, uncropped, smiling | 1", [Split(neutral, labels, smiling, labels)]
    yield "London | 1", open_set(neutral[:, None], smiling[:, None], 25)


def orl() -> Iterator[tuple[str, list[Split]]]:
    faces = orl_faces()
    split = Split(faces[:, 0], np.arange(40), np.concatenate(faces[:, 1:]), np.arange(40).repeat(9))
    yield "ORL as shot | 1", [split]
    for name, shots in [("1", [0]), ("3", [0, 1, 2]), ("1, twice", [0, 0])]:
        yield f"ORL | {name}", open_set(faces[:, shots], faces[:, 3:], 25)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    readers = {"yale": yale, "omniglot": omniglot, "london": london}
    for name in readers:
        parser.add_argument(f"--{name}", type=Path)
    cases = dict(orl())
    for name, folder in vars(parser.parse_args()).items():
        cases.update(readers[name](folder) if folder else ())
    with_strangers = {
        name: splits
        for name, splits in cases.items()
        if splits[0].test_labels.max() > splits[0].train_labels.max()
    }
    print_errors(case for case in cases.items() if case[0] not in with_strangers)
    print_trust(with_strangers.items())
