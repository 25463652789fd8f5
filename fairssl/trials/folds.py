"""Which of a trial's rows are held out when. A person's rows, and copies, go together."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from fairssl.codes import linked
from fairssl.datasets.dataset import hold_out
from fairssl.errors import InputError, shown
from fairssl.inputs.arguments import as_fraction, check_order
from fairssl.inputs.cells import as_class, tidy
from fairssl.inputs.columns import with_index_as_columns
from fairssl.inputs.copies import copy_keys, deal_folds, own_columns
from fairssl.inputs.repeats import refuse_repeated_people
from fairssl.randomness import stream
from fairssl.trials.rows import Rows, codes_of, columns_named, read_rows

TELLING = 2  # fine features in which equal rows are copies


class Fold(NamedTuple):
    """The positions of the rows that train, and of those that are then tested."""

    train: np.ndarray
    test: np.ndarray


def split_off(rows: Rows, test: Any, groups: Any, cluster: Any) -> tuple[Rows, Rows]:
    """Return the rows that may train, and those that are tested. Without a test, both are all."""
    known = np.flatnonzero(rows.known)
    labelled = rows.only(known)
    ids = own_columns(rows.inputs, labelled.inputs)
    if is_apart(test):
        held = read_test(rows, test, groups, cluster)
        ours, theirs = np.split(copies_of(joined(labelled, held), ids, cluster), [len(known)])
        kept = np.delete(np.arange(len(rows.known)), known[np.isin(ours, theirs)])
        return rows.only(kept), replace(held, people=theirs)

    keys = np.arange(len(rows.known))
    keys[known] = known[copies_of(labelled, ids, cluster)]
    # Each row links its person to its copies, and whatever is linked stays together.
    rows = replace(rows, people=linked(keys, codes_of(rows.people)))
    if test is None:
        return rows, rows
    train, tested = fold_of(rows.people, np.flatnonzero(mask_of(rows, test)))
    return rows.only(train), rows.only(tested[rows.known[tested]])


def copies_of(labelled: Rows, ids: list[int], cluster: Any) -> np.ndarray:
    """The position of each row's first copy, whatever the columns of `ids` say.

    Unless the user has spoken of a `cluster`, the rows that are left must be of different people.
    """
    inputs, labels = labelled.inputs, codes_of(labelled.labels)
    others = np.delete(np.arange(inputs.shape[1]), ids).tolist() if ids else None
    keys = copy_keys(_safe_indexing(inputs, others, axis=1) if ids else inputs, labels, TELLING)
    if cluster is None and not sparse.issparse(inputs) and getattr(inputs, "ndim", 3) <= 2:
        firsts = np.unique(keys)
        table = with_index_as_columns(pd.DataFrame(inputs).iloc[firsts]).reset_index(drop=True)
        refuse_repeated_people(table, labels[firsts], codes_of(labelled.groups)[firsts])
    return keys


def mask_of(rows: Rows, test: Any) -> np.ndarray:
    """Mark a test set that is among the rows."""
    keys, known = rows.people, np.flatnonzero(rows.known)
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
    return mask


def fold_of(keys: np.ndarray, tested: np.ndarray) -> Fold:
    """Test some rows, and train on all that share no key with them."""
    return Fold(np.flatnonzero(~np.isin(keys, keys[tested])), tested)


def cross_folds(rows: Rows, count: int, seed: int) -> list[Fold]:
    """Hold each labelled row out once."""
    keys, known = rows.people, np.flatnonzero(rows.known)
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


def read_test(rows: Rows, test: Any, groups: Any, cluster: Any) -> Rows:
    """Read a test set that is given whole."""
    if cluster is not None and cluster is not False:
        raise InputError("With `cluster`, give `test` as a mask or a fraction of X's rows.")
    if len(test) == 2 and groups is not None and not columns_named(rows.inputs, groups):
        raise InputError("`test` needs its own groups: give it as (X, y, groups).")
    held = read_rows(test[0], test[1], [*test, groups][2], None, ours := rows.classes.tolist())
    if not held.known.all():
        raise InputError(f"The test's y has no label in row {np.argmin(held.known)}.")
    if len({np.shape(_safe_indexing(each.inputs, [0]))[1:] for each in (rows, held)}) > 1:
        raise InputError("The test's X does not have the columns of X.")
    spelt, theirs = {as_class(tidy(each)) for each in ours}, held.classes.tolist()
    for label in theirs:
        if label not in ours and (as_class(tidy(label)) in spelt or not {*ours} & {*theirs}):
            raise InputError(
                f"The test's y has {label!r}, and the classes of y are {shown(ours)}. Name "
                "them alike."
            )
    return held


def joined(first: Rows, second: Rows) -> Rows:
    """The inputs, labels and groups of two sets, one after the other."""
    both = first.inputs, second.inputs
    if sparse.issparse(both[0]):
        inputs = sparse.vstack(both)
    elif np.ndim(_safe_indexing(both[0], [0])) > 2:
        inputs = np.concatenate(both)
    else:
        ours, theirs = map(pd.DataFrame, both)
        by_name = set(ours) == set(theirs)
        inputs = pd.concat([ours, theirs if by_name else theirs.set_axis(ours.columns, axis=1)])
    labels, groups = np.r_[first.labels, second.labels], np.r_[first.groups, second.groups]
    return replace(first, inputs=inputs, labels=labels, groups=groups)
