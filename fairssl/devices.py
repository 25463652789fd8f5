"""Choosing a device and its precision, moving arrays to it, and making it repeat itself."""

import os
import random
import re
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from fairssl.errors import InputError, shortened, unknown_name

# Without this, older releases of PyTorch cannot promise that a GPU's matrix products repeat.
# They read it once, at the first product, so it cannot wait until training needs it.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

HOST = "cpu"  # a rehearsal blanks it, so that a CPU does what a GPU would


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
    """Resolve ``"auto"``, and refuse a device that is absent, fails, or is too slow at `scale`."""
    name, available = device_name(name), available_devices()
    if name != "auto":
        if name not in available:
            raise InputError(
                f"The device {name!r} is not available: PyTorch finds only {', '.join(available)}. "
                "Use 'auto' to take the best one."
            )
        if fault := fault_of(name):
            raise InputError(fault)
        return torch.device(name)
    fault = ""
    for name in available:
        if not (own := fault_of(name)):
            break
        fault = fault or own
    if name == "cpu" and scale in ("gpu", "paper"):
        raise InputError(
            f"The {scale} scale needs a GPU. {fault or 'PyTorch finds none.'} In Colab, choose "
            "Runtime > Change runtime type > T4 GPU, and run all the cells again. Or take the "
            "laptop scale. To train on the CPU all the same, for hours or days, give "
            'device="cpu" (--device cpu).'
        )
    if fault:
        warnings.warn(f"{fault} This runs on {name} instead.", stacklevel=1)  # so it shows once
    return torch.device(name)


def fault_of(name: str) -> str:
    """Why PyTorch cannot compute on a card that it lists, such as a P100. Nothing if it can."""
    if not name.startswith("cuda"):
        return ""
    try:
        torch.ones(1, device=name).add_(1).item()
    except RuntimeError as error:
        cause = shortened(str(error).partition("\n")[0], 120)
        return (
            f"PyTorch {torch.__version__} cannot compute on the GPU {name!r} ({cause}). If the "
            "card is too old or too new for it, install a build of PyTorch that supports it."
        )
    return ""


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


def can_look(tensor: Tensor) -> bool:
    """Whether a tensor's values can be read without waiting for a device."""
    return tensor.device.type == HOST


def send(values: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array to a device. Only a CPU keeps floats in double precision."""
    if device.type == "cpu":
        return torch.from_numpy(values)
    tensor = torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else None)
    if device.type == "cuda":  # only a copy from pinned memory lets the host run ahead
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type == "cuda")


def constant(make: Callable[..., np.ndarray]) -> Callable[..., Tensor]:
    """Have a function's array made and sent only once. Never change the tensor in place.

    The function gains a first argument: a tensor, whose device the result takes, and whose type
    too if it holds floats.
    """

    @lru_cache(maxsize=64)
    def made(device: torch.device, dtype: torch.dtype, *arguments: Hashable) -> Tensor:
        tensor = send(np.ascontiguousarray(make(*arguments)), device)
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    return lambda like, *arguments: made(like.device, like.dtype, *arguments)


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
    planes = stored.permute(0, 3, 1, 2)
    return torch.div(planes, 255, out=planes.new_empty(planes.shape, dtype=torch.float32))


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
