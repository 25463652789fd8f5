"""Data sets from arrays, in memory or in an ``.npz`` file, with any teacher's answers."""

import warnings
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairssl.codes import linked
from fairssl.datasets.dataset import Dataset, hold_out
from fairssl.datasets.teachers import with_teacher
from fairssl.errors import InputError, shortened, shown, unknown_name
from fairssl.inputs.arguments import as_column, as_fraction, check_order, read_categories
from fairssl.inputs.columns import encode, refuse_measurements
from fairssl.inputs.copies import copy_keys
from fairssl.storage import read_arrays

ARRAYS = ["inputs", "labels", "groups", "test", "teacher", "clusters"]


def from_arrays(
    inputs: ArrayLike,
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    test: float | ArrayLike = 0.2,
    validation: float | ArrayLike = 0.1,
    name: str = "arrays",
    teacher: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Dataset:
    """Make a data set from your own examples.

    Every example needs a label, because the ideal model trains on them all.
    An experiment hides most of them from the other two models. Copies of an
    example all go to one part. Equal rows of a few coarse features count as copies
    only if they share their labels, and are five times as many as chance would give.

    Parameters
    ----------
    inputs
        Vectors, (examples, features), or images, (examples, height, width) or
        (examples, height, width, channels) with 1 or 3 channels. Pixels are
        whole numbers from 0 to 255 or floats from 0 to 1. Vectors are
        standardised with the training part's mean and deviation.
    labels
        The class of each example: numbers or text. A mark for a missing label, such as
        ``"unlabeled"`` or -1 beside classes from 0 up, is refused.
    groups
        The group of each example. By default, each class is a group.
    test
        The fraction to hold out for testing, or a boolean mask of those rows.
        With a mask, other copies of a test example are left unused.
    validation
        The fraction of the remainder to hold out for tuning, or a mask.
    name
        What messages and records call the data set.
    teacher
        For the method ``"distillation"``: the label that another model gave each example,
        or its probabilities, with a column for each class. Columns without names are
        in the classes' sorted order, and are refused if another order clearly fits the labels
        better. The alignment treatments need probabilities.
    clusters
        If several examples are of one person or thing, its name for each. They all go to one
        part, and count as one in the intervals.

    Returns
    -------
    Dataset
    """
    parts = {"test": test, "validation": validation, "clusters": clusters}
    check_order(inputs=inputs, labels=labels, groups=groups, teacher=teacher, **parts)
    values = as_examples(inputs)
    dataset = divide(name, values, labels, groups, test, validation, None, clusters)
    dataset = with_teacher(dataset, teacher)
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
    validation: float | ArrayLike,
    keys: np.ndarray | None,
    clusters: ArrayLike | None = None,
) -> Dataset:
    """Check the labels and groups, and make the three parts.

    Rows with one key stay together. With no `keys`, the copies of a row do. So does a cluster.
    """
    label_codes, class_names = read_categories(labels, "labels", len(values))
    group_codes, group_values = label_codes, class_names
    if groups is not None:
        group_codes, group_values = read_categories(groups, "groups", len(values))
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
    for kind, codes, names in (
        ("labels", label_codes, class_names),
        ("groups", group_codes, group_values),
    ):
        refuse_measurements([kind], [(each,) for each in names], np.bincount(codes))

    keys = copy_keys(values, label_codes) if keys is None else keys
    if clusters is not None:
        clusters = encode(as_column(clusters, "clusters", len(values)), "clusters")[0]
        keys = linked(keys, clusters)

    def split(
        rows: np.ndarray, size: float | ArrayLike, part: str
    ) -> tuple[np.ndarray, np.ndarray]:
        if (mask := np.asarray(size)).ndim == 0:
            firsts = rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
            drawn = hold_out(firsts, label_codes, group_codes, as_fraction(size, part))[1]
            held = np.isin(keys[rows], keys[drawn])
            return rows[~held], rows[held]
        if mask.dtype != bool or mask.shape != (len(values),):
            raise InputError(f"`{part}` must be a fraction, or one True or False for each example.")
        # Declared, since mypy takes minutes over nested indexing with NumPy 2.6.
        chosen: np.ndarray = rows[mask[rows]]
        return rows[~np.isin(keys[rows], keys[chosen])], chosen

    rest, test_rows = split(np.arange(len(values)), test, "test")
    train, held = split(rest, validation, "validation")
    needs = [("Class", label_codes, class_names, "training", train)]
    needs += [
        ("Group", group_codes, group_names, *each)
        for each in (("training", train), ("test", test_rows))
    ]
    for kind, codes, names, part, members in needs:
        if len(absent := np.setdiff1d(codes, codes[members])):
            raise InputError(
                f"{kind} {shown(names[absent[0]])} has no {part} example, out of "
                f"{np.sum(codes == absent[0]):,} in all. Add examples, or merge it with another."
            )
    if len(held) == 0:
        raise InputError("The validation part is empty. Add examples, or raise `validation`.")
    if unused := len(values) - len(train) - len(held) - len(test_rows):
        one = "text" if values.dtype == object else "example"
        message = f"{name}: {unused:,} of the {one}s repeat a test {one}, and are not used."
        warnings.warn(message, stacklevel=3)
    return Dataset(
        *(name, values, label_codes, group_codes, class_names, group_names),
        *(train, held, test_rows),
        clusters=clusters,
    )


def from_archive(path: Path) -> Dataset:
    """Read the arguments of `from_arrays` from an ``.npz`` file."""
    advice = "Save your data with numpy.savez(path, inputs=..., labels=..., groups=...)."
    arrays = read_arrays(path, ["inputs", "labels"], advice)
    for name in set(ARRAYS) - set(arrays):
        if near := get_close_matches(name, set(arrays) - set(ARRAYS), n=1, cutoff=0.8):
            raise InputError(f"{path}: {unknown_name('array', near[0], ARRAYS)}")
    given: dict[str, Any] = {name: arrays[name] for name in ARRAYS if name in arrays}
    return from_arrays(**given, name=path.stem)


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
    if values.dtype != np.uint8 and not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"The inputs have a missing or infinite value in row {row}.")
    return np.ascontiguousarray(values) if values.ndim == 2 else as_bytes(values)


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Take whole numbers from 0 to 255, or floats from 0 to 1."""
    low, high = pixels.min(), pixels.max()
    if pixels.dtype != np.uint8 and (low < 0 or high > 255 or (high > 1 and (pixels % 1).any())):
        raise InputError(
            f"Pixels run from {low:g} to {high:g}. Give whole numbers from 0 to 255, or floats "
            "from 0 to 1."
        )
    full = 1 if high <= 1 else 255
    if 0 < high <= full / 8:  # all but black, as a 4-bit scan would be
        full = high
    return np.ascontiguousarray(
        pixels if full == 255 else (pixels * (255 / full)).round(), np.uint8
    )
