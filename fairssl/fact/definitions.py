"""The definitions of group fairness, as data. To add one, add a line to `DEFINITIONS`.

A definition says that some rates are equal across groups. A rate is the mean of a
value over the people in some cells of a group's confusion matrix: the true positive
rate, say, is the mean of 1 for TP and 0 for FN.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

CELLS = ["TP", "FN", "FP", "TN"]
Names: TypeAlias = str | Sequence[str]
Pair: TypeAlias = Sequence[float] | None


@dataclass(frozen=True)
class Mean:
    """A value for each cell that counts. A word names a parameter, which `bind` fills in."""

    TP: float | str | None = None
    FN: float | str | None = None
    FP: float | str | None = None
    TN: float | str | None = None

    @cached_property
    def among(self) -> np.ndarray:
        """The cells of the denominator."""
        return np.array([getattr(self, cell) is not None for cell in CELLS])

    @cached_property
    def values(self) -> np.ndarray:
        """The weights of the numerator."""
        return np.array([getattr(self, cell) or 0 for cell in CELLS], dtype=float)

    @property
    def span(self) -> tuple[float, float]:
        """The least and the most that the mean can be."""
        return self.values[self.among].min(), self.values[self.among].max()

    def sizes(self, counts: np.ndarray) -> np.ndarray:
        """Each group's denominator, with NaN in place of zero."""
        sizes = counts @ self.among
        return np.where(sizes > 0, sizes, np.nan)


@dataclass(frozen=True)
class Rate:
    """A sum of means, usually of just one.

    Attributes
    ----------
    target
        A value that every group's rate must equal. Without one, any common value will do.
    scale
        How the matrix in `published.py` weighs a difference between two groups: by the
        product or the minimum of their denominators, or not at all.
    """

    name: str
    means: tuple[Mean, ...]
    target: Any = None
    scale: Literal["product", "minimum", "none"] = "product"

    @cached_property
    def fixed_denominator(self) -> bool:
        """Whether it divides by whole classes, whose sizes no classifier can change."""
        return all((mean.among[::2] == mean.among[1::2]).all() for mean in self.means)

    @property
    def is_quadratic(self) -> bool:
        """Whether equality across groups multiplies two unknowns."""
        return not self.fixed_denominator and self.target is None

    def weights(self, counts: np.ndarray) -> np.ndarray:
        """What one person in each cell adds to the rate: (groups, 4). NaN if it is undefined."""
        return np.sum([mean.values / mean.sizes(counts)[:, None] for mean in self.means], axis=0)

    def of(self, counts: np.ndarray) -> np.ndarray:
        """The rate of each group."""
        return np.sum([counts @ mean.values / mean.sizes(counts) for mean in self.means], axis=0)

    def bind(self, parameters: dict[str, float]) -> "Rate":
        """Replace the names of parameters by their values."""
        means = [
            Mean(*(parameters.get(getattr(mean, cell), getattr(mean, cell)) for cell in CELLS))
            for mean in self.means
        ]
        # A term that is weighted by zero must not make the rate undefined.
        means = [mean for mean in means if mean.values.any()] or means
        return replace(self, means=tuple(means), target=parameters.get(self.target, self.target))


class Definition(NamedTuple):
    """Its rates, and its long names, the usual one first."""

    rates: list[Rate]
    names: list[str]


SELECTION = Rate("selection_rate", (Mean(TP=1, FN=0, FP=1, TN=0),))
TPR = Rate("true_positive_rate", (Mean(TP=1, FN=0),))
FNR = Rate("false_negative_rate", (Mean(TP=0, FN=1),))
FPR = Rate("false_positive_rate", (Mean(FP=1, TN=0),))
PRECISION = Rate("precision", (Mean(TP=1, FP=0),))
OMISSION = Rate("false_omission_rate", (Mean(FN=1, TN=0),))
# A positive prediction carries the score v1, and a negative one v0.
POSITIVES_SCORE = Rate("mean_score_of_positives", (Mean(TP="v1", FN="v0"),), scale="minimum")
NEGATIVES_SCORE = Rate("mean_score_of_negatives", (Mean(FP="v1", TN="v0"),), scale="minimum")
COST = Rate("weighted_error_rate", (Mean(FP="alpha", TN=0), Mean(TP=0, FN="beta")), scale="none")

PLAIN_RATES = [
    Rate("base_rate", (Mean(TP=1, FN=1, FP=0, TN=0),)),
    *(SELECTION, TPR, FPR, PRECISION, OMISSION),
    Rate("accuracy", (Mean(TP=1, FN=0, FP=0, TN=1),)),
]

DEFINITIONS = {
    "DP": Definition([SELECTION], ["demographic parity", "statistical parity"]),
    "EOp": Definition([TPR], ["equal opportunity", "equality of opportunity"]),
    "PE": Definition([FPR], ["predictive equality", "equal false positive rate", "EFPR"]),
    "EOd": Definition([TPR, FPR], ["equalized odds"]),
    "EFNR": Definition([FNR], ["equal false negative rate"]),
    "PCB": Definition([POSITIVES_SCORE], ["positive class balance"]),
    "NCB": Definition([NEGATIVES_SCORE], ["negative class balance"]),
    "CB": Definition([POSITIVES_SCORE, NEGATIVES_SCORE], ["class balance"]),
    "REOd": Definition([COST], ["relaxed equalized odds"]),
    "CG": Definition(
        [replace(PRECISION, target="v1"), replace(OMISSION, target="v0")],
        ["calibration within groups", "calibration"],
    ),
    "PP": Definition([PRECISION], ["predictive parity"]),
    "EFOR": Definition([OMISSION], ["equal false omission rate"]),
    "CA": Definition([PRECISION, OMISSION], ["conditional accuracy equality"]),
}

EITHER_WAY = {"DP", "EOd", "CA"}  # those that stay the same if the two classes swap names

Chosen: TypeAlias = dict[str, list[Rate]]  # by short name, with their parameters filled in


def choose(names: list[str], counts: np.ndarray, scores: Pair, weights: Sequence[float]) -> Chosen:
    """Look definitions up by their short names, and fill in their parameters.

    The `scores` are those that a negative and a positive prediction carry, v0 and v1. The
    `weights` are REOd's alpha and beta.
    """
    if scores is None:
        # The model's pooled rates. If it never gives one of the labels, that label is sure.
        pooled = counts.sum(axis=0, keepdims=True)
        scores = (
            np.nan_to_num(OMISSION.of(pooled)[0]),
            np.nan_to_num(PRECISION.of(pooled)[0], nan=1),
        )
    parameters = dict(zip(["v0", "v1", "alpha", "beta"], [*scores, *weights], strict=True))
    return {name: [rate.bind(parameters) for rate in DEFINITIONS[name].rates] for name in names}


def rates_of(chosen: Chosen) -> list[Rate]:
    """List each rate once, however many definitions share it."""
    return list(dict.fromkeys(rate for rates in chosen.values() for rate in rates))
