"""Telling signal from times, confidences and labels, by a column's name and its values."""

import re
import unicodedata
from typing import Literal

import numpy as np

Role = Literal["signal", "time", "frame number", "confidence", "validity flag", "label"]

_INDIVIDUALS = {
    *("track", "individual", "animal", "person", "particle"),
    *("landmark", "keypoint", "bodypart", "marker"),
}
# A name made of these words alone decides the role.
_SURE: dict[Role, set[str]] = {
    "time": {"time", "times", "timestamp", "timestamps", "datetime", "date", "zeit", "temps"},
    "frame number": {"frame", "frames", "frameid", "framenumber", "index", "idx", "unnamed"},
    "confidence": {"confidence", "conf", "likelihood", "visibility", "presence"},
    "validity flag": {"success", "valid", "validity", "tracked", "detected"},
    "label": {"label", "labels", "class", "annotation", "behaviour", "behavior", "truth"},
}
# These decide it only if the values agree: T may be a temperature, and phase an angle.
_LIKELY: dict[Role, set[str]] = {
    "time": {"t", "ts", "s", "sec", "secs", "seconds", "ms", "msec", "millis", "elapsed", "tiempo"},
    "frame number": {"sample", "samples", "step", "timestep", "row", "tick", "counter", "nr", "no"},
    "confidence": {"score", "prob", "probability", "quality", "p", "c", "v"},
    "validity flag": {"ok", "found", "visible"},
    "label": {
        *("state", "states", "phase", "activity", "action", "category", "gesture", "regime"),
        *("target", "condition", "event", "cluster", "segment", "stage", "mode", "system"),
        *("id", "trial", "subject", "session", "participant", "syllable", *_INDIVIDUALS),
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
MOST_CONFIDENCE = 1.5  # SLEAP's scores can pass 1 a little
_LEAST_ROWS_OF_A_CLOCK = 10


def folded(name: str) -> str:
    """A name without its letter case, or the way in which its accents are coded."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def words_of(name: str) -> list[str]:
    """LeftEar_x (mm) gives left, ear and x."""
    name = re.sub(r"[(\[（].*?[)\]）]", " ", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_a_role(name: str) -> bool:
    return _sure_role(words_of(name)) is not None


def names_an_individual(name: str) -> bool:
    words = words_of(name)
    return bool(words) and words[-1] in {"id", *_INDIVIDUALS}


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
    seen = np.empty(0) if values is None else values[~np.isnan(values)]
    if role == "frame number" and words[0] in ("unnamed", "index"):
        return role if _rises(seen) and _whole(seen) else "signal"
    if role:
        return role

    def has(role: Role) -> bool:
        return not (_SURE[role] | _LIKELY[role]).isdisjoint(words)

    def has_sure(role: Role) -> bool:
        return not _SURE[role].isdisjoint(words)

    if has("time") and (has_sure("time") or _LIKELY["time"].issuperset(words)) and _rises(seen):
        return "time"
    if has("frame number") and "unnamed" not in words and _rises(seen) and _whole(seen):
        return "frame number"
    if has("confidence"):
        subject = tuple(subject_of(name, "confidence"))
        is_share = bool(((seen >= 0) & (seen <= MOST_CONFIDENCE)).all())
        of_point = subject in points and bool(subject)
        of_frame = not subject and len(words[0]) > 1
        is_likely = words[-1] in _LIKELY["confidence"] and is_share and (of_point or of_frame)
        if has_sure("confidence") or is_likely:
            return "confidence"
    is_flag = (
        has_sure("validity flag") or has("validity flag") and words[-1] in _LIKELY["validity flag"]
    )
    if is_flag and np.isin(seen, (0, 1)).all():
        return "validity flag"
    is_coded = _whole(seen) and (has_sure("label") or words[-1:] and words[-1] in _LIKELY["label"])
    return "label" if is_coded else "signal"


def is_clock(values: np.ndarray) -> bool:
    """Whether a column rises in steps that are equal but for rounding, as no measurement does."""
    steps = np.diff(values)
    if len(values) < _LEAST_ROWS_OF_A_CLOCK or not (steps > 0).all():
        return False
    return bool(np.ptp(steps) <= 0.07 * steps.mean())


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
