"""Elementary functions of lanes, by polynomials. Plain twins: `numpy.exp` and `numpy.log1p`."""

from typing import Any

from statecut.kernels.jit import inlined
from statecut.kernels.simd.lanes import if_less, larger, shift_into_exponent

_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453
# Adding these rounds to a whole number n, and leaves the exponent of 2^n in the low bits.
_SINGLE_ROUNDER = 1.5 * 2**23 + 127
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


@inlined
def exp_of_negative(x: Any) -> Any:
    """In single precision, to within 2e-7, but at least e^-20, whose 4th power is not denormal."""
    power = if_less(x, -20.0, -20.0, x) * _LOG2_E
    rounded = power + _SINGLE_ROUNDER
    f = power - (rounded - _SINGLE_ROUNDER)
    square = f * f
    high = (0.0555030836 + f * 0.00967187508) + square * 0.00134072588
    two_to_f = (1.0 + f * 0.693147215) + square * (0.240222346 + f * high)
    return two_to_f * shift_into_exponent(rounded)


@inlined
def log1p_of_fraction(x: Any) -> Any:
    """log(1 + x) for x from 0 to 1, to within 4e-7."""
    square = x * x
    low = (0.999981138 - x * 0.499471784) + square * (0.328242196 - x * 0.225897987)
    high = (0.134674491 - x * 0.0551451645) + square * 0.0107645032
    return x * (low + (square * square) * high)
