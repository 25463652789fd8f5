"""Run a notebook's cells in this process, which is quicker than starting a kernel."""

from types import SimpleNamespace

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tools.repository import has_tag, of_type


def run_cells(notebook, on_magic=pytest.fail, **form):
    """Give the names that the cells define. `form` overrides those of the cell of parameters."""
    names = {"get_ipython": lambda: SimpleNamespace(run_line_magic=on_magic)}
    for cell in of_type(notebook.cells, "code"):
        exec(TransformerManager().transform_cell(cell.source), names)
        names |= form if has_tag(cell, "parameters") else {}
    return names
