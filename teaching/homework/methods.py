"""Homework 1: how a pseudo-label is made, and whose get through."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax, xlogy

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

INTRODUCTION = """It follows chapters 1 to 4.

A made-up model sorts calls to a helpline into three classes. It is part of the way through
semi-supervised training, and has just predicted a batch of unlabelled calls from three regions.

- `views` has its probabilities for two weak views of each call, with the shape
  `(views, calls, classes)`.
- `regions` has each call's region.
- `labels` has each call's true class, which the model never sees."""


def draw(random: Generator) -> Assignment:
    """The regions differ in how clearly a call shows its class."""
    names = some(random, REGIONS, 3)  # from the easiest to the hardest
    region = random.permutation(np.repeat([0, 1, 2], random.integers(150, 220, 3)))
    labels = random.integers(3, size=len(region))
    clarity = random.uniform([3.0, 1.9, 0.6], [3.8, 2.4, 1.5])[region]
    logits = clarity[:, None] * np.eye(3)[labels] + random.normal(0, 1.3, (len(region), 3))
    views = softmax(logits + random.normal(0, 0.6, (2, *logits.shape)), axis=2).astype(np.float32)
    regions = np.array(names)[region]
    return Assignment(
        "Homework 1: the methods",
        INTRODUCTION,
        {"views": views, "regions": regions, "labels": labels},
        [
            targets(random),
            loss(random),
            rounds(random),
            *mask(random, views, regions, labels, names[2]),
            stricter(random, views, regions, labels, names),
            noisy_labels(),
        ],
    )


def targets(random: Generator) -> Code:
    """MixMatch's average, with UDA's mask."""
    temperature, threshold = between(random, 0.3, 0.7), between(random, 0.55, 0.75)

    def make_targets(views: np.ndarray) -> np.ndarray:
        """Map (views, examples, classes) probabilities to (examples, classes)."""
        average = views.mean(axis=0)
        powers = average ** (1 / temperature)
        sharpened = powers / powers.sum(axis=1, keepdims=True)
        return sharpened * (average.max(axis=1, keepdims=True) > threshold)

    def sharp(rows: np.ndarray) -> np.ndarray:
        return rescaled(rows ** (1 / temperature))

    def sure(rows: np.ndarray, least: float = threshold) -> np.ndarray:
        return rows.max(axis=-1, keepdims=True) > least

    def batch(*shape: int) -> tuple:
        while True:  # an average at the threshold would leave the answer to rounding
            views = probabilities(random, *shape)
            if abs(views.mean(axis=0) - threshold).min() > 1e-6:
                return (views,)

    unsure = np.array([[[threshold - 0.02, 1.02 - threshold]]])  # until it is sharpened
    near = np.array([[[each, 1 - each] for each in (threshold, threshold + 0.005)]])
    return Code(
        "pseudo-labels with a mask",
        "Write a function that averages the views of each example, and sharpens that average with "
        f"the temperature {temperature}. An example is kept only if its average's confidence "
        f"*exceeds* {threshold}. Give every other example a row of zeros.",
        make_targets,
        examples=[(np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.7, 0.3], [0.4, 0.6]]]),), (unsure,)],
        usual=[batch(2, 6, 3), batch(3, 8, 2), batch(2, 12, 4)],
        special=[(near,)],
        hint="A confidence that equals the threshold does not exceed it.",
        mistakes={
            "Average the views first, and sharpen afterwards.": (
                lambda v: sharp(v).mean(0) * sure(v.mean(0))
            ),
            "Apply the threshold before sharpening.": (
                lambda v: sharp(v.mean(0)) * sure(sharp(v.mean(0)))
            ),
            "The power is 1 / temperature.": (
                lambda v: rescaled(v.mean(0) ** temperature) * sure(v.mean(0))
            ),
            "Rescale each kept row to sum to 1.": (
                lambda v: v.mean(0) ** (1 / temperature) * sure(v.mean(0))
            ),
            "The examples that are not kept need rows of zeros.": lambda v: sharp(v.mean(0)),
            "A confidence must exceed the threshold.": (
                lambda v: sharp(v.mean(0)) * sure(v.mean(0), threshold - 1e-9)
            ),
        },
    )


def loss(random: Generator) -> Code:
    """UDA's consistency loss."""
    weight = between(random, 1.5, 9.5)

    def unlabeled_loss(targets: np.ndarray, strong: np.ndarray) -> float:
        """Both arguments are (examples, classes). Return one number."""
        safe = np.where(targets > 0, targets, 1)  # so that 0 ln 0 counts as 0
        divergences = (targets * np.log(safe / strong)).sum(axis=1)
        return weight * divergences.mean()

    def total(q: np.ndarray, p: np.ndarray) -> float:
        return xlogy(q, q / p).sum()

    def batch(*shape: int) -> tuple:
        return probabilities(random, *shape), probabilities(random, *shape)

    masked = np.array([[0.8, 0.2, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    return Code(
        "the unlabelled loss",
        "`strong` has the model's probabilities for a strong view of each example. Write UDA's "
        r"loss: the divergence $\mathrm{KL}(\text{target} \,\|\, \text{strong})$, in natural "
        f"logarithms, averaged over the *whole* batch, and multiplied by the weight {weight}. "
        "A target can hold zeros, and a row of zeros adds nothing.",
        unlabeled_loss,
        examples=[(np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.6, 0.4], [0.5, 0.5]]))],
        usual=[batch(4, 3), batch(5, 2)],
        special=[
            (masked, probabilities(random, 4, 3)),
            (np.zeros((2, 3)), probabilities(random, 2, 3)),
        ],
        hint="Count 0 ln 0 as 0, and divide by the number of all the examples.",
        mistakes={
            "Multiply by the weight.": lambda q, p: total(q, p) / len(q),
            "That is the sum over the batch. Take the mean.": lambda q, p: weight * total(q, p),
            "Sum over the classes, and average only over the examples.": (
                lambda q, p: weight * total(q, p) / q.size
            ),
            "That is the cross-entropy. Subtract the target's entropy.": (
                lambda q, p: -weight * xlogy(q, p).sum() / len(q)
            ),
            "The divergence is the wrong way round.": lambda q, p: weight * total(p, q) / len(q),
            "Divide by the whole batch, and not by the number kept.": (
                lambda q, p: weight * total(q, p) / max(q.any(axis=1).sum(), 1)
            ),
        },
    )


def rounds(random: Generator) -> Number:
    """Confirmation bias, by hand."""
    start, cooling = between(random, 0.52, 0.58), between(random, 0.5, 0.75)
    start_odds = start / (1 - start)

    def after_three_rounds() -> float:
        odds = (start / (1 - start)) ** (1 / cooling**3)
        return odds / (1 + odds)

    def chance(power: float) -> float:
        return start_odds**power / (1 + start_odds**power)

    return Number(
        "a lead that grows",
        f"There are two classes, and a model gives one example the probability {start} for the "
        f"first. In each round it sharpens its prediction with the temperature {cooling}, and "
        "learns the result exactly. What is that probability after three rounds?",
        after_three_rounds,
        (0, 1),
        {
            "That is after one round.": chance(1 / cooling),
            "That is after two rounds.": chance(1 / cooling**2),
            "The three powers multiply. They do not add.": chance(3 / cooling),
            "The power is 1 / temperature.": chance(cooling**3),
            "Those are the odds. Turn them into a probability.": start_odds ** (1 / cooling**3),
        },
    )


def mask(
    random: Generator, views: np.ndarray, regions: np.ndarray, labels: np.ndarray, hard: str
) -> list[Number]:
    """How many of the hard region's pseudo-labels pass, and how good they are."""
    threshold = between(random, 0.6, 0.8)
    theirs, passes = regions == hard, views.mean(axis=0).max(axis=1) > threshold
    wrong = views.mean(axis=0).argmax(axis=1) != labels

    def share_kept() -> float:
        kept = views.mean(axis=0).max(axis=1) > threshold
        return kept[regions == hard].mean()

    def label_error() -> float:
        average = views.mean(axis=0)
        kept = (average.max(axis=1) > threshold) & (regions == hard)
        return (average.argmax(axis=1) != labels)[kept].mean()

    return [
        Number(
            "whose calls are kept",
            f"Keep a call if the confidence of its two views' average exceeds {threshold}. What "
            f"share of the calls from the region `{hard}` is kept?",
            share_kept,
            (0, 1),
            {
                "That is the share in all regions.": passes.mean(),
                "That is the region's share of the kept calls.": theirs[passes].mean(),
                "Average the views before you take the confidence.": (
                    (views.max(axis=2).mean(axis=0) > threshold)[theirs].mean()
                ),
                "That is the share that is dropped.": 1 - passes[theirs].mean(),
            },
        ),
        Number(
            "how good they are",
            f"Among the kept calls from `{hard}`, at the same threshold, what share has the wrong "
            "class at the top of its average?",
            label_error,
            (0, 1),
            {
                "That counts the dropped calls too.": wrong[theirs].mean(),
                "That is the error in all regions.": wrong[passes].mean(),
                "Divide by the number of kept calls.": (wrong & passes)[theirs].mean(),
                "That is the share that is right.": 1 - wrong[theirs & passes].mean(),
            },
        ),
    ]


def stricter(
    random: Generator, views: np.ndarray, regions: np.ndarray, labels: np.ndarray, names: list[str]
) -> Written:
    """The obvious remedy, which does not work."""
    strict, (easy, _, hard) = between(random, 0.86, 0.92), names
    average = views.mean(axis=0)
    passes, wrong = average.max(axis=1) > strict, average.argmax(axis=1) != labels
    kept = [passes[regions == name].mean() for name in names]
    errors = [wrong[passes & (regions == name)].mean() for name in names]
    return Written(
        "a stricter threshold",
        f'A colleague says: "Raise the threshold to {strict}. Then only right pseudo-labels get '
        'through, and every region will gain alike." Test that on these data, and reply.',
        [
            "Gives each region's share kept and label error at that threshold.",
            "Says what those figures mean for each part of the claim.",
            "Says what else you would have to measure to know who gains.",
        ],
        f"At {strict}, `{hard}` keeps {kept[2]:.0%} of its calls and {errors[2]:.0%} of those are "
        f"wrong. For `{easy}` the figures are {kept[0]:.0%} and {errors[0]:.0%}, and for "
        f"`{names[1]}` {kept[1]:.0%} and {errors[1]:.0%}. So wrong pseudo-labels still pass, and "
        "the hard region gets both the fewest and the worst. There is no reason to expect equal "
        "gains. To know, train a baseline, an SSL model and an ideal model, and compare each "
        "region's accuracy on a test set.",
        fits=kept[2] < min(kept[:2]) and errors[2] > max(*errors[:2], 0.08),
    )


def noisy_labels() -> Written:
    """Chapter 2's argument, in the student's words."""
    return Written(
        "no labels, and still label noise",
        "Consistency regularization never writes down a label. It only asks that two views get "
        "the same prediction. Explain why it can still make a poorly served group worse.",
        [
            "Shows what the consistency loss has in common with a supervised loss.",
            "Links that to the group's baseline accuracy.",
            "Says when a student can beat its teacher, and when it cannot.",
        ],
        "With one view's prediction frozen, the KL divergence is the cross-entropy against that "
        "prediction, less a constant. So the model trains on an implicit pseudo-label. That label "
        "is wrong about as often as the model is, so a group with a low baseline has the noisiest "
        "ones. Scattered mistakes can cancel when a smooth boundary is fitted. Mistakes that lean "
        "one way are learnt and sharpened, which is confirmation bias.",
    )
