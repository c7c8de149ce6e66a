""" "Emb-V" and "Emb-H" of Kurata et al.: embedded (pseudo 2-D) HMMs, trained by exact EM."""

from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.kernels.lattice.embedded_lines import embedded_e_step
from statecut.kernels.simd.lanes import LANES
from statecut.lattice.images import Units, check_images
from statecut.lattice.model.chains import (
    Chain,
    chains_of,
    check_lengths,
    log_tables,
    new_chains,
    read_chain,
)
from statecut.lattice.model.gaussians import Features, Gaussians, pixel_features
from statecut.lattice.model.image_model import (
    ImageModel,
    check_like,
    check_states,
    check_stopping,
    map_images,
    read_gaussians,
    standard_batches,
    standardised,
)
from statecut.lattice.model.inference import Alignments, Lattice, band_of
from statecut.lattice.model.training import iterate, refit_chains

_BATCH_VALUES = 2**14  # an image costs about a hundred times a lattice's sweep


class EmbeddedHMM(ImageModel):
    """Embedded, or pseudo 2-D, hidden Markov model (Kuo and Agazzi), trained by exact EM.

    A chain of super-states runs across an image's lines, and each has its own chain along a line.
    Unlike in a lattice, each line is aligned on its own, which makes inference exact. All chains
    are left-to-right without skips, and end in their last state.

    Parameters
    ----------
    n_states : (int, int)
        The states down and across the image, whichever are the super-states.
    super_states : {"vertical", "horizontal"}
        Whether the super chain runs down the rows ("Emb-V" of Kurata et al.) or across the columns.
    covariance, variance_floor, max_iter, tol
        As in `LatticeHMM`.

    Attributes
    ----------
    means_, covariances_ : ndarray
        Each state's, laid out like the image.
    super_chain_, chains_
        The super chain, and the chain of each super-state.
    super_axis_ : int
        0 for vertical super-states, 1 for horizontal.
    history_ : named tuple
        The log-likelihood at each iteration, and why training stopped.

    See Also
    --------
    LatticeHMM : Moves rows and columns as wholes.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import EmbeddedHMM
    >>> slope = np.array([[0, 9, 9, 9], [0, 0, 9, 9], [0, 0, 0, 9]])
    >>> EmbeddedHMM(n_states=(1, 2)).fit([slope]).means_.round().astype(int).tolist()
    [[0, 9]]
    """

    def __init__(
        self,
        n_states: tuple[int, int] = (32, 32),
        super_states: str = "vertical",
        covariance: str = "diagonal",
        variance_floor: float = 0.05,
        max_iter: int = 30,
        tol: float | None = 1e-3,
    ) -> None:
        self.n_states = n_states
        self.super_states = super_states
        self.covariance = covariance
        self.variance_floor = variance_floor
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, images: Any, y: None = None) -> Self:
        """Train from a linear segmentation. Images may differ in size."""
        states, axis = check_states(self.n_states), self._super_axis()
        if len(states) != 2:
            raise ValueError(f"An embedded HMM has two axes, but n_states is {self.n_states!r}.")
        check_stopping(self.max_iter, self.tol)
        checked = check_images(images)
        size = np.mean([image.shape[:-1] for image in checked], axis=0)
        chains = new_chains(states, size)
        check_lengths(chains, checked)
        units = Units.of(checked)
        gaussians = self._first_gaussians(states, checked)
        batches = standard_batches(checked, units, _BATCH_VALUES)

        grid = Lattice.of(gaussians.weights(), chains)
        linear = (Alignments(Features.of(batch, gaussians.full), grid) for batch in batches)
        sums = reduce(add, (aligned.sums() for aligned in linear))
        tables = log_tables([chains[1 - axis]] * states[axis] + [chains[axis]])
        counts = np.zeros_like(tables)

        def step(beta: float) -> tuple[float, float]:
            nonlocal gaussians, sums, counts
            gaussians = gaussians.refit(sums, self.variance_floor)
            refit_chains(tables, counts)
            results = map_threads(partial(_e_step, gaussians, tables, axis, True), batches)
            scores, all_sums, all_counts = zip(*results, strict=True)
            sums, counts = reduce(add, all_sums), reduce(add, all_counts)
            log_likelihood = np.concatenate(scores).sum()
            return log_likelihood, log_likelihood

        n_pixels = sum(image[..., 0].size for image in checked)
        history = iterate(step, [1.0], self.max_iter, self.tol, n_pixels)
        fitted = chains_of(tables, [states[1 - axis]] * states[axis] + [states[axis]])
        self.chains_, self.super_chain_ = fitted[:-1], fitted[-1]
        self.super_axis_ = axis
        self._set_gaussians(gaussians, units)
        self._set_history(history, units.log_jacobian(checked).sum())
        return self

    def score_samples(self, images: Any) -> np.ndarray:
        """The exact log-likelihood of each image."""
        gaussians, axis, super_chain, chains = _read_parameters(self._attributes())
        checked = check_like(gaussians, images)
        check_lengths([chains[0], super_chain] if axis else [super_chain, chains[0]], checked)
        gaussians, units = standardised(gaussians)
        e_step = partial(_e_step, gaussians, log_tables([*chains, super_chain]), axis, False)
        scores: list[float] = map_images(lambda own: e_step(own)[0], checked, units, _BATCH_VALUES)
        return scores + units.log_jacobian(checked)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "super_axis": self.super_axis_,
            "super_chain": Chain(*self.super_chain_)._asdict(),
            "chains": [Chain(*chain)._asdict() for chain in self.chains_],
        }

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        _, self.super_axis_, self.super_chain_, self.chains_ = _read_parameters(state)

    def _super_axis(self) -> int:
        if self.super_states not in ("vertical", "horizontal"):
            raise ValueError(
                f"super_states must be 'vertical' or 'horizontal', not {self.super_states!r}."
            )
        return int(self.super_states == "horizontal")


def _read_parameters(state: Record) -> tuple[Gaussians, int, Chain, tuple[Chain, ...]]:
    """The states, the super-states' axis, the super chain, and each super-state's chain."""
    gaussians, axis = read_gaussians(state), state.count("super_axis", most=1)
    states = check_states(gaussians.means.shape[:-1])
    if len(states) != 2:
        state.refuse("means", f"must have two axes of states, not {len(states)}")
    super_chain = _read_no_skip(state.part("super_chain"), states[axis])
    chains = [_read_no_skip(own, states[1 - axis]) for own in state.parts("chains", states[axis])]
    return gaussians, axis, super_chain, tuple(chains)


def _read_no_skip(saved: Record, states: int) -> Chain:
    chain = read_chain(saved, states)
    if band_of(chain) != (0, states - 1):
        saved.refuse("transitions", "must lead from the first state to the last, with no skips")
    return chain


def _e_step(
    gaussians: Gaussians, tables: np.ndarray, axis: int, learning: bool, images: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log-likelihoods and, when learning, each state's sums and each chain's transition counts."""
    features = pixel_features(images, gaussians.full).transpose(0, 2 - axis, 3, 1 + axis)
    padded = np.zeros((*features.shape[:3], features.shape[3] + LANES), np.float32)
    padded[..., :-LANES] = features
    weights = np.ascontiguousarray(gaussians.weights().swapaxes(0, axis))
    scores = np.empty(len(images))
    sums = np.zeros(weights.shape if learning else (0, 0, 0))
    counts = np.zeros(tables.shape if learning else (0, 0, 0))
    embedded_e_step(padded, weights, tables, scores, sums, counts)
    return scores, sums.swapaxes(0, axis), counts
