"""Tidying columns: finding rows without data, and making cells equal that mean the same.

The work is done once for each distinct value, not for each row.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairssl.errors import InputError, shown
from fairssl.tables.cells import NUMBER, as_float, spelling, tidy
from fairssl.tables.columns import cell, factorize

BLANK = re.compile(r"|:?-{2,}:?|```")  # Markdown's rules and fences too
DECIMAL = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"


@dataclass(frozen=True)
class Cells:
    """A column as codes, and the tidied text of each code. An empty cell is ``""``."""

    codes: np.ndarray
    texts: list[str]
    ordered: bool  # whether the order of the texts is the user's own

    @classmethod
    def of(cls, table: pd.DataFrame, column: str) -> "Cells":
        """Encode a column."""
        ordered = isinstance(table[column].dtype, pd.CategoricalDtype)
        codes, values = factorize(table, column, sort=ordered)
        texts = [tidy(value) for value in values.tolist()] + [""]  # which the code -1 picks
        return cls((codes % len(texts)).astype(np.min_scalar_type(len(texts))), texts, ordered)

    def where(self, passes: Iterable[object]) -> np.ndarray:
        """Spread a yes or no for each text over the rows."""
        return np.array([bool(each) for each in passes])[self.codes]

    def counts(self) -> Counter[str]:
        """How many rows have each text that is not empty."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.texts, np.bincount(self.codes).tolist(), strict=False):
            counts[text] += count
        return Counter({text: count for text, count in counts.items() if text and count})

    def column(self, meaning: dict[str, Hashable]) -> pd.Categorical:
        """Replace each text by its meaning. Texts that have none become empty cells."""
        values = list(dict.fromkeys(meaning[text] for text in self.texts if text in meaning))
        if not self.ordered:
            values.sort(key=lambda value: (isinstance(value, str), value))
        code_of = {value: code for code, value in enumerate(values)}
        codes = np.array([code_of.get(meaning.get(text), -1) for text in self.texts], np.int32)
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(values))


def holds_no_data(cells: dict[str, Cells], telling: Iterable[str]) -> np.ndarray:
    """Find blank rows, ruled lines, and headers that repeat the `telling` columns' names."""
    blank = [each.where(map(BLANK.fullmatch, each.texts)) for each in cells.values()]
    header = [
        cells[name].where(spelling(text[:200]) == spelling(name) for text in cells[name].texts)
        for name in telling
    ]
    return np.all(blank, axis=0) | np.all(header, axis=0)


def without(
    rows: np.ndarray, table: pd.DataFrame, cells: dict[str, Cells]
) -> tuple[pd.DataFrame, dict[str, Cells]]:
    """Drop the marked rows from a table, and from its columns' cells."""
    if not rows.any():
        return table, cells
    kept = {name: replace(each, codes=each.codes[~rows]) for name, each in cells.items()}
    return table[~rows], kept


def merge(
    cells: dict[str, Cells], key: Callable[[str], Hashable], notes: list[str]
) -> dict[str, Hashable]:
    """Give texts with one key one meaning: its number, or the first column's usual spelling."""
    meaning: dict[str, Hashable] = {}
    usual: dict[Hashable, Hashable] = {}
    for name, each in cells.items():
        first: dict[Hashable, str] = {}
        merged = []
        for text, _ in each.counts().most_common():
            value = key(text)
            is_word = isinstance(value, str) and not NUMBER.fullmatch(value)
            meaning[text] = usual.setdefault(value, text if is_word else value)
            if first.setdefault(value, text) != text:
                merged.append(f"{shown(first[value])} and {shown(text)}")
        if merged:
            notes.append(
                f"In column {name!r}, spellings such as {merged[0]} were taken to be the same. "
                "To keep them apart, use exact=True (--exact)."
            )
    return meaning


def clean_ids(ids: pd.Series) -> pd.Series:
    """Tidy a column with too many distinct values to treat one by one."""
    if not isinstance(ids.dtype, pd.StringDtype):
        return ids
    ids = ids.str.strip()
    decimal = ids.str.endswith((".0", ",0"), na=False)
    return ids.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True) if decimal.any() else ids


def clean_floats(cells: pd.Series) -> np.ndarray:
    """Read numbers and percentages, and NaN for the rest. Only odd ones are visited one by one."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    cells = cells.astype("string[pyarrow]").fillna("").str.replace(",", ".")
    plain, numbers = cells.str.fullmatch(DECIMAL).to_numpy(bool), np.empty(len(cells))
    numbers[plain] = cells[plain].astype("double[pyarrow]")
    codes, texts = pd.factorize(cells[~plain])
    numbers[~plain] = np.array([as_float(text) for text in texts])[codes]
    return numbers


def clean_weights(table: pd.DataFrame, column: str) -> np.ndarray:
    """Read survey weights, and scale the largest to 1, since their unit has no meaning."""
    weights = clean_floats(table[column])
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"{cell(table, column, wrong)}, where a weight belongs: a number of 0 or more, with no "
            "separator of thousands."
        )
    if not weights.any():
        raise InputError(f"Every weight in column {column!r} is 0.")
    if (doubtful := may_be_thousands(table[column], weights)).any():
        raise InputError(
            f"{cell(table, column, doubtful)}, whose mark may separate thousands or decimals. "
            "Save the column with no separator of thousands."
        )
    return weights / weights.max()


def may_be_thousands(cells: pd.Series, numbers: np.ndarray) -> np.ndarray:
    """Mark cells like ``1,234``, if every other is a whole number, and one is larger than all."""
    if cells.dtype.kind in "biuf":
        return np.zeros(len(cells), dtype=bool)
    texts = cells.astype("string[pyarrow]").fillna("").str.strip()
    marked = texts.str.fullmatch(r"[1-9]\d{0,2}[,.]\d{3}").to_numpy(bool)
    others = numbers[~marked & ~np.isnan(numbers)]
    whole = len(others) > 0 and not (others % 1).any()
    return marked & (whole and others.max() > numbers[marked].max(initial=0))
