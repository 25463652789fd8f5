"""Choosing the steps that turn a trial's X into the vectors that fairssl's own models take."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

from fairssl.datasets.tabular import RARE
from fairssl.errors import InputError, shown
from fairssl.trials.kinds import Categories, TableReader, Texts, kind_of, named_columns
from fairssl.trials.vectors import Pieces, Topics

MOST_CATEGORIES = 1000  # in one column
COVERED = 0.9  # of the rows, whose categories get a column even if they are `RARE`


class Vectors(NamedTuple):
    """How some inputs become vectors."""

    steps: Pipeline
    preset: str  # that suits them
    ids: list[str]  # the columns that were left out as such

    @property
    def notes(self) -> list[str]:
        """What a reader of the result should know about them."""
        return [f"Column {each!r} only names the rows, so no model saw it." for each in self.ids]


def centred_features() -> Vectors:
    """The steps for an encoder's features, which are those of `embed`."""
    return Vectors(make_pipeline(StandardScaler(with_std=False), Normalizer()), "features", [])


def vectoriser(X: Any, ignored: list, standardized: bool = True) -> Vectors:
    """Choose the steps by the kinds of column. Only a network needs them `standardized`."""
    topics = Topics(random_state=0), Normalizer()
    if issparse(X):
        return Vectors(make_pipeline(*topics), "features", [])
    whole = named_columns(X)
    table = whole.drop(columns=list(map(str, ignored)))
    kinds = {name: kind_of(column, alone=table.shape[1] == 1) for name, column in table.items()}
    ids = [name for name, kind in kinds.items() if kind is None]
    reader = TableReader({name: kind for name, kind in kinds.items() if kind}, whole.shape[1])
    if not reader.kinds:
        raise InputError("X has no column to learn from, but IDs.")
    clean, parts = reader(whole), list[tuple]()
    for name, kind in reader.kinds.items():
        if isinstance(kind, Texts):
            parts.append((make_pipeline(Pieces(sublinear_tf=True), *topics), name))
        elif isinstance(kind, Categories):
            rare = {"min_frequency": rarest(clean[name]), "handle_unknown": "infrequent_if_exist"}
            parts.append((OneHotEncoder(sparse_output=False, dtype=np.float32, **rare), [name]))
    gaps = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    columns = ColumnTransformer([(str(n), *part) for n, part in enumerate(parts)], remainder=gaps)
    if [type(kind) for kind in reader.kinds.values()] == [Texts]:
        return Vectors(make_pipeline(FunctionTransformer(reader), columns), "features", ids)
    steps = make_pipeline(FunctionTransformer(reader), columns, *[StandardScaler()] * standardized)
    return Vectors(steps, "vectors", ids)


def rarest(categories: pd.Series) -> float:
    """The share of the rows below which categories are pooled. Most rows keep their own."""
    shares = categories.value_counts(normalize=True).to_numpy()
    least = min(RARE, max(shares[np.argmax(shares.cumsum() >= COVERED)] / 2, 1.5 / len(categories)))
    if (count := np.sum(shares >= least)) > MOST_CATEGORIES:
        raise InputError(
            f"Column {shown(categories.name)} of X has {count:,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}. Drop it or merge them, or give an estimator that takes them."
        )
    return least
