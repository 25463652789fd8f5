"""``fairssl.audit``: from a file to a verdict."""

import json
import math
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairssl.archives import write_whole
from fairssl.auditing.cleaning import clean, refuse_missing
from fairssl.auditing.files import check_start, read_file
from fairssl.auditing.header import choose_columns
from fairssl.benefit.columns import Columns
from fairssl.benefit.intervals import CONFIDENCE
from fairssl.benefit.ratio import measure
from fairssl.benefit.result import BenefitRatio, experiments
from fairssl.benefit.table import check_rows, with_index_as_columns
from fairssl.benefit.wording import verdict
from fairssl.errors import InputError, unknown_name

JSON_FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Audit(BenefitRatio):
    """A `BenefitRatio` that can also be written as JSON or as a report.

    Attributes
    ----------
    source
        The file that was audited, or None for a DataFrame.
    reading_notes
        Those of the `notes` that are about how the file was saved, such as a
        guessed encoding. The command prints them to standard error.
    """

    source: Path | None
    reading_notes: tuple[str, ...]

    def to_json(self) -> str:
        """Return what ``fairssl audit --json`` prints."""
        groups, overall = [], []
        for setting, part in experiments(self):
            reasons = part.undetermined.to_dict()
            for name, row in part.by_group.to_dict("index").items():
                figures = {"group": str(name), **row, "undetermined": reasons.get(name)}
                groups.append(beside(setting, figures))
            summary = part.overall.to_dict() | {"verdict": verdict(part)}
            for key in ("harmed", "clearly_harmed"):
                summary[key] = list(map(str, summary[key]))
            worst = summary["worst_group"]
            summary["worst_group"] = None if pd.isna(worst) else str(worst)
            overall.append(beside(setting, summary))
        whole = overall[0] if isinstance(self.overall, pd.Series) else {"experiments": overall}
        head = {"format": JSON_FORMAT, "confidence": CONFIDENCE, "groups": groups}
        notes = table_notes(self)
        return json.dumps(plain(head | whole | {"notes": notes}), indent=2, allow_nan=False)

    def to_html(self, path: str | os.PathLike | None = None) -> str:
        """Return a report that needs no other file, and write it to `path` if one is given."""
        from fairssl.auditing.report import render  # Matplotlib is slow to import

        if path is not None:
            check_destination(Path(path).expanduser(), self.source)
        page = render(self, self.source)
        if path is not None:
            write_whole(Path(path).expanduser(), page.encode(errors="replace"))
        return page


def audit(
    source: str | os.PathLike | pd.DataFrame,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    **columns: Any,
) -> Audit:
    """Read a table as people save them, and find who gained from SSL.

    Unlike `benefit_ratio`, this tidies the table first: letter case, stray spaces
    and the way that numbers are written make no difference.

    Parameters
    ----------
    source
        A CSV, TSV, xlsx or Parquet file, or a DataFrame.
    sheet
        Which sheet of a workbook to read, if more than one holds such a table.
    encoding
        The encoding of a text file, if it is guessed wrongly.
    exact
        Compare cells as they are written, so that ``A`` and ``a`` are two classes.
    **columns
        The keyword arguments of `benefit_ratio`, such as ``group="sex"``.

    Returns
    -------
    Audit
    """
    known = [field.name for field in fields(Columns)]
    for name in columns.keys() - known:
        raise unknown_name("argument", name, known)
    roles = Columns(**columns)
    notes: list[str] = []
    if isinstance(source, pd.DataFrame):
        check_rows(len(source))
        path, frame = None, with_index_as_columns(source)
        positions = choose_columns(list(frame.columns), roles)
        table = frame.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        check_start(table, roles)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        table = read_file(path, roles, sheet, encoding, notes)
    else:
        raise InputError(f"Give a file's path or a DataFrame, not {type(source).__name__}.")
    table = clean(table, roles, exact, notes)
    if not exact:
        refuse_missing(table, roles)
    result = measure(table, roles, notes)
    return Audit(**vars(result), source=path and path.absolute(), reading_notes=tuple(notes))


def table_notes(result: Audit) -> tuple[str, ...]:
    """The notes that do not depend on how the table was saved."""
    return tuple(note for note in result.notes if note not in result.reading_notes)


def check_destination(path: Path, source: Path | None) -> None:
    """Do not let a slip of the hand replace data with a report."""
    if source is not None and path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"{path} is the file being audited. Give the report another name.")
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write a web page to {path}. Give a name that ends in .html.")


def beside(setting: dict[str, Any], figures: dict[str, Any]) -> dict[str, Any]:
    """Put an experiment's setting before its figures. A name that is taken gets ``by_``."""
    return {f"by_{key}" if key in figures else key: setting[key] for key in setting} | figures


def plain(value: Any) -> Any:
    """Convert to JSON's own types, with null for what is undefined or unbounded."""
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
