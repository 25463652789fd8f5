"""A linear programme whose solutions are classifiers, kept in HiGHS between solves.

Its first unknowns are each group's TPR and FPR. Because a region is symmetric, its
points are exactly the sums of its upper edges, each taken in part: so every edge adds
one unknown between 0 and 1. After a small change HiGHS starts from its last answer,
which is what makes frontiers fast.
"""

import highspy
import numpy as np
from numpy.typing import ArrayLike

from fairssl.fact.confusion import ERRORS, class_totals, from_rates
from fairssl.fact.definitions import SELECTION
from fairssl.fact.regions import Region

NOISE = 1e-9  # a smaller rate is the solver's rounding
# By how much a row may be missed, and the method. On the very edge of feasibility HiGHS cannot
# always decide at the first attempt, and then starts afresh with the next.
ATTEMPTS = [
    (1e-10, "simplex"),
    (1e-9, "simplex"),
    (1e-8, "simplex"),
    (1e-7, "simplex"),
    (1e-7, "ipm"),
]
OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
Status = highspy.HighsModelStatus


class Programme:
    """Minimize the error over the groups' regions, under rows that are added later.

    A row is a constraint. `branching.Problem` adds those that keep each gap within the tolerance.
    With other `costs` for FN and FP, it is their mean that is minimized.
    """

    def __init__(
        self,
        people: np.ndarray,
        regions: list[Region],
        min_selection: float,
        costs: np.ndarray = ERRORS,
    ) -> None:
        self.people = people  # the counts of any classifier of them, (groups, 4)
        self.sizes = people.sum(axis=1, keepdims=True)
        self.mix = class_totals(people) / self.sizes  # (groups, 2)
        self.highs = highspy.Highs()
        for option, value in OPTIONS.items():
            self.highs.setOptionValue(option, value)

        self.rates = self.add_columns(self.mix.size, 0, 1).reshape(-1, 2)
        # Each rate, less the parts that it takes of its region's edges, is zero.
        sums = self.add_rows(self.rates.reshape(-1, 1), 1.0, 0.0, 0.0).reshape(-1, 2)
        edges = [np.diff(region.rates, axis=0) for region in regions]
        rows = np.repeat(sums, [len(each) for each in edges], axis=0)
        zeros, ones = np.zeros(len(rows)), np.ones(len(rows))
        self.highs.addCols(len(rows), zeros, zeros, ones, *sparse(rows, -np.concatenate(edges)))

        self.set_costs(self.rates.ravel(), self.in_everybody(np.tile(costs, len(edges)))[0])
        if min_selection:
            slopes, offsets = self.in_rates(SELECTION.means[0].values)
            self.add_rows(self.rates, slopes, min_selection - offsets, np.inf)

    def in_rates(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rewrite weights on a group's four shares as slopes on (TPR, FPR) and an offset.

        The shapes are (..., groups, 4) or (4,), to (..., groups, 2) and (..., groups).
        """
        selected, rejected = weights[..., ::2] * self.mix, weights[..., 1::2] * self.mix
        return selected - rejected, rejected.sum(axis=-1)

    def in_everybody(self, forms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for linear forms in z: (..., 4 * groups), to (..., 2 * groups) and (...)."""
        leading, groups = forms.shape[:-1], len(self.sizes)
        weights = forms.reshape(*leading, groups, 4) * self.sizes / self.sizes.sum()
        slopes, offsets = self.in_rates(weights)
        return slopes.reshape(*leading, 2 * groups), offsets.sum(axis=-1)

    def add_columns(self, count: int, lower: float, upper: float) -> np.ndarray:
        """Add unknowns, and return their positions."""
        self.highs.addVars(count, np.full(count, lower), np.full(count, upper))
        return np.arange(-count, 0, dtype=np.int32) + self.highs.getNumCol()

    def add_rows(
        self, columns: np.ndarray, slopes: ArrayLike, lower: ArrayLike, upper: ArrayLike
    ) -> np.ndarray:
        """Bound weighted sums of unknowns, given as (rows, terms). Return the rows' positions."""
        count = len(columns)
        lows, highs = (np.full(count, bound, dtype=float) for bound in (lower, upper))
        self.highs.addRows(count, lows, highs, *sparse(columns, slopes))
        return np.arange(-count, 0, dtype=np.int32) + self.highs.getNumRow()

    def bound_columns(self, columns: np.ndarray, lower: float, upper: float) -> None:
        """Change the range of some unknowns."""
        count = len(columns)
        self.highs.changeColsBounds(count, columns, np.full(count, lower), np.full(count, upper))

    def change_rows(self, rows: np.ndarray, slopes: np.ndarray, lower: np.ndarray) -> None:
        """Replace rows, one for each group, by ``slopes @ (TPR, FPR) >= lower``."""
        # With few positives the slopes are tiny, and HiGHS's allowance would be large.
        sizes = np.maximum(np.abs(slopes).max(axis=1), np.abs(lower))
        sizes = np.where(sizes > NOISE, sizes, 1)
        slopes, lower = slopes / sizes[:, None], lower / sizes
        parts = (each.tolist() for each in (rows, self.rates, slopes, lower))
        for row, columns, values, bound in zip(*parts, strict=True):
            self.highs.changeRowBounds(row, bound, np.inf)
            for column, value in zip(columns, values, strict=True):
                self.highs.changeCoeff(row, column, value)

    def set_costs(self, columns: np.ndarray, costs: ArrayLike) -> None:
        """Change the weights of some unknowns in the objective."""
        self.highs.changeColsCost(len(columns), columns, np.full(len(columns), costs, dtype=float))

    def solve(self) -> np.ndarray | None:
        """Return the best unknowns, or None if the rows cannot all hold."""
        for slack, solver in ATTEMPTS:
            self.highs.setOptionValue("primal_feasibility_tolerance", slack)
            self.highs.setOptionValue("solver", solver)
            self.highs.run()
            status = self.highs.getModelStatus()
            if status == Status.kOptimal:
                return np.array(self.highs.getSolution().col_value)
            if status == Status.kInfeasible:
                return None
            self.highs.clearSolver()
        raise ArithmeticError(f"HiGHS could not solve this problem: {status.name}.")

    def counts(self, unknowns: np.ndarray) -> np.ndarray:
        """The tensor of a solution: (groups, 4)."""
        rates = unknowns[self.rates]
        rates = np.where(rates < NOISE, 0, np.where(rates > 1 - NOISE, 1, rates))
        return from_rates(self.people, rates)


def sparse(positions: np.ndarray, values: ArrayLike) -> tuple:
    """Pack lines that each have the same number of entries, as HiGHS takes them."""
    starts = np.arange(len(positions), dtype=np.int32) * positions.shape[1]
    entries = np.full(positions.shape, values, dtype=float)
    return positions.size, starts, positions.astype(np.int32).ravel(), entries.ravel()
