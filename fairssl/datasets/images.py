"""Pixels as bytes, whatever depth and range they were stored in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fairssl.errors import InputError

SIDE = 32
SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Images that Pillow may be unable to open. Skipping them would lose examples silently.
SUFFIXES |= {".avif", ".heic", ".heif", ".jfif", ".jxl", ".jp2", ".jpe", ".pbm", ".tga"}
SUFFIXES |= {".dcm", ".nii", ".exr", ".dng", ".cr2", ".nef", ".arw"}


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Take whole numbers from 0 to 255, or floats from 0 to 1."""
    low, high = pixels.min(), pixels.max()
    if pixels.dtype != np.uint8 and (low < 0 or high > 255 or (high > 1 and (pixels % 1).any())):
        raise InputError(
            f"Pixels run from {low:g} to {high:g}. Give whole numbers from 0 to 255, or floats "
            "from 0 to 1."
        )
    full = 1 if high <= 1 else 255
    if 0 < high <= full / 8:  # all but black, as a 4-bit scan would be
        full = high
    return np.ascontiguousarray(
        pixels if full == 255 else (pixels * (255 / full)).round(), np.uint8
    )


def shared_windows(files: list[Path]) -> dict[str, tuple[float, float]]:
    """One scale of grey for all the files of each depth, so that a dark image stays dark."""
    ends: dict[str, list] = {}
    for file in files:
        with opened(file) as image:
            if kind := deep_kind(image):
                pixels = np.asarray(image, dtype=float)
                if not np.isfinite(pixels).all():
                    raise ValueError("it has missing or infinite pixels")
                # A few dead or hot pixels must not set the scale.
                ends.setdefault(kind, []).extend(
                    np.quantile(pixels, [0.001, 0.999], method="nearest")
                )
    return {kind: window_for(min(own), max(own), kind) for kind, own in ends.items()}


def deep_kind(image: Image.Image) -> str | None:
    """``F`` for floats and ``I`` for more than 8 bits, which Pillow's `convert` would clip."""
    return image.mode[0] if image.mode[0] in "FI" else None


def window_for(low: float, high: float, kind: str) -> tuple[float, float]:
    """The values to show as black and white: the format's own range, if the pixels use it."""
    full = 1 if kind == "F" and high <= 1 else 2 ** int(max(high, 1)).bit_length()
    if high == low or (low >= 0 and high - low > full / 4):
        return 0, full
    return low, high


def read_image(file: Path, windows: dict[str, tuple[float, float]] | None = None) -> np.ndarray:
    """Return the upright, central square of an image, as (SIDE, SIDE, 3) bytes."""
    with opened(file) as stored:
        image = ImageOps.exif_transpose(stored)
        if kind := deep_kind(image):
            pixels = np.asarray(image, dtype=float)
            low, high = windows[kind] if windows else window_for(pixels.min(), pixels.max(), kind)
            image = Image.fromarray(
                (256 * (pixels - low) / (high - low)).clip(0, 255).astype(np.uint8)
            )
        white = Image.new("RGBA", image.size, "white")
        opaque = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
        return np.asarray(ImageOps.fit(opaque, (SIDE, SIDE)))


@contextmanager
def opened(file: Path) -> Iterator[Image.Image]:
    """Open an image, and name the file in whatever goes wrong with it."""
    try:
        with Image.open(file) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{file} cannot be read as an image ({error}). Convert or remove it."
        ) from None
