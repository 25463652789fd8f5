"""One look for every figure."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn
from matplotlib.axes import Axes

from fairssl.errors import shortened

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
PALETTE = [BLUE, VERMILION, GREEN, PURPLE, "#E69F00", "#56B4E9"]
MARKERS = "osD^vP"
INK, GREY, PALE = "#262626", "#6B6B6B", "#C4C4C4"
LONGEST_NAME = 32  # characters; a longer one would leave no space for the plot


def use_style() -> None:
    """Give all later Matplotlib figures the book's look."""
    seaborn.set_theme(
        style="ticks",
        palette=PALETTE,
        rc={
            "figure.figsize": (6.4, 4.0),
            "figure.dpi": 110,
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
    return min(1.3 + 0.28 * count, 40)


def name_rows(ax: Axes, index: pd.Index) -> None:
    """Name the rows 0, 1, 2 and so on of the vertical axis."""
    names = [", ".join(map(str, key)) for key in index] if index.nlevels > 1 else list(index)
    ax.set_yticks(range(len(names)), [as_text(name) for name in names])
    ax.set_ylim(-0.6, len(names) - 0.4)


def as_percent(fraction: float, _position: float) -> str:
    """Label a tick, with only the decimals that it needs."""
    return f"{round(100 * fraction, 6):zg}%"  # z writes a negative zero as 0


def as_text(name: object, length: int = LONGEST_NAME) -> str:
    """Stop Matplotlib reading a user's name as mathematics, or as a hidden label."""
    text = shortened(name, length).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
