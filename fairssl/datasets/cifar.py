"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009)."""

import tarfile
import warnings
from dataclasses import replace
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fairssl.datasets.arrays import as_examples, divide
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, data_folder, fetch
from fairssl.errors import InputError, shortened
from fairssl.storage import read_arrays

ARRAYS = ["x_train", "y_train", "x_test", "y_test", "classes"]
# Of the data behind the shipped records. A compressed or partial copy has another.
FINGERPRINTS = {"cifar10": "5dd752f69bbb48f4", "cifar100": "a4d0c36804eb95cf"}

# The University of Toronto's copies on the Hugging Face hub: a folder, and each part's checksum.
HUB = "https://huggingface.co/datasets/uoft-cs"
MIRRORS = {
    "cifar10": (
        "0b2714987fa478483af9968de7c934580d0bb9a2/plain_text",
        {
            "train": "8428b53a88a11ac374111006708df51469e315a22ac6d66470afd9c78d2ae883",
            "test": "841389e6f2d64f28bf17310e430aebac20ec3ba611a3c5e231dc93c645ce84de",
        },
    ),
    "cifar100": (
        "aadb3af77e9048adbea6b47c21a81e47dd092ae5/cifar100",
        {
            "train": "694865d6b990e234804f01268586c41e88bcbbb75e20858432c05ad4081aca23",
            "test": "98776c529bb146a9c791229df74a5cf076be9b43d82dbbd334b6a7788d73dc68",
        },
    ),
}

_TEN_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck"
_FINE_CLASSES = {
    "aquatic_mammals": "beaver dolphin otter seal whale",
    "fish": "aquarium_fish flatfish ray shark trout",
    "flowers": "orchid poppy rose sunflower tulip",
    "food_containers": "bottle bowl can cup plate",
    "fruit_and_vegetables": "apple mushroom orange pear sweet_pepper",
    "household_electrical_devices": "clock keyboard lamp telephone television",
    "household_furniture": "bed chair couch table wardrobe",
    "insects": "bee beetle butterfly caterpillar cockroach",
    "large_carnivores": "bear leopard lion tiger wolf",
    "large_man-made_outdoor_things": "bridge castle house road skyscraper",
    "large_natural_outdoor_scenes": "cloud forest mountain plain sea",
    "large_omnivores_and_herbivores": "camel cattle chimpanzee elephant kangaroo",
    "medium_mammals": "fox porcupine possum raccoon skunk",
    "non-insect_invertebrates": "crab lobster snail spider worm",
    "people": "baby boy girl man woman",
    "reptiles": "crocodile dinosaur lizard snake turtle",
    "small_mammals": "hamster mouse rabbit shrew squirrel",
    "trees": "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "vehicles_1": "bicycle bus motorcycle pickup_truck train",
    "vehicles_2": "lawn_mower rocket streetcar tank tractor",
}
COARSE_OF = {fine: coarse for coarse, names in _FINE_CLASSES.items() for fine in names.split()}


def cifar10() -> Dataset:
    """Photographs in ten classes. Each class is a group."""
    arrays = find("cifar10", ARRAYS)
    return assemble("cifar10", arrays, label_of_class=arrays["classes"])


def cifar100() -> Dataset:
    """Photographs with 20 coarse labels. The 100 fine classes are the groups.

    Nine of the official test images are exact copies of images in our training part.
    """
    arrays = find("cifar100", [*ARRAYS, "coarse_of_class"])
    return assemble("cifar100", arrays, label_of_class=arrays["coarse_of_class"])


def assemble(name: str, arrays: dict[str, np.ndarray], label_of_class: np.ndarray) -> Dataset:
    """Join the official parts, and hold out a tenth of the training images."""
    images, classes = [], []
    for part in ("train", "test"):
        pixels, numbers = arrays[f"x_{part}"], arrays[f"y_{part}"]
        if len(pixels) != len(numbers):
            raise InputError(
                f"{name}.npz has {len(pixels)} {part} images but {len(numbers)} labels."
            )
        # Copies of CIFAR differ in row order. Sorted, they give a seed the same examples.
        order = sorted(range(len(pixels)), key=lambda row: (numbers[row], pixels[row].tobytes()))
        images.append(pixels[order])
        classes.append(numbers[order])
    fine = np.concatenate(classes)
    test = np.arange(len(fine)) >= len(classes[0])
    labels, groups = label_of_class[fine], arrays["classes"][fine]
    # The official parts stay whole, so that results can be set beside published ones.
    pixels = as_examples(np.concatenate(images))
    dataset = divide(name, pixels, labels, groups, test, 0.1, keys=np.arange(len(fine)))
    return replace(dataset, altered=dataset.fingerprint() != FINGERPRINTS[name])


def find(name: str, required: list[str]) -> dict[str, np.ndarray]:
    """Use a copy that is in the data folder. Otherwise try the mirror, and then the slow home."""
    path = data_folder() / f"{name}.npz"
    if path.exists():
        return read_arrays(path, required, "Replace it, or delete it to download the data.")
    from torchvision.datasets import CIFAR10, CIFAR100, utils  # slow to import

    source, folder = {"cifar10": CIFAR10, "cifar100": CIFAR100}[name], data_folder()
    unpacked, archive = folder / source.base_folder, folder / source.filename
    at_hand = unpacked.exists() or utils.check_integrity(archive, source.tgz_md5)
    arrays = from_home(name, source) if at_hand else from_mirror(name) or from_home(name, source)
    # Both number the classes in alphabetical order.
    arrays["classes"] = np.array(_TEN_CLASSES.split() if name == "cifar10" else sorted(COARSE_OF))
    if name == "cifar100":
        arrays["coarse_of_class"] = np.array([COARSE_OF[fine] for fine in arrays["classes"]])
    return arrays


def from_mirror(name: str) -> dict[str, np.ndarray]:
    """Read the mirror's files, or nothing if their download fails."""
    folder, checksums = MIRRORS[name]
    paths = {}
    for part, checksum in checksums.items():
        url = f"{HUB}/{name}/resolve/{folder}/{part}-00000-of-00001.parquet"
        try:
            paths[part] = fetch(Source(f"{name}/{part}.parquet", url, checksum))
        except InputError:
            warnings.warn(
                f"Cannot download {url}, so {name} comes from its home. That can take an hour.",
                stacklevel=2,
            )
            return {}
    arrays = {}
    for part, path in paths.items():
        column = "label" if name == "cifar10" else "fine_label"
        arrays[f"x_{part}"], arrays[f"y_{part}"] = read_pictures(path, column)
    return arrays


def read_pictures(path: Path, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Read a table of PNG files, and its `column` of class numbers."""
    try:
        rows = pd.read_parquet(path, columns=["img", column])
        pixels = [np.asarray(Image.open(BytesIO(each["bytes"]))) for each in rows["img"]]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({shortened(error, 120)}). {REPLACE}") from None
    return np.stack(pixels), rows[column].to_numpy()


def from_home(name: str, source: Any) -> dict[str, np.ndarray]:
    """Read the official archive. torchvision fetches it if need be, and checks its checksum."""
    folder = data_folder()
    archive = folder / source.filename
    was_there = archive.exists()
    try:
        train, test = (source(folder, train=part, download=True) for part in (True, False))
    except (OSError, RuntimeError, EOFError, HTTPException, tarfile.TarError) as error:
        problem = (
            f"{archive} is cut short or damaged" if was_there else f"{name} is not in {folder}"
        )
        raise InputError(
            f"{problem}, and the download failed ({error}). Get {source.url} and save it as "
            f"{archive}, or set FAIRSSL_DATA to a folder that has it."
        ) from None

    arrays = {}
    for part, loaded in (("train", train), ("test", test)):
        arrays[f"x_{part}"], arrays[f"y_{part}"] = loaded.data, np.array(loaded.targets)
    return arrays
