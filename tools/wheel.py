"""Pack each record into one archive when the wheel is built.

A record is hundreds of small, similar files. A wheel compresses each alone, which takes 7 MB more.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RECORDS = "fairssl/records"


class PackRecords(BuildHookInterface):
    """Hatch finds this class through ``pyproject.toml``."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.packed = TemporaryDirectory()
        if version != "editable":
            for index in Path(self.root, RECORDS).glob("*/*.json"):
                name = str(Path(self.packed.name, index.parent.name))
                shutil.make_archive(name, "xztar", index.parent)
            build_data["force_include"][self.packed.name] = RECORDS
