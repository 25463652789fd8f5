"""Which rows are copies of one example, and which are only equal."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from fairssl.inputs.roles import where_ids_may_be

FEW = 20  # so few distinct rows, or so many of one, are a feature of the data and no accident


def as_rows(inputs: Any) -> np.ndarray:
    """Numbers that are equal where the inputs are, whatever their kind: (examples, features)."""
    if issparse(inputs):
        width = inputs.shape[1]  # each half of the features becomes one number
        halves = np.eye(2)[(np.arange(width) >= width / 2).astype(int)]
        return inputs.tocsr() @ (halves * np.random.default_rng(0).random((width, 1)))
    if getattr(inputs, "dtype", None) == np.uint8:
        return np.asarray(inputs).reshape(len(inputs), -1)
    try:
        numbers = np.asarray(inputs, dtype=float) + 0.0  # which turns -0 into 0
        return numbers.reshape(len(numbers), -1)
    except (TypeError, ValueError):
        return np.column_stack([cell_hashes(each) for _, each in pd.DataFrame(inputs).items()])


def cell_hashes(column: pd.Series | pd.Index) -> np.ndarray:
    """A number for each cell, which may hold a number, a word, a date or a vector."""
    if column.dtype.kind in "biuf":
        return pd.util.hash_array(column.to_numpy(float, na_value=np.nan) + 0.0)
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except (TypeError, NotImplementedError):
        codes, values = np.arange(len(column)), column
    cells = [
        each.tobytes() if isinstance(each, np.ndarray) else str(each).encode(errors="replace")
        for each in values.tolist()
    ]
    return pd.util.hash_array(np.array(cells, dtype=object), categorize=False)[codes]


def hashes(rows: np.ndarray) -> np.ndarray:
    """A number for each row, which is the same in every process."""
    digests = b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(digests, "<u8")


def copy_keys(inputs: Any, labels: np.ndarray, telling: int = 4) -> np.ndarray:
    """Give the copies of an example one key, and every other row a key of its own.

    Two people can agree in a few coarse features. To keep all such rows on one side
    would test a model only on combinations that it never saw. Rows that agree in so
    many `telling` features, which have fine values, are copies whatever their labels.
    """
    rows = as_rows(inputs)
    own = np.arange(len(rows))
    if len(pd.unique(rows[:, 0])) == len(rows):  # which saves a look at the others
        return own
    _, first, kind, counts = np.unique(
        hashes(rows), return_index=True, return_inverse=True, return_counts=True
    )
    repeated = (counts > 1) & (counts <= max(FEW, len(rows) / FEW))
    if not repeated.any() or len(first) <= FEW:
        return own
    distinct = rows[first]
    is_picture = getattr(inputs, "ndim", 0) > 2 and rows.shape[1] >= 64
    # One quantity, such as an age, can be behind a few columns that all but tell the rows apart.
    fine = 0 if is_picture else sum(len(np.unique(each)) > len(first) / 2 for each in distinct.T)
    if not is_picture and fine < telling:
        # Copies share their label, and are far more than chance would give.
        mixed = np.bincount(kind, labels != labels[first][kind])[repeated] > 0
        by_chance = mixed.mean() > 0.1 or repeated.sum() < 5 * twins_by_chance(distinct)
        if by_chance or (rows.shape[1] == 1 and rows.dtype == float):  # one number, and no text
            return own
    return np.where(repeated[kind], first[kind], own)


def own_columns(inputs: Any, labelled: Any) -> list[int]:
    """The positions of the columns in which even copies differ, such as an ID or a time stamp."""
    if getattr(inputs, "ndim", 0) != 2 or issparse(inputs):
        return []
    table, part = pd.DataFrame(inputs, copy=False), pd.DataFrame(labelled, copy=False)
    own, measured = [], []
    for at in where_ids_may_be(table.columns):
        if is_measured(column := part.iloc[:, at]):
            measured.append((at, len(pd.unique(cell_hashes(column))) == len(column)))
        elif column.is_unique and table.iloc[:, at].is_unique:
            own.append(at)
    strays = [at for at, distinct in measured if distinct]  # such as a weight
    own += strays if 3 * len(strays) < len(measured) else []
    return own if len(own) < table.shape[1] else []


def is_measured(column: pd.Series) -> bool:
    """Whether a column has fractions, vectors or prose, and so cannot be an ID."""
    if column.dtype.kind == "f":
        return bool((column.to_numpy(float, na_value=0)[:200] % 1).any())
    if column.dtype.kind != "O":
        return False
    return not is_code(column) or not all(map(pd.api.types.is_hashable, column))


def is_code(column: pd.Series) -> bool:
    """Whether nearly every cell is one word in ASCII, or a time."""
    words = pd.Series([str(each) for each in column.dropna().iloc[:200].tolist()], dtype=object)
    return not words.str.fullmatch(r"[!-~]*( [\d:.+-]+)?").mean() < 0.9


def deal_folds(
    keys: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Deal each class of each group round `count` folds, with the rows of one key in one."""
    _, firsts, key_of = np.unique(keys, return_index=True, return_inverse=True)
    order = random.permutation(len(firsts))
    order = order[np.lexsort((groups[firsts[order]], labels[firsts[order]]))]
    return (np.argsort(order) % count)[key_of]


def twins_by_chance(rows: np.ndarray) -> float:
    """How many distinct rows would occur again, if left and right halves were paired at random."""
    sharing = []
    for half in np.array_split(rows, 2, axis=1):
        _, kind, counts = np.unique(hashes(half), return_inverse=True, return_counts=True)
        sharing.append(counts[kind] - 1)
    return float(np.minimum(sharing[0] * sharing[1] / len(rows), 1).sum())
