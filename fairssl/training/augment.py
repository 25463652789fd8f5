"""Augmentation of whole batches. Each example gets its own random draws.

Images are floats from 0 to 1, of shape (batch, channels, height, width). Texts are
token numbers, of shape (batch, wordings, tokens).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.settings import FixMatch, Supervised, View
from fairssl.training.devices import like
from fairssl.training.operations import GREY, random_operations


def augment(inputs: Tensor, view: View, random: np.random.Generator) -> Tensor:
    """Return a random view of each input, leaving `inputs` unchanged."""
    if view.crop or view.flip:
        inputs = crop_and_flip(inputs, view.crop, view.flip, random)
    if view.jitter:
        inputs = jitter(inputs, view.jitter, random)
    if view.operations:
        inputs = random_operations(inputs, view, random)
    if view.cutout:
        inputs = cutout(inputs, view.cutout, random)
    if view.noise:
        noise = random.standard_normal(tuple(inputs.shape), dtype=np.float32)
        inputs = inputs + view.noise * like(noise, inputs)
    if view.paraphrase:
        inputs = paraphrase(inputs, view.paraphrase, random)
    return inputs


def weak_and_strong(
    inputs: Tensor, settings: Supervised | FixMatch, random: np.random.Generator
) -> Tensor:
    """Give a share of a shuffled batch the strong view, and the rest the weak one."""
    count = round(settings.strong_share * len(inputs))
    parts = [(inputs[:count], settings.strong), (inputs[count:], settings.weak)]
    return torch.cat([augment(part, view, random) for part, view in parts if len(part)])


def crop_and_flip(images: Tensor, pixels: int, flip: bool, random: np.random.Generator) -> Tensor:
    """Shift by up to `pixels` each way, and mirror half of the images if `flip`."""
    count, channels, height, width = images.shape

    def shifted(size: int) -> np.ndarray:
        offsets = random.integers(-pixels, pixels, size=(count, 1), endpoint=True)
        reflected = np.pad(np.arange(size), pixels, mode="reflect")
        return reflected[pixels + offsets + np.arange(size)]  # (batch, size)

    rows, columns = shifted(height), shifted(width)
    if flip:
        columns = np.where(random.random((count, 1)) < 0.5, columns[:, ::-1], columns)

    # Both changes only rearrange pixels, so one look-up does them together.
    sources = like(rows * width, images)[:, :, None] + like(columns, images)[:, None, :]
    sources = sources.view(count, 1, -1).expand(-1, channels, -1)
    return images.flatten(2).gather(2, sources).view(images.shape)


def jitter(images: Tensor, largest: float, random: np.random.Generator) -> Tensor:
    """Resample each image smoothly, under an affine map near the identity."""
    matrices = np.eye(2, 3) + random.uniform(-largest, largest, size=(len(images), 2, 3))
    grid = functional.affine_grid(like(matrices, images), list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def cutout(images: Tensor, largest: float, random: np.random.Generator) -> Tensor:
    """Grey out one square, whose side is up to `largest` times the image's."""
    count, _, height, width = images.shape
    half_side = random.uniform(0, largest * min(height, width) / 2, size=(count, 1))

    def covered(size: int) -> Tensor:
        centre = random.uniform(0, size, size=(count, 1))
        return like(np.abs(np.arange(size) + 0.5 - centre) < half_side, images).float()

    square = covered(height)[:, None, :, None] * covered(width)[:, None, None, :]
    return images.lerp(images.new_full([1], GREY), square)


def paraphrase(texts: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Put a random paraphrase first, where the network reads, in place of the text itself."""
    count, wordings, _ = texts.shape
    if wordings == 1:
        return texts
    chosen = random.integers(1, wordings, size=count) * (random.random(count) < chance)
    order = (np.arange(wordings) + chosen[:, None]) % wordings
    return texts.take_along_dim(like(order, texts)[..., None], dim=1)
