"""The layout of a row z = [x(t-1), ..., x(t-lags), 1, x(t)], for kernels and their callers."""

from typing import NamedTuple

from statecut.kernels.jit import shared


class RowLayout(NamedTuple):
    channels: int
    lags: int
    bias: int  # the column of the 1, and so the number of past values
    present: int  # the first column of x(t), and so the number of regressors
    width: int


@shared
def row_layout(channels: int, lags: int) -> RowLayout:
    bias = lags * channels
    return RowLayout(channels, lags, bias, bias + 1, bias + 1 + channels)


@shared
def layout_of(channels: int, width: int) -> RowLayout:
    """From a row's width; `layout_of(*whiteners.shape[-2:])` for systems."""
    return row_layout(channels, (width - 1) // channels - 1)


@shared
def first_column(layout: RowLayout, back: int) -> int:
    """Where x(t - back) begins."""
    return (back - 1) * layout.channels if back else layout.present
