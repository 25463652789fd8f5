"""A trial on a pretrained encoder's features. Importing this file loads PyTorch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from tqdm import tqdm

from fairssl.errors import InputError
from fairssl.pretrained.loading import check_script
from fairssl.pretrained.sentences import TextEncoder
from fairssl.pretrained.store import AT_ONCE
from fairssl.trials.kinds import named_columns
from fairssl.trials.vectors import as_words


@dataclass(frozen=True, eq=False)
class TextReader:
    """Turns raw texts into features. It learns nothing, so one reading serves every fold."""

    encoder: TextEncoder
    column: str
    width: int  # how many columns X had

    @classmethod
    def of(cls, name: str | Path, X: Any, ignored: list) -> "TextReader":
        """Find the texts in X, and load the encoder."""
        table = named_columns(X)
        texts = table.drop(columns=list(map(str, ignored)))
        if texts.shape[1] != 1 or infer_dtype(texts.iloc[:, 0].dropna().tolist()) != "string":
            raise InputError(
                "With `encoder`, X must be texts: a list, or one column beside those that "
                "`groups` and `cluster` name. Select that column, or join several into one."
            )
        return cls(TextEncoder.of(name), texts.columns[0], table.shape[1])

    def __call__(self, X: Any, groups: Any = None, progress: bool = False) -> np.ndarray:
        """Map texts to (texts, features), unless a group's script is unknown."""
        texts = as_words(named_columns(X, [self.column], self.width)[self.column]).to_numpy(object)
        members, names = pd.factorize(
            np.zeros(len(texts)) if groups is None else groups, use_na_sentinel=False
        )
        check_script(self.encoder.model.tokenizer, self.encoder.name, texts, members, [*names])
        distinct = np.array(sorted(dict.fromkeys(texts), key=len), dtype=object)
        starts = tqdm(range(0, len(distinct), AT_ONCE), "Reading", disable=not progress, delay=30)
        features = np.concatenate([self.encoder(distinct[at : at + AT_ONCE]) for at in starts])
        return features[pd.Index(distinct, dtype=object).get_indexer(texts)]


@dataclass(frozen=True, eq=False)
class TextClassifier:
    """A model of an encoder's features, which takes raw texts."""

    reader: TextReader
    model: Any

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in sorted order."""
        return self.model.classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (texts, classes)."""
        return self.model.predict_proba(self.reader(X))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each text."""
        return self.model.predict(self.reader(X))
