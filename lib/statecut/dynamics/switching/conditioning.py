"""What one channel shows on its own: fill values, an angle that wraps, spikes, and its scale."""

from typing import NamedTuple

import numpy as np

from statecut.dynamics.preprocessing.spikes import without_spikes

FRAMES_TO_INSPECT = 20_000

_FILL_DISTANCE = 30.0  # times the range of nearly all the distinct values
_FEWEST_VALUES = 20
_TURNS = 2 * np.pi, 360.0
_WRAP_SHARE = 0.75  # of a turn; a longer step went the other way round
_CUTS = 72


class Column(NamedTuple):
    """In the user's units, once the angle is unwrapped and the faults are blanked."""

    centre: float
    scale: float
    low: float
    high: float
    step: float  # the root mean square of the change in a frame
    resolution: float  # of the grid that the values lie on, or 0
    least: float  # a value outside these two is a fill value
    most: float
    turn: float  # 360 or 2π for an angle that wraps, or else 0
    origin: float  # where the user's range of angles begins
    cut: float  # and where the model's does
    fills: int
    spikes: int


def condition(column: np.ndarray) -> Column:
    """Blanks the faults and unwraps the angle, in place."""
    values = column[~np.isnan(column)]
    if len(values) == 0:
        column[:] = 0
        return Column(0, 0, 0, 0, 0, 0, -np.inf, np.inf, 0, 0, 0, 0, 0)
    distinct = np.unique(values[:: len(values) // FRAMES_TO_INSPECT + 1])
    least, most = _limits(distinct, values)
    if fills := np.count_nonzero(outside := (column < least) | (column > most)):
        column[outside] = np.nan
        values = column[~np.isnan(column)]
    turn, origin, cut = _angle(values)
    if turn:
        column[:] = (column - cut) % turn + cut
    column[:] = without_spikes(column)
    seen, values = len(values), column[~np.isnan(column)]
    # Values that never recur show no grid, however few and far apart they are.
    has_grid = 1 < len(distinct) <= min(len(values), FRAMES_TO_INSPECT) / 2
    steps = np.diff(values)
    return Column(
        *(values.mean(), values.std(), values.min(), values.max()),
        np.sqrt(steps @ steps / max(len(steps), 1)),
        np.diff(distinct).min() if has_grid else 0.0,
        *(least, most, turn, origin, cut),
        int(fills),
        seen - len(values),
    )


def _limits(distinct: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Infinite, unless some value is far from all the others, however often it recurs."""
    if len(distinct) < _FEWEST_VALUES:
        return -np.inf, np.inf
    trim = 2 + len(distinct) // 500
    low, high = distinct[trim], distinct[-1 - trim]
    least, most = low - _FILL_DISTANCE * (high - low), high + _FILL_DISTANCE * (high - low)
    return least if values.min() < least else -np.inf, most if values.max() > most else np.inf


def _angle(values: np.ndarray) -> tuple[float, float, float]:
    """The turn, the start of the user's range, and the angle that is passed least often."""
    low, high = values.min(), values.max()
    for turn in _TURNS:
        origin = 0.0 if low >= 0 else -turn / 2
        fits = origin - turn / 1000 <= low and high <= origin + turn * 1.001
        if not fits or high - low < _WRAP_SHARE * turn:
            continue
        # Steps of an angle are short one way round or the other. Those of noise are of all sizes.
        steps = np.abs(np.diff(values)) / turn
        wraps = np.count_nonzero(steps > _WRAP_SHARE)
        if wraps > np.count_nonzero(np.abs(steps - 0.5) < _WRAP_SHARE - 0.5):
            return turn, origin, origin + turn * _quietest((values - origin) / turn % 1)
    return 0.0, 0.0, 0.0


def _quietest(turns: np.ndarray) -> float:
    """The point of the circle that the fewest steps cross or come near."""
    steps = (np.diff(turns) + 0.5) % 1 - 0.5
    starts = np.minimum(turns[:-1], turns[:-1] + steps) % 1
    first, last = (np.round(_CUTS * end).astype(int) for end in (starts, starts + np.abs(steps)))
    open_ = np.bincount(first, minlength=2 * _CUTS) - np.bincount(last + 1, minlength=2 * _CUTS)
    crossings = open_.cumsum().reshape(2, _CUTS).sum(axis=0)
    apart = np.abs((np.arange(_CUTS)[:, None] - np.arange(_CUTS) + _CUTS / 2) % _CUTS - _CUTS / 2)
    return float((0.25**apart @ crossings).argmin() / _CUTS)
