import pytest

from statecut.reports.verdicts import across_settings, sign_test


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [([1] * 6, True), ([-1] * 6 + [0] * 50, False), ([1] * 5, None), ([0, 0], None)],
)
def test_a_sign_test_needs_six_pairs_that_agree(gains, verdict):
    assert sign_test(gains)[0] is verdict


@pytest.mark.parametrize(
    ("outcome", "held", "verdict"),
    [(True, 3, True), (True, 2, None), (False, 1, False), (False, 3, None)],
)
def test_a_verdict_that_hangs_on_a_setting_is_no_verdict(outcome, held, verdict):
    assert across_settings(outcome, [k < held for k in range(4)])[0] is verdict
