"""Learning from labels alone: the baseline and the ideal model."""

from torch.nn import functional

from fairssl.methods.parts import mix
from fairssl.methods.step import Outcome, Step
from fairssl.settings import Supervised
from fairssl.training.augment import weak_and_strong


def supervised_loss(step: Step, settings: Supervised) -> Outcome:
    """Cross-entropy, with every augmentation that the SSL methods may use."""
    inputs = weak_and_strong(step.labeled, settings, step.random)
    mixed, targets = mix(inputs, step.targets, settings.mixup, step.random)
    return Outcome(functional.cross_entropy(step.model(mixed), targets))
