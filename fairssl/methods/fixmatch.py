"""FixMatch (Sohn et al., 2020): UDA with one-hot guesses, and without annealing."""

import torch
from torch.nn import functional

from fairssl.methods.parts import guess, sharpen
from fairssl.methods.step import Outcome, Step
from fairssl.settings import FixMatch
from fairssl.training.augment import augment, weak_and_strong


def fixmatch_loss(step: Step, settings: FixMatch) -> Outcome:
    """Cross-entropy on the labels, and on the confident guesses as if they were labels."""
    weak = augment(step.unlabeled, settings.weak, step.random)
    guesses = step.adjust(guess(step.model, weak))
    kept = guesses.amax(dim=1) > step.threshold(settings.threshold, guesses)
    pseudo_labels = sharpen(guesses, temperature=0)

    labeled = weak_and_strong(step.labeled, settings, step.random)
    strong = augment(step.unlabeled, settings.strong, step.random)
    # One pass, so that BatchNorm sees labelled and unlabelled rows together.
    logits = step.model(torch.cat([labeled, strong]))
    labeled_logits, strong_logits = logits.split([len(labeled), len(strong)])

    labeled_loss = functional.cross_entropy(labeled_logits, step.targets)
    losses = functional.cross_entropy(step.shift(strong_logits), pseudo_labels, reduction="none")
    loss = labeled_loss + settings.unlabeled_weight * (losses * kept).mean()
    return Outcome(loss, pseudo_labels, kept)
