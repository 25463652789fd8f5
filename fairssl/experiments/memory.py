"""Whether a model fits into a GPU's memory, found out before anything trains."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn
from weakref import WeakSet

import torch
from torch import Tensor

from fairssl.datasets import Dataset
from fairssl.errors import InputError
from fairssl.experiments import CONTROLS
from fairssl.experiments.fits import Fit, PlainFit
from fairssl.experiments.fitting import hardware
from fairssl.experiments.progress import train_briefly
from fairssl.training.step import Step

GIB = 2**30


class Measured(Exception):
    """Ends a step before its backward pass."""


def check_memory(fits: Iterable[Fit], dataset: Dataset, device: torch.device) -> None:
    """Refuse a run of which one model cannot fit, before the others have taken hours."""
    if device.type != "cuda":
        return
    size = torch.cuda.get_device_properties(device).total_memory
    networks = [fit for fit in fits if not isinstance(fit, PlainFit) and fit.role not in CONTROLS]
    for role, fit in {fit.role: fit for fit in networks}.items():
        if (needed := memory_of(fit, dataset, device)) > size:
            raise InputError(
                f"The {role} model needs at least {needed / GIB:.0f} GiB of GPU memory, and this "
                f"{hardware(device)} has {size / GIB:.0f}. Lower its `batch_size` or "
                f"`unlabeled_batch_size`{', or `text.tokens`' * dataset.is_text}, or take a "
                "smaller scale or a larger card."
            )


def memory_of(fit: Fit, dataset: Dataset, device: torch.device) -> int:
    """The fewest bytes in which a step fits: the weights, and what the backward pass needs.

    The latter is counted and dropped, so this itself needs only a fraction.
    """
    seen: WeakSet[torch.UntypedStorage] = WeakSet()
    sizes: list[int] = []

    def count(tensor: Tensor) -> None:
        if (storage := tensor.untyped_storage()) not in seen:
            seen.add(storage)
            sizes.append(storage.nbytes())

    def stop(_: object = None) -> NoReturn:
        raise Measured

    def loss(step: Step) -> NoReturn:
        # Each weight also has an average, a gradient, and at least one running sum.
        for weight in step.model.parameters():
            count(weight)
            sizes.append(weight.nbytes * (1 + 2 * weight.requires_grad))
        with torch.autograd.graph.saved_tensors_hooks(count, stop):
            fit.method.loss(step)
        stop()

    with suppress(Exception):  # any other failure comes as soon in the run, which names it
        train_briefly(replace(fit, method=replace(fit.method, loss=loss)), dataset, device, 1)
    return sum(sizes)
