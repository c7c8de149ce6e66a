"""Small uses of every model, whose answers `test_uncompiled` compares with and without the JIT."""

import sys
import warnings

import numpy as np

import statecut
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import settling_systems, switching_rotations


def sequence_answers():
    simulation = switching_rotations(60, 2, 2, random_state=0)
    gappy = simulation.sequence.copy()
    gappy[20:23, 0] = np.nan
    yield statecut.LinearSystem.identify(gappy).smooth(gappy).means
    yield statecut.HybridSystem(2, max_iter=2).fit(simulation.sequence).transitions_
    for options in ({}, {"durations": "explicit"}, {"latent": True}):
        model = statecut.HybridSystem(init=simulation.labels, max_iter=2, **options).fit(gappy)
        yield from (model.predict(gappy), model.predict_proba(gappy), model.filter(gappy))
        yield model.sample(10, random_state=0)[0]
        yield model.forecast(gappy, 2, n_paths=20).mean
        yield model.live().update(gappy[0])
    settling = settling_systems(80, random_state=0).sequence
    yield statecut.DynamicsClustering("paper").fit(settling).generate(2)


def image_answers():
    faces = orl_faces()[:2, :2, ::12, ::12].reshape(4, 10, 8)
    lattice = statecut.LatticeHMM((3, 3), annealing=False, max_iter=2)
    for model in (lattice, statecut.EmbeddedHMM((3, 3), max_iter=2), statecut.PixelGaussian()):
        yield model.fit(faces).score_samples(faces)
    yield lattice.align(faces)[0].bound


def answers():
    return [np.asarray(answer, float) for answer in (*sequence_answers(), *image_answers())]


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    np.savez(sys.argv[1], *answers())
