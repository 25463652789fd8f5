"""The data folder: fetching a published file into it, and reading its rows."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd
from platformdirs import user_cache_path

from fairssl.errors import InputError, shortened

REPLACE = "Replace the file, or delete it to download it."
RETRIES = 3  # after one, two and three seconds


@dataclass(frozen=True)
class Source:
    """A published file: its place in the data folder, its address and its checksum.

    The checksum is SHA-256, unless it starts with ``md5:``.
    """

    name: str
    url: str
    checksum: str


def data_folder() -> Path:
    """The folder named by ``FAIRSSL_DATA``, or else the user's cache folder."""
    chosen = os.environ.get("FAIRSSL_DATA")
    return Path(chosen).expanduser() if chosen else user_cache_path("fairssl")


def fetch(source: Source) -> Path:
    """Use the file that is there, and otherwise download it. A bad download leaves nothing."""
    path = data_folder() / source.name
    if path.exists():
        return path
    import pooch  # slow to import

    named = {"registry": {path.name: source.checksum}, "urls": {path.name: source.url}}
    try:
        pooch.Pooch(path.parent, "", **named, retry_if_failed=RETRIES).fetch(
            path.name, progressbar=True
        )
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "known hash" in str(error) else shortened(error, 120)
        raise InputError(
            f"{path.name} is not in {path.parent}, and the download failed ({cause}). Get "
            f"{source.url} and save it as {path}, or set FAIRSSL_DATA to a folder that has "
            f"{source.name}."
        ) from None
    return path


def read_rows(path: Path, content: IO[bytes] | None = None, **options: Any) -> pd.DataFrame:
    """Read every cell as text, from the file or from some `content` that was packed in it."""
    options = {"dtype": str, "keep_default_na": False, "skipinitialspace": True} | options
    try:
        rows = pd.read_csv(content or path, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({shortened(error, 120)}). {REPLACE}") from None
    if rows.empty:
        raise InputError(f"{path} has no rows. {REPLACE}")
    return rows


def read_columns(
    path: Path, needed: list[str], optional: list[str] | None = None, sep: str = ","
) -> pd.DataFrame:
    """Read only some columns of a large file."""
    header = list(read_rows(path, header=None, nrows=1, sep=sep).iloc[0])
    if missing := [name for name in needed if name not in header]:
        raise InputError(f"{path} has no column {missing[0]!r}. {REPLACE}")
    wanted = [*needed, *(optional or [])]
    return read_rows(path, usecols=lambda name: name in wanted, sep=sep).fillna("")
