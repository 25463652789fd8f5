"""Random views of whole batches. Each example gets its own draws.

Images are floats from 0 to 1, of shape (batch, channels, height, width). Texts are
token numbers, of shape (batch, wordings, tokens).
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.devices import constant
from fairssl.pretrained.encoder import Mixture
from fairssl.settings import View
from fairssl.training.draws import NO_DRAW, Draws, Span, as_draws, chance
from fairssl.training.photo_operations import GREY, OPERATIONS, operate


def augment(inputs: Tensor, view: View, random: np.random.Generator | Draws) -> Tensor:
    """Return a random view of each input, leaving `inputs` unchanged."""
    return augment_together([inputs], [view], as_draws(random, inputs))[0]


def augment_together(parts: Sequence[Tensor], views: Sequence[View], draws: Draws) -> list[Tensor]:
    """Give each of several batches its own view. Images take the operations of one batch."""
    if any(v.crop or v.flip or v.jitter or v.operations or v.cutout for v in views):
        counts = list(map(len, parts))
        images = torch.cat(list(parts)) if parts[1:] else parts[0]
        images = change_images(images, counts, views, draws)
        parts = images.split(counts) if parts[1:] else [images]
    return [perturb(inputs, view, draws) for inputs, view in zip(parts, views, strict=True)]


def change_images(images: Tensor, counts: list[int], views: Sequence[View], draws: Draws) -> Tensor:
    """Crop, flip, jitter, operate and cut out. The next `counts` images get each of the `views`."""
    height, width = images.shape[2:]
    pixels, rounds = max(view.crop for view in views), max(view.operations for view in views)

    def draw(spans_of: Callable[[View], list[Span]], *shape: int) -> Tensor:
        spans = (tuple(spans_of(view)) for view in views)
        return draws.within(tuple(zip(counts, spans, strict=True)), *shape)

    def crop_spans(view: View) -> list[Span]:
        start = range(pixels - view.crop, pixels + view.crop + 1)
        return [start, start, (0, 2) if view.flip else range(1, 2)]

    def operation_spans(view: View) -> list[Span]:
        spans = [
            range(len(OPERATIONS)),
            chance(view.probability),
            (-view.magnitude, view.magnitude),
        ]
        return [*spans * view.operations, *[NO_DRAW] * 3 * (rounds - view.operations)]

    def cutout_spans(view: View) -> list[Span]:
        return [(0, view.cutout * min(height, width) / 2), (0, height), (0, width)]

    if pixels or any(view.flip for view in views):
        images = crop_and_flip(images, pixels, *draw(crop_spans).long())
    if any(view.jitter for view in views):
        images = jitter(images, *draw(lambda view: [(-view.jitter, view.jitter)], 2, 3))
    if rounds:
        operations, skips, levels = draw(operation_spans).unflatten(0, (rounds, 3)).unbind(1)
        images = operate(images, operations.long() * (skips < 0), levels)
    if any(view.cutout for view in views):
        images = cutout(images, *draw(cutout_spans, 1))
    return images


def perturb(inputs: Tensor, view: View, draws: Draws) -> Tensor:
    """Add noise, drop features, and paraphrase."""
    if view.noise:
        inputs = inputs + view.noise * draws.normal(inputs.shape)
    if view.dropout:
        inputs = inputs * ((draws.uniform(inputs.shape) >= view.dropout) / (1 - view.dropout))
    if view.paraphrase and inputs.shape[1] > 1:
        spans = range(1, inputs.shape[1]), chance(view.paraphrase)
        wordings, skips = draws.within(((len(inputs), spans),))
        inputs = put_first(inputs, wordings.long() * (skips < 0))
    return inputs


def mix(
    inputs: Tensor, targets: Tensor, alpha: float, random: np.random.Generator | Draws
) -> tuple[Tensor | Mixture, Tensor]:
    """Blend each example, and its target, with a random partner (mixup).

    The weight is drawn from Beta(alpha, alpha). Texts come back as a `Mixture`.
    """
    if alpha == 0:
        return inputs, targets
    draws = as_draws(random, inputs)
    weights = draws.beta(alpha, len(inputs))
    # The partner gets the smaller weight, so each row stays mostly itself.
    weights = weights.minimum(1 - weights).float()
    partners = draws.permutation(len(inputs))
    targets = targets.lerp(targets[partners], weights[:, None])
    if not inputs.is_floating_point():  # tokens
        return Mixture(inputs, partners, weights, draws.random.random()), targets
    input_weights = weights.view(-1, *[1] * (inputs.ndim - 1))
    return inputs.lerp(inputs.index_select(0, partners), input_weights), targets


def crop_and_flip(images: Tensor, pixels: int, top: Tensor, left: Tensor, side: Tensor) -> Tensor:
    """Reflect `pixels` at each border, and crop from a corner. `side` is 0 to mirror, or 1."""
    count, channels, height, width = images.shape
    rows = windows(images, height, pixels)[1][top]  # (batch, height)
    columns = windows(images, width, pixels)[side, left]  # (batch, width)
    # Both changes only rearrange pixels, so one look-up does them together.
    sources = columns[:, None, :].add(rows[:, :, None], alpha=width)
    sources = sources.view(count, 1, -1).expand(-1, channels, -1)
    return images.flatten(2).gather(2, sources).view(images.shape)


@constant
def windows(size: int, pixels: int) -> np.ndarray:
    """The pixels that each crop of a side keeps, backwards and forwards: (2, starts, size)."""
    reflected = np.pad(np.arange(size), pixels, mode="reflect")
    forwards = np.lib.stride_tricks.sliding_window_view(reflected, size)
    return np.stack([forwards[:, ::-1], forwards])


def jitter(images: Tensor, changes: Tensor) -> Tensor:
    """Resample each image smoothly, under the identity map plus its `changes`, (batch, 2, 3)."""
    matrices = (identity(changes) + changes).to(images.dtype)
    grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


@constant
def identity() -> np.ndarray:
    return np.eye(2, 3)


def cutout(images: Tensor, half_side: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Grey out one square in each image. Its size and centre are in pixels, each (batch, 1)."""
    rows, columns = (
        (torch.arange(0.5, size, device=images.device) - centre).abs() < half_side
        for size, centre in zip(images.shape[2:], (y, x), strict=True)
    )
    return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], GREY)


def put_first(texts: Tensor, wordings: Tensor) -> Tensor:
    """Put one wording of each text first, where the network reads."""
    order = (torch.arange(texts.shape[1], device=texts.device) + wordings[:, None]) % texts.shape[1]
    return texts.take_along_dim(order[..., None], dim=1)
