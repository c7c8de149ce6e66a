import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from reference import recognition
from statecut import LatticeClassifier, LatticeHMM, PixelGaussian
from statecut.datasets.clutter import paste_on_clutter
from statecut.datasets.orl import orl_faces
from statecut.lattice.evaluation import (
    calibration_error,
    equal_error_rate,
    rank_rates,
    recognition_rates,
)
from statecut.lattice.features import GradientOrientations, GreyCanvas, LocalFeatures, mirrored
from statecut.lattice.model.background import Background
from statecut.lattice.recognition import metric as metrics
from statecut.lattice.recognition.description import state_means
from statecut.lattice.recognition.metric import Metric, Templates, class_means

FACES = orl_faces()
quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 4), st.integers(0, 99))
def test_features_of_a_mirror_image(rows, columns, channels, seed):
    image = np.random.default_rng(seed).random((rows, columns, channels))
    plain, flipped = LocalFeatures().transform([image, image[:, ::-1]])
    assert plain.shape == (32, 32, 17)
    np.testing.assert_allclose(mirrored(plain) ** 2, flipped**2, atol=1e-3)


@quick
@given(st.floats(-6, 6), st.floats(-1e6, 1e6))
def test_the_canvas_ignores_units(power, offset):
    face = FACES[0, 0].astype(float)
    plain, changed = GreyCanvas().transform([face, (face + offset) * 10**power])
    np.testing.assert_allclose(plain, changed, atol=1e-5)


def test_transparent_parts_are_white():
    ink = FACES[0, 0] > 128
    on_nothing = np.dstack([np.zeros((*ink.shape, 3)), 255 * ink])
    np.testing.assert_allclose(*GreyCanvas().transform([on_nothing, ~ink]), atol=1e-5)


def test_features_feed_the_papers_models():
    mixed = [face[:: 1 + i % 2] for i, face in enumerate(np.concatenate(FACES[1:5, :4]))]
    for steps in [(GradientOrientations(), LatticeHMM((8, 8))), (GreyCanvas(16), PixelGaussian())]:
        pipeline = make_pipeline(steps[0], LatticeClassifier(steps[1]))
        pipeline.fit(mixed, np.arange(4).repeat(4))
        assert pipeline.score(np.concatenate(FACES[1:5, 4:]), np.arange(4).repeat(6)) > 0.75
    with pytest.raises(ValueError, match="even number"):
        GreyCanvas(33).transform(mixed)


def descriptions(count, seed):
    return np.random.default_rng(seed).normal(size=(count, 3, 4, 17)).astype(np.float32)


@pytest.mark.parametrize("count", [12, 300])
def test_the_metric_equals_the_explicit_inverse(count):
    train, probes, classes = descriptions(count, 0), descriptions(5, 1), np.arange(count) % 4
    metric = Metric.learn(train, classes, mirror=False, whiten=True)
    templates = metric.templates(class_means(train, classes))
    vectors, asked = (metric.vectors(own).astype(float) for own in (train, probes))
    expected = recognition.scores(vectors, classes, asked, metrics._NOISE, metrics._RIDGE)
    np.testing.assert_allclose(metric.cosines(probes, templates), expected, atol=1e-3)
    unscaled = metric.cosines(probes, templates, lengths=False)
    np.testing.assert_array_equal(unscaled.argmax(axis=1), expected.argmax(axis=1))


def test_leaving_a_class_out_equals_the_regression_without_it():
    vectors, probes = (descriptions(n, n).reshape(n, -1) for n in (6, 2))
    whole = Templates.of(vectors)
    found = whole.without(probes @ whole.rows.T, np.array([1, 4]))
    for row, probe, absent in zip(found, probes, (1, 4), strict=True):
        expected = Templates.of(np.delete(vectors, absent, axis=0)).rows @ probe
        np.testing.assert_allclose(row, np.insert(expected, absent, np.nan), atol=1e-4)


@pytest.mark.parametrize("transformer", [GreyCanvas(8), LocalFeatures(8)])
def test_transformers_keep_scikit_learns_contract(transformer):
    pipeline = make_pipeline(transformer).set_output(transform="pandas")
    with config_context(transform_output="pandas"):
        found = pipeline.fit_transform(FACES[0])
    assert isinstance(found, np.ndarray)
    assert len(set(pipeline.get_feature_names_out())) == found[0].size


def test_the_background_undoes_a_shift_and_grows_margins_in_clutter():
    faces = np.concatenate(FACES[:, :2])
    frames, _ = paste_on_clutter(faces, "clouds", share=(0.55, 0.7), random_state=0)
    tight, framed = (
        Background.train(np.concatenate([x, mirrored(x)]))
        for x in map(GradientOrientations().transform, (faces, frames))
    )
    for alone, in_frame in zip(tight.chains, framed.chains, strict=True):
        assert in_frame.transitions[1, 1] < alone.transitions[1, 1]
    padded = np.pad(FACES[3, 5], 10, mode="edge")
    features = LocalFeatures().transform([padded[:-20, :-20], padded[10:-10, 10:-10]])
    rigid = features.reshape(2, 16, 2, 16, 2, -1).mean(axis=(2, 4))
    assert np.var(np.subtract(*state_means(tight, features))) < np.var(np.subtract(*rigid)) / 3


def test_measures_on_known_cases():
    probabilities = np.array([[0.75, 0.25]] * 4 + [[0.05, 0.95]] * 4)
    assert calibration_error(probabilities, [0, 0, 0, 1, 1, 1, 0, 0]) == pytest.approx(0.45 / 2)
    scores = np.array([[3, 2, 1], [3, 2, 1], [1, 1, 0], [3, 2, 1]])
    np.testing.assert_array_equal(rank_rates(scores, [0, 1, 0, 2]), [0.25, 0.75, 1])
    assert equal_error_rate([2, 3], [0, 1]) == 0
    assert equal_error_rate([0.5, 5, 6, 7], [-2, -1, 0, 1]) == pytest.approx(0.25)
    assert equal_error_rate([1, 1], [1, 1, 1]) == pytest.approx(0.5)


def test_rates_pool_their_splits():
    dark, light = np.zeros((4, 4)), np.ones((4, 4))
    split = ([dark, light], [0, 1], [dark] * 5, [0, 0, 0, 0, 1])
    rates = recognition_rates({"Gauss": LatticeClassifier(PixelGaussian())}, {"a": [split] * 2})
    np.testing.assert_allclose(rates.loc["a", "Gauss"], [8, 10, 0.8, 0.4902, 0.9433], atol=1e-4)
