"""Each behaviour's typical movement, as an animated skeleton and as a still."""

from collections.abc import Mapping
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from statecut.plots.animation import Loop, loops_in_a_grid, rgb, shown_frames
from statecut.plots.style import INK, plain, system_colour

_WIDTH = 900  # pixels
_FINER = 2  # lines are drawn larger and reduced, which smooths them
_POSES_IN_A_STILL = 5
_PARTNER = "#B0B0B0"


class Skeleton(NamedTuple):
    """The points of one body or several. The first `n_own` are drawn in colour, the rest grey."""

    edges: np.ndarray  # (edges, 2) numbers of points
    fronts: list[int]  # of each body
    n_own: int


def animate_movements(
    movements: Mapping[int, np.ndarray],
    skeleton: Skeleton,
    captions: Mapping[int, str],
    frame_rate: float,
) -> bytes:
    """A GIF in real time. The view follows the bodies, so travel shows as a floor that slides by.

    A movement is (frames, points) of complex places, as `BodyView.draw` gives them.
    """
    columns = _columns(len(movements))
    side = min(220, _WIDTH // columns - 6)
    views = {label: _view(places) for label, places in movements.items()}
    usual = np.median([reach for _, reach in views.values()])
    loops = []
    for label, places in movements.items():
        centres, reach = views[label]
        pictures = [
            _picture(places[: frame + 1], centres[frame], max(reach, usual), skeleton, label, side)
            for frame in shown_frames(len(places), frame_rate)
        ]
        loops.append(Loop(captions[label], system_colour(label), pictures))
    return loops_in_a_grid(loops, columns)


def draw_movements(
    movements: Mapping[int, np.ndarray], skeleton: Skeleton, captions: Mapping[int, str]
) -> Figure:
    """The still: a few poses of each movement, from faint to full, and the path of the head."""
    columns = _columns(len(movements))
    rows, side = -(-len(movements) // columns), min(2.2, 9 / columns)
    size = (side * columns, (side + 0.2) * rows)
    figure, grid = plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
    boxes = {label: _box(places) for label, places in movements.items()}
    usual = np.median([reach for _, reach in boxes.values()])
    own, width = skeleton.edges[:, 0] < skeleton.n_own, 1.8 * _weight(skeleton)
    for ax, (label, places) in zip(grid.flat, movements.items(), strict=False):
        colours = [_colour(label) if mine else _PARTNER for mine in own]
        frames = np.linspace(0, len(places) - 1, _POSES_IN_A_STILL).astype(int)
        for pose, alpha in zip(places[frames], np.geomspace(0.15, 1, len(frames)), strict=True):
            lines = np.stack([pose.real, pose.imag], axis=1)[skeleton.edges]
            ax.add_collection(LineCollection(list(lines), colors=colours, alpha=alpha, lw=width))
        heads = places[:, skeleton.fronts]
        ax.plot(heads.real, heads.imag, color=INK, linewidth=0.6)
        ax.scatter(heads[-1].real, heads[-1].imag, 14, INK, zorder=3)
        centre, reach = boxes[label]
        limits = np.array([-1.08, 1.08]) * max(reach, usual)
        ax.set(xlim=centre.real + limits, ylim=centre.imag + limits, aspect="equal")
        ax.set_title(plain(captions[label]), fontsize=9, loc="center")
    for ax in grid.flat:
        ax.set_axis_off()
    return figure


def _colour(label: int) -> tuple[float, ...]:
    """The behaviour's colour, darkened if a thin line of it would be lost on white."""
    colour = np.array(system_colour(label))
    return tuple(colour * min(1, 0.62 / (colour @ [0.3, 0.6, 0.1])))


def _weight(skeleton: Skeleton) -> float:
    """Of the lines: the more points, the finer."""
    return float(np.clip(15 / skeleton.n_own, 0.4, 1))


def _columns(count: int) -> int:
    rows = -(-count // (4 if count <= 12 else 6))
    return -(-count // rows)


def _box(places: np.ndarray) -> tuple[complex, float]:
    """The centre and half the side of the square that holds every point."""
    seen = places[np.isfinite(places)]
    if not len(seen):
        return 0j, 1.0
    low, high = (complex(end(seen.real), end(seen.imag)) for end in (np.min, np.max))
    return (low + high) / 2, max((high - low).real / 2, (high - low).imag / 2, 1e-9)


def _view(places: np.ndarray) -> tuple[np.ndarray, float]:
    """A camera that travels in a straight line, and how far from it the points come."""
    seen = places[np.isfinite(places).any(axis=1)]
    path = np.linspace(_box(seen[:1])[0], _box(seen[-1:])[0], len(places))
    centre, reach = _box(places - path[:, None])
    return path + centre, 1.15 * reach


def _picture(
    so_far: np.ndarray, centre: complex, reach: float, skeleton: Skeleton, label: int, side: int
) -> Image.Image:
    half = side * _FINER / 2
    picture = Image.new("RGB", (side * _FINER,) * 2, "#F3F3F3")
    pen, colour = ImageDraw.Draw(picture), rgb(_colour(label))

    def pixels(places: np.ndarray) -> list[tuple[float, float]]:
        spots = (places[np.isfinite(places)] - centre) / reach
        return list(zip(half * (1 + spots.real), half * (1 - spots.imag), strict=True))

    spacing, steps = reach / 2.5, np.arange(-3, 4)
    floor = spacing * (np.round(centre / spacing) + steps + 1j * steps[:, None])
    for spot in pixels(floor.ravel()):
        pen.circle(spot, 1.5 * _FINER, "#C8C8C8")
    pose, thick = so_far[-1], round(3 * _FINER * _weight(skeleton))
    for edge in skeleton.edges[np.isfinite(pose[skeleton.edges]).all(axis=1)]:
        pen.line(pixels(pose[edge]), colour if edge[0] < skeleton.n_own else _PARTNER, thick)
    for points, fill in ((pose[: skeleton.n_own], colour), (pose[skeleton.n_own :], _PARTNER)):
        for spot in pixels(points):
            pen.circle(spot, thick, fill)
    for front in np.compress(np.isfinite(pose[skeleton.fronts]), skeleton.fronts):
        pen.line(pixels(so_far[:, front]), INK, _FINER)
        for spot in pixels(pose[[front]]):
            pen.circle(spot, 3.5 * _FINER, INK)
    return picture.reduce(_FINER)
