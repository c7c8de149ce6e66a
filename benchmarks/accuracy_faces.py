"""The accuracy tables of docs/recognition.md and docs/lattice.md.

    python benchmarks/accuracy_faces.py [FIRST_SEED]

The default's settings were chosen on other seeds than these.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import harder_faces
import numpy as np
from opencv_peers import OpenCV

from statecut import LatticeClassifier, LatticeHMM, PixelGaussian
from statecut.datasets.clutter import CLUTTER_KINDS, box_overlap, paste_on_clutter
from statecut.datasets.digits import stretched_digits
from statecut.datasets.face_protocol import Split, jittered_views, split_shots
from statecut.datasets.orl import orl_faces
from statecut.datasets.volumes import stretched_volumes
from statecut.lattice.evaluation import calibration_error, equal_error_rate, recognition_rates

OURS = "default"
RECOGNISERS = {
    OURS: LatticeClassifier(),
    "Gauss": LatticeClassifier(PixelGaussian()),
    "eigenfaces": OpenCV("Eigen"),
    "Fisherfaces": OpenCV("Fisher"),
    "LBPH": OpenCV(),
    "LBPH r2 4×4": OpenCV(settings=(2, 8, 4, 4)),
    "LBPH r3 3×3": OpenCV(settings=(3, 8, 3, 3)),
}
CHANGES: dict[str, Callable] = {
    "on clutter, at 60% to 90% of each side": harder_faces.cluttered,
    "heads in three rooms": harder_faces.in_rooms,
    "each head in its own room": partial(harder_faces.in_rooms, rooms=40),
    "size varies by half": harder_faces.resized,
    "turned by up to 30°": harder_faces.turned,
    "rolled by about 12°": harder_faces.rolled,
    "dark glasses or a scarf on half": harder_faces.covered,
    "lit from the side": harder_faces.side_lit,
    "inner face, 40 × 30 pixels": harder_faces.tiny,
}


def split_of(photographs: np.ndarray, n_train: int, jitter: float, seed: int) -> Split:
    return split_shots(jittered_views(photographs, jitter, seed), n_train, 1, seed)[0]


def conditions(seeds: range) -> Iterator[tuple[str, list[Split]]]:
    faces = orl_faces()
    for n_train, jitter in [(7, 0), (7, 1), (7, 2), (3, 1), (3, 2), (1, 1)]:
        splits = [split_of(faces, n_train, jitter, seed) for seed in seeds]
        yield f"ORL, jitter {jitter} | {n_train}", splits
    for name, change in CHANGES.items():
        changed = np.clip(change(np.concatenate(faces), np.random.default_rng(seeds[0])), 0, 255)
        changed = changed.astype(np.uint8).reshape(40, 10, *changed.shape[1:])
        for n_train in (3, 1):
            yield f"{name} | {n_train}", [split_of(changed, n_train, 0, s) for s in seeds[:2]]
    yield (
        "100 composite people, jitter 1 | 3",
        [split_of(harder_faces.many_subjects(100), 3, 1, seeds[0])],
    )
    images, labels = stretched_digits(seeds[0])
    images = (images * 15.9).astype(np.uint8)
    yield (
        "stretched digits | about 30",
        [Split(images[:300], labels[:300], images[300:], labels[300:])],
    )


def print_errors(cases: Iterable[tuple[str, list[Split]]]) -> None:
    print("| images | training images a class | tests | default | best peer | which |")
    for name, splits in cases:
        rates = recognition_rates(RECOGNISERS, {name: splits}).loc[name]
        errors = 1 - rates["rate"]
        peer = errors.drop(OURS).idxmin()
        cells = [
            name,
            f"{rates.tested[OURS]:,}",
            f"{errors[OURS]:.1%}",
            f"{errors[peer]:.1%}",
            peer,
        ]
        print("|", " | ".join(cells), "|", flush=True)


def print_trust(cases: Iterable[tuple[str, list[Split]]]) -> None:
    """A test image of a class that training lacks is a stranger. The splits are pooled."""
    print("| images | each | strangers admitted | enrolled turned away | equal error | ECE |")
    for name, splits in cases:
        margins, strangers, errors = [], [], []
        for images, labels, probes, truth in splits:
            classifier = LatticeClassifier().fit(images, labels)
            margins += list(classifier.class_scores(probes).max(axis=1) - classifier.threshold_)
            strangers += list(~(known := np.isin(truth, labels)))
            errors.append(calibration_error(classifier.predict_proba(probes[known]), truth[known]))
        others, own = (
            np.compress(strangers, margins),
            np.compress(np.logical_not(strangers), margins),
        )
        shares = np.mean(others >= 0), np.mean(own < 0), equal_error_rate(own, others)
        print("|", name, *(f"| {share:.1%}" for share in shares), f"| {np.mean(errors):.3f} |")


def print_detection(seed: int) -> None:
    """Twenty people's last three shots, found by their own models and by one of strangers."""
    faces, truth = orl_faces(), np.arange(20).repeat(3)
    classifier = LatticeClassifier(LatticeHMM(margins=True))
    classifier.fit(np.concatenate(faces[:20, :7]), np.arange(20).repeat(7))
    strangers = LatticeHMM(margins=True).fit(np.concatenate(faces[20:, :3]))
    print("| clutter | own model | strangers' model | of those, under 0.8 | recognised among 20 |")
    for kind in CLUTTER_KINDS:
        frames, boxes = paste_on_clutter(np.concatenate(faces[:20, 7:]), kind, random_state=seed)
        found = [classifier.models_[c].align(frame) for c, frame in zip(truth, frames, strict=True)]
        own, other = (
            box_overlap([alignment.box for alignment in alignments], boxes)
            for alignments in (found, strangers.align(frames))
        )
        print(
            f"| {kind} | {np.median(own):.2f} | {np.median(other):.2f} "
            f"| {np.mean(other < 0.8):.0%} | {classifier.score(frames, truth):.0%} |"
        )


def print_volumes(seeds: range) -> None:
    sets = [stretched_volumes(n_classes=6, n_each=15, random_state=seed) for seed in seeds]
    splits = [(volumes[:30], labels[:30], volumes[30:], labels[30:]) for volumes, labels in sets]
    models = {"lattice": LatticeHMM((12, 12, 12)), "Gauss": PixelGaussian()}
    classifiers = {name: LatticeClassifier(model) for name, model in models.items()}
    print(recognition_rates(classifiers, {"volumes": splits}).round(3))


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print_errors(conditions(range(first, first + 5)))
    print_detection(first)
    print_volumes(range(first, first + 5))
