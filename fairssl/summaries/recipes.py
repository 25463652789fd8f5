"""The recipes of summaries. Their key `summary` says which kind they are."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fairssl.errors import unknown_name
from fairssl.experiments.recipes import FORMAT, check_format, plain, validate
from fairssl.settings import Count, Fraction, Positive, Strict


class CompasScores(Strict):
    """Count COMPAS's own scores."""

    format: int = FORMAT
    summary: Literal["compas-scores"]


class PublishedLogs(Strict):
    """Score the CIFAR-100 runs that the authors of "The Rich Get Richer" released."""

    format: int = FORMAT
    summary: Literal["cifar100-logs"]


class AdultClassifiers(Strict):
    """Score Adult with a logistic regression, and train fair classifiers beside it.

    Attributes
    ----------
    holdout, seed
        The share of the official training file that is held out, and its draw.
    omit
        The columns that no model sees.
    inverse_regularisation
        scikit-learn's C, for every logistic regression.
    bins
        Scores are rounded down to multiples of one over this.
    reductions
        For each definition, the bounds to give fairlearn's exponentiated gradient.
    post_processing
        For each definition, the tolerances to which predicted labels are post-processed.
    covariance
        For each definition, the shares to keep of the covariance between group and score.
    """

    format: int = FORMAT
    summary: Literal["adult-classifiers"]
    holdout: Annotated[float, Field(gt=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    omit: list[str]
    inverse_regularisation: Positive
    bins: Count
    reductions: dict[Literal["DP", "EOd"], list[Positive]] = {}
    post_processing: dict[Literal["DP", "EOd"], list[Fraction]] = {}
    covariance: dict[Literal["DP", "EOd"], list[Fraction]] = {}


Summary = CompasScores | PublishedLogs | AdultClassifiers
KINDS: dict[str, Any] = {
    "compas-scores": CompasScores,
    "cifar100-logs": PublishedLogs,
    "adult-classifiers": AdultClassifiers,
}


def make_summary(values: dict[str, Any]) -> Summary:
    """Check a summary's recipe."""
    check_format(values := plain(values))
    if str(values["summary"]) not in KINDS:
        raise unknown_name("summary", values["summary"], KINDS)
    return validate(KINDS[values["summary"]], values)
