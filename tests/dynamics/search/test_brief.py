import numpy as np
import pytest
from scipy.signal import lfilter

from statecut import HybridSystem
from statecut.dynamics.scoring import matched_accuracy


@pytest.mark.parametrize("duration", [5, 8, 12])
@pytest.mark.parametrize("memory", [0.0, 0.5])
def test_one_channel_that_steps_among_levels_every_few_frames(duration, memory):
    rng = np.random.default_rng(duration)
    labels = (np.arange(210) % 3).repeat(rng.integers(duration - 1, duration + 2, 210))
    signal = lfilter([1], [1, -memory], (1 - memory) * labels + rng.normal(0, 0.05, len(labels)))
    assert matched_accuracy(labels, HybridSystem().fit_predict(signal)) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_brief_changes_of_variance_or_drift_are_not_tempered_away(seed):
    rng = np.random.default_rng(seed)
    labels = (np.arange(200) % 2).repeat(rng.integers(5, 16, 200))
    noise = rng.normal(size=len(labels))
    for signal in noise * (1 + 4 * labels), np.cumsum(4 * labels - 2 + 0.6 * noise):
        model = HybridSystem().fit(signal)
        assert model.frame_weight_ > 0.8
        assert matched_accuracy(labels, model.predict(signal)) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_more_lags_do_not_stand_in_for_changes_of_drift(seed):
    rng = np.random.default_rng(seed)
    labels = (rng.integers(1, 3, 100).cumsum() % 3).repeat(2 + rng.gamma(4, 4.5, 100).astype(int))
    signal = np.cumsum(2 * labels - 2 + rng.normal(0, 0.6, len(labels)))
    assert matched_accuracy(labels, HybridSystem().fit_predict(signal)) > 0.95
