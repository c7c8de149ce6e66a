"""Tracked points: telling by their names which channels are their coordinates."""

import re

# An axis letter standing alone (nose_x, x_12, X3, nose.X), or else ending the name (lhx, noseX).
_AXIS_PATTERNS = (re.compile(r"(?<![^\W\d_])[xyzXYZ](?![^\W\d_])"), re.compile(r"[xyzXYZ]$"))


def find_keypoints(names: list[str]) -> dict[str, list[int]]:
    """Each point's name, and the positions of its x and y channels, and of z where there is one."""
    groups: dict[tuple[str, str, bool], dict[str, int]] = {}
    for position, name in enumerate(names):
        matches = [*_AXIS_PATTERNS[0].finditer(name)] or [*_AXIS_PATTERNS[1].finditer(name)]
        if matches:
            axis = matches[-1]
            key = (name[: axis.start()], name[axis.end() :], axis[0].isupper())
            groups.setdefault(key, {})[axis[0].lower()] = position
    points: dict[str, list[int]] = {}
    for (before, after, _), axes in groups.items():
        if {"x", "y"} <= axes.keys():
            point = (before.rstrip("_-. ") + after).strip("_-. ")
            unique = names[axes["x"]] if point in points else point
            points[unique] = [axes[axis] for axis in "xyz" if axis in axes]
    return points
