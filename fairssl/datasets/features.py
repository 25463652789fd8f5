"""Data sets of a frozen encoder's features, and the small form in which some ship."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairssl.codes import positions_by
from fairssl.datasets.dataset import Dataset
from fairssl.storage import checksum, read_arrays, write_arrays

SHIPPED = ["cifar100-features", "languages"]
FORMAT = 1
NUMBERS = ["labels", "groups", "train", "validation", "test", "clusters"]
NAMES = ["class_names", "group_names"]


def with_features(dataset: Dataset, features: np.ndarray, origin: str) -> Dataset:
    """Replace the inputs by features, centred on the training part and scaled to length one."""
    centred = features - features[dataset.train].mean(axis=0, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return dataset.made(origin, inputs=(centred / lengths.clip(min=1e-12)).astype(np.float32))


def centred_by_group(dataset: Dataset) -> Dataset:
    """Subtract from each group's vectors their mean in the training part."""
    groups, train = dataset.known_groups(), dataset.train
    means = [dataset.inputs[train[each]].mean(axis=0) for each in positions_by(groups[train])]
    return replace(dataset, inputs=dataset.inputs - np.stack(means)[groups])


def file_of(name: str) -> Path:
    """Where one of the `SHIPPED` data sets is kept."""
    return Path(__file__).with_name(f"{name}.npz")


def pack(dataset: Dataset, path: Path, dimensions: int, step: float) -> None:
    """Store the training part's principal components of some features, in multiples of `step`."""
    directions = np.linalg.svd(dataset.inputs[dataset.train], full_matrices=False).Vh[:dimensions]
    multiples = (dataset.inputs @ directions.T / step).round()  # (examples, dimensions)
    assert np.abs(multiples).max() < 128
    # One component's values are alike, so they compress best side by side.
    arrays = {"format": FORMAT, "components": np.ascontiguousarray(multiples.T, np.int8)}
    arrays |= {name: getattr(dataset, name) for name in [*NUMBERS, *NAMES]}
    write_arrays(path, {name: each for name, each in arrays.items() if each is not None})


def shipped_features(name: str) -> Dataset:
    """Read one of the `SHIPPED` data sets, each of which has a preset under its own name.

    ``python -m tools.features`` makes the files. They keep the first 192 of 384 principal
    components, found without labels, in a byte each.
    """
    arrays = read_arrays(file_of(name), ["components"], "Install fairssl again.")
    features = arrays["components"].T.astype(float, order="C")
    fields: dict[str, Any] = {each: arrays.get(each) for each in NUMBERS}
    fields |= {each: arrays[each].tolist() for each in NAMES}
    dataset = Dataset(name, features, **fields, preset=name)
    return with_features(dataset, features, origin=checksum(arrays, ""))
