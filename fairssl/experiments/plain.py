"""The methods without a network, and the aligned controls, on the rows of a data set.

Each gives the probabilities of the validation part and then of the test part. None reads the
label of an unlabelled row.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from fairssl.aligned.alignment import TINY, aligned, offsets, sharpened, softmax
from fairssl.aligned.arguments import read_prior
from fairssl.aligned.linear import LinearStudent, Penalty, best_penalty
from fairssl.aligned.mixes import Scorer, mixes_of
from fairssl.aligned.self_training import AlignedSelfTraining
from fairssl.aligned.spreading import graph_of, nearest, spread, vote
from fairssl.aligned.students import probabilities
from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split
from fairssl.experiments import CONTROL
from fairssl.experiments.classifiers import INVERSE_REGULARISATIONS, logistic_regression
from fairssl.experiments.fits import Fit, PlainFit
from fairssl.experiments.presets import ITERATED
from fairssl.settings import SHARPNESS, Spreading
from fairssl.training.treatments import corrector_of

# Learns from the labels of some rows, and gives the class probabilities of others.
Supervised = Callable[[np.ndarray, np.ndarray], np.ndarray]
# The probabilities, and any pseudo-labels of the unlabelled rows. Both are (rows, classes).
Answers = tuple[np.ndarray, np.ndarray | None]

CONTROL_SHARPNESS = 1.25  # tuned on validation data: final answers do best if shifted gently
FACTORS = [0.1, 0.3, 1, 3, 10, 100]  # on the penalty that leaving one label out chose
FEW_LABELS = 2000  # up to which logistic regressions are quick enough to try as well
KEPT_GRAPHS = 4  # the graph, the voters of the whole training set, and two baselines'
_graphs: dict[tuple, csr_array] = {}


def plain_answers(fit: PlainFit, dataset: Dataset, split: Split) -> Answers:
    """Train a model in any role."""
    vectors = dataset.inputs
    if vectors.ndim > 2:  # an image is its pixels
        vectors = vectors.reshape(len(vectors), -1).astype(np.float32)
        vectors -= vectors[dataset.train].mean(axis=0)
    if fit.method == ITERATED:
        supervised, semi = partial(regression, dataset, vectors), self_trained
    else:
        vectors = normalize(vectors)
        supervised, semi = partial(voted, fit.settings, dataset, vectors), spread_out
    if fit.is_supervised:
        return supervised(split.labeled, held_out(dataset)), None
    if fit.role == CONTROL:
        return aligned_control(fit, dataset, split, supervised), None
    return semi(fit, dataset, vectors, split)


def held_out(dataset: Dataset) -> np.ndarray:
    """The rows on which a model is scored."""
    return np.concatenate([dataset.validation, dataset.test])


def one_hot(dataset: Dataset, labels: np.ndarray) -> np.ndarray:
    """Write some classes as probabilities, (labels, classes)."""
    return np.eye(len(dataset.class_names), dtype=np.float32)[labels]


def groups_of(fit: Fit, dataset: Dataset) -> np.ndarray:
    """The groups within which a fit aligns. Over everybody, there is one."""
    return dataset.known_groups() * fit.treatment.by_group


def prior_of(fit: Fit, dataset: Dataset) -> dict[int, float] | None:
    """Any stated prior, by the number of each class."""
    stated = fit.treatment.rule and fit.settings.correction.prior
    return {n: stated[str(name)] for n, name in enumerate(dataset.class_names)} if stated else None


def target_mixes(fit: Fit, dataset: Dataset, split: Split, scorer: Scorer) -> np.ndarray:
    """What a fit aligns each group to. The columns are the classes that have a label."""
    classes, labels = np.unique(dataset.labels[split.labeled], return_inverse=True)
    labelled, unlabelled = (groups_of(fit, dataset)[rows] for rows in split)
    prior = read_prior(prior_of(fit, dataset), classes.tolist())
    return mixes_of(labels, labelled, unlabelled, scorer, prior)


def aligned_control(fit: Fit, dataset: Dataset, split: Split, model: Supervised) -> np.ndarray:
    """The baseline's own answers, shifted as its guesses would be. Nothing learns from those.

    The shifts come from the unlabelled rows. Unlike a student, it needs each tested row's group.
    """
    (labeled, unlabeled), groups = split, groups_of(fit, dataset)
    classes, pool = np.unique(dataset.labels[labeled]), slice(len(unlabeled))

    def logits_of(asked: np.ndarray, some: np.ndarray | slice) -> np.ndarray:
        return sharpened(model(labeled[some], asked)[:, classes], SHARPNESS, pool)

    mixes = target_mixes(
        fit, dataset, split, partial(logits_of, np.concatenate([unlabeled, labeled]))
    )
    logits = logits_of(np.concatenate([unlabeled, held_out(dataset)]), slice(None))
    logits *= CONTROL_SHARPNESS / SHARPNESS
    # A group that was not in the pool is not shifted.
    shifts = np.zeros((groups.max() + 1, len(classes)))
    shifts[: len(mixes)] = offsets(logits[pool], groups[unlabeled], mixes)
    shifted = logits[len(unlabeled) :] + shifts[groups[held_out(dataset)]]
    return softmax(shifted) @ one_hot(dataset, classes)


def aligned_teacher(fit: Fit, dataset: Dataset, split: Split) -> np.ndarray:
    """The teacher's own answers, with no student. Any alignment is to a student's prior."""
    assert dataset.teacher is not None  # `check_suits` has seen to that
    logits, groups = np.log(dataset.teacher.clip(TINY)), groups_of(fit, dataset)
    if (corrector := corrector_of(fit.treatment, fit.settings, dataset, split)) is not None:
        pool = split.unlabeled
        logits += offsets(logits[pool], groups[pool], corrector.prior.numpy())[groups]
    return softmax(logits[held_out(dataset)])


def regression(
    dataset: Dataset, vectors: np.ndarray, labeled: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """The linear classifier of true labels alone that does best on the validation part.

    That favours the baseline, since the student of self-training chooses on its own few labels.
    """
    inputs, labels = vectors[labeled], dataset.labels[labeled]
    alpha, scales = best_penalty(inputs, one_hot(dataset, labels))
    models = [LinearStudent(Penalty(alpha * factor, scales)) for factor in FACTORS]
    if len(labeled) <= FEW_LABELS:
        models += map(logistic_regression, INVERSE_REGULARISATIONS)
    held = vectors[dataset.validation], dataset.labels[dataset.validation]
    with warnings.catch_warnings(action="ignore"):  # a candidate that did not converge may lose
        best = max(models, key=lambda model: model.fit(inputs, labels).score(*held))
    return probabilities(best, vectors[asked], np.arange(len(dataset.class_names)))


def self_trained(fit: PlainFit, dataset: Dataset, vectors: np.ndarray, split: Split) -> Answers:
    """`AlignedSelfTraining`, with its default student."""
    options = fit.settings.model_dump(include={"rounds", "sharpness"})
    model = AlignedSelfTraining(
        align=bool(fit.treatment.rule), prior=prior_of(fit, dataset), **options
    )
    rows = np.concatenate(split)
    known = np.arange(len(rows)) < len(split.labeled)
    model.learn(vectors[rows], known, dataset.labels[split.labeled], groups_of(fit, dataset)[rows])
    columns = one_hot(dataset, model.classes_)
    answers = model.estimator_.predict_proba(vectors[held_out(dataset)])
    return answers @ columns, model.pseudo_labels_[~known] @ columns


def remembered(key: tuple, make: Callable[[], csr_array]) -> csr_array:
    """Neighbours take nearly all of the time, and are the same for every seed and treatment."""
    _graphs[key] = _graphs.pop(key) if key in _graphs else make()
    for old in list(_graphs)[:-KEPT_GRAPHS]:
        del _graphs[old]
    return _graphs[key]


def voted(
    settings: Spreading,
    dataset: Dataset,
    vectors: np.ndarray,
    voters: np.ndarray,
    asked: np.ndarray,
    guesses: np.ndarray | None = None,
) -> np.ndarray:
    """The vote of each asked row's nearest `voters`, with their `guesses` or else their labels."""
    shape = settings.neighbours, settings.power
    key = dataset.fingerprint(), voters.tobytes(), asked.tobytes(), shape
    weights = remembered(key, lambda: nearest(vectors[asked], vectors[voters], *shape))
    return vote(
        weights @ (one_hot(dataset, dataset.labels[voters]) if guesses is None else guesses)
    )


def spread_out(fit: PlainFit, dataset: Dataset, vectors: np.ndarray, split: Split) -> Answers:
    """Spread the labels, align the guesses, and let the whole training set vote."""
    settings, rows = fit.settings, np.union1d(*split)
    shape = settings.neighbours, settings.power
    key = dataset.fingerprint(), rows.tobytes(), shape
    graph = remembered(key, lambda: graph_of(vectors[rows], *shape))
    labelled, pool = (rows.searchsorted(each) for each in split)
    classes, labels = np.unique(dataset.labels[split.labeled], return_inverse=True)

    def seeded(some: np.ndarray) -> np.ndarray:
        sources = np.zeros((len(rows), len(classes)), np.float32)
        sources[labelled[some], labels[some]] = 1
        return sources

    def logits_from(some: np.ndarray) -> np.ndarray:
        guesses = spread(graph, seeded(some), settings.reach, settings.hops)
        return sharpened(
            guesses[np.concatenate([pool, labelled])], settings.sharpness, slice(len(pool))
        )

    every = np.arange(len(labels))
    targets, first = seeded(every), logits_from(every)
    logits = first[: len(pool)]

    def scorer(some: np.ndarray) -> np.ndarray:
        return first if len(some) == len(every) else logits_from(some)

    if fit.treatment.rule:
        mixes = target_mixes(fit, dataset, split, scorer)
        targets[pool] = aligned(logits, groups_of(fit, dataset)[split.unlabeled], mixes)
    else:
        targets[pool] = softmax(logits)
    targets = targets @ one_hot(dataset, classes)
    return voted(settings, dataset, vectors, rows, held_out(dataset), targets), targets[pool]
