"""Muon (Jordan et al., 2024): momentum, with each kernel's step made nearly orthogonal.

A gradient is dominated by a few directions. Giving every direction about the
same length lets a short run learn the others too. PyTorch's own Muon takes
only matrices, and only in bfloat16, which most processors have to emulate.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
ITERATIONS = 3
# Applied again and again, this odd polynomial takes any value between 0 and 1 to about 1.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.Optimizer):
    """Moves convolution kernels by `stride` times the learning rate, and decays them as AdamW."""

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
