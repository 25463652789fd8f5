"""Each group's ratio or gain, with its interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairssl.errors import unknown_name
from fairssl.plots.style import BLUE, GREY, VERMILION, axes_or_new, height_of_rows, name_rows

# The columns of each quantity's interval, its scale and its name.
QUANTITIES = {
    "benefit_ratio": ("low", "high", 1, "Benefit ratio"),
    "gain": ("gain_low", "gain_high", 100, "Gain in percentage points"),
}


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
    if quantity not in QUANTITIES:
        raise unknown_name("quantity", quantity, QUANTITIES)
    lower, upper, scale, caption = QUANTITIES[quantity]
    ax = axes_or_new(ax, size=(6.4, height_of_rows(len(by_group))))
    rows = by_group.sort_values("baseline", kind="stable")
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
