"""Each way into `trial`, beside the same fits in a plain program, on one thread.

python -m benchmarks.trial   # needs AG News, and the extra `text`

The plain program has the same folds and seeds. It fits a baseline and an SSL model on each, and
predicts the held-out rows. It checks nothing, and works out no interval.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

import fairssl
from benchmarks.coverage import draw
from benchmarks.timing import seconds
from fairssl.experiments.classifiers import logistic_regression

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def plain(X: Any, y: np.ndarray, estimator: Any, folds: list, method: Any, encoder: Any) -> None:
    """Do a trial's fits and predictions, and nothing else."""
    X = SentenceTransformer(encoder).encode(X) if encoder else X
    for held in folds:
        train = np.delete(np.arange(len(y)), held)
        if method is None:
            both = fairssl.AlignedSelfTraining(estimator, align=False)
            both.fit(_safe_indexing(X, train), y[train])
            models = [both.baseline_, both.estimator_]
        else:
            known = train[y[train] >= 0]
            models = [
                clone(estimator).fit(X[known], y[known]),
                clone(method).fit(X[train], y[train]),
            ]
        for model in models if len(held) else []:
            model.predict(_safe_indexing(X, held))


def few(labels: np.ndarray, count: int) -> np.ndarray:
    """Hide all labels but the first."""
    return np.where(np.arange(len(labels)) < count, labels, -1)


def designs() -> Iterator[tuple[str, tuple, dict]]:
    """Each way in: its name, X, y and estimator, and any options."""
    random, linear = np.random.default_rng(7), LogisticRegression(max_iter=500)
    X, y, _ = draw(random, 500, 6)
    yield "500 × 6, naive Bayes", (X, few(y, 100), GaussianNB()), {}
    yield "500 × 6, a forest", (X, few(y, 100), RandomForestClassifier(20)), {"seeds": 1}
    X, y, _ = draw(random, 200_000, 30)
    yield "200,000 × 30", (X, few(y, 20_000), linear), {"seeds": 1}
    X, y, _ = draw(random, 5000, 768)
    yield "5,000 × 768", (X, few(y, 2000), linear), {}
    yield "the same, as a DataFrame", (pd.DataFrame(X), few(y, 2000), linear), {"seeds": 1}
    yield "the same, one split", (X, few(y, 2000), linear), {"seeds": 1, "test": 0.3}
    spreading = {"method": LabelSpreading("knn"), "seeds": 1}
    yield "5,000 × 20, label spreading", (X[:, :20], few(y, 200), linear), spreading
    X, y, _ = draw(np.random.default_rng(8), 20_000, 20)
    yield "20,000 × 20, label spreading", (X, few(y, 200), linear), spreading
    yield "the same, five seeds", (X, few(y, 200), linear), spreading | {"seeds": 5}

    claims = fairssl.load_table("synthetic-claims")
    y = few(claims.pop("label").to_numpy(), 1000)
    words = OneHotEncoder(), ["sex", "channel"]
    steps = make_pipeline(make_column_transformer(words, remainder=SimpleImputer()), GaussianNB())
    yield "20,000 claims, a pipeline", (claims, y, steps), {"seeds": 1}

    news = fairssl.load_dataset("ag_news")
    rows = random.permutation(news.train)[:4000]
    texts, y, linear = (
        list(news.inputs[rows, 0]),
        few(news.labels[rows], 400),
        logistic_regression(30, max_iter=500),
    )
    yield "4,000 texts, TF-IDF", (texts, y, make_pipeline(TfidfVectorizer(), linear)), {"seeds": 1}
    yield "the same, sparse", (TfidfVectorizer().fit_transform(texts), y, linear), {"seeds": 1}
    yield "the same, an encoder", (texts, y, linear), {"seeds": 1, "encoder": ENCODER}


def main() -> None:
    """Print a table of the book's page on performance."""
    for name, (X, y, estimator), options in designs():
        ours = partial(fairssl.trial, X, y, None, estimator, progress=False, **options)
        table = ours().table
        runs = table.groupby([each for each in ("seed", "trial_fold") if each in table])
        folds = [each.to_numpy() for _, each in runs["example"]]
        folds += [np.zeros(0, int)] * ("trial_fold" in table)  # for the models that are returned
        theirs = partial(
            plain, X, y, estimator, folds, options.get("method"), options.get("encoder")
        )
        # In turns, so that a busy spell of the machine slows both.
        own, fits = np.min([[seconds(ours, 1), seconds(theirs, 1)] for _ in range(3)], axis=0)
        print(f"| {name} | {own:.2f} s | {fits:.2f} s | {own / fits - 1:+.0%} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
