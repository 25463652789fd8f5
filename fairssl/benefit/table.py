"""Checking a table, and turning its columns into integer codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairssl.benefit.columns import SETTING_COLUMNS
from fairssl.errors import InputError, shown, unknown_name

LIMITS = {"rows": 20_000_000, "groups": 10_000, "seeds": 1_000, "experiments": 1_000}
ID_ADVICE = "The usual cause is a column of IDs or measurements. Name a column of categories."


def check_rows(count: int) -> None:
    """Refuse a table that is too long."""
    if count > LIMITS["rows"]:
        raise InputError(
            f"The table has more than {LIMITS['rows']:,} rows, which is the limit. "
            "Split it by experiment, or take a sample of the test examples."
        )


def check_frame(table: object) -> None:
    """Refuse an argument that is not a DataFrame with rows."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The table must be a pandas DataFrame, not {type(table).__name__}. "
            "To read a file, use fairssl.audit or fairssl.load_record."
        )
    if len(table) == 0:
        raise InputError("The table has no rows. Did a query match nothing?")


def check_table(table: pd.DataFrame, columns: Sequence[str], by: Sequence[str]) -> None:
    """Refuse missing columns, and experiments that `by` would pool."""
    if len(table) == 0:
        raise InputError("The table has no rows.")
    check_rows(len(table))
    settings = [name for name in SETTING_COLUMNS if name in table and name not in [*columns, *by]]
    check_columns(list(table.columns), [*columns, *by, *settings])
    if not settings:
        return

    experiment, names = encode_together(table, by, "experiments")
    mixed = []
    for setting in settings:
        codes = factorize(table, setting)[0] + 1
        if np.count_nonzero(np.bincount(combine(experiment, codes))) > len(names):
            mixed.append(setting)
    if mixed:
        flags = " ".join(f"--by {name}" for name in [*by, *mixed])
        raise InputError(
            f"The table mixes several values of {' and '.join(mixed)}. Select one, or split it "
            f"with by={[*by, *mixed]} (on the command line, {flags})."
        )


def check_columns(present: list[str], needed: Sequence[str]) -> None:
    """Refuse a needed column that is missing, or that is there twice."""
    for column in needed:
        if column not in present:
            raise unknown_name("column", column, present)
        if present.count(column) > 1:
            raise InputError(f"The table has more than one column named {column!r}.")


def with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Let the named levels of the index, such as the groups, be used as columns."""
    levels = [name for name in table.index.names if isinstance(name, str) and name not in table]
    if not levels:
        return table
    return table.assign(**{name: table.index.get_level_values(name) for name in levels})


def factorize(table: pd.DataFrame, column: str, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Return a code for each row, which is -1 for a missing value, and the value of each code."""
    try:
        return pd.factorize(table[column], sort=sort)
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {column!r} holds lists, or values that cannot be compared. "
            "Each cell must hold one name or number."
        ) from None


def encode(table: pd.DataFrame, column: str, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Like `factorize`, but no cell may be empty."""
    codes, values = factorize(table, column, sort)
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    empty = codes < 0
    if values.dtype.kind == "O" and (blank := np.flatnonzero(values == "")).size:
        empty |= codes == blank[0]
    if empty.any():
        raise InputError(f"Column {column!r} is empty in {first_row(table, empty)}.")
    return codes, values


def encode_together(
    table: pd.DataFrame, columns: Sequence[str], kind: str
) -> tuple[np.ndarray, list[tuple]]:
    """Number the combinations of some columns that occur, in sorted order, up to a limit."""
    codes, names = np.zeros(len(table), dtype=int), [()]
    for position, column in enumerate(columns):
        # An ID column shows itself in the first rows, long before all are sorted.
        check_count(len(factorize(table.head(10 * LIMITS[kind]), column)[1]), [column], kind)
        own, values = encode(table, column, sort=True)
        check_count(len(values), [column], kind)
        if position:
            own, used = pd.factorize(codes * len(values) + own, sort=True)
            check_count(len(used), columns[: position + 1], kind)
        else:
            used = np.arange(len(values))
        before, added = np.divmod(used, len(values))
        codes = own
        names = [(*names[old], new) for old, new in zip(before, values[added], strict=True)]
    return codes, names


def check_count(count: int, columns: Sequence[str], kind: str) -> None:
    """Refuse too many groups, seeds or experiments."""
    if count > LIMITS[kind]:
        raise InputError(
            f"Splitting by {' and '.join(map(repr, columns))} makes more than {LIMITS[kind]:,} "
            f"{kind}, which is the limit. {ID_ADVICE}"
        )


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give each pair of codes one code, small enough to count with `np.bincount`."""
    pairs = first * (second.max() + 1) + second
    return pairs if pairs.max() < 4 * len(pairs) else pd.factorize(pairs)[0]


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Close the gaps between codes. Return the new codes, and the old value of each."""
    occurs = np.bincount(codes) > 0
    return codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], np.flatnonzero(occurs)


def first_row(table: pd.DataFrame, mask: np.ndarray) -> str:
    """Name the first row for which `mask` is true, and count the others."""
    others = np.count_nonzero(mask) - 1
    return f"row {table.index[np.argmax(mask)]}" + (f" and {others:,} more" if others else "")


def cell(table: pd.DataFrame, column: str, mask: np.ndarray) -> str:
    """Begin a message about the first cell of a column for which `mask` is true."""
    position = int(np.argmax(mask))
    value = shown(table[column].iloc[position])
    return f"Column {column!r} has {value} in row {table.index[position]}"
