import numpy as np
import pytest
from matplotlib.figure import Figure

from statecut import LatticeHMM
from statecut.plots import lattices as plots
from statecut.plots.warps import plot_warp

MEANS = np.array([[0.0, 4, 8], [6, 1, 5]])
MODEL = LatticeHMM.from_parameters((2, 3), MEANS, 0.1)
IMAGE = MEANS.repeat([2, 5], axis=0).repeat([1, 3, 2], axis=1)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_the_grid_is_drawn_where_the_states_change(ax):
    assert plots.plot_alignment(IMAGE, MODEL.align(IMAGE), ax, r"$\bad{") is ax
    across, down = ([line.tolist() for line in own.get_segments()] for own in ax.collections)
    assert across == [[[0, 2], [6, 2]]]
    assert down == [[[1, 0], [1, 7]], [[4, 0], [4, 7]]]
    ax.figure.draw_without_rendering()


def test_boxes_are_drawn_with_columns_across(ax):
    plots.plot_box(IMAGE, MODEL.align(IMAGE), ax, truth=[[1, 3], [2, 6]])
    assert [box.get_bbox().bounds for box in ax.patches] == [(0, 0, 6, 7), (2, 1, 4, 2)]


@pytest.mark.parametrize(
    "states, channels, shown",
    [
        ((2, 3), (), (2, 3)),
        ((2, 3), (3,), (2, 3, 3)),
        ((2, 3), (8,), (2, 3)),
        ((4, 2, 3), (), (2, 3)),
    ],
)
def test_means_of_any_model_become_a_picture(ax, states, channels, shown):
    means = np.random.default_rng(0).normal(size=states + channels)
    plots.plot_means(LatticeHMM.from_parameters(states, means, 1.0), ax)
    assert ax.images[0].get_array().shape == shown


def test_the_posterior_has_states_upwards(ax):
    plots.plot_posterior(MODEL.align(IMAGE), 1, ax)
    np.testing.assert_allclose(ax.images[0].get_array(), np.eye(3).repeat([1, 3, 2], 1), atol=1e-3)


def test_bounds_mark_each_fall_in_temperature(ax):
    model = LatticeHMM((2, 3)).fit(MODEL.sample(5, random_state=0))
    curve, marks, _ = plots.plot_bounds({"DAEM": model}, ax).lines
    np.testing.assert_allclose(curve.get_ydata() * 1000, model.history_.bound)
    assert len(marks.get_xdata()) == len(set(model.history_.beta)) - 1 > 0


def test_a_warp_that_moves_nothing_runs_through_the_centres_of_the_cells():
    ax = plot_warp(np.zeros((8, 12)), np.zeros((2, 4, 4)))
    points = np.concatenate(ax.collections[0].get_segments())
    left, right, bottom, top = ax.images[0].get_extent()
    assert points.mean(axis=0).tolist() == [(left + right) / 2, (bottom + top) / 2]
