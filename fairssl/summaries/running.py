"""Making the summaries of Adult, of COMPAS and of the paper's logs."""

import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fairssl.datasets import load_table
from fairssl.datasets.published_logs import published_logs
from fairssl.errors import InputError, unknown_name
from fairssl.experiments.folder import versions
from fairssl.fact.arguments import read_groups
from fairssl.fact.tensor import of_rows
from fairssl.storage import locked
from fairssl.summaries.classifiers import CLASSIFIERS, Sample
from fairssl.summaries.folder import check_folder, write_summary
from fairssl.summaries.published import summarise_logs
from fairssl.summaries.recipes import AdultClassifiers, PublishedLogs, Summary

ATTRIBUTES = ["sex", "race"]


def run_summary(recipe: Summary, folder: Path, progress: bool) -> None:
    """Make the record of `recipe` in `folder`."""
    check_folder(folder, recipe.summary)
    libraries, started = ["numpy", "scipy", "scikit-learn"], time.process_time()
    if isinstance(recipe, AdultClassifiers):
        if recipe.reductions and find_spec("fairlearn") is None:
            raise InputError("This recipe's reductions need fairlearn: pip install fairlearn")
        libraries += ["fairlearn"] if recipe.reductions else []
        with threadpool_limits(1):  # so that the result does not depend on the number of cores
            parts = adult_classifiers(recipe, progress)
    elif isinstance(recipe, PublishedLogs):
        parts = summarise_logs(published_logs())
    else:
        table = load_table("compas")
        parts = {"scores": histogram(table.assign(score=table["decile_score"]))}
    provenance = {
        "versions": versions(*libraries),
        "cpu_seconds": round(time.process_time() - started, 2),
    }
    with locked(folder):
        check_folder(folder, recipe.summary)  # another run may have come meanwhile
        write_summary(folder, recipe.model_dump(), parts, provenance)


def histogram(table: pd.DataFrame, *others: str) -> pd.DataFrame:
    """Count the people of each sex, race, label and score."""
    return table.groupby([*others, *ATTRIBUTES, "label", "score"]).size().reset_index(name="count")


def adult_classifiers(recipe: AdultClassifiers, progress: bool) -> dict[str, pd.DataFrame]:
    """Train on part of the official training file, and summarise the rest and the test file."""
    table = load_table("adult")
    for column in set(recipe.omit) - set(table):
        raise unknown_name("column to omit", column, table)
    official = np.flatnonzero(table["part"] == "train")
    train, holdout = train_test_split(official, test_size=recipe.holdout, random_state=recipe.seed)
    table.loc[holdout, "part"] = "holdout"
    features = pd.get_dummies(table.drop(columns=["label", "part", *recipe.omit]), dtype=float)
    inputs = StandardScaler().fit(features.iloc[train]).transform(features)
    labels = table["label"].to_numpy()

    model = LogisticRegression(C=recipe.inverse_regularisation, max_iter=2000)
    scores = model.fit(inputs[train], labels[train]).predict_proba(inputs)[:, 1]
    scored = table.assign(score=np.floor(scores * recipe.bins) / recipe.bins)
    parts = {"scores": histogram(scored[scored["part"] != "train"], "part")}

    trials = [
        {"attribute": attribute, "definition": definition, "classifier": name, "setting": setting}
        for attribute in ATTRIBUTES
        for name in CLASSIFIERS
        for definition, settings in getattr(recipe, name).items()
        for setting in settings
    ]
    counts = []
    for trial in tqdm(trials, f"Training {len(trials)} models", disable=not progress):
        groups = table[trial["attribute"]].to_numpy(str)
        seen, unseen = (Sample(inputs[r], labels[r], groups[r]) for r in (train, holdout))
        train_fairly = CLASSIFIERS[trial["classifier"]]
        chances = train_fairly(model, seen, unseen, trial["definition"], trial["setting"])
        codes, names = read_groups(unseen.groups, len(chances))
        tensor = of_rows(names, codes, unseen.labels == 1, chances)
        counts.append(tensor.to_frame().reset_index().assign(**trial))
    return parts | ({"classifiers": pd.concat(counts, ignore_index=True)} if counts else {})
