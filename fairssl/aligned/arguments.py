"""The door of `AlignedSelfTraining`: from its arguments to clean arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fairssl.benefit import EVERYBODY
from fairssl.errors import InputError, check_names, described, shown
from fairssl.inputs.arguments import as_column, as_count, as_frame, as_number, check_order
from fairssl.inputs.columns import encode_together, join_names, refuse_measurements
from fairssl.inputs.partly_labelled import check_estimator, read_inputs, read_labels


def check_parameters(model: Any) -> None:
    """Refuse an estimator or a setting that could not be used."""
    if (estimator := model.estimator) is not None:
        check_estimator(estimator, "estimator")
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"Self-training needs predict_proba, and this {type(estimator).__name__} has none. "
                "If it is a classifier, wrap it in scikit-learn's CalibratedClassifierCV."
            )
    if not isinstance(model.align, bool | np.bool_):
        raise InputError(
            f"`align` is True or False, not {shown(model.align)}. To align within groups, give "
            "them to `fit`."
        )
    as_count(model.rounds, "rounds", 1, 1000)
    if not as_number(model.sharpness, "sharpness", most=100):
        raise InputError("`sharpness` must be above 0, which would make all the guesses alike.")
    as_number(model.threshold, "threshold", most=1)


def read_arguments(model: Any, X: Any, y: Any, groups: Any) -> tuple[Any, ...]:
    """Return `X`, a mask of the labelled rows, their labels, and the groups' numbers and names."""
    check_parameters(model)
    if y is None:
        raise InputError("Self-training requires y to be passed, but the target y is None.")
    check_order(X=X, y=y, groups=groups)
    X = inputs_of(model, X, reset=True)
    count = X.shape[0] if hasattr(X, "shape") else len(X)
    y = column_or_1d(y, warn=True) if isinstance(y, np.ndarray) and y.shape[1:] == (1,) else y
    known, labels = read_labels(as_column(y, "y", count), [])
    if len(np.unique(labels[known])) < 2:
        raise InputError("The labels have only one class, and a classifier needs two.")

    codes, names = np.zeros(count, dtype=int), np.array([EVERYBODY], dtype=object)
    if groups is not None and model.align:
        frame = as_frame(groups, "groups", count).convert_dtypes()
        codes, parts = encode_together(frame, list(frame), "groups")
        refuse_measurements(["groups"], parts, np.bincount(codes))
        names = join_names(parts).to_numpy(object)
    return X, known, labels[known], codes, names


def read_prior(prior: Any, classes: list) -> np.ndarray | None:
    """Take a size for each class, under the class or its name as text, and return the shares."""
    if prior is None:
        return None
    if not isinstance(prior, Mapping) and not hasattr(prior, "to_dict"):
        raise InputError(f"`prior` is a dictionary from class to size, not {described(prior)}.")
    names = list(map(str, classes))
    name_of = dict(zip(classes, names, strict=True))  # so that 1.0 is the class 1
    sizes = {name_of.get(key, str(key)): size for key, size in prior.items()}
    if missing := [name for name in names if name not in sizes]:
        check_names("class", sizes, names)
        raise InputError(f"The prior must name every class, but {missing[0]!r} has no share.")
    # A class that has no label cannot be predicted, so its share goes to the others.
    shares = np.array([as_number(sizes[name], "prior") for name in names])
    if not shares.all():
        raise InputError(f"The prior gives {names[shares.argmin()]!r} no share, but it has labels.")
    return shares / shares.sum()


def inputs_of(model: Any, X: Any, reset: bool) -> Any:
    """Finite numbers for the default student. Any other gets `X` as it is, and checks it itself."""
    if model.estimator is None:
        numbers = [np.float64, np.float32]
        return validate_data(model, X, reset=reset, accept_sparse="csr", dtype=numbers)
    X = np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "shape") else X
    if reset:
        validate_data(model, X := read_inputs(X, "X"), skip_check_array=True)
    return X


def fitted_inputs(model: Any, X: Any) -> Any:
    """The same, for a prediction."""
    check_is_fitted(model, "estimator_")
    return inputs_of(model, X, reset=False)


def tags_of(tags: Any, estimator: Any) -> Any:
    """Tell scikit-learn which inputs are taken: those that the student takes."""
    if estimator is None:
        tags.input_tags.sparse = True
    elif hasattr(estimator, "__sklearn_tags__"):
        tags.input_tags = get_tags(estimator).input_tags
    return tags
