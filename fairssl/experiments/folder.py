"""A record on disk.

::

    record.json     the format, the recipe, and the fits of each comparison
    examples.npz    the label and group of each test example
    fits/KEY.npz    one trained model's predictions, history and provenance
    checkpoints/    the state of the fits that are under way
    .lock           held by the run that is writing
"""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fairssl.datasets import Dataset
from fairssl.errors import InputError
from fairssl.experiments.plan import Comparison, key_of
from fairssl.experiments.recipes import Recipe
from fairssl.storage import read_arrays, write_arrays, write_whole

FORMAT = 1
SUMMARY = "summary.json"  # the index of the other kind of record
REDO = "Run the recipe again with this folder as its output, and the file is made anew."


class DamagedIndex(InputError):
    """A record's index cannot be read at all, unlike one from a later release."""


def start_record(
    folder: Path, recipe: Recipe, dataset: Dataset, comparisons: list[Comparison]
) -> None:
    """Write what is known before training. Fits that are already there stay."""
    fingerprint = dataset.fingerprint()
    check_folder(folder, fingerprint)
    index = {
        "format": FORMAT,
        "dataset": dataset.name,
        "fingerprint": fingerprint,
        "classes": dataset.class_names,
        "groups": dataset.group_names,
        # The data set goes by name: its path would tie the record to one machine.
        "recipe": recipe.model_dump(exclude_defaults=True)
        | {"dataset": dataset.name, "scale": recipe.scale},
        "comparisons": [comparison.entry() for comparison in comparisons],
    }
    if dataset.identities:
        index["identities"] = dataset.identities
    write_whole(folder / "record.json", (json.dumps(index, indent=1) + "\n").encode())
    examples = {
        "example": dataset.test,
        "label": dataset.labels[dataset.test],
        "group": dataset.groups[dataset.test],
        "validation_sizes": dataset.count_by_group(dataset.validation),
        "fingerprint": np.array(fingerprint),
    }
    write_arrays(folder / "examples.npz", examples)


def check_folder(folder: Path, fingerprint: str) -> None:
    """Refuse a folder that holds anything but a record of these data."""
    if (folder / "record.json").exists():
        try:
            earlier = read_index(folder)
        except DamagedIndex:
            if holds_data(folder, fingerprint):
                return  # it is ours, and the recipe says all that it held
            raise
        if earlier["fingerprint"] != fingerprint and not holds_data(folder, fingerprint):
            raise InputError(
                f"{folder} holds a record of other data ({earlier['dataset']}, as it was then). "
                "Choose another output folder."
            )
    elif (folder / SUMMARY).exists():
        raise InputError(f"{folder} holds a summary. Choose another output folder.")
    elif not holds_data(folder, fingerprint) and any(
        (folder / name).exists() for name in ("examples.npz", "fits")
    ):
        raise InputError(
            f"{folder} has an examples.npz or a fits folder but no record.json to say what they "
            "are. Choose another output folder."
        )


def holds_data(folder: Path, fingerprint: str) -> bool:
    """Whether ``examples.npz`` is there and was made from these data."""
    try:
        examples = read_arrays(folder / "examples.npz", ["fingerprint"], REDO)
    except InputError:
        return False
    return str(examples["fingerprint"]) == fingerprint


def versions(*libraries: str) -> dict[str, str]:
    """What made a record: fairssl, some libraries, and Python."""
    found = {name: version(name) for name in ("fairssl", *libraries)}
    return found | {"python": platform.python_version()}


def read_index(folder: Path) -> dict[str, Any]:
    """Read ``record.json``."""
    keys = ["dataset", "fingerprint", "classes", "groups", "comparisons"]
    return read_json(folder / "record.json", keys, optional=("identities",))


def read_json(path: Path, keys: list[str], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """Read some keys of a record's index, if this version of fairssl understands it."""
    try:
        index = json.loads(path.read_bytes())
        if index["format"] == FORMAT:
            return {key: index[key] for key in keys} | {key: index.get(key) for key in optional}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise DamagedIndex(
            f"{path} is damaged, or is not a fairssl record. If running the recipe again does not "
            "mend it, restore it or use another folder."
        ) from None
    raise InputError(
        f"{path} has format {index['format']!r}, and this fairssl reads format {FORMAT}. "
        "Upgrade fairssl."
    )


def read_examples(folder: Path) -> dict[str, np.ndarray]:
    """Read what every fit of a record was tested on."""
    required = ["example", "label", "group", "validation_sizes", "fingerprint"]
    return read_arrays(folder / "examples.npz", required, REDO)


def fit_path(folder: Path, key: str) -> Path:
    """Where a fit is stored."""
    return folder / "fits" / f"{key}.npz"


def seal_of(key: str, examples: dict[str, np.ndarray]) -> str:
    """What a fit's checksum ties it to: its key, and its data."""
    return f"{key} {examples['fingerprint']}"


def store_fit(
    folder: Path, key: str, arrays: dict[str, np.ndarray], examples: dict[str, np.ndarray]
) -> None:
    """Store a finished fit."""
    write_arrays(fit_path(folder, key), arrays, seal_of(key, examples))
    tidy(folder, key)


def tidy(folder: Path, key: str) -> None:
    """Remove a stored fit's checkpoints, and what a killed process left half written."""
    for path in [*folder.glob(f"checkpoints/{key}.*"), *folder.glob(f"fits/{key}.*.partial")]:
        path.unlink(missing_ok=True)


def read_fit(
    folder: Path, key: str, examples: dict[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """Read one fit, if it is the one that was stored under this key, for these `examples`."""
    path, examples = fit_path(folder, key), examples or read_examples(folder)
    required = ["predictions", "step", "correct", "labeled", "unlabeled", "provenance"]
    arrays = read_arrays(path, required, REDO, seal_of(key, examples))
    try:  # a fit without a checksum must at least be the right model, with the right number of rows
        own_key = key_of(json.loads(arrays["provenance"].item())["settings"])
    except (ValueError, KeyError, TypeError):
        own_key = None
    if own_key != key or arrays["predictions"].shape != examples["label"].shape:
        raise InputError(f"{path} was changed after it was stored, or belongs elsewhere. {REDO}")
    return arrays


def is_stored(folder: Path, key: str, examples: dict[str, np.ndarray] | None = None) -> bool:
    """Whether a fit is there and undamaged."""
    try:
        read_fit(folder, key, examples)
    except InputError:
        return False
    return True
