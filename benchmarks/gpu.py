"""How fast and how well the `gpu` scale trains on CIFAR-10 with 250 labels.

python -m benchmarks.gpu [MODEL ...]
"""

import sys
import time

import torch

from benchmarks.fits import changed, cifar10_fits
from fairssl import Dataset, load_dataset
from fairssl.training.fits import Fit
from fairssl.training.fitting import hardware, train_and_test, train_fit

WARM_UP, TIMED = 20, 100  # steps


def step_seconds(fit: Fit, dataset: Dataset, **changes: object) -> float:
    """Time a step, once compilation and the first allocations are over."""
    steps, times = [0], []

    def tick(count: int) -> None:
        steps[0] += count
        if steps[0] in (WARM_UP, WARM_UP + TIMED):
            torch.cuda.synchronize()
            times.append(time.perf_counter())

    train_fit(changed(fit, steps=WARM_UP + TIMED, evaluations=1, **changes), dataset, "cuda", tick)
    return (times[1] - times[0]) / TIMED


def main() -> None:
    """Print the tables of the book's page on performance."""
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA device.")
    device, dataset = torch.device("cuda"), load_dataset("cifar10")
    fits, published = cifar10_fits("gpu"), cifar10_fits("paper")
    print(hardware(device), "with PyTorch", torch.__version__)

    for name, fit, changes in [
        ("gpu scale, MixMatch, 32 bits", fits["mixmatch"], {"mixed_precision": False}),
        ("gpu scale, MixMatch", fits["mixmatch"], {}),
        ("gpu scale, MixMatch, compiled", fits["mixmatch"], {"compile": True}),
        ("gpu scale, UDA", fits["uda"], {}),
        ("paper scale, MixMatch", published["mixmatch"], {}),
        ("paper scale, UDA", published["uda"], {}),
    ]:
        seconds = step_seconds(fit, dataset, **changes)
        minutes = seconds * fit.steps / 60
        print(f"{name}: {1000 * seconds:.1f} ms a step, {minutes:.1f} min a model", flush=True)

    for role in sys.argv[1:] or ["baseline", "mixmatch", "uda", "ideal"]:
        started = time.perf_counter()
        arrays = train_and_test(fits[role], dataset, device, None)
        accuracy = (arrays["predictions"] == dataset.labels[dataset.test]).mean()
        print(f"{role}: {accuracy:.1%} in {time.perf_counter() - started:.0f} s")
        history = arrays["correct"].sum(axis=1) / len(dataset.validation)
        print("  validation:", *(f"{100 * each:.0f}" for each in history), flush=True)


if __name__ == "__main__":
    main()
