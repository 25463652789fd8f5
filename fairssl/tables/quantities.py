"""Recognising numbers and dates that are stored as text or as objects, in a column with gaps."""

import numpy as np
import pandas as pd

from fairssl.tables.cells import MISSING
from fairssl.tables.cleaning import clean_floats, may_be_thousands

MOST_ODD = 0.1  # the share of cells, such as "?", that may be something else
DATES = ["ISO8601", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%Y/%m/%d"]


def as_quantity(cells: pd.Series) -> tuple[pd.Series, np.ndarray] | None:
    """Read a column as numbers or dates, if it is that, and mark the odd cells that became gaps."""
    if cells.dtype.kind in "biufmM":
        return cells, np.zeros(len(cells), dtype=bool)
    texts = cells.astype("string[pyarrow]").fillna("").str.strip()
    texts = texts.mask(texts.str.lower().str.fullmatch(f"(?:{MISSING.pattern})"), "")
    filled = (texts != "").to_numpy(bool)
    least = max((1 - MOST_ODD) * filled.sum(), 1)

    readings = []
    if texts.str.match(r"\d{1,4}([-./]\d\d?[-./])\d{1,4}").sum() >= least:
        readings = [pd.to_datetime(texts, format=each, errors="coerce", utc=True) for each in DATES]
        readings = [each.dt.tz_localize(None) for each in readings]
    # A number that starts with 0, such as a postcode, is a name.
    elif texts.str.contains(r"^\W{0,3}\d").sum() >= least and not texts.str.match(r"0\d").any():
        readings = [pd.Series(as_numbers(texts), cells.index)]
    most = max((each.count() for each in readings), default=0)
    best, *rivals = [each for each in readings if each.count() == most] or [cells]
    if most < least or not all(map(best.equals, rivals)):  # as with 01/02/2024
        return None
    return best, filled & best.isna().to_numpy()


def as_numbers(texts: pd.Series) -> np.ndarray:
    """Read numbers that may have a sign of currency, and a separator of thousands."""
    texts = texts.str.replace("[$€£¥ '\N{NO-BREAK SPACE}]", "", regex=True)
    for mark, decimal in (",.", ".,"):
        plain = texts.str.contains(rf"[{mark}]\d{{3}}[{decimal}{mark}]\d").any()
        if plain or (mark in "".join(texts[may_be_thousands(texts, clean_floats(texts))][:1])):
            return clean_floats(texts.str.replace(mark, "", regex=False))
    return clean_floats(texts)
