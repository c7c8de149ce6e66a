import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from statecut import EmbeddedHMM, LatticeClassifier, LatticeHMM, PixelGaussian, limit_threads
from statecut.datasets.digits import stretched_digits
from statecut.datasets.face_protocol import jittered_views, split_shots
from statecut.datasets.moved import moved
from statecut.datasets.orl import orl_faces
from statecut.lattice.baselines.binary_patterns import BinaryPatternRecogniser
from statecut.lattice.evaluation import calibration_error, equal_error_rate
from statecut.lattice.features import GreyCanvas
from statecut.lattice.recognition import metric, training

VIEWS = jittered_views(orl_faces(), 1, random_state=7)
(SMALL,) = split_shots(VIEWS[10:16], 3)
IMAGES, LABELS, PROBES, TRUTH = SMALL


@pytest.fixture(scope="module")
def fitted():
    return LatticeClassifier().fit(IMAGES, LABELS)


@pytest.mark.parametrize("model", [PixelGaussian(), LatticeHMM((8, 8)), EmbeddedHMM((4, 4))])
def test_a_given_model_is_trained_on_each_class_as_it_is(model):
    images, probes = IMAGES[:, ::4, ::4], PROBES[:5, ::4, ::4]
    classifier = LatticeClassifier(model).fit(images[::-1], LABELS[::-1])
    own = [clone(model).fit(images[c == LABELS][::-1]).score_samples(probes) for c in range(6)]
    np.testing.assert_array_equal(classifier.decision_function(probes), np.transpose(own))
    np.testing.assert_array_equal(classifier.predict(probes), np.argmax(own, axis=0))
    assert not hasattr(model, "means_")


@pytest.mark.parametrize("n_train", [1, 3])
def test_half_the_classical_error_and_calibrated(n_train):
    (split,) = split_shots(VIEWS, n_train)
    classifier = LatticeClassifier().fit(*split[:2])
    probabilities, found = classifier.predict_proba(split[2]), classifier.predict(split[2])
    classical = BinaryPatternRecogniser().fit(*split[:2]).predict(split[2])
    assert np.sum(found != split[3]) < np.sum(classical != split[3]) / 2 < len(found) / 5
    np.testing.assert_array_equal(probabilities.argmax(axis=1), found)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert calibration_error(probabilities, split[3]) < 0.05


@pytest.mark.parametrize(("people", "equal_error", "named"), [(3, 0.1, 0.85), (30, 0.03, 0.9)])
def test_strangers_are_turned_away(people, equal_error, named):
    (split,) = split_shots(VIEWS[:people], 5)
    strangers = np.concatenate(VIEWS[30:])
    classifier = LatticeClassifier().fit(*split[:2])
    genuine = classifier.class_scores(split[2])[np.arange(len(split[3])), split[3]]
    assert equal_error_rate(genuine, classifier.class_scores(strangers)) < equal_error
    assert np.mean(classifier.identify(split[2]) == split[3]) > named
    assert np.mean([name is None for name in classifier.identify(strangers)]) > 0.9
    assert None not in classifier.identify(strangers, threshold=-1)


def test_stretched_digits():
    images, labels = stretched_digits()
    train, test = (images[:300], labels[:300]), (images[-300:], labels[-300:])
    classifier = LatticeClassifier().fit(*train)
    nearest = KNeighborsClassifier(1).fit(train[0].reshape(300, -1), train[1])
    rigid = LatticeClassifier(PixelGaussian()).fit(*train)
    rivals = rigid.score(*test), nearest.score(test[0].reshape(300, -1), test[1])
    assert classifier.score(*test) > 0.95 > max(rivals)


def test_straightening_undoes_rolled_heads():
    rng = np.random.default_rng(0)
    rolled = [[moved(face, rotation=rng.normal(0, 12)) for face in own] for own in VIEWS]
    (split,) = split_shots(np.array(rolled), 2)
    errors = [
        1 - LatticeClassifier(straighten=straighten).fit(*split[:2]).score(*split[2:])
        for straighten in (True, False)
    ]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("n_train", [1, 3])
def test_a_class_may_be_the_mirror_image_of_another(n_train):
    images, labels = stretched_digits()
    threes = images[labels == 3]
    classes = np.stack([threes, threes[:, :, ::-1]])
    (split,) = split_shots(classes[:, :40], n_train)
    classifier = LatticeClassifier().fit(*split[:2])
    assert classifier.score(*split[2:]) > 0.95
    assert not classifier.mirror_


@pytest.mark.parametrize("model", [None, LatticeHMM((16, 16), annealing=False)])
def test_enrolling_and_removing(model):
    old = LABELS != 2
    classifier = LatticeClassifier(model).fit(IMAGES[old], LABELS[old])
    before = classifier.class_scores(PROBES)
    classifier.enrol(IMAGES[~old], LABELS[~old])
    assert classifier.classes_.tolist() == list(range(6))
    assert classifier.score(PROBES, TRUTH) > 0.9
    np.testing.assert_array_equal(classifier.remove(2).class_scores(PROBES), before)
    assert set(classifier.remove([0, 5]).predict(PROBES)) == {1, 3, 4}


def test_a_refused_change_leaves_the_classifier_whole(fitted):
    classifier = copy.copy(fitted)
    with pytest.raises(ValueError, match="Class 0 is enrolled already"):
        classifier.enrol(IMAGES[:2], [0, 9])
    with pytest.raises(ValueError, match="Class 9 is not enrolled"):
        classifier.remove([1, 9])
    with pytest.raises(ValueError, match="at least 2 classes"):
        classifier.remove(np.arange(5))
    np.testing.assert_array_equal(classifier.predict(PROBES), fitted.predict(PROBES))


def test_a_gallery_larger_than_its_sample(monkeypatch):
    monkeypatch.setattr(training, "_METRIC_SAMPLE", 60)
    monkeypatch.setattr(metric, "_LARGEST_COHORT", 15)
    (split,) = split_shots(VIEWS, 5)
    assert LatticeClassifier().fit(*split[:2]).score(*split[2:]) > 0.96


@pytest.mark.parametrize(
    "names",
    [
        ["s9", "s10", "Zoë", "$", "", "007"],
        [0.5, -1.5, 2.0, 3.25, 9.0, 1e9],
        [("a", 1), ("a", 0), ("b", 0), ("b", 1), ("c", 0), ("c", 1)],
        [1, "1", 2.5, ("x",), "b", -3],
    ],
)
def test_labels_of_any_type(fitted, names):
    classifier = LatticeClassifier().fit(IMAGES, [names[c] for c in LABELS])
    assert classifier.predict(PROBES).tolist() == [names[c] for c in fitted.predict(PROBES)]
    columns = [classifier.classes_.tolist().index(name) for name in names]
    found = classifier.predict_proba(PROBES)[:, columns]
    np.testing.assert_allclose(found, fitted.predict_proba(PROBES), atol=1e-3)


def test_two_classes_follow_scikit_learn():
    labels = pd.Series(np.where(LABELS[:6], "no", "yes"), index=range(9, 3, -1), dtype="category")
    classifier = LatticeClassifier().fit(IMAGES[:6], labels)
    assert classifier.predict(PROBES[:14]).tolist() == ["yes"] * 7 + ["no"] * 7
    assert (classifier.decision_function(PROBES[:14]) > 0).tolist() == [True] * 7 + [False] * 7
    assert classifier.predict_proba(PROBES).shape == (len(PROBES), 2)


def test_model_selection():
    scores = cross_val_score(make_pipeline(GreyCanvas(), LatticeClassifier()), IMAGES, LABELS, cv=3)
    assert scores.mean() > 0.9
    grid = {"model__n_states": [(1, 1), (12, 12)]}
    search = GridSearchCV(LatticeClassifier(LatticeHMM()), grid, cv=3).fit(list(IMAGES), LABELS)
    assert search.best_params_ == {"model__n_states": (12, 12)}


@pytest.mark.parametrize(
    "change",
    [
        lambda images: (images / 255).astype(np.float32),
        lambda images: images * 1e-6,
        lambda images: images * 1e6,
        lambda images: images + 1e6,
        lambda images: images.astype(np.int16) - 128,
        lambda images: images[..., None].repeat(3, axis=-1),
        lambda images: np.stack([images, np.full_like(images, 255)], axis=-1),
    ],
)
def test_units_and_types_change_nothing(fitted, change):
    expected = fitted.class_scores(PROBES)
    refitted = LatticeClassifier().fit(change(IMAGES), LABELS)
    np.testing.assert_allclose(refitted.class_scores(change(PROBES)), expected, atol=0.05)
    np.testing.assert_allclose(fitted.class_scores(change(PROBES)), expected, atol=0.05)


def test_threads_and_batches_change_nothing(fitted):
    results = []
    for threads in (1, 3):
        with limit_threads(threads):
            results.append(LatticeClassifier().fit(IMAGES, LABELS).predict_proba(PROBES))
    np.testing.assert_array_equal(*results)
    alone = fitted.class_scores(PROBES[-1:])
    np.testing.assert_allclose(alone, fitted.class_scores(PROBES)[-1:], atol=1e-4)


def test_mixed_sizes_and_kinds():
    def mixed(images):
        kinds = [
            lambda image: image.repeat(3, axis=0).repeat(2, axis=1),
            lambda image: image[::2, ::2] / 255,
            lambda image: image[..., None] * [1.0, 0.8, 0.6],
        ]
        return [kinds[i % 3](image) for i, image in enumerate(images)]

    assert LatticeClassifier().fit(mixed(IMAGES), LABELS).score(mixed(PROBES), TRUTH) > 0.9


def test_colour_is_evidence_but_is_not_needed(fitted):
    tints = np.array([[1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1]])
    one_person = VIEWS[0, None, ..., None] * tints[:, None, None, None]
    (split,) = split_shots(one_person, 3)
    assert LatticeClassifier().fit(*split[:2]).score(*split[2:]) == 1
    in_colour = LatticeClassifier().fit(IMAGES[..., None] * [1.0, 0.8, 0.6], LABELS)
    assert in_colour.score(PROBES, TRUTH) >= fitted.score(PROBES, TRUTH) - 0.03


def test_black_borders_and_blank_images():
    bordered = [np.pad(images, ((0, 0), (8, 8), (8, 8))) for images in (IMAGES, PROBES)]
    blank = np.zeros((1, 80, 80), np.uint8)
    classifier = LatticeClassifier().fit([*bordered[0], *blank], [*LABELS, 0])
    assert classifier.score(bordered[1], TRUTH) > 0.9
    nothing = LatticeClassifier().fit(np.zeros((4, 8, 8)), [0, 0, 1, 1])
    np.testing.assert_allclose(nothing.predict_proba(blank), 0.5, atol=0.01)


@pytest.mark.parametrize("model", [None, LatticeHMM((16, 16))])
def test_an_upside_down_face_gets_a_legal_alignment(model):
    classifier = LatticeClassifier(model).fit(IMAGES, LABELS)
    face = orl_faces()[10, 0, ::-1]
    (alignment,) = classifier.align([face])
    assert alignment.box.tolist() == [[0, 112], [0, 92]]
    for path in alignment.states:
        assert (path[0], path[-1], set(np.diff(path))) == (0, 15, {0, 1})
    assert np.isfinite([alignment.bound, *classifier.class_scores([face])[0]]).all()


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        ([], [], "No images"),
        ("faces/", [0, 1], "list of images"),
        (IMAGES, LABELS[1:], "18 images but 17 labels"),
        (IMAGES, np.zeros(18), "at least 2 classes"),
        (IMAGES[:2], [0, np.nan], "Label 1 is missing"),
        (IMAGES[:2], pd.array([None, 1]), "Label 0 is missing"),
        (IMAGES[:2], np.eye(2), "one label an image"),
        ([IMAGES[0], np.full((9, 9), np.inf)], [0, 1], r"Image 1 holds inf at \(0, 0\)"),
        ([IMAGES[0], np.full((9, 9), "a")], [0, 1], "Image 1 must hold real numbers"),
        (IMAGES.reshape(18, -1), LABELS, r"shape \(4096,\)"),
        (np.zeros((2, 3, 64, 64)), [0, 1], "channels, which come last"),
    ],
)
def test_bad_input_is_named(images, labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LatticeClassifier().fit(images, labels)


def test_misuse_is_named(fitted):
    with pytest.raises(NotFittedError):
        LatticeClassifier().predict(PROBES)
    with pytest.raises(ValueError, match="put it in a list"):
        fitted.predict(PROBES[0])
    with pytest.raises(ValueError, match="mirror must be"):
        LatticeClassifier(mirror="yes").fit(IMAGES, LABELS)
    with pytest.raises(ValueError, match=r"In class \d: .* 64 pixels .* 70 states"):
        LatticeClassifier(LatticeHMM((70, 8))).fit(IMAGES, LABELS)
    rigid = LatticeClassifier(PixelGaussian()).fit(IMAGES, LABELS)
    with pytest.raises(ValueError, match="needs a threshold"):
        rigid.identify(PROBES)
    with pytest.raises(TypeError, match="no lattice"):
        rigid.align(PROBES)
