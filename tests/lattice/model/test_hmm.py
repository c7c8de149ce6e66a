"""`LatticeHMM` through its public calls."""

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.special import softmax

from reference import lattices as reference
from statecut import LatticeHMM, PixelGaussian
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.orl import orl_faces
from statecut.datasets.volumes import stretched_volumes

LEAP = np.array([[0.5, 0.2, 0.3], [0, 0.6, 0.4], [0, 0, 1]])
OPTIONS = [
    {},
    {"annealing": False},
    {"covariance": "full"},
    {"free_end": True},
    {"transitions": "skip"},
    {"transitions": "ergodic"},
    {"transitions": [LEAP, "no-skip"], "free_end": [False, True]},
]
STEPS = np.array([[0.0, 4, 8, 2], [6, 1, 5, 9], [3, 10, 0, 7]])


def recognition_rate(model, train, test):
    """`train` and `test` are (classes, images, ...)."""
    probes = test.reshape(-1, *test.shape[2:])
    found = np.argmax([model.fit(own).score_samples(probes) for own in train], axis=0)
    return np.mean(found == np.arange(len(test)).repeat(test.shape[1]))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_bound_lies_just_under_the_enumerated_likelihood(options):
    images = np.random.default_rng(0).normal(size=(6, 5, 4, 2)).cumsum(axis=1) * [30, 2] + 100
    model = LatticeHMM((3, 2), **options).fit(images)
    for image, alignment in zip(images, model.align(images), strict=True):
        densities = reference.log_densities(image, model.means_, model.covariances_)
        exact = reference.log_likelihood(densities, model.chains_)
        assert exact - 3 < alignment.bound <= exact + 1e-3
        again, _, _ = reference.mean_field(densities, model.chains_, alignment.posteriors, [1])
        assert alignment.bound == pytest.approx(again, abs=0.02)
        assert all(map(reference.is_legal, alignment.states, model.chains_))
        assert alignment.bound == model.score_samples([image])[0]


def test_the_bound_of_a_volume_lies_under_the_enumerated_likelihood():
    model = LatticeHMM.from_parameters((2, 3, 2), STEPS.reshape(2, 3, 2), 9.0)
    for volume in model.sample(4, (4, 5, 3), random_state=0):
        densities = reference.log_densities(volume[..., None], *model._gaussians())
        exact = reference.log_likelihood(densities, model.chains_)
        assert exact - 1 < model.score([volume]) <= exact + 1e-3


@pytest.mark.parametrize("transitions", ["no-skip", "skip", "ergodic"])
@pytest.mark.parametrize("shape", [(1, -1), (-1, 1), (-1,)])
def test_one_line_with_a_free_end_is_an_ordinary_hmm(transitions, shape):
    lines = np.random.default_rng(1).normal(size=(5, 30)).cumsum(axis=1)
    states = np.empty(4).reshape(shape).shape
    images = [line.reshape(shape) for line in lines]
    model = LatticeHMM(states, transitions=transitions, free_end=True).fit(images)
    axis = shape.index(-1)
    peer = GaussianHMM(4, init_params="")
    peer.startprob_, peer.transmat_, _ = model.chains_[axis]
    peer.means_, peer.covars_ = model.means_.reshape(4, 1), model.covariances_.reshape(4, 1)
    for line, alignment in zip(lines[..., None], model.align(images), strict=True):
        assert alignment.bound == pytest.approx(peer.score(line), abs=1e-3)
        np.testing.assert_allclose(alignment.posteriors[axis], peer.predict_proba(line), atol=1e-4)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_objective_never_falls_at_one_temperature(options):
    views = jittered_views(orl_faces()[:3, :5], 2, side=24)
    model = LatticeHMM((3, 8), tol=None, max_iter=12, **options).fit(np.moveaxis(views, 0, -1))
    objective, bound, beta, reason = model.history_
    assert (np.diff(objective)[np.diff(beta) == 0] > -1e-6 * abs(objective[-1])).all()
    assert (np.diff(beta) >= 0).all() and beta[-1] == 1
    assert (bound <= objective).all() and bound[-1] > bound[0]
    assert reason == "max_iter" and model.n_iter_ == 12 * len(set(beta))


def test_history_ends_at_the_score_of_the_training_images():
    images = LatticeHMM.from_parameters((3, 4), STEPS, 1.0).sample(10, (9, 11), random_state=0)
    model = LatticeHMM((3, 4)).fit(images)
    assert model.history_.stop_reason == "converged"
    assert model.history_.bound[-1] == pytest.approx(model.score_samples(images).sum(), abs=0.05)


def test_annealing_raises_the_bound_on_jittered_faces():
    views = jittered_views(orl_faces()[:8, :7], 2)
    bounds = [
        [LatticeHMM(annealing=annealing).fit(own).history_.bound[-1] for own in views]
        for annealing in (False, True)
    ]
    assert np.greater(*bounds[::-1]).sum() >= 7


def test_heat_blurs_the_posteriors_towards_all_paths_being_equal():
    model = LatticeHMM.from_parameters((3, 4), STEPS, 1.0)
    image = model.sample(1, (7, 8), random_state=1)[0]
    cold, warm, hot = (model.align(image, heat).posteriors[0] for heat in (1, 100, 1e7))
    assert cold.max(axis=1).mean() > warm.max(axis=1).mean() > hot.max(axis=1).mean()
    paths, _ = reference.all_paths(model.chains_[0], 7)
    np.testing.assert_allclose(hot, np.eye(3)[paths].mean(axis=0), atol=1e-3)


def test_grid_box_and_warp_undo_a_known_stretch():
    model = LatticeHMM.from_parameters((3, 4), STEPS, 0.2)
    image = STEPS.repeat([1, 5, 2], axis=0).repeat([4, 1, 1, 3], axis=1) + 0.1
    alignment = model.align(image)
    assert [cuts.tolist() for cuts in alignment.grid] == [[0, 1, 6, 8], [0, 4, 5, 6, 9]]
    assert alignment.box.tolist() == [[0, 8], [0, 9]]
    np.testing.assert_allclose(model.warp(image), STEPS + 0.1, atol=1e-4)
    assert model.warp([image, image[1:]]).shape == (2, 3, 4)


def test_a_skipped_state_warps_to_its_own_mean():
    model = LatticeHMM.from_parameters((3, 4), STEPS, 0.2, transitions="skip")
    image = STEPS[[0, 2]] + 0.1
    assert model.align(image).states[0].tolist() == [0, 2]
    np.testing.assert_allclose(model.warp(image), STEPS + [[0.1], [0], [0.1]], atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"free_end": True}, {"transitions": LEAP}], ids=str)
def test_sampled_paths_have_the_enumerated_frequencies(options):
    model = LatticeHMM.from_parameters((3,), [0, 1, 2], 1e-3, **options)
    drawn = model.sample(4000, (5,), random_state=0).round()
    paths, priors = reference.all_paths(model.chains_[0], 5)
    shares = (drawn[:, None] == paths).all(axis=2).mean(axis=0)
    assert shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(shares, softmax(priors), atol=0.025)


def test_full_covariances_and_transitions_are_recovered_from_samples():
    means, covariance = np.stack([STEPS, -STEPS[::-1]], axis=-1), [[1, 0.7], [0.7, 2]]
    truth = LatticeHMM.from_parameters((3, 4), means, np.tile(covariance, (3, 4, 1, 1)))
    images = truth.sample(400, (9, 12), random_state=0)
    model = LatticeHMM((3, 4), covariance="full", variance_floor=0.001).fit(images)
    np.testing.assert_allclose(model.means_, truth.means_, atol=0.15)
    np.testing.assert_allclose(model.covariances_, truth.covariances_, atol=0.3)
    for fitted, true in zip(model.chains_, truth.chains_, strict=True):
        np.testing.assert_allclose(fitted.transitions, true.transitions, atol=0.08)
    assert model.score(images) > LatticeHMM((3, 4), variance_floor=0.001).fit(images).score(images)


def test_ergodic_chains_learn_a_plaid():
    truth = LatticeHMM.from_parameters((2, 3), [[0, 3, 8], [5, 11, 7]], 1.0, transitions="ergodic")
    images = truth.sample(20, (20, 20), random_state=0)
    model = LatticeHMM((2, 3), transitions="ergodic").fit(images)
    np.testing.assert_allclose(np.sort(model.means_, None), np.sort(truth.means_, None), atol=0.2)


def test_the_zeros_of_a_given_matrix_stay():
    images = np.random.default_rng(0).normal(size=(4, 9, 9))
    for chain in LatticeHMM((3, 3), transitions=LEAP).fit(images).chains_:
        np.testing.assert_array_equal(chain.transitions > 0, LEAP > 0)
        np.testing.assert_allclose(chain.transitions.sum(axis=1), 1)


@pytest.mark.parametrize("jitter", [1, 2])
def test_both_lattice_models_beat_the_rigid_gaussian_on_jittered_faces(jitter):
    views = jittered_views(orl_faces(), jitter, random_state=5)
    rigid, plain, annealed = (
        recognition_rate(model, views[:, :7], views[:, 7:])
        for model in (PixelGaussian(), LatticeHMM(annealing=False), LatticeHMM())
    )
    assert min(plain, annealed) > max(rigid, 0.88)


def test_a_lattice_of_three_axes_beats_the_rigid_gaussian_on_stretched_volumes():
    volumes, _ = stretched_volumes(n_classes=6, n_each=12, size=(20, 24, 16), random_state=3)
    by_class = volumes.reshape(12, 6, 20, 24, 16).swapaxes(0, 1)
    rigid, elastic = (
        recognition_rate(model, by_class[:, :5], by_class[:, 5:])
        for model in (PixelGaussian(), LatticeHMM((10, 12, 8)))
    )
    assert elastic > 0.9 > 0.75 > rigid
