"""The file that holds a model: an uncompressed zip of model.json and an .npy for each array."""

import json
import zipfile
from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
from numpy.lib.format import read_array, write_array

from statecut.core.encoding import Encoder, Saved
from statecut.core.files import replacing

FORMAT_VERSION = 2
# The only names that a file may hold, and where users import each from.
MODEL_HOMES = {
    "BehaviourModel": "statecut",
    "BinaryPatternRecogniser": "statecut.lattice.baselines.binary_patterns",
    "BinaryPatterns": "statecut.lattice.baselines.binary_patterns",
    "DynamicsClustering": "statecut",
    "EmbeddedHMM": "statecut",
    "GradientOrientations": "statecut.lattice.features",
    "GreyCanvas": "statecut.lattice.features",
    "HybridSystem": "statecut",
    "KeypointAligner": "statecut.dynamics.preprocessing",
    "LatticeClassifier": "statecut",
    "LatticeHMM": "statecut",
    "LatticeTemplate": "statecut",
    "LinearSystem": "statecut",
    "LocalFeatures": "statecut.lattice.features",
    "PixelGaussian": "statecut",
    "PoseFeatures": "statecut.dynamics.preprocessing",
    "RecordingSegmenter": "statecut",
    "SequencePCA": "statecut.dynamics.preprocessing",
}
_FORMAT_NAME = "statecut model"
_DESCRIPTION = "model.json"


def write_archive(path: str | PathLike[str], model: Any, describe: Callable[[Any], Saved]) -> None:
    """Write to exactly `path`. If that fails, an earlier file there is kept."""
    encoder = Encoder(describe)
    description = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, **encoder(model)}
    # A bare ZipInfo has a fixed date, so that equal models give equal files.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description))
        for name, array in encoder.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                write_array(entry, array, allow_pickle=False)


def read_description(archive: zipfile.ZipFile) -> dict[str, Any]:
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise ValueError("it is compressed")  # and so could unpack to any size
    description = json.loads(archive.read(_DESCRIPTION))
    if description["format"] != _FORMAT_NAME:
        raise ValueError("it has another format")
    return description


def read_entry(archive: zipfile.ZipFile, name: str | int) -> np.ndarray:
    with archive.open(f"{name}.npy") as entry:
        array = read_array(entry, allow_pickle=False)
        entry.read()  # the checksum is tested at the entry's end
    return array
