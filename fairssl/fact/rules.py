"""From a point in a group's region to a randomized rule that attains it, and its coin flips.

Among the rules that select a given share of a group, the best lies on the region's upper
boundary, and flipping a coin lies on its diagonal. Every point between is a mixture of
those two; and below the diagonal, of the coin and the boundary's mirror image.
"""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fairssl.fact.definitions import SELECTION
from fairssl.fact.programme import NOISE
from fairssl.fact.regions import Region
from fairssl.fact.tensor import Tensor
from fairssl.inputs.arguments import as_random
from fairssl.inputs.copies import as_rows, hashes

COLUMNS = ["threshold", "inverted", "weight"]

SMALL_CALL = 100  # people; two larger calls that are equal are taken to be about the same ones


def rules_for(model: Tensor, target: Tensor) -> pd.DataFrame:
    """List, for each group, the thresholds to draw from and the chance of drawing each."""
    parts = zip(model.regions, target.counts, strict=True)
    mixtures = [mixture(region, counts) for region, counts in parts]
    index = model.groups.repeat([len(each) for each in mixtures])
    return pd.DataFrame([row for each in mixtures for row in each], index, COLUMNS)


def mixture(region: Region, counts: np.ndarray) -> list[tuple[float, bool, float]]:
    """Mix two neighbouring corners with "everybody" and "nobody" to give one group's counts."""
    selection = SELECTION.of(counts[None])[0]
    tp, fn, fp, tn = counts
    lift = tp / (tp + fn) - fp / (fp + tn) if tp + fn and fp + tn else 0.0  # TPR less FPR
    mirrored = lift < 0

    # The best rule at this selection rate lies between two corners.
    corners = np.arange(len(region.selection))
    place = np.interp(1 - selection if mirrored else selection, region.selection, corners)
    nearness = np.maximum(0, 1 - np.abs(corners - place))
    best_lift = nearness @ (region.rates[:, 0] - region.rates[:, 1])
    trust = min(abs(lift) / best_lift, 1) if best_lift > NOISE else 0.0

    weights = {
        (np.inf, False): (1 - trust) * (1 - selection),
        (-np.inf, False): (1 - trust) * selection,
    }
    for corner in np.flatnonzero(nearness):
        threshold, inverted = region.thresholds[corner], bool(region.inverted[corner] ^ mirrored)
        rule = (-threshold, False) if inverted and np.isinf(threshold) else (threshold, inverted)
        weights[rule] = weights.get(rule, 0) + trust * nearness[corner]
    kept = {rule: weight for rule, weight in sorted(weights.items()) if weight > NOISE}
    return [(*rule, weight / sum(kept.values())) for rule, weight in kept.items()]


def chances(rules: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """The chance that one group's rules select each score."""
    thresholds, inverted, weights = (rules[column].to_numpy() for column in COLUMNS)
    selected = (scores[:, None] >= thresholds) != inverted
    return np.where(selected.all(axis=1), 1.0, selected @ weights)  # 1 exactly, despite rounding


class Coins:
    """Draws a number from 0 to 1 for each person, such that a seed cannot undo the fairness.

    A seeded stream that starts afresh in every call would give the same coin to all who are
    predicted one at a time. So a person's coin comes from the seed and their own features.
    Where many people share their features, it has to come from their turn as well.
    """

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
