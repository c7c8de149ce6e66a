"""Forward-backward for a chain that prefers no state, in time that is linear in the states."""

import numpy as np

from statecut.kernels.jit import kernel
from statecut.kernels.simd.exponential import exp_or_zero
from statecut.kernels.simd.lanes import (
    LANES,
    if_less,
    lane_numbers,
    larger,
    largest_of,
    load,
    load_first,
    spread_double,
    store,
    store_first,
    sum_of,
    trailing_zeros,
    where_less,
)
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

_SMALL = 1e-200


@kernel
def forward_backward(
    log_emissions: np.ndarray,
    bounds: np.ndarray,
    hazard: float,
    least: float,
    posteriors: np.ndarray,
    labels: np.ndarray,
) -> tuple[float, float]:
    """Write the posteriors over `least` and the likeliest states; return log Z and the switches.

    The sequences between `bounds` start in any state, and switch with probability `hazard` > 0 to
    any other. So the transitions are a I + b, the filter is f(t) ∝ e(t) ∘ (a f(t-1) + b), and the
    posterior is p(t) = f(t) ∘ (a r + b Σ r), with r = p(t+1) / (a f(t) + b).
    Plain twin: `reference.chains.summarise_paths`.
    """
    states = log_emissions.shape[1]
    b = hazard / max(states - 1, 1)
    a = 1 - states * b
    held = aligned_zeros(1, whole_lanes(states))  # what one frame hands to the next
    log_total, product, switches = 0.0, 1.0, 0.0
    for n in range(len(bounds) - 1):
        start, end = bounds[n], bounds[n + 1]
        gain, floor = 0.0, 1 / states
        for t in range(start, end):
            peaks, sums = spread_double(-np.inf), spread_double(0.0)
            for k in range(0, states, LANES):
                peaks = larger(peaks, load_first(log_emissions, (t, k), states - k, -np.inf))
            peak = largest_of(peaks)
            for k in range(0, states, LANES):
                own = exp_or_zero(load_first(log_emissions, (t, k), states - k, -np.inf) - peak)
                own = own * (gain * load(held, (0, k)) + floor)
                store(held, (0, k), own)
                sums += own
            total = sum_of(sums)
            gain, floor, log_total, product = a / total, b, log_total + peak, product * total
            for k in range(0, states, LANES):
                store_first(posteriors, (t, k), states - k, load(held, (0, k)) * (1 / total))
            if product < _SMALL:
                log_total, product = log_total + np.log(product), 1.0

        for k in range(0, states, LANES):  # as if a frame of no evidence followed
            store(held, (0, k), a * load_first(posteriors, (end - 1, k), states - k, 0.0) + b)
        for t in range(end - 1, start - 1, -1):
            sums, leaving, peaks = spread_double(0.0), spread_double(0.0), spread_double(0.0)
            for k in range(0, states, LANES):
                filtered = load_first(posteriors, (t, k), states - k, 0.0)
                inverse = if_less(lane_numbers() + k, states, 1.0 / (a * filtered + b), 0.0)
                ratio = load(held, (0, k)) * inverse
                store(held, (0, k), ratio)
                sums += ratio
                leaving += (1.0 - filtered) * ratio
            switches += b * sum_of(leaving) * (t < end - 1)
            floor = b * sum_of(sums)
            for k in range(0, states, LANES):
                filtered = load_first(posteriors, (t, k), states - k, 0.0)
                own = filtered * (a * load(held, (0, k)) + floor)
                store(held, (0, k), own)
                store_first(posteriors, (t, k), states - k, if_less(least, own, own, 0.0))
                peaks = larger(peaks, own)
            peak, label = largest_of(peaks), 0
            for k in range(whole_lanes(states) - LANES, -1, -LANES):
                best = ~where_less(load(held, (0, k)), peak) & 2**LANES - 1
                label = k + trailing_zeros(best) if best else label
            labels[t] = label
    return log_total + np.log(product), switches
