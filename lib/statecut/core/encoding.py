"""Saved values as JSON and named arrays, and back.

None, truth values, numbers, text and lists stand for themselves. Anything else is an object with
one key, which names its kind: {"tuple": [1, 2]}.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Saved(NamedTuple):
    """A model in a file: its public name, its constructor's arguments, and what it has learnt."""

    kind: str
    settings: dict[str, Any]
    state: dict[str, Any]


class Encoder:
    """`describe` turns any value that is not plain data into a `Saved`, or raises."""

    def __init__(self, describe: Callable[[Any], Saved]) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._describe = describe

    def __call__(self, value: Any, path: str = "") -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self(item, f"{path}/{place}") for place, item in enumerate(value)]
        if type(value) is tuple:
            return {"tuple": self(list(value), path)}
        if type(value) is dict:
            if all(type(key) is str and key.isidentifier() for key in value):
                return {"fields": self._fields(value, path)}
            return {"dict": self([list(pair) for pair in value.items()], path)}
        if isinstance(value, np.generic):
            return {"scalar": self(np.asarray(value), path)}
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return {"object_array": [list(value.shape), self(value.ravel().tolist(), path)]}
            self.arrays[path[1:]] = value
            return {"array": path[1:]}
        if isinstance(value, np.random.Generator):
            return {"generator": self(value.bit_generator.state, path)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self(value.get_state(legacy=False), path)}
        if type(value).__name__ in ("Series", "Index", "range"):  # given as an argument: `init`
            return self(np.asarray(value), path)
        kind, settings, state = self._describe(value)
        parts = {"settings": settings, "state": state}
        fields = {name: self._fields(part, f"{path}/{name}") for name, part in parts.items()}
        return {"model": {"kind": kind, **fields}}

    def _fields(self, values: dict[str, Any], path: str) -> dict[str, Any]:
        return {name: self(item, f"{path}/{name}") for name, item in values.items()}


class Decoder:
    def __init__(self, read_array: Callable[[Any], np.ndarray]) -> None:
        self._read_array = read_array

    def __call__(self, encoded: Any) -> Any:
        if isinstance(encoded, list):
            return [self(item) for item in encoded]
        return self._tagged(encoded) if isinstance(encoded, dict) else encoded

    def _tagged(self, encoded: dict[str, Any]) -> Any:
        match encoded:
            case {"array": name}:
                return self._read_array(name)
            case {"tuple": items}:
                return tuple(self(items))
            case {"fields": fields}:
                return self._fields(fields)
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
            case {"model": {"kind": kind, "settings": settings, "state": state}}:
                return Saved(kind, self._fields(settings), self._fields(state))
        raise ValueError(f"unknown kind of value {list(encoded)}")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self(item) for name, item in fields.items()}


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"unknown random generator {state['bit_generator']}")
    generator = getattr(np.random, state["bit_generator"])()
    generator.state = state
    return generator
