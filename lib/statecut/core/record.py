"""What a model reads itself from: saved values that are handed out only once they are checked."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NoReturn, TypeVar

import numpy as np

Kind = TypeVar("Kind")
Shape = tuple[int | str | None, ...]

_KINDS_TAKEN = {"f": "fiu", "i": "iu", "u": "iu", "b": "b"}


class Record:
    """Named values from a file. Each getter raises ValueError, and names the value, on a misfit.

    A shape holds numbers, None for any length, and names. A name takes the first length that it
    meets, here or in any part, and must keep it: `("systems", "systems")` is square.
    """

    def __init__(self, values: Any, path: str = "", sizes: dict[str, int] | None = None) -> None:
        if not isinstance(values, dict):
            raise ValueError(f"{path.rstrip('.') or 'its state'} must hold named values")
        self._values, self._path = values, path
        self.sizes = {} if sizes is None else sizes

    def __contains__(self, name: str) -> bool:
        """Whether the value is there, and is not None."""
        return self._values.get(name) is not None

    def refuse(self, name: str, problem: str) -> NoReturn:
        """For a check that only the model can make, such as that a matrix is positive definite."""
        raise ValueError(f"{self._path}{name} {problem}")

    def value(self, name: str, *kinds: type) -> Any:
        """Any value of one of these types: text, a truth value, a list, another model."""
        if name not in self._values:
            self.refuse(name, "is missing")
        value = self._values[name]
        if kinds and not isinstance(value, kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds)
            self.refuse(name, f"must be {wanted}, not {type(value).__name__}")
        return value

    def choice(self, name: str, options: Collection[Kind]) -> Kind:
        value = self.value(name)
        if not any(type(value) is type(option) and value == option for option in options):
            self.refuse(name, f"must be one of {list(options)}, not {value!r}")
        return value

    def count(self, name: str, least: int = 0, most: float = np.inf) -> int:
        return int(self.array(name, (), np.int64, least, most))

    def number(
        self, name: str, least: float = -np.inf, most: float = np.inf, finite: bool = True
    ) -> float:
        return float(self.array(name, (), np.float64, least, most, finite))

    def array(
        self,
        name: str,
        shape: Shape,
        dtype: Any = np.float64,
        least: float = -np.inf,
        most: float = np.inf,
        finite: bool = True,
    ) -> np.ndarray:
        """A contiguous array. `dtype=None` takes any entries, such as labels, as they are."""
        array = np.asarray(self.value(name))
        self._check_shape(name, array.shape, shape)
        if dtype is None:
            return array
        if array.size and array.dtype.kind not in _KINDS_TAKEN[np.dtype(dtype).kind]:
            self.refuse(name, f"must hold {np.dtype(dtype)}, not {array.dtype}")
        if finite and not np.isfinite(array).all():
            self.refuse(name, "must be finite")
        if (array < least).any() or (array > most).any():
            self.refuse(name, f"must lie between {least} and {most}")
        return np.asarray(array, dtype, order="C")

    def names(self, name: str, length: int | str) -> list[str] | None:
        """A list of texts, or None."""
        names = self.value(name, list, type(None))
        if names is not None:
            self._check_shape(name, (len(names),), (length,))
            if not all(isinstance(one, str) for one in names):
                self.refuse(name, "must hold text")
        return names

    def by_count(self, name: str) -> dict[int, float]:
        """A number for each of some counts."""
        items = self.value(name, dict).items()
        if not all(
            isinstance(k, Integral) and int(k) > 0 and isinstance(v, Real) for k, v in items
        ):
            self.refuse(name, "must give a number for each count")
        return {int(count): float(value) for count, value in items}

    def part(self, name: str) -> "Record":
        return Record(self.value(name), f"{self._path}{name}.", self.sizes)

    def parts(self, name: str, length: int | str | None = None) -> list["Record"]:
        """A list of parts. Each starts from the sizes known so far, and may add its own."""
        items = self.value(name, list, tuple)
        self._check_shape(name, (len(items),), (length,))
        return [
            Record(item, f"{self._path}{name}[{place}].", dict(self.sizes))
            for place, item in enumerate(items)
        ]

    def _check_shape(self, name: str, found: tuple[int, ...], shape: Shape) -> None:
        if len(found) != len(shape):
            self.refuse(name, f"must have {len(shape)} axes, not the shape {found}")
        wanted = tuple(
            self.sizes.setdefault(size, length) if isinstance(size, str) else size
            for size, length in zip(shape, found, strict=True)
        )
        if any(size not in (None, length) for size, length in zip(wanted, found, strict=True)):
            self.refuse(name, f"must have the shape {wanted}, not {found}".replace("None", "any"))
