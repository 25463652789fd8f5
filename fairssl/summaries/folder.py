"""A summary on disk: ``summary.json`` says how it was made, and each part is an ``.npz`` file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from fairssl.errors import InputError, unknown_name
from fairssl.experiments.folder import FORMAT, SUMMARY, read_json
from fairssl.storage import read_arrays, write_arrays, write_whole

REDO = "Run the recipe again with this folder as its output."


def check_folder(folder: Path, kind: str) -> None:
    """Refuse to write over anything but a summary of the same kind."""
    if (folder / SUMMARY).exists():
        if read_summary_index(folder)["recipe"].get("summary") == kind:
            return
    elif not (folder / "record.json").exists() and not any(folder.glob("*.npz")):
        return
    raise InputError(f"{folder} holds another record, or .npz files. Choose another output folder.")


def write_summary(
    folder: Path, recipe: dict[str, Any], parts: dict[str, pd.DataFrame], provenance: dict[str, Any]
) -> None:
    """Store a summary. Its index comes first, so that an interrupted run can be run again."""
    columns = {name: list(table) for name, table in parts.items()}
    index = {"format": FORMAT, "recipe": recipe, "parts": columns, "provenance": provenance}
    write_whole(folder / SUMMARY, (json.dumps(index, indent=1) + "\n").encode())
    for name, table in parts.items():
        words = table.select_dtypes(exclude="number")
        arrays = {each: table[each].to_numpy(str if each in words else None) for each in table}
        write_arrays(folder / f"{name}.npz", arrays)


def read_summary_index(folder: Path) -> dict[str, Any]:
    """Read ``summary.json``."""
    return read_json(folder / SUMMARY, ["recipe", "parts", "provenance"])


def read_summary(folder: Path, part: str | None) -> pd.DataFrame:
    """Read one part, by default the first."""
    index = read_summary_index(folder)
    part = next(iter(index["parts"])) if part is None else part
    if part == "provenance":
        return pd.DataFrame([{"settings": index["recipe"], **index["provenance"]}])
    if part not in index["parts"]:
        raise unknown_name("part", part, [*index["parts"], "provenance"])
    return pd.DataFrame(read_arrays(folder / f"{part}.npz", index["parts"][part], REDO))
