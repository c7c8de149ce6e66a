"""scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI), misplaced and stretched."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

_FRAME, _SMALLEST, _LARGEST = 40, 20, 32


def stretched_digits(random_state: int | None = 0) -> tuple[np.ndarray, np.ndarray]:
    """All 1,797 digits and their labels, shuffled, each somewhere in a 40 × 40 frame.

    A digit's height and width are drawn separately, from 20 to 32 pixels.

    Examples
    --------
    >>> from statecut.datasets.digits import stretched_digits
    >>> images, labels = stretched_digits()
    >>> images.shape
    (1797, 40, 40)
    """
    rng = np.random.default_rng(random_state)
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    frames = np.zeros((len(order), _FRAME, _FRAME), np.float32)
    for frame, digit in zip(frames, digits.images[order].astype(np.float32), strict=True):
        height, width = rng.integers(_SMALLEST, _LARGEST + 1, size=2)
        top, left = rng.integers(0, [_FRAME - height + 1, _FRAME - width + 1])
        enlarged = Image.fromarray(digit).resize((width, height), Image.Resampling.BILINEAR)
        frame[top : top + height, left : left + width] = np.asarray(enlarged)
    return frames, digits.target[order]
