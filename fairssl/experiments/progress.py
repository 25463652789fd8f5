"""What a run will cost, judged by a few steps on its own device, and how much of it is left."""

import os
import sys
import time
from itertools import chain, islice, repeat, starmap
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from fairssl.datasets import Dataset
from fairssl.devices import wait_for
from fairssl.errors import printable
from fairssl.experiments.checkpoints import Checkpoint
from fairssl.experiments.fits import Fit, PlainFit
from fairssl.experiments.fitting import hardware, inputs_of, rows_of
from fairssl.settings import Training
from fairssl.training.loop import Tick, TrainingData, train
from fairssl.training.networks import predict

SECOND = 10**9  # the bar counts in whole nanoseconds of forecast time
MINUTE = 60
SCORED = 128  # examples on which an evaluation is timed
PLAIN_COST = 50  # nanoseconds for each number in the data, for a model without a network

Stages = list[tuple[int, int]]  # what a step costs, and how many such steps follow each other


class Bar(tqdm):
    """One plain-text bar, which terminals, JupyterLab and Colab all draw alike.

    Parameters
    ----------
    stages
        By each fit's key, what the steps that it has yet to take will cost.
    at_once
        How many fits train side by side.
    head_start
        If the costs are a forecast, the seconds of the run that it counts for. The run's
        own pace soon outweighs it.
    """

    def __init__(self, stages: dict[str, Stages], at_once: int = 1, head_start: int = 0) -> None:
        self.at_once, self.head_start, self.left = at_once, head_start, costs_of(stages)
        self.costs = {key: chain(*starmap(repeat, own)) for key, own in stages.items()}
        super().__init__(
            desc=f"Training {len(stages)} model{'s' * (len(stages) != 1)}",
            total=duration(self.left, at_once),
            bar_format="{l_bar}{bar}| {elapsed} gone, {remaining} left{postfix}",
            mininterval=1,
            miniters=1,
            disable=not stages,
        )

    def advance(self, fit: Fit, steps: int) -> None:
        """Count some steps of a fit."""
        if self.left:
            gained = sum(islice(self.costs[fit.key], steps))
            self.left[fit.key] -= gained
            if self.at_once > 1:  # jobs report once a second, which leaves time to look at all fits
                gained = self.total - duration(self.left, self.at_once) - self.n
            self.update(gained)

    @property
    def format_dict(self) -> dict[str, Any]:
        """What tqdm draws the bar from. It divides what is left by this rate."""
        values = super().format_dict
        seconds = values["elapsed"] + self.head_start
        return values | {"rate": seconds and (self.n + self.head_start * SECOND) / seconds}


def costs_of(stages: dict[str, Stages]) -> dict[str, int]:
    """Add up each fit's steps."""
    return {key: sum(cost * steps for cost, steps in own) for key, own in stages.items()}


def duration(costs: dict[str, int], at_once: int) -> int:
    """Jobs share the fits out, but cannot share the longest."""
    return max(sum(costs.values()) // at_once, max(costs.values(), default=0))


def bar_here(
    fits: list[Fit], dataset: Dataset, device: torch.device, jobs: int, folder: Path, kept: bool
) -> Bar:
    """Say how long some fits will take on this machine, and start their bar."""
    at_once = min(jobs, os.cpu_count() or 1) if device.type == "cpu" else 1
    costs: dict[str, int] = {}  # the fits of one role differ only in their data and treatment
    left: dict[str, Stages] = {}
    for fit in fits:
        if isinstance(fit, PlainFit):  # too quick to be worth timing
            left[fit.key] = [(PLAIN_COST * dataset.inputs.size, 1)]
            continue
        left[fit.key], done = [], Checkpoint(folder, fit, device).done
        for part in filter(None, [fit.baseline, fit]):
            if part.role not in costs:
                costs[part.role] = 1 + int(SECOND * step_seconds(part, dataset, device))
            left[fit.key].append((costs[part.role], max(part.own_steps - done, 0)))
            done = max(done - part.own_steps, 0)
    if (seconds := duration(costs_of(left), at_once) / SECOND) >= MINUTE:
        sequel = "Give `out`, or a run that is stopped has to start again."
        if kept:
            sequel = f"If it is stopped, run it again: it goes on from {printable(folder)}."
        notice = f"This will take about {in_words(seconds)} on {hardware(device)}. {sequel}"
        print(notice, file=sys.stderr, flush=True)
    return Bar(left, at_once, head_start=MINUTE)


def bar_for_cluster(fits: list[Fit]) -> Bar:
    """A cluster's devices cannot be timed from here, so a step costs the examples in it."""

    def examples(settings: Training) -> int:
        return getattr(settings, "batch_size", 1) + getattr(settings, "unlabeled_batch_size", 0)

    return Bar({fit.key: [(examples(fit.settings), fit.steps)] for fit in fits})


def step_seconds(fit: Fit, dataset: Dataset, device: torch.device) -> float:
    """The time of one of a fit's own steps, with its share of the evaluations."""
    try:
        return seconds_of(fit, dataset, device) / fit.own_steps
    except Exception:  # it will fail as soon in the run, which names it and goes on
        return 0


def in_words(seconds: float) -> str:
    """Round a time as one would say it."""
    minutes = seconds / MINUTE
    if minutes < 100:
        return "a minute" if minutes < 1.5 else f"{minutes:.0f} minutes"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{minutes / 1440:.0f} days"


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
        teacher=train_briefly(fit.baseline, dataset, device, 1) if fit.baseline else None,
        tick=tick,
    )


class StepWatch:
    """A tick that times some steps, after as many again have warmed the device up."""

    def __init__(self, device: torch.device, steps: int) -> None:
        self.device, self.steps, self.marks = device, steps, list[float]()

    def __call__(self, _: int) -> None:
        if len(self.marks) % self.steps == self.steps - 1:
            wait_for(self.device)
        self.marks.append(time.perf_counter())

    @property
    def seconds(self) -> float:
        """The time of one step."""
        return (self.marks[-1] - self.marks[self.steps - 1]) / self.steps


def seconds_of(fit: Fit, dataset: Dataset, device: torch.device) -> float:
    """Forecast the time of its steps and evaluations, without its baseline's."""
    # A GPU's steps are short, and it has kernels to load.
    watch = StepWatch(device, min(fit.settings.steps, 4 if device.type == "cpu" else 20))
    model = train_briefly(fit, dataset, device, 2 * watch.steps, watch)

    held_out = inputs_of(fit, dataset, dataset.validation[:SCORED], device)
    for _ in range(2):
        started = time.perf_counter()
        predict(model, held_out)
    per_example = (time.perf_counter() - started) / len(held_out)

    evaluated = min(fit.settings.evaluations, fit.settings.steps) * len(dataset.validation)
    each = fit.settings.steps * watch.seconds + evaluated * per_example
    return len(fit.candidates) * each + len(dataset.test) * per_example
