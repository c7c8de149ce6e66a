"""Cut sequences into intervals of simple dynamics, and images into elastic grids of states."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a program pays only for the half that it needs.
_HOMES = {
    "BehaviourModel": "dynamics.behaviours.model",
    "DynamicsClustering": "dynamics.clustering",
    "EmbeddedHMM": "lattice.baselines.embedded",
    "HybridSystem": "dynamics.hybrid",
    "LatticeClassifier": "lattice.recognition.classifier",
    "LatticeHMM": "lattice.model.hmm",
    "LatticeTemplate": "lattice.model.template",
    "LinearSystem": "dynamics.linear.system",
    "PixelGaussian": "lattice.baselines.pixel_gaussian",
    "RecordingSegmenter": "dynamics.segmenter",
    "limit_threads": "core.threads",
    "load": "core.saving",
    "read_images": "datasets.image_files",
    "read_labels": "datasets.label_files",
    "read_sequence": "datasets.sequence_files",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'statecut' has no attribute {name!r}")
    return getattr(import_module(f"statecut.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
