"""Problems with finitely many inputs, on which every term of the theory is a plain sum."""

from dataclasses import dataclass

import numpy as np

from fairssl.bounds.published import label_noise


@dataclass(frozen=True)
class Problem:
    """Where the inputs fall, and how their true and noisy labels are distributed."""

    mass: np.ndarray  # (inputs,), summing to 1
    labels: np.ndarray  # (inputs, classes)
    noisy_labels: np.ndarray  # (inputs, classes)

    def risk(self, predictions: np.ndarray) -> np.ndarray:
        """The chance of missing the true label. `predictions` is (..., inputs)."""
        return self.chance_of_missing(self.labels, predictions)

    def noisy_risk(self, predictions: np.ndarray) -> np.ndarray:
        """The chance of missing the noisy label."""
        return self.chance_of_missing(self.noisy_labels, predictions)

    def chance_of_missing(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        chosen = labels[np.arange(len(labels)), np.asarray(predictions, dtype=int)]
        return (1 - chosen) @ self.mass

    @property
    def bayes_error(self) -> float:
        return float(self.risk(self.labels.argmax(axis=1)))

    @property
    def noisy_bayes_error(self) -> float:
        return float(self.noisy_risk(self.noisy_labels.argmax(axis=1)))

    @property
    def total_variation(self) -> float:
        return float(self.mass @ label_noise(self.labels, self.noisy_labels)[0])

    @property
    def label_error(self) -> float:
        return float(self.mass @ label_noise(self.labels, self.noisy_labels)[1])


def blend(labels: np.ndarray, pseudo_labels: np.ndarray, labeled_share: float) -> np.ndarray:
    """The noisy labels that a student sees: true for the labelled share, and guessed otherwise."""
    return labeled_share * labels + (1 - labeled_share) * pseudo_labels
