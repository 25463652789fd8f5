"""A trial's arguments as rows: which have a label, and whose they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from fairssl.benefit import EVERYBODY
from fairssl.errors import InputError, check_names, shown
from fairssl.inputs.arguments import as_column, as_frame, check_order
from fairssl.inputs.columns import encode, factorize, titles_of
from fairssl.inputs.copies import as_rows
from fairssl.inputs.partly_labelled import name_groups, read_inputs, read_labels

FEWEST_LABELS = 10


@dataclass(frozen=True)
class Rows:
    """Examples. Each array has an entry for each of them."""

    inputs: Any  # as the user gave them
    known: np.ndarray  # marks those with a label
    labels: np.ndarray  # any of the classes, where none is known
    groups: np.ndarray  # None, where an example without a label has none
    names: np.ndarray  # positions in X
    people: np.ndarray  # a code that the rows share which must stay together
    titles: dict  # not for each row: how a report writes the groups whose names are only codes

    @property
    def classes(self) -> np.ndarray:
        """The classes, in sorted order."""
        return np.unique(self.labels[self.known])

    def only(self, rows: np.ndarray) -> "Rows":
        """Keep the rows at some positions."""
        given = {name: each for name, each in vars(self).items() if name != "titles"}
        return replace(self, **{name: _safe_indexing(each, rows) for name, each in given.items()})


def read_rows(X: Any, y: Any, groups: Any, cluster: Any, classes: list | None = None) -> Rows:
    """Check the arguments. For a test set, the `classes` of training are given."""
    prefix = "" if classes is None else "the test's "
    X = read_inputs(X, f"{prefix}X")
    named_by = columns_named(X, groups) or getattr(
        groups, "columns", [getattr(groups, "name", None)]
    )
    cluster = None if cluster is False else cluster
    groups, cluster = (
        X[n] if (n := columns_named(X, each)) else each for each in (groups, cluster)
    )
    count = X.shape[0] if hasattr(X, "shape") else len(X)
    check_order(X=X, y=y, groups=groups, cluster=cluster)
    known, labels = read_labels(as_column(y, f"{prefix}y", count), classes or [])
    refuse_labels_among(X, known, labels)

    own, titles = np.full(count, EVERYBODY, dtype=object), {}
    if groups is not None:
        own, parts = name_groups(as_frame(groups, f"{prefix}groups", count), known)
        if all(isinstance(name, str) for name in named_by):
            titles = titles_of(list(named_by), parts)
    people = np.arange(count)
    if cluster is not None:
        ids = as_column(cluster, "cluster", count)
        encode(ids[known], "cluster")  # a row without a label may lack its person
        people = np.where(
            (codes := factorize(ids, "cluster")[0]) < 0, count + np.arange(count), codes
        )
    return Rows(X, known, labels, own, np.arange(count), people, titles)


def columns_named(X: Any, given: Any) -> list:
    """The columns of X that an argument names. There are none if it holds values."""
    if not isinstance(X, pd.DataFrame) or given is None or given is False:
        return []
    names = [given] if np.isscalar(given) else given
    if not isinstance(names, list | tuple) or not len(names) <= min(X.shape[1], len(X) - 1):
        return []
    check_names("column of X", names, X.columns)
    return list(names)


def refuse_labels_among(X: Any, known: np.ndarray, labels: np.ndarray) -> None:
    """A column that was left in X would hand every model its test labels."""
    if getattr(X, "ndim", 0) != 2 or sparse.issparse(X):
        return
    classes = codes_of(labels[known])
    # A few labels, a rare class or a class for each row could agree with a feature by chance.
    if (
        len(classes) - np.bincount(classes).max() < FEWEST_LABELS
        or classes.max() > len(classes) / 2
    ):
        return
    cells = as_rows(_safe_indexing(X, np.flatnonzero(known)))
    firsts = cells[np.unique(classes, return_index=True)[1]][classes]
    for at in np.flatnonzero(((cells == firsts) | np.isnan(firsts)).all(axis=0)):
        if np.array_equal(codes_of(cells[:, at]), classes):
            name = X.columns[at] if hasattr(X, "columns") else at
            raise InputError(f"Column {shown(name)} of X holds the labels. Drop it from X.")


def check_trainable(rows: Rows) -> None:
    """Refuse rows on which SSL and a baseline cannot be compared."""
    classes, labelled = rows.classes, rows.known.sum()
    if rows.known.all():
        raise InputError(
            "Every training row has a label, so SSL has nothing to add. Mark the rows without "
            "one by a missing value, or by -1 beside classes from 0 up. To hide labels for an "
            "experiment, use fairssl.compare."
        )
    if labelled < FEWEST_LABELS or len(classes) < 2:
        raise InputError(
            f"A trial needs {FEWEST_LABELS} labelled rows to train on, and two classes. It has "
            f"{labelled:,} row(s), and {len(classes)} class(es)."
        )
    if len(classes) > labelled / 2:
        raise InputError(
            f"`y` takes {len(classes):,} values in {labelled:,} labelled rows. Are they IDs or "
            "measurements? A trial is for classes."
        )


def check_all_grouped(rows: Rows, name: str) -> None:
    """Refuse a treatment that goes by group, if some unlabelled rows have none."""
    if lacking := pd.isna(rows.groups).sum():
        raise InputError(
            f"{name} needs the group of every unlabelled row, and {lacking:,} have none. Give "
            "their groups, or choose a treatment that needs none, such as align-classes."
        )


def codes_of(values: np.ndarray) -> np.ndarray:
    """Number some labels or groups."""
    return pd.factorize(values, use_na_sentinel=False)[0]
