"""What to tell a user, before training, about the examples that a model will get."""

from collections.abc import Iterator

import numpy as np

from fairssl.datasets import Dataset
from fairssl.datasets.dataset import implies_labels
from fairssl.datasets.splits import Split, draw_split, shortfalls, total
from fairssl.errors import shortened, shown
from fairssl.experiments.plan import Fit, reads_unlabeled_groups


def cautions(fit: Fit, dataset: Dataset) -> list[str]:
    """Refuse a budget that cannot be met, and list what may mislead in one that can."""
    split = draw_split(dataset, fit.n_labeled, fit.seed, fit.n_unlabeled, fit.shares)
    return [*on_shortfalls(fit, dataset, split), *on_balancing(fit, dataset, split)]


def on_shortfalls(fit: Fit, dataset: Dataset, split: Split) -> Iterator[str]:
    """Say which groups fall short of their share."""
    parts = [(fit.n_labeled, split.labeled, split.labeled, "labels")]
    if fit.n_unlabeled:
        parts += [(fit.n_unlabeled, split.unlabeled, np.concatenate(split), "unlabelled examples")]
    for budget, rows, taken, kind in parts:
        if short := shortfalls(dataset, budget, fit.shares, rows, taken):
            given = " and ".join(f"{shown(name)} gives {n:,}" for name, n in short.items())
            yield (
                f"Some groups are too small for their share of {total(budget):,} {kind}: "
                f"{shortened(given, 300)}. The others make up the total."
            )


def on_balancing(fit: Fit, dataset: Dataset, split: Split) -> Iterator[str]:
    """Say where balancing cannot work, and where it works by cheating."""
    for kind, balanced, rows in zip(("labelled", "unlabelled"), fit.balanced, split, strict=True):
        absent = np.flatnonzero(dataset.count_by_group(rows) == 0)
        if balanced and len(absent):
            names = shortened(", ".join(shown(dataset.group_names[each]) for each in absent), 300)
            yield (
                f"With {total(fit.n_labeled):,} labels, some groups have no {kind} example to "
                f"draw: {names}. Only the others are balanced."
            )
    if reads_unlabeled_groups(fit.description()) and implies_labels(dataset.groups, dataset.labels):
        cause = "`balanced`" if fit.settings.balanced else fit.treatment.name
        yield (
            f"{cause} is an oracle on {dataset.name}: it reads the groups of the "
            "unlabelled examples, and those give their labels away."
        )
