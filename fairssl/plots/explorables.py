"""Figures that compute in the page, with no kernel and nothing from another host.

Each has two scripts in `pages`: its arithmetic, which tests compare with the package's, and its
view. `drawing.js` and `explorables.css` serve them all.
"""

import html
import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fairssl.bounds.examples import Group
from fairssl.errors import InputError, shortened, shown
from fairssl.fact.confusion import class_totals
from fairssl.fact.definitions import DEFINITIONS, Names
from fairssl.fact.regions import Histogram
from fairssl.fact.solving import frontier
from fairssl.fact.tensor import Tensor, check_tensor, short_names
from fairssl.plots.sliders import HOLD, STEADY

TEACHERS = 200  # the angles over which a sum stands in for an integral
LONGEST_NAME = 20  # characters; two names share the width of a phone
BINS = 50  # of scores. A threshold lies between two of them
FRONTIER_POINTS = 100
WITH_FRONTIERS = ["DP", "EOp", "EOd"]
PARTS = ["DP", "EOp", "PE", "PP", "EFOR"]  # of independence, separation and sufficiency
# The least, the most and the step of each slider.
SLIDERS = {
    "separation": (0.5, 2.5, 0.1),
    "labels": (2, 40, 1),
    "round": (0, 10, 1),
    "baseRate": (0.05, 0.95, 0.01),
}


@dataclass(frozen=True, repr=False)
class Explorable:
    """What a notebook displays: the name of its scripts, what it shows, and their data."""

    name: str
    title: str
    data: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Explorable: {self.title}>"

    def _repr_html_(self) -> str:
        parts = ["drawing.js", f"{self.name}-arithmetic.js", f"{self.name}-view.js"]
        steady = json.dumps(f'{STEADY} oninput="{HOLD}"')
        script = "\n".join([f"const STEADY = {steady};", *map(source, parts)])
        # The data are in an attribute, so that no name of a user's is ever part of a script.
        data = html.escape(json.dumps(self.data, separators=(",", ":"), allow_nan=False))
        return (
            '<div class="fairssl-explorable tex2jax_ignore mathjax_ignore" role="group" '
            f'aria-label="{self.title}" data-explorable="{self.name}" data-given="{data}" '
            # These two keep reveal.js and JupyterLab from taking its drags and keys.
            'data-prevent-swipe data-lm-suppress-shortcuts="true">'
            f"<style>{source('explorables.css')}</style>"
            f'<p class="fx-fallback">{self.title}: this interactive figure needs JavaScript. '
            "In a notebook, run its cell.</p>"
            f'<script>(() => {{\n"use strict";\n{script}\nmount("{self.name}", build);\n}})();'
            "</script></div>"
        )


def source(name: str) -> str:
    """Read a file of `pages`."""
    return files("fairssl.plots").joinpath("pages", name).read_text(encoding="utf-8")


def explore_self_training(
    separations: Sequence[float] = (2.0, 1.0),
    n_labeled: Sequence[int] = (4, 4),
    rounds: int = 3,
    *,
    groups: Sequence[Hashable] = ("Group A", "Group B"),
) -> Explorable:
    """Let the reader self-train two groups, round by round.

    Each group is a `bounds.Group` with a model of its own, which `bounds.average_line` learns
    from endless hard pseudo-labels. Every figure is a mean over all draws of the labelled
    examples, so there is no seed. The arguments say where the sliders start.

    Parameters
    ----------
    separations
        How far each group's classes are from the best boundary, from 0.5 to 2.5 in tenths.
    n_labeled
        Each group's number of labels, from 2 to 40.
    rounds
        How many rounds have been run, from 0 to 10.
    groups
        The two groups' names.
    """
    data = {
        "groups": two_names(groups),
        "separations": two_positions(separations, "separations", "separation"),
        "labels": two_positions(n_labeled, "n_labeled", "labels"),
        "round": position(rounds, "rounds", "round"),
        "stretch": Group.stretch,
        "teachers": TEACHERS,
        "sliders": SLIDERS,
    }
    return Explorable("self-training", "Self-training on two groups", data)


def explore_thresholds(tensor: Tensor, definition: str = "EOd") -> Explorable:
    """Let the reader drag two groups' thresholds, and see the tensor, its gaps and a frontier.

    More than 50 distinct scores are put in 50 bins of equal width. The frontier is that of the
    binned scores, so it can lie a little below that of `tensor`.

    Parameters
    ----------
    tensor
        Two groups, from `fact.Tensor.from_scores`. The thresholds start as near as the bins
        allow to the tensor's own.
    definition
        Whose frontier is shown first: ``"DP"``, ``"EOp"`` or ``"EOd"``, or its long name.
    """
    check_tensor(tensor)
    if len(tensor.groups) != 2:
        raise InputError(f"`tensor` must have two groups, not {len(tensor.groups)}.")
    for group, totals in zip(tensor.groups, class_totals(tensor.counts), strict=True):
        if not totals.all():
            raise InputError(f"Group {shown(group)} needs both positives and negatives.")
    chosen, *others = short_names(definition)
    if others or chosen not in WITH_FRONTIERS:
        choices = ", ".join(WITH_FRONTIERS)
        raise InputError(f"`definition` must be one of {choices}, not {shown(definition)}.")

    edges = edges_of(tensor)
    histograms = [in_bins(histogram, edges) for histogram in tensor.histograms]
    binned = Tensor(tensor.groups, tensor.counts, tuple(histograms))
    data = {
        "groups": two_names(list(tensor.groups)),
        "edges": edges.tolist(),
        "positives": [each.positives[::-1].tolist() for each in histograms],
        "negatives": [each.negatives[::-1].tolist() for each in histograms],
        "cuts": list(map(nearest_cut, histograms, tensor.counts)),
        "definition": chosen,
        "frontiers": {name: frontier_points(binned, name) for name in WITH_FRONTIERS},
    }
    return Explorable("thresholds", "Two thresholds and a fairness frontier", data)


def explore_impossibility(
    base_rates: Sequence[float] = (0.3, 0.5),
    definitions: Names = "DP + EOd",
    *,
    groups: Sequence[Hashable] = ("Group A", "Group B"),
) -> Explorable:
    """Let the reader demand several definitions at once, and see which classifiers are left.

    The two groups are equally large, and any classifier is allowed, as in `fact.solve` with
    ``model_specific=False``. The arguments say how the controls start.

    Parameters
    ----------
    base_rates
        Each group's share of positives, from 0.05 to 0.95 in hundredths.
    definitions
        Any of DP, EOp, PE, PP and EFOR, or EOd and CA, which are two of those each.
        An empty list ticks none.
    groups
        The two groups' names.
    """
    rate_of = {DEFINITIONS[part].rates[0]: part for part in PARTS}
    ticked = set()
    for name in (
        [] if isinstance(definitions, list) and not definitions else short_names(definitions)
    ):
        if not all(rate in rate_of for rate in DEFINITIONS[name].rates):
            raise InputError(f"{name} has no box to tick. Use {', '.join(PARTS)}, EOd or CA.")
        ticked |= {rate_of[rate] for rate in DEFINITIONS[name].rates}
    data = {
        "groups": two_names(groups),
        "baseRates": two_positions(base_rates, "base_rates", "baseRate"),
        "ticked": sorted(ticked),
        "sliders": SLIDERS,
    }
    return Explorable("impossibility", "Which definitions can be had together", data)


def two(values: Any, name: str) -> list:
    """Check that there is a value for each of two groups."""
    is_list = pd.api.types.is_list_like(values, allow_sets=False) and not isinstance(values, dict)
    if not is_list or len(pair := list(values)) != 2:
        raise InputError(f"`{name}` must be a pair, one for each group, not {shown(values)}.")
    return pair


def two_names(groups: Any) -> list[str]:
    """Write two groups' names as short text."""
    names = [each if isinstance(each, tuple) else (each,) for each in two(groups, "groups")]
    return [shortened(", ".join(map(str, parts)), LONGEST_NAME) for parts in names]


def position(value: Any, name: str, slider: str) -> float:
    """Check that a slider can stand at a value. A browser would silently move it."""
    least, most, step = SLIDERS[slider]
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not least <= number <= most or abs(number / step - round(number / step)) > 1e-6:
        raise InputError(
            f"`{name}` must be from {least} to {most} in steps of {step}, not {shown(value)}."
        )
    return round(float(number), 2)


def two_positions(values: Any, name: str, slider: str) -> list[float]:
    """The same, for each of two groups."""
    return [position(value, name, slider) for value in two(values, name)]


def edges_of(tensor: Tensor) -> np.ndarray:
    """The lowest score of each bin."""
    scores = np.unique(np.concatenate([histogram.scores for histogram in tensor.histograms]))
    if len(scores) <= 2:
        raise InputError(
            "A threshold needs more than two distinct scores. Make the tensor with "
            "Tensor.from_scores."
        )
    if len(scores) <= BINS:
        return scores
    low, high = (0, 1) if scores[0] >= 0 and scores[-1] <= 1 else scores[[0, -1]]
    return low + (high - low) * (np.arange(BINS) / BINS)


def in_bins(histogram: Histogram, edges: np.ndarray) -> Histogram:
    """Round each score down to an edge, which changes no decision of a threshold at an edge."""
    bins = np.searchsorted(edges, histogram.scores, side="right") - 1
    classes = (np.bincount(bins, people, len(edges))[::-1] for people in histogram[1:])
    return Histogram(edges[::-1], *classes)


def nearest_cut(histogram: Histogram, counts: np.ndarray) -> int:
    """How many bins to reject, so as to reject about as many people as `counts` does."""
    rejected = np.r_[0, (histogram.positives + histogram.negatives)[::-1].cumsum()]
    return int(np.abs(rejected - counts[1::2].sum()).argmin())


def frontier_points(tensor: Tensor, definition: str) -> list[list[float]]:
    """Pairs of a gap and the best accuracy. Beyond the last, the frontier is flat."""
    widest = frontier(tensor, definition, 2)["tolerance"].max()
    tolerances = widest * np.linspace(0, 1, FRONTIER_POINTS) ** 2  # it bends most near 0
    table = frontier(tensor, definition, tolerances=tolerances.round(6).tolist())
    return table[["tolerance", "accuracy"]].round(6).to_numpy().tolist()
