"""FACT as published: definitions as matrices, and LAFOP, whose unfairness is a norm of A z.

Each row of A z adds its square to the unfairness. A square lies above its tangents, so a
linear programme with a few tangents gives a lower bound. We add a tangent wherever the
answer undercuts the true square, until it no longer does (Kelley's cutting planes).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from fairssl.errors import InputError, unknown_name
from fairssl.fact.branching import NOTHING, Optimum
from fairssl.fact.confusion import ERRORS, error_of
from fairssl.fact.definitions import CELLS, Chosen, Names, Pair, Rate
from fairssl.fact.solution import Solution, smallest_conflict
from fairssl.fact.solving import columns_of
from fairssl.fact.tensor import Tensor, chosen_for, programme_for, short_names
from fairssl.inputs.arguments import MOST_POINTS, as_count, as_number, as_numbers

MOST_GROUPS = 20  # there is a form for every pair of them
SCALES = {"product": np.prod, "minimum": np.min, "none": lambda sizes: 1}

UNDERCUT = 1e-9  # that a row may keep, in units in which the whole unfairness is about 1
ZERO = 1e-10  # a smaller entry of A z is rounding
MOST_ROUNDS = 500

POWERS = {"squared": 2, "absolute": 1}
DECADES = {"squared": 6, "absolute": 4}  # that a frontier spans


def matrix(
    tensor: Tensor, definitions: Names, *, scores: Pair = None, weights: Pair = None
) -> pd.DataFrame:
    """Write definitions as matrices that act on ``tensor.z``.

    Linear definitions give A, and hold when ``A @ z`` is zero. A has a row for each
    rate and pair of groups, so that its norm does not depend on the groups' order.
    CG has a row for each rate and group.

    Quadratic definitions give a symmetric B for each rate and pair, one below the
    other, and hold when each ``z @ B @ z / 2`` is zero.

    Parameters
    ----------
    tensor
        With at most 20 groups.
    definitions
        All linear, or all quadratic.
    scores, weights
        As in `solve`.

    Returns
    -------
    pandas.DataFrame
        With a column for each group and cell.
    """
    chosen = chosen_for(tensor, definitions, scores, weights)
    rates = [rate for each in chosen.values() for rate in each]
    if len({rate.is_quadratic for rate in rates}) > 1:
        raise InputError("Ask for the linear and the quadratic definitions separately.")
    cells = pd.MultiIndex.from_product([tensor.groups, CELLS], names=["group", "cell"])
    named = [
        (f"{rate.name}: {' - '.join(map(str, tensor.groups[list(who)]))}", form)
        for rate in rates
        for who, form in forms(tensor, rate)
    ]
    names, values = [name for name, _ in named], np.array([form for _, form in named])
    if rates[0].is_quadratic:
        rows = [(name, *cell) for name in names for cell in cells]
        index = pd.MultiIndex.from_tuples(rows, names=["form", *cells.names])
    else:
        index = pd.Index(names, name="form")
    return pd.DataFrame(values.reshape(-1, len(cells)) + 0.0, index, cells)  # + 0.0 drops a -0


def forms(tensor: Tensor, rate: Rate) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Yield the groups that each form of a rate concerns, and the form."""
    groups = len(tensor.groups)
    if groups > MOST_GROUPS:
        raise InputError(
            f"The published matrices take at most {MOST_GROUPS} groups, not {groups:,}. "
            "Use `solve` or `frontier`, which need none."
        )
    shares, mean = tensor.z.reshape(-1, 4), rate.means[0]

    def placed(group: int, weights: np.ndarray) -> np.ndarray:
        return np.kron(np.eye(groups)[group], weights)

    if rate.target is not None:
        for group in range(groups):
            yield (group,), placed(group, mean.values - rate.target * mean.among)
    elif rate.is_quadratic:
        for a, b in combinations(range(groups), 2):
            # Equal fractions, with the denominators multiplied across.
            form = np.outer(placed(a, mean.values), placed(b, mean.among))
            form -= np.outer(placed(b, mean.values), placed(a, mean.among))
            yield (a, b), form + form.T
    else:
        weights, sizes = rate.weights(shares), mean.sizes(shares)
        for a, b in combinations(np.flatnonzero(~np.isnan(rate.of(shares))).tolist(), 2):
            difference = placed(a, weights[a]) - placed(b, weights[b])
            yield (a, b), SCALES[rate.scale](sizes[[a, b]]) * difference  # type: ignore[operator]


@dataclass(frozen=True)
class NormProblem:
    """The three forms of LAFOP. Each returns counts, or None if it is infeasible."""

    tensor: Tensor
    chosen: Chosen
    rows: dict[str, np.ndarray]
    power: int
    model_specific: bool
    min_selection: float

    @property
    def matrix(self) -> np.ndarray:
        """A."""
        return np.concatenate([self.rows[name] for name in self.chosen])

    def unfairness(self, counts: np.ndarray) -> float:
        """The norm of A z."""
        entries = np.abs(self.matrix @ counts.ravel() / counts.sum())
        return float(np.sum(entries[entries > ZERO] ** self.power))

    def solution(self, counts: np.ndarray) -> Solution:
        """Wrap counts. They solve a relaxation, so their error is its own lower bound."""
        epsilon = self.unfairness(counts)
        return Solution.of(self.chosen, self.tensor, counts, error_of(counts), epsilon=epsilon)

    def constrained(self, epsilon: float) -> np.ndarray | None:
        """The least error with unfairness at most `epsilon`."""
        tangents = Tangents(
            self, self.matrix, unit=min(epsilon, len(self.matrix)) ** (1 / self.power)
        )
        tangents.programme.add_rows(tangents.heights[None], 1.0, -np.inf, 1 + UNDERCUT)
        return tangents.solve()

    def regularized(self, penalties: dict[str, float]) -> np.ndarray:
        """The least error plus penalties."""
        top = max(penalties.values()) or 1.0
        root = 1 / self.power
        rows = [self.rows[name] * (penalties[name] / top) ** root for name in self.chosen]
        tangents = Tangents(self, np.concatenate(rows), unit=top**-root)
        tangents.programme.set_costs(tangents.heights, 1.0)
        counts = tangents.solve()
        assert counts is not None  # nothing constrains it
        return counts

    def fairest(self, max_error: float) -> np.ndarray | None:
        """The least unfairness with an error of at most `max_error`."""
        counts, unit = None, 1.0
        # The absolute norm is a plain linear programme, and shows the scale of the squared one.
        for problem in [replace(self, power=power) for power in range(1, self.power + 1)]:
            tangents = Tangents(problem, self.matrix, unit)
            programme = tangents.programme
            slopes, offset = programme.in_everybody(np.tile(ERRORS, len(self.tensor.groups)))
            programme.add_rows(programme.rates.reshape(1, -1), slopes, -np.inf, max_error - offset)
            programme.set_costs(programme.rates.ravel(), 0.0)
            programme.set_costs(tangents.heights, 1.0)
            if (counts := tangents.solve()) is None or not (unit := problem.unfairness(counts)):
                break
        return counts

    def least_unfairness(self) -> float:
        """Where the frontier halts."""
        counts = self.fairest(1.0)
        assert counts is not None  # no error is above 1
        return self.unfairness(counts)


class Tangents:
    """A programme with an unknown for each entry of A z, in `unit`s, and a height above it."""

    def __init__(self, problem: NormProblem, matrix: np.ndarray, unit: float) -> None:
        self.power, count = problem.power, len(matrix)
        programme = programme_for(problem.tensor, problem.model_specific, problem.min_selection)
        self.programme, self.entries = programme, programme.add_columns(count, -np.inf, np.inf)
        self.heights = programme.add_columns(count, 0, np.inf)
        slopes, offsets = programme.in_everybody(matrix)
        columns = np.column_stack([np.tile(programme.rates.ravel(), (count, 1)), self.entries])
        slopes = np.column_stack([slopes, np.full(count, -unit)])
        programme.add_rows(columns, slopes, -offsets, -offsets)
        for side in (-1.0, 1.0):
            self.add(np.arange(count), np.full(count, side))

    def add(self, rows: np.ndarray, points: np.ndarray) -> None:
        """Keep each height above the tangent at a point."""
        values = np.abs(points) ** self.power
        slopes = self.power * values / points
        columns = np.column_stack([self.heights[rows], self.entries[rows]])
        weights = np.column_stack([np.ones(len(rows)), -slopes])
        self.programme.add_rows(columns, weights, values - slopes * points, np.inf)

    def solve(self) -> np.ndarray | None:
        """Add tangents until the heights are true."""
        for _ in range(MOST_ROUNDS):
            if (unknowns := self.programme.solve()) is None:
                return None
            points, heights = unknowns[self.entries], unknowns[self.heights]
            low = np.flatnonzero(np.abs(points) ** self.power - heights > UNDERCUT * (1 + heights))
            if not len(low):
                return self.programme.counts(unknowns)
            self.add(low, points[low])
        raise ArithmeticError(f"LAFOP did not converge in {MOST_ROUNDS} rounds.")


def lafop(
    tensor: Tensor,
    definitions: Names,
    *,
    epsilon: float | None = None,
    penalty: float | Mapping[str, float] | None = None,
    max_error: float | None = None,
    norm: str = "squared",
    model_specific: bool = True,
    min_selection: float = 0.0,
    scores: Pair = None,
    weights: Pair = None,
) -> Solution:
    """Solve the least-squares accuracy-fairness optimality problem, for linear definitions.

    Give at most one of `epsilon`, `penalty` and `max_error`. With none, it finds the
    least unfairness, which is above zero only if the definitions conflict. Arguments
    that are not listed here are those of `solve`.

    Parameters
    ----------
    epsilon
        The constrained form: minimize the error, with unfairness at most this.
    penalty
        The regularized form: minimize the error plus this times the unfairness.
        A mapping gives each definition its own.
    max_error
        The reversed form: minimize the unfairness, with an error of at most this.
    norm
        Unfairness is the sum of the ``"squared"`` or of the ``"absolute"`` entries of
        ``matrix(tensor, definitions) @ z``, whose rows are scaled as in the authors' code.

    Returns
    -------
    Solution
        Its `epsilon` and `delta` make it an (epsilon, delta)-solution.
    """
    problem = pose(tensor, definitions, norm, model_specific, min_selection, scores, weights)
    if sum(each is not None for each in (epsilon, penalty, max_error)) > 1:
        raise InputError("Give only one of `epsilon`, `penalty` and `max_error`.")
    if penalty is not None:
        return problem.solution(problem.regularized(read_penalties(penalty, problem.chosen)))
    if epsilon is None:
        cap = 1.0 if max_error is None else as_number(max_error, "max_error", most=1)
        if (fairest := problem.fairest(cap)) is None:
            return Solution(problem.chosen, None, np.inf)
        # Several tensors can be that fair. Return the most accurate.
        counts = problem.constrained(problem.unfairness(fairest))
        return problem.solution(fairest if counts is None else counts)

    limit = as_number(epsilon, "epsilon")
    if (counts := problem.constrained(limit)) is not None:
        return problem.solution(counts)
    conflict = smallest_conflict(
        problem.chosen, lambda part: replace(problem, chosen=part).constrained(limit) is not None
    )
    least = problem.least_unfairness()
    return Solution(problem.chosen, None, np.inf, conflict, halts_above=least, halts_at=least)


def lafop_frontier(
    tensor: Tensor,
    definitions: Names,
    points: int = 50,
    *,
    epsilons: Sequence[float] | None = None,
    norm: str = "squared",
    model_specific: bool = True,
    min_selection: float = 0.0,
    scores: Pair = None,
    weights: Pair = None,
) -> pd.DataFrame:
    """Solve the constrained form of `lafop` at many values of epsilon.

    By default they are evenly spaced on a log scale, and start where the frontier
    halts, if it does. The table is like `frontier`'s, with ``epsilon`` in place of
    ``tolerance``.
    """
    problem = pose(tensor, definitions, norm, model_specific, min_selection, scores, weights)
    points = as_count(points, "points", 2, MOST_POINTS)
    halts_at = problem.least_unfairness()
    if epsilons is None:
        unconstrained = problem.regularized(dict.fromkeys(problem.chosen, 0.0))
        last = max(map(problem.unfairness, [unconstrained, tensor.counts]))
        last = max(last, 2 * halts_at) or 1.0
        epsilons = np.geomspace(halts_at or last / 10 ** DECADES[norm], last, points).tolist()
    epsilons = sorted(as_numbers(epsilons, "epsilons"))
    found = [problem.constrained(epsilon) for epsilon in epsilons]
    optima = [NOTHING if c is None else Optimum(c, error_of(c), error_of(c)) for c in found]
    return pd.DataFrame({"epsilon": epsilons, **columns_of(optima), "halts_at": halts_at})


def pose(
    tensor: Tensor,
    definitions: Names,
    norm: str,
    model_specific: bool,
    min_selection: float,
    scores: Pair,
    weights: Pair,
) -> NormProblem:
    """Check the arguments, and build each definition's rows of A."""
    if not isinstance(norm, str) or norm not in POWERS:
        raise unknown_name("norm", norm, POWERS)
    chosen, rows = chosen_for(tensor, definitions, scores, weights), {}
    for name, rates in chosen.items():
        if any(rate.is_quadratic for rate in rates):
            raise InputError(f"LAFOP takes linear definitions, and {name} is not. Use `solve`.")
        own = [form for rate in rates for _, form in forms(tensor, rate)]
        rows[name] = np.reshape(own, (len(own), tensor.counts.size))
    return NormProblem(tensor, chosen, rows, POWERS[norm], model_specific, min_selection)


def read_penalties(penalty: float | Mapping[str, float], chosen: Chosen) -> dict[str, float]:
    """Give each definition its penalty."""
    if not isinstance(penalty, Mapping):
        return dict.fromkeys(chosen, as_number(penalty, "penalty"))
    given = {short_names([name])[0]: as_number(each, "penalty") for name, each in penalty.items()}
    if given.keys() != chosen.keys():
        raise InputError(f"`penalty` must name exactly these definitions: {', '.join(chosen)}.")
    return given
