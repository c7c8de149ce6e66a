import numpy as np
import pytest
from scipy import ndimage

from generated_xm2vts import write_xm2vts
from statecut.datasets.face_protocol import Box, jittered, jittered_views, split_shots, view
from statecut.datasets.orl import orl_faces
from statecut.datasets.xm2vts import xm2vts_views


def test_orl_is_repaired():
    faces = orl_faces()
    assert faces.shape == (40, 10, 112, 92)
    assert faces.dtype == np.uint8
    undamaged_sum = 464221104
    assert faces.sum() == undamaged_sum - 342 * (13 - 10)
    assert faces[7, 9].ravel()[7181] == faces[8, 7].ravel()[5140] == 13


def test_a_view_is_the_box_and_repeats_the_edge():
    photograph = np.arange(100, dtype=np.uint8).reshape(10, 10)
    np.testing.assert_array_equal(view(photograph, Box(4, 6, 4, 4), 4), photograph[2:6, 4:8])
    outside = view(photograph, Box(0, 2, 4, 4), 4)
    np.testing.assert_array_equal(outside, photograph[[0, 0, 0, 1], :4])


@pytest.mark.parametrize("jitter", [1, 2])
def test_jitter_spans_the_papers_ranges(jitter):
    rng = np.random.default_rng(0)
    boxes = np.array([jittered(Box(0, 0, 550, 550), jitter, rng) for _ in range(500)])
    reach = jitter * np.array([20, 40, 50, 50])
    np.testing.assert_allclose(boxes.min(axis=0), [0, 0, 550, 550] - reach)
    np.testing.assert_allclose(boxes.max(axis=0), [0, 0, 550, 550] + reach)


def test_a_jitter_that_leaves_no_crop_is_refused():
    with pytest.raises(ValueError, match="jitter"):
        jittered_views(np.zeros((1, 8, 8), np.uint8), 11)


def test_folds_test_every_shot_once_and_never_train_on_it():
    views = np.arange(5 * 8).reshape(5, 8, 1, 1)
    splits = split_shots(views, n_train=7, folds=8)
    for split in splits:
        assert not set(split.train_images.flat) & set(split.test_images.flat)
        np.testing.assert_array_equal(split.train_images.ravel() // 8, split.train_labels)
        np.testing.assert_array_equal(split.test_images.ravel() // 8, split.test_labels)
    assert sorted(np.ravel([split.test_images for split in splits])) == list(range(40))


def spread_of_eyes(views):
    left_eyes = [ndimage.center_of_mass(image[:, :32]) for image in np.concatenate(views)]
    return np.std(left_eyes, axis=0).max()


@pytest.mark.parametrize("layout", ["idiap", "surrey", "none"])
def test_xm2vts_protocol(tmp_path, layout):
    eyes = write_xm2vts(tmp_path, ["000", "004", "371"])
    (tmp_path / "frontal/004/004_3_2.ppm").unlink()
    (tmp_path / "000_dark_l1.ppm").write_text("never opened")
    if layout == "idiap":
        for name, numbers in eyes.items():
            (tmp_path / f"{name}.pos").write_text("{} {} {} {}\n".format(*numbers))
    elif layout == "surrey":
        lines = [f"{name}.ppm {x2} {y2} {x1} {y1}" for name, (x1, y1, x2, y2) in eyes.items()]
        (tmp_path / "eye_coordinates.txt").write_text("\n".join(lines))

    found = xm2vts_views(tmp_path)

    assert found.subjects == ["000", "371"]
    assert found.dataset1.shape == found.dataset2.shape == (2, 8, 64, 64)
    assert found.n_normalised == (0 if layout == "none" else 16)
    assert (spread_of_eyes(found.dataset1) < 0.1) == (layout != "none")
    assert spread_of_eyes(found.dataset2) > 1


def test_xm2vts_errors_name_the_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        xm2vts_views(tmp_path / "missing")
    with pytest.raises(ValueError, match="8 frontal shots"):
        xm2vts_views(tmp_path)
    write_xm2vts(tmp_path, ["000", "001"])
    damaged = tmp_path / "frontal/001/001_2_1.ppm"
    damaged.write_bytes(damaged.read_bytes()[:1000])
    with pytest.raises(ValueError, match="001_2_1.ppm"):
        xm2vts_views(tmp_path)
