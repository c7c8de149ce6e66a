import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone

from statecut import LinearSystem, load

TURN = np.array([[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]])
SPIRAL = LinearSystem(0.99 * TURN, [1, -1], [[0.2, 0.1], [0.1, 0.3]], [3, 4], 0.5)
TWO_LAGS = LinearSystem([[1.2, 0.1, -0.5, 0], [0, 0.6, 0.1, 0.2]], [1, 2], 0.1)


def test_a_free_run_is_the_sum_of_its_modes():
    run = SPIRAL.generate(20, noise=False) - SPIRAL.rest_point
    weights = np.linalg.solve(SPIRAL.modes, run[0])
    expected = SPIRAL.eigenvalues ** np.arange(20)[:, None] * weights @ SPIRAL.modes.T
    assert_allclose(run, expected.real, atol=1e-12)


def test_the_gershgorin_bound_exceeds_a_rotations_radius():
    assert SPIRAL.is_stable and SPIRAL.spectral_radius == pytest.approx(0.99)
    assert SPIRAL.gershgorin_bound == pytest.approx(1.167, abs=1e-3)


def test_the_rest_point_with_two_lags_and_with_none():
    assert_allclose(TWO_LAGS.generate(500, start=[9, 9], noise=False)[-1], TWO_LAGS.rest_point)
    assert np.isnan(LinearSystem(1.0, 1.0).rest_point).all()


def test_without_measurement_noise_the_likelihood_is_a_product_of_steps():
    frames = SPIRAL.generate(30, 0)
    first = multivariate_normal(SPIRAL.initial_mean, SPIRAL.initial_covariance).logpdf(frames[0])
    steps = multivariate_normal(SPIRAL.g, SPIRAL.Q).logpdf(frames[1:] - frames[:-1] @ SPIRAL.F.T)
    assert SPIRAL.score([frames, frames]) == pytest.approx(2 * (first + steps.sum()))


def test_the_default_start_is_stationary():
    estimates = TWO_LAGS.filter(np.full((50, 2), np.nan))
    assert_allclose(estimates.means, np.tile(TWO_LAGS.rest_point, (50, 1)))
    assert_allclose(estimates.covariances[0], estimates.covariances[-1])
    assert_allclose(np.cov(TWO_LAGS.generate(100_000, 0).T), estimates.covariances[0], atol=0.02)


def test_measurements_have_the_sensors_noise():
    system = LinearSystem(0.0, 2.0, 1.0, H=[[1], [3]], R=np.diag([4, 0]))
    frames = system.generate(100_000, 0)
    assert_allclose(frames.mean(axis=0), [2, 6], atol=0.03)
    assert_allclose(np.cov(frames.T), [[5, 3], [3, 9]], atol=0.1)


@pytest.mark.parametrize("system", [SPIRAL, TWO_LAGS])
def test_parameters_are_recovered_across_gaps_and_sequences(system):
    parts = [system.generate(length, seed) for seed, length in enumerate([1, 2, 20_000, 20_000])]
    parts[2][::50, 0] = np.nan
    found = LinearSystem.identify(parts, system.lags)
    assert_allclose(found.F, system.F, atol=0.02)
    assert_allclose(found.rest_point, system.rest_point, atol=0.05)
    assert_allclose(found.Q, system.Q, atol=0.01)


def test_identification_and_scoring_ignore_units():
    frames, scale = SPIRAL.generate(200, 0), np.array([1e-6, 1e6])
    moved = (frames + 1e6) * scale
    plain, other = LinearSystem.identify(frames), LinearSystem.identify(moved)
    assert_allclose(other.eigenvalues, plain.eigenvalues)
    assert other.score(moved) == pytest.approx(plain.score(frames))


def test_each_constraint_tames_a_growing_signal():
    frames = 1.02 ** np.arange(200)[:, None] * [1, 3]
    assert LinearSystem.identify(frames, constraint=None).spectral_radius == pytest.approx(1.02)
    assert 0.99 < LinearSystem.identify(frames, constraint="gershgorin").gershgorin_bound < 1
    assert np.abs(LinearSystem.identify(frames).generate(100_000, 0)).max() < 1e4


def test_five_frames_of_sixteen_channels_with_a_copy_and_a_constant():
    frames = np.random.default_rng(0).normal(size=(5, 16))
    frames[:, 1], frames[:, 2] = frames[:, 0], 7
    system = LinearSystem.identify(frames)
    assert system.is_stable and np.linalg.eigvalsh(system.Q)[0] > 0
    assert np.isfinite(system.score(frames))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LinearSystem(np.ones((2, 3))), r"F must have shape \(n, n \* lags\)"),
        (lambda: LinearSystem(np.nan), "F must be finite"),
        (lambda: LinearSystem(TURN, [1, 2, 3]), r"g must have shape \(2,\)"),
        (lambda: LinearSystem(TURN, Q=[[1, 2], [2, 1]]), "Q must be a covariance"),
        (lambda: LinearSystem(TURN, Q=-1e-12), "Q must be a covariance"),
        (lambda: LinearSystem(TURN, H=np.ones((3, 2)), R=np.eye(2)), r"R must have shape \(3, 3\)"),
        (lambda: SPIRAL.score(np.ones((5, 3))), "3 channels, but the model has 2"),
        (lambda: SPIRAL.generate(0), "n_frames"),
        (lambda: LinearSystem.identify(np.ones((2, 2)), lags=2), "3 complete frames in a row"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_clones_and_saved_copies_are_the_same_system(tmp_path):
    SPIRAL.save(tmp_path / "system")
    for copy in (clone(SPIRAL), load(tmp_path / "system")):
        assert_array_equal(copy.generate(5, 0), SPIRAL.generate(5, 0))
    assert "31.4" in SPIRAL._repr_html_()  # the period
