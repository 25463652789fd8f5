"""Muon, the optimiser of the convolutions' kernels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairssl.devices import can_look, constant

MOMENTUM = 0.9
ITERATIONS = 3
# Applied again and again, this odd polynomial takes any value between 0 and 1 to about 1.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315
LARGEST_STACK = 4_000_000  # numbers. Beyond about this, padding should cost more than launches.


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
        # One without a gradient is frozen, or took no part in the loss.
        for kernels in stacks_of([each for each in group["params"] if each.grad is not None]):
            weights, gradients, velocities = zip(*map(self._parts, kernels), strict=True)
            shapes = tuple(each.shape for each in weights)
            joined = torch.cat([each.flatten() for each in gradients])
            ahead = apart(joined.nan_to_num_(0, 0, 0), shapes)  # float16 overflows now and then
            torch._foreach_lerp_(velocities, ahead, 1 - MOMENTUM)
            torch._foreach_lerp_(ahead, velocities, MOMENTUM)  # Nesterov's look ahead

            updates = orthogonalise_each(joined.to(self.precision), shapes).to(joined.dtype)
            torch._foreach_mul_(weights, 1 - group["lr"] * self.weight_decay)
            torch._foreach_sub_(weights, apart(updates, shapes), alpha=group["lr"] * self.stride)

    def _parts(self, kernel: Any) -> list[Tensor]:
        """A kernel, its gradient and its velocity, with their axes as they lie in memory."""
        if not (state := self.state[kernel]):
            state["velocity"] = torch.zeros_like(kernel)
        return [each.permute(0, 2, 3, 1) for each in (kernel, kernel.grad, state["velocity"])]


def stacks_of(kernels: list[Tensor]) -> list[list[Tensor]]:
    """Group kernels that a GPU is to treat as one. A CPU would only waste time on the padding."""
    stacks: list[list[Tensor]] = []
    for kernel in sorted(kernels, key=Tensor.numel):
        if stacks and not can_look(kernel):
            shapes = [each.shape for each in (*stacks[-1], kernel)]
            if math.prod(padded(shapes)) <= LARGEST_STACK:
                stacks[-1].append(kernel)
                continue
        stacks.append([kernel])
    return stacks


def padded(shapes: Sequence[torch.Size]) -> tuple[int, int, int]:
    """The shape of a stack of matrices, each with a row for each output channel of its kernel."""
    return len(shapes), max(each[0] for each in shapes), max(each[1:].numel() for each in shapes)


def apart(joined: Tensor, shapes: Sequence[torch.Size]) -> list[Tensor]:
    """View a vector as the tensors that it joins."""
    pieces = joined.split([shape.numel() for shape in shapes])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def orthogonalise_each(joined: Tensor, shapes: tuple[torch.Size, ...]) -> Tensor:
    """Orthogonalise the kernels in a vector. Padding a matrix with zeros changes nothing."""
    if len(shapes) == 1:
        return orthogonalise(joined.view(shapes[0][0], -1)).flatten()
    stack, places = joined.new_zeros(padded(shapes)), places_in_stack(joined, shapes)
    stack.view(-1).scatter_(0, places, joined)
    return orthogonalise(stack).view(-1).gather(0, places)


@constant
def places_in_stack(shapes: tuple[torch.Size, ...]) -> np.ndarray:
    """Where each of the kernels' numbers goes in the flattened stack."""
    filled = np.zeros(padded(shapes), bool)
    for matrix, shape in zip(filled, shapes, strict=True):
        matrix[: shape[0], : shape[1:].numel()] = True
    return np.flatnonzero(filled)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values near to 1 with matrix products alone (Newton and Schulz).

    It takes a matrix, or a stack of them.
    """
    add_product = torch.addmm if matrix.ndim == 2 else torch.baddbmm
    matrix = matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.mT
        higher_terms = add_product(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        matrix = add_product(matrix, higher_terms, matrix, beta=LINEAR)
    return matrix
