"""The most accurate classifier whose gaps are within a tolerance: at one, or along a frontier."""

import warnings
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit import CONFIDENCE
from fairssl.errors import InputError
from fairssl.fact.branching import NOTHING, Halt, Optimum, Problem, find_halt
from fairssl.fact.confusion import class_totals, error_of, gap, perfect
from fairssl.fact.definitions import DEFINITIONS, Chosen, Names, Pair, Rate, rates_of
from fairssl.fact.regions import Histogram
from fairssl.fact.solution import Solution, rejected_whole, smallest_conflict
from fairssl.fact.tensor import Tensor, chosen_for
from fairssl.inputs.arguments import MOST_POINTS, as_count, as_number, as_numbers, as_random
from fairssl.inputs.fact import as_bounds, as_costs
from fairssl.reports.terms import listed

RESAMPLES = 20, 10_000  # the fewest and the most
FEW = 10  # a class with fewer people in a group says little about that group's rate
SHORTEST = 0.01  # a frontier's least extent, for a model that is already fair


def solve(
    tensor: Tensor,
    definitions: Names,
    tolerance: float | None = None,
    *,
    model_specific: bool = True,
    min_selection: float = 0.0,
    scores: Pair = None,
    weights: Pair = None,
    ratio: float | None = None,
    costs: Pair = None,
) -> Solution:
    """Find the least error at which every definition's gap is within `tolerance`.

    Parameters
    ----------
    tensor
        The people, and the model's answers about them.
    definitions
        Short or long names, such as ``["EOd", "demographic parity"]``, or one
        string such as ``"EOd + DP"``. Letter case and the choice of s or z do not matter.
    tolerance
        The most by which a rate may differ between any two groups: 0.02 is two
        percentage points. For CG, the most by which it may differ from its score.
        By default 0, unless `ratio` is given.
    model_specific
        Allow only what post-processing this model can reach, with its scores if
        the tensor has them. If False, allow any classifier, even a perfect one.
    min_selection
        The least share of every group that must be selected.
    scores
        (v0, v1): the scores that a negative and a positive prediction carry, for
        PCB, NCB, CB and CG. By default, the model's false omission rate and its
        precision, over all groups together.
    weights
        REOd's weights on the false positive and the false negative rate, each
        from 0 to 1. By default (0.5, 0.5).
    ratio
        The least that the lowest group's rate may be, as a share of the highest. Under
        DP, 0.8 is the four-fifths rule. If `tolerance` is given too, both must hold.
        CG has no ratio. Rates that are all zero meet any ratio, so heed ``selects_nobody``.
        fairlearn's ``ratio_bound`` is looser, since it compares each group with the overall
        rate: its 0.8 lets one group have 0.64 of another's rate.
    costs
        What one false positive and one false negative cost, in that order and in any
        unit. The mean cost is then minimized in place of the error.

    Returns
    -------
    Solution
        Definitions that cannot be met together are a result, and raise nothing.

    Notes
    -----
    A model-specific rule may depend on the group and on a coin, and inverts the predictions
    where they are worse than chance. Its (FPR, TPR) lies in the convex hull of the group's ROC
    points and their opposites, as in Hardt, Price and Srebro. Tolerances on rates, more than
    two groups and the solver for quadratic definitions are additions to the published FACT.

    Branch and bound, for PP, EFOR and CA, stops after 10,000 splits, and warns if it is then
    more than 1e-6 from ``lower_bound``. If it has found no classifier, ``feasible`` is false
    without a proof, and ``lower_bound`` is finite. Proofs are in floating point: a rate can
    miss the tolerance by about 1e-9, or more if its denominator is a tiny share of the group.
    """
    chosen = chosen_for(tensor, definitions, scores, weights)
    (tolerance, ratio), prices = as_bounds(tolerance, ratio), as_costs(costs)

    def problem_of(subset: Chosen) -> Problem:
        return Problem(tensor, rates_of(subset), model_specific, min_selection, ratio, prices)

    problem = problem_of(chosen)
    counts, _, bound = problem.minimize(tolerance)
    if counts is None and (halt := find_halt(problem)).at <= tolerance:
        counts = halt.witness.counts  # which a search that was cut short can miss
    bound *= problem.unit
    if counts is not None:
        return Solution.of(chosen, tensor, counts, bound, ratio=ratio, costs=prices)
    conflict = smallest_conflict(chosen, lambda subset: problem_of(subset).is_feasible(tolerance))
    return Solution(chosen, None, bound, conflict, halt.above, halt.at, ratio=ratio)


def compatibility(
    tensor: Tensor,
    definitions: Names | None = None,
    tolerance: float = 0.0,
    *,
    model_specific: bool = True,
    min_selection: float = 0.0,
    scores: Pair = None,
    weights: Pair = None,
) -> pd.DataFrame:
    """Solve every pair of definitions, by default of all. The arguments are those of `solve`.

    Returns
    -------
    pandas.DataFrame
        A symmetric table of the least errors, which is NaN for an infeasible pair.
        Its diagonal holds each definition alone.
    """
    names = list(DEFINITIONS) if definitions is None else definitions
    chosen = chosen_for(tensor, names, scores, weights)
    tolerance = as_number(tolerance, "tolerance", most=1)
    table = pd.DataFrame(np.nan, index=list(chosen), columns=list(chosen))
    for first, second in combinations_with_replacement(chosen, 2):
        rates = rates_of({name: chosen[name] for name in (first, second)})
        error = Problem(tensor, rates, model_specific, min_selection).minimize(tolerance).error
        table.loc[first, second] = table.loc[second, first] = error
    return table.replace(np.inf, np.nan)


def frontier(
    tensor: Tensor,
    definitions: Names,
    points: int = 50,
    *,
    tolerances: Sequence[float] | None = None,
    model_specific: bool = True,
    min_selection: float = 0.0,
    scores: Pair = None,
    weights: Pair = None,
    resamples: int = 0,
    random_state: Any = 0,
    ratio: float | None = None,
    costs: Pair = None,
) -> pd.DataFrame:
    """Solve at many tolerances. Arguments that are not listed here are those of `solve`.

    Parameters
    ----------
    points
        How many tolerances to space evenly, from the least that is feasible to one
        that holds back neither the best classifier nor the model itself.
    tolerances
        Your own, in place of those.
    resamples
        How many bootstrap samples to draw for a 95% band, such as 200. Each group
        keeps its size, so none can go missing. On each side, the band reaches as far as the
        further of the 2.5% and 97.5% quantiles. It is wide if a group has fewer than ten
        people of a class. Survey weights and shares get no band.
    random_state
        Seeds the bootstrap.
    ratio
        As in `solve`. It holds at every tolerance.

    Returns
    -------
    pandas.DataFrame
        A row for each ``tolerance``, in rising order, with ``feasible``, ``error``,
        ``accuracy`` and ``lower_bound`` as in a `Solution`; ``selects_nobody``, which
        is true if that happens in any group; and ``halts_at``, the least feasible
        tolerance. A band on the error adds ``error_low`` and ``error_high``. With
        `costs` there is a column ``cost``, and the band is ``cost_low`` and ``cost_high``.
    """
    rates = rates_of(chosen_for(tensor, definitions, scores, weights))
    points = as_count(points, "points", 2, MOST_POINTS)
    if tolerances is not None:
        tolerances = sorted(as_numbers(tolerances, "tolerances", most=1))
    if resamples != 0:
        resamples = as_count(resamples, "resamples", *RESAMPLES)
        check_resampling(tensor)
    random, ratio, prices = as_random(random_state), as_bounds(None, ratio)[1], as_costs(costs)

    def problem_of(sample: Tensor) -> Problem:
        return Problem(sample, rates, model_specific, min_selection, ratio, prices)

    problem = problem_of(tensor)
    halt = find_halt(problem)
    if tolerances is None:
        first = np.nan_to_num(halt.at)
        widest = max(first + SHORTEST, *widest_gaps(problem, tensor, rates))
        tolerances = np.linspace(first, min(widest, 1), points).tolist()

    optima = trace(problem, tolerances, halt)
    columns = {"tolerance": tolerances, **columns_of(optima), "halts_at": halt.at}
    columns["lower_bound"] *= problem.unit
    least = np.array([np.nan if each.counts is None else each.error for each in optima])
    if costs is not None:
        columns["cost"] = problem.unit * least
    if resamples:
        samples = (problem_of(resample(tensor, random)) for _ in range(resamples))
        drawn = [[each.error for each in trace(sample, tolerances, Halt())] for sample in samples]
        for end, limits in zip(("low", "high"), band(least, np.array(drawn)), strict=True):
            columns[f"{'error' if costs is None else 'cost'}_{end}"] = problem.unit * limits
    return pd.DataFrame(columns)


def columns_of(optima: list[Optimum]) -> dict[str, Any]:
    """The columns that every kind of frontier has."""
    errors = np.array([np.nan if each.counts is None else error_of(each.counts) for each in optima])
    return {
        "error": errors,
        "accuracy": 1 - errors,
        "lower_bound": np.array([each.lower_bound for each in optima]),
        "feasible": ~np.isnan(errors),
        "selects_nobody": [
            each.counts is not None and bool(rejected_whole(each.counts).any()) for each in optima
        ],
    }


def widest_gaps(problem: Problem, tensor: Tensor, rates: list[Rate]) -> np.ndarray:
    """The gaps of the best classifier that no tolerance holds back, and of the model."""
    best = problem.minimize(1.0).counts
    return np.nan_to_num([1 if best is None else gap(rates, best), gap(rates, tensor.counts)])


def trace(problem: Problem, tolerances: Sequence[float], halt: Halt) -> list[Optimum]:
    """Solve at rising tolerances. Each answer is still allowed at the next, and starts it off."""
    optima = [NOTHING]
    for tolerance in tolerances:
        at_halt = optima[-1].counts is None and tolerance >= halt.at
        optima.append(problem.minimize(tolerance, halt.witness if at_halt else optima[-1]))
    return optima[1:]


def check_resampling(tensor: Tensor) -> None:
    """A bootstrap draws people, and learns little from a handful."""
    fractions = any((np.array(histogram[1:]) % 1).any() for histogram in tensor.histograms)
    if fractions or tensor.squares is not None:
        raise InputError(
            "A bootstrap needs whole numbers of people, not weights or shares. If `sample_weight` "
            "counts people, make the tensor with head_counts=True."
        )
    if (small := class_totals(tensor.counts).min(axis=1) < FEW).any():
        warnings.warn(
            f"There are fewer than {FEW} positives or negatives in {listed(tensor.groups[small])}, "
            "so the band says little.",
            stacklevel=3,
        )


def resample(tensor: Tensor, random: np.random.Generator) -> Tensor:
    """Draw each group's people again. A problem reads only the histograms and the class totals."""
    histograms = []
    for scores, *classes in tensor.histograms:
        people = np.concatenate(classes)
        # A handful who were all scored alike would seem to have no noise, so their class may
        # also be drawn at either end of the scores, as if half a person had been seen there.
        chances = np.array(classes)
        chances[np.ix_(chances.sum(axis=1) < FEW, [0, -1])] += 0.5
        drawn = random.multinomial(int(people.sum()), chances.ravel() / chances.sum()).astype(float)
        histograms.append(Histogram(scores, *drawn.reshape(2, -1)))
    totals = np.array([[each.positives.sum(), each.negatives.sum()] for each in histograms])
    return Tensor(tensor.groups, perfect(totals), tuple(histograms))


def band(errors: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pointwise limits, from resampled errors: (resamples, points).

    A frontier is biased down because it picks the luckiest thresholds, and up because
    noise widens gaps. The percentile interval and its mirror image each miss under one
    of these, so the band covers both.
    """
    tail = (1 - CONFIDENCE) / 2
    ends = np.quantile(drawn, [tail, 1 - tail], axis=0, method="inverted_cdf")
    reach = np.abs(ends - errors).max(axis=0)
    # A smaller tolerance cannot lower the error, so a lower limit holds for those too.
    low = np.maximum.accumulate((errors - reach)[::-1])[::-1]
    return np.clip(low, 0, 1), np.clip(errors + reach, 0, 1)
