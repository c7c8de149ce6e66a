"""Move a system's eigenvalues, and see its trajectories (Kawashima and Matsuyama, section 2.3)."""

import ipywidgets as widgets
import numpy as np

from statecut.dynamics.linear.system import LinearSystem
from statecut.explore.explorer import Explorer, caption, new_figure, slider
from statecut.plots.style import INK, MUTED, PALETTE
from statecut.plots.systems import plot_eigenvalues, plot_phase_portrait

_PAIR, _REAL = "a complex pair", "two real numbers"
_FRAMES, _START = 60, (1.0, 0.0)
_REACH = 1.3


def explore_eigenvalues() -> Explorer:
    """A system of two channels: its eigenvalues, its flow, and one run over time.

    The controls are `kind`; `modulus` and `angle` for a complex pair, or `first` and `second` for
    real eigenvalues; `skew`, which leans the modes and leaves the eigenvalues; and `noise`.

    Examples
    --------
    >>> explorer = explore_eigenvalues().set(modulus=1.05, angle=30)
    """
    controls = {
        "kind": widgets.Dropdown(options=[_PAIR, _REAL], description="eigenvalues"),
        "noise": slider("noise", 0, 0, 0.2, 0.01),
        "modulus": slider("modulus", 0.94, 0, 1.1, 0.01),
        "angle": slider("angle (degrees)", 20, 0, 180, 1, ".0f"),
        "first": slider("first", 0.9, -1.1, 1.1, 0.01),
        "second": slider("second", 0.6, -1.1, 1.1, 0.01),
        "skew": slider("skew of modes", 0, -2, 2, 0.1, ".1f"),
    }
    figure = new_figure(3.3, (0.65, 0.5, 2.1, 2.1), (3.45, 0.5, 2.1, 2.1), (6.25, 0.5, 2.65, 2.1))
    plane, flow, course = figure.axes
    headline = figure.text(0.01, 0.93, "", size=11, weight="bold")

    def draw(kind: str, noise: float, skew: float, **values: float) -> None:
        in_use = ("modulus", "angle") if kind == _PAIR else ("first", "second")
        for name in values:
            controls[name].layout.display = None if name in in_use else "none"
        core = (_turning if kind == _PAIR else _scaling)(*(values[name] for name in in_use))
        modes = np.array([[1, skew], [0, 1]])
        system = LinearSystem(modes @ core @ np.linalg.inv(modes), 0, noise**2, _START, 0)
        run = system.generate(_FRAMES, random_state=0)

        headline.set_text(describe(system))
        plot_eigenvalues([system], ax=plane).set(xlim=(-_REACH, _REACH), ylim=(-_REACH, _REACH))
        caption(plane, "Eigenvalues")
        plot_phase_portrait(system, ax=flow)
        flow.plot(*run.T, ".-", color=INK, linewidth=0.6, markersize=4)
        flow.set(
            xlim=(-_REACH, _REACH), ylim=(-_REACH, _REACH), xticks=[-1, 0, 1], yticks=[-1, 0, 1]
        )
        caption(flow, "Free runs, and one in black")
        course.axhline(0, color=MUTED, linewidth=0.5)
        for channel, colour in enumerate([INK, PALETTE[1]]):
            course.plot(run[:, channel], ".-", color=colour, markersize=3, linewidth=1)
        reach = max(_REACH, 1.1 * np.abs(run).max())
        course.set(xlabel="frame", ylim=(-reach, reach), xticks=range(0, _FRAMES + 1, 20))
        course.locator_params(axis="y", nbins=4)
        caption(course, "That run: channels 0 and 1 (orange)")

    return Explorer(figure, draw, controls)


def describe(system: LinearSystem) -> str:
    """What the slowest mode does, in words, and the paper's bound on it."""
    radius, angle = round(system.spectral_radius, 9), abs(np.angle(system.eigenvalues[0]))
    if radius == 0:
        fate = "Comes to rest at once"
    elif radius == 1:
        fate = "Neither settles nor grows"
    else:
        change = "Settles, halving" if radius < 1 else "Explodes, doubling"
        fate = f"{change} every {1 / abs(np.log2(radius)):.1f} frames"
    swing = f"; period {2 * np.pi / angle:.1f} frames" if radius and angle > 1e-6 else ""
    return f"{fate}{swing}. Gershgorin bound {system.gershgorin_bound:.2f}."


def _turning(modulus: float, degrees: float) -> np.ndarray:
    value = modulus * np.exp(1j * np.radians(degrees))
    return np.array([[value.real, -value.imag], [value.imag, value.real]])


def _scaling(first: float, second: float) -> np.ndarray:
    """The modes lie along the diagonals, so that a run from the first axis stirs both."""
    return np.array([[first + second, first - second], [first - second, first + second]]) / 2
