"""Training a list of fits on this machine: one after another, or several at once.

Both functions yield each fit as it ends, with its arrays or with the exception
that stopped it. `fairssl.experiments.cluster` does the same on other machines.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.experiments.fitting import run_fit
from fairssl.experiments.plan import Fit
from fairssl.training.loop import Tick

Ended = tuple[Fit, dict[str, np.ndarray] | BaseException]

_worker: dict[str, Any] = {}  # what a worker process was given when it started


def train_in_turn(
    fits: list[Fit], dataset: Dataset, device: torch.device, folder: Path, tick: Tick
) -> Generator[Ended, None, None]:
    """Train in this process."""
    for fit in fits:
        try:
            yield fit, run_fit(fit, dataset, device, folder, tick)
        except Exception as error:
            # Its frames hold the failed model's memory, which the next model may need.
            traceback.clear_frames(error.__traceback__)
            yield fit, error


def train_in_processes(
    fits: list[Fit], dataset: Dataset, device: torch.device, folder: Path, tick: Tick, jobs: int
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
    waiting, idle, reported = fits[::-1], list(range(len(pools))), 0
    running: dict[Future, tuple[int, Fit]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, fit = idle.pop(), waiting.pop()
                running[pools[job].submit(_work, fit, dataset, device, folder)] = job, fit
            ended = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
            tick(news := sum(steps) - reported)
            reported += news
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

    return run_fit(fit, dataset, device, folder, tick)
