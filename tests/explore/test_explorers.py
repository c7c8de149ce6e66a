from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from statecut import DynamicsClustering, HybridSystem
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import settling_systems, switching_rotations
from statecut.explore import explore_eigenvalues, explore_faces, explore_hierarchy
from statecut.plots.style import MUTED, system_colours

SERIES = settling_systems(300, random_state=0).sequence
BAD_MATHS = r"$\nonsense{$"


def captions(explorer):
    return [ax.get_title("left") for ax in explorer.figure.axes]


def settling(**options):
    return explore_hierarchy(DynamicsClustering("paper").fit(SERIES), **options)


@pytest.mark.parametrize(
    ("open_explorer", "moves"),
    [
        (explore_eigenvalues, {"modulus": 1.1, "angle": 180, "skew": 2, "noise": 0.1}),
        (
            lambda: explore_eigenvalues().set(kind="two real numbers"),
            {"first": 1, "second": -1.1, "kind": "a complex pair"},
        ),
        (
            lambda: settling().set(frames_shown=100),
            {"n_systems": 1, "frames_shown": 10, "centre": 0},
        ),
        (
            lambda: explore_faces(most_people=3),
            {"person": "person 2", "temperature": 1e4, "across": -16, "down": 9, "scale": 1.4},
        ),
    ],
    ids=["complex", "real", "hierarchy", "faces"],
)
def test_each_move_changes_the_picture_and_leaves_no_trace(open_explorer, moves):
    explorer = open_explorer()
    first = explorer.picture.value
    for name, value in moves.items():
        before = explorer.controls[name].value
        assert explorer.set(**{name: value}).picture.value != first, name
        assert explorer.set(**{name: before}).picture.value == first, name


def test_a_report_gets_the_present_picture():
    explorer = explore_eigenvalues().set(modulus=0.5)
    shown, _ = explorer._repr_mimebundle_()
    assert b64decode(shown["image/png"]) == explorer.picture.value
    assert "application/vnd.jupyter.widget-view+json" in shown


def test_an_unknown_control_or_choice_is_an_error():
    with pytest.raises(ValueError, match="no control 'radius', only.*modulus"):
        explore_eigenvalues().set(radius=1)
    with pytest.raises(ValueError, match="kind must be one of.*a complex pair"):
        explore_eigenvalues().set(kind="real")


@pytest.mark.parametrize(
    ("modulus", "angle", "words"),
    [
        (0.5, 90, "Settles, halving every 1.0 frames; period 4.0 frames."),
        (1, 30, "Neither settles nor grows; period 12.0 frames."),
        (1.1, 0, "Explodes, doubling every 7.3 frames."),
        (0, 45, "Comes to rest at once."),
    ],
)
def test_the_eigenvalues_are_those_asked_for_whatever_the_skew(modulus, angle, words):
    figure = explore_eigenvalues().set(modulus=modulus, angle=angle, skew=1.5).figure
    value = modulus * np.exp(1j * np.radians(angle))
    dots = np.abs(figure.axes[0].collections[0].get_offsets())
    assert_allclose(dots, [[value.real, value.imag]] * 2, atol=1e-7)
    assert figure.texts[0].get_text().startswith(words)


@pytest.mark.parametrize("method", ["paper", "evidence"])
def test_the_hierarchy_shows_the_chosen_level_and_frames(method):
    clustering = DynamicsClustering(method).fit([SERIES[:120], SERIES[120:]])
    explorer = explore_hierarchy(clustering, channels=1)
    _, measured, generated, tree, _ = explorer.set(
        n_systems=2, frames_shown=50, centre=299
    ).figure.axes
    labels = np.concatenate(clustering.labels_at(2))[250:]
    painted = np.asarray(measured.images[0].get_array()[0, :, :3])
    assert any(np.allclose(painted, system_colours(own)) for own in (labels, 1 - labels))

    low, high = SERIES[:, 1].min(), SERIES[:, 1].max()
    for ax, frames in [(measured, SERIES), (generated, np.concatenate(clustering.generate(2)))]:
        times, heights = ax.collections[0].get_segments()[0].T
        assert list(times) == list(range(250, 300))
        assert_allclose(heights / 0.9 * (high - low) + (low + high) / 2, frames[250:, 1], atol=1e-5)

    cut = tree.lines[0].get_ydata()[0]
    branches = zip(
        tree.collections[0].get_segments(), tree.collections[0].get_colors(), strict=True
    )
    crossing = [colour[:3] for line, colour in branches if line[0, 1] < cut < line[1, 1]]
    assert len(crossing) == 2 and to_rgb(MUTED) not in map(tuple, crossing)


def test_one_more_system_repaints_only_the_part_that_splits_off():
    explorer = settling()

    def painted(count):
        return np.array(
            explorer.set(n_systems=count).figure.axes[1].images[0].get_array()[0, :, :3]
        )

    for count in range(2, 9):
        before, after = painted(count - 1), painted(count)
        changed = (before != after).any(axis=1)
        assert 0 < changed.mean() <= 0.5
        assert (after[changed] == system_colours(count - 1)).all()


def test_a_long_recording_opens_on_a_part_that_can_be_read():
    long = switching_rotations(12_000, 3, 5, random_state=0).sequence
    explorer = explore_hierarchy(DynamicsClustering().fit(long), most_systems=4)
    assert np.ptp(explorer.figure.axes[1].get_xlim()) == 2000
    assert np.ptp(explorer.set(frames_shown=12_000).figure.axes[1].get_xlim()) == 12_000


def test_gaps_a_constant_channel_and_odd_names_are_drawn():
    table = pd.DataFrame(SERIES, columns=[BAD_MATHS, "y"]).assign(still=1.0)
    table.iloc[:3, 0] = table.iloc[100:120] = np.nan
    explorer = explore_hierarchy(DynamicsClustering().fit(table), ["still", BAD_MATHS])
    names = [text.get_text() for text in explorer.figure.axes[1].get_yticklabels()]
    assert names == ["still", r"\$\nonsense{\$"]


def test_a_hierarchy_of_one_level():
    clustering = DynamicsClustering("paper").fit(np.linspace(0, 1, 8))
    assert captions(explore_hierarchy(clustering))[1].endswith("1 system")


def test_the_hierarchy_needs_a_fitted_clustering_and_its_channels():
    with pytest.raises(TypeError, match="Pass a fitted clustering"):
        explore_hierarchy(HybridSystem())
    with pytest.raises(NotFittedError):
        explore_hierarchy(DynamicsClustering())
    with pytest.raises(ValueError, match="numbers under 2"):
        settling(channels=[0, 2])


def test_the_lattice_follows_a_shift_but_not_a_turn():
    explorer = explore_faces().set(person="person 4")
    assert captions(explorer)[4] == "Lattice: right"
    assert captions(explorer)[5].startswith("Rigid Gaussian: wrong")
    assert captions(explorer.set(rotation=60))[4].startswith("Lattice: wrong")


def test_own_photographs_of_mixed_sizes_and_colours():
    faces = orl_faces()
    images = [*faces[0, :3], *(np.dstack([own[::2]] * 3) for own in faces[1, :2]), faces[2, 0]]
    explorer = explore_faces(images, [BAD_MATHS] * 3 + ["Zoë"] * 2 + ["seen once"])
    assert explorer.controls["person"].options == (BAD_MATHS, "Zoë")
    with pytest.raises(ValueError, match="two people with two or more images"):
        explore_faces(images[2:], ["a", "b", "b", "c"])
