"""Figures of semi-supervised learning: each group's gain, its training curve, and the inputs."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from fairssl.errors import InputError, unknown_name
from fairssl.inputs.columns import SETTING_COLUMNS, check_columns, check_frame, encode
from fairssl.plots.naming import name_line_ends, name_points
from fairssl.plots.style import (
    BLUE,
    GREY,
    INK,
    MARKERS,
    PALE,
    PALETTE,
    VERMILION,
    WIDTH,
    as_text,
    axes_or_new,
    height_of_rows,
    in_percent,
    name_rows,
)
from fairssl.reports.terms import Terms, capital, title

# The columns of each quantity's interval, its scale and its name.
INTERVALS = {
    "benefit_ratio": ("low", "high", 1, "Benefit ratio"),
    "gain": ("gain_low", "gain_high", 100, "Gain in percentage points"),
}

ASSUMED = " (assumed ideal)"

MOST_NAMED_POINTS = 20
LONGEST_TITLE = 100  # characters; experiments often differ only in the middle of their titles
LONGEST_BAR = 0.75  # on each side of a point, that the axis makes space for

KEYS = ["model", "step", "group"]
CURVES = {
    "accuracy": "Validation accuracy",
    "kept_share": "Share of pseudo-labels kept",
    "error": "Error of kept pseudo-labels",
}
MOST_NAMED_LINES = 12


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
    ax = axes_or_new(ax, size=(WIDTH, height_of_rows(len(by_group))))
    terms = Terms.of(by_group)
    rows, names = worst_first(by_group), terms.models
    baseline, semi, ideal = (rows[model].to_numpy() for model in ("baseline", "semi", "ideal"))
    heights = np.arange(len(rows))

    ax.hlines(heights, baseline, ideal, color=PALE, linewidth=1.5, zorder=1)
    ax.scatter(
        baseline, heights, facecolor="white", edgecolor=GREY, label=names["baseline"], zorder=3
    )
    better, worse = "<>" if terms.lower_is_better else "><"
    change = "SSL" if terms.ssl else "new"
    moves = [
        (rows["gain"].to_numpy() >= 0, BLUE, better, f"{change}, gain"),
        (rows["gain"].to_numpy() < 0, VERMILION, worse, f"{change}, loss"),
    ]
    for moved, colour, marker, name in moves:
        if moved.any():
            ax.hlines(heights[moved], baseline[moved], semi[moved], color=colour, linewidth=3)
            ax.scatter(semi[moved], heights[moved], 70, colour, marker=marker, label=name, zorder=4)
    if not np.isnan(ideal).all():
        look: dict[str, Any] = (
            {"marker": "$?$", "linewidth": 0} if terms.assumed else {"marker": "|", "linewidth": 2}
        )
        ax.scatter(ideal, heights, 110, INK, label=names["ideal"], zorder=5, **look)

    name_rows(ax, rows.index)
    ax.set_xlabel(capital(terms.metric))
    in_percent(ax.xaxis)
    tight: dict[str, Any] = {"handletextpad": 0, "columnspacing": 0.5, "borderaxespad": 0}
    ax.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 1), **tight)
    return ax


def worst_first(by_group: pd.DataFrame) -> pd.DataFrame:
    """Sort the groups by how well the baseline serves them."""
    rising = not Terms.of(by_group).lower_is_better
    return by_group.sort_values("baseline", ascending=rising, kind="stable")


def intervals_by_group(
    by_group: pd.DataFrame, quantity: str = "benefit_ratio", ax: Axes | None = None
) -> Axes:
    """Draw a point and its 95% interval for each group. The best baseline goes on top.

    Parameters
    ----------
    by_group
        The `by_group` table of a `fairssl.benefit_ratio` result.
    quantity
        ``"benefit_ratio"`` or ``"gain"``. An undefined or unbounded ratio is
        written out as undetermined.
    ax
        Where to draw.
    """
    if quantity not in INTERVALS:
        raise unknown_name("quantity", quantity, INTERVALS)
    lower, upper, scale, caption = INTERVALS[quantity]
    caption += ASSUMED * (quantity == "benefit_ratio" and Terms.of(by_group).assumed)
    ax = axes_or_new(ax, size=(WIDTH, height_of_rows(len(by_group))))
    rows = worst_first(by_group)
    value, low, high = scale * rows[[quantity, lower, upper]].to_numpy(float).T
    heights = np.arange(len(rows))

    drawn, bounded = ~np.isnan(value) & ~np.isinf(low), np.isfinite(low)
    colours = np.where(value < 0, VERMILION, BLUE)
    ax.scatter(value[drawn], heights[drawn], color=list(colours[drawn]), zorder=3)
    ax.hlines(heights[bounded], low[bounded], high[bounded], list(colours[bounded]), linewidth=1.8)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    for height in heights[~drawn]:
        across = ax.get_yaxis_transform()
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        ax.text(0.02, height, "undetermined", transform=across, va="center", c=GREY, bbox=backing)

    name_rows(ax, rows.index)
    ax.set_xlabel(caption + (", with 95% interval" if bounded.any() else ""))
    return ax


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
        if len(defined) <= MOST_NAMED_POINTS:
            draw_intervals(ax, rows[np.isfinite(rows["low"])], colour)
        if "trend" in rows and len(rows) and rows["trend"].notna().all():
            ends = rows.iloc[[accuracy.argmin(), accuracy.argmax()]]
            ax.plot(ends["baseline"], ends["trend"], "--", color=colour, linewidth=1, alpha=0.7)

    terms = Terms.of(by_group)
    # Its lines must fit under a panel of half a figure.
    caption = capital(f"{terms.models['baseline']} {terms.metric}")
    if undefined := len(by_group) - len(defined):
        caption += f"\n{undefined} of {len(by_group)} not shown: no room to improve"
    if np.isinf(defined["low"]).any():
        caption += "\nHollow: the ratio is undetermined"
    ax.set(xlabel=caption, ylabel="Benefit ratio" + ASSUMED * terms.assumed)
    in_percent(ax.xaxis)
    ax.margins(0.1)
    if levels and len(defined):
        # Outside the axes, where its markers cannot be taken for points.
        ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    if 0 < len(defined) <= MOST_NAMED_POINTS:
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


def history_by_group(
    history: pd.DataFrame,
    quantity: str = "accuracy",
    *,
    highlight: Sequence[str] | None = None,
    model: str = "semi",
    ax: Axes | None = None,
) -> Axes:
    """Draw one line per group, averaged over seeds.

    Parameters
    ----------
    history
        The ``"history"`` part of a record, for one experiment.
    quantity
        ``"accuracy"``, ``"kept_share"`` or ``"error"``.
    highlight
        The groups to colour. By default all of them if there are at most six,
        and otherwise the two that end highest and lowest.
    model
        ``"baseline"``, ``"semi"`` or ``"ideal"``.
    ax
        Where to draw.
    """
    if quantity not in CURVES:
        raise unknown_name("quantity", quantity, CURVES)
    check_frame(history)
    check_columns(list(history), KEYS)
    if mixed := [
        name for name in SETTING_COLUMNS if name in history and history[name].nunique() > 1
    ]:
        raise InputError(f"The table mixes several values of {' and '.join(mixed)}. Select one.")
    for column in KEYS:
        encode(history, column)  # refuses empty cells, which the pivot would drop silently
    rows = history[history["model"] == model]
    if rows.empty:
        raise unknown_name("model", model, history["model"].unique())
    curves = rows.pivot_table(quantity, index="step", columns="group")
    if curves.empty:
        raise InputError(f"The {model} model has no {quantity}: it used no pseudo-labels.")
    ends = curves.ffill().iloc[-1]
    if highlight is None:
        highlight = (
            list(ends.index) if len(ends) <= len(PALETTE) else [ends.idxmax(), ends.idxmin()]
        )
    for group in highlight:
        if group not in curves:
            raise unknown_name("group", group, curves.columns)

    ax = axes_or_new(ax)
    looks = dict(zip(highlight, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    for group, curve in curves.items():
        if group in looks:
            ax.plot(
                curve,
                color=looks[group][0],
                marker=looks[group][1],
                markersize=4,
                zorder=3,
                clip_on=False,
            )
        else:
            ax.plot(curve, color=PALE, linewidth=1)
    ax.set(xlabel="Training step", ylabel=CURVES[quantity], xlim=(0, curves.index[-1]))
    in_percent(ax.yaxis)

    named = ends if len(ends) <= MOST_NAMED_LINES else ends[list(looks)]
    if len(named):
        colours = {group: colour for group, (colour, _) in looks.items()}
        name_line_ends(ax, curves.index[-1], named, colours)
    return ax


def image_grid(rows: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """Show batches of images, one named row each.

    Parameters
    ----------
    rows
        Equally shaped batches, (batch, channels, height, width), with values
        from 0 to 1. Grey images are drawn as ink on paper.
    ax
        Where to draw.
    """
    batches = np.stack([np.asarray(batch) for batch in rows.values()]).clip(0, 1)
    if batches.shape[2] == 1:
        batches = 1 - np.repeat(0.08 + 0.92 * batches, 3, axis=2)
    framed = np.pad(batches, [(0, 0)] * 3 + [(0, 1)] * 2, constant_values=1)
    down, across, _, height, width = framed.shape
    sheet = framed.transpose(0, 3, 1, 4, 2).reshape(down * height, across * width, 3)

    ax = axes_or_new(ax, size=(WIDTH, 0.2 + 4.3 * down / across))
    ax.imshow(sheet, interpolation="nearest")
    ax.set_yticks((np.arange(down) + 0.5) * height - 1, [as_text(name) for name in rows])
    ax.set_xticks([])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
