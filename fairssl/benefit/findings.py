"""What was measured in a table, and the decisions that can be read from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairssl.benefit.estimates import Estimates
from fairssl.benefit.planning import DETECT, needs
from fairssl.benefit.significance import FEWEST_LOSSES, clearly_below_zero
from fairssl.benefit.slices import Slice
from fairssl.errors import InputError
from fairssl.reporting import Terms, listed
from fairssl.tables.arguments import as_number
from fairssl.tables.columns import EVERYBODY

SMALLEST_LOSS = 0.0001  # that can be planned for


@dataclass(frozen=True)
class Evidence:
    """What one experiment's figures were worked out from."""

    estimates: Estimates
    measured: np.ndarray  # which of its groups the estimates are of
    cross_fitted: bool
    slices: list[Slice] | None  # None if nobody searched


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The tables of a `BenefitRatio`, which describes them and adds the ways to show them."""

    by_group: pd.DataFrame
    overall: pd.Series | pd.DataFrame
    undetermined: pd.Series
    notes: tuple[str, ...]
    evidence: tuple[Evidence, ...]  # of each experiment

    @property
    def terms(self) -> Terms:
        """What the metric and the models are called."""
        return Terms.of(self.by_group)

    def plan(self, detect: float = DETECT) -> pd.DataFrame:
        """Take this as a pilot, and return what `fairssl.plan` does."""
        if (detect := as_fraction(detect, "detect")) < SMALLEST_LOSS:
            raise InputError(f"`detect` must be at least {SMALLEST_LOSS}, which is 0.01 points.")
        parts = []
        for each in self.evidence:
            parts.append(own := np.full((len(each.measured), 2), np.nan))
            own[each.measured] = needs(each.estimates, detect, each.cross_fitted).T
        table = pd.DataFrame(np.concatenate(parts), self.by_group.index, ["examples", "seeds"])
        return table if table.isna().any(axis=None) else table.astype(int)

    def lost_more_than(self, margin: float) -> list:
        """List who has clearly lost more than `margin`, such as 0.02 for two points.

        This is the test of ``--fail-on-harm``. It lists the groups as `by_group` does, and then
        the rules of any slices that were searched for. If no group is clear but their average is,
        it lists ``"everybody together"``. An empty list shows no loss, which is weaker than
        ruling one out.
        """
        margin = as_fraction(margin, "margin")
        if self.by_group["gain_low"].isna().all():
            raise InputError(
                "No loss can be tested, since there are no intervals. They need each group's test "
                "size, in a column 'n', or more seeds."
            )
        dropped = self.by_group["gain"].isna() & (self.by_group.get("counted", 0) >= FEWEST_LOSSES)
        if self.terms.metric == "precision" and dropped.any():
            raise InputError(
                f"A model no longer selects anybody in {listed(self.by_group.index[dropped])}, so "
                "precision cannot show what they lost. Test the recall or the selection rate."
            )
        lost, rules = [], []
        for setting, part in experiments(self):
            (each,) = part.evidence
            lost.append(own := each.measured.copy())
            own[each.measured] = clearly_below_zero(each.estimates, margin=margin)
            names = [
                found.rule
                for found in each.slices or []
                if clearly_below_zero(found.estimates, tests=found.tests, margin=margin)[0]
            ]
            # Many small groups can all lose, with none of them clear by itself.
            if len(own) > 1 and not own.any() and part.overall["gain_high"] < -margin:
                names.append(EVERYBODY)
            rules += [(*setting.values(), name) if setting else name for name in names]
        return [*self.by_group.index[np.concatenate(lost)].tolist(), *rules]


def as_fraction(value: object, name: str) -> float:
    """Check a loss. Somebody who writes 1 or more means points."""
    if (number := as_number(value, name)) >= 1:
        raise InputError(f"`{name}` is a fraction below 1, such as 0.03 for three points.")
    return number


def experiments(result: Findings) -> Iterator[tuple[dict, Findings]]:
    """Yield the setting and the findings of each value of `by`, or else of the whole table."""
    if isinstance(result.overall, pd.Series):
        yield (
            {},
            Findings(result.by_group, result.overall, result.undetermined, (), result.evidence),
        )
        return
    names = result.overall.index.names
    levels = list(range(len(names)))
    # Experiments are stored one after another, in the order of `overall`.
    number = result.by_group.index.droplevel(-1).factorize()[0]
    reasons = result.undetermined.reindex(result.by_group.index)
    for position, (values, overall) in enumerate(result.overall.iterrows()):
        rows = number == position
        setting = dict(zip(names, values if len(names) > 1 else [values], strict=True))
        by_group, own = result.by_group[rows].droplevel(levels), reasons[rows].droplevel(levels)
        yield setting, Findings(by_group, overall, own.dropna(), (), (result.evidence[position],))
