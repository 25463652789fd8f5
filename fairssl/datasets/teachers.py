"""Another model's answers, as users give them, in the order of a data set's classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairssl.datasets.dataset import Dataset
from fairssl.errors import InputError, shortened, shown
from fairssl.inputs.arguments import as_frame, read_numbers
from fairssl.inputs.cells import as_class, tidy

SLACK = 0.02  # by how much probabilities that were rounded may miss a sum of 1


def with_teacher(dataset: Dataset, teacher: ArrayLike | None) -> Dataset:
    """Add a teacher: a column of its labels, or a column of probabilities for each class."""
    if teacher is None:
        return dataset
    table, classes = as_frame(teacher, "teacher", len(dataset.labels)), dataset.class_names
    if table.shape[1] == 1 and table.iloc[:, 0].map(pd.api.types.is_list_like).all():
        return with_teacher(dataset, pd.DataFrame(table.iloc[:, 0].tolist()))
    if table.shape[1] == 1:
        probabilities = np.eye(len(classes))[class_numbers(table.iloc[:, 0], classes, "label")]
    else:
        names = pd.DataFrame(teacher).columns
        unnamed = list(names) == list(range(len(names)))
        order = np.array(names) if unnamed else class_numbers(names, classes, "column")
        probabilities = read_probabilities(table, order, classes)
        if unnamed:
            check_columns_order(probabilities.argmax(axis=1), dataset)
    return replace(dataset, teacher=probabilities.astype(np.float32))


def class_numbers(names: pd.Series | pd.Index, classes: list, what: str) -> np.ndarray:
    """Find each name among the classes: as it is, or else in another case, or 1 for 1.0."""
    exact = {each: number for number, each in enumerate(classes)}
    loose = {as_class(tidy(each)): number for each, number in exact.items()}
    hashable = names.map(lambda each: each if pd.api.types.is_scalar(each) else str(each))
    codes, distinct = pd.factorize(hashable, use_na_sentinel=False)
    numbers = [exact.get(each, loose.get(as_class(tidy(each)))) for each in distinct]
    if None in numbers:
        raise InputError(
            f"The teacher has the {what} {shown(distinct[numbers.index(None)])}, which is none of "
            f"the classes: {shortened(', '.join(map(str, classes)), 200)}. Give one of them in "
            "every row, or a column of probabilities for each."
        )
    return np.array(numbers)[codes]


def read_probabilities(table: pd.DataFrame, order: np.ndarray, classes: list) -> np.ndarray:
    """Put the columns in the order of the classes, and check that each row sums to 1."""
    if sorted(order) != list(range(len(classes))):
        raise InputError(
            f"The teacher needs one column of probabilities for each of the {len(classes)} "
            f"classes, and has {table.shape[1]} columns for {len(set(order))}."
        )
    columns = [read_numbers(table.iloc[:, n], "teacher") for n in np.argsort(order)]
    values = np.stack(columns, axis=1)
    sums = values.sum(axis=1, keepdims=True)
    if (wrong := (values < 0).any(axis=1) | (abs(sums[:, 0] - 1) > SLACK)).any():
        raise InputError(
            f"The teacher's numbers in row {table.index[wrong.argmax()]} are not probabilities "
            "that sum to 1. Take the softmax of logits, and divide percentages by 100."
        )
    return values / sums


def check_columns_order(answers: np.ndarray, dataset: Dataset) -> None:
    """Refuse unnamed columns if the teacher would be clearly better with them in another order.

    Half of the rows choose that order, and the others judge it. Every class counts the same.
    """
    from scipy.optimize import linear_sum_assignment  # which is slow to import

    labels, classes = dataset.labels, dataset.class_names
    weights = 1 / np.bincount(labels)[labels]
    judges = np.zeros(len(labels), dtype=bool)
    judges[np.argsort(labels, kind="stable")[1::2]] = True
    # A tie, as for a class that the teacher never names, goes to the order that was given.
    agreement = 1e-9 * np.eye(len(classes))  # [columns, classes]
    np.add.at(agreement, (answers[~judges], labels[~judges]), weights[~judges])
    order = linear_sum_assignment(agreement, maximize=True)[1]
    given, other = answers == labels, order[answers] == labels
    gains = (weights * (1.0 * other - given))[judges]
    if gains.sum() > 3 * np.linalg.norm(gains):
        raise InputError(
            f"The teacher's columns have no names, and in the classes' sorted order it is right on "
            f"{given.mean():.0%} of the examples. In the order "
            f"{shortened([classes[each] for each in order], 200)} it is right on "
            f"{other.mean():.0%}. Name each column by its class, as text, in a DataFrame."
        )
