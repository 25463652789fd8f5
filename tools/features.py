"""Make the data set `cifar100-features`, which ships in the package.

    python -m tools.features

It takes about 40 minutes on one core. Another processor may round a few of the bytes
differently, and the records that use the data set must then be made again.
"""

from dataclasses import replace

import numpy as np

import fairssl
from fairssl.datasets.features import SHIPPED, pack

ENCODER, PIXELS = "facebook/dinov2-small", 168
OF_EACH_GROUP = {"train": 100, "validation": 25, "test": 100}  # which is the whole test part
DIMENSIONS, STEP = 192, 0.01


def sample(dataset: fairssl.Dataset) -> fairssl.Dataset:
    """Draw the same number of each group's examples from each part."""
    random, drawn = np.random.default_rng(0), {}
    for part, count in OF_EACH_GROUP.items():
        rows = random.permutation(getattr(dataset, part))
        groups = range(len(dataset.group_names))
        drawn[part] = np.concatenate([rows[dataset.groups[rows] == g][:count] for g in groups])
    rows = np.concatenate([np.sort(each) for each in drawn.values()])
    train, validation, test = (np.flatnonzero(np.isin(rows, each)) for each in drawn.values())
    examples = dataset.inputs[rows], dataset.labels[rows], dataset.groups[rows]
    return replace(
        dataset,
        **dict(zip(("inputs", "labels", "groups"), examples, strict=True)),
        train=train,
        validation=validation,
        test=test,
    )


if __name__ == "__main__":
    photographs = sample(fairssl.load_dataset("cifar100"))
    pack(fairssl.embed(photographs, ENCODER, size=PIXELS, bits=32), SHIPPED, DIMENSIONS, STEP)
