"""Bounds that hold. The chapter "Where the bounds break" proves each of them."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from fairssl.bounds.inputs import ROUNDING, checked, plain, require_more
from fairssl.bounds.published import Numbers


def finite_class_bound(
    n: ArrayLike, delta: ArrayLike, best_error: ArrayLike, n_classifiers: ArrayLike
) -> Numbers:
    r"""Theorem 1, repaired for a finite class of classifiers that is fixed beforehand.

    .. math:: R(\hat f) \le \min_{f \in F} R(f) + \sqrt{2 \ln(2|F|/\delta) / n}

    Parameters
    ----------
    n
        The number of independent labelled examples.
    delta
        The chance that the bound may fail.
    best_error
        The least risk in the class.
    n_classifiers
        The size of the class. A single Python integer may be of any size.

    Returns
    -------
    float or ndarray
        A limit on the risk of any member with the least training error.
    """
    n, delta, best_error, log_classifiers = checked(
        n=n, delta=delta, best_error=best_error, n_classifiers=n_classifiers
    )
    return plain(best_error + np.sqrt(2 * (log_classifiers + np.log(2 / delta)) / n))


def vc_bound(
    n: ArrayLike, delta: ArrayLike, best_error: ArrayLike, vc_dimension: ArrayLike
) -> Numbers:
    r"""Theorem 1, repaired for two labels and a fixed class of finite VC dimension.

    .. math:: R(\hat f) \le \inf_{f \in F} R(f) + \sqrt{32 \ln(4 (2n + 1)^d / \delta) / n}

    Parameters
    ----------
    n, delta, best_error
        As in `finite_class_bound`.
    vc_dimension
        The most points that the class can label in every possible way.

    Returns
    -------
    float or ndarray
        A limit on the risk of any member with the least training error.
    """
    n, delta, best_error, vc_dimension = checked(
        n=n, delta=delta, best_error=best_error, vc_dimension=vc_dimension
    )
    log_patterns = vc_dimension * np.log(2 * n + 1)
    return plain(best_error + np.sqrt(32 * (log_patterns + np.log(4 / delta)) / n))


def held_out_bound(n: ArrayLike, delta: ArrayLike, measured_error: ArrayLike) -> Numbers:
    r"""Theorem 1, repaired for any classifier by measuring it on examples that it never saw.

    .. math:: R(f) \le \hat R(f) + \sqrt{\ln(1/\delta) / (2n)}

    Parameters
    ----------
    n
        The number of independent held-out examples. They must have had no part
        in training or choosing the classifier.
    delta
        The chance that the bound may fail. To cover several groups at once,
        divide it by their number.
    measured_error
        The share of those examples that the classifier gets wrong.

    Returns
    -------
    float or ndarray
        A limit on the classifier's risk.
    """
    n, delta, measured_error = checked(n=n, delta=delta, measured_error=measured_error)
    return plain(measured_error + np.sqrt(np.log(1 / delta) / (2 * n)))


def risk_gap_bounds(
    total_variation: ArrayLike, label_error: ArrayLike, noisy_accuracy: ArrayLike
) -> tuple[Numbers, Numbers]:
    r"""Lemma 1, repaired. It holds for every classifier, with certainty.

    .. math:: \max(-\bar\eta,\ \bar e - 2 (1 - \tilde A)) \le R(f) - \tilde R(f) \le \bar\eta

    Parameters
    ----------
    total_variation
        :math:`\bar\eta`, the mean distance between the distributions of the true
        and the noisy label. An overestimate is safe.
    label_error
        :math:`\bar e`, the chance that the two labels differ. An underestimate is safe.
    noisy_accuracy
        :math:`\tilde A`, the chance that the classifier gives the noisy label.

    Returns
    -------
    lower, upper : float or ndarray
        Limits on the risk against true labels less the risk against noisy ones.

    Warns
    -----
    UserWarning
        If the limits cross, since no problem then has all three values.
    """
    total_variation, label_error, noisy_accuracy = checked(
        total_variation=total_variation, label_error=label_error, noisy_accuracy=noisy_accuracy
    )
    lower = np.maximum(-total_variation, label_error - 2 * (1 - noisy_accuracy))
    if (lower > total_variation + ROUNDING).any():
        warnings.warn(
            "The lower bound exceeds the upper, so no problem has these values: `label_error` "
            "cannot exceed `total_variation` + 2 * (1 - `noisy_accuracy`).",
            stacklevel=2,
        )
    return plain(lower), plain(total_variation)


def student_bound(
    total_variation: ArrayLike,
    n: ArrayLike,
    n_labeled: ArrayLike,
    delta: ArrayLike,
    best_noisy_error: ArrayLike,
    n_classifiers: ArrayLike,
) -> Numbers:
    r"""Lemma 3 and Theorem 2, repaired for a student from a fixed finite class.

    .. math::

        R(\hat f_S) \le \bar\eta + \min_{f \in F} \tilde R(f)
        + \frac{\sqrt{N_L} + \sqrt{N_U}}{N} \sqrt{2 \ln(4|F|/\delta)}

    The teacher may depend in any way on the labelled examples, but not on the
    unlabelled ones.

    Parameters
    ----------
    total_variation
        :math:`\bar\eta`, used as given, as in `semi_supervised_bound`. With 0,
        the result limits the risk against the noisy labels.
    n, n_labeled
        The numbers of all examples, and of labelled ones.
    delta, n_classifiers
        As in `finite_class_bound`.
    best_noisy_error
        The least risk in the class against the noisy labels.

    Returns
    -------
    float or ndarray
        A limit on the risk of any member with the least training error on all
        the examples together.
    """
    total_variation, n, n_labeled, delta, best_noisy_error, log_classifiers = checked(
        total_variation=total_variation,
        n=n,
        n_labeled=n_labeled,
        delta=delta,
        best_noisy_error=best_noisy_error,
        n_classifiers=n_classifiers,
    )
    require_more(n >= n_labeled, n, n_labeled, "at least")
    shrinkage = (np.sqrt(n_labeled) + np.sqrt(n - n_labeled)) / n
    sampling = shrinkage * np.sqrt(2 * (log_classifiers + np.log(4 / delta)))
    return plain(total_variation + best_noisy_error + sampling)
