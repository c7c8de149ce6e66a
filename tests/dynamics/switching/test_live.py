import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import switching as plain
from statecut import HybridSystem
from statecut.datasets.simulated_motion import switching_rotations
from statecut.kernels.dynamics.standard_frames import standard_frames

FRAMES, LABELS, _, _ = switching_rotations(2500, 3, 3, random_state=0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 9999), st.booleans())
def test_standard_frames_equal_the_plain_ones(seed, skip_repeats):
    rng = np.random.default_rng(seed)
    frames = rng.normal(0, 5, (20, 4)).repeat(rng.integers(1, 3, 20), axis=0)
    frames[rng.random(frames.shape) < 0.1] = np.nan
    table = np.array([[-8, 8, 0, 0, 1, 2], [-np.inf, np.inf, 3, -1, 0, 0.1], [-9, 7, 0, 0, 0, 0.5]])
    arguments = frames, rng.permutation(4)[:3], table, skip_repeats, 12.0
    np.testing.assert_allclose(standard_frames(*arguments), plain.standard_frames(*arguments))


@pytest.mark.parametrize("options", [{}, {"lags": 3}, {"durations": "explicit"}, {"latent": True}])
def test_frames_one_at_a_time_give_what_the_whole_sequence_gives(options):
    model = HybridSystem(init=LABELS, max_iter=3, **options).fit(FRAMES)
    damaged = np.where(np.random.default_rng(0).random(FRAMES.shape) < 0.02, np.nan, FRAMES)
    damaged[50:55], damaged[99], damaged[-8:, 1], damaged[200, 0] = np.nan, damaged[98], np.nan, 1e9
    live, reused = model.live(), np.empty(3)
    found = []
    for frame in damaged:
        reused[:] = frame
        found.append(live.update(reused))
    np.testing.assert_allclose(found, model.filter(damaged), atol=1e-9)
    np.testing.assert_allclose(live.forecast(3).upper, model.forecast(damaged, 3).upper, atol=1e-6)


def test_a_frame_may_be_a_list_or_a_named_row_and_a_bad_one_changes_nothing():
    table = pd.DataFrame(FRAMES, columns=list("abc"))
    model = HybridSystem(init=LABELS, max_iter=1).fit(table)
    live = model.live()
    live.update(list(FRAMES[0]))
    for bad, cause in [(np.array([0, np.inf, 0]), "infinite"), (np.zeros(2), "2 channels")]:
        with pytest.raises(ValueError, match=cause):
            live.update(bad)
    np.testing.assert_allclose(live.update(table.iloc[1, ::-1]), model.filter(table[:2])[1])
