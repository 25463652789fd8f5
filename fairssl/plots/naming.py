"""Names beside points and lines, placed so that they do not overlap."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from fairssl.plots.style import GREY, INK, PALE, SMALL, as_text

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


def place(text: Annotation, anchors: np.ndarray, cost: Callable[[Bbox], float]) -> Bbox:
    """Move a name to the anchor and the side where its box costs least, and return that box."""

    def box_at(choice: tuple) -> Bbox:
        text.xy, (position, across, up) = choice
        text.set(position=position, ha=across, va=up)
        return text.get_window_extent()

    return box_at(min(product(anchors, PLACES), key=lambda choice: cost(box_at(choice))))


def clashes(box: Bbox, ax: Axes, taken: list[Bbox]) -> int:
    """How many boxes it covers, and how many of its corners are outside the axes."""
    return box.count_overlaps(taken) + 4 - ax.bbox.count_contains(box.corners())


def name_points(ax: Axes, points: np.ndarray, names: Sequence[object]) -> None:
    """Put each name on the side of its point where it covers least, and no line runs through it."""
    ax.figure.canvas.draw()  # settles the layout, so that sizes can be measured
    taken = [Bbox([pixel - 5, pixel + 5]) for pixel in ax.transData.transform(points)]
    lines = np.vstack([np.empty((0, 2)), *(trace_of(line, ax.bbox) for line in ax.lines)])

    def cost(box: Bbox) -> int:
        return 1000 * clashes(box, ax, taken) + box.padded(1).count_contains(lines)

    # Among crowded intervals there may be no free side, so a name also hides what is behind it.
    backing = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 0.3}
    for point, name in zip(points, names, strict=True):
        text = ax.annotate(as_text(name), point, (0, 0), textcoords="offset points", size=SMALL)
        text.set(color=INK, bbox=backing, zorder=2.5)
        taken.append(place(text, np.array([point]), cost))


def name_lines(ax: Axes) -> None:
    """In place of a legend, write each labelled line's name beside it, where it covers least."""
    if legend := ax.get_legend():
        legend.remove()
    ax.figure.canvas.draw()
    traces = {line: trace_of(line, ax.bbox) for line in ax.lines}
    taken = [text.get_window_extent() for text in ax.texts]

    def cost(own: np.ndarray, others: np.ndarray, box: Bbox) -> int:
        crossed = box.count_contains(own) + box.count_contains(others)
        near = box.padded(20).count_contains(others)  # a reader could not tell which is meant
        return 1000 * clashes(box, ax, taken) + 20 * crossed + near

    for line, own in traces.items():
        if str(line.get_label()).startswith("_") or not len(own):
            continue
        others = np.vstack([own[:0], *(traces[each] for each in traces if each is not line)])
        text = ax.annotate(str(line.get_label()), (0, 0), (0, 0), textcoords="offset points")
        text.set(color=line.get_color(), size=SMALL, in_layout=False)
        anchors = ax.transData.inverted().transform(own[:: -max(len(own) // 15, 1)])
        taken.append(place(text, anchors, partial(cost, own, others)).padded(2))


def trace_of(line: Line2D, within: Bbox) -> np.ndarray:
    """Pixels along a line, or those of its markers if they are not joined: (points, 2)."""
    pixels = line.get_transform().transform(line.get_xydata())
    pixels = pixels[np.isfinite(pixels).all(axis=1)]
    if line.get_linestyle() == "None":
        pixels = pixels.repeat(15, axis=0)  # a marker is as much in the way as a stretch of line
    elif len(pixels) > 1:
        along = np.r_[0, np.hypot(*np.diff(pixels, axis=0).T).cumsum()]
        evenly = np.linspace(0, along[-1], 150)
        pixels = np.column_stack([np.interp(evenly, along, each) for each in pixels.T])
    return pixels[((pixels >= within.min) & (pixels <= within.max)).all(axis=1)]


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
            size=SMALL,
        )


def spread(heights: np.ndarray, bottom: float, top: float) -> np.ndarray:
    """Move heights as little as possible, so that a line of text fits at each."""
    from sklearn.isotonic import isotonic_regression  # slow to import

    order = np.argsort(heights, kind="stable")
    steps = 0.065 * (top - bottom) * np.arange(len(heights))
    result = np.empty(len(heights))
    lowered = isotonic_regression(heights[order] - steps, y_min=bottom, y_max=top - steps[-1])
    result[order] = lowered + steps
    return result
