"""Which training examples keep their label, for one seed."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fairssl.codes import positions_by
from fairssl.datasets.dataset import Dataset
from fairssl.errors import InputError, check_names
from fairssl.randomness import stream

# A total, shared among the groups, or a count for each group by name.
Budget = int | Mapping[str, int]
# How a total is shared: evenly, by the groups' sizes, or in some proportions.
Shares = Literal["natural"] | Sequence[int] | None


class Split(NamedTuple):
    """Rows of a data set, in increasing order. No row is in both."""

    labeled: np.ndarray
    unlabeled: np.ndarray


def total(budget: Budget) -> int:
    """The number of examples in a budget."""
    return sum(budget.values()) if isinstance(budget, Mapping) else budget


def draw_split(
    dataset: Dataset,
    n_labeled: Budget,
    seed: int,
    n_unlabeled: Budget | None = None,
    shares: Shares = None,
) -> Split:
    """Draw the labelled and the unlabelled set from the training part.

    The seed puts each group in a queue. The labelled set is the front of each
    queue, so a larger budget only adds to a smaller one. The unlabelled set
    comes next: all the rest, unless `n_unlabeled` limits it. A group that is too
    small for its share of a total gives what it has, and the others make it up.
    """
    random = stream(seed, "split")
    members = positions_by(dataset.groups[dataset.train])  # every group has some
    queues = [queue(dataset, dataset.train[each], random) for each in members]
    turns = random.permutation(len(queues))  # who gets the remainder of an uneven total

    sizes = np.array([len(rows) for rows in queues])
    weights = group_weights(dataset, shares)
    labeled = group_counts(dataset, n_labeled, turns, sizes, weights)
    refuse_excess(dataset, labeled, sizes, f"{total(n_labeled):,} labels need", "training examples")
    unlabeled = sizes - labeled
    if n_unlabeled is not None:
        left, unlabeled = unlabeled, group_counts(dataset, n_unlabeled, turns, unlabeled, weights)
        need = f"{total(n_unlabeled):,} unlabelled examples need"
        refuse_excess(dataset, unlabeled, left, need, "left after the labelled ones")

    if labeled.sum() < len(dataset.class_names):
        raise InputError(
            f"{labeled.sum()} labels cannot cover the {len(dataset.class_names)} classes of "
            f"{dataset.name}. Raise n_labeled."
        )
    if unlabeled.sum() == 0:
        raise InputError("No unlabelled example is left. Lower n_labeled, or raise n_unlabeled.")

    def take(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
        ranges = zip(queues, starts, counts, strict=True)
        return np.sort(np.concatenate([rows[start:][:count] for rows, start, count in ranges]))

    return Split(take(np.zeros_like(labeled), labeled), take(labeled, unlabeled))


def queue(dataset: Dataset, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffle a group so that any front part has about the group's mix of classes."""
    rows = random.permutation(rows)
    places = np.empty(len(rows))
    for members in positions_by(dataset.labels[rows]):
        places[members] = np.arange(len(members)) / len(members)
    return rows[np.argsort(places, kind="stable")]


def group_weights(dataset: Dataset, shares: Shares) -> np.ndarray:
    """Spell shares out as one weight for each group."""
    count = len(dataset.group_names)
    if shares == "natural":
        return dataset.count_by_group(dataset.train)
    shares = shares or [1]
    if count % len(shares):
        raise InputError(
            f"`shares` has {len(shares)} numbers, but the {count} groups of {dataset.name} cannot "
            f"be cut into {len(shares)} equal runs. Give one number for each group."
        )
    return np.repeat(shares, count // len(shares))


def group_counts(
    dataset: Dataset, budget: Budget, turns: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Spell a budget out as one count for each group."""
    names = dataset.group_names
    if not isinstance(budget, Mapping):
        if budget > sizes.sum():  # too large for any sharing, so the caller will refuse it
            return budget // len(names) + (turns < budget % len(names))
        return deal(budget, turns, sizes, weights)
    check_names("group", budget, names)
    if missing := [name for name in names if name not in budget]:
        raise InputError(f"Counts by group must name every group, but {missing[0]!r} has none.")
    return np.array([budget[name] for name in names])


def deal(count: int, turns: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take examples from the groups in turn, passing over those that have run out.

    A group of twice the weight has its turn twice as often. This is the Sainte-Laguë
    method, under which a larger count never takes an example away from a group.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    rounds = np.concatenate([np.arange(size) + 0.5 for size in sizes]) / weights[groups]
    return np.bincount(groups[np.lexsort((turns[groups], rounds))[:count]], minlength=len(sizes))


def shortfalls(
    dataset: Dataset, budget: Budget, shares: Shares, rows: np.ndarray, taken: np.ndarray
) -> dict[str, int]:
    """The groups that ran out before they had their share of a total, and the `rows` of each.

    `taken` holds `rows`, and any that were drawn before them.
    """
    weights, counts = group_weights(dataset, shares), dataset.count_by_group(rows)
    due = 0 if isinstance(budget, Mapping) else budget * weights // weights.sum()
    ran_out = dataset.count_by_group(taken) == dataset.count_by_group(dataset.train)
    short = np.flatnonzero(ran_out & (counts < due))
    return {dataset.group_names[group]: int(counts[group]) for group in short}


def refuse_excess(
    dataset: Dataset, wanted: np.ndarray, present: np.ndarray, need: str, what: str
) -> None:
    """Name the group that is furthest short of its count, if any is."""
    group = int(np.argmax(wanted - present))
    if wanted[group] > present[group]:
        raise InputError(
            f"{need} {wanted[group]:,} from group {dataset.group_names[group]!r} of "
            f"{dataset.name}, which has only {present[group]:,} {what}."
        )
