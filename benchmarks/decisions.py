"""How often the search, a plan and the gate decide rightly.

python -m benchmarks.decisions   # a quarter of an hour
"""

from typing import Any

import numpy as np
import pandas as pd

import fairssl
from fairssl.auditing.gate import gate_of
from fairssl.reports.findings import STATUS, experiments

# A pilot's examples in each of three groups, and how its seeds differ.
PILOTS: list[tuple[int, dict[str, Any]]] = [
    (100, {}),
    (500, {}),
    (500, {"correlation": 0.99}),
    (500, {"seeds": 3, "training_noise": 0.01}),
    (500, {"seeds": 5, "training_noise": 0.02}),
]
# One group's loss and size, and what else is not as usual.
GATES: list[tuple[float, int, dict[str, Any]]] = [
    (0, 1000, {}),
    (0, 1000, {"groups": 20, "accuracy": 0.5, "correlation": 0}),
    (0, 1000, {"seeds": 3, "training_noise": 0.01}),
    *((loss, 1000, {}) for loss in (0.02, 0.05, 0.08)),
    *((0, n, {}) for n in (30, 100, 300)),
    *((0.3, n, {}) for n in (1, 3, 5, 10, 30, 100)),
    *((0.3, n, {"accuracy": 0.65, "correlation": 0}) for n in (2, 3, 5, 10)),
]


def customers(seed: int, loss: float, size: int = 20_000, changed: float = 0.2) -> pd.DataFrame:
    """Eight features, and two models that disagree on so many rows. A twentieth bears the loss."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(size, 4))).add_prefix("x")
    table["age"], table["income"] = random.integers(20, 80, size), random.lognormal(10, 1, size)
    table["region"] = random.choice(["north", "east", "south", "west"], size)
    table["channel"] = random.choice(list("abcdefghij"), size)
    table["label"] = random.integers(2, size=size)
    luck = random.random(size)
    lost = (changed + loss * in_slice(table)) / 2
    wrong = {"baseline": (luck >= lost) & (luck < changed), "semi": luck < lost}
    return table.assign(**{m: table["label"] ^ (each | (luck > 0.9)) for m, each in wrong.items()})


def in_slice(table: pd.DataFrame) -> pd.Series:
    """The rows that lose."""
    return (table["age"] >= 68) & (table["region"] == "north")


def overlap(table: pd.DataFrame) -> float:
    """The rows in both the first slice that is found and the true one, over those in either."""
    found = fairssl.find_harmed(table)
    if found.empty:
        return 0.0
    rows = table.eval(found["rule"][0])
    return (rows & in_slice(table)).sum() / (rows | in_slice(table)).sum()


def power(n: int, design: dict[str, Any], pilots: int = 100, each: int = 10) -> float:
    """Plan from a pilot, run that plan with a true loss of 3 points, and see if it is clear."""
    found = []
    for pilot in range(pilots):
        truth = 0.75, [-0.3, 0, 0], 0.85
        examples, seeds = fairssl.plan(
            fairssl.simulate(*truth, n, random_state=pilot, **design)
        ).loc[0]
        options = design | {"seeds": seeds, "repeats": each, "random_state": 1000 + pilot}
        table = fairssl.simulate(*truth, [examples, n, n], **options)
        harmed = fairssl.benefit_ratio(table, ideal=None, by="repeat").overall["clearly_harmed"]
        found += [0 in names for names in harmed]
    return float(np.mean(found))


def gate_results(
    loss: float, n: int, groups: int = 3, repeats: int = 1000, accuracy: float = 0.75, **design: Any
) -> pd.Series:
    """How often a gate at 2 points gives each result, if a group of `n` loses so much.

    The other groups have 1,000 examples each, and do not change.
    """
    others = groups - 1
    truth = accuracy, [-loss / 0.1, *[0] * others], accuracy + 0.1, [n, *[1000] * others]
    results = []
    for batch in range(repeats // 50):
        table = fairssl.simulate(*truth, repeats=50, random_state=batch, **design)
        found = fairssl.benefit_ratio(table, ideal=None, by="repeat")
        results += [gate_of(part, 0.02).result for _, part in experiments(found)]
    return pd.Series(results).value_counts(normalize=True).reindex(STATUS, fill_value=0)


def main() -> None:
    """Print the figures of the book's page on statistics."""
    for size in (2000, 20_000):
        alarms = [len(fairssl.find_harmed(customers(seed, 0, size))) > 0 for seed in range(1000)]
        print(f"search, {size} rows, no loss: false alarms {np.mean(alarms):.1%}", flush=True)
    for size, changed in ((20_000, 0.2), (20_000, 0.4), (5000, 0.2)):
        shares = np.array([overlap(customers(seed, 0.15, size, changed)) for seed in range(200)])
        found, fits = np.mean(shares > 0), np.mean(shares >= 0.5)
        print(f"search, {size} rows, {changed} changed: found {found:.0%}, overlaps {fits:.0%}")
    for n, design in PILOTS:
        print(f"plan, {n} examples, {design}: power {power(n, design):.0%}", flush=True)
    for loss, n, design in GATES:
        shares = gate_results(loss, n, **design).map("{:.1%}".format).to_dict()
        print(f"gate, a loss of {loss} among {n}, {design}: {shares}", flush=True)


if __name__ == "__main__":
    main()
