"""Pairing recordings with their label files, videos or rows of a table, by name."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PureWindowsPath

from statecut.datasets.sequence_files.roles import folded

_ENDINGS = re.compile(r"(\.[a-z][a-z0-9]{1,7})+$")
_MARKS = re.compile(r"labels?|annotations?|boris|events?|ethogram|behaviou?rs?|scored|scoring")


def match_names(names: Iterable[str], candidates: Iterable[str]) -> dict[str, str]:
    """Each name's `match_name`, where that holds both ways: mouse1 is not also mouse1_day2."""
    candidates = list(candidates)
    matches = {name: match_name(name, candidates) for name in names}
    pairs = {name: match for name, match in matches.items() if match is not None}
    rivals = {match: [name for name in pairs if pairs[name] == match] for match in pairs.values()}
    return {name: own for name, own in pairs.items() if match_name(own, rivals[own]) == name}


def match_name(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that names the same recording as `name`, if there is one.

    Endings such as .csv, words such as "labels", and what a tracker adds do not count. Where
    several match, their folders decide.

    Examples
    --------
    >>> match_name("mouse1DLC_resnet50.h5", ["mouse1_labels.csv", "mouse10_labels.csv"])
    'mouse1_labels.csv'
    """
    folders, words = _name_words(name)
    scores = {}
    for candidate in candidates:
        own_folders, own = _name_words(candidate)
        short, long = sorted((words, own), key=len)
        is_inside = len(short) > 1 and f" {' '.join(short)} " in f" {' '.join(long)} "
        if words == own or is_inside or short and short == long[: len(short)]:
            scores[candidate] = (words == own, len(short), len(folders & own_folders))
    best = [candidate for candidate, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise ValueError(f"{name} could go with {best[0]} or {best[1]}. Give them matching names.")
    return next(iter(best), None)


@lru_cache(maxsize=2**14)
def _name_words(name: str) -> tuple[set[str], list[str]]:
    path = PureWindowsPath(folded(name))  # which knows both kinds of slash
    stem = re.split(r"(?<=.)(?:dlc|deepcut)_", _ENDINGS.sub("", path.name))[0]
    words = (word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", stem))
    return set(path.parent.parts), [word for word in words if not _MARKS.fullmatch(word)]
