"""One look for every figure."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator

from fairssl.errors import shortened

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
PALETTE = [BLUE, VERMILION, GREEN, PURPLE, "#E69F00", "#56B4E9"]
MARKERS = "osD^vP"
INK, GREY, PALE = "#262626", "#6B6B6B", "#C4C4C4"
WIDTH = 5.0  # inches; on a phone, text in a wider figure would be too small to read
SMALL = 10  # points, for the names in a figure
LONGEST_NAME = 32  # characters; a longer one would leave no space for the plot


def use_style() -> None:
    """Give all later Matplotlib figures the book's look."""
    seaborn.set_theme(
        style="ticks",
        font="DejaVu Sans",  # it comes with Matplotlib, so a figure is the same everywhere
        palette=PALETTE,
        rc={
            "figure.figsize": (WIDTH, 3.2),
            "figure.dpi": 130,
            **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], SMALL + 0.5),
            **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], SMALL),
            **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.8),
            **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 3.5),
            **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 0),
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlelocation": "left",
            "legend.frameon": False,
        },
    )


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Use the caller's axes, or start a figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def height_of_rows(count: int) -> float:
    """The height in inches of a figure with a row for each group."""
    return min(1.1 + 0.23 * count, 40)


def name_rows(ax: Axes, index: pd.Index) -> None:
    """Name the rows 0, 1, 2 and so on of the vertical axis."""
    names = [", ".join(map(str, key)) for key in index] if index.nlevels > 1 else list(index)
    ax.set_yticks(range(len(names)), [as_text(name) for name in names])
    ax.set_ylim(-0.6, len(names) - 0.4)


def as_percent(fraction: float, position: float | None = None) -> str:
    """Label a tick with only the decimals that it needs, whatever its `position`."""
    return f"{round(100 * fraction, 6):zg}%"  # z writes a negative zero as 0


class WithinShares(AutoLocator):
    """Round ticks. Where the data are shares, none is put in the margin beyond 0% or 100%."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks = np.asarray(super().tick_values(vmin, vmax))
        assert self.axis
        low, high = np.sort(self.axis.get_data_interval()).round(6)
        return ticks[((ticks > -1e-9) | (low < 0)) & ((ticks < 1 + 1e-9) | (high > 1))]


def in_percent(axis: Axis) -> None:
    """Label an axis of shares."""
    axis.set_major_locator(WithinShares())
    axis.set_major_formatter(as_percent)


def compress(ax: Axes) -> Axes:
    """Shrink the vertical axis beyond ±1, so that a few wild ratios do not squash the rest."""
    ax.set_yscale("symlog", linthresh=1, linscale=2)
    ax.autoscale(axis="y")
    low, high = ax.get_ylim()
    ticks = [tick for tick in (-10, -3, -1, -0.5, 0, 0.5, 1, 3, 10) if low <= tick <= high]
    ax.set_yticks(ticks, [str(tick).replace("-", "−") for tick in ticks])
    return ax


def as_text(name: object, length: int = LONGEST_NAME) -> str:
    """Stop Matplotlib reading a user's name as mathematics, or as a hidden label."""
    text = shortened(name, length).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
