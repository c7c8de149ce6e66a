"""Eight single-precision numbers as one value inside a kernel.

Numba cannot vectorise `exp` and `log`, and it keeps no tile of a matrix product in registers.
These values are LLVM's portable vectors: one register with AVX, two with SSE or NEON. They take
`+ - * /`, among themselves and with plain numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from statecut.kernels.jit import inlined

LANES = 8

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = LanesType()
_instruction: Callable[..., Callable[..., Any]] = intrinsic  # callers leave out the first argument


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type == _LANES:
        return value
    number = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code that spreads any plain number over the lanes, then calls `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in typed))

    return generate


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    generate = _lane_by_lane(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )
    for operands in [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]:
        lower_builtin(operation, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of array[index], with zero for the indices left out. Nothing is checked."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.Tuple | types.UniTuple):
        typed = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type.types, strict=True))
    else:
        typed = [(values[1], index_type)]
    index = [context.cast(builder, *pair, types.intp) for pair in typed]
    index += [cgutils.intp_t(0)] * (array_type.ndim - len(index))
    array = context.make_array(array_type)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _holds_singles(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The eight numbers that start at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return (_LANES(array, index), generate) if _holds_singles(array) else None


@_instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight numbers, starting at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        vector = _as_lanes(context, builder, values[2], signature.args[2])
        builder.store(vector, builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return (types.void(array, index, value), generate) if _holds_singles(array) else None


@_instruction
def repeat(_: Any, array: Any, index: Any) -> Any:
    """array[index] in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, signature, values))
        return _as_lanes(context, builder, number, array.dtype)

    return _LANES(array, index), generate


@_instruction
def gather(_: Any, array: Any, index: Any, step: Any) -> Any:
    """Eight numbers that start at array[index] and lie `step` elements apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        vector = _FLOATS(ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, builder.load(address), ir.IntType(32)(lane))
            address = builder.gep(address, [values[2]])
        return vector

    return (_LANES(array, index, types.intp), generate) if _holds_singles(array) else None


@_instruction
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _LANES(number), _lane_by_lane(lambda builder, vector: vector)


@_instruction
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _LANES(a, b, then, otherwise), _lane_by_lane(emit)


@_instruction
def _shift_into_exponent(_: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        bits = builder.shl(builder.bitcast(value, _INTEGERS), _INTEGERS(23))
        return builder.bitcast(bits, _FLOATS)

    return _LANES(value), _lane_by_lane(emit)


# Adding this rounds to a whole number n, and leaves n + 127, the exponent of 2^n, in the low bits.
_ROUNDER = 1.5 * 2**23 + 127
_LOG2_E = 1.4426950408889634


@inlined
def exp_of_negative(x: Any) -> Any:
    """e^x for x <= 0, to within 2e-7, but at least e^-20, whose fourth power is not denormal."""
    power = if_less(x, -20.0, -20.0, x) * _LOG2_E
    rounded = power + _ROUNDER
    f = power - (rounded - _ROUNDER)
    square = f * f
    high = (0.0555030836 + f * 0.00967187508) + square * 0.00134072588
    two_to_f = (1.0 + f * 0.693147215) + square * (0.240222346 + f * high)
    return two_to_f * _shift_into_exponent(rounded)


@inlined
def log1p_of_fraction(x: Any) -> Any:
    """log(1 + x) for x from 0 to 1, to within 4e-7."""
    square = x * x
    low = (0.999981138 - x * 0.499471784) + square * (0.328242196 - x * 0.225897987)
    high = (0.134674491 - x * 0.0551451645) + square * 0.0107645032
    return x * (low + (square * square) * high)
