"""environment.yml must give conda users what pyproject.toml gives everyone else."""

import tomllib
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parent.parent
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
ENVIRONMENT = yaml.safe_load((CHECKOUT / "environment.yml").read_text())


def test_the_same_packages_and_versions_are_listed():
    extras = PROJECT["optional-dependencies"]
    needed = (extras[name] for name in ("test", "dask", "parquet", "video", "lab"))
    named = set(PROJECT["dependencies"]).union(*needed)
    # conda finds the releases that a platform has without a marker.
    wanted = {line for line in named if not line.startswith("statecut[") and ";" not in line}
    *from_conda, from_pip = ENVIRONMENT["dependencies"]
    listed = {line.replace("_", "-") for line in (*from_conda, *from_pip["pip"])}
    assert listed == wanted | {f"python{PROJECT['requires-python']}", "pip", "-e ."}


def test_only_conda_forge_is_used():
    assert ENVIRONMENT["channels"] == ["conda-forge", "nodefaults"]
