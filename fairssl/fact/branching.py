"""The least error under a tolerance on gaps, found globally.

A gap is at most the tolerance when every group's rate lies in one window of that
width. For most rates the window's position is just one more unknown of a linear
programme. Precision and the false omission rate are fractions of two unknowns, and
give a linear programme only once their window is fixed. CG fixes it. For PP, EFOR and
CA we search for it by branch and bound: widening the window to cover a whole range of
positions gives a lower bound for that range, and a range is split until its bound is
attained, or is no better than a classifier already found.

A bound on the ratio of the lowest rate to the highest makes the window narrower the nearer
it lies to zero. Costs only change the objective, and `error` here is then the mean cost.

The same search, on the tolerance in place of the error, finds where a frontier halts.
"""

import heapq
import warnings
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from fairssl.errors import InputError
from fairssl.fact.confusion import ERRORS, error_of
from fairssl.fact.definitions import Rate
from fairssl.fact.programme import NOISE
from fairssl.fact.tensor import Tensor, programme_for

CLOSE = 1e-7  # how near the lower bound must come to the error
PROMISED = 1e-6  # a search that ends further off gives a warning
MOST_SPLITS = 10_000
MOST_BOXES = 3_000  # in the search for a halt

Box: TypeAlias = dict[Rate, tuple[float, float]]  # where each window's lower end may lie


class Optimum(NamedTuple):
    """The best tensor found, if any; its error; and a bound that no tensor can beat."""

    counts: np.ndarray | None = None
    error: float = np.inf
    lower_bound: float = np.inf


NOTHING = Optimum()


class Problem:
    """A tensor and some rates, ready to be solved at any tolerance.

    It counts in a `unit` of the dearer error, so that the currency has no effect on precision.
    """

    def __init__(
        self,
        tensor: Tensor,
        rates: Sequence[Rate],
        model_specific: bool,
        min_selection: float,
        ratio: float = 0.0,
        costs: np.ndarray = ERRORS,
    ) -> None:
        if ratio and any(rate.target is not None for rate in rates):
            raise InputError(
                "`ratio` compares the groups with one another, and CG compares each with a score. "
                "Give CG a `tolerance`, or use CA, which compares the same rates between groups."
            )
        self.ratio, self.unit, self.costs = ratio, float(costs.max()), costs / costs.max()
        self.programme = programme = programme_for(
            tensor, model_specific, min_selection, self.costs
        )
        self.tolerance = 0.0  # as last set
        self.excesses: list[np.ndarray] = []
        self.window_rows: dict[Rate, list[np.ndarray]] = {}
        self.windows: dict[tuple[Rate, int], float] = {}  # each end, as last set
        for rate in rates:
            if rate.fixed_denominator and rate.target is None:
                self.add_linear(rate)
            else:
                self.window_rows[rate] = [
                    programme.add_rows(programme.rates, 1.0, -np.inf, np.inf) for _ in range(2)
                ]

    def add_linear(self, rate: Rate) -> None:
        """Write each group's rate as a common level plus an excess, which the tolerance caps."""
        programme = self.programme
        weights = rate.weights(programme.people / programme.sizes)
        slopes, offsets = programme.in_rates(weights)
        defined = ~np.isnan(offsets)
        highest = sum(mean.span[1] for mean in rate.means)
        level = programme.add_columns(1, 0, highest).repeat(defined.sum())
        self.excesses.append(programme.add_columns(len(level), 0, 0))
        columns = np.column_stack([programme.rates[defined], level, self.excesses[-1]])
        slopes = np.column_stack([slopes[defined], -np.ones((len(level), 2))])
        programme.add_rows(columns, slopes, -offsets[defined], -offsets[defined])
        if self.ratio:  # level >= ratio * (level + excess)
            programme.add_rows(columns[:, 2:], [1 - self.ratio, -self.ratio], 0.0, np.inf)

    def highest_beside(self, low: float, tolerance: float) -> float:
        """Where a window ends that starts at `low`."""
        return min(low + tolerance, low / self.ratio) if self.ratio else low + tolerance

    def lowest_beside(self, high: float, tolerance: float) -> float:
        """Where a window starts that ends at `high`."""
        return max(high - tolerance, self.ratio * high)

    def set_window(self, rate: Rate, low: float, high: float) -> None:
        """Require ``low * denominator <= numerator <= high * denominator`` in every group."""
        (mean,) = rate.means
        for rows, sign, end in zip(self.window_rows[rate], (1, -1), (low, high), strict=True):
            if self.windows.get((rate, sign)) != end:
                slopes, offsets = self.programme.in_rates(sign * (mean.values - end * mean.among))
                self.programme.change_rows(rows, slopes, -offsets)
                self.windows[rate, sign] = end

    def whole_box(self, tolerance: float) -> Box:
        """Every position of the windows that must be searched for."""
        spans = {rate: rate.means[0].span for rate in self.window_rows if rate.target is None}
        return {
            rate: (low, max(low, self.lowest_beside(high, tolerance)))
            for rate, (low, high) in spans.items()
        }

    def relax(self, box: Box, tolerance: float) -> tuple[float, np.ndarray, list[Box]] | None:
        """Let each window cover all of `box`. Return the least error, its counts and `split`."""
        if tolerance != self.tolerance:
            self.tolerance = tolerance
            for columns in self.excesses:
                self.programme.bound_columns(columns, 0, tolerance)
        for rate in self.window_rows:
            first, last = box[rate] if rate in box else (rate.target - tolerance, rate.target)
            self.set_window(rate, first, self.highest_beside(last, tolerance))
        if (unknowns := self.programme.solve()) is None:
            return None
        counts = self.programme.counts(unknowns)
        return error_of(counts, self.costs), counts, self.split(box, counts, tolerance)

    def split(self, box: Box, counts: np.ndarray, tolerance: float) -> list[Box]:
        """Halve a box so that `counts` lies in neither part. If it is within bounds, do not."""
        worst, halves = NOISE, []
        for rate, (first, last) in box.items():
            end = self.highest_beside(last, tolerance)
            values = np.clip(rate.of(counts), first, end)  # rounding must not stall us
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)  # of those that are defined
            if (excess := self.lowest_beside(high, tolerance) - low) > worst:
                cut = low + excess / 2
                worst, halves = excess, [box | {rate: (first, cut)}, box | {rate: (cut, last)}]
        return halves

    def minimize(
        self, tolerance: float, best: Optimum = NOTHING, any_will_do: bool = False
    ) -> Optimum:
        """Branch and bound. `best` may be a tensor that is known to be within the tolerance."""
        ticket = count()  # keeps the heap from comparing boxes
        waiting: list[tuple[float, int, list[Box]]] = []  # a box's bound, and its halves
        boxes = [self.whole_box(tolerance)]
        for _ in range(MOST_SPLITS):
            unsettled = []
            for error, counts, halves in filter(None, (self.relax(b, tolerance) for b in boxes)):
                if halves:
                    unsettled.append((error, next(ticket), halves))
                elif error < best.error:
                    best = Optimum(counts, error)
            unsettled.sort()
            bound = min([best.error, *(each[0] for each in unsettled[:1] + waiting[:1])])
            if bound >= best.error - CLOSE or (any_will_do and best.counts is not None):
                break
            # Following one box down finds a classifier early, which then rules others out.
            diving = unsettled and unsettled[0][0] < best.error - CLOSE
            for entry in unsettled[bool(diving) :]:
                heapq.heappush(waiting, entry)
            boxes = (unsettled[0] if diving else heapq.heappop(waiting))[2]
        else:
            if bound < best.error - PROMISED:
                warn_of_gap(self.unit * best.error, self.unit * bound)
        return best._replace(lower_bound=bound)

    def is_feasible(self, tolerance: float) -> bool:
        """Whether a classifier within the tolerance can be found."""
        # Without windows, flipping one coin for everybody makes every rate equal.
        return not self.window_rows or self.minimize(tolerance, any_will_do=True).error < np.inf


def warn_of_gap(error: float, bound: float) -> None:
    """Never let an unfinished search pass for a proof."""
    found = "no classifier, though one may exist" if np.isinf(error) else f"the error {error:.8f}"
    warnings.warn(
        f"The search stopped after {MOST_SPLITS:,} splits. It found {found}, and proved that "
        f"none has an error below {bound:.8f}.",
        stacklevel=2,
    )


class Halt(NamedTuple):
    """A proved lower bound, a tolerance that can be had, and a classifier that has it."""

    above: float = 0.0
    at: float = 0.0
    witness: Optimum = NOTHING


def find_halt(problem: Problem) -> Halt:
    """Find the least tolerance at which any classifier exists.

    Bisection at the centre of a box gives a tolerance that can be had. A box is dropped once
    even its widened windows allow nothing smaller. The search is breadth first, so that the
    tolerance is good even if the proof is cut short.
    """
    if problem.is_feasible(0.0):
        return Halt()
    best = Halt(at=1.0, witness=problem.minimize(1.0))  # every rate lies between 0 and 1
    if best.witness.counts is None:  # the ratio alone rules every classifier out
        return Halt(np.nan, np.nan)
    boxes = deque([problem.whole_box(0.0)])
    for _ in range(MOST_BOXES):
        if not boxes:
            break
        box = boxes.popleft()
        if problem.relax(box, best.at - CLOSE):
            centre = {rate: ((low + high) / 2,) * 2 for rate, (low, high) in box.items()}
            best = tighten(problem, centre, best)
            boxes += bisect(box)
    bound = best
    for box in boxes:
        bound = tighten(problem, box, bound)
    return best._replace(above=max(bound.at - CLOSE, 0.0))


def tighten(problem: Problem, box: Box, halt: Halt) -> Halt:
    """Lower a tolerance as far as the windows of one box allow."""
    low, trial = 0.0, halt.at - CLOSE  # most boxes fail this first trial
    while halt.at - low > 1.01 * CLOSE:
        if found := problem.relax(box, trial):
            error, counts, _ = found
            halt = Halt(at=trial, witness=Optimum(counts, error))
        else:
            low = trial
        trial = (low + halt.at) / 2
    return halt


def bisect(box: Box) -> list[Box]:
    """Halve a box's longest side, unless the box is a point."""
    rate = max(box, key=lambda rate: box[rate][1] - box[rate][0], default=None)
    if rate is None or box[rate][1] - box[rate][0] < NOISE:
        return []
    low, high = box[rate]
    return [box | {rate: half} for half in ((low, (low + high) / 2), ((low + high) / 2, high))]
