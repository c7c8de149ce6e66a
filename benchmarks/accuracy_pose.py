"""Behaviours found in tracked animals, against known labels: the table of docs/pose.md.

    python benchmarks/accuracy_pose.py [FOLDER ...] [--label behaviour]

Each folder is one data set: trackers' files with a column of labels. With none, mice are simulated.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score, homogeneity_score
from sklearn.preprocessing import scale

from statecut import BehaviourModel, RecordingSegmenter
from statecut.datasets.recordings import read_recordings
from statecut.datasets.simulated_animals import simulated_animals

CLUSTERS = 8
STRETCH = 200  # frames; one stretch in four is taught, in each of four turns
SEED = 7000  # no setting was chosen on it

DataSet = tuple[str, list[pd.DataFrame], list[np.ndarray]]


def simulated() -> Iterator[DataSet]:
    cases = {"1 mouse": (1, 0.02), "2 mice": (2, 0.02), "2 mice, 60% lost": (2, 0.6)}
    for name, (count, lost) in cases.items():
        mice = [
            simulated_animals(3000, count, size=size, lost=lost, random_state=SEED + size)
            for size in (40, 60, 80)
        ]
        yield f"simulated: {name}", [one.tracks for one in mice], [one.labels for one in mice]


def from_folder(folder: Path, label: str) -> DataSet:
    recordings = read_recordings(folder, label=label).values()
    labels = [np.asarray(one.labels, dtype=object) for one in recordings]
    return folder.name, [one.signal for one in recordings], labels


def averaged(features: list[pd.DataFrame], *windows: int) -> np.ndarray:
    """For the peers, which know nothing of time or of gaps."""
    tables = [
        pd.concat([own.rolling(width, center=True, min_periods=1).mean() for own in features])
        for width in windows
    ]
    return np.nan_to_num(scale(np.hstack(tables)))


def untaught(signals: list[pd.DataFrame], truth: np.ndarray) -> list[float]:
    segmenter, known = RecordingSegmenter(BehaviourModel(CLUSTERS)), pd.notna(truth)
    ours = np.concatenate(segmenter.fit_predict(signals))
    kmeans = KMeans(CLUSTERS, n_init=5, random_state=0)
    theirs = kmeans.fit_predict(averaged(segmenter.features(signals), 15))
    return [homogeneity_score(truth[known], found[known]) for found in (ours, theirs)]


def taught(signals: list[pd.DataFrame], labels: list[np.ndarray], turn: int) -> list[float]:
    masks = [np.arange(len(own)) // STRETCH % 4 == turn for own in labels]
    lessons = [np.where(mask, own, None) for mask, own in zip(masks, labels, strict=True)]
    segmenter = RecordingSegmenter(BehaviourModel())
    ours = np.concatenate(segmenter.fit_predict(signals, lessons))
    truth, shown = np.concatenate(labels), np.concatenate(masks)
    learnt, tested = pd.notna(truth) & shown, pd.notna(truth) & ~shown
    features, truth = averaged(segmenter.features(signals), 15, 45), truth.astype(str)
    trees = HistGradientBoostingClassifier(class_weight="balanced", random_state=0)
    theirs = trees.fit(features[learnt], truth[learnt]).predict(features)
    return [f1_score(truth[tested], f[tested].astype(str), average="macro") for f in (ours, theirs)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--label", default="behaviour", help="the column of known labels")
    asked = parser.parse_args()
    print(
        "| data | homogeneity | k-means | taught, macro F1 | boosted trees |\n|---|---|---|---|---|"
    )
    sets = [from_folder(folder, asked.label) for folder in asked.folders]
    for name, signals, labels in sets or simulated():
        turns = np.mean([taught(signals, labels, turn) for turn in range(4)], axis=0)
        scores = [*untaught(signals, np.concatenate(labels)), *turns]
        print(f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} |", flush=True)
