"""Data sets from folders of images, whatever depth and range their pixels were stored in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fairssl.datasets.arrays import from_arrays
from fairssl.datasets.dataset import Dataset
from fairssl.errors import InputError, shown

DEEPEST = 4  # folders below the root
# Words in the names of the folders that divide a data set, as in "seg_train" or "Test Images".
PARTS = {
    "train": r"train(ing)?",
    "test": r"test(ing)?|hold[ _-]?out",
    "validation": r"val|valid(ation)?|dev|eval(uation)?",
}

SIDE = 32
SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Images that Pillow may be unable to open. Skipping them would lose examples silently.
SUFFIXES |= {".avif", ".heic", ".heif", ".jfif", ".jxl", ".jp2", ".jpe", ".pbm", ".tga"}
SUFFIXES |= {".dcm", ".nii", ".exr", ".dng", ".cr2", ".nef", ".arw"}


def from_image_folder(root: Path) -> Dataset:
    """Read ``root/class/image`` or ``root/class/group/image``.

    `root` may instead hold folders for training, testing and validation, each laid out like that.
    """
    files = image_files(root, DEEPEST)
    if not files:
        raise InputError(f"{root} holds no images. Put them in one subfolder per class.")
    folders = [file.relative_to(root).parts[:-1] for file in files]

    masks = {}
    if part_of := find_parts(root, folders):
        parts = np.array([part_of[each[0]] for each in folders])
        masks = {name: parts == name for name in ("test", "validation") if name in parts}
        folders = [each[1:] for each in folders]
    if list(masks) == ["validation"]:  # the only images that were held out
        masks = {"test": masks["validation"]}

    for file, each in zip(files, folders, strict=True):
        if len(each) not in (1, 2) or len(each) != len(folders[0]):
            raise InputError(
                f"{file} is out of place. Put every image at class/image, or every image at "
                "class/group/image."
            )
    labels, groups = [each[0] for each in folders], [each[-1] for each in folders]
    if len(folders[0]) == 2 and {"train"} < set(map(part_named, groups)) - {None}:
        raise InputError(
            f"In {root}, the folders for training and testing lie inside the classes, and would be "
            "taken for groups. Put the classes inside them: train/class/image and test/class/image."
        )
    windows = shared_windows(files)
    images = np.stack([read_image(file, windows) for file in files])
    return from_arrays(images, labels, groups, name=root.resolve().name, **masks)


def part_named(folder: str) -> str | None:
    """The part of a data set that a folder's name stands for, if any."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder).lower()
    for part, pattern in PARTS.items():
        if re.search(rf"(?<![a-z])({pattern})(set|data|images)?(?![a-z])", words):
            return part
    return None


def find_parts(root: Path, folders: list[tuple[str, ...]]) -> dict[str, str | None]:
    """The part that each folder at the top holds, or nothing if they are classes."""
    part_of = {name: part_named(name) for name in {each[0] if each else "" for each in folders}}
    parts = set(part_of.values())
    if None not in parts and "train" in parts and len(parts) > 1:
        return part_of
    # "train" beside "bus" is a class, unless it has classes inside it or a test beside it.
    nested = any(len(each) > 1 and part_of[each[0]] == "train" for each in folders)
    if (
        (None not in parts and len(parts) > 1)
        or (nested and len(part_of) <= 3)
        or {"train", "test"} <= parts
    ):
        raise InputError(
            f"{root} seems to be divided for training and testing, but has the folders "
            f"{', '.join(map(shown, sorted(part_of)[:8]))}. It needs train and test, perhaps val, "
            "and no other images. Or pass the train folder, and a test part is drawn from it."
        )
    return {}


def image_files(folder: Path, depth: int) -> list[Path]:
    """List images in the same order on every system, passing over hidden files."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    files, barren = [], []
    for path in paths:
        if path.name.startswith((".", "__MACOSX", "__pycache__", "@eaDir")):
            continue
        if path.is_dir():
            inner = image_files(path, depth - 1) if depth else []
            files += inner
            barren += [] if inner else [path]
        elif path.suffix.lower() in SUFFIXES:
            files.append(path)
    if files and barren:  # a class or a group would vanish
        raise InputError(
            f"{barren[0]} holds no image that can be read. Convert its files to PNG or JPEG or, if "
            "it is no class or group, move it away."
        )
    return files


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


def read_image(file: Path, windows: dict[str, tuple[float, float]]) -> np.ndarray:
    """Return the upright, central square of an image, as (SIDE, SIDE, 3) bytes."""
    with opened(file) as stored:
        image = ImageOps.exif_transpose(stored)
        if kind := deep_kind(image):
            pixels = np.asarray(image, dtype=float)
            low, high = windows[kind]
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
