"""Homework 2: the benefit ratio, and how far to trust one."""

import numpy as np
import pandas as pd
from numpy.random import Generator

import fairssl
from fairssl import BenefitRatio
from teaching.homework.questions import REGIONS, Assignment, Code, Number, Written, between, some

INTRODUCTION = """It follows chapters 7 to 9.

A made-up vendor has trained a baseline, an SSL model and an ideal model, with five seeds each.
`predictions` has a row for each seed and test example, with its `group`, its true `label`, and
the answers of `baseline`, `semi` and `ideal`. Every seed sat the same test."""


def draw(random: Generator) -> Assignment:
    """One group is harmed, two gain, and one is too small and too well served to judge."""
    names = some(random, REGIONS, 4)
    predictions = fairssl.simulate(
        baseline=random.uniform([0.5, 0.58, 0.72, 0.9], [0.56, 0.66, 0.78, 0.92]),
        ratio=random.uniform([-0.4, 0.2, 0.55, 1.0], [-0.25, 0.6, 0.8, 1.6]),
        ideal=[0.84, 0.88, 0.92, 0.94],
        n=[300, 300, 400, 40],
        seeds=5,
        training_noise=0.015,
        random_state=int(random.integers(2**31)),
    ).drop(columns="repeat")
    predictions["group"] = np.array(names)[predictions["group"]]
    result = fairssl.benefit_ratio(predictions)
    return Assignment(
        "Homework 2: the benefit ratio",
        INTRODUCTION,
        {"predictions": predictions},
        [
            from_counts(random),
            margin(random),
            *measured(predictions, names[1]),
            hidden_member(random),
            verdict(result, names),
            moved_threshold(),
        ],
    )


def from_counts(random: Generator) -> Code:
    """Chapter 7's table of who was right."""
    least_room = between(random, 0.02, 0.08, decimals=3)

    def ratio_from_counts(counts: np.ndarray) -> float:
        """counts has the shape (2, 2, 2): baseline, SSL, ideal. Return one number."""
        baseline, semi, ideal = counts[1].sum(), counts[:, 1].sum(), counts[:, :, 1].sum()
        if (ideal - baseline) / counts.sum() < least_room:
            return float("nan")
        return (semi - baseline) / (ideal - baseline)

    def gain(counts: np.ndarray) -> float:
        return (counts[:, 1].sum() - counts[1].sum()) / counts.sum()

    def room(counts: np.ndarray) -> float:
        return (counts[:, :, 1].sum() - counts[1].sum()) / counts.sum()

    def with_room(share: float, spoilt: int, mended: int = 300) -> tuple:
        """Of 10,000 examples. `spoilt` and `mended` count two of the ways to change."""
        counts = np.array([[[0, 0], [40, mended]], [[330, spoilt], [270, 4000]]])
        counts[0, 0, 1] = round(10_000 * share) + 600 - mended
        counts[0, 0, 0] = 10_000 - counts.sum()
        return (counts,)

    return Code(
        "a ratio from counts",
        "`counts[b, s, i]` is the number of a group's test examples on which the baseline, the SSL "
        "model and the ideal model are right (1) or wrong (0). Return the group's benefit ratio, "
        f"or `nan` if its room to improve is less than {least_room}, as a share of its examples.",
        ratio_from_counts,
        examples=[
            (np.array([[[10, 14], [0, 16]], [[0, 4], [0, 56]]]),),
            (np.array([[[10, 26], [0, 4]], [[0, 16], [0, 44]]]),),
            (np.array([[[300, 1], [0, 1]], [[0, 0], [0, 698]]]),),
        ],
        usual=[
            with_room(between(random, 0.2, 0.3), spoilt=90, mended=1500),
            with_room(between(random, 0.1, 0.2), spoilt=700),
            with_room(0.0, spoilt=150),
            with_room(least_room - 0.0005, spoilt=200),
            with_room(least_room + 0.0005, spoilt=120),
        ],
        special=[
            with_room(-0.02, spoilt=50),
            (np.array([[[9, 1], [4, 2]], [[14, 3], [19, 48]]]),),
            with_room(0.1, spoilt=10, mended=1590),
        ],
        hint="A room can be negative, and a ratio can exceed 1.",
        mistakes={
            "That is the gain. Divide it by the room.": gain,
            "The room ends at the ideal model's accuracy, and not at 1.": (
                lambda c: gain(c) * c.sum() / c[0].sum()
            ),
            "Subtract the answers that each model spoilt.": (
                lambda c: c[0, 1].sum() / c[0, :, 1].sum()
            ),
            "Harm is a negative ratio: keep its sign.": lambda c: abs(ratio_from_counts(c)),
            "Compare the room, as a share of the examples, with the limit.": (
                lambda c: gain(c) / room(c) if room(c) > 0 else np.nan
            ),
            "A negative room is less than the limit, however large it is.": (
                lambda c: gain(c) / room(c) if abs(room(c)) >= least_room else np.nan
            ),
            "Do not clip the ratio at 1.": lambda c: np.minimum(ratio_from_counts(c), 1),
        },
    )


def margin(random: Generator) -> Code:
    """The variance that describes a method, and not one run."""
    quantile = between(random, 2.0, 3.2)

    def margin_of_error(values: np.ndarray) -> float:
        """values has the shape (seeds, examples). Return one number."""
        seeds, examples = values.shape
        between_seeds = values.mean(axis=1).var(ddof=1)
        shared = np.cov(values)[np.triu_indices(seeds, 1)].mean()
        return quantile * np.sqrt(between_seeds / seeds + max(shared, 0) / examples)

    def first(values: np.ndarray, ddof: int = 1) -> float:
        return values.mean(axis=1).var(ddof=ddof) / len(values)

    def second(values: np.ndarray, ddof: int = 1) -> float:
        pairs = np.cov(values, ddof=ddof)[np.triu_indices(len(values), 1)]
        return pairs.mean() / values.shape[1]

    def changes(seeds: int, examples: int) -> tuple:
        luck = random.normal(0.3, 0.8, examples) + random.normal(0, 0.5, (seeds, examples))
        return (luck.round().clip(-1, 1).astype(int),)

    return Code(
        "a margin for the method",
        "`values` holds what SSL changed, $u$, for each seed and test example. Return the margin "
        f"of error of its mean: {quantile} times the square root of\n\n"
        r"$$\frac{\text{variance of the seeds' means}}{\text{seeds}} + "
        r"\frac{\text{covariance of two seeds}}{\text{examples}}.$$"
        "\n\nAverage the covariance over all pairs of different seeds, and count that average as "
        "0 if it is negative. Both the variance and the covariance divide by one less than their "
        "number of values.",
        margin_of_error,
        examples=[(np.array([[1, 0, 0, 1, 1], [1, 0, -1, 0, 1]]),)],
        usual=[changes(3, 10), changes(5, 12)],
        special=[(np.array([[1, 0, 1, 0, 1], [-1, 1, -1, 0, 0], [0, 1, 0, 1, 0]]),)],
        hint="A negative average covariance counts as 0.",
        mistakes={
            "That treats every value as independent.": (
                lambda v: quantile * v.std(ddof=1) / np.sqrt(v.size)
            ),
            "That leaves out the luck of the test set.": lambda v: quantile * np.sqrt(first(v)),
            "Divide by one less than the number of values: use ddof=1.": (
                lambda v: quantile * np.sqrt(first(v, 0) + max(second(v, 0), 0))
            ),
            "Leave out each seed's covariance with itself.": (
                lambda v: quantile * np.sqrt(first(v) + np.cov(v).mean() / v.shape[1])
            ),
            "Multiply by the given factor.": lambda v: np.sqrt(first(v) + max(second(v), 0)),
            "Count a negative covariance as 0.": lambda v: quantile * np.sqrt(first(v) + second(v)),
        },
    )


def measured(predictions: pd.DataFrame, chosen: str) -> list[Number]:
    """One group's ratio by hand, and its interval from the package."""
    theirs = predictions[predictions["group"] == chosen]
    marks = theirs[["baseline", "semi", "ideal"]].eq(theirs["label"], axis=0)
    low, middle, high = marks.mean()

    def its_ratio() -> float:
        rows = predictions[predictions["group"] == chosen]
        right = rows[["baseline", "semi", "ideal"]].eq(rows["label"], axis=0).mean()
        return (right["semi"] - right["baseline"]) / (right["ideal"] - right["baseline"])

    def lower_end() -> float:
        return fairssl.benefit_ratio(predictions).by_group.loc[chosen, "low"]

    def row_of(rows: pd.DataFrame) -> pd.Series:
        return fairssl.benefit_ratio(rows).by_group.loc[chosen]

    one_seed, all_seeds = row_of(theirs.query("seed == 0")), row_of(theirs)
    return [
        Number(
            "one group's ratio",
            f"What is the benefit ratio of the group `{chosen}`? Average each model's accuracy "
            "over the seeds before you divide.",
            its_ratio,
            (-2, 2),
            {
                "That is the gain. Divide it by the room.": middle - low,
                "The room ends at the ideal model's accuracy.": (middle - low) / (1 - low),
                "That is one seed's ratio.": one_seed["benefit_ratio"],
            },
        ),
        Number(
            "its interval",
            f"What is the lower end of the 95% interval for the ratio of `{chosen}`, as a claim "
            "about the *method*? Use `fairssl.benefit_ratio`.",
            lower_end,
            (-2, 2),
            {
                "One seed describes three models, and not the method.": one_seed["low"],
                "The rows are not independent: keep the columns seed and example.": (
                    row_of(theirs.drop(columns=["seed", "example"]))["low"]
                ),
                "That is the lower end for the gain.": all_seeds["gain_low"],
                "That is the upper end.": all_seeds["high"],
            },
        ),
    ]


def hidden_member(random: Generator) -> Number:
    """Hidden stratification, backwards."""
    whole, known = between(random, 0.25, 0.45), between(random, 0.65, 0.9)
    share, room, other_room = (between(random, *x) for x in [(0.7, 0.85), (0.1, 0.2), (0.3, 0.45)])

    def ratio_of_the_rest() -> float:
        weight, other_weight = share * room, (1 - share) * other_room
        return (whole * (weight + other_weight) - known * weight) / other_weight

    def solved(weight: float, other_weight: float) -> float:
        return (whole * (weight + other_weight) - known * weight) / other_weight

    return Number(
        "what a class hides",
        f"In another study, a class has the benefit ratio {whole}. One kind within it makes up "
        f"{share:.0%} of its examples, with {100 * room:.0f} points of room and the ratio {known}. "
        f"The rest have {100 * other_room:.0f} points of room. What is their ratio?",
        ratio_of_the_rest,
        (-2, 2),
        {
            "Weight each part by its size and its room.": solved(1, 1),
            "Weight by the room as well as by the size.": solved(share, 1 - share),
            "Weight by the size as well as by the room.": solved(room, other_room),
            "That is their gain. Divide it by their room.": ratio_of_the_rest() * other_room,
        },
    )


def verdict(result: BenefitRatio, names: list[str]) -> Written:
    """A summary whose figures are right, and whose message is wrong."""
    poor, *_, small = names
    groups, overall = result.by_group, result.overall
    loss, lucky = groups.loc[poor], groups.loc[small]
    return Written(
        "the vendor's summary",
        f'The vendor writes: "SSL raised accuracy by {100 * overall["gain"]:.1f} points. The group '
        f"`{small}` benefited most, with a ratio of {lucky['benefit_ratio']:.2f}, so for them "
        'unlabelled data beat labels." Audit `predictions`, and write the summary that they should '
        "have written.",
        [
            "Says whether any group was harmed, with an interval.",
            f"Judges the claim about `{small}`, and gives the reason.",
            "Says whether the benefit was even, and on what evidence.",
        ],
        f"The average rose, but `{poor}`, which had the lowest baseline, clearly lost: its gain is "
        f"{100 * loss['gain']:.1f} points ({100 * loss['gain_low']:.1f} to "
        f"{100 * loss['gain_high']:.1f}). The ratio of `{small}` is undetermined. It has only "
        f"{lucky['n']:.0f} test examples and so little room that the room could be zero, so the "
        "claim has no support. The benefit was not even: the test of equal ratios has a p-value "
        "below 0.01, and the three ratios that can be measured rise with baseline accuracy.",
        fits=overall["gain"] > 0.01
        and loss["gain_high"] < 0
        and lucky["benefit_ratio"] > 1
        and np.isinf(lucky["low"])
        and result.equal_p_value < 0.01
        and all(
            groups.loc[names[:3], x].is_monotonic_increasing for x in ("baseline", "benefit_ratio")
        ),
    )


def moved_threshold() -> Written:
    """Chapter 9's trap."""
    return Written(
        "winners and losers",
        "After SSL, a toxicity filter is clearly more accurate on the harmless comments about "
        "every identity, and clearly less accurate on the toxic ones. Give the simplest "
        "explanation, say how you would test it, and say why the change matters in any case.",
        [
            "Gives one explanation for both changes.",
            "Describes a test that could show it to be wrong.",
            "Says who gains and who loses, as people and not as groups of comments.",
        ],
        "The model may only have moved its threshold, so that it flags fewer comments of every "
        "kind. To test that, compare the two models' AUCs, or let the baseline flag just as many "
        "comments and audit again: if the gains and losses remain, that explanation fails. Either "
        "way, fewer people who write harmlessly about an identity are silenced, and more targets "
        "of abuse are exposed to it. That choice should be made on purpose, on validation data.",
    )
