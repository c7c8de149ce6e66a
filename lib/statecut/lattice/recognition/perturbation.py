"""Made-up changes of pose and light, which show what may vary when a class has few images."""

import numpy as np

from statecut.lattice.recognition.pose import posed

# Standard deviations. Lengths are in half-sides of the canvas, and light is in nepers.
_ROLL, _TURN, _NOD, _SHIFT, _ZOOM = 0.08, 0.1, 0.05, 0.06, 0.06
_SIDE_LIGHT, _TOP_LIGHT, _CAST = 0.7, 0.3, 0.03


def perturbed(canvases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of each canvas: rolled, turned, shifted, zoomed, and lit unevenly."""
    count, planes, side, _ = canvases.shape
    across = np.linspace(-1, 1, side, dtype=np.float32)

    def draw(deviation: float) -> np.ndarray:
        return deviation * rng.standard_normal((count, 1, 1), np.float32)

    amounts = [*map(draw, (_ROLL, _TURN, _NOD, _SHIFT, _SHIFT)), *[draw(_ZOOM)] * 2]
    copies = posed(canvases, np.hstack(amounts)[..., 0])
    harshness = np.abs(draw(1.0))  # light is mostly mild, and now and then far from it
    light = np.exp(harshness * (draw(_SIDE_LIGHT) * across + draw(_TOP_LIGHT) * across[:, None]))
    copies[:, 0] *= light / light.mean(axis=(1, 2), keepdims=True)
    for plane in range(1, planes):
        copies[:, plane] += draw(_CAST)
    return copies
