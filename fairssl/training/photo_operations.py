"""The photo operations of a view, in the manner of RandAugment.

torchvision's makes one draw for a whole batch, and consistency training needs one for each image.
Images are floats from 0 to 1, (batch, channels, height, width).

A GPU takes longer to launch a small operation than to do it. So operations that are alike share
a function, which it applies to every image, and no shape depends on what was drawn.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.devices import can_look, constant

GREY = 0.5

# The entry of the affine matrix that each operation sets, and its value at level 1.
# Coordinates span 2, so a shift of 0.6 is 30% of the side.
SLANTS_AND_SHIFTS = {
    "shear_x": (0, 1, 0.3),
    "shear_y": (1, 0, 0.3),
    "translate_x": (0, 2, 0.6),
    "translate_y": (1, 2, 0.6),
}
LARGEST_TURN = np.radians(30)

STRETCHES = ["autocontrast", "equalize"]
FADES = ["brightness", "colour", "contrast", "sharpness"]
MOVES = ["rotate", *SLANTS_AND_SHIFTS]
OPERATIONS = ["identity", *STRETCHES, *FADES, "posterize", "solarize", *MOVES]
FAMILIES = {"stretch": STRETCHES, "fade": FADES, "move": MOVES} | {o: [o] for o in OPERATIONS}


def operate(images: Tensor, operations: Tensor, levels: Tensor) -> Tensor:
    """Apply some rounds of operations.

    Parameters
    ----------
    operations, levels
        Each image's position in `OPERATIONS`, and its level, both (rounds, batch). A level runs
        from -1 to 1, and 0 is the mildest.
    """
    # For each family, whether an image drew it: (rounds, batch, 1, 1, 1), as are the next four.
    drew = dict(zip(FAMILIES, members(images)[:, operations, None, None, None], strict=True))
    strengths = levels.abs().to(images.dtype)[..., None, None, None]
    shares = 0.05 + 0.9 * strengths
    quanta = (4 * strengths).round().exp2()
    thresholds = 1 - strengths

    changes: list[tuple[str, Callable[..., Tensor], list[Tensor]]] = [
        ("stretch", stretch, [drew["equalize"]]),
        ("fade", fade, [shares, drew["brightness"], drew["contrast"], drew["sharpness"]]),
        ("posterize", posterize, [quanta]),
        ("solarize", solarize, [thresholds]),
    ]
    for turn in range(len(operations)):
        for family, change, values in changes:
            images = apply(change, drew[family][turn], images, *(each[turn] for each in values))
    # Moves compose, so each image is resampled once, at the end.
    motion, *later = affine_matrices(operations, levels)
    for matrices in later:
        motion = motion @ matrices
    return apply(warp, drew["move"].any(dim=0), images, motion)


def apply(change: Callable[..., Tensor], chosen: Tensor, images: Tensor, *values: Tensor) -> Tensor:
    """Change the `chosen` images, with their rows of `values`. A CPU skips the others."""
    if not can_look(images):
        return torch.where(chosen, change(images, *values), images)
    if not len(rows := chosen.flatten().nonzero()[:, 0]):
        return images
    changed = change(*(each.index_select(0, rows) for each in (images, *values)))
    return images.index_copy(0, rows, changed)


@constant
def members() -> np.ndarray:
    """Which operations each family has: (families, operations)."""
    return np.array([np.isin(OPERATIONS, names) for names in FAMILIES.values()])


def stretch(images: Tensor, by_rank: Tensor) -> Tensor:
    """Stretch each channel to the full range. Stretching its ranks flattens the histogram."""
    values = apply(ranks, by_rank, images)
    low = values.amin(dim=(2, 3), keepdim=True)
    span = values.amax(dim=(2, 3), keepdim=True) - low
    # A blank channel stays. Dividing by its zero would spoil a gradient all the same.
    return torch.where(span > 0, (values - low) / span.clamp(min=1e-12), images)


def ranks(images: Tensor) -> Tensor:
    """Count, for each value, those in its channel that are no brighter."""
    values = (images * 255).round().long().clamp(0, 255).flatten(2)  # (batch, channels, pixels)
    counts = images.new_zeros(*values.shape[:2], 256)
    counts.scatter_add_(2, values, one(images).expand(values.shape))
    return counts.cumsum(dim=2).gather(2, values).view(images.shape)


@constant
def one() -> np.ndarray:
    return np.ones(1)


def fade(images: Tensor, share: Tensor, dark: Tensor, flat: Tensor, soft: Tensor) -> Tensor:
    """Move part of the way to the grey version, or else to a `dark`, `flat` or `soft` one."""
    grey = luminance(images).masked_fill_(dark, 0)
    grey = torch.where(flat, grey.mean(dim=(2, 3), keepdim=True), grey)
    return images.lerp(torch.where(soft, blur(images), grey), share)


def luminance(images: Tensor) -> Tensor:
    """Return the grey version of colour images, with one channel."""
    if images.shape[1] != 3:
        return images.mean(dim=1, keepdim=True)
    return (images * brightness_of_colours(images)).sum(dim=1, keepdim=True)


@constant
def brightness_of_colours() -> np.ndarray:
    return np.array([0.299, 0.587, 0.114])[:, None, None]


def blur(images: Tensor) -> Tensor:
    """Average each pixel with its eight neighbours, counting itself five times."""
    padded = functional.pad(images, [1] * 4, mode="replicate")
    sums = padded.unfold(2, 3, 1).sum(dim=-1).unfold(3, 3, 1).sum(dim=-1)
    return sums.add(images, alpha=4) / 13


def posterize(images: Tensor, quantum: Tensor) -> Tensor:
    """Round each of the 256 values down to a multiple of `quantum`."""
    values = (images * 255).round()
    return (values - values % quantum) / 255


def solarize(images: Tensor, threshold: Tensor) -> Tensor:
    """Invert what is brighter than `threshold`."""
    return torch.where(images > threshold, 1 - images, images)


def affine_matrices(operations: Tensor, levels: Tensor) -> Tensor:
    """Return a 3 x 3 matrix for each operation: the identity, unless it moves pixels."""
    phase, turn, slope = affine_terms(levels)[:, operations]
    levels = levels[..., None, None]
    return phase.addcmul(turn, levels).sin().addcmul(slope, levels)


@constant
def affine_terms() -> np.ndarray:
    """Every entry is sin(phase + turn * level) + slope * level: (3, operations, 3, 3)."""
    phase, turn, slope = terms = np.zeros((3, len(OPERATIONS), 3, 3))
    phase[:] = np.eye(3) * np.pi / 2  # which makes the diagonal's sines cosines
    turn[OPERATIONS.index("rotate"), :2, :2] = LARGEST_TURN * np.array([[1, -1], [1, 1]])
    for name, (row, column, largest) in SLANTS_AND_SHIFTS.items():
        slope[OPERATIONS.index(name), row, column] = largest
    return terms


def warp(images: Tensor, matrices: Tensor) -> Tensor:
    """Move each image's pixels under its own affine matrix, and fill the rest with grey."""
    y, x = (centres(matrices, size) for size in images.shape[2:])
    # A source is a part from the column plus a part from the row: far cheaper than affine_grid.
    across = (matrices[:, :2, :1] * x).to(images.dtype)  # (batch, 2, width)
    down = matrices[:, :2, 2:].addcmul(matrices[:, :2, 1:2], y).to(images.dtype)
    grid = (across[:, :, None, :] + down[:, :, :, None]).permute(0, 2, 3, 1)
    return functional.grid_sample(images - GREY, grid, "nearest", align_corners=False).add_(GREY)


@constant
def centres(size: int) -> np.ndarray:
    """Where pixels lie along a side that runs from -1 to 1."""
    return (2 * np.arange(size) + 1) / size - 1
