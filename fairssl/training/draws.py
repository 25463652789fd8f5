"""The random numbers behind views, as tensors.

On a CPU they come from NumPy. A GPU draws its own, from the same distributions, since a step
that waits for numbers from the host is slow, and cannot be captured and replayed.
"""

import numpy as np
import torch
from scipy.special import betaincinv
from torch import Tensor

from fairssl.devices import constant, send

QUANTILES = 4096  # the values that a GPU's draws from a Beta distribution can take

# One of some whole numbers from zero up, or any number between two. ``.long()`` reads the first.
Span = range | tuple[float, float]
NO_DRAW = range(1)  # always 0, and takes nothing from NumPy's stream
# A batch comes in parts. Each has its count of examples, and the spans of an example's numbers.
Parts = tuple[tuple[int, tuple[Span, ...]], ...]


def chance(probability: float) -> Span:
    """The span whose draws are below zero with this probability."""
    return -probability, 1 - probability


class HostDraws:
    """NumPy's draws, sent to a device. Records depend on their order."""

    def __init__(self, random: np.random.Generator, device: torch.device) -> None:
        self.random, self.device = random, device

    def within(self, parts: Parts, *shape: int) -> Tensor:
        """Draw from each span for each example: (spans, examples, *shape)."""

        def draw(span: Span, count: int) -> np.ndarray:
            if isinstance(span, range):
                return self.random.integers(span.start, span.stop, (count, *shape))
            return self.random.uniform(*span, (count, *shape))

        drawn = [np.array([draw(span, count) for span in spans], float) for count, spans in parts]
        return send(np.concatenate(drawn, axis=1), self.device)

    def uniform(self, shape: torch.Size) -> Tensor:
        """Numbers from 0 to 1."""
        return send(self.random.random(tuple(shape), dtype=np.float32), self.device)

    def normal(self, shape: torch.Size) -> Tensor:
        """Gaussian noise."""
        return send(self.random.standard_normal(tuple(shape), dtype=np.float32), self.device)

    def beta(self, alpha: float, count: int) -> Tensor:
        """Draws from Beta(alpha, alpha)."""
        return send(self.random.beta(alpha, alpha, count), self.device)

    def permutation(self, count: int) -> Tensor:
        """The numbers below `count`, shuffled."""
        return send(self.random.permutation(count), self.device)


class DeviceDraws:
    """The same draws, made where they are used."""

    def __init__(self, random: np.random.Generator, device: torch.device) -> None:
        self.random, self.device = random, device
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)

    def reseed(self) -> None:
        """Follow NumPy's stream, which a checkpoint holds. Call it before each step."""
        self.generator.manual_seed(int(self.random.integers(2**63)))

    def within(self, parts: Parts, *shape: int) -> Tensor:
        drawn = self.uniform((len(parts[0][1]), sum(count for count, _ in parts), *shape))
        starts, lengths = ends_of(drawn, parts).view(2, *drawn.shape[:2], *[1] * len(shape))
        return starts.addcmul(lengths, drawn)

    def uniform(self, shape: tuple[int, ...]) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, shape: tuple[int, ...]) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def beta(self, alpha: float, count: int) -> Tensor:
        # PyTorch's own Beta distribution takes no generator.
        drawn = self.uniform((count,))
        return beta_quantiles(drawn, alpha)[(QUANTILES * drawn).long()]

    def permutation(self, count: int) -> Tensor:
        return self.uniform((count,)).argsort(stable=True)


Draws = HostDraws | DeviceDraws


def as_draws(random: np.random.Generator | Draws, inputs: Tensor) -> Draws:
    """Take a reader's generator, whose draws are then the same on every device."""
    return random if isinstance(random, Draws) else HostDraws(random, inputs.device)


@constant
def ends_of(parts: Parts) -> np.ndarray:
    """Where each span starts, and its length: (2, spans, examples)."""

    def ends(span: Span) -> tuple[float, float]:
        # Just short of a range's end, which rounding must not reach.
        low, high = (span.start, span.stop * (1 - 1e-6)) if isinstance(span, range) else span
        return low, high - low

    table = np.array([list(map(ends, spans)) for _, spans in parts], float)
    return table.repeat([count for count, _ in parts], axis=0).T


@constant
def beta_quantiles(alpha: float) -> np.ndarray:
    """Equally likely values of Beta(alpha, alpha)."""
    return betaincinv(alpha, alpha, (np.arange(QUANTILES) + 0.5) / QUANTILES)
