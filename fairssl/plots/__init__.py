"""The book's figures. Each function draws on `ax`, or on new axes, and returns them."""

from fairssl.plots.accuracies import accuracy_by_group
from fairssl.plots.curves import history_by_group
from fairssl.plots.examples import image_grid
from fairssl.plots.intervals import intervals_by_group
from fairssl.plots.ratios import ratio_against_baseline
from fairssl.plots.style import use_style

__all__ = [
    "accuracy_by_group",
    "history_by_group",
    "image_grid",
    "intervals_by_group",
    "ratio_against_baseline",
    "use_style",
]
