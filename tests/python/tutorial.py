"""Runs examples/tutorial.ipynb and docs/tutorial.md, and keeps their outputs in both: tutorial.py PROGRAM"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from planted import PROGRAM, ROOT
from traitlets.config import Config

NOTEBOOK = ROOT / "examples/tutorial.ipynb"
PAGE = ROOT / "docs/tutorial.md"
os.environ["PATH"] = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"


def execute(folder, parameters=None):
    """`parameters` is code in place of the first cell's. A cell that fails raises its error."""
    notebook = nbformat.read(NOTEBOOK, 4)
    (first,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    first.source = parameters or first.source
    with tempfile.TemporaryDirectory() as sockets:  # so that the kernel opens no port
        config = Config({"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}})
        return NotebookClient(notebook, timeout=None, record_timing=False, config=config).execute(cwd=folder)


def with_outputs(page, folder):
    """Each block that starts with `$ COMMAND` gets what that command prints in the folder."""
    setting = re.search(r"^RUN=.*", page, re.MULTILINE)[0]

    def block(match):
        printed = subprocess.check_output(["bash", "-ec", f"{setting}\n{match[1]}"], cwd=folder, text=True)
        return f"```\n$ {match[1]}\n{printed.rstrip()}\n```"

    return re.sub(r"```\n\$ ([^\n]*)\n.*?```", block, page, flags=re.DOTALL)


def forget_names(folder):
    """The notebook and the page each rename a family."""
    for file in Path(folder).glob("runs/layers/*/names.csv"):
        file.unlink()


if __name__ == "__main__":
    forget_names(ROOT)
    nbformat.write(execute(NOTEBOOK.parent), NOTEBOOK)
    forget_names(ROOT)
    PAGE.write_text(with_outputs(PAGE.read_text(), ROOT))
