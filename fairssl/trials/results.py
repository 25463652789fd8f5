"""What a trial returns, and how its tables are put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from fairssl.auditing.results import Audit
from fairssl.benefit import EVERYBODY, MODELS
from fairssl.benefit.shares import collapsed, count_classes
from fairssl.codes import count_distinct
from fairssl.inputs.roles import FOLD
from fairssl.reports.terms import listed
from fairssl.trials.rows import Rows

PERSON_ID = "person_id"  # a name that a later audit of the table will not overlook


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Audit):
    """An `Audit` without FACT, and the predictions and models behind it.

    Attributes
    ----------
    table
        The predictions: a row for each seed and tested example, with the columns ``example``,
        ``label``, ``group``, ``seed``, ``baseline`` and ``semi``. An example is named by its
        position in `X`, or in the test's own. Cross-fitting adds ``trial_fold``. Where rows are
        copies or one person's, ``person_id`` says which.
    model
        The SSL model, trained on all the rows that are not in `test`. It has ``predict`` and
        ``predict_proba``, and can be pickled. A self-trained estimator is a fitted copy of it.
    baseline
        The same for the model that saw only the labelled rows.
    """

    table: pd.DataFrame
    model: Any
    baseline: Any

    @property
    def shares(self) -> pd.DataFrame:
        """The share of the unlabelled rows for which `baseline` and `model` predict each class.

        It has a row for each ``group`` and ``label``, starting with ``"everybody together"``. The
        columns are ``n``, ``baseline``, ``semi`` and ``collapsed``, which marks a share that
        clearly fell to half or less of the baseline's, and of the class's share among the labels.
        """
        return self.evidence[0].shares


def facts_of(rows: Rows, tested: np.ndarray, clustered: bool) -> pd.DataFrame:
    """The columns of the predictions table that no model has a say in, by position in `rows`."""
    facts = {"example": rows.names, "label": rows.labels, "group": rows.groups}
    # Copies are no more independent than one person's rows.
    if clustered or count_distinct(rows.people[tested]) < len(tested):
        facts[PERSON_ID] = rows.people
    return pd.DataFrame(
        {name: each[tested] for name, each in facts.items()}, tested
    ).infer_objects()


def table_of(
    facts: pd.DataFrame, runs: list[tuple], answers: Sequence[list], cross_fitted: bool
) -> pd.DataFrame:
    """Put the answers of every run beside the facts, in the order of seeds and of examples."""
    seeds, numbers, folds = zip(*runs, strict=True)
    sizes, rows = [len(each.test) for each in folds], np.concatenate([each.test for each in folds])
    columns = {"seed": np.repeat(seeds, sizes)}
    columns |= dict(zip(MODELS, map(np.concatenate, zip(*answers, strict=True)), strict=False))
    columns |= {FOLD: np.repeat(numbers, sizes)} if cross_fitted else {}
    order = np.lexsort((rows, columns["seed"]))
    return facts.loc[rows].assign(**columns).iloc[order].reset_index(drop=True).infer_objects()


def shares_of(rows: Rows, models: tuple) -> pd.DataFrame:
    """How often two models predict each class among the unlabelled rows: see `Trial.shares`."""
    classes, rest = pd.Index(rows.classes), np.flatnonzero(~rows.known)
    group, names = pd.factorize(rows.groups, sort=True)
    count = partial(count_classes, groups=len(names), classes=len(classes))
    inputs = _safe_indexing(rows.inputs, rest)
    before, after = (count(classes.get_indexer(m.predict(inputs)), group[rest]) for m in models)
    labelled = count(classes.get_indexer(rows.labels[rows.known]), group[rows.known])
    sizes = after.sum(axis=1, keepdims=True).repeat(len(classes), axis=1)
    figures = {"n": sizes, "baseline": before / sizes.clip(1), "semi": after / sizes.clip(1)}
    figures["collapsed"] = collapsed(before, after, labelled)
    index = pd.MultiIndex.from_product([[EVERYBODY, *names], classes], names=["group", "label"])
    table = pd.DataFrame({name: each.ravel() for name, each in figures.items()}, index)
    # A lone group is everybody, and a group of labelled rows has no shares.
    return table.iloc[: len(classes) if len(names) == 1 else None].query("n > 0")


def on_training(rows: Rows, cross_fitted: bool, idle: bool) -> list[str]:
    """Say what was trained on."""
    labelled, classes = rows.known.sum(), rows.classes.tolist()
    notes = [
        f"The model learnt from {labelled:,} rows with a label, of the classes {listed(classes)}, "
        f"and {len(rows.known) - labelled:,} without one."
    ]
    if not cross_fitted:
        notes.append(
            "Every seed trains on the same rows, so the intervals do not allow for other labels."
        )
    if idle:
        notes.append(
            "No guess was confident enough to be kept, so the SSL model is the baseline. Lower "
            "the threshold."
        )
    return notes
