import os
import signal
import threading

import joblib
import numpy as np
import pytest

from statecut import HybridSystem, LatticeClassifier, LatticeHMM
from statecut.core.threads import interruptibly, limit_threads, map_threads, thread_count
from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import switching_rotations


def test_pieces_come_back_in_order_and_do_not_spread_further():
    with limit_threads(3):
        assert map_threads(lambda n: (n, thread_count()), range(9)) == [(n, 1) for n in range(9)]


def test_the_earliest_failed_piece_is_the_one_reported():
    with limit_threads(3), pytest.raises(ValueError, match="'b'"):
        map_threads(int, ["1", "b", "c", "d", "5"])


def test_long_work_gives_its_result_or_its_error():
    with limit_threads(5):
        assert interruptibly(thread_count) == 5
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0)


def test_ctrl_c_does_not_wait_for_long_work():
    may_end, ended = threading.Event(), threading.Event()

    def work():
        os.kill(os.getpid(), signal.SIGINT)
        may_end.wait(30)
        ended.set()

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interruptibly(work)
    signal.signal(signal.SIGINT, usual)
    assert not ended.is_set()
    may_end.set()


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_models_give_the_same_answers_in_joblibs_processes(backend):
    parts = np.split(switching_rotations(42_000, 2, 2, random_state=0).sequence, 2)
    faces = orl_faces()[:3, :2, ::4, ::4].reshape(6, 28, 23)
    model = HybridSystem(2).fit(parts[0][:500])

    def answers():
        classifier = LatticeClassifier(LatticeHMM((4, 4))).fit(faces, [0, 0, 1, 1, 2, 2])
        return *model.predict(parts), classifier.decision_function(faces)

    with joblib.parallel_config(backend):
        elsewhere = answers()
    for own, other in zip(answers(), elsewhere, strict=True):
        np.testing.assert_array_equal(own, other)
