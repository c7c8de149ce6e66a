"""`LatticeTemplate`, on images whose true correspondence is known."""

from copy import copy

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from sklearn.datasets import load_sample_image
from sklearn.exceptions import NotFittedError

from statecut import LatticeTemplate, limit_threads, load
from statecut.datasets.orl import orl_faces

FACES = orl_faces()[:, 0]
SHARES = 0.3 + 0.4 * np.indices((4, 4)).reshape(2, -1).T / 3


def deformed(image, rng):
    """The image turned, scaled, shifted and bent, and where the points at SHARES went."""
    size = np.array(image.shape[:2])
    angle, phase, shift = rng.uniform(-0.15, 0.15), rng.uniform(0, 6, 2), rng.normal(0, 0.03, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn *= rng.uniform(0.9, 1.1)

    def origin(points):
        bend = 0.015 * np.sin(7 * points[..., ::-1] / size[::-1] + phase)
        return (points - size / 2) @ turn + size * (0.5 + shift + bend)

    points = SHARES * size
    for _ in range(30):
        points = points + SHARES * size - origin(points)
    places = np.moveaxis(origin(np.moveaxis(np.indices(size), 0, -1)), -1, 0)
    planes = np.moveaxis(np.atleast_3d(image), -1, 0)
    moved = [ndimage.map_coordinates(own, places, order=1, mode="nearest") for own in planes]
    return np.dstack(moved).reshape(image.shape), points


def miss(template, source, target):
    """The mean error, as a share of the target's longer side."""
    carried = template.transfer(source[1], source[0], target[0])
    return np.linalg.norm(carried - target[1], axis=1).mean() / max(target[0].shape)


@pytest.fixture(scope="module")
def template():
    return LatticeTemplate().fit(FACES[:16])


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    return deformed(FACES[20], rng), deformed(FACES[20], rng)


def test_points_are_carried_between_views_of_people_who_were_not_learnt(template):
    rng = np.random.default_rng(1)
    misses = [miss(template, deformed(own, rng), deformed(own, rng)) for own in FACES[20:26]]
    assert np.mean(misses) < 0.01


def test_a_cast_shadow_does_not_steer_the_points(template, pair):
    source, (image, points) = pair
    rows, columns = np.indices(image.shape)
    shadow = 0.15 + 0.85 / (1 + np.exp((columns + 0.3 * rows - 65) / 2))
    assert miss(template, source, (image * shadow, points)) < 0.015


def drawing():
    picture = Image.new("L", (120, 120), 255)
    pen = ImageDraw.Draw(picture)
    pen.line([(30, 90), (30, 50), (60, 25), (90, 50), (90, 90), (30, 90), (90, 50)], 0, 3)
    pen.ellipse((42, 48, 58, 64), outline=0, width=2)
    return np.asarray(picture)


@pytest.mark.parametrize("kind", ["drawing", "colour", "tiny"])
def test_other_things_than_faces(kind):
    flower = load_sample_image("flower.jpg")[60:380:2, 120:520:2]
    image = {"drawing": drawing(), "colour": flower, "tiny": FACES[0, ::4, ::4]}[kind]
    rng = np.random.default_rng(2)
    views = [deformed(image, rng) for _ in range(6)]
    pile = np.array([own for own, _ in views])
    template = LatticeTemplate().fit(pile[:4])
    assert miss(template, *views[4:]) < 0.015
    warped = template.warp(pile)
    assert warped.shape == pile.shape and template.template_.shape == image.shape
    assert warped.std(axis=0).mean() < 0.5 * pile.std(axis=0).mean()


def test_one_image_is_its_own_template(pair):
    single = LatticeTemplate().fit([FACES[20]])
    np.testing.assert_allclose(single.template_, FACES[20], atol=1)
    image, points = pair[0]
    assert np.abs(single.transfer(SHARES * FACES[0].shape, None, image) - points).mean() < 0.7


def test_carrying_there_and_back_changes_nothing(template):
    points = np.random.default_rng(3).uniform(-10, 120, (5, 40, 2))
    points[0, 0, 1] = np.nan
    back = template.transfer(template.transfer(points, *FACES[30:32]), *FACES[[31, 30]])
    assert np.isnan(back[0, 0]).all()
    np.testing.assert_allclose(back[1:], points[1:], atol=0.01)
    assert template.transfer(np.empty((0, 2)), *FACES[:2]).shape == (0, 2)


def test_size_units_and_colour_leave_the_points_where_they_were(template, pair):
    (source, points), (target, _) = pair
    expected = template.transfer(points, source, target)
    for same in (
        target / 255,
        target * 1e-6 + 1e3,
        np.dstack([target] * 3),
        Image.fromarray(target),
    ):
        np.testing.assert_allclose(template.transfer(points, source, same), expected, atol=0.05)
    larger = Image.fromarray(target).resize((92 * 5, 112 * 3), Image.Resampling.BICUBIC)
    carried = (template.transfer(points, source, larger) + 0.5) / [3, 5] - 0.5
    assert np.abs(carried - expected).mean() < 0.4


def test_a_palette_and_inks_are_read_as_their_colours(template):
    shuffled = np.random.default_rng(0).permutation(256).astype(np.uint8)
    indexed = Image.fromarray(shuffled[FACES[30]])
    indexed.putpalette(shuffled.argsort().repeat(3).tolist())
    for picture in (indexed, indexed.convert("CMYK")):
        np.testing.assert_allclose(
            template.warp(picture)[..., 0], template.warp(FACES[30]), atol=0.1
        )


def test_warp_reads_each_pixel_where_transfer_says_at_full_resolution(template):
    large = ndimage.zoom(FACES[25], 5, order=1) + 1e7
    large[::2] += 9  # finer than any canvas
    warped = template.warp(large, size=large.shape)
    pixels = np.random.default_rng(4).integers(100, 400, (200, 2))
    places = template.transfer((pixels + 0.5) / 5 - 0.5, None, large)
    expected = ndimage.map_coordinates(large, places.T, order=1)
    np.testing.assert_allclose(warped[tuple(pixels.T)], expected, rtol=0, atol=0.1)


def test_a_mixed_pile_with_a_blank_image_gives_one_array():
    opaque = np.dstack([FACES[2]] * 3 + [np.full_like(FACES[2], 255)])
    pile = [FACES[0], FACES[1, ::2, ::2], opaque, np.zeros((20, 30))]
    template = LatticeTemplate().fit(pile)
    warped = template.warp(pile)
    assert warped.shape == (4, *template.template_.shape) == (4, 112, 92, 3)
    assert np.isfinite(warped).all() and not warped[3].any()
    np.testing.assert_allclose(warped[2, ..., 1], template.warp(FACES[2]), atol=0.1)
    blank = LatticeTemplate().fit(pile[3:])
    np.testing.assert_allclose(blank.transfer([3, 4], pile[3], pile[3]), [3, 4], atol=1e-3)


def test_the_thread_count_changes_nothing():
    with limit_threads(1):
        one = LatticeTemplate().fit(FACES[:3, ::3, ::3]).template_
    with limit_threads(3):
        np.testing.assert_array_equal(LatticeTemplate().fit(FACES[:3, ::3, ::3]).template_, one)


def test_a_saved_template_answers_as_before_and_a_misfit_is_refused(template, tmp_path):
    template.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.warp(FACES[30]), template.warp(FACES[30]))
    np.testing.assert_array_equal(loaded.template_, template.template_, strict=True)
    damaged = copy(template)
    maps = {cells: own[1:] for cells, own in template._registration.maps.items()}
    damaged._registration = template._registration._replace(maps=maps)
    damaged.save(tmp_path / "model")
    with pytest.raises(ValueError, match="cells_32 must have the shape"):
        load(tmp_path / "model")


def test_bad_input_is_named(template):
    with pytest.raises(NotFittedError):
        LatticeTemplate().warp(FACES)
    with pytest.raises(AttributeError):
        template.template_ = FACES[0]
    for match, call in {
        "read-only": lambda: template.template_.fill(0),
        r"\(row, column\) pairs": lambda: template.transfer(np.zeros((2, 5)), *FACES[:2]),
        "finite pixel": lambda: template.transfer([np.inf, 0], *FACES[:2]),
        "target must be one image": lambda: template.transfer([0, 0], FACES[0], FACES[:9]),
        "8 or more": lambda: template.warp([np.zeros((3, 50))]),
        "past the limit": lambda: template.warp(FACES, size=(10**5, 10**5)),
        "No images": lambda: LatticeTemplate().fit([]),
    }.items():
        with pytest.raises(ValueError, match=match):
            call()
