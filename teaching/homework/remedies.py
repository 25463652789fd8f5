"""Homework 3: reweighting, alignment within groups, and the case in which it harms."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from teaching.homework.questions import (
    REGIONS,
    Assignment,
    Code,
    Number,
    Written,
    between,
    probabilities,
    rescaled,
    some,
)

INTRODUCTION = """It follows chapters 10, 11 and 16.

A made-up baseline has guessed the classes, 0 to 2, of some documents from four regions.

- `guesses` has its probabilities, with the shape `(documents, classes)`.
- `groups` has each document's region, as a position in `regions`, which has their names.
- `mix` has each class's share of the few labels that it was trained on.
- `labels` has each document's true class. In practice you would have those only for a test set."""


def draw(random: Generator) -> Assignment:
    """Two regions' guesses lean to one class: one by mistake, and the other because it differs."""
    names, mix = some(random, REGIONS, 4), random.permutation([0.25, 0.35, 0.4])
    crowded, different = random.permutation(4)[:2].tolist()
    groups = random.permutation(np.repeat(np.arange(4), random.integers(180, 320, 4)))
    mixes, leaning = np.tile(mix, (4, 1)), np.zeros((4, 3))
    mixes[different, random.integers(3)] += random.uniform(0.8, 2.5)
    leaning[crowded, random.integers(3)] = random.uniform(2.5, 3.5)
    labels = random.multinomial(1, rescaled(mixes)[groups]).argmax(axis=1)
    logits = 3 * np.eye(3)[labels] + leaning[groups] + random.normal(0, 1.3, (len(labels), 3))
    guesses = softmax(3 * logits, axis=1)  # sharpened, as in self-training
    data = {"guesses": guesses, "groups": groups, "mix": mix, "labels": labels}
    return Assignment(
        "Homework 3: remedies",
        INTRODUCTION,
        data | {"regions": np.array(names)},
        [
            reweighting(random),
            alignment(random),
            effective(random),
            *harm(guesses, groups, mix, labels),
            which_story(guesses, groups, mix, labels, names, crowded, different),
            control(),
        ],
    )


def aligned(
    guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray, steps: int, power: float = 1
) -> np.ndarray:
    """Sinkhorn's iteration, from which the mistakes and the model answers are made."""
    for _ in range(steps):
        guesses = rescaled(guesses / excess_of(guesses, groups, mix) ** power)
    return guesses


def excess_of(guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """Each class's excess in each example's group."""
    together = rescaled(groups[:, None] == groups)
    return np.maximum(together @ guesses / mix, 1e-12)


def accuracies(scores: np.ndarray, groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each group's share of right top classes."""
    return np.bincount(groups, scores.argmax(axis=1) == labels) / np.bincount(groups)


def reweighting(random: Generator) -> Code:
    """Part of the way to balanced batches."""
    power = between(random, 0.15, 0.85, decimals=3)

    def chances(groups: np.ndarray) -> np.ndarray:
        """groups has each example's group number. Return each example's chance."""
        sizes = np.bincount(groups)[groups]
        weights = sizes**power / sizes  # a group's examples divide its share
        return weights / weights.sum()

    def size(groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups)[groups]

    def dealt(*sizes: int) -> tuple:
        return (random.permutation(np.repeat(np.arange(len(sizes)), sizes)),)

    return Code(
        "gentler reweighting",
        "Full reweighting gives every group the same say, which is costly if one is tiny. Return "
        "each example's chance of being drawn, so that a *group's* share of the draws is in "
        f"proportion to its size to the power {power}. The chances sum to 1, and are equal within "
        "a group. Some group numbers may not occur.",
        chances,
        examples=[(np.array([0, 0, 0, 1]),)],
        usual=[dealt(12, 1), dealt(2, 7, 4)],
        special=[dealt(0, 5, 0, 2), dealt(0, 0, 3)],
        hint="Some group numbers do not occur.",
        mistakes={
            "Rescale the chances to sum to 1.": lambda g: size(g) ** (power - 1),
            "A group's examples divide its share among them.": lambda g: rescaled(size(g) ** power),
            "That gives every group the same share.": lambda g: rescaled(1 / size(g)),
            "Each example's weight is the size to the power, over the size.": (
                lambda g: rescaled(size(g) ** -power)
            ),
            "Return a chance for each example, and not for each group.": (
                lambda g: rescaled(np.bincount(g) ** power)
            ),
        },
    )


def alignment(random: Generator) -> Code:
    """Chapter 11's remedy, in gentler steps."""
    power, steps = between(random, 0.3, 0.8, decimals=3), int(random.integers(2, 5))

    def align_within(guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray) -> np.ndarray:
        """guesses is (examples, classes), and so is the result. mix is (classes,)."""
        result = guesses.astype(float)  # a copy
        for group in np.unique(groups):
            rows = result[groups == group]
            for _ in range(steps):
                excess = rows.mean(axis=0) / mix
                rows = rows / np.where(excess > 0, excess, 1) ** power
                rows = rows / rows.sum(axis=1, keepdims=True)
            result[groups == group] = rows
        return result

    def batch(groups: list[int], mix: list[float]) -> tuple:
        return probabilities(random, len(groups), len(mix)), np.array(groups), np.array(mix)

    def late_rescaling(guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray) -> np.ndarray:
        for _ in range(steps):
            guesses = guesses / excess_of(guesses, groups, mix) ** power
        return rescaled(guesses)

    def careless(guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray) -> np.ndarray:
        unseen = excess_of(guesses, groups, mix).min(axis=1, keepdims=True) < 1e-11
        return np.where(unseen, np.nan, aligned(guesses, groups, mix, steps, power))

    example = np.array([[0.4, 0.6], [0.9, 0.1], [0.1, 0.9], [0.7, 0.3]])
    unseen = np.vstack(
        [np.insert(probabilities(random, 3, 2), 1, 0, 1), probabilities(random, 2, 3)]
    )
    return Code(
        "alignment within groups",
        "Within a group, a class's *excess* is its mean probability, over its share of `mix`. "
        f"One step divides each probability by its class's excess to the power {power}, and then "
        f"rescales each row to sum to 1. Take {steps} steps, each from the result of the last. "
        "Return the rows in their order. Some group numbers may not "
        "occur, and a class whose probabilities in a group are all 0 stays at 0 there.",
        align_within,
        examples=[(example, np.array([0, 1, 0, 1]), np.array([0.3, 0.7]))],
        usual=[
            batch([1, 0, 0, 1, 0], [0.05, 0.15, 0.8]),
            batch([2, 0, 1] * 2, [0.4, 0.1, 0.3, 0.2]),
        ],
        special=[(unseen, np.array([3, 3, 3, 1, 1]), np.array([0.2, 0.3, 0.5]))],
        hint="A group number can be missing, and a class whose excess is 0 must stay at 0.",
        mistakes={
            "That aligns over everybody. Each group has its own excess.": (
                lambda q, g, m: aligned(q, 0 * g, m, steps, power)
            ),
            "That is one step. Repeat it.": lambda q, g, m: aligned(q, g, m, 1, power),
            "Find the excess anew in each step.": lambda q, g, m: aligned(
                q, g, m, 1, steps * power
            ),
            "Use the power.": lambda q, g, m: aligned(q, g, m, steps),
            "Divide by the excess: multiplying helps the favourite.": (
                lambda q, g, m: aligned(q, g, m, steps, -power)
            ),
            "Use the mix.": lambda q, g, m: aligned(q, g, np.ones(len(m)), steps, power),
            "Rescale the rows in every step.": late_rescaling,
            "Return the rows in their order, and not group by group.": (
                lambda q, g, m: aligned(q, g, m, steps, power)[np.argsort(g, kind="stable")]
            ),
            "Do not divide 0 by 0.": careless,
        },
    )


def effective(random: Generator) -> Number:
    """What reweighting costs in variance."""
    large, middle, small = random.integers([200, 20, 3], [900, 80, 12]).tolist()
    sizes = np.array([large, middle, small])

    def effective_size() -> float:
        counts = np.array([large, middle, small])
        weights = 1 / (3 * counts)  # of one example in each group
        return 1 / (counts * weights**2).sum()

    return Number(
        "the price of a full say",
        f"Three groups have {large}, {middle} and {small} labelled examples, and are reweighted to "
        "have the same say. How many equally weighted examples would give the mean loss the same "
        "variance? Take the losses to be independent, with one variance. Do not round to a whole "
        "number.",
        effective_size,
        (1, int(sizes.sum())),
        {
            "That is three times the smallest group, but the others count for more.": 3 * small,
            "The weights must sum to 1.": 1 / (1 / sizes).sum(),
            "That is the harmonic mean, which is one group's part.": 3 / (1 / sizes).sum(),
            "Sum over the examples, and not over the groups.": 9 / (1 / sizes**2).sum(),
        },
    )


def harm(
    guesses: np.ndarray, groups: np.ndarray, mix: np.ndarray, labels: np.ndarray
) -> list[Number]:
    """Find the region that the remedy harms, and the least that it had to cost."""
    before = accuracies(guesses, groups, labels)
    after, once = (accuracies(aligned(guesses, groups, mix, n), groups, labels) for n in (20, 1))
    theirs = groups == (after - before).argmin()
    apart = abs(np.bincount(labels[theirs], minlength=3) / theirs.sum() - mix)

    def worst_change() -> float:
        changes = []
        for group in np.unique(groups):
            rows, truth = guesses[groups == group], labels[groups == group]
            old = (rows.argmax(axis=1) == truth).mean()
            for _ in range(20):
                rows = rows / (rows.mean(axis=0) / mix)
                rows = rows / rows.sum(axis=1, keepdims=True)
            changes.append((rows.argmax(axis=1) == truth).mean() - old)
        return min(changes)

    def forced_error() -> float:
        shares = [np.bincount(labels[groups == g], minlength=3) for g in np.unique(groups)]
        return max(abs(each / each.sum() - mix).sum() / 2 for each in shares)

    return [
        Number(
            "the region that it harms",
            "Align `guesses` to `mix` within the regions, as in question 2, but with the power 1 "
            "and 20 steps, in new code. A document's answer is its top class. Take each region's "
            "accuracy after the alignment, less that before. What is the lowest of these changes?",
            worst_change,
            (-1, 1),
            {
                "That is the new accuracy. Subtract the old one.": after[(after - before).argmin()],
                "Subtract the old accuracy from the new.": (before - after).max(),
                "That is one step. Take 20.": (once - before).min(),
                "That is the change over all the documents.": (after - before)[groups].mean(),
            },
        ),
        Number(
            "the error that it forces",
            "Say that a region's pseudo-labels follow `mix` exactly. Then even a model that knows "
            "every label must get a share of them wrong, which chapter 11 derives. Find that share "
            "for each region, from `labels`. What is the largest?",
            forced_error,
            (0, 1),
            {
                "Halve the sum: a wrong label counts in two classes.": apart.sum(),
                "Sum over the classes, and halve. That is their mean.": apart.mean(),
                "That is the best accuracy. Give the error.": 1 - apart.sum() / 2,
            },
        ),
    ]


def which_story(
    guesses: np.ndarray,
    groups: np.ndarray,
    mix: np.ndarray,
    labels: np.ndarray,
    names: list[str],
    crowded: int,
    different: int,
) -> Written:
    """The guesses alone cannot tell a crowded region from one that differs."""
    after = accuracies(aligned(guesses, groups, mix, 20), groups, labels)
    change = 100 * (after - accuracies(guesses, groups, labels))
    listed = ", ".join(f"{name} {each:+.0f}" for name, each in zip(names, change, strict=True))
    said, true = (
        rescaled(np.eye(4)[groups].T @ np.eye(3)[each]) for each in (guesses.argmax(axis=1), labels)
    )  # (groups, classes)
    mistaken, right = said[crowded].argmax(), said[different].argmax()
    return Written(
        "when does it harm?",
        "In two regions, the baseline gives most documents one class. The alignment of question 4 "
        "helps one of them, and harms the other. Why? Could you have told without `labels`?",
        [
            "Names both regions, and compares each one's guessed mix with its true one.",
            "Says what aligning to one mix assumes, and whether the guesses can test that.",
            "Proposes a way to get the gain without the harm, and says what it needs.",
        ],
        f"The changes are {listed} points. In `{names[crowded]}`, class {mistaken} has "
        f"{said[crowded, mistaken]:.0%} of the answers and {true[crowded, mistaken]:.0%} of the "
        f"labels, so the leaning is a mistake, which alignment undoes. In `{names[different]}`, "
        f"class {right} has {said[different, right]:.0%} and {true[different, right]:.0%}: the "
        "baseline was right, and alignment miscalls documents to fill a quota. One mix for all "
        "assumes demographic parity. Both regions' guesses are lopsided, so a count of them cannot "
        "say which is wrong. Label a random few from each, estimate each region's own mix, and "
        "align to that. Then audit by region.",
        fits=bool(
            change[crowded] > 8
            and change[different] < -8
            and (np.delete(change, [crowded, different]) > -4).all()
            and np.flatnonzero(said.max(axis=1) > 0.55).tolist() == sorted([crowded, different])
            and np.delete(said, [crowded, different], axis=0).max() < 0.48
            and abs(said - true)[different].max() < 0.08
        ),
    )


def control() -> Written:
    """Chapter 10's missing comparison."""
    return Written(
        "a fair trial",
        "A team reweights its SSL model's labelled batches. In one run, the scarce groups are five "
        "points more accurate than under the plain baseline. The team concludes that SSL now "
        "benefits every group equally. What would you ask for before you agreed?",
        [
            "Names the missing comparison, and what it could show.",
            "Separates what was measured from what was concluded.",
            "Says how to tell the result from chance.",
        ],
        "A control: the baseline, reweighted in the same way. It may give the scarce groups those "
        "five points or more, with no SSL. Next, a gain for some groups, or more equal accuracies, "
        "is not equal benefit. That needs an ideal model and every group's ratio, and reweighting "
        "can make the ratios less equal. Last, one run describes only those models. Use five seeds "
        "or more, shared by the treatments, and give an interval for each paired difference.",
    )
