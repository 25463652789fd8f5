"""Training a list of fits: one after another, in several processes, or on a Dask cluster.

Each way yields every fit as it ends, with its arrays or with the exception that stopped it.
"""

import multiprocessing
import os
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.devices import choose_device
from fairssl.errors import InputError, shortened
from fairssl.experiments.fits import Fit
from fairssl.experiments.memory import check_memory
from fairssl.experiments.records import holds_data
from fairssl.experiments.scoring import train_and_test

Ended = tuple[Fit, dict[str, np.ndarray] | BaseException]
Advance = Callable[[Fit, int], None]  # told of the steps that a fit has taken since the last call

_worker: dict[str, Any] = {}  # what a worker process was given when it started

# Threads share torch's seed and its thread count, so a process trains one fit at a time.
_one_fit = threading.Lock()


def train_in_turn(
    fits: list[Fit], dataset: Dataset, device: torch.device, folder: Path, advance: Advance
) -> Generator[Ended, None, None]:
    """Train in this process."""
    for fit in fits:
        try:
            yield fit, train_and_test(fit, dataset, device, folder, partial(advance, fit))
        except Exception as error:
            # Its frames hold the failed model's memory, which the next model may need.
            traceback.clear_frames(error.__traceback__)
            yield fit, error


def train_in_processes(
    fits: list[Fit],
    dataset: Dataset,
    device: torch.device,
    folder: Path,
    advance: Advance,
    jobs: int,
) -> Generator[Ended, None, None]:
    """Train in `jobs` other processes."""
    # A forked process can inherit a locked thread pool or a CUDA context.
    context = multiprocessing.get_context("spawn")
    steps = context.RawArray("q", jobs)  # one count for each job, so that none needs a lock
    stopped = context.RawValue("b")

    def new_pool(job: int) -> ProcessPoolExecutor:
        # A process that dies breaks its whole pool, so each has a pool to itself.
        return ProcessPoolExecutor(1, context, _start_worker, (job, steps, stopped))

    pools = [new_pool(job) for job in range(min(jobs, len(fits)))]
    waiting, idle, reported = fits[::-1], list(range(len(pools))), [0] * jobs
    running: dict[Future, tuple[int, Fit]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, fit = idle.pop(), waiting.pop()
                running[pools[job].submit(_work, fit, dataset, device, folder)] = job, fit
            ended = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
            for job, fit in running.values():
                advance(fit, news := steps[job] - reported[job])
                reported[job] += news
            for task in ended:
                job, fit = running.pop(task)
                if isinstance(task.exception(), BrokenProcessPool):
                    pools[job] = new_pool(job)
                idle.append(job)
                yield fit, task.exception() or task.result()
    finally:
        stopped.value = True
        for pool in pools:
            pool.shutdown()


def _start_worker(job: int, steps: Any, stopped: Any) -> None:
    _worker.update(job=job, steps=steps, stopped=stopped)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and sets `stopped`
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _work(fit: Fit, dataset: Dataset, device: torch.device, folder: Path) -> dict[str, np.ndarray]:
    def tick(count: int) -> None:
        if _worker["stopped"].value:
            raise KeyboardInterrupt
        _worker["steps"][_worker["job"]] += count

    return train_and_test(fit, dataset, device, folder, tick)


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
    fits: list[Fit],
    dataset: Dataset,
    device: str,
    scale: str,
    folder: Path,
    advance: Advance,
    client: Any,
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
        client.submit(
            _work_on_cluster, fit, data, device, scale, folder.absolute(), pure=False
        ): fit
        for fit in fits
    }
    for task in as_completed(tasks, loop=client.loop):
        fit = tasks[task]
        advance(fit, fit.steps)
        try:
            yield fit, task.result()
        except Exception as error:
            yield fit, error


def _work_on_cluster(
    fit: Fit, dataset: Dataset, device: str, scale: str, folder: Path
) -> dict[str, np.ndarray]:
    # A worker that cannot see the record's folder does without checkpoints.
    shared = holds_data(folder, dataset.fingerprint())
    with _one_fit:
        check_memory([fit], dataset, here := choose_device(device, scale))
        return train_and_test(fit, dataset, here, folder if shared else None)
