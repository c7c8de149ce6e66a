"""Which classes a saved model may hold, and how their instances are taken apart and rebuilt."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

_HALVES = ("statecut.dynamics", "statecut.lattice")


def is_model_class(kind: object) -> bool:
    """A named tuple, dataclass or estimator of either half: a class that only holds state."""
    if not isinstance(kind, type) or kind.__module__ not in _modules():
        return False
    is_record = hasattr(kind, "_fields") or dataclasses.is_dataclass(kind)
    return is_record or issubclass(kind, BaseEstimator)


def find_class(name: str) -> type:
    """The class that was saved as "module.Class", also if it has moved to another module since."""
    saved_in, _, class_name = name.rpartition(".")
    same_half = [one for one in _modules() if one.split(".")[:2] == saved_in.split(".")[:2]]
    unmoved = list(_classes_named(class_name, [saved_in] if saved_in in same_half else []))
    found = unmoved or list(_classes_named(class_name, same_half))
    if len(found) != 1:
        raise ValueError(f"{name} is not one of statecut's model classes")
    return found[0]


def state_of(instance: Any) -> dict[str, Any]:
    if hasattr(instance, "_asdict"):
        return instance._asdict()
    if dataclasses.is_dataclass(instance):  # its fields, not what a cached property left behind
        return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    return vars(instance)


def rebuild(kind: Any, state: dict[str, Any]) -> object:
    """An argument that the class has gained since the file was saved takes its default."""
    if issubclass(kind, tuple):
        return kind(**state)
    arguments = inspect.signature(kind).parameters.values()
    defaults = {one.name: one.default for one in arguments if one.default is not one.empty}
    if lacking := {one.name for one in arguments} - defaults.keys() - state.keys():
        raise ValueError(f"its {kind.__name__} lacks {sorted(lacking)}")
    instance = object.__new__(kind)
    for name, value in (defaults | state).items():
        if name.startswith("__") or inspect.isfunction(getattr(kind, name, None)):
            raise ValueError(f"{name} is not a model's attribute")
        object.__setattr__(instance, name, value)  # a dataclass may be frozen
    return instance


@cache
def _modules() -> list[str]:
    """Only these are ever imported, whatever a file names."""
    walks = (pkgutil.walk_packages(import_module(half).__path__, f"{half}.") for half in _HALVES)
    return [module.name for walk in walks for module in walk]


def _classes_named(name: str, modules: list[str]) -> Iterator[type]:
    for module in modules:
        kind: Any = getattr(import_module(module), name, None)
        if is_model_class(kind) and kind.__module__ == module:
            yield kind
