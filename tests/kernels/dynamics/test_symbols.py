import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reference import behaviours as plain
from statecut.kernels.dynamics import symbols


def gappy(seed, channels, frames=41):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(frames, channels)).astype(np.float32)
    values[rng.random(values.shape) < 0.2] = np.nan
    values[20:28] = np.nan
    return values


@pytest.mark.parametrize("channels", [1, 3, 11])
def test_windows_and_their_leaves(channels):
    frames, starts = gappy(channels, channels), np.arange(38)
    assert_allclose(symbols.halved(frames), plain.halved(frames), atol=1e-6)
    for view in range(3):
        seen, sizes = symbols.windows(frames, starts, 4, view, 0.1)
        expected = [plain.window(frames, start, 4, view, 0.1) for start in starts]
        assert_allclose(seen, [window for window, _ in expected], atol=1e-5)
        assert_allclose(sizes, [size for _, size in expected], atol=1e-5)
        tree = np.random.default_rng(0).normal(size=(17, seen.shape[1], 16)).astype(np.float32)
        assert_array_equal(symbols.leaves(seen, tree), [plain.leaf(own, tree) for own in seen])


def test_a_tree_parts_far_clusters_and_nothing_under_its_resolution():
    rng = np.random.default_rng(0)
    clusters = rng.integers(0, 3, 300)
    seen = (5 * np.eye(3)[clusters] + 0.1 * rng.normal(size=(300, 3))).astype(np.float32)
    fine, coarse = (symbols.leaves(seen, symbols.grow_tree(seen, least)) for least in (0.0, 1.0))
    assert len(set(fine)) > 40 and len(set(zip(fine, clusters, strict=True))) == len(set(fine))
    assert len(set(coarse)) == len(set(zip(coarse, clusters, strict=True))) == 3


def test_counting_runs_and_its_transpose():
    rng = np.random.default_rng(0)
    stream, rows = rng.integers(-1, 3, 60).astype(np.int16), rng.integers(-1, 4, 60)
    counts, scores = np.zeros((4, 257), np.float32), np.zeros((60, 2), np.float32)
    table = rng.normal(size=(257, 2)).astype(np.float32)
    symbols.count_runs(stream, rows, counts)
    symbols.add_scores(stream, table, scores)
    assert_array_equal(counts, plain.run_counts(stream, rows, 4))
    assert_allclose(scores, plain.run_counts(stream, range(60), 60) @ table, atol=1e-6)


def test_window_means():
    frames, middles, reaches = gappy(0, 3), np.array([0, 1, 9, 23, 24, 40]), np.array([1, 5])
    expected = [plain.window_means(frames, middle, reaches) for middle in middles]
    assert_allclose(symbols.window_means(frames, middles, reaches), expected, atol=1e-5)
