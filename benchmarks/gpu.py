"""Check a GPU: run its tests, compare each method's first steps with the CPU's, and time a step.

python -m benchmarks.gpu [--device DEVICE]

It downloads nothing. With ``--device cpu`` it is only a rehearsal of itself.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.fits import changed, cifar10_fits, fits_of
from fairssl import Dataset, InputError, from_arrays, load_dataset
from fairssl.datasets.arrays import with_teacher
from fairssl.devices import choose_device, precision_of
from fairssl.experiments.fits import Fit
from fairssl.experiments.fitting import hardware
from fairssl.experiments.progress import seconds_of, train_briefly

ROOT = Path(__file__).resolve().parents[1]
STEPS = 4
# Two unrelated moves are 1.4 lengths apart. Rounding the convolutions to 16 bits gives 0.2.
LARGEST_GAP = 0.5


def made_up_photos() -> Dataset:
    """Noise in the shape of CIFAR-10, with held-out parts as large as its own."""
    labels = np.arange(1000) % 10
    pixels = np.random.default_rng(0).integers(0, 128, (1000, 32, 32, 3), dtype=np.uint8)
    pixels[np.arange(1000), 3 * labels] += 127  # a bright row gives the class away
    dataset = from_arrays(pixels, labels)
    validation, test = np.resize(dataset.validation, 5000), np.resize(dataset.test, 10_000)
    return replace(dataset, validation=validation, test=test)


def every_method(photos: Dataset) -> Iterator[tuple[str, Fit, Dataset]]:
    """Each model of each kind of input, with settings that need no pretrained model."""
    vectors = load_dataset("synthetic")
    vectors = with_teacher(vectors, np.eye(2)[vectors.labels])
    for preset, scale, dataset, own in [
        ("photos", "gpu", photos, ["mixmatch"]),
        ("text", "quick", load_dataset("synthetic-text"), ["mixtext"]),
        ("features", "laptop", vectors, ["mixmatch", "distillation"]),
    ]:
        for fit in fits_of(preset, scale, ["self-training", "uda", "fixmatch", *own]).values():
            if fit.role != "ideal":
                yield preset, fit, dataset


def gap(fit: Fit, dataset: Dataset, device: torch.device) -> float:
    """How far from the CPU's weights a few steps end, as a share of how far those moved.

    It computes in 32 bits, since float16 skips its first steps to find a scale for the loss.
    """

    def weights(device: torch.device, steps: int, **changes: object) -> torch.Tensor:
        own = changed(fit, mixed_precision=False, average=0.0, **changes)
        model = train_briefly(own, dataset, device, steps)
        return torch.cat([each.flatten() for each in model.parameters()]).cpu()

    cpu = torch.device("cpu")
    start, end = weights(cpu, 1, learning_rate=1e-20), weights(cpu, STEPS)
    return float((weights(device, STEPS) - end).norm() / (end - start).norm())


def main() -> int:
    """Print the report, and fail if a test or a comparison did."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="auto")
    started = time.perf_counter()
    try:
        device = choose_device(parser.parse_args().device, "gpu")
    except InputError as error:
        sys.exit(str(error))
    options = ["-m", "gpu", "--quiet", "--tb=short", "tests/training/test_gpu.py"]
    tested = subprocess.call([sys.executable, "-m", "pytest", *options], cwd=ROOT) == 0

    print(f"\n{hardware(device)}, PyTorch {torch.__version__}, {precision_of(device, True)}")
    print(f"\nGap to the CPU after {STEPS} steps, which must be below {LARGEST_GAP}")
    photos, agreed = made_up_photos(), True
    for preset, fit, dataset in every_method(photos):
        found = gap(fit, dataset, device)
        agreed &= found < LARGEST_GAP
        print(f"{preset:<10}{fit.role:<15}{found:.3f}", flush=True)

    print("\nCIFAR-10 at the gpu scale, evaluations included")
    for role, fit in cifar10_fits("gpu").items():
        seconds = seconds_of(fit, photos, device)
        print(f"{role:<10}{1000 * seconds / fit.steps:>7.1f} ms a step{seconds / 60:>7.1f} minutes")

    verdict = {True: "passed", False: "FAILED"}
    tests = "were skipped" if device.type == "cpu" and tested else verdict[tested]
    print(f"\nThe tests {tests}, and the comparison {verdict[agreed]}.", end=" ")
    print(f"That took {(time.perf_counter() - started) / 60:.1f} minutes.")
    return 0 if tested and agreed else 1


if __name__ == "__main__":
    sys.exit(main())
