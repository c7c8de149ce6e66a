"""Clocks and counters are no channels, and what they skip is missing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statecut import read_sequence
from statecut.datasets.sequence_files import parts
from statecut.datasets.sequence_files.clocks import skipped_frames
from statecut.datasets.sequence_files.times import seconds

FRAMES = np.arange(600)
VALUES = np.random.default_rng(0).normal(size=(600, 2)).round(4)
KEPT = np.r_[True, np.random.default_rng(1).random(598) > 0.1, True]
CLOCKS = {
    "frame": FRAMES + 7,
    "time": (FRAMES / 120).round(3),
    "Czas": (FRAMES / 120).round(3),
    "timestamp": 1_700_000_000_000 + (FRAMES * 1000 / 30).round(),
    "t": FRAMES / 30 + np.random.default_rng(2).normal(0, 0.002, 600),
    "PacketCounter": (FRAMES + 65_300) % 65_536,
    "Sample Index": FRAMES % 256,
    "SampleTimeFine": (FRAMES * 16_667 + 2**32 - 10**6) % 2**32,
    "count": FRAMES % 120 + 1,
    "Timestamp": pd.date_range("2024-01-02 23:59:50", periods=600, freq="40ms").strftime(
        "%d/%m/%Y %H:%M:%S.%f"
    ),
    "nSeq": FRAMES % 16,
    "date": pd.date_range("2024-03-01", periods=600, freq="40ms", tz="Europe/Paris"),
    "": FRAMES * 5,
}


def table(name, clock):
    return pd.DataFrame(VALUES, pd.Index(clock, name=name), ["a", "b"])


@pytest.mark.parametrize("name", CLOCKS)
def test_frames_with_no_row_are_missing(write, name):
    whole = table(name, CLOCKS[name])
    np.testing.assert_array_equal(read_sequence(write(whole.to_csv())), VALUES)
    kept = KEPT | (name == "nSeq") & np.isin(FRAMES % 16, (0, 15))
    signal = read_sequence(write(whole[kept].to_csv()))
    np.testing.assert_array_equal(signal, np.where(kept[:, None], VALUES, np.nan))
    assert signal.index.is_monotonic_increasing
    assert signal.index.is_unique


@settings(derandomize=True, deadline=None, max_examples=100)
@given(rate=st.floats(5, 240), lost=st.floats(0, 0.4), seed=st.integers(0, 999))
def test_times_in_milliseconds_show_just_the_frames_that_were_lost(rate, lost, seed):
    frames = FRAMES[np.random.default_rng(seed).random(600) >= lost]
    np.testing.assert_array_equal(skipped_frames((frames / rate).round(3)), np.diff(frames) - 1)


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("time", (FRAMES / 80).round(2)),
        ("time", (FRAMES / 60).round(2)),
        ("time", FRAMES // 100),
        ("time", FRAMES // 20 * 0.2 + FRAMES % 20 * 1e-4),  # in bursts
        ("time", (FRAMES + 0.9 * ~KEPT * (FRAMES % 3 == 0)) / 30),  # some are stamped late
        ("time", np.random.default_rng(3).exponential(size=600).cumsum()),
        ("frame", (FRAMES * 2.5).round()),
        ("Packet number", FRAMES + FRAMES // 8),  # every ninth is another kind of message
        ("Packet number", np.random.default_rng(4).integers(1, 3, 600).cumsum()),
    ],
)
def test_an_uneven_clock_invents_no_gaps(write, name, clock):
    np.testing.assert_array_equal(read_sequence(write(table(name, clock).to_csv())), VALUES)


@pytest.mark.parametrize(("name", "step"), [("frame", 1), ("time", 0.04)])
def test_a_long_break_parts_the_recording_and_costs_one_row(write, name, step):
    clock = (FRAMES + 10**9 * (FRAMES >= 200)) * step
    signal, labels = read_sequence(write(table(name, clock).assign(k=3).to_csv()), label="k")
    assert len(signal) == 601
    assert signal.attrs["breaks"] == [pytest.approx(clock[200])]
    assert labels.isna().tolist() == signal["a"].isna().tolist() == [k == 200 for k in range(601)]
    first, second = parts(signal)
    np.testing.assert_array_equal(first, VALUES[:200])
    np.testing.assert_array_equal(second, VALUES[200:])
    assert signal.attrs.get("frame_rate") == (None if name == "frame" else pytest.approx(25))


def test_a_few_rows_among_many_frame_numbers_take_little_memory(write):
    signal = read_sequence(write(table("frame", FRAMES // 3 * 250 + FRAMES % 3).to_csv()))
    assert [len(part) for part in parts(signal)] == [3] * 200


def test_frames_picked_at_random_are_not_closed_up(write):
    frames = np.sort(np.random.default_rng(0).choice(30_000, 600, replace=False))
    signal = read_sequence(write(table("frame", frames).to_csv()))
    assert len(signal) <= 5 * len(frames)
    assert all((np.diff(part.index) == 1).all() for part in parts(signal))
    np.testing.assert_array_equal(signal.loc[frames], VALUES)


def test_a_pause_shows_in_the_times_though_the_frames_count_on(write):
    text = table("frame", FRAMES).assign(time=FRAMES / 30 + 130 * (FRAMES >= 500)).to_csv()
    signal = read_sequence(write(text))
    assert signal.attrs["breaks"] == [pytest.approx(500 / 30 + 130)]


def test_a_counter_in_any_column_is_no_channel_but_a_sawtooth_is(write):
    extra = {"Zähler": FRAMES % 256, "POSITION_T": FRAMES / 2, "angle": FRAMES * 7 % 360}
    assert list(read_sequence(write(table("", FRAMES).assign(**extra).to_csv()))) == [
        "a",
        "b",
        "angle",
    ]


def test_the_rate_and_units_come_from_the_header(write):
    signal = read_sequence(write("// Update Rate: 100.0Hz\na (g),b\n1.5,2\n3,4\n"))
    assert signal.attrs == {"frame_rate": 100, "units": {"a (g)": "g"}}
    assert seconds(signal).tolist() == [0, 0.01]
    signal = read_sequence(write("time,a\nms,deg\n40,1.5\n60,2\n"))
    assert signal.attrs == {"frame_rate": 50, "units": {"a": "deg"}}
    assert seconds(signal).tolist() == [0.04, 0.06]
