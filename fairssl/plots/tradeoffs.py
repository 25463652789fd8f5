"""Figures of FACT: frontiers, the regions that groups can reach, and the price of each pair."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from fairssl.errors import InputError
from fairssl.fact.definitions import FPR, TPR
from fairssl.fact.solution import Solution
from fairssl.fact.tensor import Tensor, check_tensor
from fairssl.plots.style import (
    INK,
    MARKERS,
    PALE,
    PALETTE,
    SMALL,
    VERMILION,
    WIDTH,
    as_percent,
    as_text,
    axes_or_new,
    in_percent,
)

DASHES = ["-", "--", "-.", ":"]
LONGEST_ENTRY = 48  # characters, in the legend

MOST_NAMED = 12


def frontiers(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame],
    models: Mapping[str, ArrayLike] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the best accuracy against the unfairness that is allowed.

    A cross marks where a frontier halts, and a ring marks a solution that selects
    nobody in some group. As its authors draw it, epsilon gets a reversed log axis.

    Parameters
    ----------
    curves
        A table from `fact.frontier` or `fact.lafop_frontier`, or several by name.
    models
        For each kind of trained model, one (gap, accuracy) pair or a list of them.
    ax
        Where to draw.
    """
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    across = horizontal_column(named)
    ax = axes_or_new(ax, size=(WIDTH, 3.6))
    colours = cycle(PALETTE)
    marks: dict[str, dict[str, Any]] = {}  # that the legend must explain
    for (name, curve), dashes, colour in zip(named.items(), cycle(DASHES), colours):
        x, y = curve[across].to_numpy(), 1 - curve["error"].to_numpy()
        ax.plot(x, y, dashes, color=colour, linewidth=2, label=as_text(name, LONGEST_ENTRY))
        if "error_low" in curve:
            limits = 1 - curve["error_high"], 1 - curve["error_low"]
            ax.fill_between(x, *limits, color=colour, alpha=0.13, linewidth=0)
        if "halts_at" in curve and (halt := halting_row(x, y, curve["halts_at"].max())):
            ax.scatter(x[halt], y[halt], 70, colour, marker="X", zorder=4)
            marks["halts"] = {"marker": "X", "color": INK}
        if "selects_nobody" in curve and (empty := curve["selects_nobody"]).any():
            ax.scatter(x[empty], y[empty], 22, "white", edgecolors=colour, zorder=3)
            marks["selects nobody in a group"] = {"color": "white", "edgecolors": INK, "s": 22}

    for (name, pairs), marker in zip((models or {}).items(), cycle(MARKERS)):
        gaps, accuracies = as_pairs(name, pairs).T
        (points,) = ax.plot(gaps, accuracies, marker, label=as_text(name, LONGEST_ENTRY))
        points.set(color=next(colours), markersize=8, markeredgecolor=INK, zorder=5)
    for meaning, style in marks.items():
        ax.scatter([], [], label=meaning, **style)

    in_percent(ax.yaxis)
    ax.set_ylabel("Accuracy")
    if across == "epsilon":
        ax.set_xscale("log")
        ax.xaxis.set_inverted(True)
        ax.set_xlabel("Unfairness ε (fairer to the right)")
    else:
        ax.xaxis.set_major_formatter(lambda gap, _: as_percent(gap).removesuffix("%"))
        ax.set_xlabel("Largest gap, in percentage points")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize=SMALL, frameon=True)  # or its markers would pass for models
    return ax


def halting_row(x: np.ndarray, y: np.ndarray, halts_at: float) -> list[int]:
    """The first feasible row, if the curve was traced as far as its halt."""
    reached = halts_at > 0 and x.min() <= 1.001 * halts_at
    return np.flatnonzero(reached & ~np.isnan(y))[:1].tolist()


def horizontal_column(curves: Mapping[str, pd.DataFrame]) -> str:
    """Find what all the curves were traced against."""
    tables = list(curves.values()) if isinstance(curves, Mapping) else []
    for column in ("tolerance", "epsilon"):
        if tables and all(
            {column, "error"} <= set(getattr(each, "columns", [])) for each in tables
        ):
            return column
    raise InputError(
        "Give a table from fact.frontier or fact.lafop_frontier, or a dictionary of them by "
        "name. All must be of one kind: a tolerance and an epsilon cannot share an axis."
    )


def as_pairs(name: str, pairs: ArrayLike) -> np.ndarray:
    """Check one kind of model's points: (points, 2)."""
    try:
        points = np.array(pairs, dtype=float, ndmin=2)
        if points.shape[1:] == (2,):
            return points
    except (TypeError, ValueError):
        pass
    raise InputError(f"The model {name!r} needs a (gap, accuracy) pair, or a list of them.")


def feasible_regions(
    tensor: Tensor, solution: Solution | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each group's reachable (FPR, TPR) pairs, with a point for the model as it is.

    A class that a group lacks is drawn at the rate zero.

    Parameters
    ----------
    tensor
        From labels, the regions are parallelograms; from scores, ROC hulls.
    solution
        A result of `fact.solve`, whose rates are marked with stars.
    ax
        Where to draw.
    """
    check_tensor(tensor)
    if not isinstance(solution, Solution | None):
        raise InputError(
            f"`solution` must come from fact.solve, not be a {type(solution).__name__}."
        )
    best = solution and solution.tensor
    if best and not best.groups.equals(tensor.groups):
        raise InputError("The solution is for other groups than the tensor's.")
    ax = axes_or_new(ax, size=(4.2, 4.0))
    ax.plot([0, 1], [0, 1], color=PALE, linewidth=0.8)
    starts, ends = points(tensor), points(best or tensor)
    styles = zip(tensor.regions, cycle(PALETTE), cycle(MARKERS))
    for position, (region, colour, marker) in enumerate(styles):
        ax.fill(*region.outline[:, ::-1].T, facecolor=to_rgba(colour, 0.1), edgecolor=colour)
        name = as_text(tensor.groups[position]) if len(tensor.groups) <= MOST_NAMED else None
        ax.plot(*starts[position], marker, color=colour, label=name, zorder=3)
        if best:
            ax.plot(*np.c_[starts[position], ends[position]], ":", color=colour)
    if best:
        ax.plot(*ends.T, "*", color=INK, markersize=9, label="solution", zorder=4)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", fontsize=SMALL, frameon=True, edgecolor="white")
    return ax


def points(tensor: Tensor) -> np.ndarray:
    """Each group's (FPR, TPR)."""
    return np.nan_to_num(np.c_[FPR.of(tensor.counts), TPR.of(tensor.counts)])


def compatibility_table(errors: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Write each pair's least error, in percent, in a shaded table. A cross means infeasible.

    Parameters
    ----------
    errors
        A table from `fact.compatibility`.
    ax
        Where to draw.
    """
    if not isinstance(errors, pd.DataFrame) or not errors.index.equals(errors.columns):
        raise InputError("Give the square table that fact.compatibility returns.")
    count = len(errors)
    ax = axes_or_new(ax, size=(1.6 + 0.45 * count, 1.2 + 0.38 * count))
    values = np.where(np.tri(count, dtype=bool), 100 * errors.to_numpy(float), np.nan)
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    shades = (values - least) / max(most - least, 1)  # a range of rounding noise stays pale
    ax.imshow(shades, cmap="Blues", vmin=-0.1, vmax=1.1, aspect="auto")
    for row, column in np.transpose(np.tril_indices(count)).tolist():
        if np.isnan(value := values[row, column]):
            text, colour, size = "×", VERMILION, 15.0
        else:
            text, colour, size = (
                f"{value:.1f}",
                "white" if shades[row, column] > 0.6 else INK,
                SMALL,
            )
        ax.text(column, row, text, color=colour, size=size, ha="center", va="center")
    names = [as_text(name) for name in errors.index]
    ax.set_xticks(range(count), names, size=SMALL)
    ax.set_yticks(range(count), names, size=SMALL)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("Least error in percent; × is infeasible")
    return ax
