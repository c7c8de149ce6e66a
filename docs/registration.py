"""Draws registration.png, for lattice.md, beside this file."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from statecut import LatticeTemplate
from statecut.datasets.digits import stretched_digits
from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.orl import orl_faces
from statecut.plots.lattices import plot_image
from statecut.plots.style import PALETTE, use_style

use_style()
digits, labels = stretched_digits()
piles = jittered_views(orl_faces()[:, 0], jitter=2, side=96), digits[labels == 3][:40]
figure, panels = plt.subplots(2, 6, figsize=(9, 3.5), dpi=110)
for pile, (plain, learnt, *others) in zip(piles, panels, strict=True):
    training, new = pile[2:], pile[:2]
    template = LatticeTemplate().fit(training)
    plot_image(training.mean(axis=0), plain, "plain mean")
    plot_image(template.template_, learnt, "template")
    grid = np.stack(np.meshgrid(*[np.linspace(0.3, 0.7, 5) * len(new[0])] * 2), axis=-1)
    marked = [(learnt, grid)]
    for image, given, warped in zip(new, others[:2], others[2:], strict=True):
        marked.append((plot_image(image, given, "new image"), template.transfer(grid, None, image)))
        plot_image(template.warp(image), warped, "warped")
    for ax, points in marked:
        ax.plot(*(points.reshape(-1, 2).T[::-1] + 0.5), ".", color=PALETTE[1], markersize=4)

figure.savefig(Path(__file__).with_suffix(".png"), metadata={"Software": None})
