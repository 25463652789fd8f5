"""What one core achieves on CIFAR-10 with 250 labels, beside the published recipe. For Linux.

python -m benchmarks.training [FIGURE.png]
"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.fits import changed, cifar10_fits
from benchmarks.timing import seconds
from fairssl import Dataset, load_dataset
from fairssl.devices import precision_of, repeatable
from fairssl.experiments.fits import Fit
from fairssl.experiments.fitting import hardware, train_fit
from fairssl.reports.terms import METHOD_NAMES
from fairssl.training.views import augment

CPU = torch.device("cpu")
WARM_UP, TIMED = 20, 100  # steps
PUBLISHED_SECONDS = 600


@repeatable()
def multiply_rate(precision: torch.dtype) -> float:
    """The operations a second with which this core multiplies large matrices, at best."""
    side = 1024
    matrix = torch.randn(side, side).to(precision)
    return 2 * side**3 / seconds(lambda: matrix @ matrix, repeats=30)


def between_steps(fit: Fit, dataset: Dataset, steps: int, reading: Callable[[], Any]) -> list:
    """Train briefly, and take a reading after each step."""
    readings = []
    brief = changed(fit, steps=steps, evaluations=1)
    train_fit(brief, dataset, tick=lambda _: readings.append(reading()))
    return readings


def profile(fit: Fit, dataset: Dataset) -> str:
    """A step's time, its share of the core's rate, and the share of it that augments."""
    with FlopCounterMode(display=False) as counter:
        first, second = between_steps(fit, dataset, 2, counter.get_total_flops)
    augmenting = [0.0]

    def timed(*arguments: Any, **options: Any) -> torch.Tensor:
        started = time.process_time()
        result = augment(*arguments, **options)
        augmenting[0] += time.process_time() - started
        return result

    with mock.patch("fairssl.training.step.augment", timed):
        clocks = between_steps(
            fit, dataset, WARM_UP + TIMED, lambda: (time.process_time(), augmenting[0])
        )
    step, part = ((clocks[-1][i] - clocks[WARM_UP - 1][i]) / TIMED for i in (0, 1))
    precision = precision_of(CPU, fit.settings.mixed_precision)
    rate, best = (second - first) / step, multiply_rate(precision)
    return (
        f"{precision} | {1000 * step:.0f} ms | {rate / 1e9:.0f} of {best / 1e9:.0f} GFLOP/s, "
        f"{rate / best:.0%} | {part / step:.0%}"
    )


def curve_of(role: str) -> tuple[list[tuple[float, float, int]], float]:
    """CPU time, validation accuracy and steps along a run, and the process's peak memory in GB."""
    dataset = load_dataset("cifar10")
    if role == "published":
        from benchmarks.published_recipe import published_curve

        curve = published_curve(dataset, PUBLISHED_SECONDS)
    else:
        times = [time.process_time()]
        fit = cifar10_fits("laptop")[role]
        _, monitor = train_fit(fit, dataset, tick=lambda _: times.append(time.process_time()))
        history = monitor.history
        curve = [
            (times[step] - times[0], sum(correct) / len(dataset.validation), step)
            for step, correct in zip(history["step"], history["correct"], strict=True)
        ]
    # `getrusage` would also count the peak of the process that started this one.
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return curve, int(kilobytes) * 1024 / 1e9


def draw(curves: dict[str, list], path: str) -> None:
    """Plot accuracy against time."""
    import matplotlib.pyplot as plt  # here, so that it is no part of the memory measured

    from fairssl import plots
    from fairssl.plots.style import as_percent

    plots.use_style()
    figure, ax = plt.subplots()
    for (name, curve), marker in zip(curves.items(), "os^D", strict=False):
        spent, accuracies, _ = zip(*curve, strict=True)
        ax.plot([each / 60 for each in spent], accuracies, marker=marker, markersize=4, label=name)
    ax.set(xlabel="Minutes of one core", ylabel="Validation accuracy", xlim=(0, None))
    ax.yaxis.set_major_formatter(as_percent)
    ax.legend()
    figure.savefig(path, dpi=130)


def main() -> None:
    """Print the tables of the book's page on performance, and draw its figure."""
    context, curves = multiprocessing.get_context("spawn"), {}
    print(hardware(CPU), "with PyTorch", torch.__version__)
    names = METHOD_NAMES | {"published": "MixMatch, published recipe"}
    print("Model | precision | step | share of the core's rate | augmentation")
    dataset, fits = load_dataset("cifar10"), cifar10_fits("laptop")
    for role in ("mixmatch", "uda"):
        for mixed in (True, False):
            print(
                names[role],
                "|",
                profile(changed(fits[role], mixed_precision=mixed), dataset),
                flush=True,
            )

    print("Model | steps | time | validation accuracy | memory")
    for role in ("mixmatch", "uda", "published"):
        with context.Pool(1) as pool:  # a new process, for its own peak memory
            curves[names[role]], memory = pool.apply(curve_of, [role])
        spent, accuracy, steps = curves[names[role]][-1]
        print(
            f"{names[role]} | {steps} | {spent:.0f} s | {accuracy:.1%} | {memory:.2f} GB",
            flush=True,
        )
    draw(curves, sys.argv[1] if sys.argv[1:] else "training.png")


if __name__ == "__main__":
    main()
