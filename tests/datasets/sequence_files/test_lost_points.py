"""What a tracker writes for a point that it lost, and rows that belong to different animals."""

import numpy as np
import pandas as pd
import pytest

from statecut import read_sequence

WALK = 200 + np.random.default_rng(0).normal(size=(60, 3)).cumsum(axis=0).round(2)
LOST = np.isin(np.arange(60), (0, 20, 21, 22))[:, None]


@pytest.mark.parametrize(
    "names", ["hip_x hip_y hip_z", "hip.PosX hip.PosY hip.PosZ", "X1 Y1 Z1", "hipx hipy", "x y"]
)
def test_a_point_that_jumps_to_the_origin_is_lost(write, names):
    walk = WALK[:, : len(names.split())]
    text = pd.DataFrame(np.where(LOST, 0, walk), columns=names.split()).to_csv()
    np.testing.assert_array_equal(read_sequence(write(text)), np.where(LOST, np.nan, walk))


@pytest.mark.parametrize(
    ("point", "values"),
    [
        ("Force", np.where(LOST, 0, WALK)),
        ("hand", WALK - WALK[0]),
        ("stick", np.random.default_rng(1).integers(-1, 2, (60, 3))),
        ("root", 0 * WALK),
    ],
)
def test_true_zeros_stay(write, point, values):
    text = pd.DataFrame(values, columns=[f"{point}_{axis}" for axis in "xyz"]).to_csv()
    np.testing.assert_allclose(read_sequence(write(text)), values, atol=1e-12)


def test_infinity_is_missing(write):
    signal = read_sequence(write("a,b\n1.5,inf\n-Infinity,2\n3,4\n"))
    np.testing.assert_array_equal(signal, [[1.5, np.nan], [np.nan, 2], [3, 4]])


@pytest.mark.parametrize("judge", ["likelihood", "confidence", "score"])
@pytest.mark.parametrize("points", [("paw(L)", "paw(R)"), ("paw-1", "paw_1"), ("paw", "Paw")])
def test_a_confidence_judges_its_own_point_though_one_is_far_above_1(write, points, judge):
    names = [f"{point}_{part}" for point in points for part in ("x", "y", judge)]
    rows = "1,2,0.1,3,4,0.9\n1,2,1.9,3,4,0.9\n" + "1,2,0.9,3,4,0.9\n" * 20
    signal = read_sequence(write(",".join(names) + "\n" + rows))
    assert signal.isna().sum().tolist() == [1, 1, 0, 0]


def test_quality_figures_are_no_channels(write):
    text = (
        "nose_x,nose_y,nose_error,RSSI,missing,heading_error\n1.5,2,0.3,-60,0,5\n3,4,0.2,-61,1,3\n"
    )
    assert list(read_sequence(write(text))) == ["nose_x", "nose_y", "heading_error"]


@pytest.mark.parametrize("order", [["frame"], ["who", "frame"], ["x"]])
@pytest.mark.parametrize("who", ["track", "particle", "id", "animal_id"])
def test_individuals_are_put_side_by_side_in_any_order_of_rows(write, who, order):
    rows = pd.DataFrame(WALK[:, :2], columns=["x", "y"])
    rows = rows.assign(frame=np.arange(60) % 30, who=np.arange(60) // 30).drop(index=[5, 35, 59])
    text = rows.sort_values(order).rename(columns={"who": who}).to_csv(index=False)
    signal, expected = read_sequence(write(text)), np.c_[WALK[:30, :2], WALK[30:, :2]]
    expected[5], expected[29, 2:] = np.nan, np.nan
    np.testing.assert_array_equal(signal, expected)
    assert signal.attrs["bodies"] == {k: {"centre": [f"{k}_x", f"{k}_y"]} for k in "01"}


def test_tracks_that_follow_one_another_are_not_joined(write):
    signal = read_sequence(write("track,frame,x,y\nA,0,1.5,2\nA,1,2,2\nB,2,70,9\nB,3,71,9\n"))
    assert signal["A_x"].notna().tolist() == signal["B_x"].isna().tolist() == [1, 1, 0, 0]


def test_a_row_for_each_point_of_each_animal(write):
    rows = [
        (t / 10, a, p, k + t, 5)
        for t in range(3)
        for k, (a, p) in enumerate(("fn", "ft", "mn", "mt"))
    ]
    text = pd.DataFrame(rows, columns=["time", "individual", "keypoint", "x", "y"]).to_csv(
        index=False
    )
    signal = read_sequence(write(text))
    assert signal["m_n_x"].tolist() == [2, 3, 4]
    assert signal.attrs["bodies"]["f"] == {"n": ["f_n_x", "f_n_y"], "t": ["f_t_x", "f_t_y"]}
