"""Training one planned network, and following it on the validation part."""

import platform
from collections import defaultdict
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split, draw_split
from fairssl.errors import InputError
from fairssl.experiments.checkpoints import Checkpoint
from fairssl.experiments.code_checksum import checksum_of
from fairssl.experiments.fits import Fit
from fairssl.pretrained.tokens import tokens_of
from fairssl.settings import Training
from fairssl.training.loop import Guesses, Tick, TrainingData, train
from fairssl.training.methods import is_own
from fairssl.training.networks import predict
from fairssl.training.treatments import Corrector, cluster_corrector, corrector_of, sampling_weights

REHEARSED = 10  # steps


class Monitor:
    """Collects a fit's history, after any from a checkpoint. Pass it to `train` as `observe`.

    It holds the hidden labels, to count wrong pseudo-labels. The loop reports to it and gets
    nothing back.
    """

    def __init__(
        self, dataset: Dataset, inputs: np.ndarray, unlabeled: np.ndarray, history: dict[str, list]
    ) -> None:
        self.dataset = dataset
        self.inputs = inputs  # of the validation part, as the network takes them
        self.unlabeled = unlabeled
        self.history: dict[str, list] = defaultdict(list, history)
        self.error = self.brier_score = np.inf  # on the validation part, at the last call
        self.chosen = 0  # which of its fit's candidates it watched

    def __call__(self, step: int, model: nn.Module, guesses: list[Guesses]) -> None:
        """Look at a network, and at the pseudo-labels since the last call."""
        # A reader's loss may have reported no pseudo-label, which counts as none.
        columns = [torch.cat(column).cpu().numpy() for column in zip(*guesses, strict=True)]
        self.count(step, predict(model, self.inputs), columns)

    def count(self, step: int, probabilities: np.ndarray, guesses: list[np.ndarray]) -> None:
        """Count correct validation examples, and any pseudo-labels, in the form of `Guesses`."""
        dataset, validation = self.dataset, self.dataset.validation
        if not np.isfinite(probabilities).all():
            raise InputError(
                f"Training diverged by step {step:,}. Lower the learning rate or, in a loss of "
                "your own, look for the logarithm of zero or the mean of nothing."
            )
        correct = probabilities.argmax(axis=1) == dataset.labels[validation]
        truth = np.arange(probabilities.shape[1]) == dataset.labels[validation, None]
        self.error = np.mean(~correct)
        self.brier_score = np.square(probabilities - truth).sum(axis=1).mean() / 2
        self.history["step"].append(step)
        self.note("correct", dataset.count_by_group(validation[correct]))
        if not len(self.unlabeled):
            return

        positions, classes, kept = guesses or [np.empty(0, kind) for kind in (int, int, bool)]
        rows = self.unlabeled[positions]
        wrong = kept & (classes != dataset.labels[rows])
        self.note("seen", dataset.count_by_group(rows))
        for name, chosen in (("kept", kept), ("wrong", wrong)):
            self.note(name, dataset.count_by_group(rows[chosen]))
            by_class = np.bincount(classes[chosen], minlength=len(dataset.class_names))
            self.note(f"{name}_by_class", by_class)

    def validation_loss(self, settings: Training) -> float:
        """What chooses among a fit's candidates."""
        if not settings.by_error:  # error alone is coarse on a small validation part
            return self.error + self.brier_score
        if not settings.balanced:
            return self.error
        # The groups count equally, as in training, or a model that favours the largest would win.
        sizes = self.dataset.count_by_group(self.dataset.validation)
        correct = np.array(self.history["correct"][-1])
        accuracies = correct[sizes > 0] / sizes[sizes > 0]
        return 1 - float(accuracies.mean())

    def note(self, name: str, counts: np.ndarray) -> None:
        """Add a row, as plain numbers that a checkpoint can hold."""
        self.history[name].append(counts.tolist())

    def arrays(self) -> dict[str, np.ndarray]:
        """The history so far, with one row per evaluation."""
        return {name: np.array(rows, dtype=np.uint32) for name, rows in self.history.items()}


def rehearse(fit: Fit, dataset: Dataset, device: torch.device) -> None:
    """Train for a moment, so that a mistake in a reader's code shows before any long wait."""

    def brief(fit: Fit) -> Fit:
        changes = {"steps": min(fit.settings.steps, REHEARSED), "evaluations": 1}
        settings = fit.settings.model_copy(update=changes | {"alternatives": [], "compile": False})
        return replace(fit, settings=settings, baseline=fit.baseline and brief(fit.baseline))

    def trained() -> torch.Tensor:
        model, _ = train_fit(brief(fit), dataset, device)
        return torch.cat([each.flatten() for each in model.parameters()])

    first, rounding = trained(), 0 if device.type == "cpu" else 1e-4
    # A loss may keep a log. What it must not do is let one model change the next.
    if has_state(fit) and (first - trained()).abs().mean() > rounding:
        raise InputError(
            f"The loss of {fit.role!r} trains two different models from one seed, since it keeps "
            "something from one to the next. Start that afresh when step.progress is 0. For a "
            "mean teacher use step.average, and for a random generator step.random."
        )


def has_state(fit: Fit) -> bool:
    """Whether a reader's loss has changed any of its own variables since it was planned."""
    return is_own(fit.method) and checksum_of(fit.method) != fit.checksums["loss"]


def train_fit(
    fit: Fit,
    dataset: Dataset,
    device: torch.device | str = "cpu",
    tick: Tick | None = None,
    checkpoint: Checkpoint | None = None,
    teacher: nn.Module | None = None,
) -> tuple[nn.Module, Monitor]:
    """Train a model and any alternatives, and return the best on the validation part."""
    # Records keep no weights, so a baseline that must teach is trained again from its seed.
    if fit.baseline and teacher is None:
        teacher, _ = train_fit(
            fit.baseline, dataset, device, tick, checkpoint and checkpoint.baseline
        )
    checkpoints = [checkpoint, *checkpoint.others] if checkpoint else repeat(None)
    trained = [
        train_candidate(candidate, dataset, teacher, device, tick, own)
        for candidate, own in zip(fit.candidates, checkpoints, strict=False)
    ]
    best = int(np.argmin([monitor.validation_loss(fit.settings) for _, monitor in trained]))
    model, monitor = trained[best]
    monitor.chosen = best
    return model, monitor


def train_candidate(
    fit: Fit,
    dataset: Dataset,
    teacher: nn.Module | None,
    device: torch.device | str,
    tick: Tick | None,
    checkpoint: Checkpoint | None,
) -> tuple[nn.Module, Monitor]:
    """Train one model. This is the only place where labels are handed to training."""
    labeled, unlabeled = split = rows_of(fit, dataset)
    labeled_weights, unlabeled_weights = sampling_weights(
        fit.treatment, fit.settings, dataset, split
    )
    data = TrainingData(
        labeled=inputs_of(fit, dataset, labeled, device, training=True),
        labels=dataset.labels[labeled],
        unlabeled=inputs_of(fit, dataset, unlabeled, device, training=True),
        classes=len(dataset.class_names),
        labeled_weights=labeled_weights,
        unlabeled_weights=unlabeled_weights,
        taught=None if dataset.teacher is None else dataset.teacher[unlabeled],
    )
    corrector: Corrector | None
    if fit.baseline and teacher is not None and fit.treatment.by_cluster:
        correction, timid = fit.settings.correction, fit.baseline.settings.by_error
        corrector = cluster_corrector(correction, teacher, data.unlabeled, fit.seed, timid)
    else:
        corrector = corrector_of(fit.treatment, fit.settings, dataset, split)
    saved = checkpoint.saved if checkpoint else {}
    held_out = inputs_of(fit, dataset, dataset.validation, device)
    monitor = Monitor(dataset, held_out, unlabeled, saved.get("history", {}))

    def save(state: dict[str, Any]) -> None:
        # A checkpoint could not hold a loss's own state.
        if checkpoint and checkpoint.due and not has_state(fit):
            checkpoint.save(monitor.history, state)

    model = train(
        fit.method,
        fit.settings,
        data,
        fit.seed,
        device=device,
        network=fit.network,
        teacher=teacher,
        corrector=corrector,
        observe=monitor,
        tick=tick,
        save=save,
        resume=saved.get("training"),
    )
    return model, monitor


def rows_of(fit: Fit, dataset: Dataset) -> Split:
    """The examples that a model gets with a label, and those it gets without."""
    labeled, unlabeled = fit.split or draw_split(
        dataset, fit.n_labeled, fit.seed, fit.n_unlabeled, fit.shares
    )
    if fit.role == "ideal":
        labeled = np.union1d(labeled, unlabeled)
    return Split(labeled, unlabeled[:0] if fit.is_supervised else unlabeled)


def inputs_of(
    fit: Fit, dataset: Dataset, rows: np.ndarray, device: torch.device | str, training: bool = False
) -> np.ndarray:
    """Some examples in the form that a fit's network takes."""
    if not dataset.is_text:
        return dataset.inputs[rows]
    return tokens_of(dataset, rows, fit.settings.text, torch.device(device), paraphrased=training)


def hardware(device: torch.device) -> str:
    """Name the processor, without which a timing means little."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
