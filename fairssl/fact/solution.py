"""What a solver returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from fairssl.errors import printable
from fairssl.fact.confusion import ERRORS, error_of, gap, least_ratio
from fairssl.fact.definitions import SELECTION, Chosen, rates_of
from fairssl.fact.tensor import Tensor, with_counts
from fairssl.reports.terms import listed


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The best classifier under some definitions, or the finding that there is none.

    Attributes
    ----------
    feasible
        Whether there is such a classifier.
    error, accuracy
        Its error, and one less that. NaN if there is none.
    cost
        Its mean cost for one person. Without `costs`, that is its error.
    lower_bound
        No classifier that meets the constraints has a smaller cost.
    tensor
        Its expected counts, or None. Others may have the same error.
    gaps
        A Series with its gap under each definition.
    ratios
        A Series with its lowest rate over its highest, under each definition.
    selects_nobody
        The groups in which it selects nobody. Many definitions can be met so, in
        letter only; `min_selection` rules that out.
    omitted
        For each rate that is undefined in some groups, those groups. They take no
        part in that one constraint.
    conflict
        If there is no classifier, a smallest subset of the definitions that has none.
    halts_at
        If there is no classifier, the least tolerance (or epsilon) that has one.
        NaN if `ratio` leaves none at any tolerance.
    halts_above
        A proved lower bound on that. The two agree to 1e-6 unless the search is cut short,
        as it often is when precision and the false omission rate must both be equal.
    epsilon, delta
        From `lafop`, the solution's unfairness as published, and its error.
    """

    chosen: Chosen
    tensor: Tensor | None
    lower_bound: float
    conflict: tuple[str, ...] = ()
    halts_above: float = np.nan
    halts_at: float = np.nan
    epsilon: float = np.nan
    ratio: float = 0.0  # as it was asked for
    costs: np.ndarray = field(default_factory=ERRORS.copy)  # of the four cells

    @classmethod
    def of(
        cls, chosen: Chosen, people: Tensor, counts: np.ndarray, bound: float, **others: Any
    ) -> "Solution":
        """Wrap the counts that a solver found."""
        found = cls(chosen, with_counts(people, counts), bound, **others)
        return replace(found, lower_bound=min(max(bound, 0.0), found.cost))

    @property
    def feasible(self) -> bool:
        return self.tensor is not None

    @property
    def error(self) -> float:
        return np.nan if self.tensor is None else self.tensor.error

    delta = error

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def cost(self) -> float:
        return np.nan if self.tensor is None else error_of(self.tensor.counts, self.costs)

    @property
    def gaps(self) -> pd.Series:
        return by_definition(gap, self.chosen, self.tensor).rename("gap")

    @property
    def ratios(self) -> pd.Series:
        return by_definition(least_ratio, self.chosen, self.tensor).rename("ratio")

    @property
    def selects_nobody(self) -> list:
        tensor = self.tensor
        return [] if tensor is None else list(tensor.groups[rejected_whole(tensor.counts)])

    @property
    def omitted(self) -> dict[str, list]:
        if (tensor := self.tensor) is None:
            return {}
        undefined = {rate.name: np.isnan(rate.of(tensor.counts)) for rate in rates_of(self.chosen)}
        return {name: list(tensor.groups[mask]) for name, mask in undefined.items() if mask.any()}

    def __repr__(self) -> str:
        return "\n".join(fill(printable(line), 88, subsequent_indent="  ") for line in lines(self))


def by_definition(measure: Callable, chosen: Chosen, tensor: Tensor | None) -> pd.Series:
    """Measure a classifier, if there is one, by the rates of each definition."""
    found = {name: tensor and measure(rates, tensor.counts) for name, rates in chosen.items()}
    return pd.Series(found, dtype=float).rename_axis("definition")


def rejected_whole(counts: np.ndarray) -> np.ndarray:
    """Mark the groups in which nobody is selected."""
    return SELECTION.of(counts) == 0


def lines(solution: Solution) -> list[str]:
    """Describe a solution."""
    names = " + ".join(solution.chosen)
    if not solution.feasible:
        if not solution.conflict:
            return [f"{names}: infeasible. No classifier has so small an error."]
        above, at = f"{solution.halts_above:.4g}", f"{solution.halts_at:.4g}"
        halt = f"The frontier halts at {at}{f' (proved: not below {above})' * (above != at)}."
        never = f"No tolerance allows the ratio {solution.ratio:g}."
        return [
            f"{names}: infeasible. The smallest conflict is {' + '.join(solution.conflict)}.",
            never if np.isnan(solution.halts_at) else halt,
        ]
    gaps, ratios = (
        ", ".join(f"{name} {value:.4f}" for name, value in each.items()).replace("nan", "undefined")
        for each in (solution.gaps, solution.ratios)
    )
    found = [
        f"{names}: error {solution.error:.4f}, accuracy {solution.accuracy:.2%}. Gaps: {gaps}."
    ]
    if solution.ratio:
        found.append(f"The lowest rate over the highest: {ratios}.")
    if (solution.costs != ERRORS).any():
        found.append(f"The mean cost for one person is {solution.cost:,.4f}.")
        if solution.tensor is not None and not solution.tensor.counts[:, 1::2].any():
            found.append("At these costs it is cheapest to select everybody.")
    if not np.isnan(solution.epsilon):
        found.append(f"Its unfairness, epsilon, is {solution.epsilon:.3g}.")
    return found + cautions(solution)


def cautions(solution: Solution) -> list[str]:
    """What a solution's error and gaps do not show."""
    found = [
        f"The {rate.replace('_', ' ')} of {listed(groups)} is undefined, and is not compared."
        for rate, groups in solution.omitted.items()
    ]
    if groups := solution.selects_nobody:
        found.append(f"It selects nobody in {listed(groups)}. To rule that out, set min_selection.")
    return found


def smallest_conflict(chosen: Chosen, is_feasible: Callable[[Chosen], bool]) -> tuple[str, ...]:
    """Try the subsets of an infeasible set, from the smallest up."""
    for size in range(1, len(chosen)):
        for names in combinations(chosen, size):
            if not is_feasible({name: chosen[name] for name in names}):
                return names
    return tuple(chosen)
