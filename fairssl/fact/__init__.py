"""FACT: which mixes of accuracy and group fairness can be had (Kim, Chen and Talwalkar, 2020)."""

from typing import TYPE_CHECKING, Any

from fairssl.fact.published import lafop, lafop_frontier, matrix
from fairssl.fact.solution import Solution
from fairssl.fact.solving import compatibility, frontier, solve
from fairssl.fact.tensor import Tensor, gaps

if TYPE_CHECKING:
    from fairssl.fact.postprocessing import PostProcessor

__all__ = [
    "PostProcessor",
    "Solution",
    "Tensor",
    "compatibility",
    "frontier",
    "gaps",
    "lafop",
    "lafop_frontier",
    "matrix",
    "solve",
]


def __getattr__(name: str) -> Any:
    """Load scikit-learn, which takes a second, only for those who use it."""
    if name == "PostProcessor":
        from fairssl.fact.postprocessing import PostProcessor

        return PostProcessor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
