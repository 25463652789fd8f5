"""The three kinds of question.

A solution is a function, so that the answers, the tests and the instructors' notebook all come
from one piece of code. The numbers and names that it takes from its surroundings are the variant's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from teaching.homework.checks import CODE_TOLERANCE, agree, leeway

REGIONS = ["coast", "forest", "hills", "islands", "lakes", "plains", "valley"]


@dataclass(frozen=True)
class Code:
    """A function to write. Students can run the examples, and the other cases are hidden.

    The usual cases earn three points. The special ones earn one more, but only with them.
    `mistakes` maps a piece of advice to a wrong function that calls for it.
    """

    title: str
    text: str
    solution: Callable
    examples: list[tuple]
    usual: list[tuple]
    special: list[tuple]
    hint: str
    mistakes: dict[str, Callable]
    points = 4

    def case(self, arguments: tuple) -> dict[str, Any]:
        """What `checks.check_function` takes."""

        def result(function: Callable) -> Any:
            with np.errstate(all="ignore"):  # some mistakes divide by zero
                return np.asarray(function(*arguments), dtype=float).tolist()

        return {
            "arguments": [np.asarray(each).tolist() for each in arguments],
            "expected": result(self.solution),
            "mistakes": {advice: result(wrong) for advice, wrong in self.mistakes.items()},
            "hint": self.hint if any(arguments is each for each in self.special) else "",
        }

    def is_sound(self) -> bool:
        """Whether every known mistake is caught, and the examples show all but the special ones."""

        def caught_by(cases: list[tuple]) -> set[str]:
            return {
                advice
                for case in map(self.case, cases)
                for advice, wrong in case["mistakes"].items()
                if not agree(wrong, case["expected"], 10 * CODE_TOLERANCE)
            }

        shown, usual, special = map(caught_by, (self.examples, self.usual, self.special))
        return shown == usual and usual | special == set(self.mistakes)


@dataclass(frozen=True)
class Number:
    """A number to find. Its variable is named after `solution`, and must lie within `span`."""

    title: str
    text: str
    solution: Callable[[], float]
    span: tuple[float, float]
    mistakes: dict[str, float]
    points = 2

    def case(self) -> dict[str, Any]:
        """What `checks.check_number` takes."""
        answer = float(self.solution())
        mistakes = self.mistakes | {"Give a fraction, and not a percentage.": 100 * answer}
        return {"expected": answer, "mistakes": {k: float(v) for k, v in mistakes.items()}}

    def is_sound(self) -> bool:
        """Whether no known mistake, once rounded, could pass for the answer or for another."""
        case, (low, high) = self.case(), self.span
        values = np.sort([case["expected"], *case["mistakes"].values()])
        return low < case["expected"] < high and np.diff(values).min() > 2 * leeway(case)


@dataclass(frozen=True)
class Written:
    """A paragraph to write. Students see the rubric, each line of which is worth a point.

    If it asks about the variant's data, `fits` says whether they bear out the model answer.
    """

    title: str
    text: str
    rubric: list[str]
    answer: str
    fits: bool | None = None

    @property
    def points(self) -> int:
        """One for each line of the rubric."""
        return len(self.rubric)

    def is_sound(self) -> bool:
        """Whether the model answer is true."""
        return self.fits is None or self.fits


Question = Code | Number | Written


@dataclass(frozen=True)
class Assignment:
    """One variant. The notebook loads each entry of `data` as a variable."""

    title: str
    introduction: str
    data: dict[str, np.ndarray | pd.DataFrame]
    questions: list[Question]


def between(random: np.random.Generator, low: float, high: float, decimals: int = 2) -> float:
    """Draw a constant that a question can state exactly."""
    return round(float(random.uniform(low, high)), decimals)


def some(random: np.random.Generator, names: list[str], count: int) -> list[str]:
    """Draw different names, in any order."""
    return random.permutation(names)[:count].tolist()


def rescaled(weights: np.ndarray) -> np.ndarray:
    """Make the last axis sum to 1."""
    return weights / weights.sum(axis=-1, keepdims=True)


def probabilities(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Draw rows of whole hundredths, none of them zero, so that a message can show them."""
    *rows, classes = shape
    leaning = random.dirichlet(np.full(classes, 0.6), rows)
    return (1 + random.multinomial(100 - classes, leaning)) / 100
