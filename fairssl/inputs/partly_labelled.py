"""The arguments of SSL on a user's own rows: inputs, labels with gaps, groups and an estimator."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairssl.errors import InputError, described, shown
from fairssl.inputs.cells import NO_LABEL, as_class, tidy
from fairssl.inputs.columns import (
    encode_together,
    factorize,
    join_names,
    marks_of_no_label,
    matching,
)
from fairssl.inputs.tidying import spellings_of


def read_inputs(X: Any, name: str) -> Any:
    """Leave the inputs as they are, if rows can be taken from them."""
    if sparse.issparse(X):
        return X.tocsr()
    if not isinstance(X, list | tuple) and not getattr(X, "shape", ()):
        raise InputError(
            f"`{name}` must be an array, a DataFrame or a list of texts, not {described(X)}."
        )
    return X


def read_labels(frame: pd.DataFrame, sure: list) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that have a label, and return the labels in the type that they have alone."""
    (name,) = frame
    codes, values = factorize(frame, name)
    values = pd.Index(values.tolist(), dtype=object)
    blank = matching(NO_LABEL, values) if len(values) else np.zeros(0, dtype=bool)
    marks = np.zeros_like(blank)
    marks[~blank] = marks_of_no_label(values[~blank].tolist()) if not blank.all() else []
    # Where gaps mark most rows, -1 among numbers is a class. Beside a few, it may be either.
    gaps = np.append(blank, True)[codes].sum()
    numbers = not any(isinstance(as_class(tidy(each)), str) for each in values[~blank])
    for at in np.flatnonzero(marks):
        value = values[at]
        if value in sure or (
            numbers and as_class(tidy(value)) == -1 and gaps > (codes == at).sum()
        ):
            marks[at] = False
        elif as_class(tidy(value)) != -1 or (numbers and gaps):
            raise InputError(
                f"`{name}` has {shown(value)}, which may be a class or may mark a row with no "
                "label. If it is a mark, replace it by None. If it is a class, rename it."
            )
    is_class = ~(blank | marks)
    classes = pd.Series(values[is_class].tolist(), dtype=object).convert_dtypes()  # 1.0 becomes 1
    if classes.dtype.kind == "f":
        odd = next(each for each in classes if not float(each).is_integer())
        raise InputError(
            f"`{name}` has numbers such as {shown(odd)}. This is "
            "for classes, and not for regression on a continuous target."
        )
    for first, *others in spellings_of(
        classes.tolist(), lambda each: as_class(tidy(each))
    ).values():
        if others:
            raise InputError(
                f"`{name}` has both {first!r} and {others[0]!r}. Spell each class one way."
            )
    if classes.empty:
        raise InputError(f"No row of `{name}` has a label.")
    if len({isinstance(each, str) for each in classes}) > 1:
        raise InputError(f"The classes in `{name}` mix numbers and words. Use one or the other.")
    known = np.append(is_class, False)[codes]
    position = np.append(np.cumsum(is_class) - 1, 0)[codes]
    return known, np.array(classes.tolist())[np.where(known, position, 0)]


def name_groups(frame: pd.DataFrame, needed: np.ndarray) -> tuple[np.ndarray, list[tuple]]:
    """Name each row's group, and list the groups' parts. One not `needed` may get None."""
    named = needed | (frame.notna() & (frame != "")).all(axis=1).to_numpy()
    codes, parts = encode_together(frame[named].convert_dtypes(), list(frame), "groups")
    names = np.full(len(frame), None, dtype=object)
    names[named] = join_names(parts).to_numpy(object)[codes]
    return names, parts


def check_estimator(estimator: Any, name: str) -> None:
    """Refuse what cannot be copied and trained."""
    from sklearn.base import clone  # slow to import

    if isinstance(estimator, type) or not all(
        hasattr(estimator, n) for n in ("get_params", "predict")
    ):
        raise InputError(
            f"`{name}` must be a scikit-learn classifier or pipeline, such as "
            f"{'LabelSpreading' if name == 'method' else 'LogisticRegression'}(), not "
            f"{described(estimator)}."
        )
    if clone(estimator) is estimator:
        raise InputError(f"`{name}` is frozen, and must be trained. Give it unfrozen.")
