import os

import nbformat
import pytest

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
