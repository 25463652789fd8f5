"""What a method is given at each step, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn


@dataclass(frozen=True)
class Step:
    """All that a method can see. The unlabelled examples' labels are not here.

    Attributes
    ----------
    model
        The network being trained; it maps inputs to logits.
    labeled, targets
        Labelled inputs, and their one-hot labels of shape (labeled, classes).
    unlabeled
        Unlabelled inputs.
    random
        The stream for augmentation and mixing.
    progress
        The fraction of training that is done, from 0 to 1.
    adjust, threshold, shift
        Hooks for a correction, which change nothing by default. `adjust` maps the
        guessed probabilities to new ones, before any sharpening or masking.
        `threshold` gives the confidence that each guess must exceed. `shift` moves
        the logits that learn from the guesses.
    teacher
        A frozen model, for self-training.
    labeled_share
        The fraction of the whole training set that has labels.
    """

    model: nn.Module
    labeled: Tensor
    targets: Tensor
    unlabeled: Tensor
    random: np.random.Generator
    progress: float = 1.0
    adjust: Callable[[Tensor], Tensor] = lambda probabilities: probabilities
    threshold: Callable[[float, Tensor], Tensor | float] = lambda fixed, guesses: fixed
    shift: Callable[[Tensor], Tensor] = lambda logits: logits
    teacher: nn.Module | None = None
    labeled_share: float = 1.0


class Outcome(NamedTuple):
    """A step's loss, with the pseudo-labels that it used."""

    loss: Tensor
    pseudo_labels: Tensor | None = None  # (unlabeled, classes)
    kept: Tensor | None = None  # (unlabeled,) booleans; None means all
