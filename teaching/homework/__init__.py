"""The four assignments, and how a course's key turns each into a variant of its own."""

import hashlib

import numpy as np

from teaching.homework import methods, ratio, remedies, tradeoffs
from teaching.homework.questions import Assignment

ASSIGNMENTS = {
    "1-methods": methods.draw,
    "2-ratio": ratio.draw,
    "3-remedies": remedies.draw,
    "4-fact": tradeoffs.draw,
}
MOST_DRAWS = 1000


def variant_of(name: str, key: str) -> Assignment:
    """Draw an assignment's data and constants, until they suit its questions."""
    digest = hashlib.sha256(f"{name}/{key}".encode()).digest()
    random = np.random.default_rng(int.from_bytes(digest))
    for _ in range(MOST_DRAWS):
        assignment = ASSIGNMENTS[name](random)
        if all(question.is_sound() for question in assignment.questions):
            return assignment
    raise RuntimeError(f"No draw of {name} tells its right answers from its known mistakes.")
