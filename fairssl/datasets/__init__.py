"""Data sets: inputs with their labels and groups."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from fairssl.datasets.arrays import from_archive
from fairssl.datasets.cifar import cifar10, cifar100
from fairssl.datasets.corpora import CORPORA, load_corpus
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.features import SHIPPED, shipped_features
from fairssl.datasets.images import from_image_folder
from fairssl.datasets.offline import (
    claims_table,
    digits,
    gaussians,
    gaussians_table,
    synthetic,
    synthetic_text,
)
from fairssl.datasets.sib200 import load_sib200
from fairssl.datasets.tabular import adult, adult_table, compas, compas_table
from fairssl.datasets.texts import from_text_file
from fairssl.errors import InputError, unknown_name

BUILT_IN: dict[str, Callable[[], Dataset]] = {
    "digits": digits,
    "synthetic": synthetic,
    "cifar10": cifar10,
    "cifar100": cifar100,
    **{name: partial(shipped_features, name) for name in SHIPPED},
    "adult": adult,
    "compas": compas,
    "synthetic-unbiased": partial(gaussians, biased=False),
    "synthetic-biased": partial(gaussians, biased=True),
    "synthetic-text": synthetic_text,
    **{name: partial(load_corpus, name) for name in CORPORA},
    **{name: partial(load_sib200, name) for name in ("sib200", "sib200-others")},
}
TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "adult": adult_table,
    "compas": compas_table,
    "synthetic-unbiased": partial(gaussians_table, biased=False),
    "synthetic-biased": partial(gaussians_table, biased=True),
    "synthetic-claims": claims_table,
}
NUMPY = [".npz", ".npy"]


def load_dataset(
    source: str | Path, *, sheet: str | None = None, encoding: str | None = None
) -> Dataset:
    """Load a built-in data set, or one of your own.

    Parameters
    ----------
    source
        A built-in name, such as ``"digits"``, ``"cifar10"`` or ``"adult"``; a
        folder of images with one subfolder per class; an ``.npz`` file with
        the arrays ``inputs``, ``labels`` and, if you like, ``groups``, ``test``, ``teacher`` and
        ``clusters``;
        or a table with the columns ``text``, ``label`` and, if you like, ``group``.
    sheet, encoding
        For such a table, as in `audit`.

    Returns
    -------
    Dataset

    Notes
    -----
    In a folder of images, ``val`` is the validation part or, if there is no ``test``, the test
    part. Names such as ``Training`` and ``seg_test`` serve too. Images are turned upright and
    held in memory. Those of floats or of more than 8 bits share one scale of grey.

    A built-in set is read from these files in the data folder, and downloaded if there are none:

    - CIFAR: ``cifar10.npz`` or ``cifar100.npz``, with ``x_train``, ``x_test`` (bytes,
      n × 32 × 32 × 3), ``y_train``, ``y_test`` and ``classes``. CIFAR-100's ``y`` is the fine
      class, and ``coarse_of_class`` gives the coarse one. Or else the official archive, or
      ``cifar10/train.parquet`` and ``test.parquet`` from the University of Toronto's
      `mirror <https://huggingface.co/datasets/uoft-cs/cifar10>`_, and likewise for CIFAR-100.
    - Adult: ``adult/adult.data`` and ``adult.test``.
    - COMPAS: ``compas/compas-scores-two-years.csv``.
    - The paper's logs: the folder ``published_runs``.
    - AG News: ``ag_news/train.csv`` and ``test.csv``.
    - Yahoo! Answers: ``yahoo/train.csv`` and ``test.csv``, or ``yahoo_answers_csv.tgz``.
    - Biographies: ``bias_in_bios/medical_bios.csv``, with ``text``, ``occupation`` and
      ``gender``, or ``bios.zip``.
    - CivilComments: ``civilcomments/identities.csv``, with ``text``, ``toxic`` and the five
      identities, or WILDS's ``all_data_with_identities.csv``.
    - Jigsaw: Kaggle's ``jigsaw/train.csv`` with ``identity_individual_annotations.csv``, in
      which one rater decides the identity, as in the paper. Or else a table in which over half
      of them do: ``all_data_with_identities.csv``, ``civil_comments.csv``, ``train.csv`` alone
      or, for gender, ``train_gender_sample.csv``.
    - SIB-200: ``sib200/annotated/eng_Latn/train.tsv``, ``dev.tsv`` and ``test.tsv``, and likewise
      for each language.
    - HateXplain: ``hatexplain/final_hateXplain.csv``, or the authors' ``dataset.json``.
    """
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]()
    path = Path(source).expanduser()
    if path.is_dir():
        return from_image_folder(path)
    if path.is_file():
        return (
            from_archive(path)
            if path.suffix.lower() in NUMPY
            else from_text_file(path, sheet, encoding)
        )
    if isinstance(source, Path) or path.suffix or path.name != source:
        raise InputError(f"There is no data file or image folder at {path}.")
    raise unknown_name("data set", source, BUILT_IN)


def check_source(source: object) -> None:
    """Refuse what is neither a `Dataset`, a name nor a path."""
    if not isinstance(source, str | Path | Dataset):
        raise InputError(
            f"`dataset` must be a name, a path or a Dataset, not {type(source).__name__}. "
            "Wrap arrays with fairssl.from_arrays(inputs, labels, groups), or from_texts."
        )


def as_dataset(source: str | Path | Dataset) -> Dataset:
    """Take a `Dataset` as it is, and load a name or a path."""
    check_source(source)
    return source if isinstance(source, Dataset) else load_dataset(source)


def load_table(name: str) -> pd.DataFrame:
    """Load a tabular data set with its own columns, for models other than ours.

    Parameters
    ----------
    name
        ``"adult"``, ``"compas"``, ``"synthetic-unbiased"``, ``"synthetic-biased"`` or
        ``"synthetic-claims"``, whose 20,000 made-up claims for a benefit include a slice
        that is built to mislead a model.

    Returns
    -------
    pandas.DataFrame
        A row for each example. The column ``label`` holds 0 or 1.
    """
    if not isinstance(name, str) or name not in TABLES:
        raise unknown_name("table", name, TABLES)
    return TABLES[name]()
