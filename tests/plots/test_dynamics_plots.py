import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose

from statecut import DynamicsClustering, LinearSystem
from statecut.datasets.simulated_motion import settling_systems
from statecut.plots.automaton import plot_automaton, plot_durations
from statecut.plots.hierarchy import plot_dendrogram, plot_errors
from statecut.plots.intervals import plot_typical_intervals
from statecut.plots.names import short_names
from statecut.plots.segmentation import plot_labels, plot_segmentation
from statecut.plots.style import MUTED, system_colour, system_colours
from statecut.plots.systems import plot_eigenvalues, plot_phase_portrait, plot_shapes

SERIES, LABELS, SYSTEMS, _ = settling_systems(random_state=0)
BAD_MATHS = r"$\nonsense{$"


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close(figure)


def test_a_window_shows_its_own_frames_and_labels(ax):
    plot_segmentation(SERIES, LABELS, window=(20, 50), frame_rate=10, ax=ax)
    line = ax.collections[0].get_segments()[1]
    assert_allclose(line, np.column_stack([np.arange(20, 50) / 10, SERIES[20:50, 1]]))
    assert_allclose(ax.images[1].get_array()[0, :, :3], system_colours(LABELS[20:50]))


@pytest.mark.parametrize(("name", "unit"), [("time", 1), ("time (ms)", 1000), ("frame", 10)])
def test_an_event_after_a_break_is_drawn_at_the_files_own_time(ax, name, unit):
    times = np.r_[0:100, 1400:1500] / 10
    signal = pd.DataFrame({"x": 1.0 * (times == 147.7)}, pd.Index(times * unit, name=name))
    signal.attrs["breaks"] = [140 * unit]
    plot_segmentation(signal, 1 * (times >= 147.7), frame_rate=10, ax=ax)
    line = ax.collections[0].get_segments()[0]
    assert line[line[:, 1].argmax(), 0] == pytest.approx(147.7)
    assert all(tick <= 10 or tick >= 140 for tick in ax.get_xticks())
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3] / 255
    for time, label in [(5, 0), (147.4, 0), (148, 1)]:
        column, row = ax.get_xaxis_transform().transform((time, 0.98)).astype(int)
        assert_allclose(pixels[-row, column], system_colour(label), atol=0.01)


def test_a_line_parts_trials_that_are_drawn_end_to_end(ax):
    signal = pd.DataFrame({"x": np.zeros(200)}, pd.Index(np.r_[0:100, 0:100], name="frame"))
    signal.attrs["breaks"] = [0]
    plot_segmentation(signal, np.zeros(200, int), ax=ax)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())
    (join, row), (inside, _) = ax.get_xaxis_transform().transform([(99.5, 0.8), (50, 0.8)])
    assert (pixels[-int(row), int(join)] != pixels[-int(row), int(inside)]).any()
    assert ax.get_xlabel() == "row"


def test_a_quiet_behaviour_is_shown_on_its_own_channel_and_scale_within_its_own_file():
    wave, labels = np.sin(np.arange(100.0)), [np.repeat([0, 1], 50), np.repeat([1, 0], 50)]
    files = [
        pd.DataFrame({"arm": 1e-3 * wave * own, "leg": 99 * wave * (1 - own)}) for own in labels
    ]
    quiet = plot_typical_intervals(files, labels).axes[1]
    assert quiet.get_yticklabels()[0].get_text().startswith("arm\nvarying")
    assert np.ptp(quiet.lines[0].get_ydata()) > 0.6
    assert {len(line.get_xdata()) for line in quiet.lines} == {50 + 12}  # context on one side only
    plt.close(quiet.figure)


def test_long_names_keep_what_tells_them_apart():
    names = [f"2024_cohort_three/open_field_{n}DLC_resnet50_shuffle1_1030000.csv" for n in (7, 12)]
    assert short_names(names) == ["…7DLC…", "…12DLC…"]


def test_a_long_recording_is_thinned_and_keeps_its_spike(ax):
    signal = np.zeros(500_000)
    signal[123_457], signal[:1000] = 9, np.nan
    plot_segmentation(signal, np.arange(500_000) // 1000 % 3, ax=ax)
    line = ax.collections[0].get_paths()[0].vertices
    assert len(line) <= 4000 and np.nanmax(line[:, 1]) == 9


def test_labels_must_match_the_frames(ax):
    with pytest.raises(ValueError, match="100 frames need as many labels"):
        plot_segmentation(SERIES, LABELS[1:], ax=ax)


def test_names_stay_text(ax):
    names = [BAD_MATHS, "_b", "c"]
    plot_segmentation(
        pd.DataFrame(SERIES, columns=names[:2]), LABELS, stacked=True, names=names, ax=ax
    )
    assert ax.get_yticklabels()[0].get_text() == r"\$\nonsense{\$"
    assert len(ax.get_legend().get_texts()) == 3
    for other in (
        plot_labels({BAD_MATHS: LABELS}),
        plot_durations(LABELS, names=names),
        plot_automaton(np.ones((3, 3)), names=names),
    ):
        other.figure.canvas.draw()
        plt.close(other.figure)


@pytest.mark.parametrize("cut", [1, 3, 6])
def test_the_dendrogram_has_the_colours_of_the_labels(ax, cut):
    model = DynamicsClustering("paper").fit(SERIES)
    plot_dendrogram(model.linkage_, cut, ax=ax)
    branches = ax.collections[0]
    floor = ax.get_ylim()[0]
    leaf_colours = [
        tuple(colour[:3])
        for line, colour in zip(branches.get_segments(), branches.get_colors(), strict=True)
        if line[0, 1] == floor
    ]
    leaves = model.labels_at(len(model.errors_))
    leaf_labels = model.labels_at(cut)[np.unique(leaves, return_index=True)[1]]
    assert sorted(leaf_colours) == sorted(map(system_colour, leaf_labels))
    assert (to_rgb(MUTED) in {tuple(colour[:3]) for colour in branches.get_colors()}) == (cut > 2)


def test_a_dendrogram_of_one_interval(ax):
    assert plot_dendrogram(np.empty((0, 4)), 1, ax=ax).get_xlabel() == "initial systems (1)"


def test_a_cut_needs_that_many_systems(ax):
    with pytest.raises(ValueError, match="2 systems cannot be cut into 3"):
        plot_dendrogram(np.array([[0, 1, 1.0, 2]]), 3, ax=ax)


def test_candidates_are_ringed(ax):
    plot_errors({1: 5.0, 2: 3.0, 3: 1.0}, [3], ax=ax)
    assert_allclose(ax.collections[0].get_offsets(), [[3, 1]])


def test_eigenvalues_outside_the_circle_stay_in_view(ax):
    plot_eigenvalues([LinearSystem([[0, -2], [2, 0]])], SYSTEMS, ax=ax)
    assert_allclose(ax.collections[0].get_offsets(), [[0, 2], [0, -2]], atol=1e-12)
    assert ax.get_ylim()[1] > 2


def test_free_runs_end_at_the_rest_point(ax):
    plot_phase_portrait(SYSTEMS[0], SERIES, ax=ax)
    assert_allclose([line.get_xydata()[-1] for line in ax.lines[1:]], [SYSTEMS[0].rest_point] * 9)


def test_the_mean_outline_is_closed(ax):
    plot_shapes([[0, 0, 2, 0, 1, 1], [0, 0, 2, 0, 1, 3], [9] * 6], [0, 0, 1], 0, ax=ax)
    assert_allclose(ax.lines[-1].get_xydata(), [[0, 0], [2, 0], [1, 2], [0, 0]])


def test_the_automaton_shows_where_intervals_lead(ax):
    plot_automaton([[90, 3, 1], [1, 50, 0], [0, 0, 7]], ax=ax)
    assert [text.get_text() for text in ax.texts[:3]] == ["0.75", "0.25", "1.00"]
    assert len(ax.patches) == 3


def test_durations_do_not_run_across_sequences(ax):
    plot_durations([np.array([0, 0, 1, 0]), np.array([0, 0, 0, -1])], ax=ax)
    assert list(ax.collections[0].get_offsets()[:, 0]) == [2, 1, 3]
