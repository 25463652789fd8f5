"""Reading a table from a file. Its content tells the format, not its name."""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import webencodings
from pyarrow import feather, parquet
from python_calamine import CalamineWorkbook

from fairssl.errors import InputError, shortened, shown, unknown_name
from fairssl.inputs.cells import spelling
from fairssl.inputs.columns import check_rows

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
SEPARATORS = ",;\t| "
HEAD = 100  # the header is looked for in so many rows
BATCH = 100_000
SPARE = 3  # columns beyond the header's that are read, to notice a row that has shifted


class Request(NamedTuple):
    """What a caller wants from a file."""

    names: Collection[str]  # that tell the header from a title
    choose: Callable[[pd.DataFrame], dict[str, int]]  # the columns to read, given the first rows
    check_start: Callable[[pd.DataFrame], None] = lambda table: None  # may refuse a long file early


def read_file(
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


def decode(content: bytes, encoding: str | None, source: object) -> str:
    """Read text, as UTF-8 by default. A byte-order mark wins, and every line ends in a newline."""
    try:
        "".encode(name := encoding or "utf-8")
    except (LookupError, TypeError, ValueError):
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or cp932.") from None
    with suppress(UnicodeError):
        codec = webencodings.Encoding(name, codecs.lookup(name))
        if codec.codec_info.name == "utf-32":  # whose mark would pass for that of UTF-16
            content = content.decode(name).encode("utf-8-sig")
        text, _ = webencodings.decode(content, codec, errors="strict")
        if text.count("\0", 0, 1000) <= len(text[:1000]) / 20:  # or else its characters are wider
            return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    raise InputError(
        f"{source} cannot be read as {encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
        "code page with encoding= (--encoding), such as cp1252 in Western Europe or cp1250 in "
        "Central Europe."
    )


def find_header(rows: Sequence[Sequence[object]], names: Collection[str]) -> tuple[int, int, int]:
    """Rank rows by the wanted names in them, then by their filled cells, and then by order.

    Returns the best row's two counts, and its position.
    """
    wanted, best = set(map(spelling, names)), (0, 0, 0)
    for position, row in enumerate(rows):
        cells = [spelling(cell) for cell in row if 0 < len(str(cell).strip()) < 200]
        if (counts := (len(wanted.intersection(cells)), len(cells))) > best[:2]:
            best = (*counts, position)
    return best


def first_rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """Split some lines into rows, each under the number of the line on which it ends."""
    reader = csv.reader(
        (line[:100_000] + "\n" for line in lines), delimiter=separator, skipinitialspace=True
    )
    rows = {}
    with suppress(csv.Error):  # a cell of pages, which no header has
        for row in reader:
            rows[reader.line_num] = row
    return rows


def read_delimited(text: str, request: Request) -> pd.DataFrame:
    """Read some columns as text, indexed by the row numbers that a spreadsheet shows."""
    lines = text.split("\n", HEAD)

    def merit(separator: str) -> tuple[int, int]:
        rows = list(first_rows(lines[:HEAD], separator).values())
        known, filled, _ = find_header(rows, request.names)
        # Any sentence splits at spaces, so they must earn their place by names alone.
        return known, filled if separator != " " else 0

    separator = max(SEPARATORS, key=merit)
    rows = first_rows(lines[:HEAD], separator)
    _, filled, top = find_header(list(rows.values()), request.names)
    if not filled:
        raise InputError(f"The table is empty, or starts below row {HEAD}.")
    header, *below = list(rows.values())[top:]
    below = [row for row in below if row]
    if has_row_names(header, below):
        header = ["", *header]
    width = len(header)
    head = pd.DataFrame([(row + [""] * width)[:width] for row in below], columns=header)
    body = "\n".join(lines[list(rows)[top] :])
    return parse(body, separator, width, request.choose(head), request.check_start, top + 2)


def has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R writes a name before each row, and no cell above those names."""
    return len({row[0] for row in rows}) == len(rows) > 1 and all(
        len(row) == len(header) + 1 and row[-1].strip() and row[0].isdecimal() for row in rows
    )


def parse(
    body: str, separator: str, width: int, chosen: dict[str, int], check: Callable, first: int
) -> pd.DataFrame:
    """Parse the rows below a header of `width` cells. The `first` has that number."""
    literal = '"' in body and quotes_are_text(body, separator, width)
    numbers = separator.join(map(str, range(width + SPARE)))
    spare = list(map(str, range(width, width + SPARE)))
    batches = pd.read_csv(
        BytesIO(f"{numbers}\n{body}".encode(errors="replace")),
        sep=separator,
        usecols=[*set(map(str, chosen.values())), *spare],
        index_col=False,
        dtype="string[pyarrow]",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        chunksize=BATCH,
    )
    tables = []
    try:
        for batch in batches:
            batch = batch.set_axis(batch.index + first)
            refuse_overflow(batch[spare], width)
            table = pd.DataFrame({name: batch[str(at)] for name, at in chosen.items()})
            tables.append(table.apply(unquoted) if literal else table)
            if len(tables) == 1 and len(table) == BATCH:
                check(tables[0])
    except pd.errors.ParserError as error:
        if not (found := re.search(r"EOF inside string starting at row (\d+)", str(error))):
            raise InputError(f"The table cannot be parsed: {error}") from None
        raise open_quote(int(found[1]) + first - 1) from None
    table = pd.concat(tables)
    if len(table) < body.count("\n") + (not body.endswith("\n")):  # some row spans lines
        refuse_swallowed_rows(body, separator, width, table, first)
    return table


def quotes_are_text(body: str, separator: str, width: int) -> bool:
    """Many TSV files follow no rules of quoting. Then each line is a whole row as it stands."""
    lines = (line for line in body.split("\n") if '"' in line)
    whole = all(line.count(separator) == width - 1 for line in lines)
    # A row with a separator inside a quoted cell, and no last cell, has that many too.
    ends = f"\n{separator}"
    quoted = f'"(?<![^ {ends}]")[^"{ends}]*+[{separator}][^"\n]*+"(?![^{ends}])'
    return whole and not re.search(quoted, body)


def unquoted(cells: pd.Series) -> pd.Series:
    """Remove the quotation marks of the cells that are quoted as CSV's rules have it."""
    quoted = cells.str.fullmatch(r'\s*"(?:[^"]|"")*"\s*')
    return cells.mask(quoted, cells.str.strip().str.slice(1, -1).str.replace('""', '"'))


def refuse_overflow(spare: pd.DataFrame, width: int) -> None:
    """Allow only empty cells beyond the header's."""
    filled = spare[(spare != "").any(axis=1)].stack().str.strip()
    for (row, _), cell in filled[filled != ""].items():
        raise InputError(
            f"Row {row} has more cells than the header's {width}: {shown(cell)} is in no "
            "column. A cell that contains the separator needs quotation marks."
        )


def refuse_swallowed_rows(
    body: str, separator: str, width: int, table: pd.DataFrame, first: int
) -> None:
    """Tell a text of several lines from rows that lie between two stray quotation marks."""
    known = set(table.head(1000).to_numpy().ravel()) - {""}
    for match in re.finditer(f'(?m)(?:^|[{separator}]) *"((?:[^"]++|"")*+)"', body):
        breaks = match[1].count("\n")
        if breaks and match[1].count(separator) >= (width - 1) * len(re.findall("\n+", match[1])):
            pieces = re.split(f"[\n{separator}]", match[1])
            if sum(piece in known for piece in pieces) > breaks / 2:
                raise open_quote(first + body.count("\n", 0, match.start(1)))


def open_quote(row: int) -> InputError:
    """Describe a quotation mark that takes in the rows below it."""
    return InputError(
        f"Row {row} has a quotation mark that is not closed at the end of its cell, and would "
        "swallow the rows below. Remove it, or save the table again from the program that made it."
    )
