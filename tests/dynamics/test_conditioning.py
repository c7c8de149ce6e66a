"""Ordinary damage and ordinary formats must leave the default hybrid system's answer as it was."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from statecut import DynamicsClustering, HybridSystem, load
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.linear.generation import frame_ages
from statecut.dynamics.scoring import matched_accuracy
from statecut.dynamics.switching.conditioning import condition
from statecut.dynamics.switching.rate import Rate

MADE = switching_rotations(2000, 4, 3, duration=40, random_state=11)
FRAMES, TRUTH = MADE.sequence, MADE.labels
NAMES = ["x", "y", "z"]


def fitted(frames, note, tmp_path, **options):
    """The labels of a model that says what it did, and gives the same once saved and loaded."""
    model = HybridSystem(**options).fit(frames)
    assert any(note in own for own in model.notes_), model.notes_
    model.save(tmp_path / "model.statecut")
    loaded, labels = load(tmp_path / "model.statecut"), model.predict(frames)
    np.testing.assert_equal(loaded.predict(frames), labels)
    assert loaded.notes_ == model.notes_ and model.n_systems_ == 4
    return model, labels


@pytest.mark.parametrize(("value", "frames"), [(65535, 3), (-9999, 300), (1e20, 3)])
def test_fill_values(value, frames, tmp_path):
    damaged = FRAMES.copy()
    damaged[700 : 700 + frames, 0] = value
    assert matched_accuracy(TRUTH, fitted(damaged, "fill values", tmp_path)[1]) > 0.97


@pytest.mark.parametrize(("turn", "origin"), [(360, -180), (360, 0), (2 * np.pi, -np.pi)])
def test_angles_that_wrap(turn, origin, tmp_path):
    model, labels = fitted(FRAMES * turn / 12 % turn + origin, "angles that wrap", tmp_path)
    assert matched_accuracy(TRUTH, labels) > 0.98
    drawn = model.sample(3000, random_state=0)[0]
    assert origin <= drawn.min() and drawn.max() <= origin + turn < drawn.max() + turn / 20


def test_noise_that_fills_the_range_of_an_angle_is_no_angle():
    assert condition(np.random.default_rng(0).uniform(0, 360, 2000)).turn == 0


@pytest.mark.parametrize("latent", [False, True])
def test_copies_that_fill_up_a_frame_rate(latent, tmp_path):
    shown = np.arange(5000) * 2 // 5
    model, labels = fitted(FRAMES[shown], "copies", tmp_path, latent=latent)
    assert matched_accuracy(TRUTH[shown], labels) > 0.96
    assert model.automaton_.mean_durations.mean() == pytest.approx(100, rel=0.15)
    copies = (np.diff(model.sample(1000, random_state=0)[0], axis=0) == 0).all(axis=1)
    assert copies.mean() == pytest.approx(0 if latent else 0.6, abs=0.01)


def test_tenfold_upsampling(tmp_path):
    times = np.arange(19_991) / 10
    frames = np.column_stack([np.interp(times, np.arange(2000), own) for own in FRAMES.T])
    assert matched_accuracy(TRUTH, fitted(frames, "oversampled", tmp_path)[1][::10]) > 0.97


def test_a_long_exact_hold(tmp_path):
    frames = np.r_[FRAMES, np.tile(FRAMES[-1], (10_000, 1))]
    assert matched_accuracy(TRUTH, fitted(frames, "repeat", tmp_path)[1][:2000]) > 0.98


@pytest.mark.parametrize("size", [0.4, 3])
def test_offsets_between_recordings(size, tmp_path):
    offsets = size * np.random.default_rng(0).normal(size=(4, 3))
    parts = [part + offset for part, offset in zip(np.split(FRAMES, 4), offsets, strict=True)]
    model, labels = fitted(parts[:3], "offsets", tmp_path)
    assert matched_accuracy(TRUTH, np.concatenate([*labels, model.predict(parts[3])])) > 0.97
    clustered = DynamicsClustering().fit(parts).labels_at(4)
    assert matched_accuracy(TRUTH, np.concatenate(clustered)) > 0.97


@pytest.mark.parametrize("latent", [False, True])
def test_a_filter_finds_the_offset_from_past_frames_alone(latent):
    offsets = 3 * np.random.default_rng(0).normal(size=(4, 3))
    *parts, new = [part + offset for part, offset in zip(np.split(FRAMES, 4), offsets, strict=True)]
    model = HybridSystem(latent=latent).fit(parts)
    filtered, live = model.filter(new), model.live()
    assert np.mean(filtered.argmax(axis=1) == model.predict(new)) > 0.9
    np.testing.assert_allclose(
        [live.update(frame) for frame in new[:300]], filtered[:300], atol=1e-6
    )
    ahead = live.forecast(1).mean
    np.testing.assert_allclose(ahead, model.forecast(new[:300], 1).mean, atol=0.1 * FRAMES.std())


def test_trials_of_one_regime_each_are_not_taken_for_offsets():
    noise = np.random.default_rng(0).normal(size=(6, 300, 2))
    model = HybridSystem().fit(list(noise + np.array([0, 5, 10] * 2)[:, None, None]))
    assert model.n_systems_ == 3 and not model.notes_


def test_tiny_units_beside_large():
    frames = np.c_[FRAMES * 1e-13, 50 * np.random.default_rng(0).normal(size=2000)]
    assert matched_accuracy(TRUTH, HybridSystem().fit_predict(frames)) > 0.98


def test_a_point_that_is_never_seen_is_left_out(tmp_path):
    table = pd.DataFrame(FRAMES, columns=NAMES).assign(tail=np.nan)
    with pytest.warns(UserWarning, match="missing in every frame: tail"):
        assert matched_accuracy(TRUTH, fitted(table, "tail", tmp_path)[1]) > 0.98


def test_a_trackers_likelihoods_are_not_signal(tmp_path):
    sure = (
        np.where(np.arange(2000) // 70 % 2, 0.99, 0.5) - np.random.default_rng(0).random(2000) / 99
    )
    columns = pd.MultiIndex.from_product([["net"], ["nose"], [*NAMES, "likelihood"]])
    labels = fitted(pd.DataFrame(np.c_[FRAMES, sure], columns=columns), "likelihoods", tmp_path)[1]
    np.testing.assert_array_equal(labels, HybridSystem().fit_predict(FRAMES))


@pytest.mark.parametrize("library", ["integers", "polars", "xarray"])
def test_columns_in_another_order(library):
    def table(order):
        if library == "integers":
            return pd.DataFrame(FRAMES)[order]
        columns = {NAMES[c]: FRAMES[:, c] for c in order}
        if library == "polars":
            return pytest.importorskip("polars").DataFrame(columns)
        return pytest.importorskip("xarray").DataArray(pd.DataFrame(columns))

    for first, second in ([0, 1, 2], [2, 0, 1]), ([2, 0, 1], [0, 1, 2]):
        model = HybridSystem(init=TRUTH, max_iter=1).fit(table(first))
        np.testing.assert_array_equal(model.predict(table(second)), model.predict(table(first)))


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tailed_or_skewed_noise_is_one_system(seed):
    rng = np.random.default_rng(seed)
    noises = rng.standard_t(3, (3000, 4)), rng.lognormal(size=(3000, 3)), rng.exponential(size=2000)
    noises += rng.lognormal(size=(3000, 4)), rng.exponential(size=(3000, 4))
    assert [HybridSystem().fit(noise).n_systems_ for noise in noises] == [1] * 5


def test_a_true_timescale_keeps_the_regimes():
    made = switching_rotations(3000, 4, 4, duration=300, measurement_noise=0.4, random_state=0)
    assert (
        matched_accuracy(made.labels, HybridSystem(timescale=300).fit_predict(made.sequence)) > 0.9
    )


def test_far_more_channels_than_the_frames_support(tmp_path):
    made = switching_rotations(2000, 4, 300, duration=40, random_state=0)
    model, labels = fitted(made.sequence, "Too many", tmp_path)
    assert matched_accuracy(made.labels, labels) > 0.97
    assert model.systems_[0].Q.diagonal().min() > 0.05**2 / 4


def test_many_channels_with_many_lags_are_refused():
    with pytest.raises(ValueError, match="1,000 channels with 50 lags are too many"):
        HybridSystem(lags=50).fit(np.random.default_rng(0).normal(size=(1001, 1000)))


def test_the_search_says_when_it_reaches_its_limit():
    made = switching_rotations(12_000, 80, 6, random_state=0)
    with pytest.warns(UserWarning, match="reached its limit"):
        labels = HybridSystem(max_iter=0).fit_predict(made.sequence)
    assert matched_accuracy(made.labels, labels) > 0.8


def test_the_answer_does_not_hang_on_the_first_frames():
    made = switching_rotations(2000, 8, 3, spread=0.2, random_state=0)
    frames = gaussian_filter1d(made.sequence, 2, axis=0)  # many solutions are nearly as good
    first, *others = (HybridSystem().fit(frames[k:]).predict(frames) for k in range(3))
    assert min(matched_accuracy(first, labels) for labels in others) > 0.98


def test_needless_systems_are_less_reproducible():
    true, surplus = (HybridSystem(n).fit(FRAMES).reproducibility(FRAMES, 2) for n in (4, 8))
    assert true.min() > 0.95 and surplus.min() < 0.8


@settings(derandomize=True, deadline=None, max_examples=30)
@given(lengths=st.lists(st.integers(1, 30), min_size=1, max_size=4), stride=st.integers(1, 5))
def test_a_thinned_frame_stands_for_its_neighbours_in_its_own_sequence(lengths, stride):
    ages = frame_ages(np.array(lengths))
    kept, owners = Rate(stride=stride).thinned(np.arange(len(ages))[:, None], ages)
    np.testing.assert_array_equal(kept, np.flatnonzero(ages % stride == 0))
    sequences = np.cumsum(ages == 0)
    np.testing.assert_array_equal(sequences[kept[owners]], sequences)
    assert np.abs(kept[owners] - np.arange(len(ages))).max() < stride


def test_regimes_of_three_frames_are_not_taken_for_noise():
    made = switching_rotations(3000, 4, 3, duration=3, random_state=0)
    assert matched_accuracy(made.labels, HybridSystem().fit_predict(made.sequence)) > 0.95
