"""A time axis that reads as the file's own clock does, with its breaks shortened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from statecut.datasets.clock import Clock
from statecut.plots.style import MUTED

_BREAK, _ALL_BREAKS = 0.03, 0.2  # the most of the axis that one break, and all of them, take
_TICKS = 9


@dataclass(frozen=True)
class TimeAxis:
    """`edges` are the times at which each part begins and ends, and `places` where they go."""

    clock: Clock
    edges: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, clock: Clock) -> "TimeAxis":
        first, last = np.r_[0, clock.breaks], np.r_[clock.breaks, len(clock.times)] - 1
        half = clock.step / 2
        edges = np.column_stack([clock.times[first] - half, clock.times[last] + half]).ravel()
        edges = np.maximum.accumulate(edges)
        widths = np.diff(edges)
        widest = widths[::2].sum() * min(_BREAK, _ALL_BREAKS / len(first))
        widths[1::2] = np.minimum(widths[1::2], widest)
        return cls(clock, edges, edges[0] + np.r_[0, widths.cumsum()])

    def rows_across(self, count: int) -> np.ndarray:
        """The row that lies under each of `count` evenly spaced columns, or -1 in a break."""
        columns = self.places[0] + np.ptp(self.places) * (np.arange(count) + 0.5) / count
        times = self._time(columns)
        rows = np.searchsorted(self.clock.times - self.clock.step / 2, times, side="right") - 1
        return np.where(np.searchsorted(self.edges, times) % 2 == 1, rows, -1)

    def draw(self, ax: Axes) -> None:
        """Data keep their true times. It is the axis's scale that shortens the breaks."""
        if len(self.clock.breaks):
            ax.set_xscale("function", functions=(self._place, self._time))
            gaps = self.edges[1:-1].reshape(-1, 2)
            ax.broken_barh(
                np.column_stack([gaps[:, 0], gaps[:, 1] - gaps[:, 0]]).tolist(),
                (0, 1),
                transform=ax.get_xaxis_transform(),
                facecolor="white",
                edgecolor=MUTED,
                hatch="////",
                linewidth=1,  # between trials that are drawn end to end, only this shows
                zorder=3,
            )
            ticks = self._ticks()
            ax.set_xticks(ticks, [f"{tick:.12g}" for tick in ticks])
        else:
            ax.xaxis.set_major_locator(self._locator("auto"))
            ax.ticklabel_format(axis="x", style="plain", useOffset=False)
        has_gaps = bool((np.diff(self.edges)[1::2] > self.clock.step / 2).any())
        label = self.clock.label + ", with breaks hatched" * has_gaps
        ax.set(xlim=self.edges[[0, -1]], xlabel=label)

    def _ticks(self) -> list[float]:
        room, ticks = np.ptp(self.places) / _TICKS, [-np.inf]
        for start, end in self.edges.reshape(-1, 2):
            for tick in self._locator(int((end - start) / room) + 2).tick_values(start, end):
                if start <= tick <= end and self._place(tick) > self._place(ticks[-1]) + 0.7 * room:
                    ticks.append(float(tick))
        return ticks[1:]

    def _locator(self, count: Any) -> MaxNLocator:
        return MaxNLocator(count, steps=[1, 2, 5, 10], integer=not self.clock.in_seconds)

    def _place(self, times: Any) -> Any:
        return _through(times, self.edges, self.places)

    def _time(self, places: Any) -> Any:
        return _through(places, self.places, self.edges)


def _through(values: Any, knots: np.ndarray, targets: np.ndarray) -> Any:
    """Linear between the knots, and with a slope of 1 beyond them."""
    return np.interp(values, knots, targets) + (values - np.clip(values, knots[0], knots[-1]))
