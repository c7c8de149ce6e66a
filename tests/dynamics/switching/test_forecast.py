import numpy as np
import pytest
from scipy.signal import lfilter

from statecut import HybridSystem, LinearSystem, load
from statecut.datasets.simulated_motion import switching_rotations


@pytest.mark.parametrize("sensors", [{}, {"R": 1e-3}])
def test_a_forecast_after_a_gap_is_one_from_before_it(sensors):
    system = LinearSystem([[0.9, -0.3], [0.3, 0.9]], Q=0.1, **sensors)
    model, seen = HybridSystem.from_parameters([system], [[1]]), system.generate(50, 0)
    far = model.forecast(seen, 23, n_paths=4000)
    near = model.forecast(np.r_[seen, np.full((20, 2), np.nan)], 3, n_paths=4000)
    np.testing.assert_allclose(near.mean, far.mean[20:], atol=0.08)
    np.testing.assert_allclose(near.std, far.std[20:], rtol=0.06)


def test_a_lost_channel_is_forecast_as_the_kalman_filter_would():
    system = LinearSystem([[0.9, -0.3], [0.3, 0.9]], Q=0.1)
    seen = system.generate(50, 0)
    seen[35:, 1] = np.nan
    ahead = HybridSystem.from_parameters([system], [[1]]).forecast(seen, 1, n_paths=4000)
    exact = system.filter(np.r_[seen, np.full((1, 2), np.nan)])
    np.testing.assert_allclose(ahead.mean[0], exact.means[-1], atol=0.05)
    np.testing.assert_allclose(ahead.std[0], exact.covariances[-1].diagonal() ** 0.5, rtol=0.06)


def test_bands_hold_their_share_where_the_model_is_wrong(tmp_path):
    noise = np.random.default_rng(0).normal(size=(8000, 3))
    smooth = lfilter([1], np.poly([0.9, 0.8, 0.5]), noise, axis=0)  # one lag cannot describe it
    HybridSystem(1, lags=1).fit(smooth[:4000]).save(tmp_path / "model")
    calibrated = load(tmp_path / "model")
    plain = HybridSystem.from_parameters(calibrated.systems_, [[1]])

    def coverage(model):
        inside = []
        for t in range(4100, 7900, 25):
            band, real = model.forecast(smooth[t - 5 : t], 10, n_paths=200), smooth[t : t + 10]
            inside.append((band.lower <= real) & (real <= band.upper))
        return np.mean(inside, axis=(0, 2))

    np.testing.assert_allclose(coverage(calibrated), 0.9, atol=0.06)
    assert coverage(plain)[-1] < 0.7


def test_forecasts_are_in_the_range_of_angles_and_at_the_offset_of_their_recording():
    frames = switching_rotations(3000, 4, 4, random_state=0).sequence
    offsets = np.random.default_rng(0).normal(0, 0.5, (4, 4))
    shifted = [part + offset for part, offset in zip(np.split(frames, 4), offsets, strict=True)]
    for parts, unit in ((shifted, 1), ([(30 * frames + 350) % 360 - 180], 30)):
        model, errors = HybridSystem().fit(parts), []
        assert any("offset" in note or "wrap" in note for note in model.notes_)
        for t in range(400, 700, 10):
            errors.append(model.forecast(parts[-1][:t], 1, n_paths=100).mean[0] - parts[-1][t])
        assert np.quantile(np.abs(errors), 0.75) < 0.12 * unit
