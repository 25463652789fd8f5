"""Watching a model train.

The monitor holds the hidden labels, to count wrong pseudo-labels. The loop
reports to it and gets nothing back.
"""

from collections import defaultdict

import numpy as np
import torch
from torch import nn

from fairssl.datasets import Dataset
from fairssl.errors import InputError
from fairssl.training.loop import Guesses, predict


class Monitor:
    """Collects a fit's history, after any from a checkpoint. Pass it to `train` as `observe`."""

    def __init__(
        self, dataset: Dataset, inputs: np.ndarray, unlabeled: np.ndarray, history: dict[str, list]
    ) -> None:
        self.dataset = dataset
        self.inputs = inputs  # of the validation part, as the network takes them
        self.unlabeled = unlabeled
        self.history: dict[str, list] = defaultdict(list, history)
        self.loss = np.inf  # on the validation part, at the last call
        self.chosen = 0  # which of its fit's trials it watched

    def __call__(self, step: int, model: nn.Module, guesses: list[Guesses]) -> None:
        """Count correct validation examples, and the pseudo-labels since the last call."""
        dataset, validation = self.dataset, self.dataset.validation
        probabilities = predict(model, self.inputs)
        if not np.isfinite(probabilities).all():
            raise InputError(f"Training diverged by step {step:,}. Lower the learning rate.")
        correct = probabilities.argmax(axis=1) == dataset.labels[validation]
        # Error alone is too coarse on a small validation part, so the Brier score has a say.
        truth = np.arange(probabilities.shape[1]) == dataset.labels[validation, None]
        self.loss = np.mean(~correct) + np.square(probabilities - truth).sum(axis=1).mean() / 2
        self.history["step"].append(step)
        self.note("correct", dataset.count_by_group(validation[correct]))
        if not guesses:
            return

        columns = zip(*guesses, strict=True)
        positions, classes, kept = (torch.cat(column).cpu().numpy() for column in columns)
        rows = self.unlabeled[positions]
        wrong = kept & (classes != dataset.labels[rows])
        self.note("seen", dataset.count_by_group(rows))
        for name, chosen in (("kept", kept), ("wrong", wrong)):
            self.note(name, dataset.count_by_group(rows[chosen]))
            by_class = np.bincount(classes[chosen], minlength=len(dataset.class_names))
            self.note(f"{name}_by_class", by_class)

    def note(self, name: str, counts: np.ndarray) -> None:
        """Add a row, as plain numbers that a checkpoint can hold."""
        self.history[name].append(counts.tolist())

    def arrays(self) -> dict[str, np.ndarray]:
        """The history so far, with one row per evaluation."""
        return {name: np.array(rows, dtype=np.uint32) for name, rows in self.history.items()}
