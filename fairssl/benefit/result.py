"""What `benefit_ratio` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairssl.benefit import wording
from fairssl.benefit.trend import line_at
from fairssl.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 120  # that a notebook shows; printing shows all


@dataclass(frozen=True, eq=False, repr=False)
class BenefitRatio:
    """What `benefit_ratio` found. It prints as a table and a verdict.

    Attributes
    ----------
    by_group
        A DataFrame with a row for each group, or each value of `by` and group.
    overall
        A Series of figures for all groups together. With `by`, a DataFrame
        with a row for each experiment.
    undetermined
        A Series that gives the reason for each group whose ratio has no
        bounded interval.
    notes
        Sentences on what had to be assumed about the table.
    """

    by_group: pd.DataFrame
    overall: pd.Series | pd.DataFrame
    undetermined: pd.Series
    notes: tuple[str, ...]

    @property
    def equal_p_value(self) -> float | pd.Series:
        """The test of Equalized Benefit Ratio. With `by`, a Series with one for each experiment."""
        return self.overall["equal_p_value"]

    @property
    def verdict(self) -> str:
        """The findings in plain words. The wording can change between releases."""
        blocks = [
            [wording.title(setting), *wording.verdict(part)] for setting, part in experiments(self)
        ]
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each group's ratio against its baseline accuracy, and return the axes.

        The dashed line is the reported trend, unless that is undetermined. Without an
        ideal model or a proxy there are no ratios, so it plots the gains.
        """
        from fairssl import plots  # Matplotlib is slow to import

        if self.by_group["ideal"].isna().all():
            return plots.intervals_by_group(self.by_group, "gain", ax)
        lines = [line_at(part.by_group, part.overall["trend"]) for _, part in experiments(self)]
        return plots.ratio_against_baseline(self.by_group.assign(trend=np.concatenate(lines)), ax)

    def __str__(self) -> str:
        return as_text(self, None)

    def __repr__(self) -> str:
        return as_text(self, MOST_ROWS)

    def _repr_html_(self) -> str:
        pieces = []
        for setting, part in experiments(self):
            pieces += (
                [f"<p><strong>{escape(wording.title(setting))}</strong></p>"] if setting else []
            )
            pieces += [wording.readable(part).to_html(border=0, max_rows=MOST_ROWS)]
            pieces += [bullets(wording.verdict(part))]
        return for_notebook([*pieces, bullets(self.notes)])


def experiments(result: BenefitRatio) -> Iterator[tuple[dict, BenefitRatio]]:
    """Yield the setting and the result of each value of `by`, or else the whole result."""
    if isinstance(result.overall, pd.Series):
        yield {}, result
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
        yield setting, BenefitRatio(by_group, overall, own.dropna(), ())


def as_text(result: BenefitRatio, most_rows: int | None) -> str:
    """Lay a result out for a terminal."""
    blocks = []
    for setting, part in experiments(result):
        with pd.option_context("display.unicode.east_asian_width", True):
            table = wording.readable(part).to_string(max_rows=most_rows)
        lines = [line.rstrip() for line in table.splitlines()]
        blocks += [wording.title(setting), "\n".join(lines), wrapped(wording.verdict(part), "- ")]
    return "\n\n".join(filter(None, [*blocks, wrapped(result.notes, "Note: ")]))


def for_notebook(pieces: list[str]) -> str:
    """Join HTML. Notebooks would typeset whatever stands between two dollar signs."""
    page = "".join(pieces).replace("$", "<span>$</span>")
    return f'<div class="fairssl-result tex2jax_ignore mathjax_ignore">{page}</div>'


def wrapped(sentences: tuple[str, ...] | list[str], mark: str) -> str:
    """Write a list as text."""
    lines = (printable(mark + sentence) for sentence in sentences)
    return "\n".join(fill(line, 100, subsequent_indent="  ") for line in lines)


def bullets(sentences: tuple[str, ...] | list[str]) -> str:
    """Write a list as HTML."""
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""
