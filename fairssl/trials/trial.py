"""``fairssl.trial``: from partly labelled data to a model, and a verdict on it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from fairssl.aligned.self_training import AlignedSelfTraining
from fairssl.auditing.measuring import measure
from fairssl.errors import InputError, described, shortened, shown
from fairssl.inputs.arguments import as_count
from fairssl.inputs.columns import LIMITS, check_rows
from fairssl.inputs.features import TRIAL_ORDER, TRIAL_ROWS, order_of
from fairssl.inputs.roles import Columns
from fairssl.inputs.tables import read_experiments
from fairssl.trials.estimators import (
    SETTINGS,
    TREATMENTS,
    SelfTrainer,
    SemiTrainer,
    is_semi_supervised,
)
from fairssl.trials.folds import Fold, cross_folds, is_apart, split_off
from fairssl.trials.preparing import centred_features, vectoriser
from fairssl.trials.results import PERSON_ID, Trial, facts_of, on_training, shares_of, table_of
from fairssl.trials.rows import Rows, check_trainable, columns_named, read_rows

if TYPE_CHECKING:
    from fairssl.training.step import Method

ITERATED = "iterated-self-training"
MANY_CELLS = 10_000_000  # in X, from which threads may pay
thread_pools = cache(ThreadpoolController)  # which are slow to find


class Trainer(Protocol):
    """Trains a baseline and an SSL model, on the rows at some positions."""

    @property
    def notes(self) -> list[str]:
        """What a reader of the result should know about them."""

    def __call__(self, rows: Rows, train: np.ndarray, seed: int) -> tuple[Any, Any]: ...


def trial(
    X: Any,
    y: Any,
    groups: Any = None,
    estimator: Any = None,
    method: "str | Method | Any" = None,
    seeds: int | Sequence[int] = 5,
    test: Any = None,
    *,
    folds: int = 5,
    cluster: Any = None,
    metric: str = "accuracy",
    pos_label: Any = None,
    treatment: str | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
    progress: bool = True,
    encoder: str | Path | None = None,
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
        The labels. A missing or blank value marks a row that has none, and so does
        ``"unlabeled"``. Where neither occurs, so does -1 beside classes from 0 up.
    groups
        Each row's group; several columns of them; or the names of such columns in `X`.
        Only the labelled rows need one, unless a treatment goes by group. By default, everybody
        is in one group. Columns of `X` stay inputs.
    estimator
        A scikit-learn classifier or pipeline with ``predict_proba``, which is copied and
        self-trained by `AlignedSelfTraining`. Without one, fairssl prepares the inputs for a model
        of its own. One of scikit-learn's semi-supervised estimators is taken as the `method`.
    method
        By default ``"iterated-self-training"``, of a linear classifier if there is no estimator.
        Without one, ``"self-training"``, ``"mixmatch"``, ``"uda"``, ``"fixmatch"`` or a `Method`
        trains a small network. Or an estimator or pipeline that understands -1, such as
        ``LabelSpreading()``, which gets `X` as it is. Its baseline is `estimator`, or else itself
        on the labelled rows.
    seeds
        A count or a list. A seed draws the folds, and sets every ``random_state``.
    test
        A held-out set, in place of cross-fitting: ``(X, y, groups)``, a mask of rows, or a
        fraction of the labelled ones.
    folds
        How many parts the labelled rows are cut into.
    cluster
        Each row's person, or the name of that column. A person's rows are held out together,
        and count as one in the intervals. Without it, a column of repeated IDs is refused.
        False says that the rows are independent all the same.
    metric, pos_label
        As in `benefit_ratio`.
    treatment
        ``"none"``, ``"align-classes"``, ``"align-groups"`` or, for a network, another of
        `compare`'s. By default an estimator or a network is not treated. The linear classifier
        is aligned within groups if every row has one, and otherwise over everybody.
    settings
        ``rounds``, ``sharpness``, ``threshold`` and ``prior``, as in `AlignedSelfTraining`. For a
        network, as in `compare`. With no method named, a treatment or a setting that only a
        network has gets one, by ``"self-training"``.
    jobs
        How many folds to train at once, each in its own process.
    progress
        Show a progress bar, if the trial takes more than half a minute.
    encoder
        A pretrained model, as in `embed`. `X` is then texts, and the models learn from their
        features. They predict from raw texts, and their pickles hold the encoder.

    Returns
    -------
    Trial

    Notes
    -----
    Without an estimator, both models get the same vectors, from steps that are fitted within
    each fold, and train on the CPU. In a table, a gap in numbers or dates becomes the median
    and a flag, a column of vectors is spread out, and a column of IDs is left out. Each category
    gets a column, but rare ones that make up less than a tenth of the rows may share one. A
    column of texts becomes 100 topics, by latent semantic analysis of its runs of one to five
    characters. For a network these are standardized, and go to the preset ``vectors``. Texts
    alone, a sparse matrix or an encoder's features go to the linear preset ``features``.

    Where its preset has alternatives, a network chooses its regularization on a quarter of its
    labelled rows, and then trains on them all. For a table that takes about ten seconds a fold.
    """
    seeds, jobs = read_seeds(seeds), as_count(jobs, "jobs", 1, 1000)
    if not isinstance(settings := {} if settings is None else settings, Mapping):
        raise InputError(f"`settings` must be a dictionary, not {described(settings)}.")
    given = read_rows(X, y, groups, cluster)
    rows, tested = split_off(given, test, groups, cluster)
    check_trainable(rows)
    check_rows(len(seeds) * int(tested.known.sum()))

    # The first run has all the rows, and gives the models that are returned.
    everything, held_out = np.arange(len(rows.known)), np.flatnonzero(tested.known)
    runs = [(seed, 0, Fold(everything, held_out)) for seed in seeds]
    if test is None:
        count = as_count(folds, "folds", 2, 100)
        runs = [(seeds[0], 0, Fold(everything, held_out[:0]))]
        runs += [(s, *each) for s in seeds for each in enumerate(cross_folds(rows, count, s))]
    facts = facts_of(tested, held_out, clustered=cluster is not None and cluster is not False)
    person: Any = PERSON_ID if PERSON_ID in facts else False
    columns = Columns(ideal=None, cluster=person, metric=metric, pos_label=pos_label)
    # Whatever the audit would refuse should be refused before the wait.
    perfect = facts.assign(baseline=facts["label"], semi=facts["label"])
    measure(read_experiments(perfect, columns))

    ignored = columns_named(X, cluster)
    trainer = trainer_of(rows, ignored, encoder, estimator, method, treatment, settings)
    if encoder is not None:
        from fairssl.trials.texts import TextClassifier, TextReader  # which loads PyTorch

        reader = TextReader.of(encoder, X, [*columns_named(X, groups), *ignored])
        rows = replace(rows, inputs=reader(rows.inputs, rows.groups, progress))
        tested = (
            rows if test is None else replace(tested, inputs=reader(tested.inputs, tested.groups))
        )

    work = (
        delayed(run)(trainer, rows, tested, fold, seed, keep=not position)
        for position, (seed, _, fold) in enumerate(runs)
    )
    with explained(), threads_for(rows.inputs):
        done = Parallel(jobs, return_as="generator")(work)
        bar = tqdm(done, total=len(runs), disable=not progress, delay=30)
        answers, (models, *_), idle = zip(*bar, strict=True)
        shares = shares_of(rows, models)
    table = table_of(facts, runs, answers, cross_fitted=test is None)
    notes = [*on_training(rows, test is None, all(idle)), *trainer.notes]
    result = measure(read_experiments(table, columns), notes=notes, titles=tested.titles)
    result = replace(result, evidence=(replace(result.evidence[0], shares=shares),))
    inputs, named = (test[0], tested) if is_apart(test) else (X, given)
    table.attrs |= {TRIAL_ROWS: len(named.known), TRIAL_ORDER: order_of(inputs, len(named.known))}
    baseline, model = (m if encoder is None else TextClassifier(reader, m) for m in models)
    return Trial(
        **vars(result), source=None, reading_notes=(), table=table, baseline=baseline, model=model
    )


def trainer_of(
    rows: Rows,
    ignored: list,
    encoder: Any,
    estimator: Any,
    method: Any,
    treatment: str | None,
    settings: Mapping,
) -> Trainer:
    """Choose what trains the two models. fairssl's own leave out the `ignored` columns."""
    if isinstance(method, AlignedSelfTraining):
        given = method if estimator is None else clone(method).set_params(estimator=estimator)
        estimator, method = given, None
    if hasattr(method, "fit"):
        return SemiTrainer.of(estimator, method, treatment, settings)
    if estimator is not None and method not in (None, "self-training", ITERATED):
        raise InputError(
            f"An estimator can only be self-trained. For {shown(getattr(method, 'name', method))}, "
            "leave `estimator` out, and fairssl trains a model of its own."
        )
    student = estimator.estimator if isinstance(estimator, AlignedSelfTraining) else estimator
    if is_semi_supervised(student):
        return SemiTrainer.of(None, estimator, treatment, settings)
    if student is not None:
        return SelfTrainer.of(rows, estimator, None, treatment, settings)

    # A treatment or a setting that only a network has is a way to ask for one.
    plain = treatment in (None, *TREATMENTS) and set(settings) <= set(SETTINGS)
    linear = estimator is not None or method == ITERATED or (method is None and plain)
    vectors = (
        vectoriser(rows.inputs, ignored, not linear) if encoder is None else centred_features()
    )
    if linear:
        return SelfTrainer.of(rows, estimator, vectors, treatment, settings)
    from fairssl.trials.networks import NetworkTrainer  # which loads PyTorch

    method = "self-training" if method is None else method
    return NetworkTrainer.of(rows, vectors, method, treatment or "none", settings)


def read_seeds(seeds: Any) -> list[int]:
    """Take a count, or a list of different seeds."""
    if not pd.api.types.is_list_like(seeds):
        return list(range(as_count(seeds, "seeds", 1, LIMITS["seeds"])))
    as_count(len(seeds), "len(seeds)", 1, LIMITS["seeds"])
    if len(set(seeds)) < len(seeds):
        raise InputError("`seeds` lists one seed twice.")
    return [as_count(seed, "seed", 0, 2**32 - 1) for seed in seeds]


def run(
    trainer: Trainer, rows: Rows, tested: Rows, fold: Fold, seed: int, keep: bool
) -> tuple[list[np.ndarray], tuple | None, bool]:
    """Train on one fold. Return two models' answers, any models to `keep`, and if SSL was idle."""
    models = baseline, semi = trainer(rows, fold.train, seed)
    held = _safe_indexing(tested.inputs, fold.test)
    answers = [each.predict(held) if len(fold.test) else tested.labels[:0] for each in models]
    return answers, models if keep else None, semi is baseline


def threads_for(inputs: Any) -> AbstractContextManager:
    """Keep a small trial's linear algebra to one thread.

    NumPy and SciPy each have threads that wait on the other's, which can make a logistic
    regression ten times as slow.
    """
    cells = inputs.size if hasattr(inputs, "nnz") else math.prod(getattr(inputs, "shape", ()))
    return thread_pools().limit(limits=1 if cells < MANY_CELLS else None, user_api="blas")


@contextmanager
def explained() -> Iterator[None]:
    """Word the failure of a user's estimator."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"The model cannot take these rows: {shortened(error, 400)} A pipeline is fitted on "
            "some labelled rows, and must cope with the gaps and the new categories of the others."
        ) from error
