"""The errors that fairssl raises, and help with wording them."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from inspect import signature
from typing import Any

DIRECTIONS = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")  # of writing


class InputError(ValueError):
    """A name, number, file or device cannot be used. The message says why."""


class TrainingError(RuntimeError):
    """A model failed for another reason than its input, such as a lack of memory."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Describe a name that is not among the known ones, and suggest the nearest."""
    choices = [str(choice) for choice in known]
    spelling = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), spelling, n=1)
    suggestion = f" Did you mean {spelling[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(map(shortened, choices[:30])) + (", ..." if len(choices) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}.{suggestion} Choose from: {listed}.")


def check_names(kind: str, names: Iterable[object], known: Collection[Any]) -> None:
    """Refuse the first of some names that is not among the known ones."""
    for name in names:
        if name not in known:
            raise unknown_name(kind, name, known)


def check_arguments(function: Any, what: str, *names: str) -> None:
    """Refuse anything but a function that can be called with these arguments."""
    try:
        signature(function).bind(*names)
    except (TypeError, ValueError):
        raise InputError(
            f"{what} must be a function of ({', '.join(names)}), not {shown(function)}."
        ) from None


def shown(value: object) -> str:
    """Quote a user's value in a message."""
    return repr(shortened(value)) if isinstance(value, str) else shortened(value)


def shortened(value: object, length: int = 60) -> str:
    """Write a user's value on one short line."""
    text = printable(value)
    half = (length - 3) // 2  # names that begin alike often end differently
    return text if len(text) <= length else f"{text[:half]}...{text[-half:]}"


def printable(value: object) -> str:
    """Keep a user's text from moving the cursor, starting a line or reversing what follows it."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", DIRECTIONS.sub("", str(value)))


def described(value: Any) -> str:
    """Say what a reader's function gave back."""
    if type(value).__name__ == "Tensor":
        return f"a tensor of shape {tuple(value.shape)}"
    return "None" if value is None else f"a value of type {type(value).__name__}"
