"""The rows of a delimited text file, whatever its encoding and separator."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from fairssl.benefit.table import check_rows
from fairssl.errors import InputError

SEPARATORS = ",;\t| "
HEAD = 100  # the header is looked for in so many rows
LONGEST_CELL = 10_000_000  # characters; a column that is not used may hold whole documents
CHUNK = 1 << 20

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
OTHER_SCRIPTS = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256"]


def choose_encoding(path: Path, given: str | None, notes: list[str]) -> str:
    """Find an encoding that decodes the whole file, and refuse a file with too many lines."""
    with path.open("rb") as file:
        start = file.read(1024)
    encoding = given or marked_encoding(start)
    sample = undecodable(path, encoding)
    if sample is None:
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding

    if given is None and encoding == "utf-8" and not start.startswith(codecs.BOM_UTF8):
        for guess in legacy_encodings(sample):
            if undecodable(path, guess) is None:
                notes.append(
                    f"The file is not UTF-8, and was read as {guess}. If names look wrong, "
                    "give its encoding."
                )
                return guess
    raise InputError(
        f"{path} is not {encoding} text throughout. Save it as UTF-8, or give its encoding."
    )


def marked_encoding(start: bytes) -> str:
    """The encoding that a file's first bytes announce, or else UTF-8."""
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4:  # in UTF-16, every other byte of ASCII text is zero
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def undecodable(path: Path, encoding: str) -> bytes | None:
    """Return the first piece of the file that does not decode. Counts lines on the way."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or cp932.") from None
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            try:
                text = decoder.decode(chunk, final=len(chunk) < CHUNK)
            except UnicodeError:
                return chunk
            lines += text.count("\n") or text.count("\r")
            check_rows(lines - HEAD)
    return None


def legacy_encodings(sample: bytes) -> list[str]:
    """Guess from the words that are not ASCII. A wrong guess garbles names, but no count."""
    words = [word for word in set(re.findall(rb"[\x40-\xff]+", sample)) if not word.isascii()]
    letters = b"".join(words)
    western = ["cp1252", "mac_roman"]
    # A few accents are too little for a detector, which then prefers exotic code pages.
    if sum(byte > 127 for byte in letters) <= 0.6 * len(letters) or len(letters) < 2 * len(words):
        return western

    from charset_normalizer import from_bytes

    matches = from_bytes(b" ".join(sorted(words)) * 20, cp_isolation=OTHER_SCRIPTS)
    return [match.encoding for match in matches] + western


def choose_separator(path: Path, encoding: str, score: Callable[[list[str]], tuple]) -> str:
    """Choose the separator under which one of the first lines scores best as a header."""
    with path.open(encoding=encoding) as file:
        lines = [line[:100_000] for line in islice(file, HEAD)]
    if sum(line.count("\0") for line in lines) > 10 * len(lines):
        raise InputError(f"{path} is not a CSV, TSV, xlsx or Parquet file.")

    def best(separator: str) -> tuple:
        rows = (next(csv.reader([line], delimiter=separator), []) for line in lines)
        known, cells = max(map(score, rows), default=(0, 0))
        # Any sentence splits at spaces, so they must earn their place by names alone.
        return known, separator != " " and cells

    return max(SEPARATORS, key=best)


def text_rows(path: Path, encoding: str, separator: str, quoted: bool) -> Iterator[list[str]]:
    """Yield each row's cells. If `quoted`, a quotation mark out of place is a `BadQuote`."""
    limit = csv.field_size_limit(LONGEST_CELL)
    number = 0
    try:
        with path.open(encoding=encoding, newline="") as file:
            reader = csv.reader(
                file,
                delimiter=separator,
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=True,
            )
            for row in reader:
                number += 1
                yield row if quoted else [unquoted(cell) for cell in row]
    except csv.Error:
        raise BadQuote(
            f"Row {number + 1} has a quotation mark that is not closed at the end of its cell, "
            f"or a cell of more than {LONGEST_CELL:,} characters."
        ) from None
    finally:
        csv.field_size_limit(limit)


def unquoted(cell: str) -> str:
    """Remove a pair of quotation marks from around a cell."""
    text = cell.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else cell


class BadQuote(InputError):
    """The file breaks CSV's rules of quoting. It may still be readable without them."""
