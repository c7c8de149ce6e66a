import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from statecut.datasets.eye import EYE_CORNERS, eye_track
from statecut.dynamics.preprocessing import KeypointAligner, SequencePCA
from statecut.dynamics.preprocessing.keypoints import find_keypoints


def moving_shape(dimensions, sizes=(0.5, 2)):
    """One shape of five points, moved, turned and resized in each of 40 frames."""
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(5, dimensions))
    motions = special_ortho_group.rvs(dimensions, 40, rng) * rng.uniform(*sizes, (40, 1, 1))
    return shape, (shape @ motions + 100 * rng.normal(size=(40, 1, dimensions))).reshape(40, -1)


def correlated_frames():
    rng = np.random.default_rng(0)
    return 7 + rng.normal(size=(600, 2)) @ rng.normal(size=(2, 8)) + rng.normal(0, 0.01, (600, 8))


@pytest.mark.parametrize(
    ("names", "points"),
    [
        (["x_0", "x_1", "y_0", "y_1", "AU01"], {"0": [0, 2], "1": [1, 3]}),
        (["max_y", "max_x", "eye_x", "speed"], {"max": [1, 0]}),
        (["lhx", "lhy", "lhz"], {"lh": [0, 1, 2]}),
        (["eye_lmk_x_3", "eye_lmk_y_3"], {"eye_lmk_3": [0, 1]}),
        (["x0", "y0", "X0", "Y0", "Z0"], {"0": [0, 1], "X0": [2, 3, 4]}),
    ],
)
def test_channels_are_paired_by_name(names, points):
    assert find_keypoints(names) == points


@pytest.mark.parametrize(("dimensions", "anchors"), [(2, None), (2, [0, 3]), (3, None)])
def test_alignment_leaves_only_the_shape(dimensions, anchors):
    shape, frames = moving_shape(dimensions)
    aligned = KeypointAligner(anchors, dimensions=dimensions).fit_transform(frames)
    assert_allclose(aligned - aligned[0], 0, atol=1e-9)
    assert np.ptp(pdist(aligned[0].reshape(5, -1)) / pdist(shape)) < 1e-9


def test_rigid_alignment_keeps_distances():
    _, frames = moving_shape(2)
    aligned = KeypointAligner(scale=False).fit_transform(frames)
    assert_allclose(pdist(aligned[7].reshape(5, 2)), pdist(frames[7].reshape(5, 2)))


def test_lost_points_stay_lost_and_leave_the_others_aligned():
    _, frames = moving_shape(2)
    frames[0, :2], frames[5, 2:], frames[9] = np.nan, np.nan, 0.0
    aligned = KeypointAligner().fit_transform(frames)
    assert np.isnan(aligned[0, :2]).all() and np.isnan(aligned[[5, 9]]).all()
    assert_allclose(aligned[0, 2:], aligned[1, 2:], atol=1e-9)


@pytest.mark.parametrize(("dimensions", "scale"), [(2, True), (2, False), (3, True)])
def test_a_lost_anchor_does_not_make_the_other_points_jump(dimensions, scale):
    rng = np.random.default_rng(0)
    bends = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 8 * dimensions))
    frames = 30 * rng.normal(size=8 * dimensions) + 2 * bends + 0.01 * rng.normal(size=bends.shape)
    lost = (rng.random((600, 8)) < 0.08).repeat(dimensions, axis=1)
    aligner = KeypointAligner(scale=scale, dimensions=dimensions)
    aligned = aligner.fit_transform(np.where(lost, np.nan, frames))
    assert_array_equal(np.isnan(aligned), lost)
    assert np.nanstd(aligned - aligner.transform(frames)) < 0.05


def test_the_eye_corners_become_exactly_constant_and_other_channels_pass_through():
    track = eye_track().assign(pupil=np.arange(4800.0))
    aligned = KeypointAligner(EYE_CORNERS).fit_transform(track)
    assert (aligned.nunique() == 1).sum() == 4
    assert aligned["pupil"].equals(track["pupil"])


@pytest.mark.parametrize(
    ("transformer", "data", "message"),
    [
        (KeypointAligner(["nose", 0]), np.eye(4), "'nose' is not among"),
        (KeypointAligner([0, 0]), np.eye(4), "all different"),
        (KeypointAligner(), np.eye(3), "3 channels are not points"),
        (KeypointAligner(), np.ones((5, 4)), "distinct anchors"),
        (KeypointAligner(), pd.DataFrame({"a": [1, 2]}), "No channels are named"),
        (SequencePCA(5), np.eye(3), "from 1 to the 3 channels"),
        (SequencePCA(), np.ones((5, 2)), "No channel varies"),
        (SequencePCA(), np.full((5, 2), np.nan), "Every value is missing"),
    ],
)
def test_what_cannot_be_done_is_named(transformer, data, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(data)


@pytest.mark.parametrize("n_components", [3, 0.99])
def test_pca_agrees_with_scikit_learn(n_components):
    frames = correlated_frames()
    pca, peer = SequencePCA(n_components).fit(frames), PCA(n_components).fit(frames)
    assert_allclose(pca.transform(frames), peer.transform(frames), atol=1e-8)
    assert_allclose(pca.explained_variance_ratio_, peer.explained_variance_ratio_)
    assert_allclose(pca.inverse_transform(pca.transform(frames)), frames, atol=0.05)


def test_standardised_pca_ignores_units():
    frames = correlated_frames()
    pca = SequencePCA(2, standardise=True)
    assert_allclose(pca.fit_transform(frames * np.logspace(-6, 6, 8)), pca.fit_transform(frames))


def test_pca_sees_through_gaps_but_invents_no_frame():
    frames = correlated_frames()
    gapped = np.where(np.random.default_rng(1).random(frames.shape) < 0.1, np.nan, frames)
    gapped[50:60] = np.nan
    expected = SequencePCA(2).fit(np.delete(frames, range(50, 60), axis=0)).transform(frames)
    expected[50:60] = np.nan
    extra = np.column_stack([np.full(600, np.nan), np.where(np.isnan(gapped[:, 0]), np.nan, 3.0)])
    assert_allclose(SequencePCA(2).fit_transform(np.hstack([gapped, extra])), expected, atol=0.1)


def test_a_pipeline_over_a_list_of_tables():
    track = eye_track()
    pipeline = make_pipeline(KeypointAligner(EYE_CORNERS), SequencePCA(16))
    parts = pipeline.fit_transform([track[:300], track[300:301]])
    assert list(parts[0]) == [f"pc{k}" for k in range(1, 13)]
    assert parts[1].index.equals(track.index[300:301])
    assert_array_equal(pipeline.transform(track[:300].iloc[:, ::-1]), parts[0])
