"""Made-up changes of pose and light, which show what may vary when a class has few images."""

import numpy as np

from statecut.kernels.local_features import resample

# Standard deviations. Lengths are in half-sides of the canvas, and light is in nepers.
_ROLL, _ZOOM, _SHIFT, _TURN, _NOD = 0.08, 0.06, 0.06, 0.1, 0.05
_SIDE_LIGHT, _TOP_LIGHT, _CAST = 0.7, 0.3, 0.03


def perturbed(canvases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of each canvas: rolled, zoomed, shifted, turned as if it bulged, and lit unevenly."""
    count, planes, side, _ = canvases.shape
    across = np.linspace(-1, 1, side, dtype=np.float32)
    down = across[:, None]
    bulge = (1 - across**2) * (1 - 0.8 * down**2)

    def draw(deviation: float) -> np.ndarray:
        return deviation * rng.standard_normal((count, 1, 1), np.float32)

    roll, zoom = draw(_ROLL), np.exp(draw(_ZOOM))
    rows = zoom * (down - roll * across) + draw(_SHIFT) + draw(_NOD) * bulge
    columns = zoom * (across + roll * down) + draw(_SHIFT) + draw(_TURN) * bulge
    copies = np.empty_like(canvases)
    resample(canvases, (np.stack([rows, columns], axis=1) + 1) * ((side - 1) / 2), copies)
    harshness = np.abs(draw(1.0))  # light is mostly mild, and now and then far from it
    light = harshness * (draw(_SIDE_LIGHT) * across + draw(_TOP_LIGHT) * down)
    copies[:, 0] *= np.exp(light) / np.exp(light).mean(axis=(1, 2), keepdims=True)
    for plane in range(1, planes):
        copies[:, plane] += draw(_CAST)
    return copies
