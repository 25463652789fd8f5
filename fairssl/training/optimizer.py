"""How the weights move: the optimiser, its schedule, and the moving average."""

import math

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from fairssl.settings import Training


def build_optimizer(model: nn.Module, settings: Training) -> torch.optim.Optimizer:
    """AdamW or SGD. Both decay kernels, but not biases or BatchNorm's scales."""
    parameters = list(model.parameters())
    groups: list[dict] = [
        {"params": [each for each in parameters if each.ndim > 1]},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    fused = parameters[0].device.type in ("cpu", "cuda")
    options: dict = {"weight_decay": settings.weight_decay, "fused": fused}
    if settings.momentum:
        return torch.optim.SGD(groups, momentum=settings.momentum, nesterov=True, **options)
    return torch.optim.AdamW(groups, **options)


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


def _floats(model: nn.Module) -> list[Tensor]:
    return [each for each in (*model.parameters(), *model.buffers()) if each.is_floating_point()]
