"""Labels, groups, numbers and weights that come as arguments, in whatever container."""

import math
import re
from itertools import combinations, islice
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from fairssl.errors import InputError, shown, unknown_name
from fairssl.inputs.cells import as_class, tidy
from fairssl.inputs.columns import encode_names, marks_of_no_label

MOST_POINTS = 10_000  # in a list of numbers
YES, NO = (
    {1, "yes", "y", "t", "positive", "pos", "+"},
    {0, -1, "no", "n", "f", "negative", "neg", "-"},
)


def check_order(**arguments: Any) -> None:
    """Rows are paired by position, so refuse pandas objects whose indexes pair them otherwise."""
    indexes = {name: each.index for name, each in arguments.items() if hasattr(each, "iloc")}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if len(index) != len(other) or index.equals(other):
            continue
        if not (strays := set(index) ^ set(other)):
            raise InputError(
                f"`{name}` and `{other_name}` have the same index in different orders. To pair "
                f"them by index, pass {other_name}.loc[{name}.index]; to pair them by position, "
                f"pass {other_name}.to_numpy()."
            )
        if all(isinstance(each, str) for each in strays) and set(index) & set(other):
            raise InputError(
                f"Only one of `{name}` and `{other_name}` has {shown(min(strays))} in its index. "
                f"Mend the name or, to pair them by position, pass {other_name}.to_numpy()."
            )


def as_frame(values: Any, name: str, count: int | None = None) -> pd.DataFrame:
    """Put an argument's columns under its name."""
    values = values.toarray() if issparse(values) else values
    if not (pd.api.types.is_list_like(values, allow_sets=False) or hasattr(values, "__array__")):
        raise InputError(f"`{name}` must have a value for each example, not be {shown(values)}.")
    try:
        # NumPy would turn a NaN in a list of words into the word "nan".
        keeps_types = isinstance(values, list | tuple | dict | pd.Categorical) or hasattr(
            values, "iloc"
        )
        frame = pd.DataFrame(values if keeps_types else np.asarray(values))
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must be a list, an array or a table of one length.") from None
    if count is not None and len(frame) != count:
        raise InputError(f"There are {count:,} examples, but `{name}` has {len(frame):,} rows.")
    if frame.empty:
        raise InputError(f"`{name}` is empty.")
    names = [name] if frame.shape[1] == 1 else [f"{name}[{n}]" for n in range(frame.shape[1])]
    return frame.set_axis(names, axis=1).reset_index(drop=True)


def as_column(values: ArrayLike, name: str, count: int | None = None) -> pd.DataFrame:
    """The same, for an argument with one value for each example."""
    frame = as_frame(values, name, count)
    if frame.shape[1] > 1:
        raise InputError(
            f"`{name}` has {frame.shape[1]} columns, and needs one. "
            "Of predict_proba's, give that of the positive class."
        )
    return frame


def read_categories(column: ArrayLike, name: str, count: int) -> tuple[np.ndarray, list]:
    """Number the distinct labels, groups or identities in sorted order, and list them."""
    values = np.asarray(column, dtype=object)
    values = values[:, 0] if values.shape == (count, 1) else values
    if values.shape != (count,):
        raise InputError(f"There are {count:,} inputs, but the {name} have shape {values.shape}.")
    if len(missing := np.flatnonzero(pd.isna(values))):
        raise InputError(f"The {name} have no value in row {missing[0]}. Every example needs one.")
    series = pd.Series(values).convert_dtypes()  # 1.0 becomes 1
    series = series.astype(str) if series.dtype == object else series
    if name != "labels":
        codes, distinct = encode_names(series.to_frame(name), name, sort=True)
        return codes, distinct.tolist()
    codes, distinct = pd.factorize(series, sort=True)
    if (marks := marks_of_no_label(distinct.tolist())[codes]).any():
        raise InputError(
            f"The label {shown(series[marks].iloc[0])}, which {marks.sum():,} examples have, marks "
            "an example with no label. The ideal model needs every label, so leave those examples "
            "out. If it is a real class, give it another name."
        )
    return codes, distinct.tolist()


def positive_class(classes: list, pos_label: Any) -> Any:
    """The class that was named, in any spelling, or else the one that the names show. Or None.

    The names show it as 1, True and "yes" do, or "sick" beside "not sick".
    """
    values = [as_class(tidy(each)) for each in classes]
    if pos_label is not None:
        if pd.api.types.is_scalar(pos_label):
            if pos_label in classes:
                return classes[classes.index(pos_label)]
            if values.count(value := as_class(tidy(pos_label))) == 1:
                return classes[values.index(value)]
        raise unknown_name("positive label", pos_label, classes)
    for value, name in zip(values, classes, strict=True) if len(classes) <= 2 else []:
        denial = re.compile(rf"(no|not|non)[ _-]?{re.escape(str(value))}")
        others = [each for each in values if each != value]
        if all(
            (value in YES and each in NO) or denial.fullmatch(str(each)) for each in others
        ) and (others or value in YES):
            return name
    return 1 if classes in ([0], [-1]) else None


def read_numbers(values: ArrayLike, name: str, count: int | None = None) -> np.ndarray:
    """Return a finite double for each example."""
    cells = as_column(values, name, count)[name]
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(numbers).all():
        row = int(np.argmin(np.isfinite(numbers)))
        raise InputError(f"`{name}` has {shown(cells[row])} in row {row}, and needs a number.")
    return numbers


def read_weights(values: ArrayLike | None, count: int) -> np.ndarray:
    """How much each row counts."""
    weights = np.ones(count) if values is None else read_numbers(values, "sample_weight", count)
    if (weights < 0).any():
        raise InputError(f"`sample_weight` is negative in row {np.argmax(weights < 0)}.")
    if not weights.any():
        raise InputError("`sample_weight` is zero in every row.")
    return weights


def as_number(value: object, name: str, most: float = math.inf) -> float:
    """Check a finite number from 0 to `most`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if 0 <= number <= most and math.isfinite(number):
            return number
    span = "of 0 or more" if math.isinf(most) else f"from 0 to {most:g}"
    raise InputError(f"`{name}` must be a number {span}, not {shown(value)}.")


def as_count(value: object, name: str, least: int, most: int) -> int:
    """Check a whole number."""
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    raise InputError(
        f"`{name}` must be a whole number from {least} to {most:,}, not {shown(value)}."
    )


def as_fraction(value: Any, name: str, zero: bool = False) -> float:
    """Check a share or a loss, which may be `zero` or not. Who writes 1 or more means percent."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and 0 <= value < 1 and (value or zero):
        return float(value)
    raise InputError(
        f"`{name}` must be a fraction between 0 and 1, a number such as 0.03 for three points in "
        f"a hundred, not {shown(value)}."
    )


def as_numbers(values: Any, name: str, most: float = math.inf) -> list[float]:
    """Check a list of finite numbers from 0 to `most`."""
    is_list = pd.api.types.is_list_like(values, allow_sets=False)
    if not is_list or not (values := list(islice(values, MOST_POINTS + 1))):
        raise InputError(f"`{name}` must be a list of numbers, not {shown(values)}.")
    if len(values) > MOST_POINTS:
        raise InputError(f"`{name}` has more than {MOST_POINTS:,} numbers, which is the limit.")
    return [as_number(value, name, most) for value in values]


def as_random(random_state: Any) -> np.random.Generator:
    """Accept None, a seed, or either of NumPy's kinds of generator."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            f"`random_state` must be None, a seed or a generator, not {shown(random_state)}."
        ) from None
