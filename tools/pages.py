"""A Sphinx extension that turns a chapter, which is made to be run, into a page to be read.

It also tells the search which chapter teaches each term.
"""

import json
import re
from typing import Any

import nbformat
from docutils.nodes import make_id
from nbformat import NotebookNode
from sphinx.application import Sphinx

from tools import links
from tools.repository import has_tag

COLAB_FORM = re.compile(r"^# @(?:title|markdown) .*\n|  # @param .*", re.MULTILINE)


def as_page(notebook: NotebookNode) -> NotebookNode:
    """Drop what only a running notebook needs, and join each caption to its figure."""
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        if has_tag(cell, "setup") or has_tag(cell, "claims"):
            continue
        if has_tag(cell, "caption"):
            figure = {"caption": cell.source.removeprefix("*").removesuffix("*")}
            cells[-1].metadata.mystnb = cells[-1].metadata.get("mystnb", {}) | {"figure": figure}
            continue
        if cell.cell_type == "code":
            cell.source = COLAB_FORM.sub("", cell.source)
            # Folded cells that show nothing share the fold of the next one.
            if cells and is_folded(cell) and is_folded(cells[-1]) and not cells[-1].outputs:
                cell.source = f"{cells.pop().source}\n\n{cell.source}"
        cells.append(cell)
    notebook.cells = cells
    return notebook


def is_folded(cell: NotebookNode) -> bool:
    """Whether a cell only sets up, draws or formats."""
    return has_tag(cell, "hide-input")


def rewrite(app: Sphinx, name: str, source: list[str]) -> None:
    """Replace a chapter's text, as Sphinx reads it."""
    if name.startswith("notebooks/"):
        source[0] = nbformat.writes(as_page(nbformat.reads(source[0], as_version=4)))


def add_search(app: Sphinx, name: str, *others: Any) -> None:
    """Give the search page its script. A definition's last link is to its chapter."""
    if name == "search":
        terms = [
            [term, make_id(term), links.target_of(link, "book").rpartition(".")[0]]
            for term, words in links.glossary().values()
            for link in list(links.LINK.finditer(words))[-1:]
        ]
        app.add_js_file(None, body=f"const GLOSSARY = {json.dumps(terms)};")
        app.add_js_file("search.js")


def setup(app: Sphinx) -> None:
    """Sphinx calls this."""
    app.connect("source-read", rewrite)
    app.connect("html-page-context", add_search)
