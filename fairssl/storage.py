"""Storing results so that damage is noticed and never caused: checksums, locks and whole writes."""

import hashlib
import json
import os
import platform
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from fairssl.errors import InputError
from fairssl.release import VERSION

SEAL = "fairssl_checksum"  # the array that vouches for the others. Files may lack it.


def read_arrays(
    path: Path, required: Iterable[str], advice: str, context: str = ""
) -> dict[str, np.ndarray]:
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
    if SEAL in arrays and str(arrays.pop(SEAL)) != checksum(arrays, context):
        raise InputError(f"{path} was changed after it was stored, or belongs elsewhere. {advice}")
    return arrays


def write_arrays(path: Path, arrays: dict[str, Any], context: str = "") -> None:
    """Write a compressed ``.npz`` file, which only the same `context` will accept."""
    buffer = BytesIO()
    arrays = arrays | {SEAL: checksum(arrays, context)}
    np.savez_compressed(buffer, **arrays)
    write_whole(path, buffer.getvalue())


def checksum(arrays: dict[str, Any], context: str) -> str:
    """Digest some arrays. A zip file's own check would pass any that were saved again."""
    digest = hashlib.sha256(context.encode())
    for name, array in sorted((name, np.asarray(each)) for name, each in arrays.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()[:16]


def folder_checksum(name: str) -> str:
    """Digest the files of a model's folder. A name that is no folder, as on a hub, gives ``""``."""
    folder = Path(name).expanduser()
    if not name or not folder.is_dir():
        return ""
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    states = [(path, path.stat()) for path in files]
    digests = [
        (p.name, file_checksum(p.resolve(), s.st_size, s.st_ctime_ns, s.st_mtime_ns))
        for p, s in states
    ]
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:16]


@cache
def file_checksum(path: Path, *state: int) -> str:
    """Digest a file, once for each `state` that it is seen in."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system frees the lock if this process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is using {folder}. Wait for it to end, or choose another output folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    with held:
        yield


def write_whole(path: Path, content: bytes, in_place: bool = False) -> None:
    """Write a file completely or not at all. Only `in_place` can a killed process leave a part."""
    partial = path if in_place else path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name without the content
        if not in_place:
            partial.replace(path)
    except BaseException as error:
        with suppress(OSError):
            discard(partial)  # on a full disk, it would hold the last of the space
        if isinstance(error, OSError):
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        raise


def discard(path: Path) -> None:
    """Empty a file and delete it. Google Drive keeps a deleted file in its bin, at full size."""
    with suppress(FileNotFoundError):
        os.truncate(path, 0)
        path.unlink()


def versions(*libraries: str) -> dict[str, str]:
    """What made a record: fairssl, some libraries, and Python."""
    found = {name: version(name) for name in libraries}
    return {"fairssl": VERSION} | found | {"python": platform.python_version()}


def fit_key(description: dict[str, Any]) -> str:
    """Name a fit by its role and a hash of its description."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    role = re.sub(r"[^a-z0-9-]+", "_", description["role"].lower())  # it becomes a file's name
    return f"{role}-{digest.hexdigest()[:16]}"
