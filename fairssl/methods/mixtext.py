"""MixText (Chen et al., 2020): MixMatch for text, with the mixing inside the encoder."""

import torch
from torch.nn import functional

from fairssl.methods.parts import guess, mix, ramp_up, sharpen
from fairssl.methods.step import Outcome, Step
from fairssl.settings import MixText
from fairssl.training.augment import augment, weak_and_strong


def mixtext_loss(step: Step, settings: MixText) -> Outcome:
    """Cross-entropy on mixed labelled rows, plus a KL divergence on the others."""
    views = [augment(step.unlabeled, settings.strong, step.random) for _ in range(settings.views)]

    guesses = guess(step.model, step.unlabeled)
    if settings.views_share:
        others = guess(step.model, torch.cat(views)).unflatten(0, (settings.views, -1))
        guesses = guesses.lerp(others.mean(dim=0), settings.views_share)
    pseudo_labels = sharpen(step.adjust(guesses), settings.temperature)

    labeled = weak_and_strong(step.labeled, settings, step.random)
    texts = torch.cat([labeled, step.unlabeled, *views])
    targets = torch.cat([step.targets] + [pseudo_labels] * (1 + settings.views))
    mixture, targets = mix(texts, targets, settings.mixup, step.random)

    logits, count = step.model(mixture), len(labeled)
    labeled_loss = functional.cross_entropy(logits[:count], targets[:count])
    predicted = step.shift(logits[count:]).log_softmax(dim=1)
    unlabeled_loss = functional.kl_div(predicted, targets[count:], reduction="batchmean")

    weight = settings.unlabeled_weight * ramp_up(step.progress, settings.ramp)
    return Outcome(labeled_loss + weight * unlabeled_loss, pseudo_labels)
