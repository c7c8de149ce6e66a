"""Draws overview.png, the README's picture, beside this file."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

from statecut import BehaviourModel, LatticeHMM
from statecut.datasets.orl import orl_faces
from statecut.plots.lattices import plot_alignment
from statecut.plots.segmentation import plot_segmentation
from statecut.plots.style import use_style

use_style()
figure = plt.figure(figsize=(9, 2.7), dpi=140, layout="none")
left, right = figure.add_axes((0.01, 0.02, 0.74, 0.86)), figure.add_axes((0.77, 0.02, 0.22, 0.86))

voltage = np.fromfile(get_sample_data("membrane.dat", asfileobj=False), np.float32)
plot_segmentation(voltage, BehaviourModel().fit_predict(voltage), ax=left)
left.get_legend().remove()
left.set_title("A recorded membrane potential, cut into behaviours with no settings given")
left.set_axis_off()

photographs = orl_faces()[4]
alignment = LatticeHMM().fit(photographs[:-1]).align(photographs[-1])
plot_alignment(photographs[-1], alignment, right, every=3).images[0].set_interpolation("bicubic")
right.set_title("An ORL face's lattice")

figure.savefig(Path(__file__).with_suffix(".png"), metadata={"Software": None})
