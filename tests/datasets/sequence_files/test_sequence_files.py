import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from statecut import read_sequence
from statecut.datasets.sequence_files import read_recording, source
from statecut.datasets.sequence_files.times import frame_rate

VALUES = np.random.default_rng(0).normal(scale=50, size=(24, 3)).round(4)
TIMES = np.arange(24) / 25
NAN = np.nan


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    separator=st.sampled_from([",", ";", "\t", " ", "|"]),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(
        [[], ["Séance 3"], ["Trial 2, left arm; 25 fps", ""], ["# made today", "2024"]]
    ),
    header=st.booleans(),
    timed=st.booleans(),
    blank_at=st.sets(st.integers(0, 26), max_size=3),
    missing=st.sampled_from(["", "NaN", "NA", "n/a", "#N/A", "-", "null", "?"]),
    gaps=st.sets(st.tuples(st.integers(0, 23), st.integers(0, 2)), max_size=5),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_every_way_of_saving_a_table_gives_the_clean_result(
    tmp_path_factory,
    separator,
    comma,
    encoding,
    ending,
    title,
    header,
    timed,
    blank_at,
    missing,
    gaps,
    quoting,
):
    values = VALUES.copy()
    for place in gaps:
        values[place] = NAN
    missing = "NaN" if separator == " " and not missing else missing
    rows = [
        [missing if np.isnan(x) else str(x).replace(".", "," if comma else ".") for x in row]
        for row in (np.column_stack([TIMES, values]) if timed else values)
    ]
    names = ["épaule", "b", "c"]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([["time"] * timed + names] * header + rows)
    lines = text.getvalue().splitlines()
    for place in blank_at:
        lines.insert(place, "")
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes(ending.join(title + lines).encode(encoding))

    signal = read_sequence(path)
    np.testing.assert_allclose(signal, values, rtol=1e-14)
    assert list(signal) == (names if header else [0, 1, 2])
    np.testing.assert_allclose(signal.index, TIMES if timed else np.arange(24))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nmm,deg\n1.5,2\n3,4\n",
        "a,b\n-,-\n1.5,2\n3,4\n",
        "a , b \n 1.5 , 2\n3, 4",
        "a,b,\n1.5,2,\n3,4,\n,,\n,,\n",
        ",a,b\n0,1.5,2\n1,3,4\n",
        '"a" "b"\n"1" 1.5 2\n"2" 3 4\n',
        "# a b\n  1.5   2\n# a pause\n  3.0   4\n",
        "sep=;\na;b\n1,5;2\n3;4\n",
        "Rate,100\nSubject,7\n\na,b\n1.5,2\n3,4\n",
        "t,a,b\n0,1.5,2\n,,\n1,3,4\nTotal,4.5,6\n",
        "a,b\n1.5,2\n3,4\nEnd of export\n",
        'a,note,b\n1.5,"two,\nlines",2\n3,5" tall,4\n',
        "a,b,note\n1.5,2,hello\n3,4\n",
        "Frame #,Time (s),a,b,Confidence,Label\n1,0.0,1.5,2,0.9,3\n2,0.1,3,4,0.9,4\n",
        "frame,a,b\n1,1.5,2,\n2,3,4,\n",
        "Frame,Sub Frame,a,b\n,,cm²,cm²\n1,0,1.5,2\n2,0,3,4\n",
        "a,b,moving\n1.5,2,True\n3,4,False\n",
        "a\tb\n1.5e0\t+2\n3.\t4\n",
    ],
)
def test_what_surrounds_the_signal_is_not_taken_for_it(write, text):
    signal = read_sequence(write(text))
    assert signal.to_dict("list") == {"a": [1.5, 3], "b": [2, 4]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n-3\n", [[1.5], [2.25], [-3]]),
        ("1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("a;b\n530,198;359,131\n530,218;359,261\n", [[530.198, 359.131], [530.218, 359.261]]),
        ("a;b\n1.234,5;−2\n1 000,25;1.000\n", [[1234.5, -2], [1000.25, 1000]]),
        ('a,b\n"1,234.5",2\n3,"4,000"\n', [[1234.5, 2], [3, 4000]]),
        ('a,b\n"1,5",2.850\n"2,5",992\n', [[1.5, 2850], [2.5, 992]]),
        ("a,b\n0,1\n0.5,2\n", [[0, 1], [0.5, 2]]),
        ("0,1\n0.5,1.5\n2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("time,400,410\n0,0.5,1.5\n1,2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("a,b,label\n1,2,x\n3,4,x\n,,y\n", [[1, 2], [3, 4], [NAN, NAN]]),
        ("act,a\nmin,1\nmax,2\n", [[1], [2]]),
        ("a,b\nNaN,NaN\n1,2\nNA,NA\n", [[NAN, NAN], [1, 2], [NAN, NAN]]),
        ("T,phase,reaction_time\n20,0.5,3\n19,0.7,2\n", [[20, 0.5, 3], [19, 0.7, 2]]),
    ],
)
def test_numbers_are_read_as_their_writer_meant(write, text, expected):
    np.testing.assert_array_equal(read_sequence(write(text)), expected)


def test_a_recording_may_open_with_a_long_gap(write):
    signal = read_sequence(write("a;b\n" + "NA;NA\n" * 2000 + "1,5;2\n3;4\n"))
    np.testing.assert_array_equal(signal, [[NAN, NAN]] * 2000 + [[1.5, 2], [3, 4]])


@pytest.mark.parametrize(
    ("rest", "frames", "reading"),
    [
        (",\n3,4\n", 2, "blank rows"),
        (",\n,\n3,NA\n", 2, "blank rows"),
        (",\n,\n3,4\n", 4, "missing frames"),
        (",\n3,\n", 3, "missing frames"),
    ],
)
def test_bare_separators_with_no_clock_follow_the_files_habit(write, rest, frames, reading):
    with pytest.warns(UserWarning, match=f"line 3, are taken as {reading}"):
        assert len(read_sequence(write("a,b\n1,2\n" + rest))) == frames


ROWS = "1.5,2.5\n" * 700


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a,b\n\n{ROWS}1.5,oops\n{ROWS}", "line 703, column 'b': 'oops' is not a number"),
        (f"a,b\n{ROWS}a,b\n{ROWS}", "line 702, column 'a'"),
        (f"a,b\n{ROWS}1.5", "line 702 has 1 fields"),
        (f"a,b\n{ROWS}1,2,3\n{ROWS}", "line 702 has 3 fields"),
        (f"a,b\n1.5,oops\n{ROWS}", "line 2, column 'b'"),
        (f'a,b\n{ROWS}1,"2\n{ROWS}', "line 702 opens a quotation"),
        (f"a,b\n{ROWS}\0\0\0", "line 702 has a null byte"),
        ("a,b\n1.5 mm,2\n2.5 mm,3\n", "line 2, column 'a'"),
        ("a\tb\n1,234\t2\n5,678\t3\n", "line 2.*decimals or thousands"),
        ("time,a\n0,1,2,3\n1,4,5,6\n", "line 1 names 2 columns"),
        ("a,b\n", "no rows of numbers"),
        ("", "is empty"),
        ("time,label\n0,a\n1,b\n", "no column of signal"),
    ],
    ids=lambda value: value[-25:].replace("\0", ""),
)
def test_damage_and_ambiguity_are_named_with_their_line(write, text, message):
    with pytest.raises(ValueError, match=f"tracks.csv: .*{message}"):
        read_sequence(write(text))


def test_the_decimal_mark_can_be_stated(write):
    path = write("a\tb\n1,234\t2\n5,678\t3\n")
    assert read_sequence(path, decimal=",")["a"].tolist() == [1.234, 5.678]
    assert read_sequence(path, decimal=".")["a"].tolist() == [1234, 5678]


def test_openface_frames_that_failed_are_missing(write):
    recording = read_recording(
        write(
            "frame, face_id, timestamp, confidence, success, x_0, y_0, p_0\n"
            "1, 0, 0.00, 0.98, 1, 1.5, 2, 0.1\n2, 0, 0.04, 0.90, 0, 0, 0, 0\n"
            "3, 0, 0.08, 0.20, 1, 9, 9, 0.3\n4, 0, 0.12, 0.93, 1, 3, 4, 0.2\n"
        )
    )
    expected = [[1.5, 2, 0.1], [NAN] * 3, [NAN] * 3, [3, 4, 0.2]]
    np.testing.assert_array_equal(recording.signal, expected)
    assert frame_rate(recording.signal.index) == pytest.approx(25)
    assert list(recording.left_out) == ["frame", "face_id", "timestamp", "confidence", "success"]


def test_several_faces_are_put_side_by_side(write):
    signal = read_sequence(
        write("frame,face_id,x_0\n1,0,1.5\n1,1,7.5\n2,0,2.5\n3,0,3.5\n3,1,9.5\n")
    )
    assert list(signal) == ["face0_x_0", "face1_x_0"]
    np.testing.assert_array_equal(signal, [[1.5, 7.5], [2.5, NAN], [3.5, 9.5]])


@pytest.mark.parametrize("who", ["id", "landmark", "particle", "track_id"])
def test_rows_of_individuals_are_never_taken_for_frames(write, who):
    rows = "0,7,1.5\n0,8,2.5\n1,7,3.5\n1,8,4.5\n"
    signal = read_sequence(write(f"frame,{who},x\n{rows}"))
    assert signal.to_dict("list") == {"7_x": [1.5, 3.5], "8_x": [2.5, 4.5]}
    with pytest.warns(UserWarning, match="'frame' repeats at line 3"):
        read_sequence(write(f"frame,which,x\n{rows}"))


def test_subjects_one_after_another_are_not_put_side_by_side(write):
    with pytest.warns(UserWarning, match="'time' goes back at line 4"):
        assert len(read_sequence(write("id,time,x\n7,0,1.5\n7,1,2\n8,0,3\n8,1,4\n"))) == 4
    assert len(read_sequence(write("id,time,x\n7,0,1.5\n7,0,2\n8,1,3\n8,1,4\n"))) == 4


@pytest.mark.parametrize(
    ("name", "is_signal"), [("Czas", False), ("時間", False), ("", False), ("cart_x", True)]
)
def test_an_even_rise_in_the_first_column_is_a_time_in_any_language(write, name, is_signal):
    text = pd.DataFrame(VALUES, pd.Index(TIMES, name=name), list("abc")).to_csv()
    signal = read_sequence(write(text, encoding="shift_jis"), encoding="shift_jis")
    assert list(signal) == [name] * is_signal + list("abc")


def test_the_names_of_markers_join_their_axes(write):
    text = "Trajectories\n100\n,hip,,knee,,\nFrame,X,Y,X,Y\n,mm,mm,mm,mm\n1,1,2,3,4\n2,5,6,7,8\n"
    assert list(read_sequence(write(text))) == ["hip_X", "hip_Y", "knee_X", "knee_Y"]


@pytest.mark.parametrize(
    ("header", "points"),
    [
        ("bodyparts,nose,nose,nose,nose_tip,nose_tip,nose_tip", ["nose", "nose_tip"]),
        ("bodyparts,1,1,1,c,c,c", ["1", "c"]),
        ("individuals,m,m,m,f,f,f\nbodyparts,ear,ear,ear,ear,ear,ear", ["m_ear", "f_ear"]),
    ],
)
def test_deeplabcut_points_are_judged_one_by_one(write, header, points):
    path = write(
        f"scorer{',DLC' * 6}\n{header}\ncoords{',x,y,likelihood' * 2}\n"
        "0,,,,3,4,0.9\n1,1,2,0.1,3,4,0.9\n2,1,2,0.9,3,4,0.5\n"
    )
    signal = read_sequence(path)
    assert list(signal) == [f"{point}_{axis}" for point in points for axis in "xy"]
    np.testing.assert_array_equal(signal, [[NAN, NAN, 3, 4], [NAN, NAN, 3, 4], [1, 2, NAN, NAN]])
    assert read_sequence(path, min_confidence=0).iloc[1:].notna().all(axis=None)

    backwards = "\n".join(",".join(line.split(",")[::-1]) for line in path.read_text().split("\n"))
    assert read_sequence(write(backwards)).iloc[:, ::-1].equals(signal)


def test_a_column_called_coords_is_not_always_deeplabcuts(write):
    assert list(read_sequence(write("x,coords\n1.5,2\n0.5,7\n2.5,1\n"))) == ["x", "coords"]


def test_a_flag_judges_only_the_columns_that_it_names(write):
    signal = read_sequence(write("ear_l,mouth,ear_valid\n1.5,2,True\n3,4,False\n"))
    np.testing.assert_array_equal(signal, [[1.5, 2], [NAN, 4]])


def test_columns_are_chosen_by_name_or_pattern(write):
    path = write("time,x_1,y_1,x [m],state,junk\n0,1,2,3,4,1\n1,5,6,7,8,oops\n2,1,1,1,1,2\n")
    assert list(read_sequence(path, ["y_1", "x_*"])) == ["y_1", "x_1"]
    assert list(read_sequence(path, ["x [m]", "STATE"])) == ["x [m]", "state"]
    with pytest.raises(ValueError, match="no column 'z'.*'x_1'"):
        read_sequence(path, "z")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["007", "7", "NA"], ["007", "7", "NA"]), (["1", "2.0", "-1"], [1, 2, -1])],
)
def test_labels_are_asked_for_by_name_and_stay_what_they_are(write, cells, expected):
    path = write("a,doing\n" + "".join(f"{k}.5,{cell}\n" for k, cell in enumerate(cells)))
    signal, labels = read_sequence(path, label="doing")
    assert list(signal) == ["a"]
    assert labels.tolist() == expected


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("time_ms", ["0", "20", "40"], 50),
        ("timestamp", ["100", "133", "166"], None),
        ("time", ["0:00:01.0", "0:00:01.5", "0:00:02.0"], 2),
        ("date", ["2024-03-01 10:00:00", "2024-03-01 10:00:02", "2024-03-01 10:00:04"], 0.5),
    ],
)
def test_the_frame_rate_follows_from_the_times(write, name, times, rate):
    signal = read_sequence(write(f"{name},a\n" + "".join(f"{time},1.5\n" for time in times)))
    assert list(signal) == ["a"]
    assert frame_rate(signal.index) == rate


def test_a_workbook_gives_its_sheet_of_numbers(tmp_path):
    table = pd.DataFrame(VALUES, pd.Index(TIMES, name="time"), ["a", "b", "c"])
    with pd.ExcelWriter(tmp_path / "one.xlsx") as book:
        pd.DataFrame({"Read me": ["version 2"]}).to_excel(book, sheet_name="notes", index=False)
        table.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_sequence(tmp_path / "one.xlsx"), table)

    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        table.to_excel(book, sheet_name="left")
        (-table).to_excel(book, sheet_name="right")
    with pytest.raises(ValueError, match="several sheets.*'left', 'right'"):
        read_sequence(tmp_path / "two.xlsx")
    pd.testing.assert_frame_equal(read_sequence(tmp_path / "two.xlsx", part="right"), -table)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize(
    "variables",
    [
        {"data": VALUES},
        {"data": VALUES.T, "fs": 25},
        {"a": VALUES[:, 0], "b": VALUES[:, 1], "c": VALUES[:, 2]},
        {"data": VALUES, "channels": np.array(["a", "bb", "c"])},
    ],
)
def test_array_files_give_the_signal_with_its_times_and_labels(tmp_path, suffix, variables):
    path, variables = tmp_path / f"x{suffix}", variables | {"t": TIMES, "labels": np.arange(24) % 2}
    savemat(path, variables) if suffix == ".mat" else np.savez(path, **variables)
    signal, labels = read_sequence(path, label="labels")
    np.testing.assert_array_equal(signal, VALUES)
    np.testing.assert_array_equal(signal.index, TIMES)
    assert labels.tolist() == [0, 1] * 12


def test_npy_files_of_one_two_and_three_axes(tmp_path):
    def read(array, **options):
        np.save(tmp_path / "x.npy", array)
        return read_sequence(tmp_path / "x.npy", **options)

    np.testing.assert_array_equal(read(VALUES[:, 0]), VALUES[:, :1])
    np.testing.assert_array_equal(read(VALUES.T.astype(">f8"), transposed=True), VALUES)
    assert list(read(VALUES.reshape(-1, 2, 2))) == ["x_0", "y_0", "x_1", "y_1"]
    with pytest.raises(ValueError, match="set `transposed`"):
        read(np.ones((3, 500)))
    with pytest.raises(ValueError, match="not a NumPy file of numbers"):
        read(np.array([{}], dtype=object))


def test_several_matrices_need_a_choice(tmp_path):
    savemat(tmp_path / "x.mat", {"trial": {"left": VALUES, "right": -VALUES}})
    with pytest.raises(ValueError, match="several matrices.*trial.left"):
        read_sequence(tmp_path / "x.mat")
    np.testing.assert_array_equal(read_sequence(tmp_path / "x.mat", part="trial.right"), -VALUES)


@pytest.mark.parametrize("name", ["x.xlsx", "x.npy", "x.npz", "x.mat"])
def test_a_damaged_binary_file_is_named(write, name):
    with pytest.raises(ValueError, match=f"{name}: it is damaged"):
        read_sequence(write("not what its name says", name))


def test_files_past_the_limits_are_refused(write, monkeypatch):
    with pytest.raises(ValueError, match="more than 20,000 columns"):
        read_sequence(write("1.5," * 20_001))
    monkeypatch.setattr(source, "MOST_BYTES", 10)
    with pytest.raises(ValueError, match="past the limit"):
        read_sequence(write(ROWS))


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_leave_no_trace_in_cells_or_blank_rows(write, ending):
    text = 'time,a,state\n0,1.5,"sit\nup"\n,,\n\n1,NA,sit up\n2,3,\n'.replace("\n", ending)
    signal, labels = read_sequence(write(text), label="state")
    np.testing.assert_array_equal(signal["a"], [1.5, np.nan, 3])
    assert labels.fillna("none").tolist() == ["sit up", "sit up", "none"]
