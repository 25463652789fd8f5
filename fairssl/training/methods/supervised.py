"""Learning from labels alone: the baseline and the ideal model."""

from torch.nn import functional

from fairssl.settings import Fraction, NonNegative, Training, View
from fairssl.training.step import Method, Outcome, Step


class Supervised(Training):
    """Settings of the baseline and of the ideal model.

    Attributes
    ----------
    strong, strong_share
        The harsh augmentation, and the share of each batch that gets it.
    mixup
        Blend pairs of examples with a Beta(mixup, mixup) weight.
    """

    strong: View = View()
    strong_share: Fraction = 0.0
    mixup: NonNegative = 0.0


def supervised_loss(step: Step[Supervised]) -> Outcome:
    """Cross-entropy, with every augmentation that the SSL methods may use."""
    settings = step.settings
    inputs = step.weak_and_strong(step.labeled)
    mixed, targets = step.mix(inputs, step.targets, settings.mixup)
    return Outcome(functional.cross_entropy(step.model(mixed), targets))


SUPERVISED = Method("supervised", supervised_loss, settings=Supervised, version=1)
