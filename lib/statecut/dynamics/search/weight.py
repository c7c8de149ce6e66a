"""How much a frame's evidence should count. Smooth, oversampled motion repeats itself."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from statecut.dynamics.search.ladder import FINEST_LEVEL, Ladder
from statecut.dynamics.search.scores import overdispersion

_FRAMES_AT_FULL_WEIGHT = 25  # an interval of a stated length counts as this many frames
_LEAST_WEIGHT = 1e-3
_SPAN, _WEIGHED_SPAN = 24, 6  # rows summed into one gradient: at least so many, and so heavy
_CHANCE_EXCESS = 1.2
_COARSE_COUNT, _COARSER_COUNT = 8, 4
_PATCHES_SHARE = 0.1  # half of many true systems add more, even if they are close
_MARGIN = 1.7  # for the repetition that outlasts a span
_LIGHTENINGS = 3
_SETTLED = 0.8  # a due weight over this share of the present one is not worth starting again for
_NATS_AN_INTERVAL = 4.5
_RESCUES = 1.5, 2.25


def stated_weight(timescale: float | None) -> float | None:
    if timescale is None:
        return None
    if isinstance(timescale, bool) or not (isinstance(timescale, Real) and timescale >= 1):
        raise ValueError(f"timescale must be None or at least 1 frame, not {timescale!r}.")
    return min(1.0, max(_FRAMES_AT_FULL_WEIGHT / timescale, _LEAST_WEIGHT))


def excess_at(ladder: Ladder, finest: int = FINEST_LEVEL) -> tuple[float, float]:
    """The overdispersion in the dynamics and in the noise, at the finest level that can show it."""
    span = max(_SPAN, round(_WEIGHED_SPAN / ladder.judge.weight))
    return overdispersion(ladder.judge, ladder.well_supplied(finest), span)


def reweighed(ladder: Ladder, ladder_at: Callable[[float], Ladder]) -> Ladder:
    """From full weight, lighten the frames until the evidence is as sure as it should be.

    Many small clusters soak the excess up, so once there is any, a coarse level measures it.
    Measurement noise hides more of it, and then only a coarser level still shows it.
    """
    is_hidden = _mean_excess(ladder, FINEST_LEVEL) <= _CHANCE_EXCESS
    if is_hidden and not _is_patched(ladder):
        return ladder
    for _ in range(_LIGHTENINGS):
        excess = _mean_excess(ladder, _COARSER_COUNT if is_hidden else _COARSE_COUNT)
        due = max(1 / (excess * min(excess, _MARGIN)), _LEAST_WEIGHT)
        if due > _SETTLED * ladder.judge.weight:
            break
        ladder = ladder_at(due)
        if _is_drowned(ladder):
            return _rescued(ladder, ladder_at)
    return ladder


def _mean_excess(ladder: Ladder, finest: int) -> float:
    return max(float(np.maximum(excess_at(ladder, finest), 1).mean()), _CHANCE_EXCESS)


def _is_patched(ladder: Ladder) -> bool:
    """Whether the winner has many systems, half of which add little, as phases of a motion do."""
    count = ladder.winner.count
    added = ladder.scores[count] - ladder.scores[max(count // 2, 1)]
    return count > _COARSE_COUNT and added < _PATCHES_SHARE * ladder.gain


def _is_drowned(ladder: Ladder) -> bool:
    """Whether the winner's intervals barely pay for their boundaries."""
    return ladder.gain < _NATS_AN_INTERVAL * (ladder.winner.switches + 1)


def _rescued(drowned: Ladder, ladder_at: Callable[[float], Ladder]) -> Ladder:
    """Short, noisy regimes look overdispersed once they are merged, but need all their evidence."""
    for weight in sorted({min(1.0, factor * drowned.judge.weight) for factor in _RESCUES}):
        heavier = ladder_at(weight)
        if not _is_drowned(heavier):
            return heavier
    return heavier if drowned.wanted > 1 else drowned
