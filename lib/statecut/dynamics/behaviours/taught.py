"""Behaviours that a user has named: classifiers of frames, stacked under a chain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from statecut.core.record import Record
from statecut.dynamics.behaviours.chain import Chain
from statecut.dynamics.behaviours.classifiers import Autoregressions, KernelLogistic, symbol_tables
from statecut.dynamics.behaviours.codebooks import Codebooks, Encoded
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.kernels.dynamics.symbols import SYMBOLS

_FOLDS = 4
_EXCERPT, _EXCERPTS = 512, 256
# Of the means, the shapes and the systems. A finer choice overfits the few bouts that are labelled.
_MIXTURES = np.array([[0.3, 0, 0], [0.02, 0.05, 0], [0.03, 0, 0.4], [0.3, 0.1, 0.1]], np.float32)
_LEAST_GAIN = 0.35  # of the first mixture's loss, for another to take its place
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Taught(Emissions):
    """A weighted sum of the classifiers' scores. The posteriors are then raised to a power."""

    basis = "labels"

    codebooks: Codebooks
    means: KernelLogistic
    tables: np.ndarray
    systems: Autoregressions
    weights: np.ndarray  # of those three
    power: float

    def scores(self, frames: np.ndarray) -> np.ndarray:
        if self.weights[1]:
            recording = self.codebooks.encode(frames)
        else:
            recording = Encoded(self.codebooks.scaling(frames), [])
        scores = np.zeros((len(frames), self.tables.shape[2]), np.float32)
        for which in np.flatnonzero(self.weights).tolist():
            scores += float(self.weights[which]) * self.opinion(which, recording)
        return scores

    def opinion(self, which: int, recording: Encoded) -> np.ndarray:
        if which == 1:
            return self.codebooks.look_up(recording, self.tables)
        return (self.systems if which else self.means).scores(recording.signal)

    def labels(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return chain.infer(self.scores(frames))[1].argmax(axis=1)

    def probabilities(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return softmax(self.power * _log_posteriors(chain, self.scores(frames)), axis=1)

    def decode(self, frames: np.ndarray, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.probabilities(frames, chain)
        return probabilities.argmax(axis=1), probabilities

    def pooled(self, groups: np.ndarray) -> Self:
        return self

    def state(self) -> dict[str, Any]:
        own = {"tables": self.tables, "weights": self.weights, "power": self.power}
        return self.codebooks.state() | vars(self.means) | vars(self.systems) | own

    @classmethod
    def restore(cls, state: Record) -> Self:
        codebooks = Codebooks.restore(state)
        return cls(
            codebooks,
            KernelLogistic.restore(state, codebooks.scaling.n_signals),
            state.array("tables", (len(codebooks.streams), SYMBOLS + 1, "states"), np.float32),
            Autoregressions.restore(state, codebooks.scaling.n_signals),
            state.array("weights", (3,), least=0),
            state.number("power", 1e-3),
        )


def learn(arrays: list[np.ndarray], labels: list[np.ndarray], timescale: float | None) -> Hierarchy:
    """Cross-validation chooses the weights and the power. A fold is a quarter of each class."""
    arrays, labels = _labelled_excerpts(arrays, labels)
    codebooks, codes = Codebooks.fit(arrays), np.concatenate(labels)
    recordings = [codebooks.encode(array) for array in arrays]
    signals, ends = [own.signal for own in recordings], np.cumsum([len(own) for own in labels])[:-1]

    def fitted(codes: np.ndarray) -> tuple[Codebooks, KernelLogistic, np.ndarray, Autoregressions]:
        own = np.split(codes, ends)
        tables = symbol_tables(codebooks, recordings, own)
        return (
            codebooks,
            KernelLogistic.fit(signals, own),
            tables,
            Autoregressions.fit(signals, own),
        )

    count, folds = codes.max() + 1, _folds(codes)
    opinions = np.zeros((3, len(codes), count), np.float32)
    for fold in np.unique(folds[folds >= 0]):
        model = Taught(*fitted(np.where(folds == fold, -1, codes)), np.ones(3), 1.0)
        for which, opinion in enumerate(opinions):
            every = np.concatenate([model.opinion(which, own) for own in recordings])
            opinion[folds == fold] = every[folds == fold]

    truth = codes[codes >= 0]
    chain = Chain.of([truth], count)
    if timescale is not None:
        switches = chain.counts * (1 - np.eye(count))
        chain = Chain(switches + np.diag(np.diag(chain.counts)) * timescale / chain.mean_bout)
    weights, power = _stack(opinions[:, codes >= 0], truth, chain)
    model = Taught(*fitted(codes), weights, power)
    return Hierarchy(model, chain, {count: np.arange(count)}, [count])


def _labelled_excerpts(arrays: list[np.ndarray], labels: list[np.ndarray]) -> tuple[list, list]:
    """Of long recordings, parts that hold each class, evenly spread."""
    if sum(map(len, labels)) <= _EXCERPT * _EXCERPTS // 4:
        return arrays, labels
    firsts = np.cumsum([0, *(-(-len(own) // _EXCERPT) for own in labels)])
    count = max(map(np.max, labels)) + 1
    holds = np.zeros((firsts[-1], count), bool)
    for first, own in zip(firsts, labels, strict=False):
        known = np.flatnonzero(own >= 0)
        holds[first + known // _EXCERPT, own[known]] = True
    kept = np.zeros(len(holds), bool)
    for places in map(np.flatnonzero, holds.T):
        kept[places[:: len(places) * count // _EXCERPTS + 1]] = True
    parts = []
    for array, own, is_kept in zip(arrays, labels, np.split(kept, firsts[1:-1]), strict=True):
        edges = _EXCERPT * np.flatnonzero(np.diff(is_kept, prepend=False, append=False))
        parts += [(array[start:end], own[start:end]) for start, end in edges.reshape(-1, 2)]
    return [part[0] for part in parts], [part[1] for part in parts]


def _folds(codes: np.ndarray) -> np.ndarray:
    """A class of one frame is in no fold, like the frames that have no label."""
    folds = np.full(len(codes), -1)
    for code in range(codes.max() + 1):
        frames = np.flatnonzero(codes == code)
        if len(frames) > 1:
            folds[frames] = np.arange(len(frames)) * _FOLDS // len(frames)
    return folds


def _log_posteriors(chain: Chain, scores: np.ndarray) -> np.ndarray:
    return np.log(chain.infer(scores)[1] + _LEAST_PROBABILITY)


def _stack(opinions: np.ndarray, truth: np.ndarray, chain: Chain) -> tuple[np.ndarray, float]:
    """The mixture of least Brier score, with the classes counting equally; then the power."""
    frames, shares = np.arange(len(truth)), 1 / np.bincount(truth)[truth]

    def loss(weights: np.ndarray) -> float:
        errors = chain.infer(np.tensordot(weights, opinions, 1))[1]
        errors[frames, truth] -= 1
        return shares @ (errors**2).sum(axis=1) / shares.sum()

    losses = np.array([loss(weights) for weights in _MIXTURES])
    losses[0] = (1 - _LEAST_GAIN) * (losses[0] + 0.01)
    best = _MIXTURES[losses.argmin()].astype(float)
    logs = _log_posteriors(chain, np.tensordot(best, opinions, 1))
    fit = minimize_scalar(
        lambda power: -log_softmax(power * logs, axis=1)[frames, truth].mean(),
        bounds=(0.02, 1.0),
        options={"xatol": 0.01},
    )
    return best, float(fit.x)
