"""Rounds of self-training by `average_line`, worked out in place of simulated.

The unlabelled examples are endless, so a teacher decides its student. The only chance is in
which examples got the labels, and the result is the mean over that: it has no seed. The explorable
of self-training does the same in JavaScript, and is tested against this.
"""

import numpy as np
from scipy.stats import norm

from fairssl.bounds import Group
from fairssl.plots.explorables import TEACHERS


def first_teachers(group: Group, n_labeled: int) -> tuple[np.ndarray, np.ndarray]:
    """The lines that the labels can give, and the chance of each.

    The labelled examples' average is normal, and round once its second coordinate is divided by
    the stretch. A line and its mirror image fare alike, so angles from 0 to pi stand for both.
    """
    steps = (np.arange(TEACHERS) + 0.5) / TEACHERS
    angles = np.pi * steps**2  # crowded near 0, since later rounds magnify a small tilt
    distance = group.separation * np.sqrt(n_labeled)
    along, across = distance * np.cos(angles), distance * np.sin(angles)
    chances = steps * norm.pdf(across) * (norm.pdf(along) + along * norm.cdf(along))
    return np.arctan2(group.stretch * np.sin(angles), np.cos(angles)), chances / chances.sum()


def students(group: Group, teachers: np.ndarray) -> np.ndarray:
    """What `average_line` learns from each teacher's hard labels on endless examples."""
    spread = np.hypot(np.cos(teachers), group.stretch * np.sin(teachers))
    margin = group.separation * np.cos(teachers) / spread
    crowding = 2 * norm.pdf(margin) / spread  # of the examples at the teacher's boundary
    first = group.separation * (2 * norm.cdf(margin) - 1) + crowding * np.cos(teachers)
    return np.arctan2(crowding * group.stretch**2 * np.sin(teachers), first)


def risk_by_round(group: Group, n_labeled: int, rounds: int) -> np.ndarray:
    """The mean risk of the baseline and then of each round's student, (rounds + 1,)."""
    lines, chances = first_teachers(group, n_labeled)
    risks = []
    for _ in range(rounds + 1):
        risks.append(chances @ group.risk(lines))
        lines = students(group, lines)
    return np.array(risks)
