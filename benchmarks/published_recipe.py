"""MixMatch and UDA as they are usually run: WRN-28-2 in 32 bits, and a DataLoader that augments
each image.

The settings are those of the `paper` scale. Three things favour these runs: their optimiser is
fused, their moving average forgets the random start quickly, and evaluation is not timed.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, RandomSampler
from torchvision.transforms import v2

from benchmarks.fits import changed, cifar10_fits
from fairssl import Dataset
from fairssl.devices import as_inputs, repeatable
from fairssl.experiments.fitting import rows_of
from fairssl.training.loop import Learner
from fairssl.training.networks import build_network, on_device, predict
from fairssl.training.step import guess, ramp_up, sharpen
from fairssl.training.views import mix

CROP = [v2.RandomCrop(32, 4, padding_mode="reflect"), v2.RandomHorizontalFlip()]
TO_FLOATS = v2.ToDtype(torch.float32, scale=True)
WEAK = v2.Compose([*CROP, TO_FLOATS])
# Each of two operations applies half of the time, and then comes the cutout.
OPERATION = v2.RandomApply([v2.RandAugment(num_ops=1)], p=0.5)
CUTOUT = v2.RandomErasing(p=1, scale=(0.0, 0.25), ratio=(1, 1), value=0.5)
STRONG = v2.Compose([*CROP, OPERATION, OPERATION, TO_FLOATS, CUTOUT])


class Examples(torch.utils.data.Dataset):
    """Some images, each with its views and its class."""

    def __init__(self, dataset: Dataset, rows: np.ndarray, views: list[Callable]) -> None:
        self.images = torch.from_numpy(dataset.inputs[rows]).permute(0, 3, 1, 2)
        self.labels, self.views = dataset.labels[rows], views

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple:
        return *(view(self.images[row]) for view in self.views), int(self.labels[row])


def loader(examples: Examples, size: int, device: torch.device, workers: int) -> Iterator[list]:
    """Give batches on a device, for as long as a benchmark can last."""
    sampler = RandomSampler(examples, num_samples=10**9)
    pinned = device.type == "cuda"
    for batch in DataLoader(
        examples, size, sampler=sampler, num_workers=workers, pin_memory=pinned
    ):
        yield [each.to(device, non_blocking=pinned) for each in batch]


def mixmatch_loss(learner: Learner, inputs: Tensor, targets: Tensor, views: list[Tensor]) -> Tensor:
    """Guess on two weak views, sharpen and mix."""
    settings: Any = learner.settings
    guesses = torch.stack([guess(learner.model, each) for each in views]).mean(dim=0)
    goals = torch.cat([targets, *[sharpen(guesses, settings.temperature)] * len(views)])
    mixed, goals = mix(torch.cat([inputs, *views]), goals, settings.mixup, learner.random)
    logits, count = learner.model(mixed), len(inputs)
    weight = settings.unlabeled_weight * ramp_up(learner.done / settings.steps, settings.ramp)
    loss = functional.cross_entropy(logits[:count], goals[:count])
    return loss + weight * functional.mse_loss(logits[count:].softmax(1), goals[count:])


def uda_loss(learner: Learner, inputs: Tensor, targets: Tensor, views: list[Tensor]) -> Tensor:
    """A confident guess on the weak view teaches the strong one."""
    settings: Any = learner.settings
    guesses, count = guess(learner.model, views[0]), len(inputs)
    logits = learner.model(torch.cat([inputs, views[1]]))
    goals = sharpen(guesses, settings.temperature)
    taught = functional.cross_entropy(logits[count:], goals, reduction="none")
    kept = guesses.amax(dim=1) > settings.threshold
    return functional.cross_entropy(logits[:count], targets) + (taught * kept).mean()


def published_steps(
    role: str, dataset: Dataset, device: torch.device, workers: int = 0
) -> Iterator[Learner]:
    """Train without end, and yield after each step. `workers` augment each of the two batches."""
    torch.manual_seed(0)
    fit = changed(cifar10_fits("paper")[role], mixed_precision=False)
    settings: Any = fit.settings
    (labeled, unlabeled), classes = rows_of(fit, dataset), len(dataset.class_names)
    loss, second = {"mixmatch": (mixmatch_loss, WEAK), "uda": (uda_loss, STRONG)}[role]
    known, unknown = (
        Examples(dataset, labeled, [WEAK]),
        Examples(dataset, unlabeled, [WEAK, second]),
    )
    sample = as_inputs(torch.from_numpy(dataset.inputs[labeled]))
    model, twin = (on_device(build_network(settings, sample, classes, 0), device) for _ in range(2))
    learner = Learner(model, twin, settings, 0)
    for (inputs, labels), (*views, _) in zip(
        loader(known, settings.batch_size, device, workers),
        loader(unknown, settings.unlabeled_batch_size, device, workers),
        strict=False,
    ):
        learner.descend(loss(learner, inputs, functional.one_hot(labels, classes).float(), views))
        yield learner


@repeatable()
def published_curve(
    dataset: Dataset, seconds: float, points: int = 5
) -> list[tuple[float, float, int]]:
    """Train for `seconds` of CPU time. Return some times, with validation accuracy and steps."""
    steps = published_steps("mixmatch", dataset, torch.device("cpu"))
    curve: list[tuple[float, float, int]] = []
    spent = 0.0
    while spent < seconds:
        started = time.process_time()
        learner = next(steps)
        spent += time.process_time() - started

        if spent >= seconds * (len(curve) + 1) / points:
            answers = predict(learner.average, dataset.inputs[dataset.validation]).argmax(axis=1)
            curve.append(
                (spent, (answers == dataset.labels[dataset.validation]).mean(), learner.done)
            )
    return curve
