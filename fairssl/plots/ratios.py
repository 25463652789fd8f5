"""Benefit ratio against baseline accuracy: the paper's Figure 2."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fairssl.benefit.wording import title
from fairssl.plots.labels import name_points
from fairssl.plots.style import (
    GREY,
    MARKERS,
    PALETTE,
    as_percent,
    as_text,
    axes_or_new,
)

MOST_NAMES = 20
LONGEST_TITLE = 100  # characters; experiments often differ only in the middle of their titles
LONGEST_BAR = 0.75  # on each side of a point, that the axis makes space for


def ratio_against_baseline(by_group: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw one point per group. A point whose interval is unbounded is hollow.

    A column ``trend``, if there is one, is drawn as a line through each experiment.
    `BenefitRatio.plot` adds it.

    Parameters
    ----------
    by_group
        The `by_group` table of a `fairssl.benefit_ratio` result. Groups whose
        ratio is undefined are counted under the axis. Up to 20 points are named,
        and get their intervals.
    ax
        Where to draw.
    """
    ax = axes_or_new(ax)
    defined = by_group.dropna(subset="benefit_ratio")
    levels = by_group.index.names[:-1]
    settings = [defined.index.get_level_values(at).to_numpy() for at in range(len(levels))]
    experiments = defined.groupby(settings, observed=True) if levels else [((), defined)]

    ax.axhline(0, color=GREY, linewidth=0.8)
    for (values, rows), colour, marker in zip(experiments, cycle(PALETTE), cycle(MARKERS)):
        accuracy, ratio = rows["baseline"].to_numpy(), rows["benefit_ratio"].to_numpy()
        name = as_text(title(dict(zip(levels, values, strict=True))), LONGEST_TITLE)
        fill = ["white" if unbounded else colour for unbounded in np.isinf(rows["low"])]
        ax.scatter(accuracy, ratio, c=fill, edgecolors=colour, marker=marker, label=name, zorder=3)
        if len(defined) <= MOST_NAMES:
            draw_intervals(ax, rows[np.isfinite(rows["low"])], colour)
        if "trend" in rows and rows["trend"].notna().all():
            ends = rows.iloc[[accuracy.argmin(), accuracy.argmax()]]
            ax.plot(ends["baseline"], ends["trend"], "--", color=colour, linewidth=1, alpha=0.7)

    caption = "Baseline accuracy"  # its lines must fit under a panel of half a figure
    if undefined := len(by_group) - len(defined):
        caption += f"\n{undefined} of {len(by_group)} not shown: no room to improve"
    if np.isinf(defined["low"]).any():
        caption += "\nHollow: the ratio is undetermined"
    ax.set(xlabel=caption, ylabel="Benefit ratio")
    ax.xaxis.set_major_formatter(as_percent)
    ax.margins(0.1)
    if levels and len(defined):
        # Outside the axes, where its markers cannot be taken for points.
        ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    if 0 < len(defined) <= MOST_NAMES:
        points = defined[["baseline", "benefit_ratio"]].to_numpy()
        name_points(ax, points, defined.index.get_level_values(-1))
    return ax


def draw_intervals(ax: Axes, rows: pd.DataFrame, colour: str) -> None:
    """Draw a bar for each row. A long one runs off the plot, rather than squash the points."""
    ends = np.stack([rows[["baseline", end]].to_numpy() for end in ("low", "high")], axis=1)
    ax.add_collection(LineCollection(list(ends.copy()), colors=colour, alpha=0.3), autolim=False)
    ratios = rows[["benefit_ratio"]].to_numpy()
    ends[..., 1] = ends[..., 1].clip(ratios - LONGEST_BAR, ratios + LONGEST_BAR)
    ax.update_datalim(ends.reshape(-1, 2))
