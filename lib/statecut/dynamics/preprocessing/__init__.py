"""Pose features, keypoint alignment and PCA: transformers of one sequence or a list of them."""

from statecut.dynamics.preprocessing.aligner import KeypointAligner
from statecut.dynamics.preprocessing.pca import SequencePCA
from statecut.dynamics.preprocessing.pose_features import PoseFeatures

__all__ = ["KeypointAligner", "PoseFeatures", "SequencePCA"]
