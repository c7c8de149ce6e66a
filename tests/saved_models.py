"""A small fitted model of every public kind, and what each is asked after loading.

tests/core/version_1/ holds the released files of `CASES`, which stand for what users have saved.
They are never written again: a change that breaks them needs a conversion.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import statecut
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import settling_systems, switching_rotations
from statecut.dynamics.preprocessing import KeypointAligner, PoseFeatures, SequencePCA
from statecut.dynamics.segmenter import RecordingSegmenter

VERSION_1 = Path(__file__).parent / "core" / "version_1"
PEOPLE = np.repeat(["Zoë", "007"], 2)


def inputs():
    return {
        "motion": switching_rotations(300, 2, 6, random_state=0).sequence,
        "settling": settling_systems(random_state=0).sequence,
        "faces": orl_faces()[:2, :2, ::4, ::4].reshape(4, 28, 23),
    }


def tracked(motion):
    corners = np.array([0, 0, 50, 0, 0, 50])
    return pd.DataFrame(motion + corners, columns=[f"{p}_{axis}" for p in "abc" for axis in "xy"])


class Case(NamedTuple):
    data: str
    fit: Callable
    ask: Callable


def fitting(model, *more):
    return lambda data: model.fit(data, *more)


def scores(model, images):
    return model.score_samples(images)


def posteriors(model, data):
    return model.predict_proba(data)


def transformed(model, motion):
    return model.transform(tracked(motion))


CASES = {
    "linear_system": Case(
        "motion", statecut.LinearSystem.identify, lambda model, motion: model.smooth(motion).means
    ),
    "paper_clustering": Case(
        "settling",
        fitting(statecut.DynamicsClustering(method="paper")),
        lambda model, _: np.column_stack([model.labels_at(3), model.generate(3)]),
    ),
    "evidence_clustering": Case(
        "motion",
        fitting(statecut.DynamicsClustering(method="evidence")),
        lambda model, _: np.column_stack([model.labels_at(2), model.generate(2)]),
    ),
    "hybrid_system": Case("motion", fitting(statecut.HybridSystem()), posteriors),
    "explicit_hybrid_system": Case(
        "motion", fitting(statecut.HybridSystem(2, lags=2, durations="explicit")), posteriors
    ),
    "latent_hybrid_system": Case("motion", fitting(statecut.HybridSystem(2, latent=3)), posteriors),
    "keypoint_aligner": Case("motion", lambda x: KeypointAligner().fit(tracked(x)), transformed),
    "sequence_pca": Case("motion", lambda x: SequencePCA(2).fit(tracked(x)), transformed),
    "recording_segmenter": Case(
        "motion",
        lambda x: RecordingSegmenter(align=True, components=2).fit(tracked(x)),
        lambda model, motion: model.predict_proba(tracked(motion)),
    ),
    "lattice_hmm": Case("faces", fitting(statecut.LatticeHMM((6, 5))), scores),
    "embedded_hmm": Case("faces", fitting(statecut.EmbeddedHMM((6, 5))), scores),
    "pixel_gaussian": Case("faces", fitting(statecut.PixelGaussian()), scores),
    "paper_classifier": Case(
        "faces",
        fitting(statecut.LatticeClassifier(statecut.LatticeHMM((6, 5))), PEOPLE),
        lambda model, faces: model.decision_function(faces),
    ),
    "default_classifier": Case(
        "faces",
        fitting(statecut.LatticeClassifier(perturb=False), PEOPLE),  # for a small file
        lambda model, faces: model.decision_function(faces),
    ),
}
NEWER_CASES = {
    "lattice_template": Case(
        "faces", fitting(statecut.LatticeTemplate()), lambda model, faces: model.warp(faces[:2])
    ),
    "behaviour_model": Case("motion", fitting(statecut.BehaviourModel()), posteriors),
    "taught_behaviour_model": Case(
        "motion", fitting(statecut.BehaviourModel(), np.repeat(["a", None, "b"], 100)), posteriors
    ),
    "pose_features": Case("motion", lambda x: PoseFeatures().fit(tracked(x)), transformed),
}
