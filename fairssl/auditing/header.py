"""Finding a table's header, and the columns that the audit needs in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from fairssl.auditing.roles import Roles
from fairssl.auditing.values import spelling, tidy
from fairssl.benefit.columns import OPTIONAL_COLUMNS, RUN_COLUMNS, SETTING_COLUMNS, IfPresent
from fairssl.benefit.table import check_columns


class Request(NamedTuple):
    """What a caller wants from a file."""

    score: Callable[[Sequence[str]], tuple[int, int]]  # how much a row looks like the header
    choose: Callable[[Sequence[object]], dict[str, int]]  # the header's columns to read
    check_start: Callable[[pd.DataFrame], None] = lambda table: None  # may refuse early


def wanted(columns: Roles) -> list[str]:
    """Every name that the audit would use if the table had it."""
    optional = [*OPTIONAL_COLUMNS, *SETTING_COLUMNS, *RUN_COLUMNS, *columns.for_fact]
    return list(dict.fromkeys([*columns.named, *map(str, optional)]))


def header_score(columns: Roles) -> Callable[[Sequence[str]], tuple[int, int]]:
    """Rank rows by the wanted names in them, and then by how many cells they fill."""
    names = set(map(spelling, wanted(columns)))

    def score(row: Sequence[str]) -> tuple[int, int]:
        cells = [spelling(cell) for cell in row if 0 < len(cell.strip()) < 200]
        return len(names.intersection(cells)), len(cells)

    return score


def choose_columns(header: Sequence[object], columns: Roles) -> dict[str, int]:
    """Return the position of each column to read, under the name that `columns` uses for it."""
    written = [tidy(name) for name in header]
    # A column that is spelt exactly right wins over one that differs in case.
    loose = {spelling(name): name for name in wanted(columns) if name not in written}
    names = [loose.get(spelling(name), name) for name in written]

    present = [name for name in names if name]
    needed = columns.settled(present).named
    if columns.label not in present:
        # Accuracies, or a mistake. All columns are kept, for a message to list them.
        check_columns(present, [name for name in needed if name != columns.label])
        return {name: names.index(name) for name in present}
    needed += [name for name in SETTING_COLUMNS if name in present]
    needed += [str(n) for n in columns.for_fact if n in present or not isinstance(n, IfPresent)]
    check_columns(present, needed)
    needed += [name for name in RUN_COLUMNS if name in present]
    return {name: names.index(name) for name in needed}
