"""Reading and writing files so that damage is noticed and never caused."""

import os
import zipfile
import zlib
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from fairssl.errors import InputError


def read_arrays(path: Path, required: Iterable[str], advice: str) -> dict[str, np.ndarray]:
    """Read a whole ``.npz`` file. If that fails, the error ends with `advice`."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,  # a damaged flag can make a file look encrypted
        zipfile.BadZipFile,
        zlib.error,
    ) as e:
        cause = "is cut short, damaged or not an .npz file"
        if isinstance(e, OSError):
            cause = f"cannot be read ({e.strerror})"
        elif "pickle" in str(e):
            cause = "holds Python objects; save text with `array.astype(str)`"
        raise InputError(f"{path} {cause}. {advice}") from None
    if missing := [name for name in required if name not in arrays]:
        present = ", ".join(arrays) or "nothing"
        raise InputError(f"{path} has no array named {missing[0]!r}; it has {present}. {advice}")
    return arrays


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write a compressed ``.npz`` file."""
    buffer = BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_whole(path, buffer.getvalue())


def write_whole(path: Path, content: bytes) -> None:
    """Write a file completely or not at all, even if the process is killed."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name without the content
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
