"""What kind each column of a trial's X is, and how later rows are read as that kind.

pandas gives each batch its own types: one gap turns 1 into 1.0. So the kinds are settled once, on
the rows of the trial, and a row then gets one answer in any batch.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from fairssl.errors import InputError, shown
from fairssl.inputs.cells import GROUPED, MISSING, NUMBER, as_class, folded, tidy
from fairssl.inputs.columns import check_columns
from fairssl.inputs.copies import is_code
from fairssl.inputs.features import MAY_BE_NUMBERING
from fairssl.inputs.quantities import as_quantity
from fairssl.inputs.roles import may_be_ids, words_of
from fairssl.trials.vectors import as_floats, as_numbers, as_table, as_words

FEW_TEXTS = 50  # a column with more values, of several words each, holds texts
PROSE = r"\s\S+\s|[^\x00-\x7f]{10}"  # three words, or as much of a script without spaces


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, or of dates. `marks` are what else it had, which counts as a gap."""

    dates: bool
    marks: frozenset[str]

    def __call__(self, column: pd.Series) -> np.ndarray:
        numbers, filled = as_floats(column).copy(), column.notna().to_numpy()
        if column.dtype.kind == "O":
            unread = filled & np.isnan(numbers)
            numbers[unread] = [self.from_text(tidy(cell), column.name) for cell in column[unread]]
        if np.isinf(numbers).any():
            raise InputError(f"Column {shown(column.name)} of X has an infinite value.")
        if (filled := ~np.isnan(numbers)).any() and has_dates(column) != self.dates:
            raise self.refusal(column[filled].iloc[0], column.name)
        return numbers

    def from_text(self, text: str, name: Hashable) -> float:
        """Read a cell that is no plain number, if it can mean only one."""
        if text in self.marks or is_gap(text):
            return np.nan
        either = GROUPED.fullmatch(text) and NUMBER.fullmatch(text)  # as 1,250 is
        if either or self.dates or isinstance(value := as_class(text), str):
            raise self.refusal(text, name)
        return float(value)  # type: ignore[arg-type]

    def refusal(self, cell: Any, name: Hashable) -> InputError:
        """Say that a cell is not of the kind that the model learnt."""
        kind, convert = ("dates", "to_datetime") if self.dates else ("numbers", "to_numeric")
        return InputError(
            f"Column {shown(name)} held {kind} in training, and now has {shown(cell)}. Convert "
            f"it with pandas.{convert}, and leave a gap empty."
        )


@dataclass(frozen=True)
class Categories:
    """A column of names or codes."""

    names: frozenset[str]
    by_value: dict[Hashable, list[str]]  # the names that a cell of another type may stand for

    @classmethod
    def of(cls, column: pd.Series) -> "Categories":
        """List a column's categories."""
        names, by_value = sorted(set(map(name_of, column.drop_duplicates()))), dict[Any, list]()
        for name in names:
            by_value.setdefault(value_of(name), []).append(name)
        return cls(frozenset(names), by_value)

    def __call__(self, column: pd.Series) -> np.ndarray:
        codes, cells = pd.factorize(column.astype(object), use_na_sentinel=False)
        return np.array([self.find(cell, column.name) for cell in cells], dtype=object)[codes]

    def find(self, cell: Any, column: Hashable) -> str:
        """A cell's name in training: "007" for 7, or "yes" for "Yes ". A new one stays as it is."""
        name = name_of(cell)
        alike = self.by_value.get(value_of(name), [name])
        if name in self.names and (isinstance(cell, str) or pd.isna(cell)):
            return name
        if len(alike) > 1:
            raise InputError(
                f"Column {shown(column)} has {shown(cell)}, which may be the category "
                f"{shown(alike[0])} or {shown(alike[1])}. Read the column as text."
            )
        return alike[0]


@dataclass(frozen=True)
class Texts:
    """A column of prose."""

    def __call__(self, column: pd.Series) -> np.ndarray:
        return as_words(column).to_numpy(object)


@dataclass(frozen=True)
class Lists:
    """A column with so many numbers in each cell, such as an encoder's features."""

    length: int

    def __call__(self, column: pd.Series) -> np.ndarray:
        numbers, filled = np.full((len(column), self.length), np.nan), column.notna().to_numpy()
        try:
            cells = np.array(column[filled].tolist(), dtype=float)
            numbers[filled] = cells.reshape(filled.sum(), self.length)
        except (TypeError, ValueError):
            raise InputError(
                f"Column {shown(column.name)} of X holds lists, but not {self.length:,} numbers in "
                "each. Give vectors of one length, or join each list of words into one text."
            ) from None
        return numbers


Kind = Numbers | Categories | Texts | Lists


@dataclass(frozen=True)
class TableReader:
    """Reads each column as its kind. The result has only floats and strings."""

    kinds: dict[str, Kind]
    width: int  # how many columns X had

    def __call__(self, X: Any) -> pd.DataFrame:
        table, columns = named_columns(X, list(self.kinds), self.width), dict[str, Any]()
        for name, kind in self.kinds.items():
            if (cells := kind(table[name])).ndim == 1:
                columns[name] = cells
            else:
                columns |= {f"{name}[{at}]": each for at, each in enumerate(cells.T)}
        return pd.DataFrame(columns)


def named_columns(X: Any, needed: Sequence[str] = (), width: int = 0) -> pd.DataFrame:
    """Take inputs as a table with the `needed` columns. Without names, it needs their `width`."""
    if not is_list_like(X, allow_sets=False) or not len(X):
        raise InputError(f"X must have rows, as a list of texts has, and is {shown(X)}.")
    table = X.to_frame("0") if isinstance(X, pd.Series) else as_table(X)
    unnamed = not isinstance(X, pd.DataFrame)
    if len(needed) == table.shape[1] == 1 and (unnamed or (needed[0], width) == ("0", 1)):
        return table.set_axis(needed, axis=1)  # one column, with or without its name
    if needed and unnamed and table.shape[1] != width:
        raise InputError(f"X has {table.shape[1]:,} column(s), and had {width:,} in training.")
    check_columns(list(table), needed or list(table.columns[table.columns.duplicated()]))
    return table


def kind_of(column: pd.Series, alone: bool) -> Kind | None:
    """What a column holds, or None if that is an ID for each row."""
    filled = column.dropna()
    if column.dtype.kind == "O" and (lists := list(filter(is_list_like, filled.head(100)))):
        return Lists(len(lists[0]))
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and (found := as_quantity(column)) is not None:
        return None if counts_rows(found[0].rename(column.name)) else numbers_of(column, *found)
    words, count = as_words(filled), filled.nunique()
    if len(words) and words.head(100).str.match(r"\[\s*-?[\d.e+-]+[,\s]+-?\d").all():
        raise InputError(
            f"Column {shown(column.name)} of X holds vectors as text, such as "
            f"{shown(words.iloc[0])}. Convert them to arrays, or keep them in Parquet."
        )
    if count <= 10:
        return Categories.of(column)
    if is_code(column) and (declared or not alone):
        return None if count == len(column) else Categories.of(column)
    several = count > FEW_TEXTS and words.str.contains(PROSE).mean() > 0.5
    return Texts() if alone or several or count > len(filled) / 2 else Categories.of(column)


def counts_rows(column: pd.Series) -> bool:
    """Whether an ID counts the rows. In a file that was sorted by class, it gives that away."""
    named = may_be_ids(column.name) or MAY_BE_NUMBERING.fullmatch(words_of(column.name))
    if not named or column.dtype.kind not in "iuf" or not column.is_unique or (column % 1).any():
        return False
    return column.is_monotonic_increasing or column.max() - column.min() < 10 * len(column)


def numbers_of(column: pd.Series, read: pd.Series, odd: np.ndarray) -> Numbers:
    """A model must read a later row, alone, as it read these. So nothing may be left to guess."""
    plainly, in_context = as_numbers(pd.concat([column, read], axis=1)).T
    if not np.allclose(plainly, in_context, equal_nan=True):
        raise InputError(
            f"Column {shown(column.name)} of X holds numbers or dates as text, such as "
            f"{shown(column.dropna().iloc[0])}. Convert it with pandas.to_numeric or to_datetime."
        )
    return Numbers(has_dates(column), frozenset(map(tidy, column[odd])))


def has_dates(column: pd.Series) -> bool:
    """Whether `as_floats` reads a column as dates."""
    if column.dtype.kind != "O":
        return column.dtype.kind == "M"
    return bool(as_words(column).str.match(r"\d{4}-\d\d-\d\d").any())


def is_gap(text: str) -> bool:
    """Whether a text only marks a missing value."""
    return bool(MISSING.fullmatch(folded(text))) or text in ("?", "-")


def name_of(cell: Any) -> str:
    """Write a category as text, with 1 for 1.0. A gap is a category like any other."""
    if pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float | np.floating) and cell % 1 == 0 else cell)


def value_of(name: str) -> Hashable:
    """What is left of a category's name once a file's reader has chosen a type for it."""
    return "" if is_gap(text := tidy(name)) else as_class(text)
