"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009)."""

import tarfile
from http.client import HTTPException

import numpy as np

from fairssl.datasets.arrays import as_examples, divide
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import data_folder
from fairssl.errors import InputError
from fairssl.storage import read_arrays

ARRAYS = ["x_train", "y_train", "x_test", "y_test", "classes"]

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
    """Photographs with 20 coarse labels. The 100 fine classes are the groups."""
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
    return divide(name, pixels, labels, groups, test, 0.1, keys=np.arange(len(fine)))


def find(name: str, required: list[str]) -> dict[str, np.ndarray]:
    """Use ``<name>.npz`` in the data folder if it is there, and torchvision otherwise."""
    path = data_folder() / f"{name}.npz"
    if path.exists():
        return read_arrays(path, required, "Replace it, or delete it to download the data.")
    return download(name)


def download(name: str) -> dict[str, np.ndarray]:
    """Read the official archive. torchvision fetches it if need be, and checks its checksum."""
    from torchvision.datasets import CIFAR10, CIFAR100

    source, folder = {"cifar10": CIFAR10, "cifar100": CIFAR100}[name], data_folder()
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

    arrays = {"classes": np.array(train.classes)}
    for part, loaded in (("train", train), ("test", test)):
        arrays[f"x_{part}"], arrays[f"y_{part}"] = loaded.data, np.array(loaded.targets)
    if name == "cifar100":  # torchvision drops the coarse labels
        arrays["coarse_of_class"] = np.array([COARSE_OF[fine] for fine in train.classes])
    return arrays
