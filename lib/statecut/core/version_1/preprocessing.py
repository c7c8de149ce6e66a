"""Version 1 of the sequence transformers and the segmenter."""

from collections.abc import Callable
from typing import Any

from statecut.core.encoding import Saved
from statecut.core.version_1.objects import Old, settings_of


def _channels(old: Old) -> dict[str, Any]:
    return {"n_channels": old.n_features_in_, "channel_names": old.channel_names_}


def _keypoint_aligner(old: Old) -> Saved:
    body = {
        "points": old.point_names_,
        "channels": old.point_channels_,
        "anchors": old.anchors_,
        "template": old.template_,
        "shape_covariance": old.shape_covariance_,
    }
    settings = settings_of(old, "anchors", "scale", "dimensions")
    return Saved("KeypointAligner", settings, _channels(old) | {"bodies": [body]})


def _sequence_pca(old: Old) -> Saved:
    names = ["mean", "scale", "covariance", "components"]
    names += ["explained_variance", "explained_variance_ratio"]
    state = _channels(old) | {name: getattr(old, f"{name}_") for name in names}
    return Saved("SequencePCA", settings_of(old, "n_components", "standardise"), state)


def _recording_segmenter(old: Old) -> Saved:
    settings = settings_of(old, "system", "align", "anchors", "components", "reading", "frame_rate")
    state = {"channel_names": old.channel_names_, "steps": old.steps_, "system": old.system_}
    return Saved("RecordingSegmenter", settings, state)


CONVERTERS: dict[str, Callable[[Old], Saved]] = {
    "KeypointAligner": _keypoint_aligner,
    "SequencePCA": _sequence_pca,
    "RecordingSegmenter": _recording_segmenter,
}
