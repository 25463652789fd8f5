"""The network of the published experiments (Zagoruyko and Komodakis, 2016)."""

import torch
from torch import Tensor, nn

BLOCKS = 4  # in each stage; with three stages, that is the depth called 28
SLOPE = 0.1


def wide_resnet(images: Tensor, widths: list[int], classes: int) -> nn.Sequential:
    """A stage of residual blocks for each width. WRN-28-2 has widths 32, 64 and 128."""
    channels = 16
    layers: list[nn.Module] = [Standardise(images), convolution(images.shape[1], channels, 3)]
    for stage, width in enumerate(widths):
        for block in range(BLOCKS):
            layers.append(Block(channels, width, stride=2 if stage and not block else 1))
            channels = width
    layers += [*activation(channels), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    last = nn.Linear(channels, classes)
    nn.init.xavier_normal_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*layers, last).to(memory_format=torch.channels_last)


class Block(nn.Module):
    """Adds to its input what two convolutions make of it."""

    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *activation(channels),
            convolution(channels, width, 3, stride),
            *activation(width),
            convolution(width, width, 3),
        )
        same_shape = channels == width and stride == 1
        self.shortcut = nn.Identity() if same_shape else convolution(channels, width, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        """Map (batch, channels, side, side) to (batch, width, side / stride, side / stride)."""
        return self.shortcut(features) + self.residual(features)


class Standardise(nn.Module):
    """Gives each colour channel mean 0 and variance 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", images.mean(dim=(0, 2, 3), keepdim=True))
        self.register_buffer("deviation", images.std(dim=(0, 2, 3), keepdim=True).clamp(min=1e-3))

    def forward(self, images: Tensor) -> Tensor:
        """Keep the shape, (batch, channels, height, width)."""
        return ((images - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)


def activation(channels: int) -> list[nn.Module]:
    """BatchNorm and a leaky ReLU, which come before each convolution."""
    return [nn.BatchNorm2d(channels), nn.LeakyReLU(SLOPE, inplace=True)]


def convolution(channels: int, width: int, side: int, stride: int = 1) -> nn.Module:
    """A padded convolution without a bias, with He's initial weights."""
    layer = nn.Conv2d(channels, width, side, stride, padding=side // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out")
    return layer
