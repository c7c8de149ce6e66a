"""Simulated mice as a tracker sees them from above, with known behaviours, alone or in groups."""

import cmath
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from statecut.core.validation import check_count

FRAME_RATE = 30.0
# Points of the plane are complex numbers. The body is 1 long, and faces along the real axis.
_BODY = {
    "nose": 0.5,
    "left_ear": 0.3 + 0.1j,
    "right_ear": 0.3 - 0.1j,
    "neck": 0.22,
    "back": 0.0,
    "left_hip": -0.27 + 0.15j,
    "right_hip": -0.27 - 0.15j,
    "tail_base": -0.5,
}
_ARENA_RADIUS = 300.0  # pixels
_CORNERS = {"corner_1": 1 + 1j, "corner_2": -1 + 1j, "corner_3": -1 - 1j, "corner_4": 1 - 1j}
_MEAN_BOUT, _SHORTEST_BOUT = 50, 15  # frames
_LOSS_FRAMES = 6
_NOISE = 0.4  # pixels


class _Movement(NamedTuple):
    speed: float  # body lengths a second
    turning: float  # radians a second
    length: float  # as seen from above
    sway: float  # of the head, in radians
    rhythm: float  # of the sway, in hertz


_MOVEMENTS = {
    "rest": _Movement(0.0, 0.0, 0.9, 0.0, 0.0),
    "walk": _Movement(1.2, 0.0, 1.0, 0.12, 2.0),
    "run": _Movement(4.0, 0.0, 1.15, 0.06, 4.0),
    "turn": _Movement(0.3, 3.5, 0.95, 0.05, 2.0),
    "groom": _Movement(0.0, 0.0, 0.8, 0.45, 4.0),
    "rear": _Movement(0.1, 0.0, 0.55, 0.2, 1.0),
    "follow": _Movement(2.0, 0.0, 1.05, 0.12, 3.0),
}


class SimulatedAnimals(NamedTuple):
    """Tracks, as `read_sequence` gives them, and the name of each frame's behaviour."""

    tracks: pd.DataFrame
    labels: np.ndarray


def simulated_animals(
    n_frames: int = 3000,
    n_animals: int = 1,
    *,
    size: float = 60.0,
    usage: Mapping[str, float] | None = None,
    lost: float = 0.02,
    corners: bool = False,
    random_state: Any = None,
) -> SimulatedAnimals:
    """Keypoint tracks of one or two mice in an open field: 8 points each, 30 frames a second.

    The behaviours are rest, walk, run, turn, groom and rear. Two mice do the same at the same
    time, and have one more: follow, in which the first keeps to the second's tail.

    Parameters
    ----------
    n_frames : int
    n_animals : 1 or 2
    size : float
        From nose to tail base, in pixels. The arena is 600 across. A second mouse is 20% smaller.
    usage : dict, optional
        How much more often than the others a behaviour is chosen, as in ``{"groom": 2}``.
    lost : float
        About what share of the points is missing, in runs of a few frames.
    corners : bool
        Whether four fixed points of the arena are tracked too.
    random_state : int or Generator, optional

    Examples
    --------
    >>> from statecut.datasets.simulated_animals import simulated_animals
    >>> tracks, labels = simulated_animals(300, random_state=0)
    >>> tracks.shape, list(tracks)[:2]
    ((300, 16), ['nose_x', 'nose_y'])
    """
    check_count("n_frames", n_frames)
    if n_animals not in (1, 2):
        raise ValueError(f"n_animals must be 1 or 2, not {n_animals!r}.")
    if not (0 <= lost < 1 and size > 0):
        raise ValueError(f"lost must be from 0 to under 1, and size above 0: {lost}, {size}.")
    rng = np.random.default_rng(random_state)
    labels = _bouts(n_frames, list(_MOVEMENTS)[: 5 + n_animals], usage or {}, rng)
    if n_animals == 1:
        points = _mouse(labels, size, None, rng)
    else:
        second = _mouse(labels, 0.8 * size, None, rng)
        mice = {"mouse1": _mouse(labels, size, second["tail_base"], rng), "mouse2": second}
        points = {f"{mouse}_{name}": mice[mouse][name] for mouse in mice for name in _BODY}
    if corners:
        points |= {name: np.full(n_frames, _ARENA_RADIUS * at) for name, at in _CORNERS.items()}
    places = np.column_stack(list(points.values())) + 1.2 * _ARENA_RADIUS * (1 + 1j)
    hidden = rng.random((n_frames // _LOSS_FRAMES + 2, len(points))) < lost
    frames = np.arange(n_frames)[:, None] + rng.integers(_LOSS_FRAMES, size=len(points))
    places[np.take_along_axis(hidden, frames // _LOSS_FRAMES, axis=0)] = complex(np.nan, np.nan)
    tracks = pd.DataFrame(
        places.view(float) + rng.normal(0, _NOISE, (n_frames, 2 * len(points))),
        pd.RangeIndex(n_frames, name="frame"),
        [f"{name}_{axis}" for name in points for axis in "xy"],
    )
    tracks.attrs["frame_rate"] = FRAME_RATE
    return SimulatedAnimals(tracks, labels)


def write_tracks(tracks: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write columns such as nose_x and nose_y as a CSV file in DeepLabCut's layout.

    A missing point is written as DeepLabCut writes one: somewhere, with a low likelihood.

    Examples
    --------
    >>> from statecut import read_sequence
    >>> from statecut.datasets.simulated_animals import simulated_animals, write_tracks
    >>> write_tracks(simulated_animals(100, random_state=0).tracks, "mouse.csv")
    >>> read_sequence("mouse.csv").shape
    (100, 16)
    """
    columns = {}
    for point in dict.fromkeys(name[:-2] for name in tracks):
        x, y = tracks[f"{point}_x"], tracks[f"{point}_y"]
        columns["simulated", point, "x"] = x.fillna(0).round(2)
        columns["simulated", point, "y"] = y.fillna(0).round(2)
        columns["simulated", point, "likelihood"] = x.notna().map({True: 0.99, False: 0.01})
    table = pd.DataFrame(columns).rename_axis(index=None, columns=["scorer", "bodyparts", "coords"])
    table.to_csv(Path(path).expanduser())


def write_study(
    folder: str | PathLike[str],
    groups: Mapping[str, Mapping[str, float]] | None = None,
    n_each: int = 6,
    n_frames: int = 3000,
    *,
    random_state: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Write a simulated experiment: a folder for each group, and a tracker's file for each mouse.

    Mice differ in size, from 45 to 80 pixels, and a little in how often they do each thing.

    Parameters
    ----------
    folder : str or path
        Made if need be. Files of the same names are replaced.
    groups : dict, optional
        Each group's `usage`. The default is ``{"control": {}, "treated": {"groom": 3}}``.
    n_each, n_frames : int
        Mice in a group, and frames in a file.
    random_state : int or Generator, optional
    **options
        For `simulated_animals`.

    Returns
    -------
    DataFrame
        The file (within `folder`), animal and group of each recording.

    Examples
    --------
    >>> from statecut.datasets.simulated_animals import write_study
    >>> write_study("mice", n_each=1, n_frames=100, random_state=0).file.tolist()
    ['control/control_1.csv', 'treated/treated_1.csv']
    """
    rng, rows = np.random.default_rng(random_state), []
    for group, usage in (groups or {"control": {}, "treated": {"groom": 3}}).items():
        (Path(folder).expanduser() / group).mkdir(parents=True, exist_ok=True)
        for number in range(1, check_count("n_each", n_each) + 1):
            usual = dict.fromkeys(list(_MOVEMENTS)[:-1], 1.0) | dict(usage)
            own = {name: weight * rng.lognormal(0, 0.15) for name, weight in usual.items()}
            settings: dict[str, Any] = {"size": rng.uniform(45, 80), "usage": own} | options
            animal, file = f"{group}_{number}", f"{group}/{group}_{number}.csv"
            tracks = simulated_animals(n_frames, random_state=rng, **settings).tracks
            write_tracks(tracks, Path(folder) / file)
            rows.append((file, animal, group))
    return pd.DataFrame(rows, columns=["file", "animal", "group"])


def _bouts(
    n_frames: int, names: list[str], usage: Mapping[str, float], rng: np.random.Generator
) -> np.ndarray:
    weights = np.array([usage.get(name, 1.0) for name in names], dtype=float)
    if not set(usage) <= set(names) or not (weights >= 0).all() or not weights.any():
        raise ValueError(f"usage must give weights of 0 or more to some of {names}: {usage}.")
    count = n_frames // _SHORTEST_BOUT + 1
    lengths = _SHORTEST_BOUT + rng.gamma(2, (_MEAN_BOUT - _SHORTEST_BOUT) / 2, count).astype(int)
    chosen = rng.choice(np.array(names, dtype=object), count, p=weights / weights.sum())
    return chosen.repeat(lengths)[:n_frames]


def _mouse(
    labels: np.ndarray, size: float, target: np.ndarray | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    codes, names = pd.factorize(labels)
    bout = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    wanted = np.array([_MOVEMENTS[name] for name in names])[codes]
    wanted[:, 0] *= rng.lognormal(0, 0.15, bout[-1] + 1)[bout]
    wanted[:, 1] *= rng.choice([-1, 1], bout[-1] + 1)[bout]
    speed, turning, length, sway, rhythm = gaussian_filter1d(wanted, 1.5, axis=0).T
    wander, breath = gaussian_filter1d(rng.normal(size=(2, len(labels))), 8)
    steps, turns = size * speed / FRAME_RATE, (turning + 2 * wander * speed**0.5) / FRAME_RATE
    targets = np.where(labels == "follow", np.nan if target is None else target, np.nan)
    centre, heading = _path(steps, turns, targets, size, rng)
    head = np.exp(1j * (sway * np.sin(2 * np.pi * rhythm.cumsum() / FRAME_RATE) + 0.12 * turning))
    points = {}
    for name, place in _BODY.items():
        own = (place.real * length * (1 + 0.05 * breath)) + 1j * place.imag
        points[name] = centre + size * heading * own * (head if place.real > 0 else 1)
    return points


def _path(
    steps: np.ndarray, turns: np.ndarray, targets: np.ndarray, size: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the heading in each frame. A mouse veers from the wall, or to its target."""
    place = cmath.rect(0.5 * _ARENA_RADIUS * rng.random(), rng.uniform(0, 2 * np.pi))
    heading, path = cmath.rect(1, rng.uniform(0, 2 * np.pi)), []
    for step, turn, target in zip(steps.tolist(), turns.tolist(), targets.tolist(), strict=True):
        if not cmath.isnan(target):
            turn = 0.3 * cmath.phase((target - place) / heading)
            step = min(max(0.3 * (abs(target - place) - 0.5 * size), 0), 5 * step)
        elif abs(place) > 0.6 * _ARENA_RADIUS:
            turn += 2 * step / _ARENA_RADIUS * cmath.phase(-place / heading)
        heading *= cmath.rect(1, turn)
        place += step * heading
        path.append((place, heading))
    centres, headings = np.array(path).T
    return centres, headings
