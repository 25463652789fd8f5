"""Count what one step of training asks of a GPU. It needs none.

python -m benchmarks.operations
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.fits import changed, cifar10_fits, made_up_photos
from fairssl.experiments.fits import Fit
from fairssl.training.loop import TrainingData, train

# Besides views, these launch nothing: they reserve memory, relabel it, or mark a profile.
FREE = ("aten.empty", "aten.new_empty", "aten._unsafe_view", "aten.as_strided_", "profiler.")


def as_on_a_gpu(device: torch.device | str = "cpu") -> AbstractContextManager:
    """Have a CPU take a GPU's way: its own draws, fixed shapes and stacked kernels."""
    rehearsed = torch.device(device).type == "cpu"
    return mock.patch("fairssl.devices.HOST", "") if rehearsed else nullcontext()


@contextmanager
def computing_in(precision: torch.dtype, device: torch.device | str) -> Iterator[None]:
    """Train as a card does whose mixed precision is `precision`."""

    def precision_of(_: torch.device, mixed: bool) -> torch.dtype:
        return precision if mixed else torch.float32

    scaler = partial(torch.amp.GradScaler, torch.device(device).type)
    with (
        mock.patch("fairssl.training.loop.precision_of", precision_of),
        mock.patch("torch.amp.GradScaler", scaler),
    ):
        yield


class Log(TorchDispatchMode):
    """Notes each operation with the shapes that it takes, and whether it crosses devices."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[str, tuple, bool]] = []

    def __torch_dispatch__(
        self, call: Any, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        result = call(*arguments, **options or {})
        if not call.is_view and not str(call).startswith(FREE):
            # A single number travels with its launch.
            tensors = [x for x in tree_leaves([arguments, result]) if getattr(x, "ndim", 0)]
            crosses = len({each.device for each in tensors}) > 1
            self.entries.append((str(call), tuple(each.shape for each in tensors), crosses))
        return result


def steps_of(fit: Fit, device: str, count: int = 1) -> list[list[tuple[str, tuple, bool]]]:
    """The log of each of `count` steps, after one that sets things up."""
    photos, marks = made_up_photos(), []
    data = TrainingData(photos.inputs[:250], photos.labels[:250], photos.inputs[250:], classes=10)
    settings = changed(fit, steps=count + 1, evaluations=1).settings
    with as_on_a_gpu(device), Log() as log:
        options: dict = {"tick": lambda _: marks.append(len(log.entries)), "observe": lambda *_: 0}
        train(fit.method, settings, data, fit.seed, device=device, **options)
    return [log.entries[start:end] for start, end in zip(marks, marks[1:], strict=False)]


def operations_of(fit: Fit, precision: torch.dtype) -> Counter[str]:
    """A step's operations. A CPU does them, since the meta device has no mixed precision."""
    with computing_in(precision, "cpu"):
        return Counter(name for name, *_ in steps_of(fit, "cpu", 2)[-1])


def copies_of(fit: Fit) -> int:
    """How often a step copies from the host."""
    return sum(crosses for *_, crosses in steps_of(fit, "meta")[-1])


def main() -> None:
    """Print the table of the book's page on performance."""
    print("Model | bfloat16 | float16 | copies from the host")
    for role, fit in cifar10_fits("gpu").items():
        counts = [operations_of(fit, each).total() for each in (torch.bfloat16, torch.float16)]
        print(role, *counts, copies_of(fit), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
