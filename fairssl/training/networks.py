"""The networks. Each maps a batch of inputs to logits of shape (batch, classes)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.randomness import stream
from fairssl.settings import Training
from fairssl.text.encoder import Encoder
from fairssl.training.devices import seeded
from fairssl.training.wide_resnet import wide_resnet


def build_network(settings: Training, examples: Tensor, classes: int, seed: int) -> nn.Sequential:
    """Make a network for inputs like `examples`, with weights drawn from `seed`."""
    with seeded(int(stream(seed, "weights").integers(2**63)), torch.device("cpu")):
        if settings.network == "transformer":
            return transformer(Encoder(settings.text), settings.widths, classes)
        if settings.network == "mlp":
            return mlp(examples[0].numel(), settings.widths, classes)
        build = convnet if settings.network == "convnet" else wide_resnet
        return build(examples, settings.widths, classes)


def mlp(features: int, widths: list[int], classes: int) -> nn.Sequential:
    """A multilayer perceptron."""
    layers: list[nn.Module] = [nn.Flatten()]
    for width in widths:
        layers += [nn.Linear(features, width), nn.ReLU()]
        features = width
    return nn.Sequential(*layers, nn.Linear(features, classes))


def transformer(encoder: Encoder, widths: list[int], classes: int) -> nn.Sequential:
    """An encoder with MixText's small head."""
    layers: list[nn.Module] = [encoder]
    for features, width in pairwise([encoder.width, *widths]):
        layers += [nn.Linear(features, width), nn.Tanh()]
    return nn.Sequential(*layers, nn.Linear(widths[-1], classes))


def convnet(images: Tensor, widths: list[int], classes: int) -> nn.Sequential:
    """Whitening, then 3 x 3 convolutions, with pooling after the first and the third."""
    layers: list[nn.Module] = [whitening := Whitening(images)]
    channels = len(whitening.kernels)
    for position, width in enumerate(widths):
        layers.append(nn.Conv2d(channels, width, kernel_size=3, padding=1, bias=False))
        if position in (0, 2):
            layers.append(nn.MaxPool2d(2))  # before BatchNorm, which then has less to do
        layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class Mirrored(nn.Module):
    """Averages a network's logits for an image and for its mirror image."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, channels, height, width) to logits."""
        return (self.network(images) + self.network(images.flip(3))) / 2


class Whitening(nn.Module):
    """A frozen layer that decorrelates 2 x 2 patches, halving the image's side.

    Neighbouring pixels are nearly equal, which makes gradient descent slow.
    Removing that correlation first is a trick from Keller Jordan's airbench.
    """

    kernels: Tensor
    bias: Tensor

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        patches = functional.unfold(images, 2, stride=2).transpose(1, 2).flatten(0, 1)
        variances, directions = torch.linalg.eigh(patches.T.cov())
        # The constant keeps directions that hold only noise from being blown up.
        kernels = directions.T / (variances[:, None] + 5e-4).sqrt()
        kernels = torch.cat([kernels, -kernels])  # both signs, so the ReLU loses nothing
        self.register_buffer("kernels", kernels.view(len(kernels), -1, 2, 2))
        self.register_buffer("bias", -kernels @ patches.mean(dim=0))

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, channels, height, width) to 8 times the channels at half the size."""
        images = images.contiguous(memory_format=torch.channels_last)
        return functional.conv2d(images, self.kernels, self.bias, stride=2).relu_()
