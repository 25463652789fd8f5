"""Random views of whole batches. Each example gets its own draws.

Images are floats from 0 to 1, of shape (batch, channels, height, width). Texts are
token numbers, of shape (batch, wordings, tokens).
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.devices import send_like
from fairssl.pretrained.encoder import Mixture
from fairssl.settings import View

GREY = 0.5

# The entry of the affine matrix that each operation sets, and its value at level 1.
# Coordinates span 2, so a shift of 0.6 is 30% of the side.
SLANTS_AND_SHIFTS = {
    "shear_x": (0, 1, 0.3),
    "shear_y": (1, 0, 0.3),
    "translate_x": (0, 2, 0.6),
    "translate_y": (1, 2, 0.6),
}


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
        inputs = inputs + view.noise * send_like(noise, inputs)
    if view.dropout:
        kept = random.random(tuple(inputs.shape), dtype=np.float32) >= view.dropout
        inputs = inputs * send_like(kept / np.float32(1 - view.dropout), inputs)
    if view.paraphrase:
        inputs = paraphrase(inputs, view.paraphrase, random)
    return inputs


def mix(
    inputs: Tensor, targets: Tensor, alpha: float, random: np.random.Generator
) -> tuple[Tensor | Mixture, Tensor]:
    """Blend each example, and its target, with a random partner (mixup).

    The weight is drawn from Beta(alpha, alpha). Texts come back as a `Mixture`.
    """
    if alpha == 0:
        return inputs, targets
    draws = random.beta(alpha, alpha, size=len(inputs))
    # The partner gets the smaller weight, so each row stays mostly itself.
    weights = send_like(np.minimum(draws, 1 - draws), inputs)
    partners = send_like(random.permutation(len(inputs)), inputs)
    targets = targets.lerp(targets[partners], weights[:, None])
    if not inputs.is_floating_point():  # tokens
        return Mixture(inputs, partners, weights, random.random()), targets
    input_weights = weights.view(-1, *[1] * (inputs.ndim - 1))
    return inputs.lerp(inputs.index_select(0, partners), input_weights), targets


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
    sources = send_like(rows * width, images)[:, :, None] + send_like(columns, images)[:, None, :]
    sources = sources.view(count, 1, -1).expand(-1, channels, -1)
    return images.flatten(2).gather(2, sources).view(images.shape)


def jitter(images: Tensor, largest: float, random: np.random.Generator) -> Tensor:
    """Resample each image smoothly, under an affine map near the identity."""
    matrices = np.eye(2, 3) + random.uniform(-largest, largest, size=(len(images), 2, 3))
    grid = functional.affine_grid(
        send_like(matrices, images), list(images.shape), align_corners=False
    )
    return functional.grid_sample(images, grid, align_corners=False)


def cutout(images: Tensor, largest: float, random: np.random.Generator) -> Tensor:
    """Grey out one square, whose side is up to `largest` times the image's."""
    count, _, height, width = images.shape
    half_side = random.uniform(0, largest * min(height, width) / 2, size=(count, 1))

    def covered(size: int) -> Tensor:
        centre = random.uniform(0, size, size=(count, 1))
        return send_like(np.abs(np.arange(size) + 0.5 - centre) < half_side, images).float()

    square = covered(height)[:, None, :, None] * covered(width)[:, None, None, :]
    return images.lerp(images.new_full([1], GREY), square)


def paraphrase(texts: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Put a random paraphrase first, where the network reads, in place of the text itself."""
    count, wordings, _ = texts.shape
    if wordings == 1:
        return texts
    chosen = random.integers(1, wordings, size=count) * (random.random(count) < chance)
    order = (np.arange(wordings) + chosen[:, None]) % wordings
    return texts.take_along_dim(send_like(order, texts)[..., None], dim=1)


def luminance(images: Tensor) -> Tensor:
    """Return the grey version of colour images, with one channel."""
    if images.shape[1] != 3:
        return images.mean(dim=1, keepdim=True)
    red, green, blue = images.split(1, dim=1)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def fade(images: Tensor, towards: Tensor, level: Tensor) -> Tensor:
    """Move 5% to 95% of the way to a degraded version of the image."""
    return images.lerp(towards, 0.05 + 0.9 * level.abs())


def blur(images: Tensor) -> Tensor:
    """Average each pixel with its eight neighbours, counting itself five times."""
    padded = functional.pad(images, [1] * 4, mode="replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:] + 4 * images) / 13


def autocontrast(images: Tensor, _: Tensor) -> Tensor:
    """Stretch each channel to the full range."""
    low, high = images.amin(dim=(2, 3), keepdim=True), images.amax(dim=(2, 3), keepdim=True)
    return (images - low * (high > low)) / torch.where(high > low, high - low, 1)


def equalize(images: Tensor, _: Tensor) -> Tensor:
    """Replace each value by its rank within its channel, flattening the histogram."""
    values = (images * 255).round().long().clamp(0, 255).flatten(2)  # (batch, channels, pixels)
    counts = images.new_zeros(*values.shape[:2], 256)
    counts.scatter_add_(2, values, images.new_ones(values.shape))
    ranks = counts.cumsum(dim=2).gather(2, values).view(images.shape)
    lowest = ranks.amin(dim=(2, 3), keepdim=True)
    span = values.shape[2] - lowest
    return torch.where(span > 0, (ranks - lowest) / span, images)


def posterize(images: Tensor, level: Tensor) -> Tensor:
    """Keep the top 4 to 8 bits of each value."""
    quantum = (4 * level.abs()).round().exp2()
    return ((images * 255).round() / quantum).floor() * quantum / 255


# The photo operations, in the manner of RandAugment. torchvision's makes one draw for a whole
# batch, and consistency training needs one for each image. A `level` runs from -1 to 1, and 0
# is the mildest.
COLOUR: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "autocontrast": autocontrast,
    "equalize": equalize,
    "brightness": lambda images, level: fade(images, images.new_zeros(1), level),
    "colour": lambda images, level: fade(images, luminance(images), level),
    "contrast": lambda images, level: fade(images, luminance(images).mean((2, 3), True), level),
    "sharpness": lambda images, level: fade(images, blur(images), level),
    "posterize": posterize,
    "solarize": lambda images, level: torch.where(images > 1 - level.abs(), 1 - images, images),
}


OPERATIONS = ["identity", *COLOUR, "rotate", *SLANTS_AND_SHIFTS]


def draw_operations(count: int, view: View, random: np.random.Generator) -> np.ndarray:
    """Name one operation for each of `count` images."""
    names = random.choice(OPERATIONS, size=count)
    return np.where(random.random(count) < view.probability, names, "identity")


def random_operations(images: Tensor, view: View, random: np.random.Generator) -> Tensor:
    """Apply `view.operations` random operations to each image."""
    images = images.clone()
    motion = np.eye(3)
    for _ in range(view.operations):
        names = draw_operations(len(images), view, random)
        levels = random.uniform(-view.magnitude, view.magnitude, size=len(images))
        for name, operation in COLOUR.items():
            if len(chosen := np.flatnonzero(names == name)):
                rows, level = send_like(chosen, images), send_like(levels[chosen], images)
                images[rows] = operation(images.index_select(0, rows), level.view(-1, 1, 1, 1))
        motion = motion @ affine_matrices(names, levels)
    # Geometric operations compose, so each image is resampled once, at the end.
    if len(moved := np.flatnonzero((motion != np.eye(3)).any(axis=(1, 2)))):
        rows = send_like(moved, images)
        images[rows] = warp(images.index_select(0, rows), motion[moved, :2])
    return images


def affine_matrices(names: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return a 3 x 3 matrix for each operation: the identity, unless it is geometric."""
    matrices = np.tile(np.eye(3), (len(names), 1, 1))
    angles = np.where(names == "rotate", np.radians(30) * levels, 0)
    matrices[:, 0, 0] = matrices[:, 1, 1] = np.cos(angles)
    matrices[:, 0, 1], matrices[:, 1, 0] = -np.sin(angles), np.sin(angles)
    for name, (row, column, largest) in SLANTS_AND_SHIFTS.items():
        matrices[:, row, column] += np.where(names == name, largest * levels, 0)
    return matrices


def warp(images: Tensor, matrices: np.ndarray) -> Tensor:
    """Move each image's pixels under its own 2 x 3 affine matrix, and fill the rest with grey."""
    y, x = ((2 * np.arange(size) + 1) / size - 1 for size in images.shape[2:])
    # A source is a part from the column plus a part from the row: far cheaper than affine_grid.
    across = send_like(matrices[..., :1] * x, images)  # (batch, 2, width)
    down = send_like(matrices[..., 1:2] * y + matrices[..., 2:], images)  # (batch, 2, height)
    grid = (across[:, :, None, :] + down[:, :, :, None]).permute(0, 2, 3, 1)
    return functional.grid_sample(images - GREY, grid, "nearest", align_corners=False).add_(GREY)
