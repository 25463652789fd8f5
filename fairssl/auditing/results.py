"""What `benefit_ratio` and `audit` return: findings that print, plot and export themselves."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairssl.auditing.gate import judged
from fairssl.benefit.power import needs
from fairssl.errors import InputError
from fairssl.inputs.arguments import as_fraction
from fairssl.reports import layout
from fairssl.reports.findings import SLICE_COLUMNS, Fairness, Findings, experiments
from fairssl.reports.terms import title
from fairssl.reports.verdict import verdict
from fairssl.storage import write_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SMALLEST_LOSS = 0.0001  # that can be planned for


@dataclass(frozen=True, eq=False, repr=False)
class BenefitRatio(Findings):
    """What `benefit_ratio` found. It prints as a table and a verdict.

    Attributes
    ----------
    by_group
        A DataFrame with a row for each group, or each value of `by` and group. Where a
        model has no denominator for the metric, the group's figures are NaN. So is
        ``logit_ratio`` if an accuracy is 0 or 1.
    overall
        A Series of figures for all groups together. With `by`, a DataFrame
        with a row for each experiment. ``mean`` and ``std`` (the sample standard
        deviation) count each ratio that is not NaN once. Without test sizes, ``gain``
        is the mean of the groups' gains. Without ratios, ``worst_group`` has the lowest
        gain. ``clearly_behind`` is empty unless the ratios are clearly unequal. Each of
        ``class_losses`` has ``group``, ``label``, ``n``, ``baseline``, ``semi``,
        ``gain_low`` and ``gain_high``.
    undetermined
        A Series that gives the reason for each group whose ratio has no
        bounded interval. The ratio is NaN if there is no ideal model, no room or no
        defined metric. The ends are infinite if the room could be zero. They are NaN
        if the group is in only one of several seeds, or if a table of accuracies has
        neither test sizes nor seeds that differ.
    notes
        Sentences on what had to be assumed about the table.
    """

    @property
    def equal_p_value(self) -> float | pd.Series:
        """The test of Equalized Benefit Ratio. With `by`, a Series with one for each experiment."""
        return self.overall["equal_p_value"]

    @property
    def verdict(self) -> str:
        """The findings in plain words. The wording can change between releases."""
        blocks = [[title(setting), *verdict(part)] for setting, part in experiments(self)]
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each group's ratio against its baseline accuracy, and return the axes.

        The dashed line is the reported trend, unless that is undetermined. Without an
        ideal model or a proxy there are no ratios, so it plots the gains.
        """
        from fairssl.plots.report import ratios  # Matplotlib is slow to import

        return ratios(self, ax)

    def plan(self, detect: float = 0.03) -> pd.DataFrame:
        """Take this as a pilot, and return what `fairssl.plan` does."""
        if (detect := as_fraction(detect, "detect", zero=True)) < SMALLEST_LOSS:
            raise InputError(f"`detect` must be at least {SMALLEST_LOSS}, which is 0.01 points.")
        parts = []
        for each in self.evidence:
            parts.append(own := np.full((len(each.measured), 2), np.nan))
            own[each.measured] = needs(each.groups.estimates, detect).T
        table = pd.DataFrame(np.concatenate(parts), self.by_group.index, ["examples", "seeds"])
        return table if table.isna().any(axis=None) else table.astype(int)

    def lost_more_than(self, margin: float) -> list:
        """List who has clearly lost more than `margin`, such as 0.02 for two points.

        This is the test on which ``--fail-on-harm`` fails. A group is named as in `by_group`,
        whether it lost as a whole or within a true class, and a slice by its rule. A loss that
        is clear only over all groups is that of ``"everybody together"``. An empty list shows
        no loss, which is weaker than ruling one out: for that, see `Audit.gate`.
        """
        rows = judged(self, as_fraction(margin, "margin", zero=True))
        lost = dict.fromkeys(rows["key"][rows["lost"]])
        return list(dict.fromkeys([*(key for key in self.by_group.index if key in lost), *lost]))

    def to_markdown(self) -> str:
        """Return the table and the verdict in Markdown. With `by`, a row for each setting."""
        return layout.for_pull_request(self)

    def to_latex(self) -> str:
        """Return the table in LaTeX, for the package booktabs. With `by`, likewise."""
        return layout.for_paper(self)

    def __str__(self) -> str:
        return layout.for_terminal(self, None)

    def __repr__(self) -> str:
        return layout.for_terminal(self, layout.MOST_ROWS)

    def _repr_html_(self) -> str:
        return layout.for_display(self)


@dataclass(frozen=True, eq=False, repr=False)
class Audit(BenefitRatio):
    """A `BenefitRatio` with FACT added, which can be written as JSON or as a report.

    Attributes
    ----------
    source
        The file that was audited, or None for a DataFrame.
    reading_notes
        Those of the `notes` that are about how the file was saved, such as
        spellings that were merged. The command prints them to standard error.
    gate
        None without `fail_on_harm`. Its ``result`` is ``"passed"``, ``"failed"`` or
        ``"undecided"``, and its ``status`` 0, 3 or 4. It lists who ``lost``, who is
        ``undecided``, and for whom the ``margin`` itself is ``not_ruled_out``. An entry has a
        ``kind`` (``group``, ``class``, ``slice`` or ``everybody``), the ``key`` that
        `lost_more_than` gives, a ``name`` in words, and its ``gain`` in the runs that were
        given, from ``gain_low`` to ``gain_high``.
    """

    source: Path | None
    reading_notes: tuple[str, ...]

    @property
    def gaps(self) -> pd.DataFrame | None:
        """Each definition's gap before and after SSL, with intervals. None without FACT.

        If FACT is reported both ways round, the index ends with ``pos_label``, as in `frontiers`.
        """
        return stacked(self.fairness, [found.gaps for found in self.fairness])

    @property
    def frontiers(self) -> pd.DataFrame | None:
        """Each model's least error, by definition and tolerance. None without FACT."""
        levels = ["definition", "tolerance"]
        return stacked(self.fairness, [each.frontiers.set_index(levels) for each in self.fairness])

    @property
    def slices(self) -> pd.DataFrame | None:
        """What `find_harmed` returns, with any settings of `by` as the index. None without it."""
        if self.evidence[0].slices is None:
            return None
        tables = [slice_table(each.slices or []) for each in self.evidence]
        if isinstance(self.overall, pd.Series):
            return tables[0]
        return pd.concat(tables, keys=self.overall.index).droplevel(-1)

    def to_json(self) -> str:
        """Return what ``fairssl audit --json`` prints."""
        return layout.for_scripts(without_reading_notes(self))

    def to_html(self, path: str | os.PathLike | None = None) -> str:
        """Return a report that needs no other file, and write it to `path` if one is given.

        It has no scripts, makes no outside requests, and replaces no file but an earlier report.
        Its tables list every group, the worst first. Plots with a row for each group show the 40
        that gained least, and only the first 12 experiments have plots.
        """
        from fairssl.plots.report import overview, pictures  # Matplotlib is slow to import
        from fairssl.reports.page import brief_of, check_destination, render

        if path is not None:
            check_destination(Path(path).expanduser(), self.source)
        brief = brief_of(self)
        page = render(self, self.source, brief, overview(brief), pictures(self))
        if path is not None:
            write_whole(Path(path).expanduser(), page.encode(errors="replace"))
        return page


def without_reading_notes(result: Audit) -> Audit:
    """Keep the notes that do not depend on how the table was saved."""
    return replace(result, notes=tuple(n for n in result.notes if n not in result.reading_notes))


def slice_table(slices: list[dict[str, Any]]) -> pd.DataFrame:
    """List slices, with the same types even if there are none."""
    kinds = dict(zip(SLICE_COLUMNS, [str, int, float, float, float], strict=True))
    return pd.DataFrame(slices, columns=SLICE_COLUMNS).astype(kinds)


def stacked(fairness: tuple[Fairness, ...], tables: list[pd.DataFrame]) -> pd.DataFrame | None:
    """Join the experiments' tables, with their settings in the index."""
    if not fairness:
        return None
    if any(found.both_ways for found in fairness):
        tables = [
            table.assign(pos_label=found.positive).set_index("pos_label", append=True)
            for found, table in zip(fairness, tables, strict=True)
        ]
    if not fairness[0].setting:
        return pd.concat(tables)
    keys = [tuple(found.setting.values()) for found in fairness]
    return pd.concat(tables, keys=keys, names=list(fairness[0].setting))
