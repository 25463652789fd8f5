"""Make a notebook's links work wherever it is opened: alone, or in the course pack.

In the checkout they are paths to ``book`` and to the other chapters, which Sphinx follows.
"""

import functools
import posixpath
import re
from pathlib import Path
from urllib.parse import quote

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from tools.repository import ROOT, Origin, of_type

BRANCH = "published"
GITHUB, COLAB = "https://github.com/", "https://colab.research.google.com"
GLOSSARY = "book/glossary.md"
LINK = re.compile(
    r"\[(?P<words>[^\[\]]*)\]\((?P<path>[\w./-]+\.(?:md|ipynb))?(?:#(?P<anchor>[\w-]+))?\)"
)
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


@functools.cache
def glossary() -> dict[str, tuple[str, str]]:
    """Each term and its definition, under its anchor."""
    entries = (ROOT / GLOSSARY).read_text("utf-8").split("\n## ")[1:]
    parts = (entry.partition("\n") for entry in entries)
    return {default_slugify(term): (term, words.strip()) for term, _, words in parts}


def target_of(link: re.Match[str], folder: str) -> str:
    """The file that a link in that folder leads to, from the top of the checkout."""
    return posixpath.normpath(f"{folder}/{link['path']}") if link["path"] else ""


def jupyter_anchor(heading: str) -> str:
    """JupyterLab keeps a heading's capitals and its punctuation, where Sphinx drops them."""
    return quote(re.sub("[`*]", "", heading).replace(" ", "-"), safe="?,:'")


def with_terms(notebook: NotebookNode) -> NotebookNode:
    """End a notebook with the definitions that it links, and send those links there."""
    used = set()

    def inward(link: re.Match[str]) -> str:
        if target_of(link, "notebooks") != GLOSSARY or not link["anchor"]:
            return link[0]
        used.add(link["anchor"])
        return f"[{link['words']}](#{jupyter_anchor(glossary()[link['anchor']][0])})"

    for cell in of_type(notebook.cells, "markdown"):
        cell.source = LINK.sub(inward, cell.source)
    # Colab gives a heading no anchor of its own.
    entries = [
        f'<a name="{jupyter_anchor(term)}"></a>\n\n### {term}\n\n' + LINK.sub(r"\g<words>", words)
        for anchor, (term, words) in glossary().items()
        if anchor in used
    ]
    if entries:
        notebook.cells.append(new_markdown_cell("\n\n".join(["## Terms", *entries]), id="terms"))
    return notebook


def alone(notebook: NotebookNode, origin: Origin | None) -> NotebookNode:
    """For a notebook with no neighbours. Without a published book, a link out becomes words."""

    def outward(link: re.Match[str]) -> str:
        if not (target := target_of(link, "notebooks")):
            return link[0]
        if origin is None or not origin.address.startswith(GITHUB):
            return link["words"]
        if target.endswith(".ipynb"):
            repository = origin.address.removeprefix(GITHUB)
            return f"[{link['words']}]({COLAB}/github/{repository}/blob/{BRANCH}/{target})"
        anchor = f"#{link['anchor']}" if link["anchor"] else ""
        return f"[{link['words']}]({origin.address}/blob/{origin.commit}/{target}{anchor})"

    for cell in of_type(with_terms(notebook).cells, "markdown"):
        cell.source = LINK.sub(outward, cell.source)
    return notebook


@functools.cache
def headings_of(path: Path) -> dict[str, str]:
    """A page's or a chapter's headings, under the anchors that Sphinx gives them."""
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join(x.source for x in of_type(nbformat.reads(text, 4).cells, "markdown"))
    return {default_slugify(heading): heading for heading in HEADING.findall(text)}


def for_jupyter(text: str, source: Path) -> str:
    """Spell the anchors in some Markdown from `source` as JupyterLab does."""

    def respelt(link: re.Match[str]) -> str:
        target = source.parent / link["path"] if link["path"] else source
        if not (heading := link["anchor"] and headings_of(target).get(link["anchor"])):
            return link[0]
        return f"[{link['words']}]({link['path'] or ''}#{jupyter_anchor(heading)})"

    return LINK.sub(respelt, text)
