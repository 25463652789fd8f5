"""An encoder's frozen lower layers, which need to read each text only once."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from fairssl.settings import Text
from fairssl.text.layers import take_apart
from fairssl.text.tokens import PADDING

CAPACITY = 2_000_000_000  # bytes; once they are used up, further texts are read anew each time


class Frozen:
    """Maps tokens to hidden states, and remembers them.

    It is no `nn.Module`, so it stays out of optimisers, weight averages and checkpoints.
    """

    def __init__(self, text: Text, device: torch.device, precision: torch.dtype) -> None:
        self.embeddings, layers, width = take_apart(text)
        self.embeddings.to(device)
        self.layers = nn.Sequential(*layers[: text.frozen]).to(device, precision)
        # One block, since many small tensors that live long would fragment the memory.
        rows = CAPACITY // (width * precision.itemsize)
        self.block = torch.empty(rows, width, dtype=precision, device=device)
        self.used = 0
        self.known: dict[bytes, int] = {}  # where a text's states start

    def __call__(self, tokens: Tensor) -> Tensor:
        """Map (batch, tokens) to (batch, tokens, width), with zeros for the padding."""
        hidden = self.block.new_zeros(*tokens.shape, self.block.shape[1])
        for row, numbers in enumerate(tokens.cpu().numpy()):
            numbers = numbers[numbers != PADDING]
            key, length = numbers.tobytes(), len(numbers)
            if key in self.known:
                hidden[row, :length] = self.block[self.known[key] :][:length]
                continue
            hidden[row, :length] = states = self.read(tokens[row, :length])
            if self.used + length <= len(self.block):
                self.block[self.used :][:length] = states
                self.known[key], self.used = self.used, self.used + length
        return hidden

    @torch.no_grad()
    def read(self, tokens: Tensor) -> Tensor:
        """Run one text alone, so that no other text, and no earlier fit, affects its rounding."""
        with torch.autocast(tokens.device.type, enabled=False):
            return self.layers(self.embeddings(tokens[None]).to(self.block.dtype))[0]


@lru_cache(maxsize=1)
def shared_frozen(
    encoder: str, checksum: str, frozen: int, device: torch.device, precision: torch.dtype
) -> Frozen:
    """All the fits of one process use the same frozen layers, and so the same memory."""
    return Frozen(Text(encoder=encoder, frozen=frozen, tokens=8), device, precision)
