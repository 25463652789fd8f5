"""Columns of numbers and of dates, however a spreadsheet wrote them."""

import re

import numpy as np
import pandas as pd

from fairssl.errors import InputError
from fairssl.inputs.cells import MISSING, as_float
from fairssl.inputs.columns import cell

DECIMAL = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"
MOST_ODD = 0.1  # the share of cells, such as "?", that may be something else
FEW_VALUES = 12  # so few numbers may be the codes of categories
# A day with any separators, after any weekday, and before any time.
DATE = re.compile(
    r"^(?:[a-z]{3,9}day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
    r"(?P<day>\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d{1,4}\. ?\d\d?\. ?\d{4}|\d{4}\.\d\d?\.\d\d?|"
    r"\d\d\.\d\d\.\d\d|(?:\d\d?[-. /]+[a-z]{3,9}|[a-z]{3,9}[-. /]+\d\d?)[-,. /]+\d{2,4})"
    r"(?:,? +(?P<hours>\d\d?):(?P<minutes>\d\d)(?::(?P<seconds>\d\d)[.\d]*)? ?(?P<half>[ap]m)?)?$"
)
DAYS = ["%Y %m %d"] + [
    f"{order} {year}"
    for order in ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
    for year in ("%Y", "%y")
]


def as_texts(cells: pd.Series) -> pd.Series:
    """Write cells as text, in the type whose methods are fast."""
    return cells.astype("string[pyarrow]").fillna("").str.strip()


def as_decimals(cells: pd.Series) -> np.ndarray:
    """Read numbers and percentages, and NaN for the rest. Only odd ones are visited one by one."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    texts = as_texts(cells)
    pointed = texts.str.replace(",", ".")
    plain, numbers = pointed.str.fullmatch(DECIMAL).to_numpy(bool), np.empty(len(texts))
    numbers[plain] = pointed[plain].astype("double[pyarrow]")
    codes, others = pd.factorize(texts[~plain])
    numbers[~plain] = np.array([as_float(text) for text in others])[codes]
    return numbers


def as_amounts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The same, where the other cells show whether ``1,250`` is above a thousand.

    Also mark the cells that were read so although the others only suggest it.
    """
    numbers, doubtful = as_decimals(cells), np.zeros(len(cells), dtype=bool)
    if cells.dtype.kind in "biuf":
        return numbers, doubtful
    texts = as_texts(cells)
    for mark, other in (",.", ".,"):
        either = texts.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").to_numpy(bool)
        if not either.any():
            continue
        rest = texts[known := ~either & ~np.isnan(numbers)]
        if rest.str.fullmatch(rf"[^{mark}]*[{mark}][^{mark}{other}]*").any():
            continue  # as in 0,5
        proved = rest.str.contains("[,.]").any()  # as by 1,234,567 or by 12.5
        # Nobody pads 1.25 to 1.250 beside a bare 980.
        bare = numbers[known].max(initial=0) > numbers[either].max()
        padded = len(rest) > 0 and texts[either].str.endswith("0").any()
        if proved or mark == "," or bare or padded:
            numbers[either] = (1000 * numbers[either]).round()
            doubtful |= either & (len(rest) > 0 and not proved)
    return numbers, doubtful


def read_amounts(table: pd.DataFrame, column: str) -> np.ndarray:
    """Read a column that is known to hold numbers, and that a wrong scale would spoil."""
    numbers, doubtful = as_amounts(table[column])
    if doubtful.any():
        raise InputError(
            f"{cell(table, column, doubtful)}, whose mark may separate thousands or decimals. "
            "Save the column with no separator of thousands."
        )
    return numbers


def read_survey_weights(table: pd.DataFrame, column: str) -> np.ndarray:
    """Read weights, and scale the largest to 1, since their unit has no meaning."""
    weights = read_amounts(table, column)
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"{cell(table, column, wrong)}, where a weight belongs: a number of 0 or more."
        )
    if not weights.any():
        raise InputError(f"Every weight in column {column!r} is 0.")
    return weights / weights.max()


def as_quantity(cells: pd.Series) -> tuple[pd.Series, np.ndarray] | None:
    """Read a column as numbers or dates, if it is that, and mark the odd cells that became gaps."""
    if cells.dtype.kind in "biufmM":
        return cells, np.zeros(len(cells), dtype=bool)
    codes, distinct = pd.factorize(as_texts(cells))
    texts = pd.Series(distinct).str.lower()
    texts = texts.mask(texts.str.fullmatch(f"(?:{MISSING.pattern})"), "")
    sizes = np.bincount(codes) * (texts != "").to_numpy(bool)
    least = max((1 - MOST_ODD) * sizes.sum(), 1)

    def rows(marked: pd.Series) -> int:
        return sizes @ marked.to_numpy(bool)

    readings = []
    if rows(texts.str.match(r"\d{4}-\d\d-\d\d")) >= least:
        dates = pd.to_datetime(texts.str.upper(), format="ISO8601", errors="coerce", utc=True)
        readings = [dates.dt.tz_localize(None)]
    elif rows(texts.str.match(DATE.pattern)) >= least:
        readings = as_dates(texts)
    elif rows(texts.str.contains(r"^\W{0,3}\d")) >= least and not are_codes(texts):
        bare = texts.str.replace("[$€£¥ '\N{NO-BREAK SPACE}]", "", regex=True)
        readings = [pd.Series(as_amounts(bare)[0])]
    most = max((rows(each.notna()) for each in readings), default=0)
    best, *rivals = [each for each in readings if rows(each.notna()) == most] or [texts]
    if most < least or not all(map(best.equals, rivals)):  # as with 01/02/2024
        return None
    return best.take(codes).set_axis(cells.index), ((sizes > 0) & best.isna().to_numpy())[codes]


def are_codes(texts: pd.Series) -> bool:
    """Whether distinct texts have zeros that numbers would not: a postcode's, or version 3.10's."""
    if texts.str.match(r"0\d").any():
        return True
    dotted = texts[texts.str.fullmatch(r"\d+\.\d{1,2}")]
    padded = dotted.str.fullmatch(r"\d+\.[1-9]0")
    # A price has its zero because every other has two decimals too.
    short = dotted.str.fullmatch(r"\d+\.\d").any()
    few = len(texts) <= (100 if short else FEW_VALUES)
    return bool(few and padded.any() and not dotted.str.endswith("0").all())


def as_dates(texts: pd.Series) -> list[pd.Series]:
    """Every reading of some dates: with the day first, with the month first, and so on."""
    parts = texts.str.extract(DATE.pattern)
    hours, minutes, seconds = (
        pd.to_numeric(parts[unit]).fillna(0).to_numpy(float)
        for unit in ("hours", "minutes", "seconds")
    )
    half = parts["half"].fillna("").to_numpy(str)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    time = pd.to_timedelta(3600 * hours + 60 * minutes + seconds, "s")
    codes, days = pd.factorize(parts["day"].fillna("").str.replace("[-,. /]+", " ", regex=True))
    readings = (pd.to_datetime(days, format=form, errors="coerce") for form in DAYS)
    return [pd.Series(each[codes] + time) for each in readings if each.notna().any()]
