"""Small operations that several methods share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.text.encoder import Mixture
from fairssl.training.devices import like


@torch.no_grad()
def guess(model: nn.Module, inputs: Tensor) -> Tensor:
    """Return the model's class probabilities, without gradient or side effect.

    BatchNorm normalises with this batch, as it does in training, but its
    running statistics stay put: they should describe the training batches only.
    """
    norms = [
        layer for layer in model.modules() if isinstance(layer, nn.modules.batchnorm._NormBase)
    ]
    tracking = [norm.track_running_stats for norm in norms]
    try:
        for norm in norms:
            norm.track_running_stats = False
        return model(inputs).softmax(dim=1)
    finally:
        for norm, tracked in zip(norms, tracking, strict=True):
            norm.track_running_stats = tracked


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Raise each row to the power 1 / temperature and rescale it to sum to one."""
    if temperature == 0:
        return functional.one_hot(probabilities.argmax(dim=1), probabilities.shape[1]).float()
    # Logarithms, because a high power of a small probability underflows.
    return (probabilities.log() / temperature).softmax(dim=1)


def mix(
    inputs: Tensor, targets: Tensor, alpha: float, random: np.random.Generator
) -> tuple[Tensor | Mixture, Tensor]:
    """Blend each example, and its target, with a random partner (mixup)."""
    if alpha == 0:
        return inputs, targets
    draws = random.beta(alpha, alpha, size=len(inputs))
    # The partner gets the smaller weight, so each row stays mostly itself.
    weights = like(np.minimum(draws, 1 - draws), inputs)
    partners = like(random.permutation(len(inputs)), inputs)
    targets = targets.lerp(targets[partners], weights[:, None])
    if not inputs.is_floating_point():  # tokens
        return Mixture(inputs, partners, weights, random.random()), targets
    input_weights = weights.view(-1, *[1] * (inputs.ndim - 1))
    return inputs.lerp(inputs.index_select(0, partners), input_weights), targets


def ramp_up(progress: float, length: float) -> float:
    """Rise linearly from 0 to 1 over the fraction `length` of training."""
    return min(progress / length, 1.0) if length > 0 else 1.0
