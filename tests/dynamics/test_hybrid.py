import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from statecut import HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.scoring import match_labels, matched_accuracy

OPTIONS = [{}, {"durations": "explicit"}, {"lags": 3}, {"latent": True}, {"latent": 2, "lags": 2}]


@pytest.fixture(scope="module")
def made():
    return switching_rotations(1500, 3, 3, random_state=0)


@pytest.fixture(scope="module")
def model(made):
    return HybridSystem().fit(made.sequence)


def test_the_defaults_find_the_count_the_labels_and_the_parameters():
    made = switching_rotations(12_000, 3, 2, random_state=1)
    model = HybridSystem().fit(made.sequence)
    labels = model.predict(made.sequence)
    assert model.n_systems_ == model.candidates_[0] == 3
    assert matched_accuracy(made.labels, labels) > 0.98
    for found, true in match_labels(made.labels, labels).items():
        ours, theirs = model.systems_[found], made.systems[true]
        np.testing.assert_allclose(ours.F, theirs.F, atol=0.02)
        np.testing.assert_allclose(ours.g, theirs.g, atol=0.02)
        np.testing.assert_allclose(ours.Q, theirs.Q, atol=3e-4)
    np.testing.assert_allclose(model.automaton_.mean_durations, 30, rtol=0.1)


@pytest.mark.parametrize("durations", ["geometric", "explicit"])
def test_a_model_is_recovered_from_its_own_sample(made, durations):
    first = HybridSystem(3, durations=durations).fit(made.sequence)
    sequence, labels = first.sample(30_000, random_state=0)
    second = clone(first).fit(sequence)
    order = pd.Series(match_labels(labels, second.predict(sequence))).sort_values().index
    for ours, theirs in zip(np.take(second.systems_, order), first.systems_, strict=True):
        np.testing.assert_allclose(ours.F, theirs.F, atol=0.02)
    np.testing.assert_allclose(second.transitions_[order][:, order], first.transitions_, atol=0.006)
    ended = second.automaton_.durations(60).cumsum(axis=1)[order]
    np.testing.assert_allclose(ended, first.automaton_.durations(60).cumsum(axis=1), atol=0.1)


def test_explicit_durations_suit_regular_intervals(made, model):
    explicit = HybridSystem(3, durations="explicit").fit(made.sequence)
    assert explicit.automaton_.durations(10).sum(axis=1).max() < 0.1
    assert model.automaton_.durations(10).sum(axis=1).min() > 0.2
    assert explicit.score(made.sequence) > model.score(made.sequence) + 10


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("lost", [0, 0.1])
def test_the_objective_never_falls_and_systems_stay_stable(made, options, lost):
    frames = made.sequence[:500].copy()
    frames[np.random.default_rng(0).random(frames.shape) < lost] = np.nan
    model = HybridSystem(3, init="random", random_state=0, max_iter=15, tol=None, **options)
    objective, reason = model.fit(frames).history_
    assert (len(objective), model.n_iter_, reason) == (15, 15, "max_iter")
    assert np.diff(objective).min() > -1e-6 and objective[-1] > objective[0]
    assert max(system.spectral_radius for system in model.systems_) < 1


def test_em_says_that_it_converged(model):
    assert model.history_.stop_reason == "converged" and model.n_iter_ < 30


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_filtering_ignores_later_frames_and_equals_live_updates(made, options):
    model = HybridSystem(3, init=made.labels, max_iter=2, **options).fit(made.sequence)
    frames = made.sequence[:80].copy()
    frames[10:13], frames[20, 0] = np.nan, np.nan
    whole, live = model.filter(frames), model.live()
    np.testing.assert_allclose([live.update(frame) for frame in frames], whole, atol=1e-9)
    frames[50:] = 9 * frames[:30]
    np.testing.assert_array_equal(model.filter(frames)[:50], whole[:50])
    sequence, labels = model.sample(50, random_state=0)
    assert sequence.shape == (50, 3) and labels.shape == (50,) and np.isfinite(sequence).all()
    assert np.isfinite(model.forecast(frames[:40], 5).std).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_latent_state_sees_through_measurement_noise(seed):
    made = switching_rotations(2000, 3, 3, spread=0.3, measurement_noise=0.1, random_state=seed)
    latent, direct = (HybridSystem(3, latent=hidden).fit(made.sequence) for hidden in (True, False))
    ours, theirs = (
        matched_accuracy(made.labels, m.predict(made.sequence)) for m in (latent, direct)
    )
    assert ours > theirs
    error = np.std(latent.smooth(made.sequence) - made.states)
    assert error < 0.65 * np.std(made.sequence - made.states)
    np.testing.assert_allclose(np.sqrt(latent.systems_[0].R.diagonal()), 0.1, rtol=0.2)


def test_a_small_latent_state_explains_many_channels():
    made, rng = switching_rotations(1500, 3, 2, random_state=0), np.random.default_rng(0)
    signal = made.states @ rng.normal(size=(2, 8)) + 5
    frames = signal + 0.2 * rng.normal(size=signal.shape)
    assert matched_accuracy(made.labels, HybridSystem().fit_predict(frames)) > 0.9
    model = HybridSystem(3, latent=2).fit(frames)
    assert matched_accuracy(made.labels, model.predict(frames)) > 0.9
    assert np.std(model.smooth(frames) - signal) < 0.08


def test_a_second_lag_is_taken_where_one_frame_hides_the_velocity(model):
    rng = np.random.default_rng(0)
    truth = np.tile([0, 1, 2, 1], 5).repeat(80)
    tone = np.sin(np.cumsum(np.array([0.2, 0.5, 1])[truth])) + 0.02 * rng.normal(size=len(truth))
    found = HybridSystem(3).fit(tone)
    assert (found.lags_, model.lags_) == (2, 1)
    assert matched_accuracy(truth, found.predict(tone)) > 0.95


def test_forecast_bands_cover_what_follows(model):
    future, _ = model.sample(4000, random_state=1)
    inside = []
    for end in range(40, 4000, 40):
        forecast = model.forecast(future[end - 40 : end], 10, coverage=0.8, n_paths=300)
        real = future[end : end + 10]
        inside.append((forecast.lower < real) & (real < forecast.upper))
    assert np.mean(inside) == pytest.approx(0.8, abs=0.06)
    assert (forecast.std[-1] > forecast.std[0]).all()
    np.testing.assert_allclose(forecast.probabilities.sum(axis=1), 1)


def test_intervals_spell_out_the_labels(made, model):
    table, labels = model.intervals(made.sequence), model.predict(made.sequence)
    np.testing.assert_array_equal(table.system.repeat(table.end - table.start), labels)
    assert (table.system.diff() != 0).all()


def test_sequences_are_independent_of_one_another(made, model):
    parts = [made.sequence[:700], made.sequence[900:], made.sequence[800:803]]
    assert model.score(parts) == pytest.approx(sum(map(model.score, parts)))
    for joint, part in zip(model.predict_proba(parts), parts, strict=True):
        np.testing.assert_allclose(joint, model.predict_proba(part), atol=1e-12)


def test_labels_and_posteriors_at_once_equal_each_alone(made, model):
    apart = model.predict(made.sequence), model.predict_proba(made.sequence)
    np.testing.assert_equal(model._decode(made.sequence), apart)


def test_given_labels_keep_their_meaning_and_may_be_partial(made):
    known = np.where(np.arange(1500) < 600, 2 - made.labels, -1)
    labels = HybridSystem(init=known).fit_predict(made.sequence)
    assert np.mean(labels == 2 - made.labels) > 0.97


def test_columns_are_matched_by_name(made):
    table = pd.DataFrame(made.sequence, columns=["x", "y", "z"])
    model = HybridSystem(3).fit(table)
    np.testing.assert_array_equal(model.predict(table[["z", "x", "y"]]), model.predict(table))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_systems": 0}, "n_systems"),
        ({"n_systems": 501}, "limited to 500"),
        ({"lags": 51}, "limited to 50"),
        ({"durations": "poisson"}, "geometric"),
        ({"tol": -1}, "tol"),
        ({"timescale": 0}, "timescale"),
        ({"latent": 4}, "3 independent channels"),
        ({"init": "kmeans"}, "clustering"),
        ({"init": "random"}, "cannot choose the count"),
        ({"init": [0, 1]}, r"has \[1500\] frames"),
    ],
)
def test_bad_parameters_are_named(made, parameters, message):
    with pytest.raises(ValueError, match=message):
        HybridSystem(**parameters).fit(made.sequence)


def test_misuse_is_named(made, model):
    with pytest.raises(NotFittedError):
        HybridSystem().predict(made.sequence)
    with pytest.raises(ValueError, match="latent=True"):
        model.smooth(made.sequence)
