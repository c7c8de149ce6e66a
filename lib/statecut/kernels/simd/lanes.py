"""Eight numbers as one value inside a kernel, in the precision of the array that they came from.

Numba cannot vectorise `exp` and `log`, and it keeps no tile of a matrix product in registers.
These values are LLVM's portable vectors, which take as many registers as the processor needs. They
take `+ - * /`, among themselves and with plain numbers. Plain twins: `plain_lanes`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from statecut.kernels.simd import plain_lanes

LANES = plain_lanes.LANES

_INDICES = ir.VectorType(ir.IntType(32), LANES)


class LanesType(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(
            ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType(), LANES
        )


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _instruction(typing: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the first argument."""
    return getattr(plain_lanes, typing.__name__) if config.DISABLE_JIT else intrinsic(typing)


def _lanes_among(*operands: Any) -> Any:
    """Their type of lanes, if they have just one."""
    found = {operand for operand in operands if isinstance(operand, LanesType)}
    return found.pop() if len(found) == 1 else None


def _in_every_lane(builder: Any, number: Any) -> Any:
    nothing = ir.VectorType(number.type, LANES)(ir.Undefined)
    first = builder.insert_element(nothing, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(0))


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any, dtype: Any) -> Any:
    if isinstance(value_type, LanesType):
        return value
    return _in_every_lane(builder, context.cast(builder, value, value_type, dtype))


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code that spreads any plain number over the lanes, then calls `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed, dtype = zip(values, signature.args, strict=True), signature.return_type.dtype
        return emit(builder, *(_as_lanes(context, builder, *pair, dtype) for pair in typed))

    return generate


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes_among(a, b))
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


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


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


def _span(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature, values)
    return builder.bitcast(address, LanesType(signature.args[0].dtype).vector.as_pointer())


def _holds_lanes(array: Any, value: Any = None) -> bool:
    fits = not isinstance(value, LanesType) or value.dtype == array.dtype
    return isinstance(array.dtype, types.Float) and array.layout == "C" and fits


def _leading(builder: Any, count: Any) -> Any:
    counts = _in_every_lane(builder, builder.trunc(count, ir.IntType(32)))
    return builder.icmp_signed("<", _INDICES(list(range(LANES))), counts)


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The eight numbers that start at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_span(context, builder, signature, values), align=4)

    return (LanesType(array.dtype)(array, index), generate) if _holds_lanes(array) else None


@_instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight numbers, starting at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_lanes(context, builder, values[2], value, array.dtype)
        builder.store(vector, _span(context, builder, signature, values), align=4)

    return (types.void(array, index, value), generate) if _holds_lanes(array, value) else None


@_instruction
def load_first(_: Any, array: Any, index: Any, count: Any, rest: Any) -> Any:
    """`load` that reads no more than `count` numbers, and has `rest` in the other lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        filler = _as_lanes(context, builder, values[3], rest, array.dtype)
        where = _span(context, builder, signature, values), ir.IntType(32)(4)
        name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
        return _call(builder, name, filler.type, *where, _leading(builder, values[2]), filler)

    signature = LanesType(array.dtype)(array, index, types.intp, rest)
    return (signature, generate) if _holds_lanes(array) else None


@_instruction
def store_first(_: Any, array: Any, index: Any, count: Any, value: Any) -> Any:
    """`store` that writes no more than `count` numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        where = _span(context, builder, signature, values), ir.IntType(32)(4)
        name = f"llvm.masked.store.v{LANES}f{array.dtype.bitwidth}.p0"
        _call(builder, name, ir.VoidType(), values[3], *where, _leading(builder, values[2]))

    signature = types.void(array, index, types.intp, value)
    return (signature, generate) if _holds_lanes(array, value) else None


@_instruction
def repeat(_: Any, array: Any, index: Any) -> Any:
    """array[index] in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _in_every_lane(builder, builder.load(_address(context, builder, signature, values)))

    return LanesType(array.dtype)(array, index), generate


@_instruction
def gather(_: Any, array: Any, index: Any, step: Any) -> Any:
    """Eight numbers that start at array[index] and lie `step` elements apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        vector = signature.return_type.vector(ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, builder.load(address), ir.IntType(32)(lane))
            address = builder.gep(address, [values[2]])
        return vector

    signature = LanesType(array.dtype)(array, index, types.intp)
    return (signature, generate) if _holds_lanes(array) else None


@_instruction
def scatter(_: Any, array: Any, index: Any, step: Any, count: Any, value: Any) -> Any:
    """Write no more than `count` numbers, starting at array[index], `step` elements apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        for lane in range(LANES):
            with builder.if_then(builder.icmp_signed("<", cgutils.intp_t(lane), values[3]), True):
                builder.store(builder.extract_element(values[4], ir.IntType(32)(lane)), address)
            address = builder.gep(address, [values[2]])

    signature = types.void(array, index, types.intp, types.intp, value)
    return (signature, generate) if _holds_lanes(array, value) else None


@_instruction
def lane_numbers(_: Any) -> Any:
    """0 to 7, in double precision."""
    doubles = LanesType(types.float64)
    return doubles(), lambda *_: doubles.vector([float(lane) for lane in range(LANES)])


@_instruction
def spread(_: Any, number: Any) -> Any:
    """A number in every lane, in single precision."""
    return LanesType(types.float32)(number), _lane_by_lane(lambda builder, vector: vector)


@_instruction
def spread_double(_: Any, number: Any) -> Any:
    return LanesType(types.float64)(number), _lane_by_lane(lambda builder, vector: vector)


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, a, b, b, a)


@_instruction
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    return _lanes_among(a, b, then, otherwise)(a, b, then, otherwise), _lane_by_lane(_if_less)


@_instruction
def larger(_: Any, a: Any, b: Any) -> Any:
    return _lanes_among(a, b)(a, b), _lane_by_lane(_larger)


@_instruction
def square_root(_: Any, value: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f{value.dtype.bitwidth}"
    return value(value), _lane_by_lane(lambda builder, v: _call(builder, name, v.type, v))


@_instruction
def where_less(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which a < b."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed, dtype = zip(values, (a, b), strict=True), _lanes_among(a, b).dtype
        less = builder.fcmp_ordered("<", *(_as_lanes(context, builder, *p, dtype) for p in typed))
        return builder.zext(builder.bitcast(less, ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(a, b), generate


@_instruction
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The first lane whose bit is set. There must be one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.intp(types.intp), generate


def _across_lanes(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for apart in (4, 2, 1):
            partners = _INDICES([lane ^ apart for lane in range(LANES)])
            vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return generate


@_instruction
def sum_of(_: Any, value: Any) -> Any:
    return value.dtype(value), _across_lanes(lambda builder, a, b: builder.fadd(a, b))


@_instruction
def largest_of(_: Any, value: Any) -> Any:
    return value.dtype(value), _across_lanes(_larger)


@_instruction
def shift_into_exponent(_: Any, value: Any) -> Any:
    integers = ir.VectorType(ir.IntType(value.dtype.bitwidth), LANES)
    mantissa = integers(23 if value.dtype.bitwidth == 32 else 52)

    def emit(builder: Any, vector: Any) -> Any:
        return builder.bitcast(
            builder.shl(builder.bitcast(vector, integers), mantissa), vector.type
        )

    return value(value), _lane_by_lane(emit)
