"""Data sets from arrays, in memory or in an ``.npz`` file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairssl.archives import read_arrays
from fairssl.datasets.dataset import Dataset, hold_out
from fairssl.errors import InputError, shortened


def from_arrays(
    inputs: ArrayLike,
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    test: float | ArrayLike = 0.2,
    validation: float = 0.1,
    name: str = "arrays",
) -> Dataset:
    """Make a data set from your own examples.

    Every example needs a label, because the ideal model trains on them all.
    An experiment hides most of them from the other two models.

    Parameters
    ----------
    inputs
        Vectors, (examples, features), or images, (examples, height, width) or
        (examples, height, width, channels) with 1 or 3 channels. Pixels are
        whole numbers from 0 to 255 or floats from 0 to 1. Vectors are
        standardised with the training part's mean and deviation.
    labels
        The class of each example: numbers or text.
    groups
        The group of each example. By default, each class is a group.
    test
        The fraction to hold out for testing, or a boolean mask of those rows.
    validation
        The fraction of the remainder to hold out for tuning.
    name
        What messages and records call the data set.

    Returns
    -------
    Dataset
    """
    values = as_examples(inputs)
    dataset = divide(name, values, labels, groups, test, validation, np.arange(len(values)))
    if values.ndim > 2:
        return dataset
    spread = values[dataset.train].std(axis=0)
    values = (values - values[dataset.train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    return replace(dataset, inputs=values.astype(np.float32))


def divide(
    name: str,
    values: np.ndarray,
    labels: ArrayLike,
    groups: ArrayLike | None,
    test: float | ArrayLike,
    validation: float,
    keys: np.ndarray,
) -> Dataset:
    """Check the labels and groups, and make the three parts. Rows with one key stay together."""
    label_codes, class_names = encode(labels, "labels", len(values))
    group_codes, group_values = encode(labels if groups is None else groups, "groups", len(values))
    group_names = [str(value) for value in group_values]
    if len(class_names) < 2:
        raise InputError(
            f"Classification needs two classes, but every label is {class_names[0]!r}."
        )
    for kind, names in (("labels", class_names), ("groups", group_names)):
        if len(names) > len(values) / 3:
            raise InputError(
                f"The {kind} take {len(names):,} values in {len(values):,} examples: too few "
                "examples of each to train and test. Are they IDs or measurements?"
            )

    def split(rows: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
        firsts = rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
        held = np.isin(keys[rows], keys[hold_out(firsts, label_codes, group_codes, fraction)[1]])
        return rows[~held], rows[held]

    rows, mask = np.arange(len(values)), np.asarray(test)
    if mask.ndim == 0:
        rest, test_rows = split(rows, as_fraction(test, "test"))
    elif mask.dtype == bool and mask.shape == rows.shape:
        rest, test_rows = rows[~np.isin(keys, keys[mask])], rows[mask]
    else:
        raise InputError("`test` must be a fraction, or one True or False for each example.")
    train, held = split(rest, as_fraction(validation, "validation"))
    for part, members in (("training", train), ("test", test_rows)):
        if len(absent := np.setdiff1d(group_codes, group_codes[members])):
            raise InputError(
                f"Group {group_names[absent[0]]!r} has no {part} example, out of "
                f"{np.sum(group_codes == absent[0]):,} in all. Add examples, or merge groups."
            )
    if len(held) == 0:
        raise InputError("The validation part is empty. Add examples, or raise `validation`.")
    return Dataset(
        name, values, label_codes, group_codes, class_names, group_names, train, held, test_rows
    )


def from_archive(path: Path) -> Dataset:
    """Read the arguments of `from_arrays` from an ``.npz`` file."""
    advice = "Save your data with numpy.savez(path, inputs=..., labels=..., groups=...)."
    arrays = read_arrays(path, ["inputs", "labels"], advice)
    test = arrays.get("test", 0.2)
    return from_arrays(
        arrays["inputs"], arrays["labels"], arrays.get("groups"), test=test, name=path.stem
    )


def as_fraction(value: object, name: str) -> float:
    """Check that a part's size is a fraction."""
    number = np.asarray(value)
    if number.ndim or number.dtype.kind != "f" or not 0 < number < 1:
        raise InputError(f"`{name}` must be a fraction between 0 and 1, not {value!r}.")
    return float(number)


def as_examples(inputs: ArrayLike) -> np.ndarray:
    """Return vectors as floats, and images as bytes with a channel axis."""
    try:
        values = np.asarray(inputs)
        values = values if values.dtype == np.uint8 and values.ndim > 2 else values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The inputs must be numbers, in one shape: {shortened(error, 120)}. For text, use "
            "fairssl.from_texts."
        ) from None
    shape = values.shape
    values = values[..., None] if values.ndim == 3 else values
    if not values.size or not (
        values.ndim == 2 or (values.ndim == 4 and values.shape[3] in (1, 3))
    ):
        raise InputError(
            f"The inputs have shape {shape}. Give (examples, features), (examples, height, width) "
            "or (examples, height, width, channels) with the 1 or 3 channels last."
        )
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"The inputs have a missing or infinite value in row {row}.")
    if values.ndim == 2:
        return np.ascontiguousarray(values)
    low, high = values.min(), values.max()
    if low < 0 or high > 255 or (high > 1 and (values % 1).any()):
        raise InputError(
            f"Pixels run from {low:g} to {high:g}. Give whole numbers from 0 to 255, or floats "
            "from 0 to 1."
        )
    return np.ascontiguousarray((values * 255).round() if high <= 1 else values, dtype=np.uint8)


def encode(column: ArrayLike, name: str, count: int) -> tuple[np.ndarray, list]:
    """Number a column's distinct values in sorted order, and list them."""
    values = np.asarray(column, dtype=object)
    values = values[:, 0] if values.shape == (count, 1) else values
    if values.shape != (count,):
        raise InputError(f"There are {count:,} inputs, but the {name} have shape {values.shape}.")
    if len(missing := np.flatnonzero(pd.isna(values))):
        raise InputError(f"The {name} have no value in row {missing[0]}. Every example needs one.")
    series = pd.Series(values).convert_dtypes()  # 1.0 becomes 1
    codes, distinct = pd.factorize(
        series.astype(str) if series.dtype == object else series, sort=True
    )
    return codes, distinct.tolist()
