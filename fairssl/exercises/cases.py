"""The small cases on which each coding exercise is tried.

The first case of an exercise lists the results that the usual mistakes give, so that the feedback
can name the mistake. The others vary every argument and every axis, so that no answer passes by a
coincidence. Quantities are written as floats, so that an answer may divide them in place.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Case:
    """Arguments, the right result, and the wrong results that have a known cause."""

    arguments: tuple
    expected: Any
    mistakes: dict[str, Any] = field(default_factory=dict)
    hint: str = field(kw_only=True)  # for a wrong result with no known cause
    also_right: tuple = ()  # results under another fair reading of the exercise
    any_shape: bool = False  # the exercise asks for numbers in order, and for no shape


CASES = {
    "1.2": [
        Case(
            (0.6, 0.72, 0.9),
            0.4,
            {
                "That is the gain. Divide it by the room to improve.": 0.12,
                "The room ends at the ideal model's accuracy, not at 1.": 0.3,
                "The room is ideal less baseline, not the baseline itself.": 0.2,
                "That is the share of the room that is left. Start from the baseline.": 0.6,
            },
            hint="Divide the gain over the baseline by the room to improve.",
        ),
        Case((0.4, 0.3, 0.8), -0.25, hint="Harm is a negative ratio: keep its sign and size."),
        Case((0.5, 0.8, 0.7), 1.5, hint="SSL can beat the ideal model, so do not clip at 1."),
        Case((0.8, 0.7, 0.75), np.nan, hint="With no room to improve, return float('nan')."),
        Case((0.8, 0.9, 0.8), np.nan, hint="With no room to improve, return float('nan')."),
        Case((0.9, 0.901, 0.905), 0.2, hint="A small room is still a room."),
        Case((0.7, 0.7, 0.9), 0.0, hint="With room but no gain, the ratio is zero."),
    ],
    "2.2": [
        Case(
            ([[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.0, 0.1, 0.9]], [0, 0, 2]),
            1.3 / 3,
            {
                "That is the error of the top class. A drawn label can be any class.": 1 / 3,
                "That is the chance of being right. Subtract it from 1.": 1.7 / 3,
                "That is the sum over examples. Take their mean.": 1.3,
            },
            hint="In each row, a draw is right with the probability of its true class.",
        ),
        Case(
            ([[0.0, 1.0], [1.0, 0.0], [1.0, 0.0], [0.5, 0.5]], [1, 0, 1, 1]),
            0.375,
            hint="Each example counts once, whatever the numbers of examples and classes.",
        ),
        Case(
            ([[0.1, 0.2, 0.3, 0.4], [0.5, 0.3, 0.1, 0.1]], [2, 0]),
            0.6,
            hint="Each column is a class, even one that is no example's true class.",
        ),
    ],
    "3.2": [
        Case(
            ([[[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], [[0.3, 0.7], [0.2, 0.8], [0.5, 0.5]]], 0.5),
            [[9 / 13, 4 / 13], [1 / 17, 16 / 17], [0.5, 0.5]],
            {
                "Those are the plain averages. Sharpen them.": [[0.6, 0.4], [0.2, 0.8], [0.5, 0.5]],
                "Rescale each row to sum to 1.": [[0.36, 0.16], [0.04, 0.64], [0.25, 0.25]],
                "Average the views first, and sharpen afterwards.": [
                    [0.57149, 0.42851],
                    [1 / 17, 16 / 17],
                    [0.5, 0.5],
                ],
            },
            hint="Average over axis 0, raise to the power 1 / temperature, and rescale each row.",
        ),
        Case(([[[0.75, 0.25]]], 1 / 3), [[27 / 28, 1 / 28]], hint="Use the given temperature."),
        Case(
            ([[[0.6, 0.2, 0.1, 0.1]], [[0.5, 0.1, 0.2, 0.2]], [[0.1, 0.6, 0.3, 0.0]]], 0.4),
            [[0.58991, 0.28737, 0.10428, 0.01843]],
            hint="Take the mean of all the views, for any number of classes and any temperature.",
        ),
    ],
    "4.2": [
        Case(
            ([0.2, 0.6, 1.0, 3.0], [0.9, 0.95, 0.5, 0.6], 0.8),
            0.2,
            {
                "That divides by the number kept. Divide by the whole batch.": 0.4,
                "That is the sum. Divide by the size of the batch.": 0.8,
                "The mask is the wrong way round: keep the confident examples.": 1.0,
                "That is the mean of all the losses. Apply the mask.": 1.2,
            },
            hint="Count the unconfident examples as zero, and average over the whole batch.",
        ),
        Case(([1.0, 2.0], [0.3, 0.4], 0.8), 0.0, hint="With nothing kept, the loss is zero."),
        Case(
            ([0.5, 2.0, 1.0, 4.0, 0.1], [0.35, 0.2, 0.7, 0.45, 0.25], 0.3),
            1.1,
            hint="Compare each example's own confidence with the given threshold.",
        ),
        Case(
            ([1.0, 3.0], [0.5, 0.6], 0.5),
            1.5,
            hint="A confidence must exceed the threshold, and not just equal it.",
        ),
    ],
    "5.2": [
        Case(
            (
                [0.75, 0.25],
                [[0.8, 0.1, 0.1], [0.0, 0.5, 0.5]],
                [[0.6, 0.2, 0.2], [0.6, 0.2, 0.2]],
            ),
            0.3,
            {
                "Halve the sum of the absolute differences.": 0.6,
                "Weight each input by its mass.": 0.4,
                "Take absolute values before you average over the inputs.": 0.0,
                "That is the label error, which compares draws and not distributions.": 0.56,
            },
            hint="Sum the absolute differences over the classes, halve, and weight by the mass.",
        ),
        Case(
            ([1.0], [[0.5, 0.5, 0.0, 0.0]], [[0.0, 0.0, 0.5, 0.5]]),
            1.0,
            hint="Every class counts, and not only the one that differs most.",
        ),
        Case(
            (
                [0.2, 0.5, 0.3],
                [[0.9, 0.1], [0.4, 0.6], [0.0, 1.0]],
                [[0.5, 0.5], [0.5, 0.5], [0.7, 0.3]],
            ),
            0.34,
            hint="Compare each input's own two rows, and weight every input by its mass.",
        ),
    ],
    "6.2": [
        Case(
            (0.1, 0.05, 101),
            1661,
            {
                "Round up: with one example fewer, the margin is too wide.": 1660,
                "That is one Hoeffding margin. The proof needs two of them.": 416,
                "That is the published bound, which ignores the size of the class.": 877,
                "Square the margin.": 167,
            },
            hint="Solve margin = sqrt(2 ln(2 n_classifiers / delta) / n) for n, and round up.",
        ),
        Case((0.05, 0.01, 1_000_000), 15292, hint="Use all three arguments, and always round up."),
        Case((0.2, 0.1, 10), 265, hint="Return the smallest whole number that is enough."),
    ],
    "7.2": [
        Case(
            (
                [1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0],
                [1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0],
                2.0,
            ),
            [0.15412, 0.98874],
            {
                "That leaves out the covariance of u and w.": [0.13768, 1.10676],
                "That divides the covariances by n. Use np.cov.": [0.18322, 0.95964],
                "Square t, along with the rest.": [0.28269, 0.86017],
                "Return the smaller root first.": [0.98874, 0.15412],
            },
            hint="Expand the variance of u - r w, and collect the powers of r.",
        ),
        Case(
            ([1.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 0.0], 2.0),
            [-np.inf, np.inf],
            hint="If the coefficient of r squared is not positive, the interval is unbounded.",
        ),
        Case(
            ([1.0, 0.0, -1.0, 1.0, 0.0, 1.0], [1.0, 1.0, 0.0, 1.0, 1.0, 1.0], 1.5),
            [-0.26542, 0.82805],
            hint="Use the given t and the number of examples. An end can be negative.",
        ),
        Case(
            ([1.0, 1.0, 1.0, 1.0, 0.0], [1.0, 0.0, 0.0, 1.0, -1.0], 2.0),
            [-np.inf, np.inf],
            hint="Real roots are not enough: the coefficient of r squared must be positive.",
        ),
        Case(
            ([1.0, 0.0, 1.0, 1.0, 0.0], [-1.0, -1.0, 0.0, -1.0, -1.0], 2.5),
            [-3.11491, 0.01235],
            hint="A room that is clearly negative gives a bounded interval too.",
        ),
    ],
    "8.2": [
        Case(
            ([0.9, 0.5, -0.5], [0.1, 0.2, 0.4], [100, 200, 100]),
            0.1,
            {
                "That is the plain mean. Weight each member.": 0.3,
                "Weight by the room as well as by the size.": 0.35,
                "Weight by the size as well as by the room.": -1 / 70,
                "That is the class's gain. Divide it by the class's room.": 0.0225,
            },
            hint="A gain is a ratio times a room. Divide the total gain by the total room.",
        ),
        Case(
            ([0.2, 0.8], [0.3, 0.1], [50, 30]),
            0.3,
            hint="Weight each member by its size times its room.",
        ),
        Case(
            ([1.5, -1.0, 0.25, 0.0], [0.1, 0.2, 0.4, 0.3], [10, 40, 20, 30]),
            -9 / 52,
            hint="Every member counts, and any ratio can be below 0 or above 1.",
        ),
    ],
    "9.2": [
        Case(
            ([[[1.0, 2.0], [3.0, 4.0], [8.0, 9.0]], [[6.0, 3.0], [9.0, 9.0], [9.0, 9.0]]], [2, 1]),
            [[2, 3], [6, 3]],
            {
                "That averages over the padding too.": [[4, 5], [8, 7]],
                "Divide by each text's own length.": [[4 / 3, 2], [2, 1]],
                "Leave the padding out of the sum as well.": [[6, 7.5], [24, 21]],
            },
            hint="Mask the padding, sum over axis 1, and divide by the length.",
        ),
        Case(
            ([[[1.0], [2.0], [7.0]]], [3]),
            [[10 / 3]],
            hint="A text may have no padding. Return a row of floats for each text.",
        ),
        Case(
            (
                [
                    [[2.0, -4.0, 1.0], [9.0, 9.0, 9.0], [9.0, 9.0, 9.0], [9.0, 9.0, 9.0]],
                    [[0.0, 0.0, 0.0], [3.0, 6.0, -3.0], [6.0, 0.0, 0.0], [5.0, 5.0, 5.0]],
                ],
                [1, 3],
            ),
            [[2, -4, 1], [3, 2, -1]],
            hint="Only the lengths say which tokens are real. A state can be zero or negative.",
        ),
    ],
    "10.2": [
        Case(
            ([0, 0, 0, 1], [3.0, 2.0]),
            [0.2, 0.2, 0.2, 0.4],
            {
                "Those are the weights. Rescale them to sum to 1.": [1, 1, 1, 2],
                "A group's examples share its target. Divide by the size.": [3 / 11] * 3 + [2 / 11],
                "Those shares are equal. Use the targets.": [1 / 6, 1 / 6, 1 / 6, 1 / 2],
            },
            hint="Give one chance for each example, not for each group.",
        ),
        Case(
            ([2, 0, 2], [1.0, 2.0, 1.0]),
            [0.25, 0.5, 0.25],
            hint="Only the groups that occur get a share.",
        ),
        Case(
            ([1, 0, 1, 2, 1, 2], [0.3, 0.1, 0.4, 0.2]),
            [1 / 24, 3 / 8, 1 / 24, 1 / 4, 1 / 24, 1 / 4],
            hint="Keep the examples in their order. The last group can be empty too.",
        ),
    ],
    "11.2": [
        Case(
            ([[0.4, 0.6], [0.1, 0.9]], [0.5, 0.5]),
            [[2 / 3, 1 / 3], [0.25, 0.75]],
            {
                "Rescale each row to sum to 1.": [[0.8, 0.4], [0.2, 0.6]],
                "Divide by the excess: multiplying helps the favourite.": [
                    [2 / 11, 9 / 11],
                    [1 / 28, 27 / 28],
                ],
            },
            hint="The excess is the mean of the guesses over axis 0, divided by the prior.",
        ),
        Case(
            ([[0.4, 0.6], [0.1, 0.9]], [0.25, 0.75]),
            [[0.4, 0.6], [0.1, 0.9]],
            hint="Use the prior: guesses that already match it do not change.",
        ),
        Case(
            ([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]], [0.2, 0.5, 0.3]),
            [[3 / 9, 5 / 9, 1 / 9], [1 / 11, 5 / 11, 5 / 11]],
            hint="Each class has one excess, whatever the number of classes.",
        ),
        Case(
            ([[0.9, 0.1], [0.8, 0.2], [0.1, 0.9]], [0.3, 0.7]),
            [[0.72, 0.28], [8 / 15, 7 / 15], [2 / 65, 63 / 65]],
            hint="Take the mean over all the examples in the batch.",
        ),
    ],
    "12.2": [
        Case(
            ([[6.0, 2.0, 5.0, 7.0], [9.0, 5.0, 1.0, 15.0]],),
            [0.28, 0, 0, 0, -0.16, 0, 0, 0],
            {
                "The two terms need opposite signs.": [0.28, 0, 0, 0, 0.16, 0, 0, 0],
                "Take the second group's rate from the first's.": [-0.28, 0, 0, 0, 0.16, 0, 0, 0],
                "Weight each group by the other's positives.": [0.16, 0, 0, 0, -0.28, 0, 0, 0],
                "Use the positives, not the groups' sizes.": [0.6, 0, 0, 0, -0.4, 0, 0, 0],
                "The positives are TP + FN, not TP + FP.": [0.2, 0, 0, 0, -0.22, 0, 0, 0],
                "Divide by the number of people.": [14, 0, 0, 0, -8, 0, 0, 0],
            },
            hint="Multiply both true positive rates by both denominators, and divide by N.",
            any_shape=True,
        ),
        Case(
            ([[3.0, 1.0, 2.0, 4.0], [1.0, 1.0, 3.0, 5.0]],),
            [0.1, 0, 0, 0, -0.2, 0, 0, 0],
            hint="Compute each group's positives, and N, from the counts.",
            any_shape=True,
        ),
        Case(
            ([[1.5, 5.5, 1.0, 0.0], [0.0, 3.0, 1.0, 13.0]],),
            [0.12, 0, 0, 0, -0.28, 0, 0, 0],
            hint="The row depends only on the positives and N. A count can be zero or a fraction.",
            any_shape=True,
        ),
    ],
    "13.2": [
        Case(
            (0.8, 0.1, 0.9, 0.2),
            [0.76, 0.27],
            {
                "Add those whom the model rejected, and q selects.": [0.72, 0.09],
                "q applies only to those whom the model rejected.": [0.92, 0.29],
                "Return the true positive rate first.": [0.27, 0.76],
            },
            hint="Of the positives, the share tpr is kept with chance p, and the rest get q.",
        ),
        Case((0.8, 0.1, 0.0, 1.0), [0.2, 0.9], hint="p = 0 and q = 1 should invert the model."),
        Case(
            (0.6, 0.3, 0.5, 0.4),
            [0.46, 0.43],
            hint="Each new rate comes from its own old rate, with the same p and q.",
        ),
    ],
    "14.2": [
        Case(
            (0.2, 0.7, 0.1),
            7 / 11,
            {
                "Weight each rate by the share of its class.": 7 / 8,
                "That is the selection rate, which is the denominator.": 0.22,
                "That is the share of true positives. Divide it by the selection rate.": 0.14,
                "The false positives come from the negatives: 1 - base_rate.": 7 / 12,
            },
            hint="Divide the true positives by all who are selected.",
        ),
        Case(
            (0.7, 0.4, 0.25),
            56 / 71,
            hint="Use all three rates. The positives can be the majority.",
        ),
        Case(
            (0.3, 0.5, 0.0),
            1.0,
            hint="With no false positives, everyone who is selected is positive.",
        ),
    ],
    "15.2": [
        Case(
            ([[0.1, 0.7, 0.2], [0.5, 0.2, 0.3], [0.3, 0.3, 0.4], [0.2, 0.6, 0.2]], [1, 2, 5]),
            [2, 1, 5, 2],
            {
                "Those are positions. Look them up in classes.": [1, 0, 2, 1],
                "Those are the probabilities. Use argmax, not max.": [0.7, 0.5, 0.4, 0.6],
            },
            hint="Take the argmax along axis 1, and look it up in classes.",
        ),
        Case(
            ([[0.2, 0.1, 0.3, 0.4], [0.1, 0.6, 0.1, 0.2], [0.4, 0.3, 0.2, 0.1]], [7, -1, 0, 3]),
            [3, -1, 7],
            hint="Column k belongs to classes[k], however many classes there are, in any order.",
        ),
        Case(
            ([[0.8, 0.2], [0.45, 0.55], [0.7, 0.3]], ["no", "yes"]),
            ["no", "yes", "no"],
            hint="Classes can be strings: return them as they are.",
        ),
        Case(
            ([[0.1, 0.2, 0.7]], ["cat", "dog", "horse"]),
            ["horse"],
            hint="Return one label for each example, even if there is only one example.",
        ),
    ],
    "16.2": [
        Case(
            (0.7, 0.1),
            [0.6, 0.8],
            {
                "Return the lowest accuracy first.": [0.8, 0.6],
                "The disagreement is a share of the whole group, so add it.": [0.63, 0.77],
            },
            hint="At worst each disagreement spoils a right answer, and at best it mends one.",
        ),
        Case(
            (0.55, 0.25),
            [0.3, 0.8],
            hint="Each end is the whole disagreement away from the teacher.",
        ),
        # With two classes, disagreeing with a wrong answer must mend it.
        Case(
            (0.15, 0.2),
            [0, 0.35],
            hint="An accuracy cannot fall below 0.",
            also_right=([0.05, 0.35],),
        ),
        # Once every wrong answer is mended, the other disagreements must spoil right ones.
        Case(
            (0.95, 0.1),
            [0.85, 1],
            hint="An accuracy cannot rise above 1.",
            also_right=([0.85, 0.95],),
        ),
    ],
}
