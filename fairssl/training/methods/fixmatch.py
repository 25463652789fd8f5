"""FixMatch (Sohn et al., 2020): a confident guess on a weak view is a strong view's label."""

import torch
from torch.nn import functional

from fairssl.settings import Fraction, NonNegative, SemiSupervised
from fairssl.training.step import Method, Outcome, Step, guess, sharpen


class FixMatch(SemiSupervised):
    """Settings of FixMatch: those of `SemiSupervised`, and two more.

    Attributes
    ----------
    threshold
        A guess is kept if its confidence exceeds this.
    unlabeled_weight
        The weight of the unlabelled loss.
    """

    threshold: Fraction = 0.95
    unlabeled_weight: NonNegative = 1.0


def fixmatch_loss(step: Step[FixMatch]) -> Outcome:
    """Cross-entropy on the labels, and on the confident guesses as if they were labels."""
    settings = step.settings
    weak, labeled, strong = step.views(
        ("weak", step.unlabeled), ("weak_and_strong", step.labeled), ("strong", step.unlabeled)
    )
    guesses = step.adjust(guess(step.model, weak))
    kept = guesses.amax(dim=1) > step.threshold(settings.threshold, guesses)
    pseudo_labels = sharpen(guesses, temperature=0)

    # One pass, so that BatchNorm sees labelled and unlabelled rows together.
    logits = step.model(torch.cat([labeled, strong]))
    labeled_logits, strong_logits = logits.split([len(labeled), len(strong)])

    labeled_loss = functional.cross_entropy(labeled_logits, step.targets)
    losses = functional.cross_entropy(step.shift(strong_logits), pseudo_labels, reduction="none")
    loss = labeled_loss + settings.unlabeled_weight * (losses * kept).mean()
    return Outcome(loss, pseudo_labels, kept)


METHOD = Method("fixmatch", fixmatch_loss, settings=FixMatch, version=1)
