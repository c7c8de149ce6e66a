"""Loading a saved model. It runs no code from the file, and builds only statecut's own models."""

import zipfile
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

from statecut.core.archive import FORMAT_VERSION, MODEL_HOMES, read_description, read_entry
from statecut.core.encoding import Decoder, Saved
from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import serial_blas
from statecut.core.version_1 import converted
from statecut.core.version_1.objects import ObjectDecoder, Old

_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError, MemoryError, SyntaxError, TokenError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


def load(path: str | PathLike[str], *expected: type[Model]) -> Any:
    """Read the model that `model.save(path)` wrote, with this or any earlier release.

    Parameters
    ----------
    path : str or path
    *expected : classes
        If any are given, the file must hold one of them.

    Raises
    ------
    ValueError
        If the file is damaged, is newer, or holds an array of the wrong shape or range.

    Examples
    --------
    >>> from statecut import LinearSystem, load
    >>> LinearSystem(F=0.5).save("decay.statecut")
    >>> load("decay.statecut").F
    array([[0.5]])
    """
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                description = read_description(archive)
                is_newer = description["version"] > FORMAT_VERSION
                model = None if is_newer else _read_model(archive, description)
        except _SIGNS_OF_DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a statecut model: {error}") from error
    if is_newer:
        raise ValueError(
            f"{path} was saved by a newer statecut, in format version {description['version']}. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade statecut to load it."
        )
    if expected and not isinstance(model, expected):
        wanted = " or a ".join(kind.__name__ for kind in expected)
        raise ValueError(f"{path} holds a {type(model).__name__}, not a {wanted}.")
    return model


def _read_model(archive: zipfile.ZipFile, description: dict[str, Any]) -> Model:
    read = partial(read_entry, archive)
    if description["version"] == 1:
        model = _built(ObjectDecoder(read)(description["model"]))
    else:
        model = _built(Decoder(read)({"model": description["model"]}))
    if not isinstance(model, Model):
        raise ValueError(f"it holds a {type(model).__name__}")
    model._check_fitted()
    return model


def _built(value: Any) -> Any:
    """The value with a model in place of each description of one."""
    if isinstance(value, Old):
        value = converted(value)
    if isinstance(value, Saved):
        if value.kind not in MODEL_HOMES:
            raise ValueError(f"{value.kind} is not one of statecut's models")
        kind = getattr(import_module(MODEL_HOMES[value.kind]), value.kind)
        model = kind(**_built(value.settings))
        if value.state:
            with serial_blas:  # as in a fit, so that what a model derives is the same to the bit
                model._restore(Record(_built(value.state), f"its {value.kind}'s "))
        return model
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return type(value)(map(_built, value)) if isinstance(value, list | tuple) else value
