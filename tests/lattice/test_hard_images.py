"""Inputs that break this kind of software, for each of the three image models."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from reference.lattices import is_legal
from statecut import EmbeddedHMM, LatticeHMM, PixelGaussian, limit_threads
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.orl import orl_faces

ELASTIC = [LatticeHMM((10, 10)), EmbeddedHMM((10, 10))]
every_model = pytest.mark.parametrize("model", [*ELASTIC, PixelGaussian()], ids=repr)


@pytest.fixture(scope="module")
def faces():
    return jittered_views(orl_faces()[:5, :8], 0.5, side=24).astype(np.uint8)


def scores(model, faces):
    """(classes, probes), from six training images a class."""
    probes = [image for own in faces for image in own[6:]]
    return np.array([clone(model).fit(own[:6]).score_samples(probes) for own in faces])


def rate(model, faces):
    return np.mean(scores(model, faces).argmax(axis=0) == np.arange(len(faces)).repeat(2))


@every_model
@pytest.mark.parametrize("scale, offset", [(1 / 255, 0), (1e-6, 0), (1e6, 0), (1, 1e6)])
def test_units_shift_every_score_alike(model, faces, scale, offset):
    plain, converted = scores(model, faces), scores(model, faces * float(scale) + offset)
    np.testing.assert_allclose(converted + 24 * 24 * np.log(scale), plain, atol=1)
    np.testing.assert_array_equal(converted.argmax(axis=0), plain.argmax(axis=0))


@every_model
def test_types_and_layouts_make_no_difference(model, faces):
    frozen = np.asfortranarray(faces, np.float32)
    frozen.flags.writeable = False
    np.testing.assert_allclose(scores(model, frozen), scores(model, faces), rtol=1e-6)


@every_model
def test_the_thread_count_makes_no_difference(model):
    images = np.random.default_rng(0).normal(size=(70, 48, 48))
    model = clone(model).set_params(**({} if isinstance(model, PixelGaussian) else {"max_iter": 2}))
    results = []
    for threads in (1, 3):
        with limit_threads(threads):
            results.append(model.fit(images).score_samples(images))
    np.testing.assert_array_equal(*results)


@every_model
@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_borders_and_constant_or_copied_channels_do_no_harm(model, faces, covariance):
    model = clone(model).set_params(covariance=covariance)
    bordered = np.pad(faces, [(0, 0), (0, 0), (3, 3), (3, 3)])
    padded = np.stack([faces, faces, np.full_like(faces, 255), np.zeros_like(faces)], axis=-1)
    assert min(rate(model, bordered), rate(model, padded)) >= rate(model, faces) - 0.1


@pytest.mark.parametrize(
    "model", [*ELASTIC, PixelGaussian(), LatticeHMM((10, 10), transitions="skip")], ids=repr
)
@pytest.mark.parametrize("shade", [0, 200])
def test_a_blank_class_claims_only_blank_images(model, faces, shade):
    with_blanks = np.concatenate([faces, np.full_like(faces[:1], shade)])
    found = scores(model, with_blanks)
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(
        found.argmax(axis=0), [*scores(model, faces).argmax(axis=0), 5, 5]
    )


@every_model
def test_one_training_image_is_enough(model, faces):
    found = clone(model).fit(faces[0, :1]).score_samples(faces[:, 0])
    assert np.isfinite(found).all() and found.argmax() == 0


@pytest.mark.parametrize("model", ELASTIC, ids=repr)
def test_mixed_sizes_keep_their_order(model, faces):
    images = [face[i % 3 :, : 24 - i % 2] for i, face in enumerate(faces[0])]
    fitted = clone(model).fit(images)
    alone = [fitted.score([image]) for image in images]
    np.testing.assert_allclose(fitted.score_samples(images), alone, rtol=1e-6)


def test_an_upside_down_face_gets_a_legal_alignment():
    views = jittered_views(orl_faces()[0], 1)
    model = LatticeHMM().fit(views)
    alignment = model.align(views[0, ::-1])
    assert -np.inf < alignment.bound < model.score(views[:1])
    assert all(map(is_legal, alignment.states, model.chains_))


@pytest.mark.parametrize("model", ELASTIC, ids=repr)
def test_more_states_than_pixels_is_refused_with_both_numbers(model, faces):
    for call in (clone(model).fit, clone(model).fit(faces[0]).score_samples):
        with pytest.raises(ValueError, match="7 pixels on axis 1.* 10 states"):
            call(faces[0, :, :, :7])


@every_model
@pytest.mark.parametrize(
    "images, error, message",
    [
        ([], ValueError, "No images"),
        ("faces/", TypeError, "not str"),
        (np.zeros((24, 24)), ValueError, "put it in a list"),
        (np.zeros((2, 0, 24)), ValueError, "Image 0 is empty"),
        (np.full((2, 24, 24), "a"), TypeError, "real numbers"),
        ([np.zeros((24, 24)), np.full((24, 24), np.inf)], ValueError, r"Image 1 holds inf at \(0"),
        ([np.full((24, 24), np.nan)], ValueError, "holds nan"),
        ([np.zeros((24, 24)), np.zeros((24, 24, 3))], ValueError, "Image 1 has 3 channels"),
        ([np.broadcast_to(np.uint8(0), (4000, 4000))], ValueError, "past the limit"),
    ],
)
def test_bad_images_are_named(model, faces, images, error, message):
    for call in (clone(model).fit, clone(model).fit(faces[0]).score_samples):
        with pytest.raises(error, match=message):
            call(images)


@pytest.mark.parametrize(
    "model, message",
    [
        (LatticeHMM(8), "for each axis"),
        (LatticeHMM((8, 0)), "for each axis"),
        (LatticeHMM((4, 4), covariance="tied"), "'diagonal' or 'full'"),
        (LatticeHMM((4, 4), transitions="free"), "no-skip"),
        (LatticeHMM((4, 4), transitions=["skip"]), "each of 2"),
        (LatticeHMM((4, 4), transitions=None), "each of 2"),
        (LatticeHMM((4, 4), transitions=np.eye(3)), "4 × 4"),
        (LatticeHMM((4, 4), transitions=np.ones((4, 4))), "sum to 1"),
        (LatticeHMM((4, 4), transitions=np.eye(4)), "no path"),
        (LatticeHMM((4, 4), variance_floor=0), "variance_floor"),
        (LatticeHMM((4, 4), max_iter=0), "max_iter"),
        (LatticeHMM((4, 4), tol=-1), "tol"),
        (EmbeddedHMM((4, 4, 4)), "two axes"),
        (EmbeddedHMM((4, 4), "diagonal"), "'vertical' or 'horizontal'"),
    ],
    ids=str,
)
def test_bad_settings_are_named(model, message, faces):
    with pytest.raises(ValueError, match=message):
        model.fit(faces[0])


@pytest.mark.parametrize(
    "means, covariances, message",
    [
        (np.zeros((3, 2)), 1, "means must have shape"),
        (np.eye(2), np.ones(3), "do not match"),
        (np.eye(2), -1, "positive definite"),
        (np.eye(2), np.nan, "finite"),
        (np.eye(2), 1e-9, "single precision"),
    ],
)
def test_bad_parameters_are_named(means, covariances, message):
    with pytest.raises(ValueError, match=message):
        LatticeHMM.from_parameters((2, 2), means, covariances)


def test_the_rigid_gaussian_refuses_another_size(faces):
    with pytest.raises(ValueError, match=r"image 1 has size \(20, 24\)"):
        PixelGaussian().fit([faces[0, 0], faces[0, 1, :20]])


@every_model
def test_an_unfitted_model_says_so(model, faces):
    with pytest.raises(NotFittedError):
        clone(model).score_samples(faces[0])
