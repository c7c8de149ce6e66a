import numpy as np
import pytest
from scipy.stats import norm
from sklearn.base import clone

from reference.chains import markov_weight, summarise_paths
from statecut import HybridSystem, LinearSystem
from statecut.datasets.simulated_motion import switching_rotations

STICKY = [[0.95, 0.05], [0.1, 0.9]]
LOW, HIGH = LinearSystem(0.5, 999, 0.1), LinearSystem([[0.7, -0.2]], 1001, 0.3)


def test_a_stated_model_has_the_posteriors_of_its_parameters():
    first = [0.3, 0.7]
    close = [LinearSystem(0.5, 1000, 0.1), LinearSystem(0.8, 400.1, 0.3)]
    model = HybridSystem.from_parameters(close, STICKY, first)
    y = 2000 + np.array([0.1, 0.3, -0.1, 0.4, 0.2])
    emissions = np.zeros((5, 2))
    for k, system in enumerate(close):
        emissions[1:, k] = norm.logpdf(
            y[1:], system.F[0, 0] * y[:-1] + system.g, system.Q[0] ** 0.5
        )
    chain = np.log(first), np.log(STICKY), np.zeros(2), emissions
    total, posteriors, *_ = summarise_paths(lambda path: markov_weight(path, *chain), 5, 2)
    np.testing.assert_allclose(model.predict_proba(y), posteriors, atol=2e-3)
    np.testing.assert_allclose(model.score(y), total, atol=2e-2)


def test_stated_parameters_come_back_with_lags_padded():
    model = HybridSystem.from_parameters([LOW, HIGH], STICKY)
    np.testing.assert_allclose(model.transitions_, STICKY)
    np.testing.assert_allclose(model.systems_[0].F, [[0.5, 0]], atol=1e-12)
    for name in "FgQ":
        np.testing.assert_allclose(getattr(model.systems_[1], name), getattr(HIGH, name))


def test_a_stated_latent_state_removes_its_noise():
    sensors = {"H": [[1.0], [2.0]], "R": 4.0}
    systems = [LinearSystem(0.9, g, 0.05, **sensors) for g in (-1, 1)]
    model = HybridSystem.from_parameters(systems, [[0.98, 0.02], [0.02, 0.98]])
    frames, labels = model.sample(600, random_state=0)
    assert (model.predict(frames) == labels).mean() > 0.9
    assert 3 < np.var(frames - model.smooth(frames)) < 4.5


@pytest.mark.parametrize("transitions", [np.eye(2), [[0, 1], [1, 0]], [[0.9, 0.1], [0, 1]]])
def test_impossible_moves_are_never_made(transitions):
    model = HybridSystem.from_parameters([LOW, HIGH], transitions)
    frames, _ = model.sample(50, random_state=0)
    labels = model.predict(frames)
    assert np.asarray(transitions)[labels[:-1], labels[1:]].all()
    assert np.isfinite([model.predict_proba(frames), model.filter(frames)]).all()


@pytest.mark.parametrize(
    ("systems", "transitions", "cause"),
    [
        ([], [[1]], "at least one"),
        ([LOW, HIGH], [[1]], r"shape \(2, 2\)"),
        ([LOW, HIGH], [[0.5, 0.6], [0, 1]], "add up to 1"),
        ([LOW, LinearSystem(1.1)], STICKY, "System 1 is unstable"),
        ([LOW, LinearSystem(np.eye(2) / 2)], STICKY, "2 dimensions"),
        ([LOW, LinearSystem(0.5, R=1)], STICKY, "share H and R"),
        ([LinearSystem(0.5, Q=0)], [[1]], "positive definite"),
    ],
)
def test_parameters_that_make_no_model_are_refused(systems, transitions, cause):
    with pytest.raises(ValueError, match=cause):
        HybridSystem.from_parameters(systems, transitions)


def test_an_edit_to_a_fitted_model_raises_and_one_to_a_clone_takes_effect():
    model = HybridSystem(2).fit(switching_rotations(300, 2, 2, random_state=0).sequence)
    with pytest.raises(AttributeError, match="from_parameters"):
        model.systems_[0].g = np.ones(2)
    with pytest.raises(ValueError, match="read-only"):
        model.systems_[0].F[0, 0] = 0
    with pytest.raises(ValueError, match="read-only"):
        model.transitions_[0, 0] = 0
    with pytest.raises(TypeError):
        model.systems_[0] = LOW
    systems = [clone(system) for system in model.systems_]
    systems[0].F *= 0.5
    edited = HybridSystem.from_parameters(systems, model.transitions_)
    np.testing.assert_allclose(edited.systems_[0].F, model.systems_[0].F / 2)


@pytest.mark.parametrize(
    ("shape", "bounds"), [((5, 3), [0, 5]), ((5, 2), [0, 9]), ((5, 2), [0, 0, 5]), ((5,), [0, 5])]
)
def test_no_wrong_shape_reaches_the_automatons_kernels(shape, bounds):
    automaton = HybridSystem.from_parameters([LOW, HIGH], STICKY).automaton_
    for method in (automaton.infer, automaton.best_path):
        with pytest.raises(ValueError, match="must"):
            method(np.zeros(shape), np.array(bounds))


def test_a_misshapen_edit_to_a_system_is_refused():
    system = LinearSystem(np.eye(2) / 2)
    system.Q = np.eye(5)
    with pytest.raises(ValueError, match="Q must have shape"):
        system.score(np.zeros((4, 2)))
