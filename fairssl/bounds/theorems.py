"""The results of Zhu, Luo and Liu (2022) as they state them, and then bounds that hold.

The chapter "Where the bounds break" proves each repair. These take arrays of one shape, and
`fairssl.bounds` has the same functions with their arguments checked.
"""

import math
import warnings

import numpy as np

ROUNDING = 1e-6  # how far a sum of single-precision probabilities can stray


def epsilon(n: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """The paper's sampling term."""
    return np.sqrt(2 * np.log(4 / delta) / n)


def log(size: np.ndarray | int) -> np.ndarray | float:
    """A class of classifiers can have more members than any float holds, such as 2**10_000."""
    return math.log(size) if isinstance(size, int) else np.log(size)


def hoeffding_margin(n: np.ndarray, delta: np.ndarray) -> np.ndarray:
    r"""Hoeffding's step, as published. It holds for a classifier fixed beforehand.

    .. math:: |\hat R(f) - R(f)| \le \sqrt{\ln(2/\delta) / (2n)}

    Parameters
    ----------
    n
        The number of independent examples.
    delta
        The chance that the bound may fail.

    Returns
    -------
    float or ndarray
        How far the measured error can be from the risk, on either side.
    """
    return np.sqrt(np.log(2 / delta) / (2 * n))


def supervised_bound(n: np.ndarray, delta: np.ndarray, bayes_error: np.ndarray) -> np.ndarray:
    r"""Theorem 1, as published. It can fail, and `finite_class_bound` repairs it.

    .. math:: R(\hat f) \le R^* + \sqrt{2 \ln(4/\delta) / n}

    Parameters
    ----------
    n
        The number of labelled examples.
    delta
        The chance that the bound is claimed to fail.
    bayes_error
        The least risk of any classifier.

    Returns
    -------
    float or ndarray
        The claimed limit on the risk of a classifier with the least training error.
    """
    return bayes_error + epsilon(n, delta)


def published_risk_gap_bounds(
    total_variation: np.ndarray, label_error: np.ndarray, noisy_accuracy: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    r"""Lemma 1, as published. Its lower half can fail, and `risk_gap_bounds` repairs it.

    .. math:: (2 \tilde A - 1)\, \bar e \le R(f) - \tilde R(f) \le \bar\eta

    Parameters
    ----------
    total_variation, label_error, noisy_accuracy
        As in `risk_gap_bounds`.

    Returns
    -------
    lower, upper : float or ndarray
        The claimed limits. The lower one can exceed the upper one.
    """
    return (2 * noisy_accuracy - 1) * label_error, total_variation


def label_noise(labels: np.ndarray, noisy_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r"""Lemma 2's two measures of noise, as published. They agree if either label is certain.

    .. math:: \eta = \tfrac12 \sum_k |\tilde p_k - p_k|, \qquad e = 1 - \sum_k \tilde p_k\, p_k

    Parameters
    ----------
    labels, noisy_labels
        The distributions of the true and of the noisy label, with the classes
        along the last axis. Both must have the same number of axes.

    Returns
    -------
    total_variation, label_error : float or ndarray
        One of each for every input. Their means over the inputs are the
        arguments of the same names in the other functions.
    """
    total_variation = np.abs(noisy_labels - labels).sum(axis=-1) / 2
    label_error = 1 - (noisy_labels * labels).sum(axis=-1)
    return total_variation.clip(0, 1), label_error.clip(0, 1)  # against rounding


def noisy_risk_bound(n: np.ndarray, delta: np.ndarray, noisy_bayes_error: np.ndarray) -> np.ndarray:
    r"""Lemma 3, as published: Theorem 1 for noisy labels. It can fail in the same way.

    .. math:: \tilde R(\hat f_S) \le \tilde R^* + \sqrt{2 \ln(4/\delta) / n}

    Parameters
    ----------
    n
        The number of examples, labelled or not.
    delta
        The chance that the bound is claimed to fail.
    noisy_bayes_error
        The least risk of any classifier against the noisy labels.

    Returns
    -------
    float or ndarray
        The claimed limit on the student's risk against the noisy labels.
    """
    return noisy_bayes_error + epsilon(n, delta)


def semi_supervised_bound(
    total_variation: np.ndarray, n: np.ndarray, delta: np.ndarray, noisy_bayes_error: np.ndarray
) -> np.ndarray:
    r"""Theorem 2, as published. It can fail, and `student_bound` repairs it.

    .. math:: R(\hat f_S) \le \bar\eta + \tilde R^* + \sqrt{2 \ln(4/\delta) / n}

    Parameters
    ----------
    total_variation
        Lemma 1's :math:`\bar\eta`, used as given. With hard pseudo-labels it
        is the teacher's risk times the unlabelled share of the examples.
    n, delta, noisy_bayes_error
        As in `noisy_risk_bound`.

    Returns
    -------
    float or ndarray
        The claimed limit on the student's risk.
    """
    return total_variation + noisy_bayes_error + epsilon(n, delta)


def benefit_ratio_proxy(
    total_variation: np.ndarray, n: np.ndarray, n_labeled: np.ndarray, delta: np.ndarray
) -> np.ndarray:
    r"""Corollary 1, as published. It is a heuristic, and bounds no benefit ratio.

    .. math:: 1 - \frac{\bar\eta}{\sqrt{2 \ln(4/\delta) / N_L} - \sqrt{2 \ln(4/\delta) / N}}

    Parameters
    ----------
    total_variation
        The group's :math:`\bar\eta`, used as given, as in `semi_supervised_bound`.
    n, n_labeled
        The effective numbers of all examples, and of labelled ones, for the group.
    delta
        The chance of failure in the bounds that the proxy is made from.

    Returns
    -------
    float or ndarray
        The proxy, which is at most 1.
    """
    return 1 - total_variation / (epsilon(n_labeled, delta) - epsilon(n, delta))


def finite_class_bound(
    n: np.ndarray, delta: np.ndarray, best_error: np.ndarray, n_classifiers: np.ndarray
) -> np.ndarray:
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
    return best_error + np.sqrt(2 * (log(n_classifiers) + np.log(2 / delta)) / n)


def vc_bound(
    n: np.ndarray, delta: np.ndarray, best_error: np.ndarray, vc_dimension: np.ndarray
) -> np.ndarray:
    r"""Theorem 1, repaired for two labels and a fixed class of finite VC dimension.

    .. math::

        R(\hat f) \le \inf_{f \in F} R(f) + \sqrt{\tfrac{32}{n} \ln \tfrac{4 (2n + 1)^d}{\delta}}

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
    log_patterns = vc_dimension * np.log(2 * n + 1)
    return best_error + np.sqrt(32 * (log_patterns + np.log(4 / delta)) / n)


def held_out_bound(n: np.ndarray, delta: np.ndarray, measured_error: np.ndarray) -> np.ndarray:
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
    return measured_error + np.sqrt(np.log(1 / delta) / (2 * n))


def risk_gap_bounds(
    total_variation: np.ndarray, label_error: np.ndarray, noisy_accuracy: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    r"""Lemma 1, repaired. It holds for every classifier, with certainty.

    .. math::

        R(f) - \tilde R(f) &\le \bar\eta \\
        R(f) - \tilde R(f) &\ge \max(-\bar\eta,\ \bar e - 2 (1 - \tilde A))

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
    lower = np.maximum(-total_variation, label_error - 2 * (1 - noisy_accuracy))
    if (lower > total_variation + ROUNDING).any():
        warnings.warn(
            "The lower bound exceeds the upper, so no problem has these values: `label_error` "
            "cannot exceed `total_variation` + 2 * (1 - `noisy_accuracy`).",
            stacklevel=3,
        )
    return lower, total_variation


def student_bound(
    total_variation: np.ndarray,
    n: np.ndarray,
    n_labeled: np.ndarray,
    delta: np.ndarray,
    best_noisy_error: np.ndarray,
    n_classifiers: np.ndarray,
) -> np.ndarray:
    r"""Lemma 3 and Theorem 2, repaired for a student from a fixed finite class.

    .. math::

        R(\hat f_S) &\le \bar\eta + \min_{f \in F} \tilde R(f) \\
        &+ \frac{\sqrt{N_L} + \sqrt{N_U}}{N} \sqrt{2 \ln(4|F|/\delta)}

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
    shrinkage = (np.sqrt(n_labeled) + np.sqrt(n - n_labeled)) / n
    sampling = shrinkage * np.sqrt(2 * (log(n_classifiers) + np.log(4 / delta)))
    return total_variation + best_noisy_error + sampling
