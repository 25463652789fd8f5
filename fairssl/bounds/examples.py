"""Small problems on which every term of the theory can be worked out.

A `Problem` has finitely many inputs, so each term is a plain sum. A `Group` is two Gaussian
classes in the plane, which lines through the origin classify. A line is named by the angle, in
radians, of the direction in which it predicts class 1, and the best has the angle 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from fairssl.bounds.theorems import label_noise
from fairssl.inputs.bounds import checked

LINES = np.radians(np.arange(-180, 180))  # the finite class: one line for each degree


@dataclass(frozen=True)
class Problem:
    """Where finitely many inputs fall, and how their true and noisy labels are distributed.

    Attributes
    ----------
    mass
        The chance of each input, (inputs,).
    labels, noisy_labels
        The chance of each class for each input, (inputs, classes).
    """

    mass: np.ndarray
    labels: np.ndarray
    noisy_labels: np.ndarray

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
        """The least risk of any classifier."""
        return float(self.risk(self.labels.argmax(axis=1)))

    @property
    def noisy_bayes_error(self) -> float:
        """The same, against the noisy labels."""
        return float(self.noisy_risk(self.noisy_labels.argmax(axis=1)))

    @property
    def total_variation(self) -> float:
        """The mean distance between the distributions of the true and the noisy label."""
        return float(self.mass @ checked(label_noise)(self.labels, self.noisy_labels)[0])

    @property
    def label_error(self) -> float:
        """The chance that the two labels differ."""
        return float(self.mass @ checked(label_noise)(self.labels, self.noisy_labels)[1])


def blend(labels: np.ndarray, pseudo_labels: np.ndarray, labeled_share: float) -> np.ndarray:
    """The noisy labels that a student sees: true for the labelled share, and guessed otherwise."""
    return labeled_share * labels + (1 - labeled_share) * pseudo_labels


def direction(angle: ArrayLike) -> np.ndarray:
    """Unit vectors, (..., 2)."""
    angle = np.asarray(angle)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def predict(angle: ArrayLike, inputs: np.ndarray) -> np.ndarray:
    """Whether each line gives each input class 1, (..., examples)."""
    return direction(angle) @ inputs.T > 0


@dataclass(frozen=True)
class Group:
    """Two equally likely classes, centred at (-separation, 0) and (+separation, 0).

    The standard deviation is 1 along the first axis, and `stretch` along the
    second, which says nothing about the class.
    """

    separation: float
    stretch: float = 2.0

    def sample(self, n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw inputs and their one-hot labels, both (n, 2)."""
        labels = random.integers(2, size=n)
        inputs = random.normal(size=(n, 2)) * [1, self.stretch]
        inputs[:, 0] += self.separation * (2 * labels - 1)
        return inputs, np.eye(2)[labels]

    def risk(self, angle: ArrayLike) -> np.ndarray:
        """The exact risk of each line."""
        angle = np.asarray(angle)
        spread = np.hypot(np.cos(angle), self.stretch * np.sin(angle))
        return ndtr(-self.separation * np.cos(angle) / spread)

    def soft_labels(self, angle: float, inputs: np.ndarray, temperature: float) -> np.ndarray:
        """A line's sharpened guesses. At angle 0 and temperature 1 they are the truth."""
        log_odds = 2 * self.separation * inputs @ direction(angle)
        second = expit(log_odds / temperature) if temperature else (log_odds > 0).astype(float)
        return np.stack([1 - second, second], axis=1)

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and their masses, over which a sum stands in for an integral.

        The points lie on rays halfway between whole degrees, so no member of
        `LINES` cuts a cell. Its terms are then good to about four decimals.
        """
        nodes, weights = np.polynomial.legendre.leggauss(32)
        rays = direction(LINES + np.radians(0.5))  # (rays, 2)
        # Each ray ends six standard deviations out, on whichever axis that comes first.
        reach = ([self.separation + 6, 6 * self.stretch] / np.abs(rays)).min(axis=1)
        radii = np.outer((nodes + 1) / 2, reach)  # (nodes, rays)
        areas = np.outer(weights, reach) * radii
        points = (radii[:, :, None] * rays).reshape(-1, 2)
        first, second = points.T
        across = sum(np.exp(-((first + sign * self.separation) ** 2) / 2) for sign in (-1, 1))
        mass = areas.ravel() * across * np.exp(-((second / self.stretch) ** 2) / 2)
        return points, mass / mass.sum()

    def problem(self, teacher: float, temperature: float, labeled_share: float = 0) -> Problem:
        """The true and the noisy labels that a teacher leaves, on the grid."""
        points, mass = self.grid
        labels = self.soft_labels(0, points, 1)
        pseudo_labels = self.soft_labels(teacher, points, temperature)
        return Problem(mass, labels, blend(labels, pseudo_labels, labeled_share))


def best_line(inputs: np.ndarray, targets: np.ndarray, random: np.random.Generator) -> float:
    """The member of `LINES` with the least training error. Ties are broken at random.

    `inputs` are points, and `targets` their soft labels, both (examples, 2).
    """
    # Predicting class 1 costs an example's belief in class 0, and the reverse.
    errors = targets[:, 1].sum() + predict(LINES, inputs) @ (targets[:, 0] - targets[:, 1])
    return random.choice(LINES[errors <= errors.min() + 1e-9])


def average_line(inputs: np.ndarray, targets: np.ndarray, random: object = None) -> float:
    """The line that faces the mean of class 1's inputs and of class 0's, reflected.

    It takes the arguments of `best_line`, but has no ties to break.
    """
    first, second = (targets[:, 1] - targets[:, 0]) @ inputs
    return np.arctan2(second, first)
