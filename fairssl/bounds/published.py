"""The results of Zhu, Luo and Liu (2022), as they state them."""

import numpy as np
from numpy.typing import ArrayLike

from fairssl.bounds.inputs import as_floats, checked, plain, require_more
from fairssl.errors import InputError

Numbers = float | np.ndarray


def epsilon(n: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """The paper's sampling term."""
    return np.sqrt(2 * np.log(4 / delta) / n)


def hoeffding_margin(n: ArrayLike, delta: ArrayLike) -> Numbers:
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
    n, delta = checked(n=n, delta=delta)
    return plain(np.sqrt(np.log(2 / delta) / (2 * n)))


def supervised_bound(n: ArrayLike, delta: ArrayLike, bayes_error: ArrayLike) -> Numbers:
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
    n, delta, bayes_error = checked(n=n, delta=delta, bayes_error=bayes_error)
    return plain(bayes_error + epsilon(n, delta))


def published_risk_gap_bounds(
    total_variation: ArrayLike, label_error: ArrayLike, noisy_accuracy: ArrayLike
) -> tuple[Numbers, Numbers]:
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
    total_variation, label_error, noisy_accuracy = checked(
        total_variation=total_variation, label_error=label_error, noisy_accuracy=noisy_accuracy
    )
    return plain((2 * noisy_accuracy - 1) * label_error), plain(total_variation)


def label_noise(labels: ArrayLike, noisy_labels: ArrayLike) -> tuple[Numbers, Numbers]:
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
    labels = as_floats(labels, "labels", kinds="biuf")  # one-hot rows are often True and False
    noisy_labels = as_floats(noisy_labels, "noisy_labels", kinds="biuf")
    if labels.ndim != noisy_labels.ndim:  # the class numbers [0, 1] would pass for one row
        raise InputError(
            f"`labels` has the shape {labels.shape} and `noisy_labels` {noisy_labels.shape}. Both "
            "need a row for each input. Turn class numbers into rows with np.eye(classes)[numbers]."
        )
    labels, noisy_labels = checked(labels=labels, noisy_labels=noisy_labels)
    total_variation = np.abs(noisy_labels - labels).sum(axis=-1) / 2
    label_error = 1 - (noisy_labels * labels).sum(axis=-1)
    return plain(total_variation.clip(0, 1)), plain(label_error.clip(0, 1))  # against rounding


def noisy_risk_bound(n: ArrayLike, delta: ArrayLike, noisy_bayes_error: ArrayLike) -> Numbers:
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
    n, delta, noisy_bayes_error = checked(n=n, delta=delta, noisy_bayes_error=noisy_bayes_error)
    return plain(noisy_bayes_error + epsilon(n, delta))


def semi_supervised_bound(
    total_variation: ArrayLike, n: ArrayLike, delta: ArrayLike, noisy_bayes_error: ArrayLike
) -> Numbers:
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
    total_variation, n, delta, noisy_bayes_error = checked(
        total_variation=total_variation, n=n, delta=delta, noisy_bayes_error=noisy_bayes_error
    )
    return plain(total_variation + noisy_bayes_error + epsilon(n, delta))


def benefit_ratio_proxy(
    total_variation: ArrayLike, n: ArrayLike, n_labeled: ArrayLike, delta: ArrayLike
) -> Numbers:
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
    total_variation, n, n_labeled, delta = checked(
        total_variation=total_variation, n=n, n_labeled=n_labeled, delta=delta
    )
    require_more(n > n_labeled, n, n_labeled, "above")
    return plain(1 - total_variation / (epsilon(n_labeled, delta) - epsilon(n, delta)))
