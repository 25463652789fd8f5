"""Arithmetic on codes: columns of whole numbers from 0 up, which stand for categories."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give each pair of codes one code, small enough to count with `np.bincount`."""
    pairs = first * (second.max() + 1) + second
    return pairs if pairs.max() < 4 * len(pairs) else pd.factorize(pairs)[0]


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Close the gaps between codes. Return the new codes, and the old value of each."""
    occurs = np.bincount(codes) > 0
    return codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], np.flatnonzero(occurs)


def count_distinct(codes: np.ndarray, others: np.ndarray | None = None) -> int:
    """How many codes occur, or how many pairs of them with `others`."""
    return int(np.count_nonzero(np.bincount(codes if others is None else combine(codes, others))))


def positions_by(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that have each code that occurs, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def owners(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value that each code's rows share, or 0 for a code that has no row."""
    result = np.zeros(codes.max() + 1, dtype=int)
    result[codes] = values
    return result


def sums_of_products(codes: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each code, sum the products of every two of k columns over its rows: [codes, k, k]."""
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
