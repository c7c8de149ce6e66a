import os
import tempfile
from functools import partial
from pathlib import Path

import nbformat
import papermill
import pytest
from jupyter_client.manager import AsyncKernelManager

from statecut.reports.execution import private_connection

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def make_notebook(tmp_path):
    """Writes a notebook of a title, a parameters cell and code cells, and returns its path."""

    def make(parameters, *cells, name="tool", prose="# A tool"):
        notebook = nbformat.v4.new_notebook()
        notebook.cells = [
            nbformat.v4.new_markdown_cell(prose),
            nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
            *map(nbformat.v4.new_code_cell, cells),
        ]
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
        return tmp_path / f"{name}.ipynb"

    return make


@pytest.fixture
def plain_papermill():
    """papermill's own call, but with no TCP port that a test beside it could take."""
    with tempfile.TemporaryDirectory() as folder:

        class Manager(AsyncKernelManager):
            def __init__(self, **options):
                super().__init__(**options | private_connection(Path(folder)))

        yield partial(papermill.execute_notebook, kernel_manager_class=Manager, progress_bar=False)
