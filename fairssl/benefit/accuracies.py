"""Accuracies that the user gives: a table of them, or a proxy for the ideal model's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.arguments import Columns, Proxy, as_list
from fairssl.benefit.estimates import Estimates, from_accuracies
from fairssl.benefit.metrics import ACCURACY, metric_named
from fairssl.errors import InputError, shown, unknown_name
from fairssl.tables.cells import MAYBE_TOTAL, TOTAL
from fairssl.tables.cleaning import clean_floats
from fairssl.tables.columns import cell, encode, matching

OVER_SEEDS = re.compile(r"mean|average|avg|median|std|sd|se|all|overall|total")


class Accuracies:
    """A table with a row for each seed and group."""

    def __init__(self, table: pd.DataFrame, columns: Columns, notes: list[str]) -> None:
        asked: dict[str, Any] = {"cluster": columns.cluster, "weight": columns.weight}
        asked["metric"] = metric_named(columns.metric) is not ACCURACY
        for name in filter(asked.get, asked):
            raise InputError(
                f"`{name}` needs a row for each example, and this table has accuracies."
            )
        notes.append("The table has one row per group and seed, so it was read as accuracies.")
        fractions = read_fractions(table, columns.models, notes)
        self.step = rounding_step(fractions)
        self.accuracy = np.pad(fractions, [(0, 0), (0, 3 - len(columns.models))])
        self.n = read_sizes(table, columns.n)
        notes.append(
            "No column 'n' gives the number of test examples, so test noise is not counted."
            if columns.n is None
            else "Accuracies do not show which examples the models share their errors on, so the "
            "intervals are usually wider than predictions would give."
        )

    def estimate(self, rows: np.ndarray | slice, group: np.ndarray, seed: np.ndarray) -> Estimates:
        """Summarise the rows of one experiment."""
        return from_accuracies(self.accuracy[rows], self.n[rows], group, seed, self.step)


def rounding_step(fractions: np.ndarray) -> float:
    """The place of the last digit, from whole percentages down. Rounding can fake such a gain."""
    for digits in range(2, 7):
        if np.allclose(fractions, fractions.round(digits), rtol=0, atol=1e-7):
            return 10.0**-digits
    return 0.0


def sums_up_others(
    table: pd.DataFrame, columns: Columns, experiment: np.ndarray, seed: np.ndarray
) -> np.ndarray:
    """Mark the rows of totals and means, by their names and by their figures."""

    def named(pattern: re.Pattern, names: Sequence[str]) -> np.ndarray:
        found = np.zeros(len(table), dtype=bool)
        for codes, values in (encode(table, name) for name in names):
            found |= matching(pattern, values)[codes]
        return found

    sure = named(TOTAL, columns.groups) | named(OVER_SEEDS, as_list(columns.seed))
    maybe = named(MAYBE_TOTAL, columns.groups) & ~sure
    if len(columns.groups) > 1:  # "all" beside another column's name is a margin of the table
        sure |= named(re.compile("all"), columns.groups)
        maybe &= ~sure
    if sure.all():
        return ~sure
    run = (experiment * (seed.max() + 1) + seed)[~sure]
    accuracy = read_fractions(table[~sure], columns.models, [])
    n = np.full(len(run), np.nan) if columns.n is None else clean_floats(table[columns.n][~sure])
    suspect, slack = maybe[~sure], rounding_step(accuracy) + 1e-9

    def of_others(values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the other rows of its run that are surely groups."""
        own = pd.DataFrame(values).mul(~suspect, axis=0)
        return (own.groupby(run).transform("sum") - own).to_numpy()

    count, total = of_others(np.ones(len(run))), of_others(np.nan_to_num(n))
    with np.errstate(invalid="ignore", divide="ignore"):
        plain, weighted = of_others(accuracy) / count, of_others(accuracy * n[:, None]) / total
    is_plain, is_weighted = (
        (abs(accuracy - each) <= slack).all(axis=1) for each in (plain, weighted)
    )
    several, adds_up = count[:, 0] > 1, n == total[:, 0]
    others = pd.DataFrame(accuracy).mask(np.tile(suspect[:, None], accuracy.shape[1])).groupby(run)
    least, most = others.transform("min").to_numpy(), others.transform("max").to_numpy()
    # Under any name, a total has the others' size and mean. That shows little if all are alike.
    found = several & adds_up & (suspect | (is_weighted & (most - least > 8 * slack).any(axis=1)))
    found |= several & suspect & np.isnan(n) & (is_plain | is_weighted)
    # Without a size, only figures beyond those of all the others show a real group.
    between = ((least <= accuracy) & (accuracy <= most)).all(axis=1)
    unclear = several & suspect & ~found & ~(n < total[:, 0]) & between
    unclear |= several & suspect & ~found & is_plain
    if unclear.any():
        raise InputError(
            f"{cell(table[~sure], columns.groups[0], unclear)}, which may be a group or may sum up "
            "the others. Remove the row, or give the group another name."
        )
    sure[~sure] = found
    return sure


def read_fractions(table: pd.DataFrame, columns: Sequence[str], notes: list[str]) -> np.ndarray:
    """Read columns of accuracies, written as 0.515, 51.5 or 51,5%: [rows, columns]."""
    numbers, signed = np.empty((2, len(table), len(columns)))
    for position, column in enumerate(columns):
        codes, values = encode(table, column)
        numbers[:, position] = clean_floats(values.to_series())[codes]
        signed[:, position] = np.asarray(values.astype(str).str.contains("%"))[codes]
        most = np.where(signed[:, position], 1, 100)
        if (wrong := ~((numbers[:, position] >= 0) & (numbers[:, position] <= most))).any():
            raise InputError(
                f"{cell(table, column, wrong)}, which is not an accuracy from 0 to 1, or to 100%."
            )

    large = (numbers > 1) & (signed == 0)
    if not large.any():
        return numbers
    small = (numbers > 0) & (numbers < 1) & (signed == 0)
    if small.any():
        odd, others = (small, "percentages") if small.sum() < large.sum() else (large, "fractions")
        position = int(np.argmax(odd.any(axis=0)))
        raise InputError(
            f"{cell(table, columns[position], odd[:, position])}, while other accuracies are "
            f"{others}. Write all of them as fractions, or give percentages a % sign."
        )
    notes.append(f"The accuracies in {', '.join(map(repr, columns))} were read as percentages.")
    return np.where(signed, numbers, numbers / 100)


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
        if not np.isnan(assumed[code_of[key]]):
            raise InputError(f"The proxy names group {shown(key)} twice.")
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
