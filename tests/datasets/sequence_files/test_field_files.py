"""Made-up files, laid out as trackers and sensors write them. expected.json has the answers."""

import json
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from statecut import read_images, read_sequence

FIELD = Path(__file__).parent / "field"
CASES = json.loads((FIELD / "expected.json").read_text())
RECORDINGS = [name for name, case in CASES.items() if "cells" in case]


def matching(signal, pattern):
    return [name for name in signal if fnmatchcase(str(name).lower(), pattern.lower())]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_has_its_channels_times_and_gaps(name):
    case = CASES[name]
    signal = read_sequence(FIELD / name, **case.get("options", {}))
    assert list(signal.shape) == case["shape"]
    assert all(matching(signal, pattern) for pattern in case["columns"])
    ends = [case["first_time"], case["last_time"]]
    ends = list(map(pd.Timestamp, ends)) if isinstance(ends[0], str) else pytest.approx(ends)
    assert signal.index[[0, -1]].tolist() == ends
    assert signal.isna().sum(axis=None) == case["missing"]
    for cell in case["cells"]:
        values = signal[matching(signal, cell["column"])].iloc[cell["row"]]
        assert np.isclose(values, cell["value"], rtol=0, atol=1e-3).any()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("vicon_sections.csv", "several sections.*'Devices', 'Trajectories'"),
        ("vicon_sections_short.csv", "several sections.*'Model Outputs', 'Trajectories'"),
        ("mat_object.mat", "'emg' is a MATLAB table object.*table2array"),
        ("mat_cells.mat", r"'trials\{1}' \(40×3\), 'trials\{2}' \(30×3\)"),
    ],
)
def test_a_file_that_needs_a_choice_or_another_export_says_so(name, message):
    with pytest.raises(ValueError, match=message):
        read_sequence(FIELD / name)


@pytest.mark.parametrize("name", ["images_heic", "images_stack"])
def test_a_folder_of_images_has_its_shape(name):
    images, labels = read_images(FIELD / name)
    assert (list(images.shape), labels.tolist()) == (CASES[name]["shape"], CASES[name]["labels"])


@pytest.mark.parametrize(
    ("name", "rate", "bodies", "unit"),
    [
        ("trc_time_120hz.trc", 120, ["body"], "mm"),
        ("qualisys_bare.tsv", 100, ["body"], "mm"),
        ("vicon_sections.csv", 100, ["Walker"], "mm"),
        ("dlc.h5", None, ["body"], None),
        ("sleap.analysis.h5", None, ["body"], None),
        ("sleap_by_track.csv", None, ["track_0", "track_1"], None),
        ("anipose.csv", None, ["body"], None),
    ],
)
def test_a_recording_keeps_what_its_file_knows(name, rate, bodies, unit):
    signal = read_sequence(FIELD / name, **CASES[name].get("options", {}))
    assert signal.attrs.get("frame_rate") == rate
    points = {body: list(own) for body, own in signal.attrs["bodies"].items()}
    assert points == dict.fromkeys(bodies, ["hip", "knee", "toe"])
    columns = [c for body in signal.attrs["bodies"].values() for own in body.values() for c in own]
    assert columns == list(signal)
    assert signal.attrs.get("units") == (unit and dict.fromkeys(signal, unit))


def test_bodies_hold_only_the_points_that_were_asked_for_whole():
    signal = read_sequence(FIELD / "dlc.h5", ["hip_*", "toe_x"])
    assert signal.attrs == {"bodies": {"body": {"hip": ["hip_x", "hip_y"]}}}
    assert "bodies" not in read_sequence(FIELD / "counter_packet.csv").attrs


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_content_decides_the_format(tmp_path, name):
    whole, options = (FIELD / name).read_bytes(), CASES[name].get("options", {})
    (tmp_path / "x.dat").write_bytes(whole)
    clean = read_sequence(FIELD / name, **options)
    pd.testing.assert_frame_equal(read_sequence(tmp_path / "x.dat", **options), clean)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(set(RECORDINGS) - {"trackmate.csv", "vicon_sections.csv"}))
def test_a_file_cut_short_gives_an_error_or_its_first_frames(tmp_path, name):
    whole = (FIELD / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 3 // 4])
    try:
        signal = read_sequence(tmp_path / name).iloc[:10]
    except ValueError as error:
        assert name in str(error)
    else:
        np.testing.assert_array_equal(signal, read_sequence(FIELD / name).iloc[: len(signal)])
