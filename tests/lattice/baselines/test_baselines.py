"""The embedded HMM, the rigid Gaussian and the binary patterns."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from reference import lattices as reference
from statecut import EmbeddedHMM, LatticeHMM, PixelGaussian
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.orl import orl_faces
from statecut.lattice.baselines.binary_patterns import BinaryPatternRecogniser


def enumerate_embedded(model, image):
    """The log-likelihood, and the posterior of (row, column, state down, state across)."""
    order = (1, 0, 3, 2) if model.super_states == "horizontal" else (0, 1, 2, 3)
    densities = reference.log_densities(image, *model._gaussians()).transpose(order)
    exact, posterior = reference.embedded_posterior(densities, model.super_chain_, model.chains_)
    return exact, posterior.transpose(order)


@pytest.mark.parametrize("super_states", ["vertical", "horizontal"])
@pytest.mark.parametrize("channels, covariance", [(1, "diagonal"), (2, "diagonal"), (2, "full")])
def test_embedded_scores_and_one_em_step_equal_enumeration(super_states, channels, covariance):
    rng = np.random.default_rng(0)
    images = [5 + 3 * rng.normal(size=(*size, channels)) for size in [(11, 6), (4, 7), (2, 3)] * 2]
    before, after = (
        EmbeddedHMM((2, 3), super_states, covariance, 1e-4, iterations, None).fit(images)
        for iterations in (2, 3)
    )
    exact, posteriors = zip(*(enumerate_embedded(before, image) for image in images), strict=True)
    np.testing.assert_allclose(before.score_samples(images), exact, rtol=1e-5)
    assert before.history_.bound[-1] == pytest.approx(sum(exact), rel=1e-5)

    weights = np.concatenate([own.reshape(-1, 2, 3) for own in posteriors])
    pixels = np.concatenate([image.reshape(-1, channels) for image in images])
    means = np.einsum("pij,pc->ijc", weights / weights.sum(axis=0), pixels)
    np.testing.assert_allclose(after._gaussians().means, means, atol=1e-3)


def test_embedded_chains_learn_their_own_durations():
    top, bottom = np.repeat([0, 9], [2, 8]), np.repeat([20, 30], [8, 2])
    images = np.array([top] * 4 + [bottom] * 6) + np.random.default_rng(0).normal(size=(5, 10, 10))
    model = EmbeddedHMM((2, 2), variance_floor=0.001).fit(images)
    stays = [chain.transitions[0, 0] for chain in (model.super_chain_, *model.chains_)]
    np.testing.assert_allclose(stays, [3 / 4, 1 / 2, 7 / 8], atol=0.01)


def test_embedded_em_never_falls_and_fits_better_than_a_lattice():
    views = jittered_views(orl_faces()[0, :5], 1, side=32)
    model = EmbeddedHMM((16, 12)).fit(views)
    assert (np.diff(model.history_.objective) > 0).all()
    assert model.history_.stop_reason == "converged"
    assert model.score(views) > LatticeHMM((16, 12)).fit(views).score(views)


def test_horizontal_super_states_are_vertical_ones_on_the_transposed_image():
    images = np.random.default_rng(1).normal(size=(3, 13, 9))
    vertical = EmbeddedHMM((5, 4)).fit(images)
    horizontal = EmbeddedHMM((4, 5), "horizontal").fit(images.mT)
    np.testing.assert_allclose(horizontal.means_, vertical.means_.T, atol=1e-3)


@pytest.mark.parametrize("shape", [(5, 4), (5, 4, 3), (5, 4, 6)])
def test_pixel_gaussian_equals_scipy(shape):
    images = 50 + 7 * np.random.default_rng(0).normal(size=(40, *shape))
    model = PixelGaussian().fit(images)
    np.testing.assert_allclose(model.means_, images.mean(axis=0), rtol=1e-6)
    exact = norm(images.mean(axis=0), images.std(axis=0)).logpdf(images).reshape(40, -1).sum(axis=1)
    np.testing.assert_allclose(model.score_samples(images), exact, rtol=1e-5)


def test_pixel_gaussian_with_full_covariances_equals_scipy():
    images = np.random.default_rng(0).normal(size=(60, 1, 2, 2)) @ [[3, 1], [0, 2]]
    exact = sum(
        multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True)).logpdf(own)
        for own in images[:, 0].swapaxes(0, 1)
    )
    model = PixelGaussian("full").fit(images)
    np.testing.assert_allclose(model.score_samples(images), exact, rtol=1e-5)


def test_a_lattice_with_a_state_a_pixel_is_the_rigid_gaussian():
    images = np.random.default_rng(2).normal(size=(9, 6, 7))
    lattice, rigid = LatticeHMM((6, 7)).fit(images), PixelGaussian().fit(images)
    moves = 11 * np.log(0.99)
    np.testing.assert_allclose(
        lattice.score_samples(images), rigid.score_samples(images) + moves, 1e-5
    )


def test_binary_patterns_need_a_fit_and_a_label_for_each_image():
    with pytest.raises(ValueError, match="not fitted"):
        BinaryPatternRecogniser().predict([np.eye(20)])
    with pytest.raises(ValueError, match="2 images need as many labels"):
        BinaryPatternRecogniser().fit([np.eye(20), np.tri(20)], ["a"])
