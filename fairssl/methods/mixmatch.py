"""MixMatch (Berthelot et al., 2019): guess, sharpen, mix."""

import torch
from torch.nn import functional

from fairssl.methods.parts import guess, mix, ramp_up, sharpen
from fairssl.methods.step import Outcome, Step
from fairssl.settings import MixMatch
from fairssl.training.augment import augment


def mixmatch_loss(step: Step, settings: MixMatch) -> Outcome:
    """Cross-entropy on mixed labelled rows, plus squared error on the others."""
    labeled = augment(step.labeled, settings.weak, step.random)
    copies = torch.cat([step.unlabeled] * settings.views)
    views = augment(copies, settings.weak, step.random)

    # The guesses have shape (views, batch, classes).
    guesses = guess(step.model, views).unflatten(0, (settings.views, -1))
    pseudo_labels = sharpen(step.adjust(guesses.mean(dim=0)), settings.temperature)

    inputs = torch.cat([labeled, views])
    targets = torch.cat([step.targets] + [pseudo_labels] * settings.views)
    mixed, targets = mix(inputs, targets, settings.mixup, step.random)

    # One pass, so that BatchNorm sees labelled and unlabelled rows together.
    logits = step.model(mixed)
    count = len(labeled)
    labeled_loss = functional.cross_entropy(logits[:count], targets[:count])
    predicted = step.shift(logits[count:]).softmax(dim=1)
    # The mean runs over classes as well as rows, which is why the weight is large.
    unlabeled_loss = functional.mse_loss(predicted, targets[count:])

    weight = settings.unlabeled_weight * ramp_up(step.progress, settings.ramp)
    return Outcome(labeled_loss + weight * unlabeled_loss, pseudo_labels)
