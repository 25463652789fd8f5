"""From a fit's treatment to what the training loop takes: sampling weights, and a corrector."""

import numpy as np
import torch
from torch import nn

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split
from fairssl.experiments.hidden_groups import (
    CLUSTERS_PER_CLASS,
    features_and_guesses,
    find_clusters,
)
from fairssl.experiments.plan import Fit
from fairssl.methods.corrections import Corrector
from fairssl.training.loop import TrainingData


def balancing_weights(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Sampling weights that give each group among `rows` the same share."""
    return 1 / dataset.count_by_group(rows)[dataset.groups[rows]]


def weights_of(fit: Fit, dataset: Dataset, split: Split) -> list[np.ndarray | None]:
    """The sampling weights of the labelled and the unlabelled examples, where a fit has any."""
    return [
        balancing_weights(dataset, rows) if balanced and len(rows) else None
        for rows, balanced in zip(split, fit.balanced, strict=True)
    ]


def corrector_of(fit: Fit, dataset: Dataset, split: Split) -> Corrector | None:
    """What corrects a fit's pseudo-labels by class or by known group, if anything does."""
    if fit.treatment.rule is None:
        return None
    groups = dataset.known_groups() if fit.treatment.by_group else np.zeros_like(dataset.groups)
    prior = torch.tensor(prior_of(fit, dataset, split, groups), dtype=torch.float32)
    members = torch.tensor(groups[split.unlabeled]).long()
    return Corrector(fit.treatment.rule, fit.correction, prior, members)


def prior_of(fit: Fit, dataset: Dataset, split: Split, groups: np.ndarray) -> np.ndarray:
    """The share that each class should have in each group, (groups, classes)."""
    classes = len(dataset.class_names)
    counts = np.zeros((groups.max() + 1, classes))
    if stated := fit.correction.prior:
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


def cluster_corrector(fit: Fit, data: TrainingData, baseline: nn.Module) -> Corrector:
    """Aligns within clusters of the baseline's features, each to the baseline's mean guess there.

    Most clusters have too few labels to give a prior, and the overall mix would
    be far from that of a cluster, whose members look alike.
    """
    settings = fit.correction
    features, guesses = features_and_guesses(baseline, data.unlabeled)
    count = settings.clusters or CLUSTERS_PER_CLASS * data.classes
    clusters = find_clusters(features, count, fit.seed)
    # One imaginary guess, spread evenly, keeps every class possible.
    guessed = np.full((clusters.max() + 1, data.classes), 1 / data.classes)
    np.add.at(guessed, clusters, guesses)
    prior = torch.tensor(guessed / guessed.sum(axis=1, keepdims=True), dtype=torch.float32)
    return Corrector("align", settings, prior, torch.tensor(clusters).long())
