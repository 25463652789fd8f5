"""Images a second on one device, beside the published recipes, and where a step's time goes.

python -m benchmarks.gpu_speed [--device DEVICE] [--steps STEPS]

An image counts if the loss's gradient passes through it. It trains on noise, so needs no data.
"""

import argparse
import os
from itertools import islice

import torch
from torch.profiler import profile, schedule

from benchmarks.fits import by_role, cifar10_fits, made_up_photos, shipped_recipe
from benchmarks.published_recipe import published_steps
from fairssl import Dataset
from fairssl.devices import choose_device, precision_of
from fairssl.experiments.fits import Fit
from fairssl.experiments.fitting import hardware
from fairssl.experiments.progress import StepWatch, train_briefly

PROFILED = 3  # steps


def images_of(fit: Fit) -> int:
    """Those of one step."""
    settings = fit.settings.model_dump()
    return settings["batch_size"] + settings["unlabeled_batch_size"] * settings.get("views", 1)


def our_rate(fit: Fit, dataset: Dataset, device: torch.device, steps: int) -> float:
    """Images a second in the package's loop."""
    watch = StepWatch(device, steps)
    train_briefly(fit, dataset, device, 2 * steps, watch)
    return images_of(fit) / watch.seconds


def published_rate(role: str, dataset: Dataset, device: torch.device, steps: int) -> float:
    """The same as published, with all the cores that are left to augment, and tuned kernels."""
    watch, workers = StepWatch(device, steps), min((os.cpu_count() or 1) - 1, 14)
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        for _ in islice(published_steps(role, dataset, device, workers), 2 * steps):
            watch(1)
    return images_of(cifar10_fits("paper")[role]) / watch.seconds


def profile_of(fit: Fit, dataset: Dataset, device: torch.device) -> str:
    """The operations that take longest on the device. Its last lines set the host's time beside."""
    with profile(schedule=schedule(wait=1, warmup=1, active=PROFILED)) as profiler:
        train_briefly(fit, dataset, device, 2 + PROFILED, lambda _: profiler.step())
    order = "self_cpu_time_total" if device.type == "cpu" else "self_device_time_total"
    return profiler.key_averages().table(sort_by=order, row_limit=15, max_name_column_width=40)


def main() -> None:
    """Print the rates, and a profile of UDA."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    device, photos = choose_device(arguments.device, "gpu"), made_up_photos()
    print(f"{hardware(device)}, PyTorch {torch.__version__}, {precision_of(device, True)}")
    ours = {
        name: by_role(shipped_recipe(name), "photos") for name in ("cifar10-gpu", "cifar10-long")
    }
    ours["paper scale"] = cifar10_fits("paper")  # the published network and batches

    print("Method | recipe | images a second | times the published")
    for role in ("mixmatch", "uda"):
        published = published_rate(role, photos, device, arguments.steps)
        print(f"{role} | as published | {published:,.0f} | 1.0", flush=True)
        for name, fits in ours.items():
            rate = our_rate(fits[role], photos, device, arguments.steps)
            print(f"{role} | {name} | {rate:,.0f} | {rate / published:.1f}", flush=True)
    print(f"\n{PROFILED} steps of UDA in cifar10-gpu")
    print(profile_of(ours["cifar10-gpu"]["uda"], photos, device))


if __name__ == "__main__":
    main()
