"""A double-precision exp that vectorises, which Numba's own does not."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from statecut.kernels.jit import inlined

_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453
_EXPONENT_BIAS = 1023
_MANTISSA_BITS = 52


def _reinterpret(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


_float_from_bits: Any = intrinsic(_reinterpret)


@inlined
def exp_or_zero(x: float, least: float) -> float:
    """exp(x) to a relative 1e-13, or 0 where x < `least`. Needs -700 <= least and x <= 700."""
    clipped = x if x > least else least
    power = np.rint(clipped * _LOG2_E)
    r = clipped - power * _LN_2
    series = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800))
    series = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * series))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * series)))))
    scale = _float_from_bits((np.int32(power) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    return series * scale if x >= least else 0.0
