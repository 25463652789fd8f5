"""MixMatch as it is usually run: WRN-28-2 in 32 bits, and a DataLoader that augments each image.

The settings are those of the `paper` scale. Two things favour this run: its moving average
forgets the random start quickly, and the time spent on evaluation is not counted.
"""

import time
from collections.abc import Callable, Iterator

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
from fairssl.training.methods.mixmatch import MixMatch
from fairssl.training.networks import build_network, predict
from fairssl.training.step import guess, ramp_up, sharpen
from fairssl.training.views import mix

WEAK = v2.Compose([v2.RandomCrop(32, 4, padding_mode="reflect"), v2.RandomHorizontalFlip()])


def loader(rows: np.ndarray, size: int, example: Callable[[int], tuple]) -> Iterator[list[Tensor]]:
    """Give batches of `example(row)`, for as long as a benchmark can last."""
    sampler = RandomSampler(range(len(rows)), num_samples=10**9)

    def collate(batch: list) -> list[Tensor]:
        return torch.utils.data.default_collate([example(row) for row in batch])

    return iter(DataLoader(rows.tolist(), size, sampler=sampler, collate_fn=collate))


@repeatable()
def published_curve(
    dataset: Dataset, seconds: float, points: int = 5
) -> list[tuple[float, float, int]]:
    """Train for `seconds` of CPU time. Return some times, with validation accuracy and steps."""
    torch.manual_seed(0)
    fit = changed(cifar10_fits("paper")["mixmatch"], mixed_precision=False)
    settings, (labeled, unlabeled) = fit.settings, rows_of(fit, dataset)
    assert isinstance(settings, MixMatch)
    images, classes = torch.from_numpy(dataset.inputs), len(dataset.class_names)
    targets = torch.eye(classes)[dataset.labels]

    def view(row: int) -> Tensor:
        return WEAK(images[row].permute(2, 0, 1) / 255)

    batches = zip(
        loader(labeled, settings.batch_size, lambda row: (view(row), targets[row])),
        loader(unlabeled, settings.unlabeled_batch_size, lambda row: (view(row), view(row))),
        strict=False,
    )
    model, twin = (
        build_network(settings, as_inputs(images[labeled]), classes, 0) for _ in range(2)
    )
    learner = Learner(model, twin, settings, 0)
    curve: list[tuple[float, float, int]] = []
    spent = 0.0
    while spent < seconds:
        started = time.process_time()
        (inputs, labels), views = next(batches)
        guesses = torch.stack([guess(learner.model, each) for each in views]).mean(dim=0)
        goals = torch.cat([labels, *[sharpen(guesses, settings.temperature)] * len(views)])
        mixed, goals = mix(torch.cat([inputs, *views]), goals, settings.mixup, learner.random)
        logits, count = learner.model(mixed), len(inputs)
        weight = settings.unlabeled_weight * ramp_up(learner.done / settings.steps, settings.ramp)
        loss = functional.cross_entropy(logits[:count], goals[:count])
        learner.descend(
            loss + weight * functional.mse_loss(logits[count:].softmax(1), goals[count:])
        )
        spent += time.process_time() - started

        if spent >= seconds * (len(curve) + 1) / points:
            answers = predict(learner.average, dataset.inputs[dataset.validation]).argmax(axis=1)
            curve.append(
                (spent, (answers == dataset.labels[dataset.validation]).mean(), learner.done)
            )
    return curve
