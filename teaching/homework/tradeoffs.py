"""Homework 4: the fairness-confusion tensor, and what a definition of fairness costs."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from fairssl import fact
from teaching.homework.questions import REGIONS, Assignment, Code, Number, Written, between, some

INTRODUCTION = """It follows the primer, and chapters 12 to 14.

A made-up lender scores its applicants from 0 to 100, and selects those with high scores. `people`
has each applicant's `group`, `score` and `label`, which is 1 for a positive: someone who would
repay."""


def draw(random: Generator) -> Assignment:
    """The score is nearly calibrated, and the groups' base rates differ."""
    names = some(random, REGIONS, 2)  # the first has the higher base rate
    sizes = random.integers([500, 700], [800, 1100])
    means, spread = random.uniform([0.52, 0.28], [0.64, 0.38]), random.uniform(2, 5)
    chance = random.beta(*spread * np.repeat([means, 1 - means], sizes, axis=1))
    columns = {
        "group": np.repeat(names, sizes),
        "score": (100 * chance + random.normal(0, 4, sizes.sum())).clip(0, 100).astype(int),
        "label": (random.random(sizes.sum()) < chance).astype(int),
    }
    people = pd.DataFrame(columns).sample(frac=1, random_state=random, ignore_index=True)
    cut = int(random.integers(42, 59))
    decided = fact.Tensor.from_predictions(people["label"], people["score"] >= cut, people["group"])
    rates = decided.rates.loc[names]
    return Assignment(
        "Homework 4: FACT",
        INTRODUCTION,
        {"people": people},
        [
            counting(random),
            cheapest_parity(random),
            *at_the_threshold(people, rates, cut),
            price(random, people, decided),
            dispute(rates),
            promise(),
        ],
    )


def counting(random: Generator) -> Code:
    """The tensor, from scores."""
    first, second = int(random.integers(30, 49)), int(random.integers(52, 71))

    def count_outcomes(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each argument has one entry for each person. Return the shape (2, 4)."""
        selected = scores >= np.where(groups == 0, first, second)
        cell = 2 * (labels == 0) + ~selected  # 0 to 3 for TP, FN, FP, TN
        return np.bincount(4 * groups + cell, minlength=8).reshape(2, 4)

    def crowd(size: int) -> tuple:
        scores = 2 * random.integers(10, 40, size) + 0.5  # never at a threshold
        near = [first - 0.5, first + 0.5, second - 0.5, second + 0.5]
        groups = np.r_[random.integers(2, size=size), 0, 0, 1, 1]
        return random.integers(2, size=size + 4), np.r_[scores, near], groups

    return Code(
        "the tensor",
        f"The groups are 0 and 1. Select a person of group 0 whose score is at least {first}, and "
        f"a person of group 1 whose score is at least {second}. Return a row of counts for each "
        "group, in the order TP, FN, FP, TN. A count can be 0.",
        count_outcomes,
        examples=[
            (
                np.array([1, 1, 0, 0, 0, 1, 1, 1, 0, 0]),
                np.array([90, 10, 80, 20, 25, 95, 50, 15, 75, 5]),  # 50 is between the thresholds
                np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1]),
            )
        ],
        usual=[crowd(24), crowd(35)],
        special=[(np.array([0, 1, 1]), np.array([first, second, 3]), np.array([0, 1, 1]))],
        hint="A score at the threshold is selected, and a count can be 0.",
        mistakes={
            "The order is TP, FN, FP, TN.": lambda y, s, g: count_outcomes(y, s, g)[
                :, [0, 2, 1, 3]
            ],
            "That is scikit-learn's order, which starts with TN.": (
                lambda y, s, g: count_outcomes(y, s, g)[:, ::-1]
            ),
            "Return counts, and not shares.": lambda y, s, g: count_outcomes(y, s, g) / len(y),
            "Each group has its own threshold.": (
                lambda y, s, g: count_outcomes(y, s + g * (second - first), g)
            ),
            "A score at the threshold is selected.": lambda y, s, g: count_outcomes(y, s - 0.01, g),
        },
    )


def cheapest_parity(random: Generator) -> Code:
    """The model-agnostic frontier of demographic parity, in closed form."""
    tolerance = between(random, 0.02, 0.12, decimals=3)

    def least_error(sizes: np.ndarray, positives: np.ndarray) -> float:
        """Each argument has a count for each of two groups. Return one number."""
        gap = abs(positives[0] / sizes[0] - positives[1] / sizes[1])
        # A changed decision moves the smaller group's rate furthest.
        return max(gap - tolerance, 0) * sizes.min() / sizes.sum()

    def gap(sizes: np.ndarray, positives: np.ndarray) -> float:
        return np.ptp(positives / sizes)

    def pair(sizes: list[int], positives: list[int]) -> tuple:
        return np.array(sizes), np.array(positives)

    return Code(
        "the least that parity can cost",
        "Two groups have these sizes and numbers of positives. Among *all* classifiers whose "
        f"selection rates differ by at most {tolerance}, what is the least error rate, over "
        "everybody? A classifier may decide at random, so counts need not be whole. Find the "
        "formula: start from the perfect classifier, and ask whose decisions are cheapest to "
        "change. You can check it with `fact.solve`.",
        least_error,
        examples=[pair([100, 400], [50, 100]), pair([100, 400], [10, 240])],
        usual=[
            pair([300, 500], [210, 100]),
            pair([900, 600], [540, 90]),
            pair([400, 450], [60, 270]),
        ],
        special=[pair([200, 700], [60, 217]), pair([500, 500], [200, 200])],
        hint="If the base rates are within the tolerance, the perfect classifier is allowed.",
        mistakes={
            "Use the tolerance.": lambda n, m: gap(n, m) * n.min() / n.sum(),
            "That is the change in a rate. Count the people, and divide by everybody.": (
                lambda n, m: max(gap(n, m) - tolerance, 0)
            ),
            "It is cheaper to change decisions in the smaller group.": (
                lambda n, m: least_error(n, m) * n.max() / n.min()
            ),
            "The group with the higher base rate is not always the cheaper one.": (
                lambda n, m: least_error(n, m) * n[np.argmax(m / n)] / n.min()
            ),
            "Either group can have the higher base rate.": (
                lambda n, m: least_error(n, m) * (m[0] / n[0] > m[1] / n[1])
            ),
            "An error rate cannot be negative.": (
                lambda n, m: (gap(n, m) - tolerance) * n.min() / n.sum()
            ),
        },
    )


def at_the_threshold(people: pd.DataFrame, rates: pd.DataFrame, cut: int) -> list[Number]:
    """One gap, and what closing it would do to another."""
    richer, poorer = rates.index
    gaps = rates.max() - rates.min()
    both = gaps[["true_positive_rate", "false_positive_rate"]]
    hit, false_alarm = rates.loc[richer, both.index]
    share = rates.loc[poorer, "base_rate"]

    def odds_gap() -> float:
        selected = people["score"] >= cut
        by_class = selected.groupby([people["label"], people["group"]]).mean().unstack()
        return (by_class.max(axis=1) - by_class.min(axis=1)).max()

    def new_precision() -> float:
        theirs = people[people["group"] == richer]
        fpr, tpr = (theirs["score"] >= cut).groupby(theirs["label"]).mean()
        base_rate = people["label"][people["group"] == poorer].mean()
        return base_rate * tpr / (base_rate * tpr + (1 - base_rate) * fpr)

    return [
        Number(
            "a gap",
            f"The lender selects everyone whose score is at least {cut}. What is its gap under "
            "equalized odds: the larger of the gaps in true and in false positive rates?",
            odds_gap,
            (0, 1),
            {
                "That is the smaller of the two gaps.": both.min(),
                "That is their sum. Take the larger.": both.sum(),
                "That is their mean. Take the larger.": both.mean(),
                "That is the gap in selection rates.": gaps["selection_rate"],
            },
        ),
        Number(
            "closing it",
            f"Suppose that the group `{poorer}` had the true and false positive rates that "
            f"`{richer}` has at that threshold. What would the precision of `{poorer}` be?",
            new_precision,
            (0, 1),
            {
                "Use the base rate of the group whose precision you want.": (
                    rates.loc[richer, "precision"]
                ),
                "That is its precision now.": rates.loc[poorer, "precision"],
                "Weight each rate by the share of its class.": hit / (hit + false_alarm),
                "The false positives come from the negatives.": (
                    share * hit / (share * hit + false_alarm)
                ),
            },
        ),
    ]


def price(random: Generator, people: pd.DataFrame, decided: fact.Tensor) -> Number:
    """One point of a model-specific frontier."""
    allowed = between(random, 0.04, 0.1)
    scored = fact.Tensor.from_scores(people["label"], people["score"] / 100, people["group"])

    def best_accuracy() -> float:
        tensor = fact.Tensor.from_scores(people["label"], people["score"] / 100, people["group"])
        return fact.solve(tensor, "DP", tolerance=allowed).accuracy

    return Number(
        "a point on the frontier",
        "The lender may now post-process its *scores*, with any thresholds for each group and any "
        "random mix of them. What is the best accuracy on these people, if the selection rates "
        f"must differ by at most {allowed}? Use `fact.solve`.",
        best_accuracy,
        (0, 1),
        {
            "That is the best of any classifier, and not of these scores.": (
                fact.solve(scored, "DP", tolerance=allowed, model_specific=False).accuracy
            ),
            "That uses only the decisions. Make the tensor from the scores.": (
                fact.solve(decided, "DP", tolerance=allowed).accuracy
            ),
            "That is for equal selection rates. Use the tolerance.": (
                fact.solve(scored, "DP").accuracy
            ),
            "That is the error rate.": 1 - best_accuracy(),
        },
    )


def dispute(rates: pd.DataFrame) -> Written:
    """Two definitions that cannot both be had."""
    richer, poorer = rates.index
    high, low = rates["base_rate"]
    return Written(
        "two demands",
        "A campaign demands equalized odds. The lender's board demands predictive parity. You are "
        "asked for a rule that gives them both. Reply, and recommend what to do.",
        [
            "Says when both can hold, with figures from these data.",
            "Recommends one course, and says who bears its errors.",
            "Names something that matters here, and that the tensor cannot show.",
        ],
        f"The base rates are {high:.0%} for `{richer}` and {low:.0%} for `{poorer}`. With the same "
        "true and false positive rates, precision then differs. In question 4 it is lower than "
        f"the {rates.loc[richer, 'precision']:.0%} of `{richer}`. The only way out is that the "
        "rule has no false positives or no true ones. That means lending to almost nobody. Either "
        "definition can be defended, or a tolerance on both. With equalized odds, people who would "
        f"repay have the same chance everywhere, but more borrowers from `{poorer}` default. "
        "The tensor cannot show why the base rates differ, whether the label is biased, or what a "
        "refusal and a default each cost the applicant.",
        fits=high - low > 0.1,
    )


def promise() -> Written:
    """What a frontier does not say."""
    return Written(
        "a promise",
        'The lender announces: "Next year our selection rates will be within the tolerance of '
        'question 5, at just that accuracy, and no model could do better." What would you tell it?',
        [
            "Judges the claim about next year, and says how to test it.",
            "Judges the claim about other models.",
            "Raises a drawback that the announcement leaves out.",
        ],
        "The rule was fitted to the people on whom it is measured, so on new people the gap will "
        "differ, and the accuracy will probably be lower. Measure both on held-out people, with "
        "intervals. The frontier covers only post-processings of this score, so a better score can "
        "beat it. Only the model-agnostic frontier bounds every classifier. And the rule needs "
        "each applicant's group, and perhaps a coin, which may be unlawful. The total also hides "
        "which group pays.",
    )
