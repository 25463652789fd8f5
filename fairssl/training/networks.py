"""The networks. Each maps a batch of inputs to logits of shape (batch, classes)."""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.devices import as_inputs, layout_of, repeatable, seeded
from fairssl.errors import InputError, described, shortened
from fairssl.pretrained.encoder import Encoder
from fairssl.randomness import stream
from fairssl.settings import Training

BLOCKS = 4  # in each stage; with three stages, that is the depth called 28
SLOPE = 0.1


MakeNetwork = Callable[[tuple[int, ...], int], nn.Module]  # from one input's shape, and the classes
AnyModule = TypeVar("AnyModule", bound=nn.Module)


def build_network(
    settings: Training, examples: Tensor, classes: int, seed: int, make: MakeNetwork | None = None
) -> nn.Module:
    """Make a network for inputs like `examples`, with weights drawn from `seed`."""
    with seeded(int(stream(seed, "weights").integers(2**63)), torch.device("cpu")):
        if make is not None:
            return own_network(make, examples[:2], classes)
        if settings.network == "transformer":
            return transformer(Encoder(settings.text), settings.widths, classes)
        if settings.network == "mlp":
            return mlp(examples[0].numel(), settings.widths, classes)
        build = convnet if settings.network == "convnet" else wide_resnet
        return build(examples, settings.widths, classes)


def laid_out(network: AnyModule, layout: torch.memory_format) -> AnyModule:
    """Change how a network's kernels lie in memory. Older PyTorch does not declare the argument."""
    return network.to(memory_format=layout)  # type: ignore[call-overload, unused-ignore]


def on_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Move a network, and take its kernels out of a layout that the device must not use."""
    if layout_of(device) == torch.contiguous_format:
        laid_out(network, torch.contiguous_format)
    return network.to(device)


@repeatable()
@torch.no_grad()
def predict(model: nn.Module, inputs: np.ndarray) -> np.ndarray:
    """Return a trained model's class probabilities, of shape (examples, classes)."""
    device = next(model.parameters()).device
    chunks = torch.tensor(inputs).split(128)
    with seeded(0, device):  # a reader's network may draw at random even now
        logits = torch.cat([model(as_inputs(chunk.to(device))) for chunk in chunks])
    return logits.softmax(dim=1).cpu().numpy()


def own_network(make: MakeNetwork, examples: Tensor, classes: int) -> nn.Module:
    """A reader's network, once it has shown that it maps `examples` to logits."""
    network, spare = (make(tuple(examples.shape[1:]), classes) for _ in range(2))
    if not isinstance(network, nn.Module):
        raise InputError(f"`network` must return a torch.nn.Module, not {described(network)}.")
    # A layer that `make` hands out again would carry one model's training into the next.
    if {*network.parameters(), *network.buffers()} & {*spare.parameters(), *spare.buffers()}:
        network, spare = copy.deepcopy(network), copy.deepcopy(spare)
    if not any(each.requires_grad for each in network.parameters()):
        raise InputError("The network has no weights that can learn.")

    at_rest = [layer for layer in network.modules() if is_frozen(layer) and not layer.training]
    check_logits(network.cpu().eval(), examples, classes)  # which gives lazy layers their weights
    check_logits(spare.cpu().train(), examples, classes)  # which would move BatchNorm's statistics
    network.train()
    for layer in at_rest:
        layer.eval()
    return network


def is_frozen(layer: nn.Module) -> bool:
    """Whether a layer has weights, none of which learn."""
    return {each.requires_grad for each in layer.parameters()} == {False}


@torch.no_grad()
def check_logits(network: nn.Module, examples: Tensor, classes: int) -> None:
    """Refuse a network that does not map a batch to logits."""
    try:
        logits = network(examples.clone())
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(
            f"The network cannot take a batch of shape {tuple(examples.shape)}: "
            f"{shortened(error, 300)}"
        ) from error
    if not isinstance(logits, Tensor) or logits.shape != (len(examples), classes):
        raise InputError(
            f"The network must give logits of shape (batch, classes), {(len(examples), classes)}, "
            f"but gave {described(logits)}."
        )
    if (logits >= 0).all() and ((logits.sum(dim=1) - 1).abs() < 1e-5).all():
        raise InputError("The network must give logits, not probabilities. Leave its softmax out.")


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
    return laid_out(nn.Sequential(*layers), torch.channels_last)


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
        images = images.contiguous(memory_format=layout_of(images.device))
        return functional.conv2d(images, self.kernels, self.bias, stride=2).relu_()


def wide_resnet(images: Tensor, widths: list[int], classes: int) -> nn.Sequential:
    """The published experiments' network (Zagoruyko and Komodakis, 2016).

    It has a stage of residual blocks for each width. WRN-28-2 has widths 32, 64 and 128.
    """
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
    return laid_out(nn.Sequential(*layers, last), torch.channels_last)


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
        images = (images - self.mean) / self.deviation
        return images.contiguous(memory_format=layout_of(images.device))


def activation(channels: int) -> list[nn.Module]:
    """BatchNorm and a leaky ReLU, which come before each convolution."""
    return [nn.BatchNorm2d(channels), nn.LeakyReLU(SLOPE, inplace=True)]


def convolution(channels: int, width: int, side: int, stride: int = 1) -> nn.Module:
    """A padded convolution without a bias, with He's initial weights."""
    layer = nn.Conv2d(channels, width, side, stride, padding=side // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out")
    return layer


class Mirrored(nn.Module):
    """Averages a network's logits for an image and for its mirror image."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, channels, height, width) to logits."""
        return (self.network(images) + self.network(images.flip(3))) / 2


class MixedPrecision(nn.Module):
    """Runs a network's hidden layers in 16 bits. Its weights and last layer stay in 32.

    Logits in 16 bits often tie, and a tie goes to the class that comes first.
    That would show up as a difference between classes.
    """

    def __init__(self, network: nn.Module, precision: torch.dtype) -> None:
        super().__init__()
        assert isinstance(network, nn.Sequential)  # as all the package's own are
        self.hidden, self.last, self.precision = network[:-1], network[-1], precision

    def forward(self, inputs: Tensor) -> Tensor:
        """Map inputs to logits."""
        with torch.autocast(inputs.device.type, self.precision):
            features = self.hidden(inputs)
        return self.last(features.float())
