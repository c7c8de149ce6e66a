from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from statecut import read_labels, read_sequence
from statecut.datasets.cell_tables import read_cells
from statecut.datasets.file_names import match_names
from statecut.datasets.recordings import find_recordings, read_recordings

FRAMES = pd.RangeIndex(10, name="frame")
TIMES = pd.Index(np.arange(10) / 10, name="time")
EXPECTED = "-aaa--bb--"
BORIS_7 = (
    "Observation id,one,,,,\n,,,,,\nTime offset (s),0.0,,,,\nvariable,value,,,,\n"
    "Time,Media file path,FPS,Subject,Behavior,Status\n"
    "0.1,m.avi,10.0,f,a,START\n0.4,m.avi,10.0,f,a,STOP\n0.6,m.avi,10.0,m,b,START\n"
    "0.8,m.avi,10.0,m,b,STOP\n"
)
BORIS_8 = (
    "Observation id\tFPS\tSubject\tBehavior\tBehavior type\tTime\tImage index\n"
    "one\t10\tf\ta\tSTART\t0.1\tNA\none\t10\tf\ta\tSTOP\t0.4\tNA\n"
    "one\t10\tm\tb\tSTART\t0.6\tNA\none\t10\tm\tb\tSTOP\t0.8\tNA\n"
)
AGGREGATED = (
    "Observation id,FPS (frame/s),Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s)\n"
    "one,10.000;10.000,f,a,STATE,0.1,0.4,0.3\none,10.000;10.000,m,b,STATE,0.6,0.8,0.2\n"
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def read(text, index=FRAMES, **options):
    put("labels.csv", text)
    labels = read_labels("labels.csv", index, **options)
    assert labels.index.equals(getattr(index, "index", index))
    return "".join(map(str, labels.fillna("-")))


@pytest.mark.parametrize("index", [FRAMES, TIMES])
@pytest.mark.parametrize(
    "text",
    [
        BORIS_7,
        BORIS_8,
        AGGREGATED,
        "start,end,name\n0.1,0.4,a\n0.6,0.8,b\n",
        "Session 3\n\nBehaviour;Onset (ms);Offset (ms)\nb;600;800\na;100;400\n",
        "Start;End;What\n0,1;0,4;a\n0,6;0,8;b\n",
        "start,end,name\ns,s,\n0.1,0.4,a\n# a pause\n0.6,0.8,b\nTotal,,\n",
        "start_frame,end_frame,label\n1,3,a\n6,7,b\n",
        "start_frame,stop_frame,label\n1,2,a\n2,4,a\n6,8,b\n",
        "onset\tduration\ttrial_type\n0.1\t0.3\ta\n0.6\t0.2\tb\n",
        "from,to,label\n00:00.1,00:00.4,a\n0:00:00.6,0:00:00.8,b\n",
        "0.100000\t0.400000\ta\n0.600000\t0.800000\tb\n",
        "Mouse 3\t\t\n0.1\t0.4\ta\n0.6\t0.8\tb\n",
        "# Scored: 2024-02-20\n# By: AB\n0.1\t0.4\ta\n0.6\t0.8\tb\n",
        "frame,a,b,Notes\n1,1,0,\n2,1,0,unsure\n3,1,0,\n6,0,1,\n7,0,1,\n",
        "frame,animal,a,b\n1,f,1,0\n2,f,1,0\n3,f,1,0\n6,f,0,1\n7,f,0,1\n",
        "frame,label\n1,a\n2,a\n3,a\n6,b\n7,b\n",
        "time,behaviour\n0.1,a\n0.4,\n0.6,b\n0.8,\n",
        "time,a,b\n"
        + "".join(f"0.{k},{int(c == 'a')},{int(c == 'b')}\n" for k, c in enumerate(EXPECTED)),
        "x,label\n" + "".join(f"1.5,{c.strip('-')}\n" for c in EXPECTED),
        "label\n" + "".join(f"{c.strip('-')}\n" for c in EXPECTED),
    ],
)
def test_every_layout_gives_the_same_labels(text, index):
    assert read(text, index, frame_rate=10) == EXPECTED


def test_the_frame_rate_comes_from_boris_the_times_or_the_recording():
    seconds, frames = (
        "start,end,name\n0.1,0.4,a\n0.6,0.8,b\n",
        "first frame,last frame,name\n1,3,a\n6,7,b\n",
    )
    signal = pd.DataFrame(index=FRAMES)
    signal.attrs["frame_rate"] = 10
    assert read(BORIS_7) == read(seconds, signal) == read(frames, TIMES) == EXPECTED
    with pytest.raises(ValueError, match="in seconds, and the recording is in frames.*frame_rate"):
        read(seconds)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(10) * 100.0, name="time_ms"),
        pd.date_range("2024", periods=10, freq="100ms"),
        TIMES + 1.7e9,
    ],
)
def test_other_clocks(index):
    assert read(BORIS_7, index) == EXPECTED


def test_whole_numbers_are_in_the_indexs_unit_unless_told():
    text = "start,end,name\n0,2,a\n2,3,b\n"
    assert read(text) == "aab-------"
    assert read(text, unit="seconds", frame_rate=2) == read(text, 5 * TIMES) == "aaaabb----"


def test_overlaps_instants_subjects_and_background():
    text = BORIS_7.replace("0.6,", "0.3,") + "0.93,m.avi,10,f,c,POINT\n0.2,m.avi,10,f,c,POINT\n"
    assert read(text) == "-aaa+bbbbb-c"
    assert read(text, subject="m", background="o") == "ooobbbbboo"


def test_a_label_a_row_needs_the_recordings_length():
    assert read("\n".join("0011223344")) == "0011223344"
    assert read_labels("labels.csv", FRAMES).dtype == np.int64
    assert read("\n".join("aabbccddee"), FRAMES[4:]) == "ccddee"
    with pytest.raises(ValueError, match="has 3 labels, but the recording has 10 frames"):
        read("a\nb\nc\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BORIS_7.replace("b,STOP", "b,POINT"), "line 8 starts 'b', which never stops"),
        (BORIS_7.replace("a,START", "a,POINT"), "line 7 stops 'a', which has not started"),
        ("start,end,name\n1,3,a\n7,5,b\n", "line 3 ends before it starts"),
        ("start,end,name\n1,3,a\n5,,b\n", "line 3, column 'end'"),
        ("start,end,name\n100,300,a\n", "Check `unit`"),
        (AGGREGATED.replace("one", "two", 1), r"several recordings.*\['two', 'one'\]"),
        ("0.1\t0.4\t\n0.6\t0.8\t\n", "times, but no names"),
        ("start,end,name\nabout,3,a\n5,7,b\n6,8,c\n", "line 2, column 'start'"),
        ("onset,duration\n1,2\n6,1\n", "intervals, but no column `name`"),
        ("x,y\n1.5,2\n", "needs `start`, `end` and `name`"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(ValueError, match=f"labels.csv: .*{message}"):
        read(text)


def test_a_name_is_one_however_it_was_typed():
    assert read("start,end,name\n0,1,éa\n1,2,E\u0301a\n2,3,éa\n") == "éa" * 3 + "-" * 7


def test_a_workbook_of_intervals():
    pd.DataFrame({"start": [0.1, 0.6], "end": [0.4, 0.8], "name": ["a", "b"]}).to_excel("x.xlsx")
    assert "".join(read_labels("x.xlsx", TIMES, background="-")) == EXPECTED


def test_names_are_matched_by_whole_words_and_then_by_folder():
    names = ["m1DLC_resnet50_x.h5", "m10.csv", "m1_day2.csv", "a/r.csv", "b/r.csv"]
    others = ["M01 labels.xlsx", "m10_boris.tsv", "b/r.mp4", "a/r.mp4"]
    assert match_names(names, others) == dict(zip(names[:2] + names[:2:-1], others, strict=True))
    with pytest.raises(ValueError, match="could go with"):
        match_names(["m1.csv"], ["m1_ann.csv", "m1_ben.csv"])


SIGNAL = "time,x\n" + "".join(f"0.{k},{k * k % 7}.5\n" for k in range(10))


def test_each_recording_gets_its_own_label_file():
    for name in ("one", "two", "three"):
        put(f"{name}.csv", SIGNAL)
    put("one_labels.csv", BORIS_7)
    put("two_labels.csv", "start,end,name\n0.0,0.2,c\n")
    recordings = read_recordings(".", labels="*_labels.csv")
    assert list(recordings) == ["one.csv", "three.csv", "two.csv"]
    assert recordings["one.csv"].labels.tolist() == [c if c != "-" else "other" for c in EXPECTED]
    assert recordings["two.csv"].labels.dropna().tolist() == ["c", "c"]
    assert recordings["three.csv"].labels is None


def test_one_table_may_label_many_recordings_in_the_folders_of_groups():
    put("study/control/m1.csv", SIGNAL)
    put("study/treated/m2.csv", SIGNAL)
    put("study/bouts.csv", "video,start,end,name\nm2.mp4,0.0,0.1,b\nm1.mp4,0.0,0.2,a\n")
    recordings = read_recordings("study", labels="study/bouts.csv")
    found = {name: "".join(one.labels.dropna()) for name, one in recordings.items()}
    assert found == {"control/m1.csv": "aa", "treated/m2.csv": "b"}
    put("stray.csv", "start,end,name\n0.0,0.2,c\n")
    with pytest.raises(ValueError, match="No label file, such as stray.csv"), pytest.warns():
        read_recordings("study/*/*.csv", labels="stray.csv")


def test_a_folder_gives_each_video_once():
    for name in ("m1DLC.h5", "m1DLC.csv", "m2DLC.h5", "m2DLC_filtered.h5", "m3.csv.gz"):
        put(name, "")
    with pytest.warns(UserWarning, match="other forms of a recording"):
        assert list(find_recordings(".")) == ["m1DLC.csv", "m2DLC_filtered.h5", "m3.csv.gz"]
    with pytest.raises(FileNotFoundError, match="which is .*nothing"):
        find_recordings("nothing")


def test_cells_stay_text():
    put("groups.csv", 'Cohort 2,,\nfile,animal,group\n"a, b.csv",007,NA\n,,\nc.csv,8\n')
    assert read_cells(Path("groups.csv"), all, None).to_numpy().tolist() == [
        ["a, b.csv", "007", "NA"],
        ["c.csv", "8", ""],
    ]


@pytest.mark.parametrize("header", ["ï»¿x,y", '"ï»¿x","y"'])
def test_a_byte_order_mark_that_was_saved_as_letters_is_no_part_of_a_name(header):
    put("a.csv", "x,y\n1.5,2\n2.5,1\n")
    Path("b.csv").write_text(f"{header}\n1.5,2\n2.5,1\n", encoding="utf-8")
    assert [list(one.signal) for one in read_recordings(".").values()] == [["x", "y"]] * 2


def test_a_file_that_lacks_a_channel_tells_what_it_has():
    put("a.csv", "x,y,z\n1.5,2,1\n2.5,1,0\n")
    put("b.csv", "x,Y,z\n1.5,2,up\n2.5,1,up\n")
    with pytest.raises(ValueError, match=r"b.csv .*\['y', 'z'].*'z': 'text'.*\['x', 'Y']"):
        read_recordings(".", channels=["x", "y", "z"])


@pytest.mark.parametrize("suffix", ["npy", "csv"])
def test_an_empty_column_with_no_name_does_not_shift_the_others(suffix):
    values = np.random.default_rng(0).normal(size=(20, 4))
    tables = {f"{k}.{suffix}": np.where(np.arange(4) == k, np.nan, values) for k in (1, 2, 3)}
    for name, table in tables.items():
        if suffix == "npy":
            np.save(name, table)
        else:
            np.savetxt(name, np.column_stack([np.arange(20) / 10, table]), delimiter=",")
    for channels in (None, list("0123")):
        for name, recording in read_recordings(".", channels).items():
            np.testing.assert_allclose(recording.signal[[0, 1, 2, 3]], tables[name])
            assert recording.left_out.keys().isdisjoint("0123")
    put("margin.txt", ",1.5,2\n,2.5,1\n")
    assert list(read_sequence("margin.txt")) == [0, 1]


def test_a_subject_is_not_taken_from_another_recording():
    text = "file,subject,start,end,name\nm1,f,1,3,a\nm2,m,6,7,b\n"
    with pytest.raises(ValueError, match=r"no subject 'm', only \['f']"):
        read(text, recording="m1", subject="m")


def test_a_recording_that_is_named_once_has_the_rows_below():
    text = "file,start,end,name\nm1,1,3,a\n,6,7,b\nm2,0,9,c\n"
    assert read(text, recording="m1") == EXPECTED


def test_each_subject_has_its_own_rows_and_changes():
    rows = "frame,subject,label\n0,f,a\n0,m,b\n1,f,a\n1,m,a\n"
    assert read(rows, FRAMES[:3]) == "a+ba-"
    changes = "start,subject,label\n0,f,a\n1,m,b\n2,f,c\n"
    assert read(changes, FRAMES[:3]) == "aa+bb+c"


def test_the_sheet_of_annotations_is_found_beside_notes():
    with pd.ExcelWriter("x.xlsx") as book:
        pd.DataFrame({"Scored": ["2024-03-05"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame({"from": [1, 6], "to": [3, 7], "name": ["a", "b"]}).to_excel(book, index=False)
    assert "".join(read_labels("x.xlsx", FRAMES, background="-")) == EXPECTED
