"""Turning a table with words and gaps, or texts, into the vectors that a network takes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

from fairssl.datasets.tabular import RARE
from fairssl.errors import InputError, shown
from fairssl.inputs.quantities import as_quantity

TOPICS = 100  # the length of a text's vector
MOST_CATEGORIES = 50  # a column with more, of several words each, holds texts


class Topics(TruncatedSVD):
    """Latent semantic analysis, with no more components than the data have."""

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        self.n_components = min(TOPICS, *X.shape)
        return super().fit_transform(X)


def vectoriser(X: Any, ignored: list) -> tuple[Pipeline, str]:
    """Choose the steps by the kinds of column, and name the preset that suits their output."""
    topics = Topics(random_state=0), Normalizer()
    if issparse(X):
        return make_pipeline(*topics), "features"
    table = as_table(X).drop(columns=list(map(str, ignored)))
    numbers = [name for name, column in table.items() if holds_numbers(column)]
    parts: list[tuple[str, Pipeline, Any]] = []
    for name, column in table.items():
        if name not in numbers and holds_texts(column, alone=table.shape[1] == 1):
            words = FunctionTransformer(as_words), TfidfVectorizer(sublinear_tf=True)
            parts.append((f"text {len(parts)}", make_pipeline(*words, *topics), name))
    if len(parts) == table.shape[1] == 1:
        return make_pipeline(FunctionTransformer(as_table), ColumnTransformer(parts)), "features"

    rest = table.drop(columns=[name for _, _, name in parts])
    gaps = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    rare = {"min_frequency": RARE, "handle_unknown": "infrequent_if_exist"}
    codes = FunctionTransformer(as_words), OneHotEncoder(sparse_output=False, **rare)
    parts += [
        ("numbers", make_pipeline(FunctionTransformer(as_numbers), gaps), numbers),
        ("categories", make_pipeline(*codes), list(rest.columns.drop(numbers))),
    ]
    steps = FunctionTransformer(as_table), ColumnTransformer(parts), StandardScaler()
    return make_pipeline(*steps), "vectors"


def as_table(X: Any) -> pd.DataFrame:
    """Give any inputs named columns, each of the type that its values have."""
    if getattr(X, "ndim", 1) > 2:
        raise InputError(
            f"X has shape {X.shape}. Give a row of numbers for each image, such as the features "
            "of a pretrained network, or an estimator that takes images."
        )
    table = pd.DataFrame(X.to_numpy() if isinstance(X, pd.Series) else X)
    return table.infer_objects().rename(columns=str)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is of numbers or dates, in whatever type."""
    if (found := as_quantity(column)) is None:
        return False
    # A model must read a later row, alone, as it read these. So nothing may be left to guess.
    if not np.allclose(as_floats(column), as_floats(found[0]), equal_nan=True):
        raise InputError(
            f"Column {shown(column.name)} of X holds numbers or dates as text, such as "
            f"{shown(column.dropna().iloc[0])}. Convert it with pandas.to_numeric or to_datetime."
        )
    return True


def holds_texts(column: pd.Series, alone: bool) -> bool:
    """Whether a column's cells are better read word by word than as categories."""
    if column.dtype.kind != "O" or column.nunique() <= (MOST_CATEGORIES, 10)[alone]:
        return False
    return alone or as_words(column).str.contains(r"\s\S+\s").mean() > 0.5


def as_words(cells: Any) -> Any:
    """Write cells as text. A gap becomes the empty text, which is a category like any other."""
    return cells.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))


def as_numbers(table: pd.DataFrame) -> np.ndarray:
    """Write some columns as floats: (examples, columns)."""
    return np.column_stack([as_floats(column) for _, column in table.items()])


def as_floats(column: pd.Series) -> np.ndarray:
    """Write numbers and truth values as they are, times in seconds, and anything else as NaN."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind == "M" or as_words(column).str.match(r"\d{4}-\d\d-\d\d").any():
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        column = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
