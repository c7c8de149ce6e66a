import os
import subprocess
import sys

import numpy as np

import uncompiled_run


def test_kernels_give_the_same_answers_as_plain_python(tmp_path):
    command = [sys.executable, uncompiled_run.__file__, tmp_path / "answers.npz"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    with np.load(tmp_path / "answers.npz") as plain:
        for own, compiled in zip(plain.values(), uncompiled_run.answers(), strict=True):
            np.testing.assert_allclose(own, compiled, rtol=1e-3, atol=1e-5)
