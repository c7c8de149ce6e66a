"""Tracked points among the columns, and the values that mean a point was lost."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from statecut.datasets.sequence_files.roles import Role, subject_of, unit_of, words_of

_SEPARATORS = " _.:-/#"
_AXIS_LAST = re.compile(r"(?P<point>.*?)(?:[ _.]?pos(?:ition)?)?[ _.:/-]*(?P<axis>[xyz])", re.I)
_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?:[ _.#-]+|(?=\d))(?P<point>.+)", re.I)
_JUDGEMENT = r"(?:likelihood|confidence|conf|visibility|presence|score|prob\w*|valid\w*|[pcv])"
# A vector of these kinds is truly zero at rest, and may leave zero abruptly.
_NOT_A_PLACE = re.compile(
    r"force|moment|torque|grf|acc|gyr|vel|rot|ang|speed|^[fmvad]\d*$|(for|mom|cop)$", re.I
)
_LEAST_JUMP = 3  # in usual steps


def find_points(names: Iterable[str]) -> dict[str, list[str]]:
    """nose_x and nose_y, hip.PosX, or x_0 and y_0, by the point's name."""
    groups: defaultdict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in names:
        bare = unit_of(name)[0][:200]
        for found in filter(None, (_AXIS_LAST.fullmatch(bare), _AXIS_FIRST.fullmatch(bare))):
            groups[found["point"], found["axis"].isupper()][found["axis"].lower()] = name
    points: dict[str, list[str]] = {}
    for (point, _), axes in groups.items():
        if "x" in axes and "y" in axes:  # OpenFace has x_0 in pixels and X_0 in millimetres
            points[axes["x"] if point in points else point] = [axes[a] for a in sorted(axes)]
    return points


def blank_doubted(
    signal: dict[str, np.ndarray],
    doubts: dict[str, np.ndarray],
    roles: dict[str, Role],
    points: dict[str, list[str]],
) -> int:
    """nose_likelihood judges nose_x and nose_y, and a bare `confidence` or `success` the frame."""
    by_words = defaultdict(list)
    for name in signal:
        words = words_of(name)
        # The name with at most one word less, so that nose_likelihood leaves nose_tip_x alone.
        for subject in {(), *(tuple(words[:k] + words[k + 1 :]) for k in range(len(words) + 1))}:
            by_words[subject].append(name)
    lost = 0
    for judge, doubted in doubts.items():
        if doubted.any():
            point = _judged_point(judge, points)
            names = points[point] if point else by_words[tuple(subject_of(judge, roles[judge]))]
            lost += _blank(signal, names, doubted)
    return lost


def blank_zeros(
    signal: dict[str, np.ndarray],
    values: dict[str, np.ndarray],
    points: dict[str, list[str]],
    surely: bool,
) -> int:
    """A point at exactly 0, 0, 0 is lost if the format says so, or if it gets there by a jump."""
    at_origin, lost = {}, []
    for point, names in points.items():
        if (values[names[0]] == 0).any() and (surely or not _NOT_A_PLACE.search(point)):
            places = np.array([values[name] for name in names])  # (axes, frames)
            at_origin[point] = (places == 0).all(axis=0)
            if surely or _jumps(places, at_origin[point]):
                lost.append(point)
    if lost:  # then a point that never leaves the origin was never found
        lost += [point for point, zero in at_origin.items() if zero.all()]
    return sum(_blank(signal, points[point], at_origin[point]) for point in lost)


def _judged_point(judge: str, points: dict[str, list[str]]) -> str | None:
    """The name as it is written, since paw(L) and paw(R) have the same words."""
    for pattern in (rf"{_JUDGEMENT}$", rf"^{_JUDGEMENT}"):
        point = re.sub(pattern, "", judge, count=1, flags=re.I)
        for name in (point[:-1], point[1:], point.strip(_SEPARATORS)):
            if name in points and name.strip(_SEPARATORS) == point.strip(_SEPARATORS):
                return name
    return None


def _jumps(places: np.ndarray, at_origin: np.ndarray) -> bool:
    steps = np.abs(np.diff(places)).max(axis=0)
    crossings = steps[(at_origin[1:] != at_origin[:-1]) & (steps > 0)]
    others = steps[~at_origin[1:] & ~at_origin[:-1] & (steps > 0)]
    if not (crossings.size and others.size):
        return False
    return bool(np.median(crossings) > _LEAST_JUMP * np.median(others))


def _blank(signal: dict[str, np.ndarray], names: list[str], rows: np.ndarray) -> int:
    lost = 0
    for name in filter(signal.__contains__, names):
        lost += int(np.count_nonzero(rows & ~np.isnan(signal[name])))
        signal[name] = np.where(rows, np.nan, signal[name])
    return lost
