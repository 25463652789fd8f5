"""Accuracies that the user gives: a table of them, or a proxy for the ideal model's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.columns import Columns, Proxy
from fairssl.benefit.estimates import Estimates, from_accuracies
from fairssl.benefit.table import cell, encode
from fairssl.errors import InputError, shown, unknown_name

TOTALS = r"(all|overall|total|(.* )?(average|avg|mean))"


class Accuracies:
    """A table with a row for each seed and group."""

    def __init__(self, table: pd.DataFrame, columns: Columns, notes: list[str]) -> None:
        notes.append("The table has one row per group and seed, so it was read as accuracies.")
        fractions = read_fractions(table, columns.models, notes)
        self.accuracy = np.pad(fractions, [(0, 0), (0, 3 - len(columns.models))])
        self.n = read_sizes(table, columns.n)
        for column in columns.groups:
            totals = table[column].astype(str).str.lower().str.fullmatch(TOTALS).to_numpy(bool)
            if totals.any():
                notes.append(
                    f"{cell(table, column, totals)}. It counts as a group; if it sums up the "
                    "others, remove it."
                )
        notes.append(
            "No column 'n' gives the number of test examples, so test noise is not counted."
            if columns.n is None
            else "Accuracies do not show which examples the models share their errors on, so the "
            "intervals are usually wider than predictions would give."
        )

    def estimate(self, rows: np.ndarray | slice, group: np.ndarray, seed: np.ndarray) -> Estimates:
        """Summarise the rows of one experiment."""
        return from_accuracies(self.accuracy[rows], self.n[rows], group, seed)


def read_fractions(table: pd.DataFrame, columns: Sequence[str], notes: list[str]) -> np.ndarray:
    """Read columns of accuracies, written as 0.515, 51.5 or 51,5%: [rows, columns]."""
    numbers, signed = np.empty((2, len(table), len(columns)))
    for position, column in enumerate(columns):
        codes, values = encode(table, column)
        text = values.astype(str).str.strip().str.replace(",", ".")
        parsed = pd.to_numeric(text.str.removesuffix("%").str.strip(), errors="coerce")
        numbers[:, position] = parsed.to_numpy(float, na_value=np.nan)[codes]
        signed[:, position] = np.asarray(text.str.endswith("%"))[codes]
        if (wrong := ~((numbers[:, position] >= 0) & (numbers[:, position] <= 100))).any():
            raise InputError(
                f"{cell(table, column, wrong)}, which is not an accuracy from 0 to 1, or to 100%."
            )

    large = (numbers > 1) & (signed == 0)
    if not large.any():
        return np.where(signed, numbers / 100, numbers)
    small = (numbers > 0) & (numbers < 1) & (signed == 0)
    if small.any():
        odd, others = (small, "percentages") if small.sum() < large.sum() else (large, "fractions")
        position = int(np.argmax(odd.any(axis=0)))
        raise InputError(
            f"{cell(table, columns[position], odd[:, position])}, while other accuracies are "
            f"{others}. Write all of them as fractions, or give percentages a % sign."
        )
    notes.append(f"The accuracies in {', '.join(map(repr, columns))} were read as percentages.")
    return numbers / 100


def read_sizes(table: pd.DataFrame, column: str | None) -> np.ndarray:
    """Read the number of test examples behind each row, which is infinite if not given."""
    if column is None:
        return np.full(len(table), np.inf)
    codes, values = encode(table, column)
    sizes = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)[codes]
    if (wrong := ~(np.isfinite(sizes) & (sizes >= 1) & (sizes == sizes.round()))).any():
        raise InputError(f"{cell(table, column, wrong)}, which is not a number of test examples.")
    return sizes


def read_proxy(
    proxy: Proxy,
    table: pd.DataFrame,
    group: np.ndarray,
    names: pd.Index,
    parts: list[tuple],
    notes: list[str],
) -> np.ndarray:
    """Return the ideal accuracy that is assumed for each group."""
    if isinstance(proxy, str):
        by_row = read_fractions(table, [proxy], notes)[:, 0]
        assumed = by_row[np.unique(group, return_index=True)[1]]
        if (differs := assumed[group] != by_row).any():
            raise InputError(
                f"{cell(table, proxy, differs)}, unlike an earlier row of the same group. "
                "A proxy is one accuracy for each group."
            )
        return assumed
    if not isinstance(proxy, Mapping | pd.Series):
        return np.full(len(names), checked(proxy))

    # A group may be named as it is, as it prints, or by its parts.
    code_of = {
        key: code for keys in (names.map(str), names, parts) for code, key in enumerate(keys)
    }
    assumed = np.full(len(names), np.nan)
    for key, value in proxy.items():
        key = key if key in code_of else str(key)
        if key not in code_of:
            raise unknown_name("group in the proxy", key, names)
        assumed[code_of[key]] = checked(value)
    if (missing := np.isnan(assumed)).any():
        raise InputError(f"The proxy has no accuracy for group {shown(names[missing][0])}.")
    return assumed


def checked(accuracy: Any) -> float:
    """Refuse a proxy that is not a fraction."""
    is_number = pd.api.types.is_float(accuracy) or pd.api.types.is_integer(accuracy)
    if is_number and 0 < accuracy <= 1:
        return float(accuracy)
    raise InputError(f"A proxy is an accuracy above 0 and up to 1, not {shown(accuracy)}.")
