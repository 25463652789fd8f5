"""Data sets from texts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from fairssl.datasets.arrays import divide
from fairssl.datasets.dataset import Dataset
from fairssl.errors import InputError, shown
from fairssl.tables.arguments import check_order, read_categories
from fairssl.tables.cells import folded
from fairssl.tables.copies import FEW


def from_texts(
    texts: ArrayLike,
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    identities: ArrayLike | None = None,
    paraphrases: ArrayLike | None = None,
    test: float | ArrayLike = 0.4,
    validation: float = 0.2,
    name: str = "texts",
) -> Dataset:
    """Make a data set from your own texts.

    Copies of a text, in any letter case and spacing, all go to one part. So do texts
    that a paraphrase links.

    Parameters
    ----------
    texts
        One string for each example.
    labels
        The class of each example: numbers or text.
    groups
        The group of each example. By default, each class is a group.
    identities
        In place of `groups`: who each text is about, or by. Every pair of an
        identity and a label is then a group, and the predictions table gains
        the column ``identity``.
    paraphrases
        Ready rewordings for augmentation: one for each text, or a table with a
        column for each. Where one is missing, the text itself stands in.
    test
        The fraction of each group to hold out for testing, or a boolean mask of
        those rows. With a mask, other copies of a test text are left unused.
    validation
        The fraction of the remainder to hold out for tuning.
    name
        What messages and records call the data set.

    Returns
    -------
    Dataset
    """
    arguments = {"groups": groups, "identities": identities, "paraphrases": paraphrases}
    check_order(texts=texts, labels=labels, test=test, **arguments)
    inputs = with_paraphrases(as_texts(texts), paraphrases)
    if identities is not None:
        if groups is not None:
            raise InputError("Give groups or identities, not both: identities make the groups.")
        groups, identity_of = by_label(identities, labels, len(inputs))

    dataset = divide(name, inputs, labels, groups, test, validation, text_keys(inputs))
    if identities is None:
        return dataset
    return replace(dataset, identities=[identity_of[group] for group in dataset.group_names])


def toxicity_dataset(
    name: str, texts: pd.Series, toxic: pd.Series, identities: pd.Series
) -> Dataset:
    """Groups get names such as ``female, toxic``, but the labels stay 0 and 1, as FACT needs."""
    words = np.where(toxic, "toxic", "not toxic")
    return replace(from_texts(texts, words, identities=identities, name=name), class_names=[0, 1])


def text_keys(inputs: np.ndarray) -> np.ndarray:
    """Give one key to all the examples that a shared wording links."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    forms, distinct = pd.factorize(np.array([plain_form(t) for t in inputs.ravel()], dtype=object))
    forms = forms.reshape(inputs.shape)
    texts, wordings = np.unique([np.repeat(forms[:, 0], forms.shape[1]), forms.ravel()], axis=1)
    # What very many texts share is a paraphraser's stock reply, and no paraphrase.
    real = np.bincount(wordings)[wordings] <= FEW
    links = coo_array((real[real], (texts[real], wordings[real])), shape=(len(distinct),) * 2)
    return connected_components(links, directed=False)[1][forms[:, 0]]


def plain_form(text: str) -> str:
    """What is left of a text without the differences that an encoder ignores."""
    return " ".join(folded(text).split())


def as_texts(texts: ArrayLike) -> np.ndarray:
    """Check that there is one string for each example."""
    values = np.asarray(texts, dtype=object)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.ndim != 1 or not len(values):
        raise InputError(f"Give one text for each example. The texts have shape {values.shape}.")
    refuse_other_types(values, "texts")
    return values


def with_paraphrases(texts: np.ndarray, paraphrases: ArrayLike | None) -> np.ndarray:
    """Return an array of shape (examples, wordings), with the texts in the first column."""
    if paraphrases is None:
        return texts[:, None].copy()
    others = np.asarray(paraphrases, dtype=object)
    if others.ndim not in (1, 2) or len(others) != len(texts):
        raise InputError(
            f"There are {len(texts):,} texts, but the paraphrases have shape {others.shape}."
        )
    columns = [texts]
    for column in others.reshape(len(texts), -1).T:
        column = np.where(pd.isna(column), "", column)
        refuse_other_types(column, "paraphrases")
        columns.append(np.where([bool(each.strip()) for each in column], column, texts))
    return np.stack(columns, axis=1)


def refuse_other_types(values: Iterable[object], name: str) -> None:
    """Name the first value that is not a string."""
    for row, value in enumerate(values):
        if not isinstance(value, str):
            raise InputError(f"The {name} have {shown(value)} in row {row}, which is not a string.")


def by_label(
    identities: ArrayLike, labels: ArrayLike, count: int
) -> tuple[list[str], dict[str, str]]:
    """Name each example's pair of identity and label, and give each pair's identity."""
    identity_codes, identity_names = read_categories(identities, "identities", count)
    label_codes, class_names = read_categories(labels, "labels", count)
    pairs = zip(identity_codes, label_codes, strict=True)
    groups = [f"{identity_names[identity]}, {class_names[label]}" for identity, label in pairs]
    named = zip(groups, identity_codes, strict=True)
    return groups, {group: str(identity_names[identity]) for group, identity in named}
