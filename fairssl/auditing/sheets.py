"""The rows of an xlsx workbook."""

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
                yield from cells(sheets[name])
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
