"""Independent random streams from one seed.

Each source of chance has its own stream, so a change in one (a larger batch,
say) leaves the draws of the others as they were.
"""

import numpy as np

# Records depend on these numbers: add streams, but never renumber them.
STREAMS = {
    "split": 0,
    "weights": 1,
    "labeled": 2,
    "unlabeled": 3,
    "augmentation": 4,
    "clusters": 5,
    "own code": 6,
    "folds": 7,
}


def stream(seed: int, purpose: str, *step: int) -> np.random.Generator:
    """Return the generator that `seed` assigns to one of the `STREAMS`, or to one `step` of it."""
    return np.random.default_rng([seed, STREAMS[purpose], *step])
