"""A version-1 file holds objects: each has its class's name and its attributes."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from statecut.core.encoding import Decoder


class Old(SimpleNamespace):
    """An object's attributes, with the bare name of its class in `kind_`."""


def settings_of(old: Old, *names: str) -> dict[str, Any]:
    """Those of the named arguments that the file has."""
    return {name: getattr(old, name) for name in names if hasattr(old, name)}


def is_fitted(old: Old) -> bool:
    """A model that was only an argument of another has settings alone."""
    return any(name.endswith("_") and name != "kind_" for name in vars(old))


class ObjectDecoder(Decoder):
    """An array or object that a model held in several places was written once."""

    def __init__(self, read_array: Callable[[Any], np.ndarray]) -> None:
        super().__init__(cache(read_array))
        self._objects: list[Old] = []

    def _tagged(self, encoded: dict[str, Any]) -> Any:
        match encoded:
            case {"object": [name, state]}:
                self._objects.append(Old(**self._fields(state), kind_=name.rpartition(".")[2]))
                return self._objects[-1]
            case {"same_as": int(number)}:
                return self._objects[number]
        return super()._tagged(encoded)
