"""Reading a table from a file. Its content tells the format, not its name."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import feather, parquet
from python_calamine import CalamineWorkbook

from fairssl.errors import InputError, shortened, unknown_name
from fairssl.tables.columns import check_rows
from fairssl.tables.delimited import BATCH, HEAD, Request, decode, find_header, read_delimited

LARGEST_UNPACKED = 2_000_000_000  # bytes
# How each kind of file begins. Any other is text.
KINDS = {
    "Parquet": rb"PAR1",
    "Feather": rb"ARROW1",
    "Stata": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "pickle": rb"\x80[\x02-\x05]",
    "tar": rb"(?s).{257}ustar[\0 ]",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "SPSS": rb"\$FL[23]",
    "R": rb"RD[AX][23]\n|X\n\0\0",
    "picture or PDF": rb"\x89PNG|\xff\xd8\xff|%PDF",
}
UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}


def read_table(
    path: Path, request: Request, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read some columns of a file. The index counts rows as a spreadsheet does, or from 1."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    try:
        with path.open("rb") as file:
            kind = kind_of(file.read(512))
        # Of a Parquet file, only the wanted columns need leave the disk.
        kind, content = (kind, b"") if kind == "Parquet" else unpack(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if sheet is not None and kind != "Excel":
        raise InputError(f"{path} is not a workbook, so it has no sheets.")

    if kind == "text":
        check_rows((content.count(b"\n") or content.count(b"\r")) - HEAD)
        text = decode(content, encoding, path)
        del content
        if not re.match(r'\s*(\[\s*)?\{\s*"', text):
            return read_delimited(text, request)
        kind = "JSON"
    with damage_named(path, kind):
        if kind == "Parquet":
            return read_parquet(BytesIO(content) if content else path, request)
        if kind == "Excel":
            return select(read_workbook(content, request, sheet), request)
        if kind == "JSON":
            as_written = {"dtype": False, "convert_dates": False, "precise_float": True}
            lines = bool(re.search(r"\}\s*\n\s*\{", text))
            table = pd.read_json(StringIO(text), lines=lines, convert_axes=False, **as_written)
        elif kind == "Stata":
            table = pd.read_stata(BytesIO(content))
        elif kind == "Feather":
            table = feather.read_table(BytesIO(content)).to_pandas(ignore_metadata=True)
        else:
            raise InputError(f"{path} is a {kind} file. Save the table as CSV or Parquet.")
    return select(table.set_axis(pd.RangeIndex(1, len(table) + 1)), request)


def select(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Take the wanted columns of a table that is already in memory."""
    check_rows(len(table))
    chosen = request.choose(table.head(HEAD))
    table = table.iloc[:, list(chosen.values())].set_axis(list(chosen), axis=1)
    if len(table) > BATCH:
        request.check_start(table.head(BATCH))
    return table


@contextmanager
def damage_named(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # each library has its own, and a wrong byte can cause any
        raise InputError(
            f"{path} is cut short, damaged or not a readable {kind} file "
            f"({shortened(error, 120)}). Save the table again."
        ) from None


def kind_of(content: bytes) -> str:
    """Tell a file's kind by its first bytes."""
    return next((kind for kind, start in KINDS.items() if re.match(start, content)), "text")


def unpack(path: Path, content: bytes) -> tuple[str, bytes]:
    """Return a file's kind and content, after taking it out of any archive."""
    if (kind := kind_of(content)) not in [*UNPACKERS, "zip"]:
        return kind, content
    too_large = InputError(f"{path} unpacks to over 2 GB, the limit. Save it as CSV or Parquet.")
    with damage_named(path, kind):
        if kind == "zip":
            archive = zipfile.ZipFile(BytesIO(content))
            names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.\w", name)]
            if sum(part.file_size for part in archive.infolist()) > LARGEST_UNPACKED:
                raise too_large
            if {"[Content_Types].xml", "mimetype"} & set(names):
                return "Excel", content
            if len(names) != 1:
                raise InputError(f"{path} holds {len(names)} files. Unpack the table first.")
            content = archive.read(names[0])
        elif (
            len(content := UNPACKERS[kind](BytesIO(content)).read(LARGEST_UNPACKED + 1))
            > LARGEST_UNPACKED
        ):
            raise too_large
    return kind_of(content), content


def read_parquet(source: Path | BytesIO, request: Request) -> pd.DataFrame:
    """Read only the wanted columns, with any stored index as ordinary ones."""
    with parquet.ParquetFile(source, page_checksum_verification=True) as file:
        check_rows(file.metadata.num_rows)
        head = next(file.iter_batches(HEAD), file.schema_arrow.empty_table())
        chosen = request.choose(head.to_pandas(ignore_metadata=True))
        stored = file.read([head.schema.names[at] for at in chosen.values()])
    stored.validate(full=True)  # damaged text would otherwise fail later, without a name
    table = stored.rename_columns(list(chosen)).to_pandas(ignore_metadata=True)
    table.index = pd.RangeIndex(1, len(table) + 1)
    if len(table) > BATCH:
        request.check_start(table.head(BATCH))
    return table


def read_workbook(content: bytes, request: Request, name: str | None) -> pd.DataFrame:
    """Read the named sheet, or the one whose header has the most wanted names."""
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    if name is not None and name not in book.sheet_names:
        raise unknown_name("sheet", name, book.sheet_names)
    sheets = {each: book.get_sheet_by_name(each) for each in ([name] if name else book.sheet_names)}
    headers = {
        each: find_header(sheet.to_python(skip_empty_area=False, nrows=HEAD), request.names)
        for each, sheet in sheets.items()
    }
    name, *rivals = sorted(headers, key=lambda each: -headers[each][0])
    known, filled, top = headers[name]
    if rivals and headers[rivals[0]][0] == known > 1:
        raise InputError(
            f"The sheets {name!r} and {rivals[0]!r} each hold such a table. "
            "Choose one with sheet= (--sheet)."
        )
    if not filled:
        raise InputError(f"The table is empty, or starts below row {HEAD}.")
    grid = pd.DataFrame(sheets[name].to_python(skip_empty_area=False), dtype=object)
    # A merged cell counts in each of its rows. pandas writes an index that way.
    for (first, column), (last, _) in sheets[name].merged_cell_ranges or []:
        if top < first < len(grid) and column < grid.shape[1]:
            grid.iloc[first : last + 1, column] = grid.iat[first, column]
    # A workbook keeps no difference between 1 and 1.0.
    grid = grid.map(
        lambda cell: f"{cell:.0f}" if type(cell) is float and cell % 1 == 0 else str(cell)
    )
    return (
        grid[top + 1 :].set_axis(grid.index[top + 1 :] + 1).set_axis(list(grid.iloc[top]), axis=1)
    )
