"""Time the benefit ratio beside a bare groupby and fairlearn, and see how it scales.

pip install ".[benchmark]"
python -m benchmarks.audit
"""

import os
import subprocess
import sys
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

import fairssl
from benchmarks.timing import seconds
from fairssl import simulate
from fairssl.benefit import MODELS

GROUPS = 100
RESAMPLES = 20  # far fewer than an interval needs, which flatters the bootstrap


def make_table(rows: int, seeds: int = 1, text: bool = False) -> pd.DataFrame:
    """A shuffled table with the usual column types."""
    baseline = np.linspace(0.4, 0.8, GROUPS)
    table = simulate(baseline, 0.5, 0.95, rows // GROUPS // seeds, seeds=seeds)
    table = table.drop(columns="repeat").astype(int).sample(frac=1, random_state=0)
    if text:
        table["group"] = "group " + table["group"].astype(str)
        for column in ["label", *MODELS]:
            table[column] = table[column].map({0: "negative", 1: "positive"})
    return table.reset_index(drop=True)


def megabytes(work: Callable) -> float:
    """The most memory that NumPy and pandas allocate during the work."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def groupby_seconds(table: pd.DataFrame) -> tuple[float, float]:
    """Time one groupby: of answers that have been marked beforehand, and with the marking."""

    def mark() -> pd.DataFrame:
        return table[MODELS].eq(table["label"], axis=0).assign(group=table["group"])

    marked = mark()
    return seconds(lambda: marked.groupby("group").mean()), seconds(
        lambda: mark().groupby("group").mean()
    )


def search_seconds(columns: int) -> float:
    """Time a search of 20,000 rows, whose features have a hundred categories each."""
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.integers(100, size=(20_000, columns))).map("kind {}".format)
    table = simulate(0.8, 0, 0.9, len(features)).drop(columns="repeat")
    return seconds(partial(fairssl.find_harmed, table, features), repeats=3)


def import_seconds(code: str) -> float:
    """Time a new Python that only imports something."""
    return seconds(partial(subprocess.check_call, [sys.executable, "-c", code]))


def bootstrap(table: pd.DataFrame) -> None:
    """Intervals for just one model's accuracies, with the cheapest metric function."""
    MetricFrame(
        metrics={"accuracy": lambda labels, predictions: np.mean(np.equal(labels, predictions))},
        y_true=table["label"],
        y_pred=table["semi"],
        sensitive_features=table["group"],
        n_boot=RESAMPLES,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )


def command(path: Path) -> tuple[float, float]:
    """The seconds and the megabytes of ``fairssl audit``, start-up included. Linux only."""
    code = (
        "import sys; from fairssl.cli import main; assert main(sys.argv[1:]) == 0; "
        "assert 'torch' not in sys.modules; print(open('/proc/self/status').read())"
    )
    started = timeit.default_timer()
    output = subprocess.check_output([sys.executable, "-c", code, "audit", path], text=True)
    return timeit.default_timer() - started, int(output.split("VmHWM:")[1].split()[0]) / 1e3


def main() -> None:
    """Print the tables of the book's page on performance."""
    print(*(f"{name} {version(name)}" for name in ("numpy", "pandas", "fairlearn")), sep=", ")
    print(f"{os.cpu_count()} cores\n")
    print("A million rows | groupby | with marking | benefit_ratio | times each")
    for seeds, text in [(1, False), (1, True), (5, False), (5, True)]:
        table = make_table(1_000_000, seeds, text)
        (bare, whole), ours = groupby_seconds(table), seconds(partial(fairssl.benefit_ratio, table))
        kind = f"{seeds} seed(s), {'text' if text else 'integers'}"
        times = (f"{1000 * each:.0f} ms" for each in (bare, whole, ours))
        print(kind, *times, f"{ours / bare:.1f}, {ours / whole:.1f}", sep=" | ")
    for columns in (10, 30, 100):
        print(f"search of {columns} features: {search_seconds(columns):.2f} s")
    for code in ("import pandas", "import fairssl", "from fairssl import audit"):
        print(f"{code}: {import_seconds(code):.2f} s")
    theirs = seconds(partial(bootstrap, make_table(1_000_000)), repeats=1)
    print(f"MetricFrame, 1 seed, integers, {RESAMPLES} resamples: {theirs:.1f} s")

    print("\nRows, in 5 seeds | benefit_ratio | audit of CSV | audit of Parquet")
    for rows in (100_000, 1_000_000, 3_000_000, 10_000_000):
        table = make_table(rows, seeds=5)
        work = partial(fairssl.benefit_ratio, table)
        costs = [(seconds(work, repeats=3), megabytes(work))]
        with TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "table.csv"), index=False)
            table.to_parquet(Path(folder, "table.parquet"))
            costs += [command(path) for path in sorted(Path(folder).iterdir())]
        print(
            f"{rows:,}", *(f"{time:.2f} s, {memory:,.0f} MB" for time, memory in costs), sep=" | "
        )


if __name__ == "__main__":
    main()
