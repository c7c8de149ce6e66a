import numpy as np
import pytest

from statecut.datasets.clutter import CLUTTER_KINDS, box_overlap, paste_on_clutter
from statecut.datasets.volumes import stretched_volumes


@pytest.mark.parametrize("kind", CLUTTER_KINDS)
def test_the_image_lies_in_its_box(kind):
    images = [np.full((9, 7), 255, np.uint8), np.zeros((5, 5), np.uint8)] * 3
    frames, boxes = paste_on_clutter(images, kind, (40, 60), random_state=0)
    assert frames.shape == (6, 40, 60) and frames.min() >= 0 and frames.max() < 255.01
    shares = np.diff(boxes)[..., 0] / (40, 60)
    assert (shares >= 0.39).all() and (shares <= 0.71).all()
    for image, frame, (rows, columns) in zip(images, frames, boxes, strict=True):
        np.testing.assert_allclose(frame[slice(*rows), slice(*columns)], image[0, 0], atol=1e-3)
    np.testing.assert_array_equal(
        frames, paste_on_clutter(images, kind, (40, 60), random_state=0)[0]
    )


def test_box_overlap():
    others = [[[0, 4], [0, 4]], [[2, 6], [0, 4]], [[5, 6], [5, 6]]]
    np.testing.assert_allclose(box_overlap([[0, 4], [0, 4]], others), [1, 1 / 3, 0])


def test_volumes_of_a_class_differ_only_by_stretch_and_noise():
    rigid, labels = stretched_volumes(2, 3, (8, 9, 10), stretch=0, noise=0, random_state=0)
    assert rigid.shape == (6, 8, 9, 10) and labels.tolist() == [0, 1] * 3
    assert np.allclose(rigid[0], rigid[2]) and not np.allclose(rigid[0], rigid[1])
    stretched, _ = stretched_volumes(2, 3, (8, 9, 10), noise=0, random_state=0)
    assert not np.allclose(stretched[0], stretched[2])
    np.testing.assert_allclose(stretched[:, 0, -1, -1], rigid[:, 0, -1, -1])
