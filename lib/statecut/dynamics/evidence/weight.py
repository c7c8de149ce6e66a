"""How much a frame's evidence should count. Smooth, oversampled motion repeats itself."""

from numbers import Real

_FRAMES_AT_FULL_WEIGHT = 25  # an interval of the stated length counts as this many frames
_LEAST_WEIGHT = 1e-3


def stated_weight(timescale: float | None) -> float | None:
    if timescale is None:
        return None
    if isinstance(timescale, bool) or not (isinstance(timescale, Real) and timescale >= 1):
        raise ValueError(f"timescale must be None or at least 1 frame, not {timescale!r}.")
    return min(1.0, max(_FRAMES_AT_FULL_WEIGHT / timescale, _LEAST_WEIGHT))
