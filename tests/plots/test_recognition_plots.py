import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from statecut.plots.recognition import (
    plot_error_curves,
    plot_mistakes,
    plot_ranks,
    plot_rates,
    plot_roc,
)

HOSTILE = r"$\oops$"
RATES = pd.DataFrame(
    [[0.9, 0.8, 0.95], [0.6, 0.5, 0.7]],
    pd.MultiIndex.from_product([[1, 2], [HOSTILE]], names=["condition", "recogniser"]),
    ["rate", "low", "high"],
)


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()  # names that were read as mathematics fail here
    plt.close(figure)


def test_bars_show_errors_and_their_intervals(ax):
    plot_rates(RATES, ax, errors=True)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [0.1, 0.4])
    np.testing.assert_allclose(ax.collections[0].get_segments()[0][:, 0], [0.05, 0.2])


def test_error_curves(ax):
    plot_error_curves(RATES, "jitter", ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[1, 0.1], [2, 0.4]])


def test_roc_marks_the_equal_error(ax):
    plot_roc({HOSTILE: ([0.5, 5, 6, 7], [-2, -1, 0, 1])}, ax)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[0.25, 0.75]])


def test_ranks(ax):
    plot_ranks({HOSTILE: np.array([[2, 1], [2, 1]])}, [0, 1], ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[1, 0.5], [2, 1]])


@pytest.mark.parametrize(("predicted", "tiles"), [([HOSTILE, "b"], 0), (["b", "b"], 3)])
def test_mistakes(ax, predicted, tiles):
    images, labels = [np.eye(9), np.ones((5, 7, 3))], [HOSTILE, "b"]
    plot_mistakes((images, labels, images, labels), predicted, ax)
    assert len(ax.images) == tiles
