"""OpenCV's face recognisers, with scikit-learn's verbs, predicting on every core."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator


class OpenCV(BaseEstimator):
    """`settings` of LBPH are the radius, the neighbours, and the blocks across and down."""

    def __init__(self, method: str = "LBPH", settings: tuple[int, ...] = ()) -> None:
        self.method = method
        self.settings = settings

    def fit(self, images: np.ndarray, labels: np.ndarray) -> Self:
        self.model_ = getattr(cv2.face, f"{self.method}FaceRecognizer_create")(*self.settings)
        self.model_.train(list(images), labels.astype(np.int32))
        return self

    def predict(self, images: np.ndarray) -> np.ndarray:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array([label for label, _ in pool.map(self.model_.predict, images)])
