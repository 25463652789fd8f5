"""MixText (Chen et al., 2020): MixMatch for text, with the mixing inside the encoder."""

import torch
from torch.nn import functional

from fairssl.settings import Batch, Few, Fraction, NonNegative, SemiSupervised
from fairssl.training.step import Method, Outcome, Step, guess, ramp_up, sharpen


class MixText(SemiSupervised):
    """Settings of MixText.

    Attributes
    ----------
    unlabeled_batch_size, views
        Unlabelled texts in each step, and strong views of each besides the text itself.
    views_share
        The views' share of the guess. The rest comes from the text itself.
    temperature
        Sharpens the guess.
    mixup
        Blend pairs of texts with a Beta(mixup, mixup) weight.
    unlabeled_weight, ramp
        The weight of the unlabelled loss, reached after the fraction `ramp`
        of the steps.
    """

    unlabeled_batch_size: Batch = 8
    views: Few = 2
    views_share: Fraction = 0.0
    temperature: NonNegative = 0.5
    mixup: NonNegative = 16.0
    unlabeled_weight: NonNegative = 1.0
    ramp: Fraction = 1.0


def mixtext_loss(step: Step[MixText]) -> Outcome:
    """Cross-entropy on mixed labelled rows, plus a KL divergence on the others."""
    settings = step.settings
    views = [step.strong(step.unlabeled) for _ in range(settings.views)]

    guesses = guess(step.model, step.unlabeled)
    if settings.views_share:
        others = guess(step.model, torch.cat(views)).unflatten(0, (settings.views, -1))
        guesses = guesses.lerp(others.mean(dim=0), settings.views_share)
    pseudo_labels = sharpen(step.adjust(guesses), settings.temperature)

    labeled = step.weak_and_strong(step.labeled)
    texts = torch.cat([labeled, step.unlabeled, *views])
    targets = torch.cat([step.targets] + [pseudo_labels] * (1 + settings.views))
    mixture, targets = step.mix(texts, targets, settings.mixup)

    logits, count = step.model(mixture), len(labeled)
    labeled_loss = functional.cross_entropy(logits[:count], targets[:count])
    predicted = step.shift(logits[count:]).log_softmax(dim=1)
    unlabeled_loss = functional.kl_div(predicted, targets[count:], reduction="batchmean")

    weight = settings.unlabeled_weight * ramp_up(step.progress, settings.ramp)
    return Outcome(labeled_loss + weight * unlabeled_loss, pseudo_labels)


METHOD = Method("mixtext", mixtext_loss, settings=MixText, version=1, texts=True)
