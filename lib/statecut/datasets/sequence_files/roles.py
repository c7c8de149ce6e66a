"""Telling signal from times, confidences and labels, by a column's name and its values."""

import re
import unicodedata
from typing import Literal

import numpy as np

from statecut.datasets.sequence_files.clocks import is_clock, is_counter, unwrapped

Role = Literal[
    "signal", "time", "frame number", "confidence", "validity flag", "quality figure", "label",
    "description",
]  # fmt: skip

UNIT = re.compile(
    r"(?:[mµμuckn]?(?:m|s|g|v|a|n|hz|pa)|secs?|seconds?|min|h|px|pixels?|deg|degrees?|rad|°[cf]"
    r"|a\.?u\.?|units?|frames?)[²³]?(?:/\S+)?",
    re.IGNORECASE,
)

TRACKS = {"track", "tracklet", "trajectory", "particle"}
POINTS = {"landmark", "keypoint", "keypoints", "bodypart", "marker", "node", "joint"}
INDIVIDUALS = {"individual", "individuals", "animal", "person", *TRACKS, *POINTS}
MESSAGE_COUNTERS = {"packet", "pkt", "package", "message", "seq", "sequence"}
_QUALITY = {"error", "err", "residual", "ncams", "quality", "uncertainty"}
_CALENDAR = {"utc", "year", "month", "day", "hour", "minute", "second", "millisecond", "nano"}
_TRACKING_STATES = {"missing", "lost", "occluded", "interpolated", "generated"}
# A name made of these words alone decides the role.
_SURE: dict[Role, set[str]] = {
    "time": {"time", "times", "timestamp", "timestamps", "datetime", "date", "zeit", "temps"},
    "frame number": {
        "frame",
        "frames",
        "frameid",
        "framenumber",
        "fnum",
        "index",
        "idx",
        "unnamed",
    },
    "confidence": {"confidence", "conf", "likelihood", "visibility", "presence"},
    "validity flag": {"success", "valid", "validity", "tracked", "detected"},
    "label": {"label", "labels", "class", "annotation", "behaviour", "behavior", "truth"},
}
# These decide it only if the values agree: T may be a temperature, and phase an angle.
_LIKELY: dict[Role, set[str]] = {
    "time": {"t", "ts", "s", "sec", "secs", "seconds", "ms", "msec", "millis", "elapsed", "tiempo"}
    | {"us", "ns", "micros", "clock", "epoch", "millisecond", "milliseconds", "microseconds"},
    "frame number": {"sample", "samples", "step", "timestep", "row", "tick", "counter", "nr", "no"}
    | {"ticks", "cnt", *MESSAGE_COUNTERS},
    "confidence": {"score", "prob", "probability", "quality", "p", "c", "v"},
    "validity flag": {"ok", "found", "visible"},
    "label": {
        *("state", "states", "phase", "activity", "action", "category", "gesture", "regime"),
        *("target", "condition", "event", "cluster", "segment", "stage", "mode", "system"),
        *("id", "trial", "subject", "session", "participant", "syllable", *INDIVIDUALS),
    },
}
_FILLERS = {
    "sub",
    "in",
    "number",
    "num",
    "stamp",
    "no",
    "nr",
    "id",
    "s",
    "sec",
    "seconds",
    "ms",
    "is",
}
_OF_THE_FRAME = {"is", "tracking", "detection", "instance"}
_MOST_CONFIDENCE = 1.5  # trackers' scores can pass 1 a little


def folded(name: str) -> str:
    """A name without its letter case, or the way in which its accents are coded."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def words_of(name: str) -> list[str]:
    """LeftEar_x (mm) gives left, ear and x."""
    name = re.sub(r"[(\[（].*?[)\]）]", " ", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def unit_of(name: str) -> tuple[str, str]:
    """x (mm) gives x and mm. The brackets of paw(L) hold no unit."""
    found = re.fullmatch(r"(.*?)\s*[(\[]([^()\[\]]+)[)\]]", name)
    return (found[1], found[2]) if found and UNIT.fullmatch(found[2]) else (name, "")


def names_a_role(name: str) -> bool:
    return _sure_role(words_of(name)) is not None


def names_an_individual(name: str) -> bool:
    words = words_of(name)
    return (
        bool(words)
        and words[-1] in {"id", "identity", *INDIVIDUALS}
        or (
            len(words) == 2
            and words[0] in INDIVIDUALS
            and words[1] in ("name", "index", "idx", "number")
        )
    )


def names_a_channel(name: str) -> bool:
    """As a, nose_x and emg2 do. Such a column is signal even if it rises like a clock."""
    words = words_of(name)
    return "unnamed" not in words and any(re.fullmatch(r"[a-z]|.*\d", word) for word in words)


def subject_of(name: str, role: Role) -> list[str]:
    """The words that say what a confidence or a flag is about: none, if it is the whole frame."""
    words = [word for word in words_of(name) if word not in _OF_THE_FRAME]
    subject = [word for word in words if word not in _SURE[role]]
    return subject if subject != words else words[:-1]


def role_of(name: str, values: np.ndarray | None, points: set[tuple[str, ...]]) -> Role:
    """`values` is None for text. `points` holds the other words of each column with an x."""
    words = words_of(name)
    role = _sure_role(words)
    seen = np.empty(0) if values is None else values
    if (is_missing := np.isnan(seen)).any():
        seen = seen[~is_missing]
    if role == "frame number" and words[0] in ("unnamed", "index"):
        return role if _rises(seen) and _whole(seen) else "signal"
    if role:
        return role
    if values is None and not _SURE["time"].isdisjoint(words):
        return "time"  # if its text turns out to be dates

    def has(role: Role) -> bool:
        return not (_SURE[role] | _LIKELY[role]).isdisjoint(words)

    def has_sure(role: Role) -> bool:
        return not _SURE[role].isdisjoint(words)

    is_timed = has("time") and (has_sure("time") or _LIKELY["time"].issuperset(words))
    if is_timed and _rises(unwrapped(seen, whole_bytes=True)):
        return "time"
    if words and words[-1] in _LIKELY["time"] and len(words) > 1 and is_clock(seen):
        return "time"
    if has("frame number") and "unnamed" not in words and _whole(seen) and _rises(unwrapped(seen)):
        return "frame number"
    if has("confidence"):
        subject = tuple(subject_of(name, "confidence"))
        of_point = subject in points and bool(subject)
        of_frame = not subject and len(words[0]) > 1
        is_likely = words[-1] in _LIKELY["confidence"] and (of_point or of_frame) and is_share(seen)
        if has_sure("confidence") or is_likely:
            return "confidence"
    is_flag = (
        has_sure("validity flag") or has("validity flag") and words[-1] in _LIKELY["validity flag"]
    )
    if is_flag and np.isin(seen, (0, 1)).all():
        return "validity flag"
    if words and _CALENDAR.issuperset(words) and _whole(seen):
        return "description"
    if _is_quality(words, seen, points):
        return "quality figure"
    if (has_sure("label") or words[-1:] and words[-1] in _LIKELY["label"]) and _whole(seen):
        return "label"
    return "frame number" if is_counter(seen) and not names_a_channel(name) else "signal"


def is_share(values: np.ndarray) -> bool:
    """Whether confidences run from 0 to 1, but for a few, and for -1 where nothing was found."""
    stated = values[(values != 0) & (values != -1) & ~np.isnan(values)]
    return bool(10 * ((stated < -0.1) | (stated > _MOST_CONFIDENCE)).sum() <= len(stated))


def _is_quality(words: list[str], values: np.ndarray, points: set[tuple[str, ...]]) -> bool:
    """A tracker's word on its own work: nose_error, RSSI, or a flag such as `missing`."""
    if not words or not {"rssi", "reprojection", "checksum"}.isdisjoint(words):
        return bool(words)
    if "status" in words and _whole(values):
        return True
    if words[-1] in _TRACKING_STATES:
        return bool(np.isin(values, (0, 1)).all())
    of_tracking = not {"marker", "tracking", "signal"}.isdisjoint(words)
    is_score = words[-1] == "score" and len(words) > 1
    return (words[-1] in _QUALITY or is_score) and (tuple(words[:-1]) in points or of_tracking)


def _sure_role(words: list[str]) -> Role | None:
    telling = [word for word in words if word not in _FILLERS and not word.isdigit()]
    roles = (role for role, sure in _SURE.items() if telling and sure.issuperset(telling))
    return next(roles, None)


def _rises(values: np.ndarray) -> bool:
    """All but a few steps go up or stay, which allows for a clock that restarts."""
    steps = np.diff(values)
    return bool((steps > 0).any() and (steps < 0).mean() <= 0.02)


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())
