"""Homework 3: reweighting, corrected pseudo-labels, and who pays for each."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from teaching.homework.questions import (
    Assignment,
    Code,
    Number,
    Written,
    between,
    probabilities,
    rescaled,
)

INTRODUCTION = """It follows chapters 10, 11 and 16.

A made-up teacher has labelled some documents, which belong to the classes 0 to 3.

- `guesses` has its probabilities, with the shape `(documents, classes)`.
- `prior` has each class's true share of the documents.
- `labels` has each document's true class. In practice you would have those only for a test set."""


def draw(random: Generator) -> Assignment:
    """The teacher neglects one class, and favours another."""
    prior = random.permutation([0.15, 0.2, 0.3, 0.35])
    labels = random.permutation(np.repeat(np.arange(4), (600 * prior).round().astype(int)))
    neglected, favoured = random.permutation(4)[:2].tolist()
    leaning = np.log(prior)
    leaning[[neglected, favoured]] += random.uniform([-2.6, 0.3], [-1.2, 0.8])
    logits = 2.2 * np.eye(4)[labels] + leaning + random.normal(0, 1.2, (len(labels), 4))
    guesses = softmax(logits, axis=1).astype(np.float32)
    return Assignment(
        "Homework 3: remedies",
        INTRODUCTION,
        {"guesses": guesses, "prior": prior, "labels": labels},
        [
            reweighting(random),
            correction(random),
            effective(random),
            *rescue(random, guesses, prior, labels, neglected),
            who_pays(guesses, prior, labels, neglected),
            control(),
        ],
    )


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
        example=(np.array([0, 0, 0, 1]),),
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


def correction(random: Generator) -> Code:
    """DebiasPL's correction of the pseudo-labels."""
    strength = between(random, 0.3, 0.9, decimals=3)

    def debias(guesses: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """guesses is (examples, classes), and so is the result. prior is (classes,)."""
        excess = guesses.mean(axis=0) / prior
        scaled = guesses / np.where(excess > 0, excess, 1) ** strength
        return scaled / scaled.sum(axis=1, keepdims=True)

    def factor(guesses: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return np.maximum(guesses.mean(axis=0) / prior, 1e-12)

    unseen = np.insert(probabilities(random, 4, 2), 1, 0, axis=1)
    return Code(
        "a partial correction",
        "A class's *excess* is its mean probability in `guesses`, divided by its prior. Divide "
        f"each probability by its class's excess to the power {strength}, and rescale each row to "
        "sum to 1. A class whose probabilities are all 0 stays at 0.",
        debias,
        example=(np.array([[0.4, 0.6], [0.1, 0.9]]), np.array([0.5, 0.5])),
        usual=[
            (probabilities(random, 5, 3), np.array([0.05, 0.15, 0.8])),
            (probabilities(random, 3, 4), np.array([0.4, 0.1, 0.3, 0.2])),
        ],
        special=[(unseen, np.array([0.2, 0.3, 0.5]))],
        hint="A class whose excess is 0 must stay at 0.",
        mistakes={
            "Rescale each row to sum to 1.": lambda g, p: g / factor(g, p) ** strength,
            "That is full alignment. Use the power.": lambda g, p: rescaled(g / factor(g, p)),
            "Divide by the excess: multiplying helps the favourite.": (
                lambda g, p: rescaled(g * factor(g, p) ** strength)
            ),
            "Use the prior.": lambda g, p: rescaled(g / factor(g, np.ones(len(p))) ** strength),
            "Only the excess takes the power.": (
                lambda g, p: rescaled((g / factor(g, p)) ** strength)
            ),
            "Do not divide 0 by 0.": lambda g, p: rescaled(g / (g.mean(axis=0) / p) ** strength),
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


def rescue(
    random: Generator, guesses: np.ndarray, prior: np.ndarray, labels: np.ndarray, neglected: int
) -> list[Number]:
    """Find the neglected class without a label, and see what the correction does for it."""
    strength = between(random, 0.55, 0.95)
    means, before = guesses.mean(axis=0), guesses.argmax(axis=1) == labels
    after = (guesses / (means / prior) ** strength).argmax(axis=1) == labels
    theirs = labels == neglected

    def least_excess() -> float:
        return (guesses.mean(axis=0) / prior).min()

    def its_gain() -> float:
        excess = guesses.mean(axis=0) / prior
        members = labels == excess.argmin()
        old, new = guesses[members], guesses[members] / excess**strength
        return (new.argmax(axis=1) == labels[members]).mean() - (
            old.argmax(axis=1) == labels[members]
        ).mean()

    return [
        Number(
            "the neglected class",
            "Without looking at `labels`, find the class with the lowest excess in `guesses`, as "
            "question 2 defines it. What is that excess?",
            least_excess,
            (0, 1),
            {
                "That is its mean probability. Divide it by the prior.": means[neglected],
                "Use the mean probability, and not the top class.": (
                    (guesses.argmax(axis=1) == neglected).mean() / prior[neglected]
                ),
                "The classes are not equally common: use the prior.": 4 * means[neglected],
                "That is the highest excess.": (means / prior).max(),
            },
        ),
        Number(
            "what the correction gives it",
            f"Correct `guesses` as in question 2, but with the power {strength}, in new code. A "
            "document's answer is its top class. Take the documents that truly belong to the class "
            "of question 4. What is the accuracy on them after the correction, less that before?",
            its_gain,
            (-1, 1),
            {
                "That is the new accuracy. Subtract the old one.": after[theirs].mean(),
                "That is the rise over all classes.": after.mean() - before.mean(),
                "Subtract the old accuracy from the new.": (
                    before[theirs].mean() - after[theirs].mean()
                ),
            },
        ),
    ]


def who_pays(guesses: np.ndarray, prior: np.ndarray, labels: np.ndarray, neglected: int) -> Written:
    """A correction moves errors, and trusts its prior."""

    def accuracies(scores: np.ndarray) -> np.ndarray:
        return np.bincount(labels, scores.argmax(axis=1) == labels) / np.bincount(labels)

    excess = guesses.mean(axis=0) / prior
    change = 100 * (accuracies(guesses / excess) - accuracies(guesses))
    listed = ", ".join(f"{each:+.0f}" for each in change)
    return Written(
        "who pays?",
        "Apply the full correction, with the power 1. Would you train a student on the result?",
        [
            "Gives the change in each class's accuracy, and explains the largest loss.",
            "Decides, and says what the decision takes on trust.",
            "Names an unfairness that it cannot see, and how you would find it.",
        ],
        f"Classes 0 to 3 change by {listed} points, and accuracy overall by {prior @ change:+.1f}. "
        f"Class {neglected} is rescued, and class {change.argmin()} pays most: it was predicted "
        "too often, so some of its right answers were won by default. Training on the result is "
        "reasonable if the prior can be trusted. With a wrong prior, the correction miscalls "
        "documents to fill a quota. It also counts only classes, so a bias between groups within "
        "a class survives. To find that, audit a labelled test set by group and class.",
        fits=change.argmax() == excess.argmin() == neglected
        and change.argmin() == excess.argmax()
        and prior @ change > 0,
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
