"""The hybrid system's inference, against plain Gaussians and every path of a tiny problem."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from reference import switching as plain
from reference.chains import semi_markov_weight, summarise_paths
from statecut import HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.latent import LatentSystems
from statecut.dynamics.switching.observed import ObservedEmissions, ObservedSystems
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.recording import Recording
from statecut.kernels.dynamics.gaps import draw_gaps
from statecut.kernels.dynamics.whiteners import best_whiteners


def gappy_problem(seed, frames, channels, lags, lost, systems=2):
    rng = np.random.default_rng(seed)
    coefficients, noises = plain.random_systems(rng, systems, channels, lags)
    pasts = np.dstack(
        [rng.normal(0.3, 1, (systems, 30, lags * channels)), np.ones((systems, 30, 1))]
    )
    moments = pasts.transpose(0, 2, 1) @ pasts / 30
    steps, series = rng.uniform(0.5, 2, channels), rng.normal(size=(frames, channels))
    series[frames // 2] *= 30
    series[rng.random(series.shape) < lost] = np.nan
    model = ObservedSystems(plain.whiteners_of(coefficients, noises), np.linalg.inv(moments), steps)
    e_step = ObservedEmissions(
        model, Recording(series, np.array([frames])), 0.5, np.zeros(channels)
    )
    gaussians = list(map(plain.row_gaussian, coefficients, noises, moments))
    terms = [
        [plain.gappy_emission(series, t, lags, gaussian, steps) for gaussian in gaussians]
        for t in range(frames)
    ]
    return e_step, series, gaussians, np.array(terms)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    channels=st.sampled_from([1, 2, 3, 9]),
    lags=st.integers(1, 3),
    lost=st.sampled_from([0, 0.1, 0.4]),
    systems=st.sampled_from([1, 2, 9]),
)
def test_emissions_integrate_out_what_is_missing(seed, channels, lags, lost, systems):
    lags = min(lags, 20 // channels)
    e_step, _, _, terms = gappy_problem(seed, 12, channels, lags, lost, systems)
    np.testing.assert_allclose(e_step.log_densities()[0], 0.5 * terms.max(axis=2), atol=1e-7)


@pytest.mark.parametrize(("lags", "lost"), [(1, 0), (1, 0.2), (2, 0.2)])
def test_the_m_step_fits_the_expected_rows(lags, lost, monkeypatch):
    monkeypatch.setattr(
        "statecut.dynamics.switching.systems.unstable_systems", lambda *_: np.zeros(2, bool)
    )
    e_step, series, gaussians, terms = gappy_problem(0, 300, 2, lags, lost)
    posteriors = np.random.default_rng(1).dirichlet([1, 1], len(series))
    prior = Prior.vague(2 * lags + 3, 2)
    statistics = np.zeros((2, *prior.statistics.shape))
    for t, k in np.argwhere(terms[..., 0] > terms[..., 1]):
        row = plain.row_at(series, t, lags)
        mean, covariance = plain.conditional(*gaussians[k], row, ~np.isnan(row))
        statistics[k] += 0.5 * posteriors[t, k] * (covariance + np.outer(mean, mean))

    e_step.log_densities()
    e_step.rounding = np.array([0.1, 0.3])
    statistics[:, -2:, -2:] += statistics[:, -3, -3, None, None] * np.diag(e_step.rounding)
    e_step.m_step(posteriors, prior)
    wanted = best_whiteners(statistics + prior.statistics, statistics[:, -3, -3] + prior.count, 2)
    np.testing.assert_allclose(e_step.family.whiteners, wanted, atol=1e-7)


@pytest.mark.parametrize("lags", [1, 2])
def test_gaps_are_drawn_from_their_conditional_gaussian(lags):
    e_step, series, gaussians, _ = gappy_problem(0, 40, 3, lags, 0.3)
    labels = np.arange(40) // 7 % 2
    rows = np.array([plain.row_at(series, t, lags) for t in range(40)])
    noises = np.eye(np.isnan(rows).sum() + 1)[:, 1:].copy()
    draws = np.array([rows] * len(noises))
    for draw, noise in zip(draws, noises, strict=True):
        draw_gaps(draw, e_step.family.row_precisions, labels, noise)
    for t, row in enumerate(rows):
        mean, covariance = plain.conditional(*gaussians[labels[t]], row, ~np.isnan(row))
        spreads = draws[1:, t] - draws[0, t]
        np.testing.assert_allclose(draws[0, t], mean, atol=1e-7)
        np.testing.assert_allclose(spreads.T @ spreads, covariance, atol=1e-7)


@pytest.mark.parametrize("durations", ["geometric", "explicit"])
@pytest.mark.parametrize("gap", [[], [3]])
def test_a_fitted_model_equals_enumeration_in_the_users_units(durations, gap):
    made = switching_rotations(600, 3, 2, spread=0.1, duration=5, random_state=0)
    frames = made.sequence * [100, 0.1] + [5, -3]
    model = HybridSystem(3, init=made.labels, durations=durations, max_iter=3).fit(frames)
    tiny = frames[20:27].copy()
    tiny[gap] = np.nan

    emissions = np.zeros((7, 3))
    steps = 2 * np.sqrt(np.mean(np.diff(frames, axis=0) ** 2, axis=0))
    for t in set(range(1, 7)) - {*gap, *np.add(gap, 1)}:
        floor = np.log(0.02 / np.prod(np.pi * (steps + (tiny[t] - tiny[t - 1]) ** 2 / steps)))
        for k, system in enumerate(model.systems_):
            density = multivariate_normal(system.F @ tiny[t - 1] + system.g, system.Q)
            emissions[t, k] = max(density.logpdf(tiny[t]), floor)
    automaton = model.automaton_
    chain = automaton.initial, automaton.switches, automaton.hazards, emissions
    total, posteriors, _, best = summarise_paths(
        lambda path: semi_markov_weight(path, *chain), 7, 3
    )

    assert automaton.is_geometric == (durations == "geometric")
    assert model.score(tiny) == pytest.approx(total)
    np.testing.assert_allclose(model.predict_proba(tiny), posteriors, atol=1e-6)
    np.testing.assert_allclose(model.filter(tiny)[-1], posteriors[-1], atol=1e-6)
    assert semi_markov_weight(model.predict(tiny), *chain) == pytest.approx(best)


def latent_problem(seed, systems):
    rng = np.random.default_rng(seed)
    coefficients, noises = plain.random_systems(rng, systems, 2, 1)
    H, R, frames = rng.normal(size=(3, 2)), rng.uniform(0.5, 1, 3), rng.normal(size=(6, 3))
    frames[2], frames[4, 1] = np.nan, np.nan
    automaton = Automaton.from_labels(np.arange(9) // 3 % systems, np.arange(9), systems, False)
    model = LatentSystems(plain.whiteners_of(coefficients, noises), H, R)
    e_step = model.bind(Recording(frames, np.array([6])), automaton, 1.0, np.zeros(3))
    emissions, rest = e_step.log_densities()
    bound = automaton.infer(emissions, np.array([0, 6]))[0] + rest

    def exact(labels, length=6):
        return plain.chain_likelihood(frames[:length], labels, coefficients, noises, H, R, 10.0)

    return e_step, automaton, frames, bound, exact


@pytest.mark.parametrize("seed", range(3))
def test_one_latent_system_is_inferred_exactly(seed):
    e_step, _, _, bound, exact = latent_problem(seed, 1)
    likelihood, states = exact([0] * 6)
    assert bound == pytest.approx(likelihood)
    np.testing.assert_allclose(e_step.states, states, atol=1e-9)


def test_the_latent_filter_of_one_system_gives_its_innovations():
    e_step, automaton, frames, _, exact = latent_problem(0, 1)
    led_in = np.r_[np.full((1, 3), np.nan), frames]  # the filter predicts before it measures
    coefficients = -np.linalg.solve(*np.split(e_step.family.whiteners, [3], axis=2)[::-1])
    noises = np.linalg.inv(e_step.family.whiteners[:, :, 3:].mT @ e_step.family.whiteners[:, :, 3:])
    model = coefficients, noises, e_step.family.H, e_step.family.noise
    wanted = [plain.chain_likelihood(led_in[:end], [0] * 7, *model, 10.0)[0] for end in range(2, 8)]
    found = e_step.family.filter(automaton, 1.0, np.zeros(3)).advance(frames)
    np.testing.assert_allclose(found[:, 0].cumsum(), wanted)


@pytest.mark.parametrize("seed", range(3))
def test_the_latent_bound_lies_between_the_likeliest_path_and_the_truth(seed):
    _, automaton, _, bound, exact = latent_problem(seed, 2)
    chain = automaton.initial, automaton.switches, automaton.hazards, np.zeros((6, 2))
    weights = [semi_markov_weight(path, *chain) + exact(path)[0] for path in np.ndindex((2,) * 6)]
    assert np.quantile(weights, 0.9) < bound < logsumexp(weights)
