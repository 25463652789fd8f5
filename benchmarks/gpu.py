"""Check a GPU: run its tests, compare each method's first steps with the CPU's, and time a step.

python -m benchmarks.gpu [--device DEVICE]

It downloads nothing, and needs only the package's dependencies. With pytest it runs the tests too,
and with the extra ``text`` it checks texts. ``--device cpu`` rehearses it.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.fits import changed, cifar10_fits, fits_of, made_up_photos
from benchmarks.operations import as_on_a_gpu
from fairssl import Dataset, InputError, load_dataset
from fairssl.datasets.arrays import with_teacher
from fairssl.devices import choose_device, precision_of
from fairssl.experiments.fits import Fit
from fairssl.experiments.fitting import hardware
from fairssl.experiments.progress import seconds_of, train_briefly

ROOT = Path(__file__).resolve().parents[1]
CPU = torch.device("cpu")
STEPS = 4
# Two unrelated moves are 1.4 lengths apart. Rounding the convolutions to 16 bits gives 0.2.
LARGEST_GAP = 0.5


def every_method(photos: Dataset) -> Iterator[tuple[str, Fit, Dataset]]:
    """Each model of each kind of input, with settings that need no pretrained model."""
    vectors = load_dataset("synthetic")
    vectors = with_teacher(vectors, np.eye(2)[vectors.labels])
    kinds = [
        ("photos", "gpu", photos, ["mixmatch"]),
        ("features", "laptop", vectors, ["mixmatch", "distillation"]),
    ]
    if find_spec("transformers"):
        kinds.append(("text", "quick", load_dataset("synthetic-text"), ["mixtext"]))
    for preset, scale, dataset, own in kinds:
        for fit in fits_of(preset, scale, ["self-training", "uda", "fixmatch", *own]).values():
            if fit.role != "ideal":
                yield preset, fit, dataset


def weights(fit: Fit, dataset: Dataset, device: torch.device, steps: int = STEPS) -> torch.Tensor:
    """All of a model's weights after a few steps."""
    model = train_briefly(changed(fit, average=0.0), dataset, device, steps)
    return torch.cat([each.flatten() for each in model.parameters()]).cpu()


def gap(fit: Fit, dataset: Dataset, device: torch.device) -> float:
    """How far from the CPU's weights a few steps end, as a share of how far those moved.

    It computes in 32 bits, since float16 skips its first steps to find a scale for the loss.
    Both devices take NumPy's draws.
    """
    fit = changed(fit, mixed_precision=False)
    start = weights(changed(fit, learning_rate=1e-20), dataset, CPU, steps=1)
    end = weights(fit, dataset, CPU)
    with as_on_a_gpu(device), mock.patch("fairssl.training.loop.DeviceDraws", return_value=None):
        return float((weights(fit, dataset, device) - end).norm() / (end - start).norm())


def repeats(fit: Fit, dataset: Dataset, device: torch.device) -> bool:
    """Whether a seed gives the same finite weights twice, with the device's own draws."""
    with as_on_a_gpu(device):
        first, second = (weights(fit, dataset, device, 2 * STEPS) for _ in range(2))
    return bool(first.isfinite().all()) and torch.equal(first, second)


def run_tests(device: torch.device) -> bool | None:
    """Whether the GPU's tests pass, if they can run."""
    if not find_spec("pytest"):
        return None
    options = ["--quiet", "--tb=short", f"--gpu={device}", "tests/training/test_gpu.py"]
    return subprocess.call([sys.executable, "-m", "pytest", *options], cwd=ROOT) == 0


def main() -> int:
    """Print the report, and fail if a test or a comparison did."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="auto")
    started = time.perf_counter()
    try:
        device = choose_device(parser.parse_args().device, "gpu")
    except InputError as error:
        sys.exit(str(error))
    tested = run_tests(device)

    print(f"\n{hardware(device)}, PyTorch {torch.__version__}, {precision_of(device, True)}")
    print(f"\nGap to the CPU after {STEPS} steps, which must be below {LARGEST_GAP}")
    photos, agreed = made_up_photos(), True
    for preset, fit, dataset in every_method(photos):
        found, repeated = gap(fit, dataset, device), repeats(fit, dataset, device)
        agreed &= found < LARGEST_GAP and repeated
        seed = "repeats" if repeated else "DOES NOT REPEAT"
        print(f"{preset:<10}{fit.role:<15}{found:.3f}  {seed}", flush=True)

    print("\nCIFAR-10 at the gpu scale, evaluations included")
    for role, fit in cifar10_fits("gpu").items():
        seconds = seconds_of(fit, photos, device)
        print(f"{role:<10}{1000 * seconds / fit.steps:>7.1f} ms a step{seconds / 60:>7.1f} minutes")

    verdict = {True: "passed", False: "FAILED", None: "were not run, since they need pytest"}
    print(f"\nThe comparison {verdict[agreed]}. The tests {verdict[tested]}.")
    if not find_spec("transformers"):
        print("Texts were not checked, since they need the extra `text`.")
    if device.type == "cpu":
        print("This was a rehearsal, and says nothing about a GPU.")
    print(f"That took {(time.perf_counter() - started) / 60:.1f} minutes.")
    return 0 if agreed and tested is not False else 1


if __name__ == "__main__":
    sys.exit(main())
