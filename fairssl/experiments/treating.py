"""From a fit's treatment to what the training loop takes: sampling weights, and a corrector."""

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split
from fairssl.experiments.plan import Fit
from fairssl.methods.corrections import Corrector


def balancing_weights(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Sampling weights that give each group among `rows` the same share."""
    return 1 / dataset.count_by_group(rows)[dataset.groups[rows]]


def weights_of(fit: Fit, dataset: Dataset, split: Split) -> list[np.ndarray | None]:
    """The sampling weights of the labelled and the unlabelled examples, where a fit has any."""
    treated = fit.treatment.balance_labeled, fit.treatment.balance_unlabeled
    return [
        balancing_weights(dataset, rows) if (fit.settings.balanced or asked) and len(rows) else None
        for rows, asked in zip(split, treated, strict=True)
    ]


def corrector_of(fit: Fit, dataset: Dataset, split: Split) -> Corrector | None:
    """What corrects a fit's pseudo-labels, if anything does."""
    if fit.treatment.rule is None:
        return None
    groups = dataset.known_groups() if fit.treatment.by_group else np.zeros_like(dataset.groups)
    prior = torch.tensor(prior_of(fit, dataset, split, groups), dtype=torch.float32)
    members = torch.tensor(groups[split.unlabeled]).long()
    return Corrector(fit.treatment.rule, fit.settings.correction, prior, members)


def prior_of(fit: Fit, dataset: Dataset, split: Split, groups: np.ndarray) -> np.ndarray:
    """The share that each class should have in each group, (groups, classes)."""
    classes = len(dataset.class_names)
    counts = np.zeros((groups.max() + 1, classes))
    if stated := fit.settings.correction.prior:
        counts[:] = [stated[str(name)] for name in dataset.class_names]
    else:
        # The labelled examples, counted as often as the batches draw them.
        weights = weights_of(fit, dataset, split)[0]
        cells = groups[split.labeled], dataset.labels[split.labeled]
        np.add.at(counts, cells, 1 if weights is None else weights / weights.mean())
        # A few imaginary examples with the overall mix stop a small group ruling a class out.
        overall = counts.sum(axis=0) + 1
        counts += classes * overall / overall.sum()
    return counts / counts.sum(axis=1, keepdims=True)
