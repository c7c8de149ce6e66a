"""Inputs that commonly break segmentation software, given to the default hybrid system."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from statecut import DynamicsClustering, HybridSystem
from statecut.core.threads import limit_threads
from statecut.datasets.simulated_motion import settling_systems, switching_rotations
from statecut.dynamics.preprocessing.spikes import without_spikes
from statecut.dynamics.scoring import matched_accuracy

MADE = switching_rotations(1500, 3, 3, random_state=5)
FRAMES, TRUTH = MADE.sequence, MADE.labels


def segment(frames, *count):
    model = HybridSystem(*count).fit(frames)
    assert np.isfinite(model.score(frames))
    for system in model.systems_:
        scale = np.sqrt(system.Q.diagonal())
        assert np.linalg.eigvalsh(system.Q / np.outer(scale, scale)).min() > 0
    return model.predict(frames)


@pytest.fixture(scope="module")
def clean():
    labels = segment(FRAMES)
    assert matched_accuracy(TRUTH, labels) > 0.98
    return labels


def test_identical_frames_inside_a_signal(clean):
    labels = segment(np.insert(FRAMES, 700, np.tile(FRAMES[699], (50, 1)), axis=0))
    assert matched_accuracy(clean, np.delete(labels, np.s_[700:750])) > 0.99


def test_a_tracker_that_often_freezes(clean):
    shown = np.maximum.accumulate(np.arange(1500) * (np.random.default_rng(0).random(1500) > 0.2))
    assert matched_accuracy(clean, segment(FRAMES[shown], 3)) > 0.97


@pytest.mark.parametrize("channels", [1, 3])
def test_repeats_from_rounding_are_signal(channels):
    frames = np.round(FRAMES[:, :channels] / FRAMES[:, :channels].std(axis=0) * 4)
    assert (np.diff(frames, axis=0) == 0).all(axis=1).mean() > 0.1
    assert not HybridSystem(2).fit(frames).model_.channels.rate.skip_repeats


@pytest.mark.parametrize("extra", [np.full(1500, 7.0), FRAMES[:, 0], FRAMES @ [1, -2, 0] + 3])
def test_a_constant_or_copied_channel(clean, extra):
    np.testing.assert_array_equal(segment(np.column_stack([extra, FRAMES])[:, [1, 0, 2, 3]]), clean)


def test_sixteen_channels_in_five_frame_intervals():
    made = switching_rotations(400, 3, 16, duration=5, random_state=0)
    assert matched_accuracy(made.labels, segment(made.sequence, 3)) > 0.9


def test_more_systems_than_the_frames_can_bear():
    with pytest.warns(UserWarning, match="10 systems were asked for"):
        assert segment(FRAMES[:60], 10).max() < 10


def test_a_regime_that_occurs_only_at_the_end():
    frames = np.r_[FRAMES, FRAMES[-1] + np.random.default_rng(0).normal(size=(30, 3))]
    model = HybridSystem(4).fit(frames)
    labels = model.predict(frames)
    assert labels[-1] not in labels[:1490]
    assert (model.transitions_ > 0).all()
    np.testing.assert_allclose(model.transitions_.sum(axis=1), 1)


@pytest.mark.parametrize(
    "frames", [FRAMES * [1e-6, 1, 1e6], FRAMES + 1e6, FRAMES.astype(np.float32), FRAMES * 1e-6]
)
def test_units_and_types(clean, frames):
    np.testing.assert_array_equal(segment(frames), clean)


def test_integers(clean):
    np.testing.assert_array_equal(segment((FRAMES * 1e4).round().astype(int)), clean)


def test_another_thread_count_gives_the_same_numbers():
    frames = np.split(switching_rotations(30_000, 4, 6, random_state=0).sequence, [9000, 20_000])
    with limit_threads(1):
        alone = HybridSystem().fit(frames)
    with limit_threads(3):
        shared = HybridSystem().fit(frames)
    np.testing.assert_array_equal(alone.history_.objective, shared.history_.objective)
    np.testing.assert_array_equal(alone.predict(frames[0]), shared.predict(frames[0]))


def test_another_process_gives_the_same_labels(clean, tmp_path):
    np.save(tmp_path / "frames.npy", FRAMES)
    labels = "statecut.HybridSystem().fit_predict(numpy.load('frames.npy'))"
    code = f"import numpy, statecut; print(*{labels})"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == list(map(str, clean))


@pytest.mark.parametrize("options", [{}, {"durations": "explicit", "lags": 2}, {"latent": True}])
def test_sequences_of_one_two_and_many_frames(options):
    labels = HybridSystem(**options).fit_predict([FRAMES[:1], FRAMES[5:7], FRAMES[1000:]])
    assert [len(own) for own in labels] == [1, 2, 500]
    assert matched_accuracy(TRUTH[1000:], labels[2]) > 0.95


def test_one_channel_as_a_flat_array():
    made = switching_rotations(1000, 2, 1, radius=(0.6, 0.8), spread=2, random_state=0)
    assert matched_accuracy(made.labels, segment(made.sequence[:, 0])) > 0.95


@pytest.mark.parametrize("lost", [np.s_[0], np.s_[700:710], np.s_[300:500, 1], np.s_[::3, 2]])
def test_missing_values(clean, lost):
    frames = FRAMES.copy()
    frames[lost] = np.nan
    assert matched_accuracy(clean, segment(frames)) > 0.98


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (FRAMES.T, "transposed"),
        (np.where(np.arange(1500)[:, None] == 9, np.inf, FRAMES), "infinite value at frame 9"),
        (np.empty((0, 3)), "empty"),
        ([[1.0, "left"], [2.0, "right"]], "text, 'left', at frame 0, channel 1"),
        (FRAMES * np.nan, "Every value is missing"),
        (FRAMES[:2], "Too little data"),
    ],
)
def test_bad_input_is_named(frames, message):
    with pytest.raises(ValueError, match=message):
        HybridSystem().fit(frames)


def test_another_channel_count_at_predict():
    with pytest.raises(ValueError, match="2 channels, but the model has 3"):
        HybridSystem(1).fit(FRAMES).predict(FRAMES[:, :2])


@pytest.mark.parametrize("lags", [1, 2])
def test_a_growing_signal_gives_bounded_samples(lags):
    frames = 1.02 ** np.arange(300)[:, None] + np.random.default_rng(0).normal(0, 0.1, (300, 2))
    model = HybridSystem(lags=lags).fit(frames)
    assert max(system.spectral_radius for system in model.systems_) < 1
    assert np.abs(model.sample(100_000, random_state=0)[0]).max() < 5 * frames.max()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("frames", "channels"), [(100, 2), (3000, 1), (2000, 8)])
def test_noise_or_one_regime_is_one_system(seed, frames, channels):
    noise = np.random.default_rng(seed).normal(size=(frames, channels))
    regime = switching_rotations(frames, 1, channels, random_state=seed).sequence
    assert HybridSystem().fit(noise).n_systems_ == HybridSystem().fit(regime).n_systems_ == 1


def test_a_constant_signal_is_one_system():
    assert not segment(np.ones((50, 2))).any()


@pytest.mark.parametrize("seed", range(3))
def test_slow_regimes_under_measurement_noise_do_not_flicker(seed):
    slow = {"radius": (0.97, 0.99), "angle": (0.02, 0.08), "duration": 300, "noise": 0.01}
    made = switching_rotations(3000, 2, 2, measurement_noise=0.05, random_state=seed, **slow)
    table = HybridSystem().fit(made.sequence).intervals(made.sequence)
    assert (table.end - table.start).min() > 5 and len(table) < 30


def test_spikes_leave_the_other_frames_their_labels(clean):
    frames, spiked = FRAMES.copy(), [0, 444, 900, 1301]
    frames[spiked, [0, 1, 2, 0]] += 50 * FRAMES.std()
    frames[1200] -= 50 * FRAMES.std()
    assert matched_accuracy(clean, segment(frames)) > 0.995


def test_a_motion_at_the_very_start_is_no_spike():
    for seed in range(50):
        for channel in settling_systems(random_state=seed).sequence.T:
            assert not np.isnan(without_spikes(channel)[:2]).any()


def test_a_step_in_the_very_last_frame_teaches_nothing():
    channel = np.r_[np.ones(20), np.zeros(20), 0.5] + np.random.default_rng(0).normal(0, 0.01, 41)
    assert np.flatnonzero(np.isnan(without_spikes(channel))).tolist() == [40]


def test_memory_does_not_grow_with_the_square_of_the_intervals():
    made = switching_rotations(200_000, 3, 2, duration=10, random_state=0)
    tracemalloc.start()
    labels = DynamicsClustering().fit(made.sequence).labels_at(3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # a float for each pair of 20,000 intervals would take 3.2 GB
    assert matched_accuracy(made.labels, labels) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_trackers_jumps_do_not_lighten_the_other_frames(seed):
    frames = switching_rotations(3000, 4, 4, random_state=seed).sequence
    rng = np.random.default_rng(seed)
    for start in rng.integers(10, 2980, 12):
        frames[start : start + rng.integers(3, 12), :2] += rng.normal(0, 15, 2)
    assert HybridSystem().fit(frames).frame_weight_ > 0.7
