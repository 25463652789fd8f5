"""A trial's arguments as rows: which have a label, and which are held out when."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import _safe_indexing

from fairssl.benefit import EVERYBODY
from fairssl.datasets.dataset import hold_out
from fairssl.errors import InputError, check_names, described, shown
from fairssl.inputs.arguments import as_column, as_fraction, as_frame, check_order
from fairssl.inputs.cells import NO_LABEL, as_class, tidy
from fairssl.inputs.columns import (
    encode,
    encode_together,
    factorize,
    join_names,
    marks_of_no_label,
    matching,
    titles_of,
)
from fairssl.inputs.copies import copy_keys, deal_folds
from fairssl.inputs.tidying import spellings_of
from fairssl.randomness import stream

FEWEST_LABELS = 10
TELLING = 2  # fine features in which equal rows are copies


@dataclass(frozen=True)
class Rows:
    """Examples. Each array has an entry for each of them."""

    inputs: Any  # as the user gave them
    known: np.ndarray  # marks those with a label
    labels: np.ndarray  # any of the classes, where none is known
    groups: np.ndarray  # None, where an example without a label has none
    names: np.ndarray  # positions in X
    people: np.ndarray | None
    titles: dict  # not for each row: how a report writes the groups whose names are only codes

    def only(self, rows: np.ndarray) -> "Rows":
        """Keep the rows at some positions."""
        given = {name: each for name, each in vars(self).items() if each is not None}
        del given["titles"]
        return replace(self, **{name: _safe_indexing(each, rows) for name, each in given.items()})


class Fold(NamedTuple):
    """The positions of the rows that train, and of those that are then tested."""

    train: np.ndarray
    test: np.ndarray


def read_rows(X: Any, y: Any, groups: Any, cluster: Any = None, prefix: str = "") -> Rows:
    """Check the arguments. In messages, their names begin with `prefix`."""
    X = read_inputs(X, f"{prefix}X")
    named_by = columns_named(X, groups) or getattr(
        groups, "columns", [getattr(groups, "name", None)]
    )
    groups, cluster = (
        X[n] if (n := columns_named(X, each)) else each for each in (groups, cluster)
    )
    count = X.shape[0] if hasattr(X, "shape") else len(X)
    check_order(X=X, y=y, groups=groups, cluster=cluster)
    known, labels = read_labels(as_column(y, f"{prefix}y", count))
    refuse_labels_among(X, known, labels)

    own, titles = np.full(count, EVERYBODY, dtype=object), {}
    if groups is not None:
        frame = as_frame(groups, f"{prefix}groups", count)
        named = known | (frame.notna() & (frame != "")).all(axis=1).to_numpy()
        codes, parts = encode_together(frame[named].convert_dtypes(), list(frame), "groups")
        own[named], own[~named] = join_names(parts).to_numpy(object)[codes], None
        if all(isinstance(name, str) for name in named_by):
            titles = titles_of(list(named_by), parts)
    people = None
    if cluster is not None:
        ids = as_column(cluster, "cluster", count)
        encode(ids[known], "cluster")  # a row without a label may lack its person
        people = np.where(
            (codes := factorize(ids, "cluster")[0]) < 0, count + np.arange(count), codes
        )
    return Rows(X, known, labels, own, np.arange(count), people, titles)


def read_inputs(X: Any, name: str) -> Any:
    """Leave the inputs as they are, if rows can be taken from them."""
    if sparse.issparse(X):
        return X.tocsr()
    if not isinstance(X, list | tuple) and not getattr(X, "shape", ()):
        raise InputError(
            f"`{name}` must be an array, a DataFrame or a list of texts, not {described(X)}."
        )
    return X


def columns_named(X: Any, given: Any) -> list:
    """The columns of X that an argument names. There are none if it holds values."""
    if not isinstance(X, pd.DataFrame) or given is None:
        return []
    names = [given] if np.isscalar(given) else given
    if not isinstance(names, list | tuple) or not len(names) <= min(X.shape[1], len(X) - 1):
        return []
    check_names("column of X", names, X.columns)
    return list(names)


def read_labels(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that have a label, and return the labels in the type that they have alone."""
    (name,) = frame
    codes, values = factorize(frame, name)
    values = pd.Index(values.tolist(), dtype=object)
    blank = matching(NO_LABEL, values) if len(values) else np.zeros(0, dtype=bool)
    marks = np.zeros_like(blank)
    marks[~blank] = marks_of_no_label(values[~blank].tolist()) if not blank.all() else []
    for value in values[marks]:
        if as_class(tidy(value)) != -1:
            raise InputError(
                f"`{name}` has {shown(value)}, which may be a class or may mark a row with no "
                "label. If it is a mark, replace it by None. If it is a class, rename it."
            )
    is_class = ~(blank | marks)
    classes = pd.Series(values[is_class].tolist(), dtype=object).convert_dtypes()  # 1.0 becomes 1
    if classes.dtype.kind == "f":
        raise InputError(
            f"`{name}` has fractions, such as {shown(classes[classes % 1 != 0].iloc[0])}. A trial "
            "is for classes, and not for regression."
        )
    for first, *others in spellings_of(
        classes.tolist(), lambda each: as_class(tidy(each))
    ).values():
        if others:
            raise InputError(
                f"`{name}` has both {first!r} and {others[0]!r}. Spell each class one way."
            )
    if classes.empty:
        raise InputError(f"No row of `{name}` has a label.")
    if len({isinstance(each, str) for each in classes}) > 1:
        raise InputError(f"The classes in `{name}` mix numbers and words. Use one or the other.")
    known = np.append(is_class, False)[codes]
    position = np.append(np.cumsum(is_class) - 1, 0)[codes]
    return known, np.array(classes.tolist())[np.where(known, position, 0)]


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
    for name, column in pd.DataFrame(_safe_indexing(X, np.flatnonzero(known))).items():
        if np.array_equal(codes_of(column.astype(str).to_numpy()), classes):
            raise InputError(f"Column {shown(name)} of X holds the labels. Drop it from X.")


def check_trainable(rows: Rows) -> None:
    """Refuse rows on which SSL and a baseline cannot be compared."""
    classes, labelled = np.unique(rows.labels[rows.known]), rows.known.sum()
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


def codes_of(values: np.ndarray) -> np.ndarray:
    """Number some labels or groups."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def keys_of(rows: Rows) -> np.ndarray:
    """Give one key to the rows that must stay together: a person's, or copies of one example."""
    keys, known = np.arange(len(rows.known)), np.flatnonzero(rows.known)
    labelled = rows.only(known)
    keys[known] = known[copy_keys(labelled.inputs, codes_of(labelled.labels), TELLING)]
    if rows.people is None:
        return keys
    # Each row links its person to its key, and whatever is linked stays together.
    ends = keys, len(keys) + codes_of(rows.people)
    links = sparse.coo_matrix((np.ones(len(keys)), ends), shape=(2 * len(keys),) * 2)
    return connected_components(links, directed=False)[1][keys]


def fold_of(keys: np.ndarray, tested: np.ndarray) -> Fold:
    """Test some rows, and train on all that share no key with them."""
    return Fold(np.flatnonzero(~np.isin(keys, keys[tested])), tested)


def cross_folds(rows: Rows, keys: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Hold each labelled row out once."""
    known = np.flatnonzero(rows.known)
    strata = codes_of(rows.labels[known]), codes_of(rows.groups[known])
    fold = deal_folds(keys[known], *strata, count, stream(seed, "folds"))
    folds = [fold_of(keys, known[fold == each]) for each in np.unique(fold)]
    for train, _ in folds:
        if len(np.unique(rows.labels[train][rows.known[train]])) < 2:
            raise InputError(
                "A fold is left with one class to learn from. Label more examples of the rare one."
            )
    return folds


def is_apart(test: Any) -> bool:
    """Whether a test set is given whole, as (X, y) or (X, y, groups)."""
    return isinstance(test, tuple | list) and 1 < len(test) <= 3 and not np.isscalar(test[0])


def split_off(rows: Rows, test: Any, groups: Any, cluster: Any) -> tuple[Rows, Rows]:
    """Return the rows that train and the test set, which was given whole or is among the rows."""
    if is_apart(test):
        if cluster is not None:
            raise InputError("With `cluster`, give `test` as a mask or a fraction of X's rows.")
        if len(test) == 2 and groups is not None and not columns_named(rows.inputs, groups):
            raise InputError("`test` needs its own groups: give it as (X, y, groups).")
        held = read_rows(test[0], test[1], [*test, groups][2], prefix="the test's ")
        if not held.known.all():
            raise InputError(f"The test's y has no label in row {np.argmin(held.known)}.")
        return without_copies(rows, held), held
    keys, known = keys_of(rows), np.flatnonzero(rows.known)
    check_order(X=rows.inputs, test=test)
    if np.ndim(test) == 0:
        firsts = known[np.unique(keys[known], return_index=True)[1]]
        strata = codes_of(rows.labels), codes_of(rows.groups)
        mask = np.isin(keys, keys[hold_out(firsts, *strata, as_fraction(test, "test"))[1]])
    elif (mask := np.asarray(test)).dtype != bool or mask.shape != rows.known.shape:
        raise InputError(
            "`test` must be (X, y, groups), a fraction, or one True or False for each row."
        )
    if not (mask & rows.known).any():
        raise InputError("`test` holds no labelled row.")
    train, tested = fold_of(keys, np.flatnonzero(mask))
    return rows.only(train), rows.only(tested[rows.known[tested]])


def without_copies(rows: Rows, held: Rows) -> Rows:
    """Leave out the labelled rows that repeat a test example, and so would give its label away."""
    known = np.flatnonzero(rows.known)
    both = rows.only(known).inputs, held.inputs
    if len({np.shape(_safe_indexing(each, [0]))[1:] for each in both}) > 1:
        raise InputError("The test's X does not have the columns of X.")
    ours, theirs = (dict.fromkeys(each.tolist()) for each in (rows.labels[known], held.labels))
    spelt = {as_class(tidy(each)) for each in ours}
    for label in theirs:
        if label not in ours and (as_class(tidy(label)) in spelt or not ours.keys() & theirs):
            raise InputError(
                f"The test's y has {label!r}, and the classes of y are {shown(list(ours))}. Name "
                "them alike."
            )
    if sparse.issparse(both[0]):
        inputs = sparse.vstack(both)
    elif np.ndim(_safe_indexing(both[0], [0])) > 2:
        inputs = np.concatenate(both)
    else:
        inputs = pd.concat(map(pd.DataFrame, both))
    keys = copy_keys(inputs, codes_of(np.concatenate([rows.labels[known], held.labels])), TELLING)
    copies = known[np.isin(keys[: len(known)], keys[len(known) :])]
    return rows.only(np.setdiff1d(np.arange(len(rows.known)), copies))
