import io
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageSequence
from scipy.spatial.transform import Rotation

from statecut.datasets.videos import find_videos, read_clip
from statecut.dynamics.summaries.movements import BodyView, body_size, medoid
from statecut.plots.skeletons import Skeleton, animate_movements, draw_movements

BODY = np.array([[2, 0, 0.5], [0, 0.5, 1], [0, -0.5, 1], [-2, 0, -2.5]])
WALK = BODY + np.arange(30)[:, None, None] * [0.2, 0, 0]


def turned(points, degrees):
    return points @ Rotation.from_euler("z", degrees, degrees=True).as_matrix().T


@pytest.mark.parametrize("axes", [[0, 1], [0, 1, 2], [0, 2, 1]])
def test_place_heading_and_size_are_removed_and_travel_is_kept(axes):
    walks = [turned(WALK, degrees)[..., axes] for degrees in (10, 130, 250)]
    view = BodyView.of(np.concatenate(walks), front=0, back=3)
    drawn = view.draw(walks[0], 4, body_size(walks[0]))
    assert_allclose(view.draw(3 * walks[1] + 50, 4, body_size(3 * walks[1])), drawn, atol=1e-9)
    travel = (drawn[-1] - drawn[0]).mean() * body_size(walks[0])
    assert_allclose(travel if len(axes) == 2 else abs(travel.real), 5.8j if len(axes) == 2 else 5.8)


def test_a_body_that_never_turns_is_drawn_as_filmed():
    drawn = BodyView.of(WALK[..., :2], 0, 3).draw(WALK[..., :2], 4, 1.0)
    assert_allclose(drawn[0], [2, -0.5j, 0.5j, -2], atol=1e-12)


def test_the_typical_movement_is_a_real_and_complete_one():
    line = np.ones((5, 2), complex)
    assert medoid([line * np.nan, line * 9, line[:3], line * 0.5, line * 1.2, line * 1.1]) == 5


def test_skeletons_move_in_real_time_and_survive_lost_points():
    places = WALK[..., :2] @ [1, 1j]
    places[10:14], places[:, 2] = np.nan, np.nan
    shown = {0: places, 5: places[:2]}, Skeleton(np.array([[0, 1], [1, 3], [1, 2]]), [0], 4)
    gif = Image.open(io.BytesIO(animate_movements(*shown, {0: "walk", 5: "$"}, frame_rate=15)))
    assert gif.n_frames >= 30
    assert sum(one.info["duration"] for one in ImageSequence.Iterator(gif)) == pytest.approx(
        2300, 0.1
    )
    draw_movements(*shown, {0: "walk", 5: r"$\bad$"}).canvas.draw()


@pytest.fixture
def video(tmp_path):
    """Frame k has the grey level 2k."""
    with av.open(tmp_path / "m1.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 25, width=64, height=64, bit_rate=10**7)
        for k in range(100):
            picture = np.full((64, 64, 3), 2 * k, np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        file.mux(stream.encode())
    return tmp_path / "m1.mp4"


@pytest.mark.parametrize(("name", "step"), [("frame", 1), ("time", 0.04), ("time_ms", 40)])
def test_a_clip_shows_the_frames_of_its_rows(video, name, step):
    signal = pd.DataFrame({"x": 0}, pd.Index(np.arange(20, 100) * step, name=name))
    clip = read_clip(video, signal, np.array([33, 33, 35, 70]), None, 16)
    assert_allclose([np.mean(picture) for picture in clip], [106, 106, 110, 180], atol=1.5)


def test_a_wrong_or_missing_video_is_named(video):
    signal = pd.DataFrame({"x": np.zeros(500)})
    with pytest.raises(ValueError, match="m1.mp4 ends before its recording"):
        read_clip(video, signal, np.array([400]), None, 16)
    Path(video.parent / "m2.mp4").write_text("no video")
    found = find_videos(video.parent, ["m10.csv", "m2DLC_resnet50.h5", "m1.csv"])
    assert found == {"m1.csv": video, "m2DLC_resnet50.h5": video.parent / "m2.mp4"}
    with pytest.raises(ValueError, match="m2.mp4 cannot be read as a video"):
        read_clip(video.parent / "m2.mp4", signal, np.array([0]), None, 16)
    with pytest.raises(FileNotFoundError, match="No video was found at .*elsewhere"):
        find_videos(video.parent / "elsewhere", ["m1.csv"])
