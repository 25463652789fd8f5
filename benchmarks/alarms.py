"""How often a table names a clear loss when nobody lost, and how often it finds a real one.

python -m benchmarks.alarms
"""

from typing import Any

import numpy as np
import pandas as pd

import fairssl
from fairssl import simulate

BATCHES, REPEATS = 8, 250
# Groups, the examples in each, and how the seeds differ.
DESIGNS: list[tuple[int, int, dict[str, Any]]] = [
    (2, 200, {}),
    (10, 200, {}),
    (100, 200, {}),
    (10, 200, {"seeds": 2, "training_noise": 0.03}),
    (10, 200, {"seeds": 3, "training_noise": 0.03}),
    (10, 200, {"seeds": 3, "training_noise": 0.05, "together": 1.0}),
    (10, 200, {"seeds": 5, "training_noise": 0.03}),
]


def verdicts(groups: int, n: int, design: dict[str, Any], loss: float) -> pd.DataFrame:
    """The overall figures of many tables in which only group 0 changes, and loses so much."""
    ratios = np.r_[-loss / 0.2, np.zeros(groups - 1)]
    tables = (
        simulate(0.7, ratios, 0.9, n, repeats=REPEATS, random_state=100 + batch, **design)
        for batch in range(BATCHES)
    )
    return pd.concat(
        fairssl.benefit_ratio(each, ideal=None, by="repeat").overall for each in tables
    )


def main() -> None:
    """Print the table of the book's page on statistics."""
    for groups, n, design in DESIGNS:
        null, real = (verdicts(groups, n, design, loss) for loss in (0, 0.2))
        alarms = (null["clearly_harmed"].map(bool) | null["class_losses"].map(bool)).mean()
        found = real["clearly_harmed"].map(lambda names: 0 in names).mean()
        print(groups, design, f"{alarms:.1%}", f"{found:.0%}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
