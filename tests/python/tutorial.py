"""Runs examples/tutorial.ipynb, and keeps its outputs in it: tutorial.py PROGRAM"""

import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from planted import PROGRAM, ROOT

NOTEBOOK = ROOT / "examples/tutorial.ipynb"


def execute(folder, parameters=None):
    """`parameters` is code in place of the first cell's. A cell that fails raises its error."""
    notebook = nbformat.read(NOTEBOOK, 4)
    (first,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    first.source = parameters or first.source
    os.environ["PATH"] = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
    return NotebookClient(notebook, timeout=None, record_timing=False).execute(cwd=folder)


if __name__ == "__main__":
    nbformat.write(execute(NOTEBOOK.parent), NOTEBOOK)
