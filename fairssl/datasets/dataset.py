"""The form that every data set takes."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairssl.codes import positions_by
from fairssl.storage import checksum


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Inputs with their labels and groups, divided into three fixed parts.

    Make one with `fairssl.load_dataset`, `fairssl.from_arrays` or `fairssl.from_texts`.

    Attributes
    ----------
    name
        What messages and records call it.
    inputs
        Images as bytes, (examples, height, width, channels); standardised
        vectors, (examples, features); or strings, (examples, wordings), where
        the first wording is the text and any others are its paraphrases.
    labels, groups
        For each example, a position in `class_names` and in `group_names`.
    class_names, group_names
        The classes as the source spells them, and the groups as text.
    train, validation, test
        The rows of each part. They are the same for every seed.
    identities
        If each group is a pair of an identity and a label, its identity.
    teacher
        If another model has labelled the examples, its probabilities, (examples, classes).
    clusters
        If some examples are versions of one thing, such as a sentence in many languages, the
        number of each one's thing. Intervals count those, and not the examples.
    """

    name: str
    inputs: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    class_names: list
    group_names: list[str]
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    identities: list[str] | None = None
    tuned: bool = False  # whether its preset was tuned on it, and needs no search
    teacher: np.ndarray | None = None
    # For an array that a pretrained model made: the checksum of its numbers, and of its making.
    origins: dict[str, tuple[str, str]] = field(default_factory=dict)
    clusters: np.ndarray | None = None
    preset: str | None = None  # one that was tuned for it, in place of that for its kind of input
    altered: bool = False  # whether it is a built-in set, read from a copy with other content

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.class_names)} classes, {len(self.group_names)} "
            f"groups, {len(self.train):,} train, {len(self.validation):,} validation, "
            f"{len(self.test):,} test>"
        )

    @property
    def is_text(self) -> bool:
        """Whether the inputs are strings."""
        return self.inputs.dtype == object

    @property
    def is_embedded(self) -> bool:
        """Whether the inputs are a frozen encoder's features."""
        return "inputs" in self.origins

    def count_by_group(self, rows: np.ndarray) -> np.ndarray:
        """Count how many of `rows` belong to each group."""
        return np.bincount(self.groups[rows], minlength=len(self.group_names))

    def known_groups(self) -> np.ndarray:
        """Number each example's identity if the groups are split by label, or else its group."""
        if self.identities is None:
            return self.groups
        return np.unique(self.identities, return_inverse=True)[1][self.groups]

    def made(self, origin: str, **arrays: Any) -> "Dataset":
        """Take `inputs` or a `teacher` from a pretrained model, and note their `origin`."""
        origins = {name: (checksum({name: each}, ""), origin) for name, each in arrays.items()}
        return replace(self, origins=self.origins | origins, **arrays)

    def content(self, name: str) -> bytes | memoryview:
        """What the fingerprint covers of an array.

        Each processor rounds a model's outputs in its own way. As long as nobody has changed
        them, their origin stands for them, so that a record can be continued on any machine.
        """
        array = getattr(self, name)
        numbers, origin = self.origins.get(name, ("", ""))
        unchanged = origin and numbers == checksum({name: array}, "")
        return origin.encode() if unchanged else np.ascontiguousarray(array).data

    def fingerprint(self, teacher: bool = True) -> str:
        """A checksum of the content, so that a record never mixes two data sets."""
        digest = hashlib.sha256(repr((self.class_names, self.group_names)).encode())
        if self.is_text:
            for wordings in self.inputs:
                digest.update(json.dumps(list(wordings)).encode())
        else:
            digest.update(self.content("inputs"))
        if teacher and self.teacher is not None:
            digest.update(self.content("teacher"))
        clusters = [] if self.clusters is None else [self.clusters]
        for numbers in (
            self.labels,
            self.groups,
            self.train,
            self.validation,
            self.test,
            *clusters,
        ):
            digest.update(numbers.astype("<i8").tobytes())
        return digest.hexdigest()[:16]


def implies_labels(groups: np.ndarray, labels: np.ndarray) -> bool:
    """Whether every group has a single class, so that to know one is to know the other."""
    return np.unique([groups, labels], axis=1).shape[1] == len(np.unique(groups))


def hold_out(
    rows: np.ndarray, labels: np.ndarray, groups: np.ndarray, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into a rest and a held-out `fraction` of each group and class.

    The draw is fixed, so data held out while tuning never trains another seed.
    """
    random = np.random.default_rng(0)
    cells = groups[rows] * (labels.max() + 1) + labels[rows]
    held = np.zeros(len(rows), dtype=bool)
    for members in map(random.permutation, positions_by(cells)):
        held[members[: round(fraction * len(members))]] = True
    return rows[~held], rows[held]
