"""Remembering what a pretrained model made of each input, in the data folder."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from tqdm import tqdm

from fairssl.datasets import Dataset
from fairssl.datasets.downloads import data_folder
from fairssl.errors import InputError, shortened

AT_ONCE = 256  # examples, among which a reader can put texts of one length together

# From some inputs, as a `Dataset` stores them, to a row of numbers for each.
Reader = Callable[[np.ndarray], np.ndarray]


def read_all(
    dataset: Dataset,
    read: Reader,
    kind: str,
    name: str,
    progress: bool,
    rows: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """Return a reader's numbers for some `rows`. It reads only what is not stored."""
    inputs = dataset.inputs[rows, 0] if dataset.is_text else dataset.inputs[rows]
    keys = [content_key(each) for each in inputs]
    row_of = {key: row for row, key in enumerate(keys)}

    def work(some: list[bytes]) -> list[bytes]:
        return [row.astype("<f4").tobytes() for row in read(inputs[[row_of[key] for key in some]])]

    order = sorted(keys, key=lambda key: len(inputs[row_of[key]]))
    label = f"Reading {shortened(dataset.name)}" if progress else None
    known = remembered(kind, name, order, work, AT_ONCE, label)
    return np.stack([np.frombuffer(known[key], "<f4") for key in keys])


def content_key(example: str | np.ndarray) -> bytes:
    """A checksum of one input. The store then holds no text and no image."""
    if isinstance(example, str):
        return hashlib.sha256(example.encode(errors="ignore")).digest()[:16]
    return hashlib.sha256(repr(example.shape).encode() + example.tobytes()).digest()[:16]


def digest(*parts: object) -> str:
    """A short name for some values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def remembered(
    kind: str,
    name: str,
    keys: Sequence[Any],
    work: Callable[[list], list],
    batch: int,
    label: str | None = None,
) -> dict[Any, Any]:
    """Look each key up in the store ``KIND/NAME.sqlite``, and `work` out those that it lacks.

    They are worked out in the order given, and each batch is stored as it ends, so an
    interruption loses little. If two processes work on one key, both then use the answer
    that was stored first. With a `label`, there is a progress bar.
    """
    path = data_folder() / kind / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS pairs (key PRIMARY KEY, answer)")
            known = dict(store.execute("SELECT * FROM pairs"))
            missing = [key for key in dict.fromkeys(keys) if key not in known]
            quiet = not (label and missing)
            with tqdm(desc=label, total=len(missing), mininterval=1, disable=quiet) as bar:
                for start in range(0, len(missing), batch):
                    some = missing[start : start + batch]
                    pairs = list(zip(some, work(some), strict=True))
                    with store:
                        store.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?)", pairs)
                    bar.update(len(some))
            return dict(store.execute("SELECT * FROM pairs")) if missing else known
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Cannot keep {kind} in {path} ({error}). If the file is damaged, delete it."
        ) from None
