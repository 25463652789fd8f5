"""Two-iteration self-training, the scenario that Zhu, Luo and Liu (2022) analyse.

The first iteration trains a teacher on the labels alone. This is the second:
a fresh student learns from the labels and from the teacher's guesses.
"""

import torch
from torch.nn import functional

from fairssl.methods.parts import guess, mix, sharpen
from fairssl.methods.step import Outcome, Step
from fairssl.settings import SelfTraining
from fairssl.training.augment import weak_and_strong


def self_training_loss(step: Step, settings: SelfTraining) -> Outcome:
    """The unified loss: one cross-entropy over true labels and pseudo-labels."""
    if step.teacher is None:
        raise ValueError("Self-training needs a teacher.")
    pseudo_labels = sharpen(step.adjust(guess(step.teacher, step.unlabeled)), settings.temperature)

    sources = [step.labeled, step.unlabeled]
    inputs = torch.cat([weak_and_strong(source, settings, step.random) for source in sources])
    targets = torch.cat([step.targets, pseudo_labels])
    mixed, targets = mix(inputs, targets, settings.mixup, step.random)
    logits, count = step.model(mixed), len(step.labeled)
    logits = torch.cat([logits[:count], step.shift(logits[count:])])
    losses = functional.cross_entropy(logits, targets, reduction="none")

    # These weights make every training example count the same, labelled or not.
    labeled, unlabeled = losses[:count], losses[count:]
    loss = step.labeled_share * labeled.mean() + (1 - step.labeled_share) * unlabeled.mean()
    return Outcome(loss, pseudo_labels)
