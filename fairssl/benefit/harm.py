"""Who clearly lost, and whose loss is still open: the tests behind a verdict and a gate.

A loss can be clear for the *method*, which would lose again if it were trained again. Or it can be
clear only in the *runs* that were given, if those differ too much to say more. A release ships such
a run, so for a gate either is enough.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from fairssl.benefit.estimates import Answers, Estimates
from fairssl.benefit.intervals import gain_interval
from fairssl.benefit.metrics import ACCURACY
from fairssl.benefit.significance import FALSE_ALARM, FEWEST_LOSSES, clearly_below_zero
from fairssl.codes import combine, flattened, owners

# No test of a usual size rules out a loss of a point or two. To pass, it must rule out this more.
LARGE = 0.1
SMALLEST_CLASS = 4  # in which a loss can be more than luck
MOST_CELLS = 2_000_000  # classes of groups, times seeds, that are estimated at once


@dataclass(frozen=True)
class Family:
    """Sets of examples that share one chance of a false alarm, as if there were `tests` of them."""

    estimates: Estimates
    tests: int

    @cached_property
    def lost_by_method(self) -> np.ndarray:
        """Marks those that would lose under other seeds too."""
        return clearly_below_zero(self.estimates, tests=self.tests)

    def lost(self, margin: float = 0) -> np.ndarray:
        """Mark those that clearly lost more than `margin`, by the method or in these runs."""
        test = partial(clearly_below_zero, tests=self.tests, margin=margin)
        by_method = test(self.estimates) if margin else self.lost_by_method
        runs = self.estimates.of_these_runs()
        return by_method if runs is self.estimates else by_method | test(runs)

    def collapsed(self) -> np.ndarray:
        """Mark those that lost half of their right answers or more, even if that is not clear."""
        baseline, semi, _ = self.estimates.accuracy.T
        unlikely = beyond_luck(baseline - semi, self.estimates.units, self.tests)
        return unlikely & (semi <= baseline / 2)

    def interval_in_runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each gain in these runs. Without test sizes, only seeds show any noise."""
        sized = np.isfinite(self.estimates.n).all()
        return gain_interval(self.estimates.of_these_runs() if sized else self.estimates)


def beyond_luck(loss: np.ndarray, n: np.ndarray, tests: int) -> np.ndarray:
    """Whether two equal models that err independently would seldom differ so much on n examples.

    Hoeffding's bound on that chance is exp(-n loss²). It is about ten times the true one.
    """
    return (loss > 0) & (np.exp(-n * loss**2) <= 8 * FALSE_ALARM / max(tests, 1))


def by_class(answers: Answers) -> Iterator[tuple[Family, np.ndarray, np.ndarray]]:
    """Test each true class, since a rare one can collapse while accuracy holds.

    A class is tested within each group and, as it may be thinly spread, over them all. Each
    family comes with its codes of groups, which are -1 for all together, and of labels.
    """
    if answers.metric.of_one_class:
        return
    part = combine(answers.group, answers.label)
    place = flattened(part, answers.outcome & 3, 4)
    # How often neither model was right, only the baseline, only semi, and both: [parts, 4].
    counts = np.bincount(place, answers.count, 4 * part.max() + 4).reshape(-1, 4)
    group, label, sizes = owners(part, answers.group), owners(part, answers.label), counts.sum(1)
    whole = np.column_stack([np.bincount(label, each) for each in counts.T])

    # A group of one class is tested already, as is a class of one group.
    within = (sizes >= SMALLEST_CLASS) & (sizes < np.bincount(group, sizes)[group])
    over = (whole.sum(1) >= SMALLEST_CLASS) & (np.bincount(label, sizes > 0) > 1)
    over &= whole.sum(1) < sizes.sum()
    families = (
        (part, counts, within, group, label),
        (answers.label, whole, over, np.full(len(whole), -1), np.arange(len(whole))),
    )
    for codes, tally, tested, groups, labels in families:
        tests = int(tested.sum()) * (2 if within.any() and over.any() else 1)  # which halves it
        # Under weights, a few losses can outweigh more wins. Without, the counts alone show if
        # nothing comes near to being clear, which saves a pass over the rows.
        lost, won = tally[:, 1], tally[:, 2] * (answers.weight is None)
        near = (-ndtri(FALSE_ALARM / max(tests, 1)) - 0.5) * np.sqrt(lost + won)
        size = tally.sum(axis=1).clip(1)
        gone = beyond_luck((lost - won) / size, size, tests) & (lost - won >= tally[:, 2:].sum(1))
        if not (tested & (gone | (lost - won >= np.maximum(FEWEST_LOSSES, near)))).any():
            continue
        worst = np.flatnonzero(tested)[np.argsort((won - lost)[tested])]
        kept = np.isin(codes, worst[: MOST_CELLS // (answers.seed.max() + 1)])
        own = replace(answers, group=codes, metric=ACCURACY).only(kept)
        if own.example is not None:
            own = replace(own, example=combine(own.example, own.label))
        estimates, used = own.estimate()
        if estimates is not None:
            yield Family(estimates, tests), groups[used], labels[used]
