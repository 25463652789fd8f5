"""The steps from cells and texts to numbers. Pickled models name these, so they stay here."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from fairssl.errors import InputError
from fairssl.inputs.cells import folded, tidy

TOPICS = 100  # the length of a text's vector
MOST_TEXTS, MOST_PIECES = 10_000, 2**15  # from which the topics are found


class Topics(TruncatedSVD):
    """Latent semantic analysis, with no more components than the data have."""

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        self.n_components = min(TOPICS, *X.shape)
        # Drawn at random, since every second row could be in one language.
        sample = np.random.default_rng(0).permutation(X.shape[0])[:MOST_TEXTS]
        super().fit_transform(X[np.sort(sample)])
        return self.transform(X)


class Pieces(TfidfTransformer):
    """TF-IDF of the common runs of one to five characters, which every script has."""

    def fit(self, X: pd.Series, y: Any = None) -> "Pieces":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.Series, y: Any = None) -> csr_matrix:
        counts = count_pieces(X)
        texts = np.bincount(counts.indices, minlength=counts.shape[1])
        # A piece of a single text says nothing about any other.
        shared = max(np.count_nonzero(texts > 1), 2)
        self.kept_ = np.argsort(-texts, kind="stable")[: min(MOST_PIECES, shared)]
        super().fit(counts := counts[:, self.kept_])
        return super().transform(counts)

    def transform(self, X: pd.Series, copy: bool = True) -> csr_matrix:
        return super().transform(count_pieces(X, self.kept_))


def count_pieces(texts: pd.Series, kept: np.ndarray | slice = slice(None)) -> csr_matrix:
    """Count each text's pieces by their checksum. Each word is cut up only once, for speed."""
    split = [folded(text).split() for text in texts.tolist()]
    numbers: dict[str, int] = {"": 0}
    flat = [numbers.setdefault(word, len(numbers)) for words in split for word in words]
    ends = np.cumsum([0, *map(len, split)])
    counts = csr_matrix((np.ones(len(flat), np.float32), flat, ends), (len(split), len(numbers)))
    cutter = HashingVectorizer(
        analyzer="char_wb", ngram_range=(1, 5), alternate_sign=False, norm=None, dtype=np.float32
    )
    return counts @ cutter.transform(map(tidy, numbers))[:, kept]


def as_table(X: Any) -> pd.DataFrame:
    """Give any inputs named columns, each of the type that its values have."""
    if getattr(X, "ndim", 1) > 2:
        raise InputError(
            f"X has shape {X.shape}. Give a row of numbers for each image, such as the features "
            "of a pretrained network, or an estimator that takes images."
        )
    table = pd.DataFrame(X.to_numpy() if isinstance(X, pd.Series) else X)
    return table.infer_objects().rename(columns=str)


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
    column = column.astype(str) if isinstance(column.dtype, pd.PeriodDtype) else column
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind == "M" or as_words(column).str.match(r"\d{4}-\d\d-\d\d").any():
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        column = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
