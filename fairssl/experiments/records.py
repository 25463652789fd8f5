"""A record on disk: an index in JSON, and tables of numbers behind checksums.

::

    record.json     the format, the recipe, and the fits of each comparison
    examples.npz    the label and group of each test example, and any cluster and teacher's label
    fits/KEY.npz    one trained model's predictions, history and provenance
    checkpoints/    the state of the fits that are under way
    .lock           held by the run that is writing

A summary's record has no fits. Its index is ``summary.json``, and each part is ``PART.npz``.
An ``.npz`` file that has the array ``fairssl_checksum`` is refused if its content has changed.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairssl.datasets import Dataset
from fairssl.errors import InputError
from fairssl.storage import discard, fit_key, read_arrays, write_arrays, write_whole

FORMAT = 1
# The names that an index can have, and the keys that it then needs.
INDEXES = {
    "record.json": {"dataset", "fingerprint", "classes", "groups", "comparisons"},
    "summary.json": {"recipe", "parts", "provenance"},
}
REDO = "Run the recipe again with this folder as its output, and the file is made anew."


class DamagedIndex(InputError):
    """A record's index cannot be read at all, unlike one from a later release."""


def find_index(folder: Path) -> Path | None:
    """The path of a folder's index, if it holds a record."""
    return next((folder / name for name in INDEXES if (folder / name).exists()), None)


def read_index(folder: Path) -> dict[str, Any]:
    """Read a record's index, if this version of fairssl understands it."""
    if (path := find_index(folder)) is None:
        raise InputError(f"There is no record in {folder}: it has no record.json.")
    try:
        index = json.loads(path.read_bytes())
        if index["format"] == FORMAT:
            # A needed key that is missing raises a KeyError.
            return index | {key: index[key] for key in INDEXES[path.name]}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise DamagedIndex(
            f"{path} is damaged, or is not a fairssl record. If running the recipe again does not "
            "mend it, restore it or use another folder."
        ) from None
    raise InputError(
        f"{path} has format {index['format']!r}, and this fairssl reads format {FORMAT}. "
        "Upgrade fairssl."
    )


def write_index(path: Path, index: dict[str, Any]) -> None:
    """Store an index. It comes first, so that an interrupted run can be run again."""
    write_whole(path, (json.dumps({"format": FORMAT} | index, indent=1) + "\n").encode())


def check_folder(folder: Path, subject: str, *writes: str) -> None:
    """Refuse to write over anything but a record of the same `subject`.

    That is the fingerprint of an experiment's data, or a summary's kind. `writes` are
    patterns of the files that the run would replace.
    """
    ours = holds_data(folder, subject)
    if find_index(folder):
        try:
            index = read_index(folder)
        except DamagedIndex:
            if ours:
                return  # the recipe says all that it held
            raise
        if not ours and subject != (index.get("fingerprint") or index["recipe"].get("summary")):
            held = index.get("dataset") or "a summary"
            raise InputError(
                f"{folder} holds a record of other data ({held}, as it was then). "
                "Choose another output folder."
            )
    elif not ours and (found := [path for pattern in writes for path in folder.glob(pattern)]):
        raise InputError(
            f"{folder} has {found[0].name}, but no record.json to say what that is. "
            "Choose another output folder."
        )


def start_record(
    folder: Path, recipe: dict[str, Any], dataset: Dataset, comparisons: list[dict[str, Any]]
) -> None:
    """Write what is known before training. Fits that are already there stay."""
    fingerprint = dataset.fingerprint()
    check_folder(folder, fingerprint, "examples.npz", "fits")
    index: dict[str, Any] = {
        "dataset": dataset.name,
        "fingerprint": fingerprint,
        "classes": dataset.class_names,
        "groups": dataset.group_names,
        # The data set goes by name: its path would tie the record to one machine.
        "recipe": recipe | {"dataset": dataset.name},
        "comparisons": comparisons,
    }
    if dataset.identities:
        index["identities"] = dataset.identities
    if dataset.altered:
        index["altered"] = True
    write_index(folder / "record.json", index)
    examples = {
        "example": dataset.test,
        "label": dataset.labels[dataset.test],
        "group": dataset.groups[dataset.test],
        "validation_sizes": dataset.count_by_group(dataset.validation),
        "fingerprint": np.array(fingerprint),
    }
    if dataset.teacher is not None:
        examples["teacher"] = dataset.teacher[dataset.test].argmax(axis=1)
    if dataset.clusters is not None:
        examples["cluster"] = dataset.clusters[dataset.test]
    write_arrays(folder / "examples.npz", examples)


def store_parts(
    folder: Path, recipe: dict[str, Any], parts: dict[str, pd.DataFrame], provenance: dict[str, Any]
) -> None:
    """Store the finished tables of a summary."""
    check_folder(folder, recipe["summary"], "*.npz")
    columns = {name: list(table) for name, table in parts.items()}
    index = {"recipe": recipe, "parts": columns, "provenance": provenance}
    write_index(folder / "summary.json", index)
    for name, table in parts.items():
        words = table.select_dtypes(exclude="number")
        arrays = {each: table[each].to_numpy(str if each in words else None) for each in table}
        write_arrays(folder / f"{name}.npz", arrays)


def holds_data(folder: Path, fingerprint: str) -> bool:
    """Whether ``examples.npz`` is there and was made from these data."""
    try:
        examples = read_arrays(folder / "examples.npz", ["fingerprint"], REDO)
    except InputError:
        return False
    return str(examples["fingerprint"]) == fingerprint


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
    remove_leftovers(folder, key)


def remove_leftovers(folder: Path, key: str) -> None:
    """Remove a stored fit's checkpoints, and what a killed process left half written."""
    for path in [*folder.glob(f"checkpoints/{key}.*"), *folder.glob(f"fits/{key}.*.partial")]:
        discard(path)


def read_fit(folder: Path, key: str, examples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Read one fit, if it is the one that was stored under this key, for these `examples`."""
    path = fit_path(folder, key)
    required = ["predictions", "step", "correct", "labeled", "unlabeled", "provenance"]
    arrays = read_arrays(path, required, REDO, seal_of(key, examples))
    try:  # a fit without a checksum must at least be the right model, with the right number of rows
        own_key = fit_key(json.loads(arrays["provenance"].item())["settings"])
    except (ValueError, KeyError, TypeError):
        own_key = None
    if own_key != key or arrays["predictions"].shape != examples["label"].shape:
        raise InputError(f"{path} was changed after it was stored, or belongs elsewhere. {REDO}")
    return arrays


def is_stored(folder: Path, key: str, examples: dict[str, np.ndarray]) -> bool:
    """Whether a fit is there and undamaged."""
    try:
        read_fit(folder, key, examples)
    except InputError:
        return False
    return True
