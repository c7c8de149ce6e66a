import shutil
import subprocess
import sys
from pathlib import Path

from statecut.kernels import jit

CALLER = """
from copied.jit import kernel
from copied.callee import answer
@kernel
def ask():
    return answer()
"""
CALLEE = "from copied.jit import kernel\n@kernel\ndef answer():\n    return {}\n"


def test_a_cached_kernel_sees_a_change_in_another_file(tmp_path):
    folder = tmp_path / "copied"
    folder.mkdir()
    shutil.copy(Path(jit.__file__), folder)
    (folder / "caller.py").write_text(CALLER)
    for value in (1, 22):
        (folder / "callee.py").write_text(CALLEE.format(value))
        command = [sys.executable, "-c", "from copied.caller import ask; print(ask())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
