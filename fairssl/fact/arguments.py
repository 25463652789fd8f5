"""Checking FACT's arguments: two classes, their groups, and the numbers that pose a problem."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from fairssl.errors import InputError, shown, unknown_name
from fairssl.tables.arguments import as_column, as_frame, as_number, evident_positive
from fairssl.tables.columns import (
    ID_ADVICE,
    MOST_LONE,
    PROBABILITIES,
    encode,
    encode_together,
    marks_of_no_label,
    refuse_measurements,
)

MOST_GROUPS = 1_000
MOST_POINTS = 10_000


def read_groups(values: Any, count: int, known: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Number the groups. Of several columns, each combination is a group, named by a tuple.

    If they are `known` to be groups, it is no matter how few people each has here.
    """
    frame = as_frame(values, "sensitive_features", count)
    codes, parts = encode_together(frame, list(frame.columns), "groups")
    if not known:
        refuse_measurements(list(frame.columns), parts, np.bincount(codes))
    groups = as_groups([part if len(part) > 1 else part[0] for part in parts])
    if not known and len(groups) > max(MOST_LONE, count / 2):
        raise InputError(f"There are {len(groups):,} groups for {count:,} examples. {ID_ADVICE}")
    return codes, groups


def as_groups(names: Sequence) -> pd.Index:
    """Make the index of a tensor."""
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"There are {len(names):,} groups, and FACT's limit is {MOST_GROUPS:,}. {ID_ADVICE}"
        )
    return pd.Index(list(names), name="group", tupleize_cols=False)


def read_classes(
    columns: dict[str, Any], pos_label: Any, either_way: bool = False
) -> tuple[list[np.ndarray], Any]:
    """Mark the positives in true labels and, if given, predictions. Return the positive class.

    If the result is the same `either_way`, the classes need not say which is positive.
    """
    encoded: list[tuple[np.ndarray, list]] = []
    classes: list = []
    for name, values in columns.items():
        frame = as_column(values, name, len(encoded[0][0]) if encoded else None)
        codes, distinct = encode(frame, name, sort=True)
        encoded.append((codes, distinct.tolist()))
        classes = list(dict.fromkeys([*classes, *distinct.tolist()]))  # 1 == 1.0 == True
        if len(classes) > 2:
            continuous = distinct.dtype.kind == "f" and (distinct % 1 != 0).any()
            advice = PROBABILITIES if len(encoded) > 1 and distinct.dtype.kind == "f" else ""
            raise InputError(
                f"FACT is for two classes, but with `{name}` there are {len(classes):,}, such as "
                f"{', '.join(map(shown, classes[:3]))}. Only binary classification is supported. "
                f"{advice or 'These values are continuous.' * bool(continuous)}".strip()
            )
    if pos_label is None and (marks := marks_of_no_label(classes)).any():
        raise InputError(f"{shown(classes[marks.argmax()])} marks no label. Leave those rows out.")
    positive = choose_positive(classes, pos_label, either_way)
    return [np.array([each == positive for each in own])[codes] for codes, own in encoded], positive


def choose_positive(classes: list, pos_label: Any, either_way: bool) -> Any:
    """Check the class that was named, or find it in the classes' names."""
    if pos_label is not None:
        # If only one class occurs, the positive one may be another of the same kind.
        absent = len(classes) == 1 and isinstance(pos_label, str) == isinstance(classes[0], str)
        if not pd.api.types.is_scalar(pos_label) or not (absent or pos_label in classes):
            raise unknown_name("positive label", pos_label, classes)
        return pos_label
    if (positive := evident_positive(classes)) is not None:
        return positive
    if either_way:
        return classes[-1]
    if len(classes) == 1:
        raise InputError(f"Every label is {shown(classes[0])}. Say which class is `pos_label`.")
    raise unclear_positive(classes)


def unclear_positive(classes: list) -> InputError:
    """Ask which class is positive. Between "approved" and "denied", the alphabet is no guide."""
    return InputError(
        f"The classes {shown(classes[0])} and {shown(classes[1])} do not say which is positive, "
        "and the gaps depend on it. Name the one that counts as selected, with `pos_label`."
    )


def as_numbers(values: Any, name: str, most: float = math.inf) -> list[float]:
    """Check a list of finite numbers from 0 to `most`."""
    is_list = pd.api.types.is_list_like(values, allow_sets=False)
    if not is_list or not (values := list(islice(values, MOST_POINTS + 1))):
        raise InputError(f"`{name}` must be a list of numbers, not {shown(values)}.")
    if len(values) > MOST_POINTS:
        raise InputError(f"`{name}` has more than {MOST_POINTS:,} numbers, which is the limit.")
    return [as_number(value, name, most) for value in values]


def as_bounds(tolerance: Any, ratio: Any) -> tuple[float, float]:
    """Check both kinds of bound. A tolerance of 1 holds nothing back, and nor does a ratio of 0."""
    if tolerance is None:
        tolerance = 0.0 if ratio is None else 1.0
    least = 0.0 if ratio is None else as_number(ratio, "ratio", most=1)
    return as_number(tolerance, "tolerance", most=1), least


def as_costs(costs: Any) -> np.ndarray:
    """Spell (false positive, false negative) out as the cost of each cell: TP, FN, FP and TN."""
    if costs is None:
        costs = 1, 1
    if hasattr(costs, "keys") or len(pair := as_numbers(costs, "costs")) != 2 or not any(pair):
        raise InputError(
            "`costs` is two numbers in the order (false positive, false negative), and one must "
            f"be above 0. It is not {shown(costs)}."
        )
    return np.array([0, pair[1], pair[0], 0])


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
