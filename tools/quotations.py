"""Take figures, tables and numbers from the executed chapters, so that a slide cannot drift.

A reference such as ``"7/funnel"`` is a chapter's number, and the `name` in a cell's metadata.
"""

import re
from base64 import b64encode
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from markupsafe import Markup
from nbformat import NotebookNode

LONGEST_TABLE = 10  # rows. A longer one stands beside its claim, as a figure does


@dataclass(frozen=True)
class Exhibit:
    """What a slide shows. Its kind is "figure", "slider", "explorable" or "table"."""

    kind: str
    html: Markup


def named_cells(folder: Path) -> dict[str, NotebookNode]:
    """The cells that the decks may quote, under their references."""
    return {
        f"{path.name.partition('-')[0].removeprefix('0')}/{cell.metadata.name}": cell
        for path in folder.glob("*.ipynb")
        for cell in nbformat.read(path, as_version=4).cells
        if "name" in cell.metadata
    }


def exhibit(
    cell: NotebookNode,
    rows: list[str] | None = None,
    columns: list[str] | None = None,
    caption: str | None = None,
    half: str | None = None,
) -> Exhibit:
    """A cell's result. To be legible, a table can lose some rows, and a figure one panel."""
    data = cell.outputs[-1].data
    if "image/svg+xml" in data:
        drawing = half_of(data["image/svg+xml"], half) if half else data["image/svg+xml"]
        alt = cell.metadata.mystnb.image.alt
        image = Markup('<img src="data:image/svg+xml;base64,{}" alt="{}">').format(
            b64encode(drawing.encode()).decode(), f"The {half} half of: {alt}" if half else alt
        )
        return Exhibit("figure", image)
    for kind in ("explorable", "slider"):
        if data["text/html"].startswith(f'<div class="fairssl-{kind}'):
            return Exhibit(kind, Markup(data["text/html"]))
    table = table_of(cell, rows, columns)
    if caption:  # the chapter's may speak of rows that were left out
        table.select("caption")[0].string = caption
    is_long = len(table.select("tr")) > LONGEST_TABLE
    return Exhibit("figure" if is_long else "table", Markup(table))


def half_of(drawing: str, half: str) -> str:
    """The top or the bottom panel of an SVG figure with two."""
    size = re.search(r'width="([\d.]+)pt" height="([\d.]+)pt" viewBox="[^"]+"', drawing)
    assert size, "Matplotlib has changed how it writes a figure's size."
    width, height = size[1], float(size[2]) / 2
    top = {"top": 0, "bottom": height}[half]
    cut = f'width="{width}pt" height="{height}pt" viewBox="0 {top} {width} {height}"'
    return drawing.replace(size[0], cut, 1)


def table_of(cell: NotebookNode, rows: list[str] | None, columns: list[str] | None) -> Tag:
    """A cell's first table, or a part. A row is named by its first entries, as in ``"1, yes"``."""
    table, *_ = BeautifulSoup(cell.outputs[-1].data["text/html"], "html.parser").select("table")
    header, *body = table.select("tr")
    if rows:
        chosen = [row_named(body, name) for name in rows]
        for row in body:
            if not any(row is each for each in chosen):
                row.extract()
    if columns:
        kept = [texts_of(header).index(name) for name in columns]
        for row in table.select("tr"):
            for position, entry in enumerate(row.select("th, td")):
                if position not in kept:
                    entry.extract()
    return table


def texts_of(row: Tag) -> list[str]:
    """A row's entries, without their intervals."""
    return ["".join(each(string=True, recursive=False)).strip() for each in row.select("th, td")]


def row_named(body: list[Tag], name: str) -> Tag:
    """The one row that begins so."""
    found = [row for row in body if name in accumulate(texts_of(row), "{}, {}".format)]
    if len(found) != 1:
        raise LookupError(f"{len(found)} rows of the table begin with {name!r}.")
    return found[0]


def entry(cell: NotebookNode, row: str, column: str) -> str:
    """One number of a cell's table, as the chapter prints it."""
    header, *body = table_of(cell, None, None).select("tr")
    return texts_of(row_named(body, row))[texts_of(header).index(column)]


def printed(cell: NotebookNode) -> str:
    """What a cell printed."""
    return "".join(output.text for output in cell.outputs).strip()
