import bz2
import gzip
import io
import lzma
import pickle
import sys
import wave
import zipfile
from pathlib import Path

import edfio
import ezc3d
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from statecut import read_sequence
from statecut.datasets.sequence_files import parts, read_recording, source, text
from statecut.datasets.sequence_files.formats import c3d_process

WRITTEN, FIELD = (Path(__file__).parent / name for name in ("written", "field"))
VALUES = np.random.default_rng(0).normal(scale=50, size=(24, 3)).round(3)
NAN = np.nan


def two_animals():
    return np.array([1, 2, 11, 12, 101, 102, 111, 112]) + np.arange(6)[:, None] / 100


@pytest.mark.parametrize("name", ["dlc_fixed.h5.gz", "dlc_table.h5.gz"])
def test_deeplabcut_in_both_of_pandas_formats(name):
    signal, expected = read_sequence(WRITTEN / name), two_animals()
    expected[2, :2] = NAN
    np.testing.assert_allclose(signal, expected)
    assert signal.attrs["bodies"]["m"]["paw(R)"] == ["m_paw(R)_x", "m_paw(R)_y"]


def test_a_pandas_table_keeps_its_dates_and_labels():
    signal, labels = read_sequence(WRITTEN / "dated_table.h5.gz", label="behaviour")
    assert (signal["n"].tolist(), "".join(labels)) == ([3, 1, 4, 1, 5, 9], "aabbcc")
    assert signal.index[1] == pd.Timestamp("2020-01-01 00:00:00.04")


@pytest.mark.parametrize(
    "name", ["two.slp.gz", "two_matlab.h5.gz", "two_standard.h5.gz", "two_sleap.csv"]
)
def test_every_form_of_a_sleap_project_gives_the_same_tracks(name):
    signal, expected = read_sequence(WRITTEN / name), two_animals()
    expected[3], expected[1, 6:], expected[5, :4] = NAN, NAN, [7, 8, NAN, NAN]
    np.testing.assert_allclose(signal, expected)
    assert signal.attrs["bodies"]["m"] == {n: [f"m_{n}.x", f"m_{n}.y"] for n in ("head", "tail")}


def test_sleap_animals_with_no_tracks_are_refused(write):
    with pytest.raises(ValueError, match="Run SLEAP's tracking"):
        read_sequence(write("track,frame_idx,instance.score,a.x,a.y\n,0,1,1,2\n,0,1,5,6\n"))


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_opening_a_file_runs_no_code_from_it(write, tmp_path):
    path, trap = write((FIELD / "dlc.h5").read_bytes(), "x.h5"), Trap(tmp_path / "sprung")
    with h5py.File(path, "r+") as file:
        file["df_with_missing"].attrs["non_index_axes"] = np.bytes_(pickle.dumps(trap, 0))
    np.save(tmp_path / "x.npy", np.array([trap]))
    np.savez(tmp_path / "x.npz", a=np.array([trap]))
    for name in (path, "x.npy", "x.npz", write(pickle.dumps(trap), "x.pkl")):
        with pytest.raises(ValueError, match="run code"):
            read_sequence(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("way", ["link", "storage"])
def test_hdf5_reads_no_other_file(write, tmp_path, way):
    other = str(write(bytes(80), "other"))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if way == "link":
            file["a"] = h5py.ExternalLink(other, "/a")
        else:
            file.create_dataset("a", (10,), "f8", external=[(other, 0, 80)])
    with pytest.raises(ValueError, match="'a' lies in another file"):
        read_sequence(tmp_path / "x.h5")


def test_plain_hdf5_is_read_as_arrays(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["run/emg"], file["run/names"], file.attrs["fs"] = VALUES, ["a", "b", "c"], 500
    signal = read_sequence(tmp_path / "x.h5")
    np.testing.assert_array_equal(signal[["a", "b", "c"]], VALUES)
    assert signal.attrs == {"frame_rate": 500}


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_matlab_trials_in_cells_and_struct_arrays(tmp_path, version):
    matrix, path = np.arange(12.0).reshape(4, 3) ** 2, WRITTEN / "trials73.mat.gz"
    if version == "7":
        cells, walk = np.empty((2, 2), object), np.array([(matrix,), (-matrix,)], [("pos", object)])
        cells[0, 0], cells[0, 1] = matrix.T, -matrix.T[:, :2]
        cells[1, 0], cells[1, 1] = np.arange(4) / 10, np.arange(2) / 10
        data = {"trial": cells[0], "time": cells[1], "label": np.array(["Fz", "Cz", "Pz"], object)}
        savemat(path := tmp_path / "x.mat", {"data": data, "z": matrix * 1j, "walk": walk})
    with pytest.raises(ValueError, match=r"data.trial\{2}' \(3×2\), 'walk\(1\).pos' \(4×3\)"):
        read_sequence(path)
    signal = read_sequence(path, part="data.trial{1}")
    np.testing.assert_array_equal(signal[["Fz", "Cz", "Pz"]], matrix)
    assert signal.attrs["frame_rate"] == 10
    np.testing.assert_array_equal(read_sequence(path, part="walk(2)"), -matrix)
    with pytest.raises(ValueError, match="'z' holds complex numbers"):
        read_sequence(path, part="z")


def test_a_complex_variable_does_not_spoil_the_others(tmp_path):
    savemat(tmp_path / "x.mat", {"spectrum": VALUES * 1j, "signal": VALUES}, do_compression=True)
    np.testing.assert_array_equal(read_sequence(tmp_path / "x.mat"), VALUES)


def test_trials_of_one_channel_are_not_taken_for_channels(tmp_path):
    trials = np.empty(2, object)
    trials[:] = VALUES[:, 0], VALUES[:, 1]
    savemat(tmp_path / "x.mat", {"trials": trials})
    with pytest.raises(ValueError, match="several matrices or trials"):
        read_sequence(tmp_path / "x.mat")
    np.testing.assert_array_equal(
        read_sequence(tmp_path / "x.mat", part="trials{2}"), VALUES[:, 1:2]
    )


def test_c3d_markers_gaps_model_outputs_and_analog_channels(write, tmp_path):
    file, points = ezc3d.c3d(), np.ones((4, 2, 24))
    points[:3, 0], points[:3, 1] = VALUES.T, 0
    points[:3, 0, 3], points[:3, 0, 4] = NAN, 0
    group = file["parameters"]["POINT"]
    group["RATE"]["value"], group["LABELS"]["value"] = [50], ["Ann:hip", "Ann:Knee"]
    file.add_parameter("POINT", "ANGLES", ["Ann:Knee"])
    file.add_parameter("POINT", "UNITS", ["mm"])
    file["parameters"]["ANALOG"]["RATE"]["value"] = [150]
    file["parameters"]["ANALOG"]["LABELS"]["value"] = ["emg"]
    file["header"]["points"]["first_frame"] = 100
    file["data"]["points"], file["data"]["analogs"] = points, VALUES.reshape(1, 1, -1)
    file.write(str(path := tmp_path / "x.c3d"))

    signal, expected = read_sequence(path), np.c_[VALUES, 0 * VALUES]
    expected[3:5, :3] = NAN
    np.testing.assert_allclose(signal, expected, rtol=1e-6)
    assert signal.attrs["bodies"] == {"Ann": {"hip": [f"Ann:hip_{axis}" for axis in "XYZ"]}}
    analog = read_sequence(path, part="analog")
    np.testing.assert_allclose(analog["emg"], VALUES.ravel(), rtol=1e-6)
    assert (signal.index[0], analog.index[0], analog.attrs["frame_rate"]) == (2, 2, 150)
    with pytest.raises(ValueError, match="cut short"):
        read_sequence(write(path.read_bytes()[:-900], "cut.c3d"))


def test_a_c3d_file_that_crashes_its_library_is_only_an_error(write, monkeypatch):
    crash = write("import os; os._exit(139)", "crash.py")
    monkeypatch.setattr(c3d_process, "__file__", str(crash))
    with pytest.raises(ValueError, match="damaged.*ezc3d crashed"):
        read_sequence(FIELD / "c3d.c3d")


def test_edf_channels_of_different_rates_are_parts(tmp_path):
    signals = [
        edfio.EdfSignal(VALUES.ravel(), 12, label="EEG", physical_dimension="uV"),
        edfio.EdfSignal(VALUES[:, 0], 4, label="breath"),
    ]
    edfio.Edf(signals).write(path := tmp_path / "x.edf")
    with pytest.raises(ValueError, match=r"'12 Hz' \(EEG\), '4 Hz' \(breath\)"):
        read_sequence(path)
    np.testing.assert_allclose(read_sequence(path, part="4 Hz")["breath"], VALUES[:, 0], atol=0.01)
    assert read_sequence(path, "EEG").attrs == {"frame_rate": 12, "units": {"EEG": "uV"}}


def test_a_discontinuous_edf_has_breaks(write):
    signal = edfio.EdfSignal(np.sin(np.arange(1000)), 500, label="EEG")
    data = edfio.Edf([signal], annotations=[edfio.EdfAnnotation(0, None, "a")]).to_bytes()
    data = data.replace(b"EDF+C", b"EDF+D").replace(b"+1\x14\x14", b"+9\x14\x14")
    assert [part.index[0] for part in parts(read_sequence(write(data, "x.edf")))] == [0, 9]


def test_bdf_has_24_bits(tmp_path):
    edfio.Bdf([edfio.BdfSignal(VALUES[:, 0], 4, label="A1")]).write(tmp_path / "x.bdf")
    np.testing.assert_allclose(read_sequence(tmp_path / "x.bdf"), VALUES[:, :1], atol=1e-4)


@pytest.mark.parametrize("width", [2, 3, 4])
def test_wav_samples_are_the_integers_in_the_file(tmp_path, width):
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((1, width, 100, 0, "NONE", ""))
        file.writeframes(b"".join(k.to_bytes(width, "little", signed=True) for k in (5, -300, 7)))
    assert read_sequence(tmp_path / "x.wav")[0].to_dict() == {0: 5, 0.01: -300, 0.02: 7}


def test_parquet_keeps_its_index_and_says_when_it_needs_pyarrow(tmp_path, monkeypatch):
    table = pd.DataFrame(VALUES, pd.Index(np.arange(24) / 25, name="time"), list("abc"))
    table.assign(doing=list("xy") * 12).to_parquet(tmp_path / "x.parquet")
    signal, labels = read_sequence(tmp_path / "x.parquet", label="doing")
    pd.testing.assert_frame_equal(signal, table)
    assert "".join(labels) == "xy" * 12
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match="pip install pyarrow"):
        read_sequence(tmp_path / "x.parquet")


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("day/x.csv", data)
        archive.writestr("__MACOSX/day/._x.csv", "")
    return packed.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_text_is_read_within_the_limit(write, monkeypatch, pack):
    path = write(pack(b"a,b\n" + b"1.5,2\n" * 1000))
    assert read_sequence(path).sum().tolist() == [1500, 2000]
    monkeypatch.setattr(source, "MOST_BYTES", 2000)
    with pytest.raises(ValueError, match="unpacks to .* past the limit"):
        read_sequence(path)


def test_the_limit_holds_for_arrays_once_unpacked(tmp_path, monkeypatch):
    zeros = np.zeros((20_000, 3))
    savemat(tmp_path / "x.mat", {"a": {"b": zeros}}, do_compression=True)
    np.savez_compressed(tmp_path / "x.npz", a=zeros)
    pd.DataFrame(zeros, columns=list("abc")).to_parquet(tmp_path / "x.parquet")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("a", (10**12, 3), "f8", chunks=(10, 3))
    monkeypatch.setattr(source, "MOST_BYTES", 100_000)
    for path in tmp_path.glob("x.*"):
        with pytest.raises(ValueError, match="unpacks to .* past the limit"):
            read_sequence(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"SR_RESEARCH_1000FILE\n\0\0", "EyeLink.*Data Viewer"),
        (b"** CONVERTED FROM a.edf\n1 2 3\n", "EyeLink"),
        (bytes(128) + b"DICM", "DICOM.*pydicom"),
        (gzip.compress(bytes(344) + b"n+1\0"), "NIfTI.*nibabel"),
        (b'{"people": [1, 2]}', "JSON"),
        (b"\0\0\0 ftypisom", "a video"),
        ((WRITTEN / "blosc.h5.gz").read_bytes(), "Blosc.*zlib"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(write, content, message):
    with pytest.raises(ValueError, match=message) as error:
        read_sequence(write(content, "x.edf"))
    assert "damaged" not in str(error.value)


def test_nwb_is_named(tmp_path):
    with h5py.File(tmp_path / "x.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
    with pytest.raises(ValueError, match="an NWB file.*pynwb"):
        read_sequence(tmp_path / "x.nwb")


QUALISYS = "FILE_VERSION\t2.0.0\nNO_OF_FRAMES\t2\nFREQUENCY\t50\nEVENT\tgo\t1\t0.0\n"


@pytest.mark.parametrize(
    "rest",
    [
        "1\t2\t3\n0\t0\t0\n",
        "1\t0.00\t1\t2\t3\t\n2\t0.02\tNULL\tNULL\tNULL\t\n",
        "Frame\tTime\thip X\thip Y\thip Z\thip Type\n"
        "1\t0\t1\t2\t3\tMeasured\n2\t0.02\t0\t0\t0\tGap\n",
    ],
)
def test_each_option_of_a_qualisys_export(write, rest):
    signal = read_sequence(write(f"{QUALISYS}MARKER_NAMES\thip\n{rest}"))
    np.testing.assert_array_equal(signal[["hip_X", "hip_Y", "hip_Z"]], [[1, 2, 3], [NAN] * 3])
    assert (signal.shape[1], signal.index.tolist()) == (3, [0, 0.02])


def test_qualisys_rigid_bodies(write):
    seen, lost = "\t".join(map(str, range(1, 17))), "\t".join("0" * 16)
    rows = f"{seen}\t\t{seen}\n{seen}\t\t{lost}\n"
    signal = read_sequence(
        write(f"{QUALISYS}BODY_NAMES\tbat\tball\nROTATION_ORIGIN\tGlobal\n{rows}")
    )
    assert list(signal)[5:7] == ["bat_Yaw", "ball_X"]
    np.testing.assert_array_equal(signal.iloc[1], [1, 2, 3, 4, 5, 6] + [NAN] * 6)


def test_motive_markers_are_not_counted_twice(write):
    signal = read_sequence(
        write(
            "Format Version,1.25,Export Frame Rate,120,Length Units,Meters\n\n"
            ",Type," + "Rigid Body Marker," * 4 + "Marker," * 5 + "Marker\n"
            ",Name," + "bat:tip," * 7 + "Unlabeled 1,Unlabeled 1,Unlabeled 1\n"
            ",ID" + ",1" * 10 + "\n,Parent" + "," * 10 + "\n"
            ",," + "Position," * 3 + "Marker Quality" + ",Position" * 6 + "\n"
            "Frame,Time (Seconds),X,Y,Z,,X,Y,Z,X,Y,Z\n"
            "0,0,1,2,3,0.9,1,2,3,7,8,9\n1,0.008333,1,2,3,0.8,1,2,3\n"
        )
    )
    assert signal.shape == (2, 9)
    assert signal.attrs["bodies"] == {"bat": {"tip": [f"bat:tip_Position_{a}" for a in "XYZ"]}}


def test_vicon_devices_are_timed_by_their_sub_frames():
    signal = read_sequence(FIELD / "vicon_sections.csv", part="devices")
    np.testing.assert_allclose(signal.index, np.arange(600) / 1000)
    assert list(signal.attrs["units"].values()) == ["N"] * 3


def test_trackmate_spots_in_no_track_are_left_out(write):
    recording = read_recording(
        write(
            "Label,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME,MEAN_INTENSITY\n"
            "b,2,0,3,4,1,1,9\nc,3,None,7,7,1,1,9\na,1,0,1.5,2,0,0,9\n"
        )
    )
    assert recording.signal.to_numpy().tolist() == [[1.5, 2], [3, 4]]
    assert "1 rows with no 'TRACK_ID' are left out." in recording.notes


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_quickly(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(ValueError, match="past the limit"):
        read_sequence(tmp_path / "x.xlsx")


def test_an_earlier_table_is_not_taken_for_a_title(write):
    with pytest.raises(ValueError, match="line 11 is in one table.*line 14 starts another"):
        read_sequence(write("a,b\n" + "1.5,2\n" * 12 + "c,d,e,f,g\n" + "1,2.5,3,4,5\n" * 60))


def test_a_long_text_read_in_pieces_gives_what_one_piece_does(write, monkeypatch):
    rows = "1,234;7;a\n" * 3000 + "# a pause\n\n;;\n1.000,5;8;b\n" + "2,5;9;NA\n" * 3000
    path = write("x;y;k\n" + rows)
    with pytest.warns(UserWarning, match="blank rows"):
        whole = read_sequence(path, label="k")
        monkeypatch.setattr(text, "_BYTES_FOR_A_THREAD", 1)
        pieces = read_sequence(path, label="k")
    assert whole[0]["x"].tolist() == [1.234] * 3000 + [1000.5] + [2.5] * 3000
    assert pieces[0].equals(whole[0])
    assert pieces[1].equals(whole[1])


def test_a_wide_row_that_lacks_256_fields_is_noticed(write):
    row = ",".join(["1.5"] * 300) + "\n"
    with pytest.raises(ValueError, match="line 41 has 44 fields"):
        read_sequence(write(row * 40 + ",".join(["1.5"] * 44) + "\n" + row))


def with_columns(text, order, first_line=0, separator=","):
    """As a spreadsheet saves the file once its columns are moved."""
    lines = text.splitlines()
    rows = [line.split(separator) + [""] * len(order) for line in lines[first_line:]]
    return "\n".join(lines[:first_line] + [separator.join(row[k] for k in order) for row in rows])


@pytest.mark.parametrize("first_line", [0, 1])
@pytest.mark.parametrize("order", [range(17, -1, -1), [0, 1, *range(2, 18, 2), *range(3, 18, 2)]])
def test_motive_columns_may_be_in_any_order(write, order, first_line):
    path = FIELD / "motive_bodies.csv"
    expected = read_sequence(path)
    signal = read_sequence(write(with_columns(path.read_text(), order, first_line)))
    pd.testing.assert_frame_equal(signal, expected, check_like=True)
    assert signal.attrs["bodies"] == expected.attrs["bodies"]


@pytest.mark.parametrize(
    ("order", "first_line"),
    [
        (range(10, -1, -1), 0),
        (range(10, -1, -1), 4),
        ([1, 0, *range(2, 11)], 3),
        ([0, 1, 2, 4, 3, *range(5, 11)], 0),
        ([0, 1, 5, 3, 4, 2, *range(6, 11)], 3),
    ],
)
def test_trc_columns_that_left_their_markers_are_refused(write, order, first_line):
    moved = with_columns((FIELD / "trc_names.trc").read_text(), order, first_line, "\t")
    with pytest.raises(ValueError, match="line [45] shows that its columns were moved"):
        read_sequence(write(moved))


def test_trc_markers_may_be_moved_whole(write):
    path, order = FIELD / "trc_names.trc", [0, 1, *range(8, 11), *range(2, 8)]
    signal = read_sequence(write(with_columns(path.read_text(), order, 0, "\t")))
    pd.testing.assert_frame_equal(signal, read_sequence(path), check_like=True)


def test_moved_columns_of_vicon_and_qualisys_keep_their_markers_or_are_refused(write):
    vicon = "Trajectories\n100\n,,hip,,,toe,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n1,0,1,2,3,4,5,6\n"
    swapped = read_sequence(write(with_columns(vicon, [0, 1, 2, 4, 3, 5, 6, 7])))
    assert swapped[swapped.attrs["bodies"]["body"]["hip"]].to_numpy().tolist() == [[1, 2, 3]]
    qualisys = f"{QUALISYS}MARKER_NAMES\thip\nFrame\tTime\thip X\thip Z\thip Y\n1\t0\t1\t3\t2\n"
    for moved in (with_columns(vicon, [0, 1, 7, 6, 5, 4, 3, 2]), qualisys):
        with pytest.raises(ValueError, match="its columns were moved"):
            read_sequence(write(moved))
