"""The book's figures. Each function draws on `ax`, or on new axes, and returns them."""

from fairssl.plots.learning import (
    accuracy_by_group,
    history_by_group,
    image_grid,
    intervals_by_group,
    ratio_against_baseline,
)
from fairssl.plots.style import use_style
from fairssl.plots.tradeoffs import compatibility_table, feasible_regions, frontiers

__all__ = [
    "accuracy_by_group",
    "compatibility_table",
    "feasible_regions",
    "frontiers",
    "history_by_group",
    "image_grid",
    "intervals_by_group",
    "ratio_against_baseline",
    "use_style",
]
