"""From bytes to text, and from text to a table with a header. pandas does the parsing."""

import codecs
import csv
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

import pandas as pd
import webencodings

from fairssl.errors import InputError, shown
from fairssl.tables.cells import spelling

SEPARATORS = ",;\t| "
HEAD = 100  # the header is looked for in so many rows
BATCH = 100_000
SPARE = 3  # columns beyond the header's that are read, to notice a row that has shifted


class Request(NamedTuple):
    """What a caller wants from a file."""

    names: Collection[str]  # that tell the header from a title
    choose: Callable[[pd.DataFrame], dict[str, int]]  # the columns to read, given the first rows
    check_start: Callable[[pd.DataFrame], None] = lambda table: None  # may refuse a long file early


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
