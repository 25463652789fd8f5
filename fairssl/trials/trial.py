"""``fairssl.trial``: from partly labelled data to a model, and a verdict on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from fairssl.auditing.measuring import measure
from fairssl.auditing.results import Audit
from fairssl.errors import InputError, described, shortened
from fairssl.inputs.arguments import as_count
from fairssl.inputs.columns import LIMITS, check_rows
from fairssl.inputs.features import TRIAL_ORDER, TRIAL_ROWS, order_of
from fairssl.inputs.roles import FOLD, Columns
from fairssl.inputs.tables import read_experiments
from fairssl.reports.terms import listed
from fairssl.trials.estimators import SelfTrainer
from fairssl.trials.rows import (
    Fold,
    Rows,
    check_trainable,
    columns_named,
    cross_folds,
    is_apart,
    keys_of,
    read_rows,
    split_off,
)

if TYPE_CHECKING:
    from fairssl.training.step import Method

PERSON_ID = "person_id"  # a name that a later audit of the table will not overlook
Trainer = Callable[[Rows, int], tuple[Any, Any]]  # the baseline and the SSL model of one seed


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Audit):
    """An `Audit` without FACT, and the predictions and models behind it.

    Attributes
    ----------
    table
        The predictions: a row for each seed and tested example, with the columns ``example``,
        ``label``, ``group``, ``seed``, ``baseline`` and ``semi``. An example is named by its
        position in `X`, or in the test's own. Cross-fitting adds ``trial_fold``.
    model
        The SSL model, trained on all the rows that are not in `test`. It has ``predict`` and
        ``predict_proba``, and can be pickled. With an estimator, it is a fitted copy of that.
    baseline
        The same for the model that saw only the labelled rows.
    """

    table: pd.DataFrame
    model: Any
    baseline: Any


def trial(
    X: Any,
    y: Any,
    groups: Any = None,
    estimator: Any = None,
    method: "str | Method" = "self-training",
    seeds: int | Sequence[int] = 5,
    test: Any = None,
    *,
    folds: int = 5,
    cluster: Any = None,
    metric: str = "accuracy",
    pos_label: Any = None,
    treatment: str = "none",
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
    progress: bool = True,
) -> Trial:
    """Train with and without the unlabelled rows, and find whom they help and whom they harm.

    The labelled rows are cross-fitted: each is predicted by models that never saw it, in any
    step. So they must be like the people whom the model will meet.

    Folds are even in class and group, and copies of a row are held out together. With `test`,
    each seed trains once, and the first seed's models are returned. For FACT's gaps, pass the
    result's table to `audit`.

    Parameters
    ----------
    X
        An array, a sparse matrix, a DataFrame with any kinds of column and gaps, or texts.
        A column that repeats `y` is refused.
    y
        The labels. A missing or blank value marks a row that has none, and so do
        ``"unlabeled"`` and -1 beside classes from 0 up. So rename a real class -1 beside 0 and 1.
    groups
        Each row's group; several columns of them; or the names of such columns in `X`.
        Only the labelled rows need one. By default, everybody is in one group. Columns of
        `X` stay inputs.
    estimator
        A scikit-learn classifier or pipeline with ``predict_proba``, which is copied and
        self-trained. Without one, fairssl prepares the inputs and trains a small network.
    method
        Without an estimator, also ``"mixmatch"``, ``"uda"``, ``"fixmatch"`` or a `Method`.
    seeds
        A count or a list. A seed draws the folds, and sets every ``random_state``.
    test
        A held-out set, in place of cross-fitting: ``(X, y, groups)``, a mask of rows, or a
        fraction of the labelled ones.
    folds
        How many parts the labelled rows are cut into.
    cluster
        Each row's person, or the name of that column. A person's rows are held out together.
    metric, pos_label
        As in `benefit_ratio`.
    treatment
        Without an estimator, as in `compare`.
    settings
        With an estimator, the ``threshold`` that a guess must exceed (0.75), and the most
        ``rounds`` (10). Without one, as in `compare`.
    jobs
        How many folds to train at once, each in its own process.
    progress
        Show a progress bar, if the trial takes more than half a minute.

    Returns
    -------
    Trial

    Notes
    -----
    Without an estimator, both models get the same vectors, from steps that are fitted within
    each fold, and train on the CPU. In a table, a gap in numbers or dates becomes the median
    and a flag, each category with 2% of the rows gets a column, and a column of texts becomes
    100 topics by latent semantic analysis. These are standardized, and go to the preset
    ``vectors``. Texts alone, or a sparse matrix, become 100 topics for the linear preset
    ``features``. To use a pretrained model's features, pass them as `X`.

    Where its preset has alternatives, a model chooses its regularization on a quarter of its
    labelled rows, and then trains on them all. For a table that takes about ten seconds a fold.
    """
    seeds, jobs = read_seeds(seeds), as_count(jobs, "jobs", 1, 1000)
    if not isinstance(settings := {} if settings is None else settings, Mapping):
        raise InputError(f"`settings` must be a dictionary, not {described(settings)}.")
    rows = tested = read_rows(X, y, groups, cluster)
    given = len(rows.known)
    if test is not None:
        rows, tested = split_off(rows, test, groups, cluster)
    check_trainable(rows)
    check_rows(len(seeds) * int(tested.known.sum()))
    trainer: Trainer
    if estimator is None:
        from fairssl.trials.networks import NetworkTrainer  # which loads PyTorch
        from fairssl.trials.vectors import vectoriser

        trainer = NetworkTrainer.of(
            vectoriser(rows.inputs, columns_named(X, cluster)), method, treatment, settings
        )
    else:
        trainer = SelfTrainer.of(estimator, method, treatment, settings)

    # The first run has all the rows, and gives the models that are returned.
    everything, held_out = np.arange(len(rows.known)), np.flatnonzero(tested.known)
    runs = [(seed, 0, Fold(everything, held_out)) for seed in seeds]
    if test is None:
        keys, count = keys_of(rows), as_count(folds, "folds", 2, 100)
        runs = [(seeds[0], 0, Fold(everything, held_out[:0]))]
        runs += [(s, *each) for s in seeds for each in enumerate(cross_folds(rows, keys, count, s))]
    person = None if cluster is None else PERSON_ID
    columns = Columns(ideal=None, cluster=person, metric=metric, pos_label=pos_label)
    # Whatever the audit would refuse should be refused before the wait.
    truth = tested.only(held_out)
    perfect = facts_of(truth).assign(baseline=truth.labels, semi=truth.labels)
    measure(read_experiments(perfect, columns))

    work = (
        delayed(run)(trainer, rows, tested, fold, seed, keep=not position)
        for position, (seed, _, fold) in enumerate(runs)
    )
    done = Parallel(jobs, return_as="generator")(work)
    tables, models, idle = zip(
        *tqdm(done, total=len(runs), disable=not progress, delay=30), strict=True
    )
    if test is None:
        tables = tuple(
            each.assign(**{FOLD: at}) for each, (_, at, _) in zip(tables, runs, strict=True)
        )
    table = pd.concat(each for each in tables if len(each))
    table = table.rename_axis("row").sort_values(["seed", "row"]).reset_index(drop=True)
    table.attrs[TRIAL_ROWS] = len(tested.known) if is_apart(test) else given
    table.attrs[TRIAL_ORDER] = order_of(test[0] if is_apart(test) else X)
    notes = on_training(rows, test is None, all(idle))
    result = measure(read_experiments(table, columns), notes=notes, titles=tested.titles)
    return Trial(
        **vars(result),
        source=None,
        reading_notes=(),
        table=table,
        baseline=models[0][0],
        model=models[0][1],
    )


def read_seeds(seeds: Any) -> list[int]:
    """Take a count, or a list of different seeds."""
    if not pd.api.types.is_list_like(seeds):
        return list(range(as_count(seeds, "seeds", 1, LIMITS["seeds"])))
    as_count(len(seeds), "len(seeds)", 1, LIMITS["seeds"])
    if len(set(seeds)) < len(seeds):
        raise InputError("`seeds` lists one seed twice.")
    return [as_count(seed, "seed", 0, 2**32 - 1) for seed in seeds]


def facts_of(rows: Rows) -> pd.DataFrame:
    """The columns of the predictions table that no model has a say in."""
    table = pd.DataFrame({"example": rows.names, "label": rows.labels, "group": rows.groups})
    return (
        table if rows.people is None else table.assign(**{PERSON_ID: rows.people})
    ).infer_objects()


def run(
    trainer: Trainer, rows: Rows, tested: Rows, fold: Fold, seed: int, keep: bool
) -> tuple[pd.DataFrame, tuple | None, bool]:
    """Train on one fold. Return its predictions, any models to `keep`, and whether SSL was idle."""
    table = pd.DataFrame()
    try:
        baseline, semi = trainer(rows.only(fold.train), seed)
        if len(fold.test):
            held = tested.only(fold.test)
            answers = {"baseline": baseline.predict(held.inputs), "semi": semi.predict(held.inputs)}
            table = facts_of(held).assign(seed=seed, **answers).set_axis(fold.test)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"The model cannot take these rows: {shortened(error, 400)} A pipeline is fitted on "
            "some labelled rows, and must cope with the gaps and the new categories of the others."
        ) from error
    return table, (baseline, semi) if keep else None, semi is baseline


def on_training(rows: Rows, cross_fitted: bool, idle: bool) -> list[str]:
    """Say what was trained on."""
    labelled, classes = rows.known.sum(), np.unique(rows.labels[rows.known]).tolist()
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
            'the threshold, as with settings={"threshold": 0.6}.'
        )
    return notes
