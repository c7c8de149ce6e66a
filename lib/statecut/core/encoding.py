"""A model's state as JSON and a list of arrays, and back.

None, truth values, numbers, text and lists stand for themselves. Anything else is an object with
one key, which names its kind: {"tuple": [1, 2]}.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from statecut.core.model_classes import find_class, is_model_class, rebuild, state_of

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Encoder:
    """An array or object that the model holds in several places is written once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._written: dict[int, tuple[Any, object]] = {}  # keeping the value keeps its id unique
        self._object_count = 0

    def __call__(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._written:
            return self._written[id(value)][0]
        if type(value) is list:
            return [self(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self(list(value))}
        if type(value) is dict:
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if isinstance(value, np.generic):
            return {"scalar": self(np.asarray(value))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, np.random.Generator):
            return {"generator": self(value.bit_generator.state)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self(value.get_state(legacy=False))}
        if type(value).__name__ in ("Series", "Index", "range"):  # given as an argument: `init`
            return self(np.asarray(value))
        return self._object(value)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject:
            return {"object_array": [list(array.shape), self(array.ravel().tolist())]}
        encoded = {"array": len(self.arrays)}
        self.arrays.append(array)
        self._written[id(array)] = (encoded, array)
        return encoded

    def _object(self, value: Any) -> Any:
        kind = type(value)
        name = f"{kind.__module__}.{kind.__qualname__}"
        if not is_model_class(kind):
            raise TypeError(
                f"The model holds a {name}, which cannot be saved. A file holds only arrays, "
                "numbers, text, lists, tuples, dicts and statecut's own estimators."
            )
        state = state_of(value)
        encoded = {"object": [name, {key: self(item) for key, item in state.items()}]}
        self._written[id(value)] = ({"same_as": self._object_count}, value)
        self._object_count += 1
        return encoded


class Decoder:
    def __init__(self, read_array: Callable[[int], np.ndarray]) -> None:
        self._read_array = read_array
        self._arrays: dict[int, np.ndarray] = {}
        self._objects: list[object] = []

    def __call__(self, encoded: Any) -> Any:
        if isinstance(encoded, list):
            return [self(item) for item in encoded]
        if not isinstance(encoded, dict):
            return encoded
        match encoded:
            case {"array": int(number)}:
                if number not in self._arrays:
                    self._arrays[number] = self._read_array(number)
                return self._arrays[number]
            case {"tuple": items}:
                return tuple(self(items))
            case {"dict": pairs}:
                return dict(self(pairs))
            case {"scalar": array}:
                return self(array)[()]
            case {"object_array": [shape, items]}:
                return np.fromiter(self(items), object).reshape(shape)
            case {"generator": state}:
                return np.random.Generator(_bit_generator(self(state)))
            case {"random_state": state}:
                state = self(state)
                generator = np.random.RandomState(_bit_generator(state))
                generator.set_state(state)
                return generator
            case {"object": [name, state]}:
                attributes = {key: self(item) for key, item in state.items()}
                self._objects.append(rebuild(find_class(name), attributes))
                return self._objects[-1]
            case {"same_as": int(number)}:
                return self._objects[number]
        raise ValueError(f"unknown kind of value {list(encoded)}")


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"unknown random generator {state['bit_generator']}")
    generator = getattr(np.random, state["bit_generator"])()
    generator.state = state
    return generator
