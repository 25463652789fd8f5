"""How long a model will take, judged by a few of its steps on the device that will train it."""

import time

import torch
from torch import nn

from fairssl.datasets import Dataset
from fairssl.training.devices import wait_for
from fairssl.training.fits import Fit
from fairssl.training.fitting import inputs_of, rows_of
from fairssl.training.loop import Tick, TrainingData, train
from fairssl.training.networks import predict

SCORED = 128  # examples


def train_briefly(
    fit: Fit, dataset: Dataset, device: torch.device, steps: int, tick: Tick | None = None
) -> nn.Module:
    """Train on one batch of the data, over and over. It needs no paraphrases, and stores none."""
    labeled, unlabeled = rows_of(fit, dataset)
    labeled = labeled[: fit.settings.batch_size]
    unlabeled = unlabeled[: getattr(fit.settings, "unlabeled_batch_size", 0)]
    data = TrainingData(
        labeled=inputs_of(fit, dataset, labeled, device),
        labels=dataset.labels[labeled],
        unlabeled=inputs_of(fit, dataset, unlabeled, device),
        classes=len(dataset.class_names),
        taught=None if dataset.teacher is None else dataset.teacher[unlabeled],
    )
    return train(
        fit.method,
        fit.settings.model_copy(update={"steps": steps, "compile": False}),
        data,
        fit.seed,
        device=device,
        network=fit.network,
        teacher=train_briefly(fit.teacher, dataset, device, 1) if fit.teacher else None,
        tick=tick,
    )


def seconds_of(fit: Fit, dataset: Dataset, device: torch.device) -> float:
    """Forecast the time of its steps and evaluations, without its teacher's."""
    # As many steps again go first, to warm up. A GPU's are short, and it has kernels to load.
    timed = min(fit.settings.steps, 4 if device.type == "cpu" else 20)
    marks: list[float] = []

    def mark(_: int) -> None:
        if len(marks) % timed == timed - 1:
            wait_for(device)
        marks.append(time.perf_counter())

    model = train_briefly(fit, dataset, device, 2 * timed, mark)
    per_step = (marks[-1] - marks[timed - 1]) / timed

    held_out = inputs_of(fit, dataset, dataset.validation[:SCORED], device)
    for _ in range(2):
        started = time.perf_counter()
        predict(model, held_out)
    per_example = (time.perf_counter() - started) / len(held_out)

    evaluated = min(fit.settings.evaluations, fit.settings.steps) * len(dataset.validation)
    trial = fit.settings.steps * per_step + evaluated * per_example
    return len(fit.trials) * trial + len(dataset.test) * per_example
