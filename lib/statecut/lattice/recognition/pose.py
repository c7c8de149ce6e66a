"""The movements that a separable lattice cannot follow: making them, and undoing them.

A lattice's lines stay straight and upright, so a head that rolls or turns leaves its description a
little out of register with the background's means. To first order, the difference is the means'
gradient times the displacement, which least squares then gives (the method of Lucas and Kanade).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from statecut.lattice.features import N_EDGES, blur_matrix
from statecut.lattice.model.warp import displaced

_N_UNDONE = 3  # roll, turn and nod: the lattice itself follows the other movements
_LARGEST = 0.4  # radians of roll, or half-sides of turn and nod
_FLOW_REACH = 2.0  # states
_FLOW_RIDGE = 0.1  # of the mean squared gradient: where the means are flat, nothing moves


@cache
def movements(side: int) -> np.ndarray:
    """(7, 2 axes, side, side), in half-sides: roll, turn, nod, two shifts and two stretches.

    A turn or a nod moves the middle and not the edge, as if the image bulged.
    """
    down, across = np.indices((side, side)) * 2 / (side - 1) - 1
    bulge = (1 - across**2) * (1 - 0.8 * down**2)
    zero, one = np.zeros_like(bulge), np.ones_like(bulge)
    fields = [(-across, down), (zero, bulge), (bulge, zero)]
    fields += [(one, zero), (zero, one), (down, zero), (zero, across)]
    return np.array(fields, np.float32)


def posed(canvases: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Each canvas, moved by its row of `amounts` of the first few `movements`."""
    side = canvases.shape[-1]
    fields = movements(side)[: amounts.shape[1]]
    pixels = (amounts * ((side - 1) / 2)).astype(np.float32)
    return displaced(canvases, np.tensordot(pixels, fields, 1))


class Straightener(NamedTuple):
    """Reads displacements from how a description's edges differ from the background's means."""

    means: np.ndarray  # (states, states, edges)
    gradients: np.ndarray  # (states, states, edges, 2 axes)
    to_pose: np.ndarray  # (states × states × edges, 3)
    to_flow: np.ndarray  # (states, states, 2, 2)

    @classmethod
    def of(cls, means: np.ndarray) -> "Straightener":
        states = len(means)
        gradients = np.stack(np.gradient(means, axis=(0, 1)), axis=-1)
        changes = np.einsum("paij,ijca->pijc", movements(states) * (states - 1) / 2, gradients)
        # Contrast is fitted too, and the outer states, which may be margins, are left out.
        inner = np.pad(np.ones((states - 2, states - 2)), 1)[..., None]
        design = (inner * [*changes, means]).reshape(len(changes) + 1, -1)
        solved = np.linalg.solve(design @ design.T + 1e-3 * np.eye(len(design)), design)

        nearby = blur_matrix(states, states, _FLOW_REACH)
        tensors = nearby @ np.einsum("ijca,ijcb->abij", gradients, gradients) @ nearby.T
        ridge = _FLOW_RIDGE * np.trace(tensors).mean() + 1e-6
        to_flow = -np.linalg.inv(tensors.transpose(2, 3, 0, 1) + ridge * np.eye(2))
        arrays = means, gradients, -solved[:_N_UNDONE].T, to_flow
        return cls(*(np.ascontiguousarray(array, np.float32) for array in arrays))

    def upright(self, canvases: np.ndarray, descriptions: np.ndarray) -> np.ndarray:
        """The canvases with the roll, turn and nod that their descriptions show taken out."""
        amounts = self._differences(descriptions).reshape(len(canvases), -1) @ self.to_pose
        return posed(canvases, amounts.clip(-_LARGEST, _LARGEST))

    def registered(self, descriptions: np.ndarray) -> np.ndarray:
        """The descriptions, with each state moved smoothly to where its neighbourhood fits."""
        by_state = self._differences(descriptions).transpose(1, 2, 0, 3)
        pulls = (by_state @ self.gradients).reshape(len(self.means), len(self.means), -1)
        nearby = blur_matrix(len(self.means), len(self.means), _FLOW_REACH)
        pulls = nearby @ np.tensordot(nearby, pulls, 1)
        flow = pulls.reshape(*by_state.shape[:3], 2) @ self.to_flow
        moved = displaced(descriptions.transpose(0, 3, 1, 2), flow.transpose(2, 3, 0, 1))
        return np.ascontiguousarray(moved.transpose(0, 2, 3, 1))

    def _differences(self, descriptions: np.ndarray) -> np.ndarray:
        return descriptions[..., :N_EDGES] - self.means
