"""Checking the bounds' arguments, each of which is a number or an array."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np

from fairssl.errors import InputError, shown
from fairssl.inputs.arguments import check_order

ROUNDING = 1e-6  # how far a sum of single-precision probabilities can stray


def as_floats(values: Any, name: str, kinds: str = "iuf") -> np.ndarray:
    """Read numbers of NumPy's `kinds`. It alone would also take True, None and "0.1"."""
    if np.ma.is_masked(values):
        raise InputError(f"`{name}` has masked entries, and needs a number in each.")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"`{name}` must be a number or an array of numbers: {error}") from None
    if array.dtype.kind not in kinds:
        for value in np.asarray(values, dtype=object).flat:
            if isinstance(value, bool) or not isinstance(value, Real):
                raise InputError(f"`{name}` must be a number or numbers, but has {shown(value)}.")
    try:
        return array.astype(float)
    except OverflowError:
        raise InputError(f"`{name}` has a number that is too large for a float.") from None


def require(allowed: np.ndarray, values: np.ndarray, name: str, wanted: str) -> None:
    """Name the first of `values` that is not allowed."""
    if not allowed.all():
        position = np.argwhere(~allowed)[0].tolist()
        where = f" at position {position}" if position else ""
        raise InputError(f"`{name}` must be {wanted}, but is {values[*position]:.10g}{where}.")


def probability(values: Any, name: str) -> np.ndarray:
    """Check a risk, an accuracy or a distance."""
    array = as_floats(values, name)
    inside = (array >= -ROUNDING) & (array <= 1 + ROUNDING)
    require(inside, array, name, "a fraction from 0 to 1")
    return array.clip(0, 1)


def failure_chance(values: Any, name: str) -> np.ndarray:
    """Check a delta."""
    array = as_floats(values, name)
    require((array > 0) & (array < 1), array, name, "above 0 and below 1")
    return array


def at_least(least: int, values: Any, name: str) -> np.ndarray:
    """Check a size. It need not be whole, since an effective sample size seldom is."""
    array = as_floats(values, name)
    require((array >= least) & np.isfinite(array), array, name, f"finite and at least {least}")
    return array


def size(values: Any, name: str) -> np.ndarray:
    """Check the size of a sample."""
    return at_least(1, values, name)


def size_or_zero(values: Any, name: str) -> np.ndarray:
    """Check a size that may be zero."""
    return at_least(0, values, name)


def distribution(values: Any, name: str) -> np.ndarray:
    """Check the probabilities of the classes, which lie along the last axis."""
    array = probability(as_floats(values, name, "biuf"), name)  # one-hot rows are often booleans
    if array.ndim == 0 or array.shape[-1] < 2:
        raise InputError(f"`{name}` needs a probability for each of two or more classes.")
    totals = array.sum(axis=-1)
    wanted = "1 (after rounding, divide each row by its sum)"
    require(abs(totals - 1) <= 10 * ROUNDING, totals, f"{name}.sum(axis=-1)", wanted)
    return array


# An argument's name means the same in every bound, and so decides its check.
CHECKS: dict[str, Callable[[Any, str], np.ndarray]] = {
    "bayes_error": probability,
    "best_error": probability,
    "best_noisy_error": probability,
    "delta": failure_chance,
    "label_error": probability,
    "labels": distribution,
    "measured_error": probability,
    "n": size,
    "n_classifiers": size,
    "n_labeled": size,
    "noisy_accuracy": probability,
    "noisy_bayes_error": probability,
    "noisy_labels": distribution,
    "total_variation": probability,
    "vc_dimension": size_or_zero,
}


def checked(bound: Callable, labelled: str = "") -> Callable[..., Any]:
    """Give a formula on arrays a door. `labelled` says how `n` must stand to `n_labeled`."""

    @wraps(bound, assigned=["__name__", "__qualname__", "__doc__"])
    def call(*by_position: Any, **by_name: Any) -> Any:
        given = signature(bound).bind(*by_position, **by_name).arguments
        check_order(**given)
        if "labels" in given:
            check_axes(*(as_floats(each, name, "biuf") for name, each in given.items()))
        # A whole number of classifiers may be too large for an array.
        count = given.get("n_classifiers")
        whole = (
            {"n_classifiers": given.pop("n_classifiers")}
            if type(count) is int and count > 0
            else {}
        )
        arrays = broadcast({name: CHECKS[name](each, name) for name, each in given.items()})
        if labelled:
            check_sizes(arrays["n"], arrays["n_labeled"], labelled)
        result = bound(**arrays, **whole)
        return tuple(map(plain, result)) if isinstance(result, tuple) else plain(result)

    call.__module__ = "fairssl.bounds"  # where pickle will look for it
    return call


def broadcast(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Give some arguments one shape."""
    try:
        return dict(zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True))
    except ValueError:
        shapes = (f"`{name}` has {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(f"The shapes do not broadcast: {', '.join(shapes)}.") from None


def check_axes(labels: np.ndarray, noisy_labels: np.ndarray) -> None:
    """The class numbers [0, 1] would pass for one row of probabilities."""
    if labels.ndim != noisy_labels.ndim:
        raise InputError(
            f"`labels` has the shape {labels.shape} and `noisy_labels` {noisy_labels.shape}. Both "
            "need a row for each input. Turn class numbers into rows with np.eye(classes)[numbers]."
        )


def check_sizes(n: np.ndarray, n_labeled: np.ndarray, relation: str) -> None:
    """Name the first pair of sizes that is the wrong way round."""
    if (wrong := n <= n_labeled if relation == "above" else n < n_labeled).any():
        raise InputError(
            f"`n` ({n[wrong][0]:.10g}) must be {relation} `n_labeled` "
            f"({n_labeled[wrong][0]:.10g}), since it counts labelled and unlabelled examples."
        )


def plain(result: np.ndarray) -> Any:
    """Return a float for a single number, and otherwise an array of the caller's own."""
    result = result + 0.0  # a copy, in which -0 has become 0
    return float(result) if np.ndim(result) == 0 else result
