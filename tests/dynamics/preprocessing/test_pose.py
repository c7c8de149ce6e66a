import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group
from sklearn.base import clone
from sklearn.utils import get_tags

from statecut import load
from statecut.datasets.simulated_animals import simulated_animals, write_tracks
from statecut.dynamics.preprocessing import KeypointAligner, PoseFeatures, SequencePCA
from statecut.dynamics.preprocessing.bodies import find_bodies
from statecut.dynamics.sequences import as_sequences

MOUSE, BEHAVIOUR = simulated_animals(1500, lost=0, random_state=0)
PAIR = simulated_animals(1500, 2, corners=True, random_state=1).tracks
RNG = np.random.default_rng(0)


def table(points, names=None):
    """From (frames, points, dimensions)."""
    names = names or [f"part{k}" for k in range(points.shape[1])]
    columns = [f"{name}_{axis}" for name in names for axis in "xyz"[: points.shape[2]]]
    return pd.DataFrame(points.reshape(len(points), -1), columns=columns)


def points_of(tracks):
    return tracks.to_numpy().reshape(len(tracks), -1, 2)


def in_space():
    """The mouse, which lifts its front as it rears."""
    height = np.outer(BEHAVIOUR == "rear", [50, 40, 40, 35, 25, 10, 10, 0]) + np.arange(8) % 3
    return np.dstack([points_of(MOUSE), height])


def scene(tracks):
    return find_bodies(as_sequences(tracks, allow_missing=True), [tracks])


def sizes(tracks):
    return [len(body) for body in scene(tracks).bodies.values()]


def test_animals_are_told_apart_and_from_the_arena_with_or_without_telling_names():
    assert list(scene(PAIR).bodies) == ["mouse1", "mouse2"]
    order = RNG.permutation(20)
    found = scene(table(points_of(PAIR)[:, order]))
    groups = [*found.bodies.values(), found.fixed]
    members = [sorted(order[own[0] // 2] for own in group.values()) for group in groups]
    assert sorted(members) == [[*range(8)], [*range(8, 16)], [*range(16, 20)]]


def test_left_and_right_are_one_animal_and_numbered_parts_are_two():
    sides = [f"{side}_{part}" for side in ("left", "right") for part in "abcd"]
    assert sizes(table(points_of(MOUSE), sides)) == [8]
    for parts in ("left", "right"), ("1", "2"):
        names = [f"{limb}_{part}" for limb in ("ear", "hip") for part in parts]
        assert sizes(table(points_of(MOUSE)[:, [1, 2, 5, 6]], names)) == [4]
    numbered = [f"part{part}_{number}" for number in (1, 2) for part in "abcdefgh"]
    assert sizes(table(points_of(PAIR)[:, :16], numbered)) == [8, 8]


def test_the_reader_is_believed_about_animals_of_one_point():
    tracks = table(points_of(PAIR)[:, [4, 12]], ["a", "b"])
    assert sizes(tracks) == []
    tracks.attrs["bodies"] = {name: {"centre": [f"{name}_x", f"{name}_y"]} for name in "ab"}
    features = PoseFeatures().fit_transform(tracks)
    assert {"a speed", "b turning", "distance"} <= set(features)
    assert np.isfinite(features).all(axis=None)


def test_sensors_and_unrelated_vectors_are_no_body():
    walk = RNG.normal(size=(500, 1, 3)).cumsum(axis=0)
    assert sizes(table(walk + RNG.normal(size=(3, 3)), ["acc_a", "accB", "gyro"])) == []
    assert sizes(table(RNG.normal(size=(500, 4, 3)).cumsum(axis=0))) == []


def test_a_head_fixed_animal_keeps_its_still_points():
    points = 100 * RNG.normal(size=(6, 2)) + RNG.normal(0, 0.1, (500, 6, 2))
    points[:, :2] += RNG.normal(0, 5, (500, 2, 2))
    assert [len(body) for body in PoseFeatures().fit(table(points)).bodies_.values()] == [6]


@pytest.mark.parametrize("transformer", [PoseFeatures(), KeypointAligner()])
def test_a_faces_angles_and_gaze_pass_through(transformer):
    face = table(points_of(MOUSE)).join(table(in_space() / 4).rename(columns=str.upper))
    names = [f"{name}{axis}" for name in ("pose_R", "pose_T", "gaze_0_") for axis in "xyz"]
    others = pd.DataFrame(RNG.normal(0, 0.01, (1500, 10)), columns=[*names, "AU45_r"])
    assert clone(transformer).fit_transform(face.join(others))[list(others)].equals(others)


def test_the_aligner_takes_each_animal_by_itself_unless_the_anchors_say_otherwise():
    aligned = KeypointAligner(["nose", "tail_base"]).fit_transform(PAIR)
    assert aligned.filter(like="mouse").std().max() < 10
    assert aligned.filter(like="corner").equals(PAIR.filter(like="corner"))
    steadied = KeypointAligner(["corner_1", "corner_3"]).fit_transform(PAIR)
    assert steadied["corner_1_x"].nunique() == 1 and steadied["mouse1_nose_x"].std() > 50


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.sampled_from([2, 3]), st.floats(-4, 4), st.integers(0, 100))
def test_no_feature_depends_on_place_heading_or_size(dimensions, log_size, seed):
    points = in_space()[..., :dimensions]
    rotation = ortho_group.rvs(dimensions, random_state=seed)
    rotation[0] *= np.linalg.det(rotation)
    pose = PoseFeatures().fit(table(points))
    moved = pose.transform(table((points @ rotation + 1000) * 10**log_size))
    assert_allclose(moved, pose.transform(table(points)), atol=1e-5)


def test_features_measure_what_they_are_named_for():
    typical = PoseFeatures().fit_transform(table(in_space())).groupby(BEHAVIOUR).median()
    best = typical[["speed", "turning", "shape change"]].idxmax().tolist()
    assert best == ["run", "turn", "groom"]
    assert (typical.tilt - typical.tilt["walk"]).abs().idxmax() == "rear"
    assert PoseFeatures().fit_transform(MOUSE).groupby(BEHAVIOUR).stretch.mean().idxmin() == "rear"


def test_distance_and_bearing_are_those_of_the_nearest_neighbour():
    body = np.array([[1.0, 0], [0, 0.5], [0, -0.5], [-1, 0]]) * np.sqrt(1.6)  # of radius 1
    names = [f"animal{k}_{part}" for k in range(3) for part in ("nose", "a", "b", "tail")]
    points = np.concatenate([body + np.array(at) for at in ([0, 0], [10, 0], [10, 4])])
    tracks = table(points + np.arange(100.0)[:, None, None], names)
    features = PoseFeatures().fit_transform(tracks).iloc[50]
    assert_allclose(
        1 / (np.exp(-features.filter(like="distance")) - 1 / 3), [10.3, 4.3, 4.3], atol=1e-6
    )
    assert_allclose(features.filter(like="facing"), [9 / 109, 0, 0], atol=1e-6)


def test_the_wall_is_measured_only_on_request():
    assert not PoseFeatures().fit_transform(PAIR).filter(like="wall").size
    corners = PAIR.filter(like="corner")
    small = PAIR.assign(**(360 + (corners - 360) / 2))
    wall = PoseFeatures(arena=True).fit_transform(small)["mouse1 head to wall"]
    inside = 150 - (PAIR[["mouse1_nose_x", "mouse1_nose_y"]] - 360).abs().max(axis=1, skipna=False)
    assert wall[inside < 30].corr(inside) > 0.99 and (wall[inside > 60] == 2).all()


def test_lost_and_false_points_are_mended():
    points, pose = points_of(MOUSE).copy(), PoseFeatures().fit(MOUSE)
    points[(RNG.random((300, 8)) < 0.6).repeat(5, axis=0)] = np.nan
    points[200:900, 1] = np.nan
    faulty = pd.DataFrame(points.reshape(1500, -1), columns=MOUSE.columns)
    errors = np.linalg.norm(pose.tracks(faulty)["body"] - points_of(MOUSE), axis=2)
    assert errors.mean() < 3 and errors[200:900, 1].mean() < 8  # of a body 60 long
    assert pose.transform(faulty).speed.corr(pose.transform(MOUSE).speed) > 0.9
    faulty = MOUSE.copy()
    faulty.iloc[100:108, 0] += 400
    faulty.iloc[300:303] = 0
    assert np.abs(pose.tracks(faulty)["body"] - pose.tracks(MOUSE)["body"]).max() < 15


def test_a_long_absence_is_missing_and_a_break_is_no_leap():
    pose, absent = PoseFeatures().fit(MOUSE), MOUSE.copy()
    absent.iloc[500:700] = np.nan
    assert_array_equal(np.flatnonzero(pose.transform(absent).speed.isna()), range(530, 670))
    broken = pd.concat([MOUSE[:500], MOUSE[900:]])
    moved = pd.concat([MOUSE[:500], MOUSE[900:] + 1000])
    broken.attrs["breaks"] = moved.attrs["breaks"] = [900]
    assert_allclose(pose.transform(moved), pose.transform(broken), atol=1e-5)


def test_a_point_that_is_never_seen_is_left_out_and_said_so():
    with pytest.warns(UserWarning, match="left out: tip"):
        features = PoseFeatures().fit_transform(MOUSE.assign(tip_x=np.nan, tip_y=np.nan))
    assert_allclose(features, PoseFeatures().fit_transform(MOUSE), atol=1e-6)


@pytest.mark.parametrize("index_col", [0, None])
def test_likelihoods_in_a_table_from_pandas_mask_points_and_are_no_signal(tmp_path, index_col):
    write_tracks(PAIR, tmp_path / "pair.csv")
    loaded = pd.read_csv(tmp_path / "pair.csv", header=[0, 1, 2], index_col=index_col)
    features, expected = (PoseFeatures().fit_transform(one) for one in (loaded, PAIR.round(2)))
    assert list(features) == list(expected)
    assert_allclose(features, expected, atol=1e-6)


def test_sequences_of_one_or_two_frames_and_bodies_of_two_points():
    short = PoseFeatures().fit_transform([MOUSE, MOUSE[:1], MOUSE[:2]])
    assert np.isfinite(pd.concat(short)).all(axis=None)
    for points in (points_of(MOUSE), in_space()):
        features = PoseFeatures().fit_transform(table(points[:, [0, 7]]))
        assert features.groupby(BEHAVIOUR).speed.mean().idxmax() == "run"


def test_poses_face_along_x_even_with_no_point_named_as_the_head():
    for order in (slice(None), slice(None, None, -1)):
        pose = PoseFeatures().fit(tracks := table(points_of(MOUSE)[:, order]))
        along = pose.poses(tracks)["body"][:, order, 0]
        assert (along[:, 0] > 0).all() and (along[:, -1] < 0).all()
    edges = PoseFeatures().fit(MOUSE).skeletons_["body"].edges.tolist()
    assert all(edge in edges for edge in ([1, 3], [2, 3], [5, 7], [6, 7])) and [0, 7] not in edges


def test_saving_keeps_the_answers(tmp_path):
    pose = PoseFeatures(arena=True).fit(PAIR)
    pose.save(tmp_path / "pose")
    pd.testing.assert_frame_equal(load(tmp_path / "pose").transform(PAIR), pose.transform(PAIR))


@pytest.mark.parametrize("transformer", [PoseFeatures(), KeypointAligner(), SequencePCA(3)])
def test_scikit_learns_contract_for_transformers(transformer):
    named = clone(transformer).fit(MOUSE)
    assert list(named.feature_names_in_) == list(MOUSE) and get_tags(named).input_tags.allow_nan
    assert list(named.get_feature_names_out()) == list(named.transform(MOUSE))
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        named.get_feature_names_out(list(MOUSE)[::-1])
    bare = clone(clone(transformer).set_output(transform="pandas"))
    first, _ = bare.fit_transform([MOUSE.to_numpy(), MOUSE.to_numpy()[:9]])
    assert list(first) == list(bare.get_feature_names_out())
    assert not hasattr(bare, "feature_names_in_")


def test_openfaces_points_in_space_are_named_so_and_are_no_neighbour_of_those_in_the_plane():
    places = {"xy": points_of(MOUSE), "XYZ": in_space()}
    columns = {
        f"{axis}_{k}": points[:, k, d]
        for axes, points in places.items()
        for d, axis in enumerate(axes)
        for k in range(points.shape[1])
    }
    pose = PoseFeatures().fit(pd.DataFrame(columns))
    assert "3-D speed" in pose.get_feature_names_out()
    assert "bearing" not in pose._notes()[0]
