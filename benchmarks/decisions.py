"""How often the search, a plan and the gate decide rightly.

python -m benchmarks.decisions   # ten minutes
"""

from typing import Any

import numpy as np
import pandas as pd

import fairssl

# A pilot's examples in each of three groups, and how its seeds differ.
PILOTS: list[tuple[int, dict[str, Any]]] = [
    (100, {}),
    (500, {}),
    (500, {"correlation": 0.99}),
    (500, {"seeds": 3, "training_noise": 0.01}),
    (500, {"seeds": 5, "training_noise": 0.02}),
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


def gate_closes(loss: float, repeats: int = 1000) -> float:
    """How often a gate at 2 points closes, if one of three groups of 1,000 loses so much."""
    table = fairssl.simulate(0.75, [-loss / 0.1, 0, 0], 0.85, 1000, repeats=repeats)
    lost = fairssl.benefit_ratio(table, ideal=None, by="repeat").lost_more_than(0.02)
    return len({repeat for repeat, _ in lost}) / repeats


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
    for loss in (0.02, 0.05, 0.08):
        print(f"gate, a loss of {loss}: closes {gate_closes(loss):.1%}")


if __name__ == "__main__":
    main()
