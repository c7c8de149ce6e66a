"""Saving and loading models without pickle.

A file is an uncompressed zip archive: model.json describes the model, and each array is an .npy
entry. Loading runs no code from the file, and builds only statecut's own classes.
"""

import json
import zipfile
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib.format import read_array, write_array

from statecut.core.encoding import Decoder, Encoder
from statecut.core.files import replacing
from statecut.core.model import Model

FORMAT_VERSION = 1
_FORMAT_NAME = "statecut model"
_DESCRIPTION = "model.json"
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError, MemoryError, SyntaxError, TokenError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


def save(model: Model, path: str | PathLike[str]) -> None:
    """Write a fitted model to exactly `path`. If that fails, an earlier file there is kept."""
    model._check_fitted()
    encoder = Encoder()
    description = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, "model": encoder(model)}
    # A bare ZipInfo has a fixed date, so that equal models give equal files.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description))
        for number, array in enumerate(encoder.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                write_array(entry, array, allow_pickle=False)


def load(path: str | PathLike[str], *expected: type[Model]) -> Any:
    """The model that `model.save(path)` wrote.

    A file that is damaged, newer, or holds none of the `expected` classes raises ValueError.
    """
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                description = _read_description(archive)
                is_newer = description["version"] > FORMAT_VERSION
                model = None if is_newer else _read_model(archive, description["model"])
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


def _read_description(archive: zipfile.ZipFile) -> dict[str, Any]:
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise ValueError("it is compressed")  # and so could unpack to any size
    description = json.loads(archive.read(_DESCRIPTION))
    if description["format"] != _FORMAT_NAME:
        raise ValueError("it has another format")
    return description


def _read_model(archive: zipfile.ZipFile, encoded: Any) -> Model:
    def read(number: int) -> Any:
        with archive.open(f"{number}.npy") as entry:
            array = read_array(entry, allow_pickle=False)
            entry.read()  # the checksum is tested at the entry's end
        return array

    model = Decoder(read)(encoded)
    if not isinstance(model, Model):
        raise ValueError(f"it holds a {type(model).__name__}")
    model._check_fitted()
    return model
