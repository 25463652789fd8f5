"""Choosing a device and its precision, moving arrays to it, and making it repeat itself."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from fairssl.errors import InputError, unknown_name


def available_devices() -> list[str]:
    """List this machine's devices, the preferred one first."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    names = ["cuda"] * (count > 0) + [f"cuda:{index}" for index in range(count)]
    return names + ["mps"] * torch.backends.mps.is_available() + ["cpu"]


def device_name(name: object) -> str:
    """Refuse a name that no machine's device has."""
    name = str(name).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise unknown_name("device", name, ["auto", "cpu", "cuda", "mps"])
    return name


def choose_device(name: str, scale: str = "") -> torch.device:
    """Resolve ``"auto"``, and refuse a device that is not there, or too slow for a `scale`."""
    name, available = device_name(name), available_devices()
    if name == "auto" and scale in ("gpu", "paper") and available == ["cpu"]:
        raise InputError(
            f"The {scale} scale needs a GPU, and PyTorch finds none. In Colab, choose Runtime > "
            "Change runtime type > T4 GPU, and run all the cells again. Or take the laptop scale. "
            'To train on the CPU all the same, for hours or days, give device="cpu" (--device cpu).'
        )
    if name != "auto" and name not in available:
        raise InputError(
            f"The device {name!r} is not available: PyTorch finds only {', '.join(available)}. "
            "Use 'auto' to take the best one."
        )
    return torch.device(available[0] if name == "auto" else name)


@contextmanager
def repeatable() -> Iterator[None]:
    """Add numbers up in a fixed order, so that they are rounded alike in every run.

    That takes one thread on the CPU, and deterministic convolutions on CUDA.
    """
    cudnn = torch.backends.cudnn
    threads, before = torch.get_num_threads(), (cudnn.deterministic, cudnn.benchmark)
    torch.set_num_threads(1)
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        cudnn.deterministic, cudnn.benchmark = before


@contextmanager
def without_atomic_sums() -> Iterator[None]:
    """Keep a GPU from adding up an embedding's gradient in whichever order its threads end."""
    before = torch.get_deterministic_debug_mode()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or older releases warn
    torch.set_deterministic_debug_mode(max(before, 1))  # 1 warns where it cannot, and 2 raises
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global random streams, and give the caller's back untouched.

    Dropout draws from torch's. A reader's own code may draw from NumPy's and Python's too.
    """
    cards = [device] if device.type in ("cuda", "mps") else []
    of_numpy, of_python = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        with torch.random.fork_rng(cards, device_type=device.type if cards else "cuda"):
            np.random.seed(seed % 2**32)  # noqa: NPY002
            random.seed(seed)
            torch.default_generator.manual_seed(seed)
            if device.type == "cuda":
                with torch.cuda.device(device):
                    torch.cuda.manual_seed(seed)
            elif device.type == "mps":
                torch.mps.manual_seed(seed)
            yield
    finally:
        np.random.set_state(of_numpy)  # noqa: NPY002
        random.setstate(of_python)


def send_like(values: np.ndarray, other: Tensor) -> Tensor:
    """Copy an array to the device of `other`, with floats in single precision.

    Random numbers are drawn by NumPy and sent over like this, so a seed gives
    the same draws on every device.
    """
    tensor = torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else None)
    if other.is_cuda:  # only a copy from pinned memory lets the host run ahead
        return tensor.pin_memory().to(other.device, non_blocking=True)
    return tensor.to(other.device)


def wait_for(device: torch.device) -> None:
    """Return once a device has done all that it was asked to."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def as_inputs(stored: Tensor) -> Tensor:
    """Turn stored examples into what a network takes.

    Images are stored as bytes, (batch, height, width, channels), and become
    floats from 0 to 1, (batch, channels, height, width). Vectors and tokens pass through.
    """
    if stored.ndim != 4:
        return stored
    # Augmentation is several times faster on whole planes than on pixels of three values.
    planes = stored.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
    return planes / 255


def layout_of(device: torch.device) -> torch.memory_format:
    """How images and kernels lie in memory. Convolutions are fastest with the channels last."""
    # Before PyTorch 2.14, BatchNorm's gradients in that layout are wrong on Apple's GPUs.
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def precision_of(device: torch.device, mixed: bool) -> torch.dtype:
    """The type in which the hidden layers compute."""
    if mixed and device.type == "cuda":
        # Older cards, such as Colab's T4, only emulate bfloat16.
        native = torch.cuda.get_device_capability(device) >= (8, 0)
        return torch.bfloat16 if native else torch.float16
    if mixed and device.type == "cpu" and cpu_has_bfloat16():
        return torch.bfloat16
    return torch.float32


def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulation is slower than 32 bits."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
