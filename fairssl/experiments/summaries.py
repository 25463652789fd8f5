"""The recipes that summarise a table in counts or accuracies, and train no network.

To add one, write its class and list it in `SUMMARIES`.
"""

from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from tqdm import tqdm

from fairssl.datasets import load_dataset, load_table
from fairssl.datasets.cifar import COARSE_OF
from fairssl.datasets.published_logs import published_logs
from fairssl.datasets.splits import draw_split
from fairssl.errors import InputError, check_names
from fairssl.fact.tensor import of_rows
from fairssl.inputs.fact import read_groups
from fairssl.settings import RECIPE_FORMAT, Count, Fraction, Positive, Strict

ATTRIBUTES = ["sex", "race"]
LAST = 10  # evaluations that make the score at the end of a run
AROUND_PEAK = (2, 1)  # evaluations before and after the best one that join it in the peak score

Parts = dict[str, pd.DataFrame]


class Summary(Strict):
    """What the recipes of all summaries have."""

    format: int = RECIPE_FORMAT
    summary: str

    def libraries(self) -> list[str]:
        """Those whose versions the record names."""
        return ["numpy", "scipy", "scikit-learn"]

    def parts(self, progress: bool) -> Parts:
        """Make the record's tables, the default one first."""
        raise NotImplementedError


class CompasScores(Summary):
    """Count COMPAS's own scores."""

    def parts(self, progress: bool) -> Parts:
        table = load_table("compas")
        return {"scores": histogram(table.assign(score=table["decile_score"]))}


class PublishedLogs(Summary):
    """Score the CIFAR-100 runs that the authors of "The Rich Get Richer" released."""

    def parts(self, progress: bool) -> Parts:
        """Score each fine class as the authors' script does, at the end, and at the peak."""
        groups, tables = sorted(COARSE_OF), []
        for log in published_logs():
            best = int(log.percent.sum(axis=1).argmax())
            at_end = log.percent[-LAST:]
            # The script takes UDA's SSL and ideal runs where they do best on the test set.
            by_peak = log.method == "uda" and log.model != "baseline"
            around = log.percent[max(best - AROUND_PEAK[0], 0) : best + AROUND_PEAK[1] + 1]
            columns = {
                "method": log.method,
                "n_labeled": log.n_labeled,
                "model": log.model,
                "run": log.name,
                "group": groups,
                "label": [COARSE_OF[group] for group in groups],
                "as_published": (around if by_peak else at_end).mean(axis=0) / 100,
                "at_end": at_end.mean(axis=0) / 100,
                "at_peak": around.mean(axis=0) / 100,
            }
            tables.append(pd.DataFrame(columns))
        return {"accuracies": pd.concat(tables, ignore_index=True)}


class AdultClassifiers(Summary):
    """Score Adult with a logistic regression, and train fair classifiers beside it.

    Attributes
    ----------
    holdout, seed
        The share of the official training file that is held out, and its draw.
    omit
        The columns that no model sees.
    inverse_regularisation
        scikit-learn's C, for every logistic regression.
    bins
        Scores are rounded down to multiples of one over this.
    reductions
        For each definition, the bounds to give fairlearn's exponentiated gradient.
        Only these need fairlearn.
    post_processing
        For each definition, the tolerances to which predicted labels are post-processed.
    covariance
        For each definition, the shares to keep of the covariance between group and score.
    """

    holdout: Annotated[float, Field(gt=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    omit: list[str]
    inverse_regularisation: Positive
    bins: Count
    reductions: dict[Literal["DP", "EOd"], list[Positive]] = {}
    post_processing: dict[Literal["DP", "EOd"], list[Fraction]] = {}
    covariance: dict[Literal["DP", "EOd"], list[Fraction]] = {}

    def libraries(self) -> list[str]:
        return super().libraries() + ["fairlearn"] * bool(self.reductions)

    def parts(self, progress: bool) -> Parts:
        """Train on part of the official training file, and summarise the rest and the test file."""
        # scikit-learn is slow to import, and no other recipe needs it here.
        from sklearn.model_selection import train_test_split
        from sklearn.preprocessing import StandardScaler
        from threadpoolctl import threadpool_limits

        from fairssl.experiments.classifiers import CLASSIFIERS, Sample, logistic_regression

        if self.reductions and find_spec("fairlearn") is None:
            raise InputError("This recipe's reductions need fairlearn: pip install fairlearn")
        table = load_table("adult")
        check_names("column to omit", self.omit, list(table))
        official = np.flatnonzero(table["part"] == "train")
        train, holdout = train_test_split(official, test_size=self.holdout, random_state=self.seed)
        table.loc[holdout, "part"] = "holdout"
        features = pd.get_dummies(table.drop(columns=["label", "part", *self.omit]), dtype=float)
        labels = table["label"].to_numpy()
        runs = [
            {"attribute": attribute, "definition": definition, "classifier": name, "setting": each}
            for attribute in ATTRIBUTES
            for name in CLASSIFIERS
            for definition, settings in getattr(self, name).items()
            for each in settings
        ]

        counts = []
        with threadpool_limits(1):  # so that the result does not depend on the number of cores
            inputs = StandardScaler().fit(features.iloc[train]).transform(features)
            model = logistic_regression(self.inverse_regularisation, max_iter=2000)
            scores = model.fit(inputs[train], labels[train]).predict_proba(inputs)[:, 1]
            for run in tqdm(runs, f"Training {len(runs)} models", disable=not progress):
                groups = table[run["attribute"]].to_numpy(str)
                seen, unseen = (Sample(inputs[r], labels[r], groups[r]) for r in (train, holdout))
                train_fairly = CLASSIFIERS[run["classifier"]]
                chances = train_fairly(model, seen, unseen, run["definition"], run["setting"])
                codes, names = read_groups(unseen.groups, len(chances))
                tensor = of_rows(names, codes, unseen.labels == 1, chances)
                counts.append(tensor.to_frame().reset_index().assign(**run))

        scored = table.assign(score=np.floor(scores * self.bins) / self.bins)
        parts = {"scores": histogram(scored[scored["part"] != "train"], "part")}
        return parts | ({"classifiers": pd.concat(counts, ignore_index=True)} if counts else {})


class SimpleClassifiers(Summary):
    """Train logistic regression and the nearest class mean on an experiment's labelled sets.

    Attributes
    ----------
    dataset, encoding, sheet, encoder, size, prefix, n_labeled, seeds, shares
        As in an experiment's recipe. But `seeds` is a count, and `shares` is no list.
    tested
        The budgets at which the test predictions are kept, as well as the validation accuracy.
    balanced
        The groups count equally in that accuracy, by which the regression's C is also chosen.
    """

    dataset: str
    encoding: str | None = None
    sheet: str | None = None
    encoder: str | None = None
    size: int | None = None
    prefix: str | None = None
    n_labeled: Annotated[list[Count], Field(min_length=1)]
    seeds: Annotated[int, Field(ge=1, le=1000)]
    tested: list[Count] = []
    balanced: bool = False
    shares: Literal["natural", "random"] | None = None

    def parts(self, progress: bool) -> Parts:
        """The accuracy on the validation part, and the prediction for each test example."""
        from threadpoolctl import threadpool_limits

        from fairssl.experiments.classifiers import (
            logistic_regressions,
            nearest_mean,
            validation_accuracy,
        )
        from fairssl.pretrained.embedding import embed  # loads torch

        check_names("budget to test", self.tested, self.n_labeled)
        dataset = load_dataset(self.dataset, sheet=self.sheet, encoding=self.encoding)
        if self.encoder:
            options = self.model_dump(include={"size", "prefix"})
            dataset = embed(dataset, self.encoder, **options, bits=32, progress=progress)
        if dataset.is_text or dataset.inputs.ndim > 2:
            raise InputError(f"These classifiers take vectors. Give {dataset.name} an `encoder`.")
        classes, test = np.array(dataset.class_names), dataset.test
        accuracy = partial(validation_accuracy, dataset, self.balanced)
        accuracies, predictions = [], []
        settings = list(product(range(self.seeds), self.n_labeled))
        for seed, budget in tqdm(settings, "Training", disable=not progress):
            labeled = draw_split(dataset, budget, seed, shares=self.shares).labeled
            with threadpool_limits(1):
                best = max(logistic_regressions(dataset, labeled), key=accuracy)
            found = {"logistic_regression": best, "nearest_mean": nearest_mean(dataset, labeled)}
            columns = {"seed": seed, "n_labeled": budget}
            accuracies.append(columns | {name: accuracy(each) for name, each in found.items()})
            if budget in self.tested:
                named = {name: classes[each[test]] for name, each in found.items()}
                predictions.append(pd.DataFrame(columns | {"example": test} | named))
        parts = {"validation": pd.DataFrame(accuracies)}
        return parts | ({"predictions": pd.concat(predictions)} if predictions else {})


SUMMARIES: dict[str, type[Summary]] = {
    "compas-scores": CompasScores,
    "cifar100-logs": PublishedLogs,
    "adult-classifiers": AdultClassifiers,
    "simple-classifiers": SimpleClassifiers,
}


def histogram(table: pd.DataFrame, *others: str) -> pd.DataFrame:
    """Count the people of each sex, race, label and score."""
    return table.groupby([*others, *ATTRIBUTES, "label", "score"]).size().reset_index(name="count")
