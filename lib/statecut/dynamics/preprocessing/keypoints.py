"""Tracked points: telling by their names which channels are their coordinates and confidences."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

Points = dict[str, list[int]]  # each point's name, and the numbers of its 2 or 3 channels
Words = tuple[str, ...]

INDIVIDUALS = {
    *("individual", "animal", "subject", "person", "track", "mouse", "rat", "fly", "fish"),
    *("male", "female", "adult", "juvenile", "resident", "intruder"),
}
_SIDES = {"left", "right", "l", "r", "front", "fore", "hind", "upper", "lower"}
# An axis letter standing alone (nose_x, x_12, X3, nose.X), or else ending the name (lhx, noseX).
_AXIS_PATTERNS = (re.compile(r"(?<![^\W\d_])[xyzXYZ](?![^\W\d_])"), re.compile(r"[xyzXYZ]$"))
_SEPARATORS = "_-. "
_WORD = re.compile(r"\d+|[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
# Vectors that are no place: of inertial sensors, force plates, and OpenFace's gaze and head pose.
_NO_PLACE = re.compile(
    r"\b(acc|accel\w*|gyr\w*|mag|magn\w*|imu|vel|veloc\w*|speed|rot|rotation|angles?|euler"
    r"|quat\w*|orientation|force|torque|moment|gravity|gaze)\b|^(pose|p) [rt]$"
)
_CONFIDENCES = {"likelihood", "confidence", "conf", "score", "visibility", "p", "c"}


def find_keypoints(names: list[str]) -> Points:
    """Each point's name, and the positions of its x and y channels, and of z where there is one."""
    groups: dict[tuple[str, str, bool], dict[str, int]] = {}
    for position, name in enumerate(names):
        matches = [*_AXIS_PATTERNS[0].finditer(name)] or [*_AXIS_PATTERNS[1].finditer(name)]
        if matches:
            axis = matches[-1]
            key = (name[: axis.start()], name[axis.end() :], axis[0].isupper())
            groups.setdefault(key, {})[axis[0].lower()] = position
    points: Points = {}
    for (before, after, _), axes in groups.items():
        if {"x", "y"} <= axes.keys():
            point = (before.rstrip(_SEPARATORS) + after).strip(_SEPARATORS)
            unique = names[axes["x"]] if point in points else point
            points[unique] = [axes[axis] for axis in "xyz" if axis in axes]
    return points


def words_of(name: str) -> Words:
    """LeftEar_2 gives left, ear and 2."""
    return tuple(word.lower() for word in _WORD.findall(name))


def is_place(point: str) -> bool:
    return not _NO_PLACE.search(" ".join(words_of(point)))


def confidence_channels(names: list[str], points: Points) -> dict[str, int]:
    """For each point that has one, the channel that says how sure the tracker was of it."""
    by_subject = {}
    for channel, words in enumerate(map(words_of, names)):
        if words and words[-1] in _CONFIDENCES:
            by_subject[words[:-1]] = channel
    return {name: by_subject[words_of(name)] for name in points if words_of(name) in by_subject}


def repeated_parts(points: list[str]) -> Iterator[tuple[list[list[int]], bool]]:
    """Ways to read the names as individuals with the same parts: adult_nose, pup_nose; Nose_1.

    Each has the numbers of each individual's points, and whether the words leave no doubt.
    """
    words = [words_of(point) for point in points]
    for cut in [*range(1, max(map(len, words))), -1, -2]:
        members: dict[Words, dict[Words, int]] = defaultdict(dict)
        for number, own in enumerate(words):
            if len(own) > abs(cut):
                who, part = (own[:cut], own[cut:]) if cut > 0 else (own[cut:], own[:cut])
                members[who][part] = number
        uses = Counter(part for parts in members.values() for part in parts)
        groups = {
            who: list(parts.values())
            for who, parts in members.items()
            if sum(uses[part] > 1 for part in parts) > max(1, len(parts) / 2)
        }
        if len(groups) < 2:
            continue
        if all(map(_names_an_individual, groups)):
            yield list(groups.values()), True
        elif not any(_SIDES & {*who} for who in groups) and not all(
            word.isdigit() or word in _SIDES for part in uses if uses[part] > 1 for word in part
        ):  # neither left_ear and right_ear, nor tail_1 and paw_1
            yield list(groups.values()), False


def _names_an_individual(words: Words) -> bool:
    is_numbered = len(words) > 1 and (words[-1].isdigit() or len(words[-1]) == 1)
    return words[-2 if is_numbered else -1] in INDIVIDUALS


def shared_and_own(names: list[str]) -> tuple[str, list[str]]:
    """The words that all the names begin or end with, and what is left of each name."""
    if len(names) < 2:
        return "", names
    start = re.sub(r"[^_\-. :]*$", "", os.path.commonprefix(names))
    end = re.sub(r"^[^_\-. :]*", "", os.path.commonprefix([name[::-1] for name in names])[::-1])
    own = [name[len(start) : len(name) - len(end)] for name in names]
    if not all(own) or len(set(own)) < len(own):
        return "", names
    return (start + end).strip(_SEPARATORS + ":"), own
