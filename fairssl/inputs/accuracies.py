"""Accuracies that the user gives: a table of them, less its totals, or a proxy for the ideal's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit.metrics import ACCURACY
from fairssl.codes import combine
from fairssl.errors import InputError, shown, unknown_name
from fairssl.inputs.cells import plain_word, tidy
from fairssl.inputs.columns import cell, encode
from fairssl.inputs.quantities import as_decimals
from fairssl.inputs.roles import Columns, Proxy, as_list, metric_named

# What a row that sums up the others is often called. So can a group be.
TOTAL = re.compile(
    r"(overall|(grand |sub)?totals?|everyone|everybody|sum|combined|pooled|"
    r"all( (groups|classes|people|examples|rows|data))?|"
    r"((macro|micro|weighted|unweighted) )?(avg|average|mean))( ?\(.*\))?:?"
)
MIDDLING = re.compile(r"avg|average|mean")
OF_SEEDS = re.compile(r"median|std|stdev|sd|se|sem|min|max")
TOTAL_OR_GROUP = "which may be a group or may sum up the others. Remove it, or rename the group."
TOTALS_NOTE = "Totals were left out"


class Accuracies(NamedTuple):
    """Each array has an entry for each row. These are the arguments of `from_accuracies`."""

    accuracy: np.ndarray  # [rows, 3]
    n: np.ndarray
    group: np.ndarray
    seed: np.ndarray
    step: float


def read_accuracies(
    table: pd.DataFrame, columns: Columns, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each row's three accuracies and its test size, and the place of the last digit."""
    asked: dict[str, Any] = {"cluster": columns.cluster, "weight": columns.weight}
    asked["metric"] = metric_named(columns.metric) is not ACCURACY
    asked["find_harmed"] = columns.find_harmed
    for name in filter(asked.get, asked):
        raise InputError(f"`{name}` needs a row for each example, and this table has accuracies.")
    notes.append("The table has one row per group and seed, so it was read as accuracies.")
    fractions = read_fractions(table, columns.models, notes)
    notes.append(
        "No column 'n' gives the number of test examples, so test noise is not counted."
        if columns.n is None
        else "Accuracies do not show which examples the models share their errors on, so the "
        "intervals are usually wider than predictions would give."
    )
    accuracy = np.pad(fractions, [(0, 0), (0, 3 - len(columns.models))])
    return accuracy, read_sizes(table, columns.n), rounding_step(fractions)


def rounding_step(fractions: np.ndarray) -> float:
    """The place of the last digit, from whole percentages down. Rounding can fake such a gain."""
    for digits in range(2, 7):
        if np.allclose(fractions, fractions.round(digits), rtol=0, atol=1e-7):
            return 10.0**-digits
    return 0.0


def rows_of_totals(table: pd.DataFrame, columns: Columns) -> np.ndarray:
    """Mark the rows that sum up other groups, or that are the mean of other seeds."""
    keys = [*as_list(columns.seed), *columns.groups]
    codes = {name: encode(table, name) for name in [*columns.experiments, *keys]}
    for name in as_list(columns.seed):
        if (spread := are_called(OF_SEEDS, codes[name][1])[codes[name][0]]).any():
            raise InputError(f"{cell(table, name, spread)}, which is no seed. Remove the row.")
    try:
        accuracy = read_fractions(table, columns.models, [])
    except InputError:  # as where a spreadsheet has summed the accuracies
        for name in keys:
            if (named := are_called(TOTAL, codes[name][1])[codes[name][0]]).any():
                read_fractions(table[~named], columns.models, [])
                raise InputError(f"{cell(table, name, named)}, {TOTAL_OR_GROUP}") from None
        raise
    sizes = np.full(len(table), np.nan) if columns.n is None else as_decimals(table[columns.n])
    found, unclear, step = np.zeros(len(table), dtype=bool), {}, rounding_step(accuracy)
    for name in keys:  # each is a side of the table, which can have its own margin
        beside = np.zeros(len(table), dtype=int)
        for other in codes.keys() - {name}:
            beside = combine(beside, codes[other][0])
        own, values = codes[name]
        n = sizes if name != columns.seed else np.full(len(table), np.nan)
        totals, unclear[name] = sum_up(accuracy, n, values[own], beside, step)
        found |= totals
    for name, rows in unclear.items():
        if (rows & ~found).any():
            raise InputError(f"{cell(table, name, rows & ~found)}, {TOTAL_OR_GROUP}")
    return found


def are_called(pattern: re.Pattern, names: pd.Index) -> np.ndarray:
    """Mark the names that fit a pattern, however they are spelt."""
    codes, distinct = pd.factorize(names)
    return np.array([bool(pattern.fullmatch(plain_word(tidy(each)))) for each in distinct])[codes]


def sum_up(
    figures: np.ndarray, n: np.ndarray, names: pd.Index, beside: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that are totals of those `beside` them, and the rows that may be.

    A total has the others' size `n`, which may be NaN, and their mean in each of its `figures`,
    [rows, figures], up to a `step` of rounding.
    """
    named, slack = are_called(TOTAL, names), step + 1e-9

    def of_others(values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the other rows beside it that are surely groups."""
        own = pd.DataFrame(values).mul(~named, axis=0)
        return (own.groupby(beside).transform("sum") - own).to_numpy()

    count, total = of_others(np.ones(len(n))), of_others(np.nan_to_num(n))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = of_others(figures) / count, of_others(figures * n[:, None]) / total
    is_plain, is_weighted = ((abs(figures - each) <= slack).all(axis=1) for each in means)
    others = pd.DataFrame(np.where(named[:, None], np.nan, np.c_[figures, n])).groupby(beside)
    least, most = others.transform("min").to_numpy(), others.transform("max").to_numpy()
    least, most, largest = least[:, :-1], most[:, :-1], most[:, -1]

    # A group can add up by chance, as the middle of a scale often does. So there must be one more
    # sign: the name, or others that differ so much that their mean is hard to hit. And a row that
    # has no size, or whose name could be a step on a scale, must stand where totals do.
    several, adds_up = count[:, 0] > 1, np.isclose(n, total[:, 0], rtol=1e-9)
    telling = is_weighted & (most - least > 8 * slack).any(axis=1) & (figures.shape[1] > 1)
    before = pd.Series(~named).groupby(beside).cumsum().to_numpy() - ~named
    first, last = before == 0, before == count[:, 0]
    placed = last | (adds_up & ~are_called(MIDDLING, names))
    fits = named & (is_plain | is_weighted) & (adds_up | np.isnan(n)) & placed
    totals = several & (fits | (~named & adds_up & telling & (first | last)))
    totals |= named & (count[:, 0] == 1) & adds_up & is_weighted
    # Only figures beyond those of all the others, or a smaller size, show a real group.
    between = ((least - slack <= figures) & (figures <= most + slack)).all(axis=1)
    return totals, several & named & ~totals & between & ~(n < largest)


def read_fractions(table: pd.DataFrame, columns: Sequence[str], notes: list[str]) -> np.ndarray:
    """Read columns of accuracies, written as 0.515, 51.5 or 51,5%: [rows, columns]."""
    numbers, signed = np.empty((2, len(table), len(columns)))
    for position, column in enumerate(columns):
        codes, values = encode(table, column)
        numbers[:, position] = as_decimals(values.to_series())[codes]
        signed[:, position] = np.asarray(values.astype(str).str.contains("%"))[codes]
        most = np.where(signed[:, position], 1, 100)
        if (wrong := ~((numbers[:, position] >= 0) & (numbers[:, position] <= most))).any():
            raise InputError(
                f"{cell(table, column, wrong)}, which is not an accuracy from 0 to 1, or to 100%."
            )

    large = (numbers > 1) & (signed == 0)
    if not large.any():
        return numbers
    # One percent is an accuracy, but a column with nothing above 1 holds fractions.
    small = (numbers > 0) & ((numbers < 1) | ~large.any(axis=0)) & (signed == 0)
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
        return np.full(len(names), as_proxy(proxy))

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
        assumed[code_of[key]] = as_proxy(value)
    if (missing := np.isnan(assumed)).any():
        raise InputError(f"The proxy has no accuracy for group {shown(names[missing][0])}.")
    return assumed


def as_proxy(accuracy: Any) -> float:
    """Refuse a proxy that is not a fraction."""
    is_number = pd.api.types.is_float(accuracy) or pd.api.types.is_integer(accuracy)
    if is_number and 0 < accuracy <= 1:
        return float(accuracy)
    raise InputError(f"A proxy is an accuracy above 0 and up to 1, not {shown(accuracy)}.")
