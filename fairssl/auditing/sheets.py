"""The rows of an xlsx workbook."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from fairssl.auditing.text import HEAD
from fairssl.errors import InputError, unknown_name

LARGEST_UNPACKED = 2_000_000_000  # bytes
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, SyntaxError, TypeError)


def sheet_rows(
    path: Path, name: str | None, score: Callable[[Sequence[str]], tuple]
) -> Iterator[list[str]]:
    """Yield the rows of the named sheet, or of the one whose header scores best."""
    from openpyxl import load_workbook  # slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > LARGEST_UNPACKED:
                raise InputError(f"{path} unpacks to over 2 GB, the limit. Save it as CSV.")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not used
                book = load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                sheets = {sheet.title: sheet for sheet in book.worksheets}
                name = choose_sheet(sheets, score) if name is None else name
                if name not in sheets:
                    raise unknown_name("sheet", name, sheets)
                yield from filled(cells(sheets[name]), merged_down(path, sheets[name]))
    except InputError:
        raise
    except (*DAMAGE, ValueError):
        raise InputError(f"{path} is damaged, or is not an xlsx workbook.") from None


def choose_sheet(sheets: dict[str, Any], score: Callable[[Sequence[str]], tuple]) -> str:
    """Take the sheet with the most wanted names. If several have them, the user must choose."""
    known = {
        name: max((score(row)[0] for row in islice(cells(sheet), HEAD)), default=0)
        for name, sheet in sheets.items()
    }
    best = [name for name in known if known[name] == max(known.values())]
    if len(best) > 1 and known[best[0]] > 2:
        raise InputError(
            f"The sheets {' and '.join(map(repr, best))} each hold such a table. "
            "Choose one with sheet= (--sheet)."
        )
    return best[0]


def cells(sheet: Any) -> Iterator[list[str]]:
    """Yield a sheet's values as text, row by row."""
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else str(value) for value in row]


def merged_down(path: Path, sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """For each row where merged cells begin, their columns from 0 and their last rows."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists them only when it holds a whole workbook in memory, so look them up.
    part = getattr(sheet, "_worksheet_path", None)
    with zipfile.ZipFile(path) as archive:
        content = archive.read(part) if part else b""
    spans: dict[int, list[tuple[int, int]]] = {}
    for reference in re.findall(rb'mergeCell ref="(\w+:\w+)"', content):
        column, first, _, last = range_boundaries(reference.decode())
        spans.setdefault(first, []).append((column - 1, last))
    return spans


def filled(
    rows: Iterator[list[str]], spans: dict[int, list[tuple[int, int]]]
) -> Iterator[list[str]]:
    """Repeat a merged cell's value in each of its rows. pandas writes an index that way."""
    running: dict[int, tuple[str, int]] = {}  # a column's value, and its last row
    for number, row in enumerate(rows, start=1):
        for column, last in spans.get(number, []):
            running[column] = (row[column] if column < len(row) else "", last)
        for column, (value, last) in running.items():
            if number <= last and any(row):
                row += [""] * (column + 1 - len(row))
                row[column] = value
        yield row
