"""The coin flips of a randomised rule, such that a seed cannot undo its fairness.

A seeded stream that starts afresh in every call would give the same coin to all who are
predicted one at a time. So a person's coin comes from the seed and their own features.
Where many people share their features, it has to come from their turn as well.
"""

from numbers import Integral
from typing import Any

import numpy as np

from fairssl.fact.inputs import as_random
from fairssl.tables.copies import as_rows, hashes

SMALL_CALL = 100  # people; two larger calls that are equal are taken to be about the same ones


class Coins:
    """Draws a number from 0 to 1 for each person."""

    def __init__(self, X: Any, groups: np.ndarray) -> None:
        """See whether the features of the people in `fit` tell them apart."""
        people = hashes(np.column_stack([hashes(as_rows(X)), groups.astype(np.uint64)]))
        alike = np.unique(people, return_counts=True)[1]
        pairs = np.sum(alike * (alike - 1) / 2)
        # One pair in 10,000 with one coin moves a group's rate by half a point at most.
        self.coarse = pairs >= max(10, len(people) ** 2 / 2 / 10_000)
        self.turn = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that is loaded anew for each person must not start at the same turn."""
        vars(self).update(state, turn=int(np.random.default_rng().integers(2**62)))

    def flip(self, X: Any, groups: np.ndarray, random_state: Any) -> np.ndarray:
        """Draw for some people, given the position of each one's group among those of `fit`."""
        random = as_random(random_state)
        if not isinstance(random_state, Integral):
            return random.random(len(groups))
        seed = np.full(len(groups), random.integers(2**63), dtype=np.uint64)
        people = hashes(np.column_stack([hashes(as_rows(X)), groups.astype(np.uint64), seed]))
        if not self.coarse:
            return (people >> 11) / 2**53
        self.turn += (small := len(people) <= SMALL_CALL)
        call = int(hashes(people[None])[0])
        return np.random.default_rng([call, self.turn * small]).random(len(people))
