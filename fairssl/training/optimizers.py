"""How the weights move: the optimisers, their schedule, and the moving average."""

import math

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from fairssl.pretrained.encoder import Encoder
from fairssl.settings import Training
from fairssl.training.muon import Muon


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
    options: dict = {"weight_decay": settings.weight_decay, "fused" if fused else "foreach": True}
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
