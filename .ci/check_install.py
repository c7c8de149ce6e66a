"""Install statecut into a clean environment outside the checkout, and use it there.

    python .ci/check_install.py wheel|git [--full]

`git` installs the last commit by its URL. `--full` renders the experiments with their defaults.
"""

import argparse
import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
EXPERIMENTS = ("simulated_systems", "eye_motion", "face_recognition")
SMALL = json.loads((CHECKOUT / "tests" / "small_parameters.json").read_text())


def check(source: str, full: bool, scratch: Path) -> None:
    work = scratch / "a user's folder"
    work.mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(program: str, *arguments: object) -> None:
        command = [scratch / "venv" / "bin" / program, *map(str, arguments)]
        subprocess.run(command, cwd=work, env=environment, check=True)

    venv.create(scratch / "venv", with_pip=True)
    quietly = ("--quiet", "--disable-pip-version-check")
    if source == "wheel":
        call("pip", "wheel", *quietly, "--no-deps", "--wheel-dir", scratch, CHECKOUT)
        call("pip", "install", *quietly, *scratch.glob("statecut-*.whl"))
    else:
        call("pip", "install", *quietly, f"git+{CHECKOUT.as_uri()}")

    (package,) = scratch.glob("venv/lib/*/site-packages/statecut")
    for path in (package, *package.rglob("*")):  # as where an administrator has installed it
        path.chmod(path.stat().st_mode & ~0o222)

    call("statecut", "copy", "mine")
    shipped = CHECKOUT / "notebooks"
    for notebook in (*shipped.glob("*.ipynb"), *shipped.glob("lessons/*.ipynb")):
        assert (work / "mine" / notebook.relative_to(shipped)).is_file(), notebook.name

    if full:
        call("statecut", "run")
    else:
        for name in EXPERIMENTS:
            pairs = (("-p", key, repr(value)) for key, value in SMALL[name].items())
            call("statecut", "run", name, *(word for pair in pairs for word in pair))
    for name in EXPERIMENTS:
        (page,) = (work / "reports").glob(f"{name}*.html")
        assert "data:image/" in page.read_text(encoding="utf-8"), f"{name} has no figure"
        assert json.loads(page.with_suffix(".json").read_text())["metrics"], (
            f"{name} has no metrics"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=("wheel", "git"))
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        check(options.source, options.full, Path(folder))
