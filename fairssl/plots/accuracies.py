"""The three accuracies of each group, side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairssl.errors import InputError
from fairssl.plots.style import (
    BLUE,
    GREY,
    INK,
    PALE,
    VERMILION,
    as_percent,
    axes_or_new,
    height_of_rows,
    name_rows,
)


def accuracy_by_group(by_group: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each group's road from baseline to ideal, and how far SSL moved it.

    Parameters
    ----------
    by_group
        The `by_group` table of a `fairssl.benefit_ratio` result, for one
        experiment. The group with the best baseline goes on top.
    ax
        Where to draw.
    """
    if by_group.index.nlevels > 1:
        raise InputError("This plot shows one experiment. Select it with by_group.loc[...].")
    ax = axes_or_new(ax, size=(6.4, height_of_rows(len(by_group))))
    rows = by_group.sort_values("baseline", kind="stable")
    baseline, semi, ideal = (rows[model].to_numpy() for model in ("baseline", "semi", "ideal"))
    heights = np.arange(len(rows))

    ax.hlines(heights, baseline, ideal, color=PALE, linewidth=1.5, zorder=1)
    ax.scatter(baseline, heights, facecolor="white", edgecolor=GREY, label="baseline", zorder=3)
    moves = [
        (rows["gain"].to_numpy() >= 0, BLUE, ">", "SSL, gain"),
        (rows["gain"].to_numpy() < 0, VERMILION, "<", "SSL, loss"),
    ]
    for moved, colour, marker, name in moves:
        if moved.any():
            ax.hlines(heights[moved], baseline[moved], semi[moved], color=colour, linewidth=3)
            ax.scatter(semi[moved], heights[moved], 70, colour, marker=marker, label=name, zorder=4)
    if not np.isnan(ideal).all():
        ax.scatter(ideal, heights, 110, INK, marker="|", linewidth=2, label="ideal", zorder=5)

    name_rows(ax, rows.index)
    ax.set_xlabel("Accuracy")
    ax.xaxis.set_major_formatter(as_percent)
    ax.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 1), handletextpad=0, columnspacing=1)
    return ax
