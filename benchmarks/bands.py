"""How often a frontier's bootstrap band covers the frontier of the population.

python -m benchmarks.bands
"""

import numpy as np
from scipy.special import ndtr

from fairssl import fact

REPEATS, RESAMPLES = 300, 200
TOLERANCES = [0, 0.05, 0.3]
BASE_RATES = [0.3, 0.15, 0.4, 0.2, 0.3]
SEPARATIONS = [2.0, 1.5, 1.8, 2.0, 1.6]  # between the classes' mean scores, in deviations


def population(groups: int, cuts: np.ndarray) -> np.ndarray:
    """Each group's share of positives and of negatives in each bin: (groups, 2, bins)."""
    edges = np.r_[-np.inf, cuts, np.inf]
    return np.array(
        [
            [rate * np.diff(ndtr(edges - separation)), (1 - rate) * np.diff(ndtr(edges))]
            for rate, separation in zip(BASE_RATES[:groups], SEPARATIONS, strict=False)
        ]
    )


def tensor_of(people: np.ndarray) -> fact.Tensor:
    """Take each bin's number as its score."""
    groups, negative, scores = np.indices(people.shape).reshape(3, -1)
    return fact.Tensor.from_scores(
        1 - negative, scores, groups, threshold=1, sample_weight=people.ravel(), head_counts=True
    )


def main() -> None:
    """Print the table of the book's page on FACT."""
    random, fine = np.random.default_rng(0), np.linspace(-3, 5, 400)
    print(f"Model | groups | people in each | coverage under EOd at {TOLERANCES}")
    for groups, size, cuts in [
        (2, 500, np.ones(1)),
        (2, 300, fine),
        (2, 3000, fine),
        (5, 300, fine),
    ]:
        shares, covered = population(groups, cuts), []
        truth = fact.frontier(tensor_of(shares), "EOd", tolerances=TOLERANCES)["error"]
        for _ in range(REPEATS):
            people = random.multinomial(size, shares.reshape(groups, -1)).reshape(shares.shape)
            band = fact.frontier(
                tensor_of(people),
                "EOd",
                tolerances=TOLERANCES,
                resamples=RESAMPLES,
                random_state=random,
            )
            covered.append(truth.between(band["error_low"], band["error_high"]))
        rates = (f"{rate:.0%}" for rate in np.mean(covered, axis=0))
        print("labels" if len(cuts) == 1 else "scores", groups, size, *rates, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
