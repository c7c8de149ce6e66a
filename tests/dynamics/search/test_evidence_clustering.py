import numpy as np
import pytest
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from scipy.ndimage import gaussian_filter1d

from statecut import DynamicsClustering, HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.scoring import matched_accuracy
from statecut.dynamics.search.counts import best_counts


def gaits(seed, noise):
    """Four cycles of four harmonics, which no linear system of one lag explains."""
    rng, labels = np.random.default_rng(seed), np.tile(np.arange(4), 2).repeat(400)
    phases = np.cumsum(2 * np.pi / rng.uniform(30, 60, 4)[labels])
    harmonics = np.arange(1, 5)[:, None]
    sizes, shifts = rng.normal(size=(4, 4, 4)) / harmonics, rng.uniform(0, 7, (4, 4, 4))
    waves = sizes[labels] * np.sin(phases[:, None, None] * harmonics + shifts[labels])
    frames = 2 * rng.normal(size=(4, 4))[labels] + waves.sum(axis=1)
    return frames + noise * rng.normal(size=frames.shape), labels


@pytest.fixture(scope="module")
def made():
    return switching_rotations(2000, 4, 3, random_state=3)


@pytest.fixture(scope="module")
def clustering(made):
    return DynamicsClustering().fit(made.sequence)


def test_the_count_and_the_labels_are_found(made, clustering):
    assert clustering.candidates_[0] == 4 == max(clustering.evidence_, key=clustering.evidence_.get)
    assert matched_accuracy(made.labels, clustering.labels_at(4)) > 0.97


def test_every_level_can_be_read(made, clustering):
    finest = len(clustering.linkage_) + 1
    assert is_valid_linkage(clustering.linkage_) and is_monotonic(clustering.linkage_)
    assert list(clustering.errors_) == list(range(1, finest + 1))
    for count in (1, 4, 9, finest):
        assert set(clustering.labels_at(count)) == set(range(count))
        assert max(system.spectral_radius for system in clustering.systems_at(count)) < 1
        error = np.linalg.norm(made.sequence - clustering.generate(count))
        assert clustering.errors_[count] == pytest.approx(error)
    assert clustering.errors_[4] < clustering.errors_[1] / 3


def test_a_smoothed_signal_lightens_the_frames_and_keeps_its_systems():
    made = switching_rotations(4000, 4, 3, duration=80, random_state=0)
    found = DynamicsClustering().fit(gaussian_filter1d(made.sequence, 2, axis=0))
    assert found.levels_.found.weight < 0.5
    assert matched_accuracy(made.labels, found.labels_at(found.candidates_[0])) > 0.85


def test_a_longer_stated_timescale_gives_fewer_intervals():
    frames = switching_rotations(2000, 3, 2, spread=0.1, random_state=0).sequence
    brief, long = (DynamicsClustering(timescale=t).fit(frames).labels_at(3) for t in (20, 300))
    assert np.count_nonzero(np.diff(long)) < np.count_nonzero(np.diff(brief)) / 2


def test_a_rare_regime_is_found_in_a_long_recording():
    frames = switching_rotations(100_000, 3, 3, random_state=0).sequence
    frames[61_234:61_400] += 0.5 * np.random.default_rng(0).normal(size=(166, 3))
    found = DynamicsClustering().fit(frames)
    labels = found.labels_at(found.candidates_[0])
    assert np.count_nonzero(labels == labels[61_300]) == pytest.approx(166, abs=20)


def test_a_short_recording_of_many_channels_is_not_cut_to_pieces():
    made = switching_rotations(1000, 4, 20, spread=0.4, random_state=0)
    found = DynamicsClustering().fit(made.sequence)
    assert found.candidates_[0] < 10
    assert matched_accuracy(made.labels, found.labels_at(4)) > 0.85


def test_one_telling_channel_among_many_of_noise():
    made = switching_rotations(800, 2, 1, radius=(0.6, 0.8), spread=2, random_state=0)
    frames = np.c_[np.random.default_rng(0).normal(size=(800, 19)), made.sequence]
    assert matched_accuracy(made.labels, DynamicsClustering().fit(frames).labels_at(2)) > 0.9


def test_channels_that_are_hidden_in_turn_are_all_kept():
    made, rng = switching_rotations(4000, 4, 4, random_state=0), np.random.default_rng(0)
    frames = np.where((rng.random((200, 4)) < 0.25).repeat(20, axis=0), np.nan, made.sequence)
    found = DynamicsClustering().fit(frames)
    assert found.candidates_[0] == 4
    assert matched_accuracy(made.labels, found.labels_at(4)) > 0.9


def test_a_sharp_bend_is_offered_beside_the_best_count():
    scores = dict(enumerate(np.cumsum([0, 900, 800, 90, 70, 60, 40, -5, -50]), 1))
    assert best_counts(scores) == [7, 3, 8]


def test_systems_do_not_stand_in_for_components_that_were_left_out():
    made = switching_rotations(4000, 6, 48, random_state=0)
    found = DynamicsClustering().fit(made.sequence)
    assert found.candidates_[0] == 6
    assert matched_accuracy(made.labels, found.labels_at(6)) > 0.97


def test_sensor_noise_does_not_cut_gaits_into_their_phases():
    frames, labels = gaits(0, noise=0.03)
    found = DynamicsClustering().fit(frames)
    assert matched_accuracy(labels, found.labels_at(found.candidates_[0])) > 0.95


@pytest.mark.parametrize("orders", [1, 2])
def test_columns_of_velocity_and_acceleration_leave_the_labels_as_they_were(orders):
    made = switching_rotations(2000, 4, 3, random_state=1)
    columns = [made.sequence]
    for _ in range(orders):
        columns.append(np.gradient(columns[-1], axis=0))
    plain, found = (DynamicsClustering().fit(np.hstack(own)) for own in (columns[:1], columns))
    assert found.candidates_[0] == plain.candidates_[0]
    assert matched_accuracy(plain.labels_at(4), found.labels_at(4)) > 0.995


def test_a_jump_between_regimes_does_not_take_one_of_the_systems_asked_for():
    frames, labels = gaits(0, noise=0.01)
    assert matched_accuracy(labels, HybridSystem(4).fit_predict(frames)) > 0.95


def test_a_channel_that_is_seen_only_where_nothing_is_clustered(made):
    frames = made.sequence[:500].copy()
    frames[:, 0] = np.nan
    found = DynamicsClustering().fit([frames, made.sequence[600:601], made.sequence[700:701]])
    assert np.isfinite(list(found.errors_.values())).all()
    assert found.errors_[4] < found.errors_[1]
