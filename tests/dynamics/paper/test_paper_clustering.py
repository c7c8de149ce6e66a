import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

from reference.paper_clustering import free_run, interval_starts, merge_sequence
from reference.settling import GENERATORS
from statecut import DynamicsClustering, LinearSystem, load
from statecut.datasets.eye import EYE_CORNERS, eye_moments, eye_track
from statecut.datasets.simulated_motion import settling_systems, switching_rotations
from statecut.dynamics.linear.generation import generate_intervals
from statecut.dynamics.paper.clustering import peaks
from statecut.dynamics.paper.distance import Clusters, Floors
from statecut.dynamics.paper.merging import merge_nearest
from statecut.dynamics.preprocessing import KeypointAligner
from statecut.dynamics.scoring import confusion, matched_accuracy
from statecut.kernels.dynamics.identification import GERSHGORIN, identify
from statecut.kernels.dynamics.paper_clustering import motion_starts
from statecut.kernels.dynamics.statistics import lagged_rows

SERIES, TRUTH, *_ = settling_systems(300, random_state=0)


def fit(data, **options):
    return DynamicsClustering("paper", **options).fit(data)


def built_in(rng):
    return settling_systems(random_state=rng)[:2]


@pytest.mark.parametrize("generator", [built_in, *GENERATORS])
def test_three_settling_systems_are_recovered(generator):
    recovered = 0
    for seed in range(1000, 1020):
        series, truth = generator(np.random.default_rng(seed))
        model = fit(series)
        assert len(model.candidates_) <= 3
        recovered += matched_accuracy(truth, model.labels_at(3)) >= 0.95 and 3 in model.candidates_
    assert recovered >= 18


def test_open_blinking_and_shut_eyes_fall_in_three_systems():
    model = fit(KeypointAligner(EYE_CORNERS).fit_transform(eye_track()[:1000]))
    counts = confusion(eye_moments(), model.labels_at(3))
    assert counts.idxmax(axis=1).nunique() == 3
    assert (counts.max(axis=1) / counts.sum(axis=1)).min() > 0.7


def test_the_floor_and_the_shared_noise_each_change_the_clustering():
    runs = [settling_systems(random_state=seed) for seed in range(10)]

    def recovered(**options):
        found = [fit(run.sequence, **options).labels_at(3) for run in runs]
        return sum(matched_accuracy(r.labels, f) > 0.95 for r, f in zip(runs, found, strict=True))

    assert recovered(noise_floor=1e-4) < 7 < recovered(noise_floor=1)
    assert recovered(noise_floor=1e-4, shared_noise=True) > 7


def test_nothing_but_the_constraint_keeps_short_intervals_stable():
    def radius(**options):
        model = fit(SERIES, **options)
        return max(system.spectral_radius for system in model.systems_at(len(model.errors_)))

    assert radius(constraint=None) > 1 > radius()


@pytest.mark.parametrize("floor", [None, 1e-3])
@settings(derandomize=True, deadline=None, max_examples=10)
@given(seed=st.integers(0, 10**6), channels=st.integers(1, 4), count=st.integers(1, 8))
def test_merges_follow_figure_3_and_equation_2(floor, seed, channels, count):
    series = switching_rotations(8 * count + 1, 3, channels, duration=9, random_state=seed).sequence
    rows, intervals = lagged_rows(series, 1), np.arange(1, len(series)).reshape(count, 8)

    def statistics(frames):
        return rows[frames - 1].T @ rows[frames - 1]

    def system(statistics):
        return identify(statistics, channels, GERSHGORIN, 0.999)[:2]

    floors = floor and Floors(floor, np.atleast_2d(np.cov(series.T)))
    expected = merge_sequence(series, intervals, lambda frames: system(statistics(frames)), floors)
    pairs, distances = merge_nearest(
        Clusters(np.array([*map(statistics, intervals)]), rows[intervals[:, 0] - 1], system, floors)
    )
    clusters = [{k} for k in range(count)]
    for (gone, kept), distance, merge in zip(pairs, distances, expected, strict=True):
        clusters[kept] |= clusters[gone]
        assert (clusters[kept], distance) == (merge[0], pytest.approx(merge[1], rel=1e-4))


@pytest.mark.parametrize(
    ("speeds", "starts"),
    [
        ("000931000000", "|..|....|..."),  # a motion lasts five steps
        ("098765432000", "||.......|.."),  # or as long as it is fast
        ("322222943220", "|.....|....."),  # a doubled speed is a new motion; a last rest is short
        ("9310000093100", "|....|..|...."),
        ("931000931000", "|.....|....."),  # a one-step rest is no interval
        ("000209310000", "|....|....|."),  # a twitch does not swallow the onset after it
    ],
)
def test_the_partition(speeds, starts):
    found = motion_starts(np.array([*speeds], float), np.arange(len(speeds)) == 0, 1.5)
    assert "".join(".|"[int(start)] for start in found) == starts


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.0, 7.0, 20.0]), min_size=1, max_size=40))
def test_the_partition_equals_its_plain_twin(speeds):
    found = motion_starts(np.array(speeds), np.arange(len(speeds)) == 0, 1.5)
    assert np.flatnonzero(found).tolist() == interval_starts(speeds, 1.5)


def test_candidates_are_the_steep_rises_with_the_knee_first():
    assert peaks(np.array([20, 10, 2, 1.9, 1.8])) == [3, 2]
    assert peaks(np.array([1.0, 1.1])) == peaks(np.array([1.0])) == [1]


@pytest.mark.parametrize("lags", [1, 3])
def test_intervals_run_freely(lags):
    systems = [LinearSystem.identify(SERIES[k == TRUTH], lags) for k in range(3)]
    generated = generate_intervals(
        np.vstack([SERIES] * 2),
        np.array([300, 300]),
        np.tile(TRUTH, 2),
        [(s.F, s.g) for s in systems],
    )
    assert_allclose(generated, np.vstack([free_run(SERIES, TRUTH, systems)] * 2), atol=1e-12)


def test_every_level_can_be_read():
    model = fit(SERIES)
    assert hierarchy.is_valid_linkage(model.linkage_) and hierarchy.is_monotonic(model.linkage_)
    leaves = model.labels_at(len(model.errors_))
    for count, error in model.errors_.items():
        labels, systems = model.labels_at(count), model.systems_at(count)
        assert list(dict.fromkeys(labels)) == list(range(count))
        cut = hierarchy.fcluster(model.linkage_, count, "maxclust")
        assert matched_accuracy(cut[leaves], labels) == 1
        assert_allclose(model.generate(count), free_run(SERIES, labels, systems), atol=1e-12)
        assert error == pytest.approx(np.linalg.norm(SERIES - model.generate(count)))


@pytest.mark.parametrize(
    ("constraint", "bound"), [("gershgorin", "gershgorin_bound"), ("spectral", "spectral_radius")]
)
def test_every_system_meets_its_constraint(constraint, bound):
    eye = KeypointAligner(EYE_CORNERS).fit_transform(eye_track()[:400])
    for series in (eye, switching_rotations(400, random_state=0).sequence):
        model = fit(series, constraint=constraint)
        systems = [system for count in model.errors_ for system in model.systems_at(count)]
        assert 0.99 < max(getattr(system, bound) for system in systems) < 1
        assert all(np.linalg.eigvalsh(system.Q)[0] > 0 for system in systems)


def test_the_true_parameters_are_found():
    series, truth, true_systems, _ = settling_systems(595, random_state=1)
    for found, true in zip(fit(series).systems_at(3), true_systems, strict=True):
        assert_allclose(found.F, true.F, atol=0.05)
        assert_allclose(found.rest_point, true.rest_point, atol=0.01)
        assert_allclose(found.Q, true.Q, atol=5e-5)


@pytest.mark.parametrize(
    "changed",
    [SERIES * [1e-6, 1e6], SERIES + 1e6, np.column_stack([SERIES, np.full(300, 0.1)])],
)
def test_units_and_constant_channels_change_no_level(changed):
    model, other = fit(SERIES), fit(changed)
    assert_array_equal(model.linkage_[:, :2], other.linkage_[:, :2])
    assert_array_equal(model.labels_at(3), other.labels_at(3))
    assert other.candidates_[0] == 3
    assert_allclose(other.generate(3), changed, atol=0.1 * changed.std(axis=0).max())


def spoiled(where, value):
    series = SERIES.copy()
    series[where] = value
    return series


@pytest.mark.parametrize(
    "changed",
    [
        SERIES.astype(np.float32),
        (1000 * SERIES).astype(int),
        SERIES[:, [0, 1, 1]],
        spoiled(0, np.nan),
        spoiled(np.s_[100:110], np.nan),
        spoiled(np.s_[100:160, 1], np.nan),
        spoiled(np.s_[[20, 133, 250], 0], 50 * SERIES.std()),
        np.where(np.random.default_rng(0).random((300, 8)) < 0.1, np.nan, np.tile(SERIES, 4)),
    ],
)
def test_hard_inputs_keep_nearly_all_labels(changed):
    model = fit(changed)
    assert matched_accuracy(TRUTH, model.labels_at(3)) > 0.94
    assert np.isfinite(model.generate(3)).all() and model.candidates_[0] == 3
    assert model.errors_[3] ** 2 == pytest.approx(np.nansum((changed - model.generate(3)) ** 2))


def test_fifty_identical_frames():
    order = np.sort(np.r_[np.arange(300), np.full(50, 10)])
    assert matched_accuracy(TRUTH[order], fit(SERIES[order]).labels_at(3)) > 0.99


def test_a_list_in_gives_a_list_out():
    pieces = np.split(np.arange(300), [10, 11, 13, 150])
    model = fit([SERIES[piece] for piece in pieces])
    assert [len(labels) for labels in model.labels_at(3)] == [10, 1, 2, 137, 150]
    assert matched_accuracy(TRUTH, model.labels_at(3)) > 0.97
    assert_array_equal([part[0] for part in model.generate(3)], SERIES[[0, 10, 11, 13, 150]])


def test_one_channel_of_exact_steps():
    assert_array_equal(fit(2.0 * TRUTH).labels_at(3), TRUTH)


def test_a_signal_that_never_moves_has_one_system():
    model = fit(np.ones((30, 2)))
    assert model.candidates_ == [1] and model.errors_ == {1: 0}
    with pytest.raises(ValueError, match="10 systems were asked for, but .* only 1"):
        model.labels_at(10)


def test_a_growing_signal_gives_bounded_systems():
    model = fit(1.02 ** np.arange(300))
    assert np.abs(model.systems_at(1)[0].generate(100_000, 0)).max() < 1e5


def test_memory_does_not_grow_with_the_square_of_the_intervals():
    series = settling_systems(12_000, random_state=0).sequence
    fit(SERIES)
    tracemalloc.start()
    intervals = len(fit(series).errors_)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert intervals > 1500 and peak < 3000 * intervals


def test_too_many_intervals_are_refused():
    with pytest.raises(ValueError, match='at most 25,000.*method="evidence"'):
        fit(np.arange(300_000) // 10 % 2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (SERIES[:1], {}, "two complete frames"),
        (spoiled(np.s_[:, 1], np.nan), {}, r"Channels \[1\] are never measured"),
        (SERIES, {"constraint": "small"}, "constraint must be one of"),
        (SERIES, {"motion_threshold": -1}, "motion_threshold"),
        (SERIES, {"noise_floor": 0}, "noise_floor must be positive"),
        (SERIES, {"ridge_floor": -1}, "ridge_floor"),
        (SERIES, {"shared_noise": "no"}, "shared_noise"),
    ],
)
def test_what_cannot_be_done_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        fit(data, **options)


def test_saving(tmp_path):
    model = fit([SERIES[:100], SERIES[100:]])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.errors_ == model.errors_
    assert_array_equal(loaded.generate(3)[1], model.generate(3)[1])
