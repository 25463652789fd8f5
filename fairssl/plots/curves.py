"""What happened to each group during training: the paper's Figure 1."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from fairssl.benefit.columns import check_frame, check_table
from fairssl.errors import InputError, unknown_name
from fairssl.plots.labels import name_line_ends
from fairssl.plots.style import MARKERS, PALE, PALETTE, as_percent, axes_or_new
from fairssl.tables.columns import encode

KEYS = ["model", "step", "group"]
QUANTITIES = {
    "accuracy": "Validation accuracy",
    "kept_share": "Share of pseudo-labels kept",
    "error": "Error of kept pseudo-labels",
}
MOST_NAMES = 12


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
    if quantity not in QUANTITIES:
        raise unknown_name("quantity", quantity, QUANTITIES)
    check_frame(history)
    check_table(history, KEYS, by=[])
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
    ax.set(xlabel="Training step", ylabel=QUANTITIES[quantity], xlim=(0, curves.index[-1]))
    ax.yaxis.set_major_formatter(as_percent)

    named = ends if len(ends) <= MOST_NAMES else ends[list(looks)]
    if len(named):
        colours = {group: colour for group, (colour, _) in looks.items()}
        name_line_ends(ax, curves.index[-1], named, colours)
    return ax
