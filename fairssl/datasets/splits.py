"""Which training examples keep their label, for one seed."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fairssl.codes import positions_by
from fairssl.datasets.dataset import Dataset
from fairssl.errors import InputError, check_names
from fairssl.randomness import stream

# A total, shared among the groups, or a count for each group by name.
Budget = int | Mapping[str, int]
# How a total is shared: evenly, by the groups' sizes, by chance, or in some proportions.
Shares = Literal["natural", "random"] | Sequence[int] | Mapping[str, int] | None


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
    Under random shares everybody stands in one queue, whatever their group and class. Shares by
    name say only who is labelled, and the unlabelled set then follows the groups' sizes.
    """
    random = stream(seed, "split")
    if shares == "random":
        line = random.permutation(dataset.train)
        queues = [line[each] for each in positions_by(dataset.groups[line])]
    else:
        members = positions_by(dataset.groups[dataset.train])  # every group has some
        queues = [queue(dataset, dataset.train[each], random) for each in members]
    turns = random.permutation(len(queues))  # who gets the remainder of an uneven total
    sizes = np.array([len(rows) for rows in queues])

    def counts_of(budget: Budget, left: np.ndarray, shares: Shares) -> np.ndarray:
        if shares != "random" or isinstance(budget, Mapping) or budget > left.sum():
            return group_counts(dataset, budget, turns, left, group_weights(dataset, shares))
        taken = [rows[: size - rest] for rows, size, rest in zip(queues, sizes, left, strict=True)]
        return dataset.count_by_group(line[~np.isin(line, np.concatenate(taken))][:budget])

    labeled = counts_of(n_labeled, sizes, shares)
    refuse_excess(dataset, labeled, sizes, f"{total(n_labeled):,} labels need", "training examples")
    unlabeled = sizes - labeled
    if n_unlabeled is not None:
        left = unlabeled
        unlabeled = counts_of(
            n_unlabeled, left, "natural" if isinstance(shares, Mapping) else shares
        )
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
    # Every class has a member at place 0, so the start favours the rare ones. Taken as a circle
    # and cut anywhere, the queue gives each row the same chance of each position.
    start = random.integers(len(rows)) if is_uneven(dataset.labels[rows]) else 0
    return np.roll(rows[np.argsort(places, kind="stable")], start)


def is_uneven(labels: np.ndarray) -> bool:
    """Whether some of the classes that occur are commoner than others."""
    return bool(np.ptp(np.unique(labels, return_counts=True)[1]))


def draw_version(dataset: Dataset) -> int:
    """Part of a fit's key, so that no record pairs models whose labels were drawn in two ways."""
    labels, groups = dataset.labels[dataset.train], dataset.groups[dataset.train]
    return int(any(is_uneven(labels[each]) for each in positions_by(groups)))


def group_weights(dataset: Dataset, shares: Shares) -> np.ndarray:
    """Spell shares out as one weight for each group."""
    count = len(dataset.group_names)
    if shares in ("natural", "random"):
        return dataset.count_by_group(dataset.train)
    if isinstance(shares, Mapping):
        check_names("group", shares, dataset.group_names)
        return np.array([shares.get(name, 0) for name in dataset.group_names])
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
        sharing = weights > 0
        if budget > sizes[sharing].sum():  # too large for any sharing, so the caller will refuse it
            return sharing * math.ceil(budget / sharing.sum())
        return deal(budget, turns, sizes * sharing, weights)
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
    if isinstance(budget, Mapping) or shares == "random":  # nobody is due a share
        return {}
    due = budget * weights // weights.sum()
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
