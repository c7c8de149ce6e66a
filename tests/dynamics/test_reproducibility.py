import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from statecut import BehaviourModel, HybridSystem, RecordingSegmenter
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.reproducibility import reproducibility


class HalfArbitrary(BaseEstimator):
    """Negative frames are always one label. The others are split three ways, anew in each fit."""

    def fit(self, sequences):
        self.seed_ = sum(map(len, sequences))
        return self

    def predict(self, sequences):
        rng = np.random.default_rng(self.seed_)
        return [np.where(own.x < 0, "firm", rng.choice(list("abc"), len(own))) for own in sequences]


def test_each_label_is_scored_on_its_own():
    tables = [pd.DataFrame({"x": np.sin(np.arange(length))}) for length in (3000, 3, 500)]
    scores = reproducibility(HalfArbitrary().fit(tables), tables)
    assert scores["firm"] == 1
    assert scores[list("abc")].between(0.18, 0.3).all()  # chance is 1/5


def test_true_systems_come_back():
    signal = switching_rotations(1200, 3, random_state=0).sequence
    scores = reproducibility(HybridSystem().fit(signal), signal, n_refits=2)
    assert scores.index.tolist() == [0, 1, 2] and scores.min() > 0.9


def test_a_taught_model_is_not_compared_with_untaught_refits():
    signal, labels, *_ = switching_rotations(300, 2, random_state=0)
    segmenter = RecordingSegmenter(BehaviourModel()).fit(signal, labels)
    for model in (segmenter, segmenter.system_):
        with pytest.raises(ValueError, match="taught"):
            reproducibility(model, signal)
