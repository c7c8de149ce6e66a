"""Elementary functions of lanes, by polynomials."""

from typing import Any

from statecut.kernels.jit import inlined
from statecut.kernels.lanes import if_less, larger, shift_into_exponent

_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453
_DOUBLE_ROUNDER = 1.5 * 2**52 + 1023
_LEAST_POWER = -200.0  # a product of three such values is still not denormal


@inlined
def exp_or_zero(x: Any) -> Any:
    """e^x in double precision, to a relative 1e-13, or 0 where x < -200. Needs x <= 700."""
    clipped = larger(x, _LEAST_POWER)
    rounded = clipped * _LOG2_E + _DOUBLE_ROUNDER
    r = clipped - (rounded - _DOUBLE_ROUNDER) * _LN_2
    square = r * r
    fourth = square * square
    low = (1.0 + r) + square * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + square * (1 / 3628800 + r * (1 / 39916800))
    series = low + fourth * (middle + fourth * high)
    return if_less(x, _LEAST_POWER, 0.0, series * shift_into_exponent(rounded))
