import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from statecut.core.validation import check_count
from statecut.dynamics.sequences import as_sequences, centre_and_scale

X = np.arange(12.0).reshape(6, 2)
TABLE = pd.DataFrame(X, columns=["a", "b"])


def with_cell(value, dtype=float):
    array = X.astype(dtype)
    array[4, 1] = value
    return array


@pytest.mark.parametrize(
    "data",
    [
        X.astype(np.float32),
        X.astype(np.uint8),
        X.astype(object),
        X.tolist(),
        np.asfortranarray(X),
        np.broadcast_to(X, X.shape),
        TABLE,
        TABLE.convert_dtypes(),
    ],
)
def test_one_sequence_in_any_form(data):
    given = as_sequences(data)
    (array,) = given.arrays
    assert_array_equal(array, X)
    assert array.dtype == np.float64 and array.flags.c_contiguous and array.flags.writeable
    assert given.like_input(["only"]) == "only"


@pytest.mark.parametrize("data", [[X, X], (X, TABLE), np.stack([X, X]), [X.tolist(), X.tolist()]])
def test_several_sequences_in_any_form(data):
    given = as_sequences(data)
    assert_array_equal(given.arrays, [X, X])
    assert given.like_input([1, 2]) == [1, 2]


@pytest.mark.parametrize("data", [X[:, 0], list(X[:, 0]), TABLE["a"]])
def test_one_channel(data):
    assert_array_equal(as_sequences(data).arrays[0], X[:, :1])


def test_unequal_lengths_and_no_needless_copy():
    given = as_sequences([X[:1], X[:2], X])
    assert list(given.lengths) == [1, 2, 6]
    assert given.arrays[2] is X


def test_columns_are_matched_by_name():
    assert as_sequences(TABLE).names == ["a", "b"]
    assert as_sequences(pd.DataFrame(X)).names is None
    assert_array_equal(as_sequences([TABLE, TABLE[["b", "a"]]]).arrays[1], X)
    assert_array_equal(as_sequences(TABLE, names=["b", "a"]).arrays[0], X[:, ::-1])
    with pytest.raises(ValueError, match=r"lacks \['c'\] and it also has \['b'\]"):
        as_sequences(TABLE, names=["a", "c"])


@pytest.mark.parametrize(
    "data",
    [
        with_cell(np.nan),
        with_cell(None, object),
        np.ma.masked_equal(X.astype(int), 9),
        pd.DataFrame(with_cell(np.nan)).convert_dtypes(),
    ],
)
def test_missing_values_only_on_request(data):
    assert_array_equal(as_sequences(data, allow_missing=True).arrays[0], with_cell(np.nan))
    with pytest.raises(ValueError, match="missing value.*frame 4, channel 1"):
        as_sequences(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([X, with_cell(np.inf)], "Sequence 1 has an infinite value at frame 4, channel 1"),
        (with_cell("n/a", object), "text, 'n/a', at frame 4, channel 1"),
        ([[1, 2], [3, "x"]], "text, 'x', at frame 1, channel 1"),
        (TABLE.assign(who="me"), "text, 'me', at frame 0, channel 'who'"),
        (X + 1j, "complex"),
        (np.arange(3).astype("datetime64[ns]"), "datetime64"),
        ("tracks.csv", "read_sequence"),
        (None, "NoneType"),
        ([], "empty"),
        ([X, X[:0]], "Sequence 1 is empty"),
        ([[1, 2], [3]], "different lengths"),
        (np.zeros((2, 2, 2, 2)), r"shape \(2, 2, 2, 2\)"),
        ([X, X[:, :1]], "Sequence 1 has 1 channels, but sequence 0 has 2"),
        (np.zeros((3, 500)), "transposed"),
        (pd.DataFrame(np.zeros((500, 3)), index=np.arange(500) / 30).T, "transposed"),
        ([np.zeros((3, 500)), np.zeros((3, 400))], "transposed"),
        ([np.zeros((3, 100))] * 50, "transposed"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        as_sequences(data, allow_missing=True)


def test_many_named_channels_are_not_taken_for_frames():
    assert as_sequences(pd.DataFrame(np.zeros((3, 500))).add_prefix("x_")).n_channels == 500


def test_another_channel_count_than_the_model():
    with pytest.raises(ValueError, match="6 channels, but the model has 2. It is probably transp"):
        as_sequences(X.T, n_channels=2)


def test_a_constant_channel_is_not_magnified():
    centre, scale = centre_and_scale(np.column_stack([np.full(7, 0.1), 1e-9 * np.arange(7)]))
    assert centre[0] == 0.1
    assert scale == pytest.approx([1, 2e-9])


@pytest.mark.parametrize("value", [0, 1.5, True, "2", None])
def test_counts_are_whole_and_positive(value):
    with pytest.raises(ValueError, match="lags must be a whole number"):
        check_count("lags", value)
