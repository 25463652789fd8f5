"""Training one planned model, and measuring it."""

import json
import platform
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split, draw_split
from fairssl.experiments.checkpoints import Checkpoint
from fairssl.experiments.folder import versions
from fairssl.experiments.monitor import Monitor
from fairssl.experiments.plan import Fit
from fairssl.experiments.treating import cluster_corrector, corrector_of, weights_of
from fairssl.methods.corrections import Corrector
from fairssl.text.tokens import tokens_of
from fairssl.training.loop import Tick, TrainingData, predict, train


def rows_of(fit: Fit, dataset: Dataset) -> Split:
    """The examples that a model gets with a label, and those it gets without."""
    labeled, unlabeled = draw_split(dataset, fit.n_labeled, fit.seed, fit.n_unlabeled, fit.shares)
    if fit.role == "ideal":
        labeled = np.union1d(labeled, unlabeled)
    return Split(labeled, unlabeled[:0] if fit.method == "supervised" else unlabeled)


def inputs_of(
    fit: Fit, dataset: Dataset, rows: np.ndarray, device: torch.device | str, training: bool = False
) -> np.ndarray:
    """Some examples in the form that a fit's network takes."""
    if not dataset.is_text:
        return dataset.inputs[rows]
    return tokens_of(dataset, rows, fit.settings.text, torch.device(device), paraphrased=training)


def train_fit(
    fit: Fit,
    dataset: Dataset,
    device: torch.device | str = "cpu",
    tick: Tick | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[nn.Module, Monitor]:
    """Train a model and any alternatives, and return the best on the validation part."""
    # Records keep no weights, so the teacher is trained again from the baseline's seed.
    teacher = None
    if fit.teacher:
        teacher, _ = train_fit(
            fit.teacher, dataset, device, tick, checkpoint and checkpoint.teacher
        )
    checkpoints = [checkpoint, *checkpoint.others] if checkpoint else repeat(None)
    trained = [
        train_once(trial, dataset, teacher, device, tick, own)
        for trial, own in zip(fit.trials, checkpoints, strict=False)
    ]
    best = int(np.argmin([monitor.loss for _, monitor in trained]))
    model, monitor = trained[best]
    monitor.chosen = best
    return model, monitor


def train_once(
    fit: Fit,
    dataset: Dataset,
    teacher: nn.Module | None,
    device: torch.device | str,
    tick: Tick | None,
    checkpoint: Checkpoint | None,
) -> tuple[nn.Module, Monitor]:
    """This is the only place where labels are handed to training."""
    labeled, unlabeled = split = rows_of(fit, dataset)
    labeled_weights, unlabeled_weights = weights_of(fit, dataset, split)
    data = TrainingData(
        labeled=inputs_of(fit, dataset, labeled, device, training=True),
        labels=dataset.labels[labeled],
        unlabeled=inputs_of(fit, dataset, unlabeled, device, training=True),
        classes=len(dataset.class_names),
        labeled_weights=labeled_weights,
        unlabeled_weights=unlabeled_weights,
    )
    corrector: Corrector | None
    if teacher is not None and fit.treatment.by_cluster:
        corrector = cluster_corrector(fit, data, teacher)
    else:
        corrector = corrector_of(fit, dataset, split)
    saved = checkpoint.saved if checkpoint else {}
    held_out = inputs_of(fit, dataset, dataset.validation, device)
    monitor = Monitor(dataset, held_out, unlabeled, saved.get("history", {}))
    model = train(
        fit.method,
        fit.settings,
        data,
        fit.seed,
        device=device,
        teacher=teacher,
        corrector=corrector,
        observe=monitor,
        tick=tick,
        save=partial(checkpoint.save, monitor.history) if checkpoint else None,
        resume=saved.get("training"),
    )
    return model, monitor


def run_fit(
    fit: Fit, dataset: Dataset, device: torch.device, folder: Path | None, tick: Tick | None = None
) -> dict[str, np.ndarray]:
    """Train and test a model, and return the arrays that a record stores for it.

    Checkpoints go to the record's `folder`, if there is one.
    """
    checkpoint = Checkpoint(folder, fit, device)
    model, monitor = train_fit(fit, dataset, device, tick, checkpoint)
    probabilities = predict(model, inputs_of(fit, dataset, dataset.test, device))
    provenance = {
        "settings": fit.description(),
        "versions": versions("torch", "numpy", *["transformers"] * dataset.is_text),
        "device": device.type,
        "hardware": hardware(device),
        "precision": checkpoint.precision,
        **checkpoint.seconds(),
    }
    if alternatives := fit.settings.alternatives:
        provenance["chosen"] = [{}, *(each.model_dump() for each in alternatives)][monitor.chosen]
    split = rows_of(fit, dataset)
    arrays = monitor.arrays() | {
        "predictions": probabilities.argmax(axis=1).astype(
            np.min_scalar_type(probabilities.shape[1])
        ),
        "labeled": dataset.count_by_group(split.labeled),
        "unlabeled": dataset.count_by_group(split.unlabeled),
        "provenance": np.array(json.dumps(provenance).encode()),
    }
    if len(dataset.class_names) == 2:
        arrays["scores"] = probabilities[:, 1]
    return arrays


def hardware(device: torch.device) -> str:
    """Name the processor, without which a timing means little."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
