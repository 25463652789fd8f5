"""The rows of one experiment, as codes, and their estimates for groups, classes or everybody."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairssl.benefit.estimates import GAIN, Estimates, from_outcomes
from fairssl.benefit.intervals import mean_interval, within_groups
from fairssl.benefit.metrics import ACCURACY, Metric
from fairssl.benefit.significance import FEWEST_LOSSES, clearly_below_zero
from fairssl.codes import combine, owners, renumber
from fairssl.tables.columns import LIMITS


@dataclass(frozen=True)
class Answers:
    """Each array has an entry for each row. `from_outcomes` describes them."""

    outcome: np.ndarray
    label: np.ndarray
    group: np.ndarray
    seed: np.ndarray
    example: np.ndarray | None
    cluster: np.ndarray | None
    weight: np.ndarray | None
    metric: Metric
    models: int  # two, or three with an ideal one
    cross_fitted: bool

    @property
    def is_plain(self) -> bool:
        """Whether every row counts, and counts the same."""
        return self.metric is ACCURACY and self.weight is None

    def only(self, rows: np.ndarray) -> "Answers":
        """Keep some rows."""
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        kept: dict[str, Any] = {name: each[rows] for name, each in arrays.items()}
        return replace(self, **kept)

    def measurable(self) -> np.ndarray:
        """Mark the rows that have weight, in the runs where every model has a denominator."""
        weighty = np.ones(len(self.group), dtype=bool) if self.weight is None else self.weight > 0
        run = combine(self.group, self.seed)
        counted = self.metric.counted[self.outcome, : self.models].T & weighty
        return weighty & np.all([np.bincount(run, each) > 0 for each in counted], axis=0)[run]

    def estimate(self) -> tuple[Estimates | None, np.ndarray]:
        """Estimate the metric in the groups where it is defined, and list those."""
        own = self if self.is_plain else self.only(self.measurable())
        if not len(own.group):
            return None, own.group
        group, measured = renumber(own.group)
        estimates = from_outcomes(
            own.outcome,
            group,
            renumber(own.seed)[0],
            own.example,
            own.cluster,
            own.metric,
            own.weight,
            own.label,
            own.models,
        )
        if self.cross_fitted:
            # Each row also trains the other folds' models, so new folds bring no new evidence.
            estimates = replace(estimates, example_part=estimates.one_run)
        return estimates, measured

    def pooled(self) -> Estimates | None:
        """Estimate the metric with all rows in one group."""
        if not len(self.group):
            return None
        return replace(self, group=np.zeros_like(self.group)).estimate()[0]

    def sizes(self) -> np.ndarray:
        """Each group's rows in a seed, and how many the baseline's metric counts: [2, groups]."""
        run = combine(self.group, self.seed)
        seeds = np.bincount(owners(run, self.group), np.bincount(run) > 0)
        counted = np.bincount(self.group, self.metric.counted[self.outcome, 0])
        return np.array([np.bincount(self.group), counted]) / seeds


def class_losses(answers: Answers) -> list[dict[str, Any]]:
    """Test each group within each true class: a rare one can collapse while accuracy holds."""
    if answers.metric.of_one_class:
        return []
    group, label, seeds = answers.group, answers.label, answers.seed.max() + 1
    part = combine(group, label)
    place = 4 * part + (answers.outcome & 3)
    counts = np.bincount(place, minlength=4 * part.max() + 4).reshape(-1, 4)
    # Under weights, a few losses can outweigh more wins.
    sizes, lost = counts.sum(axis=1), counts[:, 1] - counts[:, 2] * (answers.weight is None)
    if lost.max() < FEWEST_LOSSES:
        return []
    group_of, label_of = owners(part, group), owners(part, label)
    # A group of one class has been tested already, and a tiny part could never be clear.
    tested = (sizes >= FEWEST_LOSSES) & (sizes < np.bincount(group)[group_of])
    if not (tested & (lost >= FEWEST_LOSSES)).any():
        return []
    most_lost = np.flatnonzero(tested)[np.argsort(-lost[tested])]
    kept = np.isin(part, most_lost[: LIMITS["groups times seeds"] // seeds])
    own = replace(answers, group=part, metric=ACCURACY).only(kept)
    if own.example is not None:
        own = replace(own, example=combine(own.example, own.label))
    estimates, parts = own.estimate()
    if estimates is None:
        return []
    clear = clearly_below_zero(estimates, tests=int(tested.sum()))
    low, high = np.clip(mean_interval(within_groups(estimates, GAIN)), -1, 1)
    return [
        {
            "group": group_of[parts[at]],
            "label": label_of[parts[at]],
            "n": round(estimates.n[at]),
            "baseline": float(estimates.accuracy[at, 0]),
            "semi": float(estimates.accuracy[at, 1]),
            "gain_low": float(low[at]),
            "gain_high": float(high[at]),
        }
        for at in sorted(np.flatnonzero(clear), key=lambda at: high[at])
    ]
