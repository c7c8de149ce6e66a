"""Shadows, drawings, scenes, strangers and forgetting, with default settings."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from statecut import LatticeClassifier, PixelGaussian, load
from statecut.datasets.clutter import box_overlap, paste_on_clutter
from statecut.datasets.digits import stretched_digits
from statecut.datasets.moved import moved
from statecut.datasets.orl import orl_faces
from statecut.lattice.canvas import to_canvases
from statecut.lattice.evaluation import calibration_error
from statecut.lattice.recognition.pose import posed
from statecut.lattice.recognition.shifts import best_matches, fine_ridges
from statecut.lattice.recognition.strangers import Strangers

FACES = orl_faces()
VERSION_1 = Path(__file__).parents[2] / "core" / "version_1"


def flat(people, first=0):
    return np.concatenate(people), first + np.arange(len(people)).repeat(people.shape[1])


def admitted(classifier, images):
    return np.mean([name is not None for name in classifier.identify(images)])


@pytest.fixture(scope="module")
def small():
    return LatticeClassifier().fit(*flat(FACES[:4, :2]))


def test_cast_shadows_that_training_never_showed():
    rng = np.random.default_rng(0)
    blots = ndimage.gaussian_filter(rng.normal(size=(12, 112, 92)), (0, 14, 14)) > 0
    shaded = FACES[:12, 0] * (0.03 + ndimage.gaussian_filter(1.0 * blots, (0, 1.5, 1.5)))
    rates = [
        LatticeClassifier(relight=relight, warp=relight)
        .fit(*flat(FACES[:12, :1]))
        .score(shaded, range(12))
        for relight in (True, False)
    ]
    assert rates[0] == 1 > rates[1]


def test_shadows_and_displacement_together():
    rng = np.random.default_rng(1)

    def displaced(images):
        return np.array(
            [moved(own, *rng.normal(0, 4, 2), rng.uniform(0.93, 1.07)) for own in images]
        )

    blots = ndimage.gaussian_filter(rng.normal(size=(12, 112, 92)), (0, 14, 14)) > 0
    shaded = FACES[:12, 0] * (0.03 + ndimage.gaussian_filter(1.0 * blots, (0, 1.5, 1.5)))
    images, labels = flat(FACES[:12, [0, 0, 0]])
    classifier = LatticeClassifier(perturb=False).fit(displaced(images), labels)
    assert classifier.identify(displaced(shaded)).tolist() == list(range(12))


def test_a_cast_shadow_does_not_steer_the_alignment():
    blots = np.random.default_rng(0).normal(size=(12, 112, 92))
    light = 0.03 + ndimage.gaussian_filter(
        1.0 * (ndimage.gaussian_filter(blots, (0, 14, 14)) > 0), (0, 1.5, 1.5)
    )
    shaded = np.array([moved(own, 6, -5) for own in FACES[:12, 0] * light])

    def miss(relight):
        classifier = LatticeClassifier(relight=relight).fit(*flat(FACES[:12, :1]))
        pairs = zip(classifier.align(FACES[:12, 0]), classifier.align(shaded), strict=True)
        return np.mean(
            [
                np.abs(lit.states[axis][15:75] - dark.states[axis][15 + by : 75 + by]).mean()
                for lit, dark in pairs
                for axis, by in enumerate((6, -5))
            ]
        )

    assert miss(True) < 0.2 < miss(False)  # states


def test_the_search_undoes_a_shift_and_a_change_of_size():
    canvases = to_canvases(FACES[:40, 0, ..., None])
    away = posed(canvases, np.tile([0, 0, 0, 0.15, -0.1, -0.09, -0.09], (40, 1)))
    peaks, amounts = best_matches(away, fine_ridges(canvases))
    assert peaks.argmax(axis=1).tolist() == list(range(40))
    back = np.array([0, 0, 0, -0.15, 0.1, 0.09, 0.09]) / 0.91
    assert np.abs(amounts[range(40), range(40)] - back).max() < 0.03


def test_drawings_are_warped_and_not_mirrored():
    images, labels = stretched_digits()
    few = np.concatenate([np.flatnonzero(labels == digit)[:2] for digit in range(10)])
    warped, stiff = (
        LatticeClassifier(warp=warp, perturb=False).fit(images[few], labels[few])
        for warp in (True, False)
    )
    assert not warped.mirror_
    assert warped.score(images[-150:], labels[-150:]) > stiff.score(images[-150:], labels[-150:])


def test_small_heads_are_found_before_one_scene(tmp_path):
    heads, labels = flat(FACES[:12, :4])
    alone, boxes = paste_on_clutter(heads + 1.0, "noise", share=(0.35, 0.55), random_state=0)
    frames = paste_on_clutter(heads[:1], "rectangles", share=(0.01, 0.01), random_state=1)[0]
    frames = frames.repeat(len(heads), axis=0)
    for frame, own, box in zip(frames, alone, boxes, strict=True):
        inside = slice(*box[0]), slice(*box[1])
        frame[inside] = own[inside]
    learnt = np.arange(len(heads)) % 4 == 0
    found, lost = (
        LatticeClassifier(locate=locate).fit(frames[learnt], labels[learnt])
        for locate in (True, False)
    )
    tests = frames[~learnt], labels[~learnt]
    assert found.score(*tests) > 0.8 > lost.score(*tests)
    assert box_overlap([own.box for own in found.align(frames)], boxes).mean() > 0.5
    found.save(tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").class_scores(frames[:3]), found.class_scores(frames[:3])
    )


@pytest.mark.parametrize("how", ["plain", "duplicates", "enrolled"])
def test_the_share_of_strangers_holds(how):
    gallery = FACES[:16, [0, 0]] if how == "duplicates" else FACES[:16, :1]
    first = 2 if how == "enrolled" else 16
    classifier = LatticeClassifier().fit(*flat(gallery[:first]))
    if first < 16:
        classifier.enrol(*flat(gallery[first:], first))
    strangers = np.concatenate(FACES[16:, :5])
    assert admitted(classifier, strangers) <= 0.07
    assert admitted(classifier, FACES[:16, 3]) > 0.6
    assert 0.15 < admitted(classifier.set_params(stranger_rate=0.3), strangers) < 0.5


@pytest.mark.parametrize("model", [None, PixelGaussian()])
def test_ones_own_strangers_set_the_threshold(model, tmp_path):
    classifier = LatticeClassifier(model, stranger_rate=0.1).fit(*flat(FACES[:3, :2]))
    strangers = np.concatenate(FACES[20:, :2])
    classifier.calibrate(strangers).save(tmp_path / "model")
    assert admitted(classifier, strangers) == 3 / 40  # a new one is among the best 4 of 41
    assert load(tmp_path / "model").threshold_ == classifier.threshold_
    assert admitted(classifier.set_params(stranger_rate=0.001), strangers) == 0


@pytest.mark.parametrize(("rate", "count"), [(0.1, 0), (0.1, 29), (0.02, 9)])
def test_thresholds_admit_their_share_of_gumbel_scores(rate, count):
    rng, law = np.random.default_rng(0), Strangers(2.0, 0.5)
    thresholds = np.array(
        [law.seen(rng.gumbel(2, 0.5, count)).threshold(rate) for _ in range(2000)]
    )
    assert np.mean(1 - np.exp(-np.exp((2 - thresholds) / 0.5))) == pytest.approx(rate, rel=0.15)


@pytest.mark.parametrize("n_train", [1, 5])
def test_a_given_models_probabilities_are_calibrated(n_train):
    classifier = LatticeClassifier(PixelGaussian()).fit(*flat(FACES[:20, :n_train]))
    probes, truth = flat(FACES[:20, 5:])
    probabilities = classifier.predict_proba(probes)
    assert calibration_error(probabilities, truth) < 0.15
    assert (probabilities.argmax(axis=1) != truth)[probabilities.max(axis=1) > 0.99].sum() <= 1


def test_the_file_after_remove_is_that_of_never_having_known_them(small, tmp_path):
    classifier = LatticeClassifier().fit(*flat(FACES[:5, :2]))
    classifier.save(tmp_path / "with")
    load(tmp_path / "with").remove(4).save(tmp_path / "removed")
    small.save(tmp_path / "never")
    assert (tmp_path / "removed").read_bytes() == (tmp_path / "never").read_bytes()


def test_an_old_file_forgets_too(tmp_path):
    """The first of its two classes leaves no trace, though its images are not there."""
    classifier = load(VERSION_1 / "default_classifier.statecut").enrol(*flat(FACES[5:7, :2], 5))
    classifier.save(tmp_path / "before")
    with pytest.warns(UserWarning, match="fit it again"):
        classifier.remove("Zoë").save(tmp_path / "after")
    before, after = (
        {file.read(name) for name in file.namelist() if file.getinfo(name).file_size > 2500}
        for file in (zipfile.ZipFile(tmp_path / name) for name in ("before", "after"))
    )
    assert after and not before & after
    assert classifier.predict(FACES[5:7, 2]).tolist() == [5, 6]


def test_training_images_are_copied(small):
    images, labels = flat(FACES[:5, :2])
    classifier = LatticeClassifier().fit(images, labels)
    images[:] = 0
    probes = FACES[:4, 5]
    np.testing.assert_array_equal(
        classifier.remove(4).class_scores(probes), small.class_scores(probes)
    )


def test_one_colour_image_gets_one_label(small):
    photograph = np.dstack([FACES[2, 5]] * 3)
    assert small.predict(photograph).tolist() == [2]
    assert small.predict(Image.fromarray(photograph)).tolist() == [2]


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_pillows_modes_equal_rgb(small, mode):
    pictures = [Image.fromarray(np.uint8(face[..., None] * [1, 0.8, 0.6])) for face in FACES[:4, 5]]
    odd = [own.quantize() if mode == "P" else own.convert(mode) for own in pictures]
    np.testing.assert_allclose(small.class_scores(odd), small.class_scores(pictures), atol=0.3)
    assert small.predict(odd).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("rate", [0, 1, "2%", np.nan])
def test_a_bad_share_of_strangers_is_named(rate):
    with pytest.raises(ValueError, match="stranger_rate must lie between 0 and 1"):
        LatticeClassifier(stranger_rate=rate).fit(*flat(FACES[:2, :1]))
