"""The one training loop. Methods differ only in the loss that it calls."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.methods import LOSSES, Step
from fairssl.methods.corrections import Corrector
from fairssl.randomness import stream
from fairssl.settings import Training
from fairssl.training.devices import as_inputs, like, repeatable, seeded
from fairssl.training.learner import Learner
from fairssl.training.networks import build_network
from fairssl.training.sampling import batches


@dataclass(frozen=True)
class TrainingData:
    """All that training may read. It has no place for the hidden labels.

    Attributes
    ----------
    labeled, labels, unlabeled
        Inputs as a `Dataset` stores them, or tokens, and class numbers for the first set.
    classes
        The number of classes.
    labeled_weights, unlabeled_weights
        How often to draw each example, relative to the others.
    """

    labeled: np.ndarray
    labels: np.ndarray
    unlabeled: np.ndarray
    classes: int
    labeled_weights: np.ndarray | None = None
    unlabeled_weights: np.ndarray | None = None


class Guesses(NamedTuple):
    """The pseudo-labels of one step."""

    positions: Tensor  # in the unlabelled set
    classes: Tensor
    kept: Tensor


Observer = Callable[[int, nn.Module, list[Guesses]], None]
Tick = Callable[[int], object]


@repeatable()
def train(
    method: str,
    settings: Training,
    data: TrainingData,
    seed: int,
    *,
    device: torch.device | str = "cpu",
    teacher: nn.Module | None = None,
    corrector: Corrector | None = None,
    observe: Observer | None = None,
    tick: Tick | None = None,
    save: Callable[[dict[str, Any]], None] | None = None,
    resume: dict[str, Any] | None = None,
) -> nn.Module:
    """Train a network, and return the moving average of its weights.

    Parameters
    ----------
    method, settings
        A key of `fairssl.methods.LOSSES`, and that method's settings.
    data, seed, device
        What to train on, the source of every random choice, and where.
    teacher
        The frozen model that self-training learns from.
    corrector
        Corrects the pseudo-labels. Training changes its running sums.
    observe
        Called `settings.evaluations` times with the number of steps done, the
        averaged model, and the pseudo-labels since the last call.
    tick
        Called with 1 after each step, to move a progress bar.
    save, resume
        `save` is handed the state of training after each evaluation but the
        last. Given as `resume`, that state leads to the same final weights.
    """
    # Every fit has labelled inputs, so those set the whitening: a baseline then
    # owes nothing to unlabelled data, and starts from the same weights as SSL.
    sample = as_inputs(torch.tensor(data.labeled[:: 1 + len(data.labeled) // 5000]))
    network = build_network(settings, sample, data.classes, seed).to(device)
    learner = Learner(network, settings, seed, corrector and corrector.to(device))
    if resume is not None:
        learner.restore(resume)

    labeled = torch.as_tensor(data.labeled, device=device)
    unlabeled = torch.as_tensor(data.unlabeled, device=device)
    targets = functional.one_hot(torch.tensor(data.labels).long(), data.classes).float().to(device)
    unlabeled_batch_size = getattr(settings, "unlabeled_batch_size", 0)
    if len(labeled) == 0 or (unlabeled_batch_size and len(unlabeled) == 0):
        raise ValueError(f"{method} got {len(labeled)} labelled, {len(unlabeled)} unlabelled rows.")
    labeled_batches = batches(
        len(labeled), settings.batch_size, stream(seed, "labeled"), data.labeled_weights
    )
    unlabeled_batches = batches(
        len(unlabeled), unlabeled_batch_size, stream(seed, "unlabeled"), data.unlabeled_weights
    )
    stops = set(np.linspace(0, settings.steps, settings.evaluations + 1).round().astype(int))
    longest = int(np.diff(sorted(stops)).max())
    guesses: list[Guesses] = []

    # Drawing is cheap, so a resumed run draws its earlier batches again and skips them.
    pairs = zip(labeled_batches, unlabeled_batches, strict=True)
    for drawn in islice(pairs, learner.done, settings.steps):
        rows, positions = (like(each, labeled) for each in drawn)
        step = Step(
            model=learner.model,
            labeled=as_inputs(labeled.index_select(0, rows)),
            targets=targets[rows],
            unlabeled=as_inputs(unlabeled.index_select(0, positions)),
            random=learner.random,
            progress=learner.done / settings.steps,
            teacher=teacher,
            labeled_share=len(labeled) / (len(labeled) + len(unlabeled)),
            **(corrector.hooks(positions) if corrector else {}),
        )
        # Dropout draws from torch's own stream, which a checkpoint does not hold.
        dropout = settings.text.dropout and seeded(int(step.random.integers(2**63)), rows.device)
        with dropout or nullcontext():
            loss, pseudo_labels, kept = LOSSES[method](step, settings)
        learner.descend(loss)

        if tick is not None:
            tick(1)
        if observe is not None and pseudo_labels is not None:
            kept = torch.ones_like(positions, dtype=torch.bool) if kept is None else kept
            parts = positions, pseudo_labels.argmax(dim=1), kept
            if not guesses:
                # Small tensors that outlive their step keep the memory around them from being
                # used again, so the guesses up to the next evaluation share a few large ones.
                blocks = [part.new_empty(longest, len(part)) for part in parts]
            rows_for_step = (block[len(guesses)] for block in blocks)
            guesses.append(Guesses(*map(Tensor.copy_, rows_for_step, parts)))
        if learner.done in stops:
            if observe is not None:
                observe(learner.done, learner.average, guesses)
                guesses = []
            if save is not None and learner.done < settings.steps:
                save(learner.state())
    return learner.average


@repeatable()
@torch.no_grad()
def predict(model: nn.Module, inputs: np.ndarray) -> np.ndarray:
    """Return a trained model's class probabilities, of shape (examples, classes)."""
    device = next(model.parameters()).device
    chunks = torch.tensor(inputs).split(128)
    logits = torch.cat([model(as_inputs(chunk.to(device))) for chunk in chunks])
    return logits.softmax(dim=1).cpu().numpy()
