"""From rows of text, as a CSV file or a sheet gives them, to a table."""

from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter

import pandas as pd
import pyarrow

from fairssl.auditing.header import Request
from fairssl.auditing.text import HEAD
from fairssl.errors import InputError, shown

BATCH = 50_000


def batches(rows: Iterator[list[str]], request: Request, delimited: bool) -> Iterator[pd.DataFrame]:
    """Yield the needed columns as text, indexed by the row numbers that a spreadsheet shows.

    In a `delimited` file a cell beyond the header means that its row has shifted.
    In a sheet it is only a remark.
    """
    head = list(islice(rows, HEAD))
    scores = list(map(request.score, head))
    if not any(cells for _, cells in scores):
        raise InputError(f"The table is empty, or starts below row {HEAD}.")
    top = scores.index(max(scores))
    header, body = head[top], head[top + 1 :]
    if delimited and has_row_names(header, body):
        header = ["", *header]
    positions = request.choose(header)

    rows, first, width = chain(body, rows), top + 2, len(header)
    pick = itemgetter(*positions.values(), 0)  # the 0 makes it a tuple, however few columns
    step = len(positions) + 1
    while True:
        flat: list[str] = []  # a list for each row would keep the garbage collector busy
        for number, row in enumerate(islice(rows, BATCH), first):
            if len(row) != width:
                if delimited:
                    refuse_overflow(row, width, number)
                row += [""] * width
            flat += pick(row)
        cells = {name: as_strings(flat[at::step]) for at, name in enumerate(positions)}
        batch = pd.DataFrame(cells, index=pd.RangeIndex(first, first + len(flat) // step))
        yield batch
        if len(batch) < BATCH:
            return
        first += BATCH


def as_strings(cells: list[str]) -> pd.arrays.ArrowStringArray:
    """Store text compactly."""
    return pd.arrays.ArrowStringArray(pyarrow.array(cells, pyarrow.large_string()))


def has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R writes a name before each row, and no cell above those names."""
    rows = [row for row in body if row]
    return (
        all(len(row) == len(header) + 1 and row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows) > 1
        and all(row[0].isdecimal() for row in rows)
    )


def refuse_overflow(row: list[str], width: int, number: int) -> None:
    """Allow only empty cells beyond the header's."""
    if extra := [cell for cell in row[width:] if cell.strip()]:
        raise InputError(
            f"Row {number} has more cells than the header's {width}: {shown(extra[0])} is in no "
            "column. A cell that contains the separator needs quotation marks."
        )
