"""Corrections that keep the classes a model favours from crowding out the others.

All start from one measurement. A class's *excess* is its share of the model's
recent guesses, divided by the share that it should have: its prior.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.settings import Correction


def align(guesses: Tensor, excess: Tensor, strength: float) -> Tensor:
    """Distribution alignment (Berthelot et al., 2019): divide each guess by the excess."""
    return (guesses.log() - strength * excess.log()).softmax(dim=1)


def class_thresholds(confidence: Tensor, excess: Tensor) -> Tensor:
    """FreeMatch (Wang et al., 2023): only the most favoured class must beat the mean confidence."""
    return confidence * excess / excess.max()


class Corrector(nn.Module):
    """Follows a model's guesses, and corrects them by one rule.

    It is a module so that its running sums move to the device, and into checkpoints.

    Parameters
    ----------
    rule
        ``"align"``, ``"thresholds"`` or ``"debias"``.
    prior
        The share that each class should have in each group, (groups, classes).
    groups
        The group of each unlabelled example. Only ``"align"`` takes more than one.
    """

    prior: Tensor
    groups: Tensor
    guessed: Tensor  # a decaying sum of the raw guesses, (groups, classes)
    confidence: Tensor  # the same, of each guess's largest probability

    def __init__(self, rule: str, settings: Correction, prior: Tensor, groups: Tensor) -> None:
        super().__init__()
        self.rule, self.settings = rule, settings
        self.register_buffer("prior", prior, persistent=False)
        self.register_buffer("groups", groups, persistent=False)
        self.register_buffer("guessed", torch.zeros_like(prior))
        self.register_buffer("confidence", torch.zeros(()))

    def hooks(self, positions: Tensor) -> dict[str, Callable]:
        """The hooks of the `Step` whose unlabelled examples are at `positions`."""
        adjust = partial(self.adjust, self.groups[positions])
        return {"adjust": adjust, "threshold": self.threshold, "shift": self.shift}

    def excess(self) -> Tensor:
        """How many times its prior share each class has had of late, (groups, classes)."""
        # One imaginary guess equal to the prior keeps a rare group's excess near 1, and finite.
        guessed = self.guessed + self.prior
        return guessed / guessed.sum(dim=1, keepdim=True) / self.prior

    def adjust(self, groups: Tensor, guesses: Tensor) -> Tensor:
        """Count a batch of guesses, and return them corrected."""
        decay = self.settings.decay
        members = functional.one_hot(groups, len(self.prior)).to(guesses.dtype)
        self.guessed = decay * self.guessed + members.T @ guesses
        self.confidence = decay * self.confidence + guesses.amax(dim=1).sum()
        if self.rule == "thresholds":
            return guesses
        strength = self.settings.debiasing if self.rule == "debias" else self.settings.alignment
        return align(guesses, self.excess()[groups], strength)

    def threshold(self, fixed: float, guesses: Tensor) -> Tensor | float:
        """The confidence that each guess must exceed."""
        if self.rule != "thresholds":
            return fixed
        mean_confidence = self.confidence / self.guessed.sum()
        return class_thresholds(mean_confidence, self.excess()[0])[guesses.argmax(dim=1)]

    def shift(self, logits: Tensor) -> Tensor:
        """DebiasPL (Wang et al., 2022): a neglected class must win by a wider margin."""
        if self.rule != "debias":
            return logits
        return logits + self.settings.debiasing * self.excess()[0].log()
