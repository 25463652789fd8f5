"""Mixed precision: 16-bit arithmetic, on the devices where it is faster."""

import torch
from torch import Tensor, nn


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


class MixedPrecision(nn.Module):
    """Runs a network's hidden layers in 16 bits. Its weights and last layer stay in 32.

    Logits in 16 bits often tie, and a tie goes to the class that comes first.
    That would show up as a difference between classes.
    """

    def __init__(self, network: nn.Sequential, precision: torch.dtype) -> None:
        super().__init__()
        self.hidden, self.last, self.precision = network[:-1], network[-1], precision

    def forward(self, inputs: Tensor) -> Tensor:
        """Map inputs to logits."""
        with torch.autocast(inputs.device.type, self.precision):
            features = self.hidden(inputs)
        return self.last(features.float())
