"""UDA (Xie et al., 2019): a confident guess on a weak view teaches a strong view."""

import math
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from fairssl.settings import Fraction, NonNegative
from fairssl.training.methods.fixmatch import FixMatch
from fairssl.training.step import Method, Outcome, Step, guess, sharpen


class UDA(FixMatch):
    """Settings of UDA: those of FixMatch, and two more.

    Attributes
    ----------
    temperature
        Sharpens the guess, after its confidence has been judged.
    annealing
        The schedule of training signal annealing, if any.
    """

    threshold: Fraction = 0.8
    temperature: NonNegative = 0.4
    annealing: Literal["linear", "exponential", "logarithmic"] | None = None


def uda_loss(step: Step[UDA]) -> Outcome:
    """Cross-entropy on the labels, plus a masked KL divergence between two views."""
    settings = step.settings
    weak, labeled, strong = step.views(
        ("weak", step.unlabeled), ("weak_and_strong", step.labeled), ("strong", step.unlabeled)
    )
    guesses = step.adjust(guess(step.model, weak))
    # Confidence is judged before sharpening.
    kept = guesses.amax(dim=1) > step.threshold(settings.threshold, guesses)
    pseudo_labels = sharpen(guesses, settings.temperature)

    # One pass, so that BatchNorm sees labelled and unlabelled rows together.
    logits = step.model(torch.cat([labeled, strong]))
    labeled_logits, strong_logits = logits.split([len(labeled), len(strong)])

    ceiling = annealing_ceiling(settings.annealing, step.progress, logits.shape[1])
    labeled_loss = annealed_cross_entropy(labeled_logits, step.targets, ceiling)
    predicted = step.shift(strong_logits).log_softmax(dim=1)
    divergence = functional.kl_div(predicted, pseudo_labels, reduction="none")
    # The mean is over the whole batch: few confident guesses give a small loss.
    unlabeled_loss = (divergence.sum(dim=1) * kept).mean()
    loss = labeled_loss + settings.unlabeled_weight * unlabeled_loss
    return Outcome(loss, pseudo_labels, kept)


def annealing_ceiling(schedule: str | None, progress: float, classes: int) -> float:
    """The confidence above which a labelled example is set aside for this step."""
    released = {
        None: 1.0,
        "linear": progress,
        "exponential": math.exp(5 * (progress - 1)),
        "logarithmic": 1 - math.exp(-5 * progress),
    }[schedule]
    return 1 - (1 - released) * (1 - 1 / classes)


def annealed_cross_entropy(logits: Tensor, targets: Tensor, ceiling: float) -> Tensor:
    """Average the cross-entropy over the examples that are not yet mastered."""
    losses = functional.cross_entropy(logits, targets, reduction="none")
    if ceiling >= 1:  # none is ever set aside
        return losses.mean()
    active = (-losses).exp() <= ceiling  # exp(-loss) is the true class's probability
    return (losses * active).sum() / active.sum().clamp(min=1)


METHOD = Method("uda", uda_loss, settings=UDA, version=1)
