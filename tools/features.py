"""Make a data set of features that ships in the package.

    python -m tools.features cifar100-features
    python -m tools.features languages

On one core the first takes about 40 minutes, and the second about 6 if the processor has
bfloat16. Another processor may round a few of the bytes differently, and the records that use
the data set must then be made again.
"""

import argparse
from dataclasses import replace

import numpy as np

import fairssl
from fairssl.datasets.features import file_of, pack

DINO = "facebook/dinov2-small"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
OF_EACH_GROUP = {"train": 100, "validation": 25, "test": 100}  # which is the whole test part
DIMENSIONS = 192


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


def photographs() -> fairssl.Dataset:
    """Some of CIFAR-100, as DINOv2 sees it."""
    return fairssl.embed(sample(fairssl.load_dataset("cifar100")), DINO, size=168, bits=32)


def languages() -> fairssl.Dataset:
    """SIB-200 in forty languages, as a multilingual MiniLM reads it."""
    return fairssl.embed("sib200", MINILM, bits=16)


# What makes each, and the step to which its components are rounded.
MAKERS = {"cifar100-features": (photographs, 0.01), "languages": (languages, 0.025)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("name", choices=MAKERS)
    make, step = MAKERS[name := parser.parse_args().name]
    pack(make(), file_of(name), DIMENSIONS, step)
