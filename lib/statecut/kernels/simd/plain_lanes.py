"""The instructions of `lanes` in plain NumPy. They take its place under NUMBA_DISABLE_JIT=1."""

from collections.abc import Callable
from typing import Any

import numpy as np

LANES = 8


def _operator(operation: np.ufunc, reflected: bool = False) -> Callable[[Any, Any], "Lanes"]:
    def apply(own: Any, other: Any) -> "Lanes":
        return Lanes(operation(*_alike(*((other, own) if reflected else (own, other)))))

    return apply


class Lanes:
    """A value, like a number: `a += b` makes a new one."""

    __array_ufunc__ = None  # so that NumPy's scalars leave the arithmetic to us

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers

    def __repr__(self) -> str:
        return f"Lanes({self.numbers})"

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)


def _numbers(value: Any, dtype: Any) -> np.ndarray:
    return value.numbers if isinstance(value, Lanes) else np.full(LANES, value, dtype)


def _alike(*values: Any) -> list[np.ndarray]:
    dtype = next(value.numbers.dtype for value in values if isinstance(value, Lanes))
    return [_numbers(value, dtype) for value in values]


def _from(array: np.ndarray, index: Any) -> np.ndarray:
    """The memory from array[index] to the end of what the array is a view of."""
    places = index if isinstance(index, tuple) else (index,)
    offset = sum(int(place) * stride for place, stride in zip(places, array.strides, strict=False))
    owner = array.base if isinstance(array.base, np.ndarray) else array
    offset += array.ctypes.data - owner.ctypes.data
    return owner.ravel("K").view(array.dtype)[offset // array.itemsize :]


def _leading(count: int) -> int:
    return max(0, min(int(count), LANES))


def load(array: np.ndarray, index: Any) -> Lanes:
    return load_first(array, index, LANES, 0.0)


def store(array: np.ndarray, index: Any, value: Any) -> None:
    store_first(array, index, LANES, value)


def load_first(array: np.ndarray, index: Any, count: int, rest: Any) -> Lanes:
    numbers = _numbers(rest, array.dtype).copy()
    numbers[: _leading(count)] = _from(array, index)[np.arange(_leading(count))]
    return Lanes(numbers)


def store_first(array: np.ndarray, index: Any, count: int, value: Any) -> None:
    scatter(array, index, 1, count, value)


def repeat(array: np.ndarray, index: Any) -> Lanes:
    return Lanes(np.full(LANES, array[index].flat[0]))


def gather(array: np.ndarray, index: Any, step: int) -> Lanes:
    return Lanes(_from(array, index)[step * np.arange(LANES)])


def scatter(array: np.ndarray, index: Any, step: int, count: int, value: Any) -> None:
    lanes = np.arange(_leading(count))
    _from(array, index)[step * lanes] = _numbers(value, array.dtype)[lanes]


def lane_numbers() -> Lanes:
    return Lanes(np.arange(LANES, dtype=np.float64))


def spread(number: float) -> Lanes:
    return Lanes(np.full(LANES, number, np.float32))


def spread_double(number: float) -> Lanes:
    return Lanes(np.full(LANES, number, np.float64))


def if_less(a: Any, b: Any, then: Any, otherwise: Any) -> Lanes:
    a, b, then, otherwise = _alike(a, b, then, otherwise)
    return Lanes(np.where(a < b, then, otherwise))


def larger(a: Any, b: Any) -> Lanes:
    return if_less(a, b, b, a)


def square_root(value: Lanes) -> Lanes:
    return Lanes(np.sqrt(value.numbers))


def where_less(a: Any, b: Any) -> int:
    return int(np.packbits(np.less(*_alike(a, b)), bitorder="little")[0])


def trailing_zeros(bits: int) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1


def sum_of(value: Lanes) -> Any:
    return value.numbers.sum()


def largest_of(value: Lanes) -> Any:
    return value.numbers.max()


def shift_into_exponent(value: Lanes) -> Lanes:
    numbers = value.numbers
    bits = numbers.view(f"u{numbers.itemsize}") << np.finfo(numbers.dtype).nmant
    return Lanes(bits.view(numbers.dtype))
