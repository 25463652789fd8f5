"""Arithmetic on codes: columns of whole numbers from 0 up, which stand for categories."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd


def flattened(row: np.ndarray, column: np.ndarray, width: int) -> np.ndarray:
    """The positions in a flattened grid of so many columns."""
    positions = np.multiply(row, width, dtype=int)
    positions += column  # in place, since a new array costs more than the sum
    return positions


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give each pair of codes one code, small enough to count with `np.bincount`."""
    height, width = int(first.max()) + 1, int(second.max()) + 1
    if min(height, width) == 1:
        pairs = (first if width == 1 else second).astype(int, copy=False)
    else:
        pairs = flattened(first, second, width)
    return pairs if height * width <= 4 * len(pairs) else pd.factorize(pairs)[0]


def occurring(codes: np.ndarray) -> np.ndarray:
    """Mark the codes that occur, from 0 to the largest."""
    most = int(codes.max()) if len(codes) else -1
    if most in (0, 1):  # then the ends show it, far sooner
        return np.array([codes.min() == 0, True][: most + 1])
    occurs = np.zeros(most + 1, dtype=bool)
    occurs[codes] = True
    return occurs


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Close the gaps between codes. Return the new codes, and the old value of each."""
    occurs = occurring(codes)
    return codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], np.flatnonzero(occurs)


def count_distinct(codes: np.ndarray, others: np.ndarray | None = None) -> int:
    """How many codes occur, or how many pairs of them with `others`."""
    return int(np.count_nonzero(occurring(codes if others is None else combine(codes, others))))


def positions_by(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that have each code that occurs, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give one code to all the rows that are joined, directly or not, by either of two codes."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    width = first.max() + 1
    size = width + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, width + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first]


def owners(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value that each code's rows share, or 0 for a code that has no row."""
    result = np.zeros(codes.max() + 1, dtype=int)
    result[codes] = values
    return result


def sums_of_products(codes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each code, sum the products of every two of k columns over its rows: [codes, k, k]."""
    columns = np.ascontiguousarray(columns)  # [k, rows]
    sums = np.empty((codes.max() + 1, len(columns), len(columns)))
    for first, second in combinations_with_replacement(range(len(columns)), 2):
        products = np.bincount(codes, columns[first] * columns[second])
        sums[:, first, second] = sums[:, second, first] = products
    return sums


def rows_of_each(codes: np.ndarray) -> Sequence[np.ndarray | slice]:
    """The positions of the rows that have each code."""
    if not codes.any():
        return [slice(None)]  # saves a copy of every column
    return positions_by(codes.astype(np.int16))  # which NumPy sorts fastest
