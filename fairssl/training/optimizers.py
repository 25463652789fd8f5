"""How the weights move: the optimisers, their schedule, and the moving average."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from fairssl.pretrained.encoder import Encoder
from fairssl.settings import Training

# Muon's constants.
MOMENTUM = 0.9
ITERATIONS = 3
# Applied again and again, this odd polynomial takes any value between 0 and 1 to about 1.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.Optimizer):
    """Momentum, with each kernel's step made nearly orthogonal (Jordan et al., 2024).

    A gradient is dominated by a few directions. Giving every direction about the same length
    lets a short run learn the others too. PyTorch's own Muon takes only matrices, and only in
    bfloat16, which most processors have to emulate.

    It moves convolution kernels by `stride` times the learning rate, and decays them as AdamW.
    """

    def __init__(
        self, kernels: list[Tensor], stride: float, weight_decay: float, precision: torch.dtype
    ) -> None:
        super().__init__(kernels, {"lr": 0.0})
        self.stride, self.weight_decay, self.precision = stride, weight_decay, precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every kernel from its gradient."""
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:  # it is frozen, or took no part in the loss
                continue
            gradient = kernel.grad.nan_to_num(0, 0, 0)  # float16 overflows now and then
            if not (state := self.state[kernel]):
                state["velocity"] = torch.zeros_like(kernel)
            velocity = state["velocity"].lerp_(gradient, 1 - MOMENTUM)
            ahead = gradient.lerp_(velocity, MOMENTUM)  # Nesterov's look ahead

            # One row for each output channel. In this order it is a view of the kernel's memory.
            rows = ahead.permute(0, 2, 3, 1)
            update = orthogonalise(rows.flatten(1).to(self.precision)).view(rows.shape)
            kernel.mul_(1 - group["lr"] * self.weight_decay)
            kernel.sub_(update.permute(0, 3, 1, 2), alpha=group["lr"] * self.stride)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values near to 1 with matrix products alone (Newton and Schulz)."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        higher_terms = torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        matrix = torch.addmm(matrix, higher_terms, matrix, beta=LINEAR)
    return matrix


def build_muon(model: nn.Module, settings: Training, precision: torch.dtype) -> Muon | None:
    """The optimiser of the convolutions' kernels, if they have their own."""
    kernels: list[Tensor] = [each for each in model.parameters() if _for_muon(each, settings)]
    precision = precision if precision == torch.bfloat16 else torch.float32
    return Muon(kernels, settings.muon, settings.weight_decay, precision) if kernels else None


def build_optimizer(model: nn.Module, settings: Training) -> torch.optim.Optimizer:
    """AdamW or SGD, for all else. Both decay kernels, but not biases or BatchNorm's scales."""
    parameters = [each for each in model.parameters() if not _for_muon(each, settings)]
    encoders = [each for each in model.modules() if isinstance(each, Encoder)]
    slow = {each for encoder in encoders for each in encoder.parameters()}
    groups = _by_decay([each for each in parameters if each not in slow])
    if slow:
        groups += _by_decay(list(encoders[0].parameters()), share=settings.encoder_rate)
    fused = next(model.parameters()).device.type in ("cpu", "cuda")
    options: dict = {"weight_decay": settings.weight_decay, "fused": fused}
    if not settings.momentum:
        return torch.optim.AdamW(groups, **options)
    optimizer = torch.optim.SGD(groups, momentum=settings.momentum, nesterov=True, **options)
    # Fused SGD would leave these unset, if float16 overflowed and its first step were skipped.
    for each in parameters:
        optimizer.state[each]["momentum_buffer"] = torch.zeros_like(each)
    return optimizer


def learning_rate(settings: Training, done: int) -> float:
    """The rate after `done` steps: a straight line up, then the schedule."""
    middle = (done + 0.5) / settings.steps  # so that no step has rate zero
    if middle < settings.warmup:
        return settings.learning_rate * middle / settings.warmup
    if settings.schedule == "constant":
        return settings.learning_rate
    if settings.schedule == "cosine":
        angle = math.pi * (middle - settings.warmup) / (1 - settings.warmup)
        return settings.learning_rate * (1 + math.cos(angle)) / 2
    return settings.learning_rate * (1 - middle) / (1 - settings.warmup)


@torch.no_grad()
def update_average(average: nn.Module, model: nn.Module, decay: float, done: int) -> None:
    """Move `average` towards `model`, BatchNorm's statistics included."""
    decay = min(decay, done / (done + 10))  # forget the random start quickly
    get_ema_multi_avg_fn(decay)(_floats(average), _floats(model), None)


def _by_decay(parameters: list[nn.Parameter], **options: float) -> list[dict]:
    return [
        {"params": [each for each in parameters if each.ndim > 1], **options},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0, **options},
    ]


def _for_muon(parameter: Tensor, settings: Training) -> bool:
    return settings.muon > 0 and parameter.ndim == 4


def _floats(model: nn.Module) -> list[Tensor]:
    return [each for each in (*model.parameters(), *model.buffers()) if each.is_floating_point()]
