"""The CIFAR-100 training logs that Zhu, Luo and Liu (2022) released with their code."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairssl.datasets.downloads import Source, fetch
from fairssl.errors import InputError

COMMIT = "b651c271fdc86ba51700195db165eda6511a1a88"
ADDRESS = f"https://raw.githubusercontent.com/UCSC-REAL/Disparate-SSL/{COMMIT}"
CHECKSUMS = Path(__file__).with_suffix(".sha256")
METHODS = {"mm": "mixmatch", "uda": "uda"}
MODEL_OF = {"small": "baseline", "ssl": "semi", "full": "ideal"}
# One evaluation: the accuracy of each fine class in percent, then their mean.
LINE = re.compile(r".*accuracy is: \[((?: *\d+\.){100})\], average: [\d.]+\s*")


class Log(NamedTuple):
    """One training run."""

    name: str
    method: str
    model: str
    n_labeled: int  # 0 for an ideal model, which serves every budget
    percent: np.ndarray  # test accuracy, (evaluations, 100 fine classes in alphabetical order)


def published_logs() -> list[Log]:
    """Read all 77 logs, downloading any that the data folder lacks."""
    listed = [line.split() for line in CHECKSUMS.read_text().splitlines()]
    sources = [Source(f"published_runs/{name}", f"{ADDRESS}/{name}", sha) for sha, name in listed]
    return [read_log(fetch(source)) for source in sources]


def read_log(path: Path) -> Log:
    """Read a file named like ``mm-ssl-500-...``."""
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").strip().split("\n"), 1):
        if not (found := LINE.fullmatch(line)) or len(row := found[1].split()) != 100:
            raise InputError(
                f"Line {number} of {path} does not hold 100 accuracies. "
                "Delete the file to download it again."
            )
        rows.append(row)
    method, model, *rest = path.stem.split("-")
    n_labeled = 0 if model == "full" else int(rest[0])
    return Log(path.stem, METHODS[method], MODEL_OF[model], n_labeled, np.array(rows, dtype=float))
