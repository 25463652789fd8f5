"""The least error at each tolerance, and how much it owes to the sample."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.intervals import CONFIDENCE
from fairssl.benefit.wording import listed
from fairssl.errors import InputError
from fairssl.fact.definitions import Names, Pair, Rate, choose, rates_of
from fairssl.fact.halting import Halt, find_halt
from fairssl.fact.inputs import MOST_POINTS, as_count, as_numbers, as_random
from fairssl.fact.measuring import gap
from fairssl.fact.regions import Histogram
from fairssl.fact.search import NOTHING, Optimum, Problem
from fairssl.fact.solution import rejected_whole
from fairssl.fact.tensor import Tensor, check_tensor, class_totals, perfect

RESAMPLES = 20, 10_000  # the fewest and the most
FEW = 10  # a class with fewer people in a group says little about that group's rate
SHORTEST = 0.01  # a frontier's least extent, for a model that is already fair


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
        keeps its size, so none can go missing.
    random_state
        Seeds the bootstrap.

    Returns
    -------
    pandas.DataFrame
        A row for each ``tolerance``, in rising order, with ``feasible``, ``error``,
        ``accuracy`` and ``lower_bound`` as in a `Solution`; ``selects_nobody``, which
        is true if that happens in any group; and ``halts_at``, the least feasible
        tolerance. A band on the error adds ``error_low`` and ``error_high``.
    """
    check_tensor(tensor)
    rates = rates_of(choose(definitions, tensor.counts, scores, weights))
    points = as_count(points, "points", 2, MOST_POINTS)
    if tolerances is not None:
        tolerances = sorted(as_numbers(tolerances, "tolerances", most=1))
    if resamples != 0:
        resamples = as_count(resamples, "resamples", *RESAMPLES)
        check_resampling(tensor)
    random = as_random(random_state)

    def problem_of(sample: Tensor) -> Problem:
        return Problem(sample, rates, model_specific, min_selection)

    problem = problem_of(tensor)
    halt = find_halt(problem)
    if tolerances is None:
        widest = max(halt.at + SHORTEST, *widest_gaps(problem, tensor, rates))
        tolerances = np.linspace(halt.at, min(widest, 1), points).tolist()

    optima = trace(problem, tolerances, halt)
    columns = {"tolerance": tolerances, **columns_of(optima), "halts_at": halt.at}
    if resamples:
        samples = (problem_of(resample(tensor, random)) for _ in range(resamples))
        drawn = [[each.error for each in trace(sample, tolerances, Halt())] for sample in samples]
        columns["error_low"], columns["error_high"] = band(columns["error"], np.array(drawn))
    return pd.DataFrame(columns)


def columns_of(optima: list[Optimum]) -> dict[str, Any]:
    """The columns that every kind of frontier has."""
    errors = np.array([np.nan if each.counts is None else each.error for each in optima])
    return {
        "error": errors,
        "accuracy": 1 - errors,
        "lower_bound": [each.lower_bound for each in optima],
        "feasible": ~np.isnan(errors),
        "selects_nobody": [
            each.counts is not None and bool(rejected_whole(each.counts).any()) for each in optima
        ],
    }


def widest_gaps(problem: Problem, tensor: Tensor, rates: list[Rate]) -> np.ndarray:
    """The gaps of the best unconstrained classifier and of the model."""
    best = problem.minimise(1.0).counts
    assert best is not None  # every rate lies between 0 and 1
    return np.nan_to_num([gap(rates, best), gap(rates, tensor.counts)])


def trace(problem: Problem, tolerances: Sequence[float], halt: Halt) -> list[Optimum]:
    """Solve at rising tolerances. Each answer is still allowed at the next, and starts it off."""
    optima = [NOTHING]
    for tolerance in tolerances:
        at_halt = optima[-1].counts is None and tolerance >= halt.at
        optima.append(problem.minimise(tolerance, halt.witness if at_halt else optima[-1]))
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
