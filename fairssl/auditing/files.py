"""Reading a CSV, TSV, xlsx or Parquet file. Its content tells which, not its name."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fairssl.auditing import text
from fairssl.auditing.cleaning import clean
from fairssl.auditing.grid import BATCH, batches
from fairssl.auditing.header import Request, choose_columns, header_score
from fairssl.auditing.roles import Roles
from fairssl.auditing.sheets import sheet_rows
from fairssl.benefit.experiments import Layout
from fairssl.benefit.table import check_rows
from fairssl.errors import InputError

UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected workbook. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"\xfd7zXZ": "compressed. Unpack it first",
    b"BZh9": "compressed. Unpack it first",
    b"\x80\x04": "a pickle. Save the table with to_csv or to_parquet",
    b"\x80\x05": "a pickle. Save the table with to_csv or to_parquet",
}


def read_file(
    path: Path, columns: Roles, sheet: str | None, encoding: str | None, notes: list[str]
) -> pd.DataFrame:
    """Read the columns that the audit needs."""
    request = Request(
        header_score(columns),
        lambda header: choose_columns(header, columns),
        lambda table: check_start(table, columns),
    )
    return read_table(path, request, sheet, encoding, notes)


def read_table(
    path: Path, request: Request, sheet: str | None, encoding: str | None, notes: list[str]
) -> pd.DataFrame:
    """Read some columns of a file. The index counts rows as a spreadsheet does."""
    try:
        if not path.is_file():
            raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        with path.open("rb") as file:
            start = file.read(8)
        for mark, kind in UNREADABLE.items():
            if start.startswith(mark):
                raise InputError(f"{path} is {kind}.")
        if start.startswith(b"PK\x03\x04"):
            return gather(sheet_rows(path, sheet, request.score), request, delimited=False)
        if sheet is not None:
            raise InputError(f"{path} is not an xlsx workbook, so it has no sheets.")
        if start.startswith(b"PAR1"):
            return read_parquet(path, request)
        return read_text(path, request, text.choose_encoding(path, encoding, notes), notes)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, request: Request, encoding: str, notes: list[str]) -> pd.DataFrame:
    """Read by CSV's rules. Many TSV files follow none, so those are tried second."""
    separator = text.choose_separator(path, encoding, request.score)
    try:
        return gather(text.text_rows(path, encoding, separator, quoted=True), request)
    except text.BadQuote as bad_quote:
        try:
            table = gather(text.text_rows(path, encoding, separator, quoted=False), request)
        except InputError:
            raise bad_quote from None
        notes.append("Some quotation marks are out of place, so each line was read as one row.")
        return table


def gather(rows: Iterator[list[str]], request: Request, delimited: bool = True) -> pd.DataFrame:
    """Join the batches of a table."""
    tables = []
    for batch in batches(rows, request, delimited):
        tables.append(batch)
        if len(tables) == 2:
            request.check_start(tables[0])
    return pd.concat(tables)


def check_start(table: pd.DataFrame, columns: Roles) -> None:
    """Refuse a wrong choice of columns by a long table's first rows, without waiting for all."""
    if len(table) < BATCH:
        return
    start = clean(table.head(BATCH), columns, exact=False, notes=[])
    if len(start):
        Layout.of(start, columns.settled(list(start.columns)))


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    """Read a Parquet file, with any stored index as ordinary columns."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            check_rows(file.metadata.num_rows)
            stored = file.schema_arrow.names
            chosen = {name: stored[at] for name, at in request.choose(stored).items()}
            table = file.read(list(chosen.values())).to_pandas(ignore_metadata=True)
    except (ArrowException, OSError):
        raise InputError(f"{path} is cut short, damaged or not a Parquet file.") from None
    table = pd.DataFrame({name: table[original] for name, original in chosen.items()})
    table = table.set_axis(pd.RangeIndex(1, len(table) + 1))
    request.check_start(table)
    return table
