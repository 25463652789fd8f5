"""MixMatch (Berthelot et al., 2019): guess, sharpen, mix."""

import torch
from torch.nn import functional

from fairssl.settings import Batch, Few, Fraction, NonNegative, Training
from fairssl.training.step import Method, Outcome, Step, guess, ramp_up, sharpen


class MixMatch(Training):
    """Settings of MixMatch.

    Attributes
    ----------
    unlabeled_batch_size, views
        Unlabelled examples in each step, and weak views of each.
    temperature
        Sharpens the average guess.
    mixup
        Blend pairs of examples with a Beta(mixup, mixup) weight.
    unlabeled_weight, ramp
        The weight of the unlabelled loss, reached after the fraction `ramp`
        of the steps.
    """

    unlabeled_batch_size: Batch
    views: Few = 2
    temperature: NonNegative = 0.5
    mixup: NonNegative = 0.75
    unlabeled_weight: NonNegative = 75.0
    ramp: Fraction = 1.0


def mixmatch_loss(step: Step[MixMatch]) -> Outcome:
    """Cross-entropy on mixed labelled rows, plus squared error on the others."""
    settings = step.settings
    copies = torch.cat([step.unlabeled] * settings.views)
    labeled, views = step.views(("weak", step.labeled), ("weak", copies))

    # The guesses have shape (views, batch, classes).
    guesses = guess(step.model, views).unflatten(0, (settings.views, -1))
    pseudo_labels = sharpen(step.adjust(guesses.mean(dim=0)), settings.temperature)

    inputs = torch.cat([labeled, views])
    targets = torch.cat([step.targets] + [pseudo_labels] * settings.views)
    mixed, targets = step.mix(inputs, targets, settings.mixup)

    # One pass, so that BatchNorm sees labelled and unlabelled rows together.
    logits = step.model(mixed)
    count = len(labeled)
    labeled_loss = functional.cross_entropy(logits[:count], targets[:count])
    predicted = step.shift(logits[count:]).softmax(dim=1)
    # The mean runs over classes as well as rows, which is why the weight is large.
    unlabeled_loss = functional.mse_loss(predicted, targets[count:])

    weight = settings.unlabeled_weight * ramp_up(step.progress, settings.ramp)
    return Outcome(labeled_loss + weight * unlabeled_loss, pseudo_labels)


METHOD = Method("mixmatch", mixmatch_loss, settings=MixMatch, version=1, texts=False)
