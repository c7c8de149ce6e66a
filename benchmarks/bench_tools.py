"""The readers, saving, and `statecut run` beside the same work through the library."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, best_seconds, in_new_process
from PIL import Image

from statecut import LatticeClassifier, load, read_images, read_sequence
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import switching_rotations

SEGMENT = """
import statecut
signal = statecut.read_sequence({0!r})
statecut.HybridSystem().fit(signal).predict(signal)
"""
RECOGNISE = """
import statecut
from statecut.lattice.recognition.cross_validation import held_out_probabilities
images, labels = statecut.read_images({0!r})
held_out_probabilities(statecut.LatticeClassifier(), images, labels, 5)
statecut.LatticeClassifier().fit(images, labels)
"""


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        for part in (tables, photographs, saving, command):
            yield from part(Path(name))


def write_track(path: Path, frames: int, channels: int) -> Path:
    signal = switching_rotations(frames, 4, channels, random_state=0).sequence.round(5)
    table = pd.DataFrame(signal, pd.Index(np.arange(frames) / 25, name="time"))
    table.add_prefix("joint_").to_csv(path)
    return path


def write_pose(path: Path, frames: int, points: int) -> Path:
    rng = np.random.default_rng(0)
    values = 500 + rng.normal(size=(frames, points, 3)).cumsum(axis=0)
    values[..., 2] = rng.random((frames, points)) ** 0.1
    levels = [["net"], [f"point{k}" for k in range(points)], ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    pd.DataFrame(values.reshape(frames, -1), columns=columns).to_csv(path)
    return path


def write_faces(folder: Path, subjects: int, shots: int, size: tuple[int, int]) -> Path:
    for subject, faces in enumerate(orl_faces()[:subjects, :shots]):
        (folder / str(subject)).mkdir(parents=True)
        for shot, face in enumerate(faces):
            Image.fromarray(face).resize(size).save(folder / str(subject) / f"{shot}.jpg")
    return folder


def tables(scratch: Path) -> Iterator[Row]:
    for frames in (2_000, 200_000):
        path = write_track(scratch / "table.csv", frames, 12)
        ours, peer = (best_seconds(partial(read, path)) for read in (read_sequence, pd.read_csv))
        yield Row("read_sequence, CSV", f"{frames:,} × 13", ours, "pandas.read_csv", peer)
    path = write_pose(scratch / "pose.csv", 108_000, 8)
    ours = best_seconds(partial(read_sequence, path))
    peer = best_seconds(partial(pd.read_csv, path, header=[0, 1, 2], index_col=0))
    yield Row("read_sequence, DeepLabCut CSV", "an hour of 8 points", ours, "pandas.read_csv", peer)


def photographs(scratch: Path) -> Iterator[Row]:
    def with_pillow(folder: Path, side: int | None) -> list[np.ndarray]:
        images = []
        for path in sorted(folder.glob("*/*.jpg")):
            with Image.open(path) as image:
                if side:
                    image.thumbnail((side, side))
                images.append(np.asarray(image))
        return images

    for subjects, size, side in ((40, (92, 112), None), (4, (3000, 4000), 256)):
        folder = write_faces(scratch / f"photographs-{subjects}", subjects, 10, size)
        yield Row(
            "read_images, JPEG" + (f", reduced to {side}" if side else ""),
            f"{10 * subjects} of {size[0]}×{size[1]}",
            best_seconds(partial(read_images, folder, longest_side=side)),
            "a loop over Pillow",
            best_seconds(partial(with_pillow, folder, side)),
        )


def saving(scratch: Path) -> Iterator[Row]:
    path = scratch / "model"

    def with_pickle(model: object) -> None:
        path.write_bytes(pickle.dumps(model))
        pickle.loads(path.read_bytes())

    def with_statecut(model: LatticeClassifier) -> None:
        model.save(path)
        load(path)

    for classes in (4, 400):
        model = LatticeClassifier().fit(orl_faces().reshape(400, 112, 92)[:classes], range(classes))
        peer, ours = (best_seconds(partial(way, model)) for way in (with_pickle, with_statecut))
        size = f"{classes} classes, {path.stat().st_size / 1e6:.1f} MB"
        yield Row("save and load", size, ours, "pickle", peer, "with checksums and a flush to disk")


def command(scratch: Path) -> Iterator[Row]:
    def row(notebook: str, parameter: str, path: Path, size: str, code: str) -> Row:
        line = [Path(sys.executable).with_name("statecut"), "run", notebook, "-p", parameter, path]
        run = partial(subprocess.run, line, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        ours = best_seconds(run, repeats=1, warm_up=path.stem.endswith("small"))
        peer, _ = in_new_process(code.format(str(path)))
        return Row(f"statecut run {notebook}", size, ours, "the library, with no report", peer)

    for name, frames in (("small", 2_000), ("large", 100_000)):
        path = write_track(scratch / f"{name}.csv", frames, 8)
        yield row("segment_recording", "data", path, f"{frames:,} × 8", SEGMENT)
    for name, subjects, shots in (("small", 5, 4), ("large", 40, 10)):
        path = write_faces(scratch / name, subjects, shots, (92, 112))
        yield row("recognise_images", "train", path, f"{subjects * shots} images", RECOGNISE)
