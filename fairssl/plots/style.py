"""One look for every figure, and names beside points and lines that do not overlap."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from fairssl.errors import shortened

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
PALETTE = [BLUE, VERMILION, GREEN, PURPLE, "#E69F00", "#56B4E9"]
MARKERS = "osD^vP"
INK, GREY, PALE = "#262626", "#6B6B6B", "#C4C4C4"
LONGEST_NAME = 32  # characters; a longer one would leave no space for the plot

# Places to try, in order: an offset in points, and the alignment that goes with it.
PLACES = [
    ((6, 0), "left", "center"),
    ((-6, 0), "right", "center"),
    ((0, 6), "center", "bottom"),
    ((0, -6), "center", "top"),
    ((4, 4), "left", "bottom"),
    ((4, -4), "left", "top"),
    ((-4, 4), "right", "bottom"),
    ((-4, -4), "right", "top"),
]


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


def as_percent(fraction: float, position: float | None = None) -> str:
    """Label a tick with only the decimals that it needs, whatever its `position`."""
    return f"{round(100 * fraction, 6):zg}%"  # z writes a negative zero as 0


def as_text(name: object, length: int = LONGEST_NAME) -> str:
    """Stop Matplotlib reading a user's name as mathematics, or as a hidden label."""
    text = shortened(name, length).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def name_points(ax: Axes, points: np.ndarray, names: Sequence[object]) -> None:
    """Put each name on the side of its point where it covers least."""
    ax.figure.canvas.draw()  # settles the layout, so that sizes can be measured
    taken = [Bbox([pixel - 5, pixel + 5]) for pixel in ax.transData.transform(points)]
    for point, name in zip(points, names, strict=True):
        text = ax.annotate(as_text(name), point, (0, 0), textcoords="offset points", fontsize=9.5)
        text.set_color(INK)
        clashes = []
        for position, across, up in PLACES:
            text.set(position=position, ha=across, va=up)
            box = text.get_window_extent()
            clashes.append(box.count_overlaps(taken) + 4 - ax.bbox.count_contains(box.corners()))
        position, across, up = PLACES[int(np.argmin(clashes))]
        text.set(position=position, ha=across, va=up)
        taken.append(text.get_window_extent())


def name_line_ends(ax: Axes, right: float, ends: pd.Series, colours: Mapping[str, str]) -> None:
    """Name lines in the right margin, each name joined to where its line ends."""
    for name, height in zip(ends.index, spread(ends.to_numpy(), *ax.get_ylim()), strict=True):
        ax.annotate(
            as_text(name),
            (right, ends[name]),
            (1.05, height),
            textcoords=("axes fraction", "data"),
            arrowprops={"arrowstyle": "-", "color": PALE, "linewidth": 0.6, "relpos": (0, 0.5)},
            annotation_clip=False,
            color=colours.get(name, GREY),
            weight="bold" if name in colours else "normal",
            va="center",
            size=9.5,
        )


def spread(heights: np.ndarray, bottom: float, top: float) -> np.ndarray:
    """Move heights as little as possible, so that a line of text fits at each."""
    from sklearn.isotonic import isotonic_regression  # slow to import

    order = np.argsort(heights, kind="stable")
    steps = 0.05 * (top - bottom) * np.arange(len(heights))
    result = np.empty(len(heights))
    lowered = isotonic_regression(heights[order] - steps, y_min=bottom, y_max=top - steps[-1])
    result[order] = lowered + steps
    return result
