import numpy as np
import pytest
from numpy.testing import assert_array_equal

from statecut.datasets.simulated_motion import settling_systems, switching_rotations


@pytest.mark.parametrize("simulate", [settling_systems, switching_rotations])
@pytest.mark.parametrize(("n_systems", "n_channels"), [(1, 1), (3, 2), (5, 3)])
def test_each_frame_comes_from_the_system_of_its_label(simulate, n_systems, n_channels):
    sequence, labels, systems, _ = simulate(300, n_systems, n_channels, noise=0, random_state=0)
    assert set(labels) == set(range(n_systems))
    for t in range(1, 300):
        system = systems[labels[t]]
        assert sequence[t] == pytest.approx(system.F @ sequence[t - 1] + system.g)


def test_settling_systems_have_the_row_sum_and_follow_the_seed():
    first, again = (settling_systems(row_sum=0.4, random_state=3) for _ in range(2))
    assert [system.gershgorin_bound for system in first.systems] == pytest.approx([0.4] * 3)
    assert_array_equal(first.sequence, again.sequence)


@pytest.mark.parametrize(("spread", "deviation"), [(0.25, 5), (None, 19.5)])
def test_durations_and_measurement_noise(spread, deviation):
    run = switching_rotations(
        50_000, duration=20, duration_spread=spread, measurement_noise=0.3, random_state=0
    )
    durations = np.diff(np.flatnonzero(np.diff(run.labels)))
    assert (durations.mean(), durations.std()) == pytest.approx((20, deviation), rel=0.08)
    assert (run.sequence - run.states).std() == pytest.approx(0.3, rel=0.02)


def test_systems_that_might_not_settle_are_refused():
    with pytest.raises(ValueError, match="row_sum from 0 to under 1"):
        settling_systems(row_sum=1)
