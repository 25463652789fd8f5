"""Training a list of fits on a Dask cluster."""

import threading
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from fairssl.datasets import Dataset
from fairssl.errors import InputError, shortened
from fairssl.experiments.fitting import run_fit
from fairssl.experiments.folder import holds_data
from fairssl.experiments.plan import Fit
from fairssl.experiments.workers import Ended
from fairssl.training.devices import choose_device
from fairssl.training.loop import Tick

# Threads share torch's seed and its thread count, so a process trains one fit at a time.
_one_fit = threading.Lock()


def connect(address: str) -> Any:
    """Return a client of the scheduler at `address`."""
    try:
        from distributed import Client
        from distributed.comm import resolve_address
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        # Given no address at all, Dask would start a cluster of its own.
        if not isinstance(address, str) or not address.strip():
            raise ValueError("that is not an address")
        # A client that fails on its address stays half open, and blocks when it is collected.
        resolve_address(address.strip())
        return Client(address.strip(), set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({shortened(error, 120)}). "
            "An address looks like tcp://HOST:8786."
        ) from None


def train_on_cluster(
    fits: list[Fit], dataset: Dataset, device: str, folder: Path, tick: Tick, client: Any
) -> Generator[Ended, None, None]:
    """Yield each fit as it ends. Dask gives a lost worker's fit to another."""
    from dask import delayed
    from distributed import as_completed

    if not client.nthreads():
        warnings.warn(
            "The cluster has no workers yet. Training starts when one joins.", stacklevel=2
        )
    # Scattered data would be lost with the workers that hold it. As a task, it stays with the
    # scheduler, which is what Dask warns about.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.compute(delayed(lambda: dataset)())
    tasks = {
        client.submit(_work, fit, data, device, folder.absolute(), pure=False): fit for fit in fits
    }
    for task in as_completed(tasks, loop=client.loop):
        fit = tasks[task]
        tick(fit.steps)
        try:
            yield fit, task.result()
        except Exception as error:
            yield fit, error


def _work(fit: Fit, dataset: Dataset, device: str, folder: Path) -> dict[str, np.ndarray]:
    # A worker that cannot see the record's folder does without checkpoints.
    shared = holds_data(folder, dataset.fingerprint())
    with _one_fit:
        return run_fit(fit, dataset, choose_device(device), folder if shared else None)
