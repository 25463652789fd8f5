"""Two-iteration self-training, the scenario that Zhu, Luo and Liu (2022) analyse.

The first iteration trains a teacher on the labels alone. This is the second:
a fresh student learns from the labels and from the teacher's guesses.
"""

import torch
from torch.nn import functional

from fairssl.settings import NonNegative, SemiSupervised
from fairssl.training.step import Method, Outcome, Step, guess, sharpen


class SelfTraining(SemiSupervised):
    """Settings of the student in self-training. Its teacher is the baseline.

    Attributes
    ----------
    mixup
        Blend pairs of examples with a Beta(mixup, mixup) weight.
    temperature
        Sharpens the teacher's guesses; 0 makes them one-hot.
    """

    mixup: NonNegative = 0.0
    temperature: NonNegative = 0.0


def self_training_loss(step: Step[SelfTraining]) -> Outcome:
    """The unified loss: one cross-entropy over true labels and pseudo-labels."""
    settings = step.settings
    pseudo_labels = sharpen(step.adjust(guess(step.teacher, step.unlabeled)), settings.temperature)

    views = step.views(("weak_and_strong", step.labeled), ("weak_and_strong", step.unlabeled))
    targets = torch.cat([step.targets, pseudo_labels])
    mixed, targets = step.mix(torch.cat(views), targets, settings.mixup)
    logits, count = step.model(mixed), len(step.labeled)
    logits = torch.cat([logits[:count], step.shift(logits[count:])])
    losses = functional.cross_entropy(logits, targets, reduction="none")

    # These weights make every training example count the same, labelled or not.
    labeled, unlabeled = losses[:count], losses[count:]
    loss = step.labeled_share * labeled.mean() + (1 - step.labeled_share) * unlabeled.mean()
    return Outcome(loss, pseudo_labels)


METHOD = Method("self-training", self_training_loss, settings=SelfTraining, version=1, teacher=True)
