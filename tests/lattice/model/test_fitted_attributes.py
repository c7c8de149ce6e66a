"""An edit to a fitted model takes effect or raises, and a misfit in a file is refused."""

from copy import deepcopy

import numpy as np
import pytest

from statecut import EmbeddedHMM, LatticeHMM, PixelGaussian, load
from statecut.lattice.baselines.binary_patterns import BinaryPatternRecogniser
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.background import Background
from statecut.lattice.model.chains import new_chain
from statecut.lattice.model.training import iterate

IMAGES = np.random.default_rng(0).normal(size=(5, 9, 8, 2)).cumsum(axis=1)
MODELS = {
    "lattice": LatticeHMM((3, 4), covariance="full", transitions=["skip", "no-skip"]),
    "embedded": EmbeddedHMM((3, 4), "horizontal"),
    "rigid": PixelGaussian(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return deepcopy(MODELS[request.param]).fit(IMAGES)


def assert_refused(model, match, folder):
    with pytest.raises(ValueError, match=match):
        model.score_samples(IMAGES)
    model.save(folder / "model")
    with pytest.raises(ValueError, match=f"damaged.*{match}"):
        load(folder / "model")


def test_edited_means_take_effect_and_are_saved(model, tmp_path):
    before = model.score_samples(IMAGES)
    model.means_ += 7
    np.testing.assert_allclose(model.score_samples(IMAGES + 7), before, rtol=1e-4)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.score_samples(IMAGES), model.score_samples(IMAGES))


@pytest.mark.parametrize(
    "name, edit, match",
    [
        ("means_", lambda means: means[:-1], "covariances must have the shape"),
        ("means_", lambda means: means[..., :1], "means must have the shape"),
        ("means_", lambda means: means * np.nan, "means must be finite"),
        ("covariances_", np.negative, "positive definite"),
        ("covariances_", lambda own: own * 1e-40, "single precision"),
        ("n_channels_", lambda count: count + 1, "means must have the shape"),
    ],
)
def test_misfit_states_are_refused(model, name, edit, match, tmp_path):
    setattr(model, name, edit(getattr(model, name)))
    assert_refused(model, match, tmp_path)


@pytest.mark.parametrize("model", ["lattice", "embedded"], indirect=True)
@pytest.mark.parametrize(
    "edit, match",
    [
        (lambda chains: chains[:-1], "chains must have the shape"),
        (lambda chains: [new_chain(30, 60), *chains[1:]], "start must have the shape"),
        (lambda chains: [own._replace(start=0 * own.start) for own in chains], "probabilities"),
        (lambda chains: [(s, 2 * moves, e) for s, moves, e in chains], "probabilities"),
    ],
)
def test_misfit_chains_are_refused(model, edit, match, tmp_path):
    model.chains_ = edit(model.chains_)
    assert_refused(model, match, tmp_path)


def test_a_skip_takes_effect_in_a_lattice_and_is_refused_in_an_embedded_hmm(tmp_path):
    lattice = LatticeHMM.from_parameters((3,), [0, 5, 10], 1.0)
    lattice.chains_[0].transitions[0] = 0.5, 0.25, 0.25
    assert lattice.align(np.array([0, 0, 10, 10])).states[0].tolist() == [0, 0, 2, 2]
    embedded = EmbeddedHMM((3, 3)).fit(IMAGES)
    embedded.chains_[1].transitions[0] = 0.5, 0.25, 0.25
    assert_refused(embedded, "no skips", tmp_path)


def test_decoding_refuses_a_chain_of_another_size():
    with pytest.raises(ValueError, match="over 9 states"):
        Alignment.decode([np.ones((4, 9))], [new_chain(2, 4)], 0.0, False)


def test_binary_patterns_are_saved_and_checked(tmp_path):
    model = BinaryPatternRecogniser().fit(IMAGES[..., 0], list("abbcc"))
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(IMAGES[..., 0]).tolist() == list("abbcc")
    model.columns_ += 1
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="columns must number"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    "objectives, betas, tol, reason",
    [
        ([0, 5, 5 - 1e-7], [1], 1e-3, "converged"),
        ([0, 5, 4], [1], 1e-3, "objective fell"),
        ([0, -1, 3, 3], [0.5, 1], 1e-3, "objective fell"),
        ([0, -1, 3], [1], None, "objective fell"),
        ([9, 9, 0, 1, 2], [0.5, 1], 1e-3, "max_iter"),
    ],
)
def test_the_reason_for_stopping_is_true(objectives, betas, tol, reason):
    values = iter(objectives)
    history = iterate(lambda beta: (next(values), 0), betas, 3, tol, 1)
    assert (history.objective.tolist(), history.stop_reason) == (objectives, reason)


def test_the_background_scores_as_its_lattice_hmm_does():
    background = Background.train(IMAGES, (3, 4), variance=2.0)
    bounds = background.alignments(IMAGES).sweep([1.0] * 20) + background.squares_term(IMAGES)
    np.testing.assert_allclose(bounds, background.model.score_samples(IMAGES), atol=0.05)
    once = Background.train(IMAGES, (3, 4), variance=2.0, n_iter=1)
    assert bounds.mean() > once.model.score(IMAGES)
    with pytest.raises(ValueError, match="do not suit"):
        background.alignments(IMAGES[..., :1])
