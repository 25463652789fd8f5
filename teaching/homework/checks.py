"""The comparisons in Otter's test files. Each file has a copy, so it needs only NumPy."""

from typing import Any

import numpy as np

CODE_TOLERANCE = 1e-4
NUMBER_TOLERANCE = 1e-3  # so that three decimals are enough
MOST_SHOWN = 200  # characters of an array


def agree(found: Any, expected: Any, tolerance: float) -> bool:
    """Whether two results have one shape, and the same values up to rounding."""
    same_shape = np.shape(found) == np.shape(expected)
    return same_shape and np.allclose(found, expected, rtol=0, atol=tolerance, equal_nan=True)


def leeway(case: dict) -> float:
    """How far a number may be from the answer."""
    return NUMBER_TOLERANCE * max(1, abs(case["expected"]))


def rounded(found: Any, case: dict) -> str:
    """Advice for a result that is nearly right."""
    return "That is close. Did you round?" if agree(found, case["expected"], 0.0051) else ""


def cause_of(results: list, cases: list[dict], tolerance: float) -> str:
    """Name a known mistake, if it alone gives all of these results."""
    pairs = list(zip(results, cases, strict=True))
    causes = [
        cause
        for cause in cases[0]["mistakes"]
        if all(agree(found, case["mistakes"][cause], tolerance) for found, case in pairs)
    ]
    return causes[0] if len(causes) == 1 else ""


def brief(values: Any) -> str:
    """Write a number or an array for a message."""
    text = str(np.round(values, 4).tolist())
    return text if len(text) <= MOST_SHOWN else text[:MOST_SHOWN] + " ..."


def result_of(env: dict, name: str, arguments: list) -> np.ndarray:
    """Call a student's function. Lists are passed as NumPy arrays."""
    assert callable(env.get(name)), f"There is no function {name}. Run the cell that defines it."
    try:
        result = env[name](*(np.array(x) if isinstance(x, list) else x for x in arguments))
        if result is not None and result is not ...:
            return np.asarray(result, dtype=float)
    except (Exception, SystemExit) as error:  # an exit would end the other tests too
        given = ", ".join(map(brief, arguments))
        raise AssertionError(f"{name} raised {error!r}, for {given}.") from None
    raise AssertionError(f"{name} returns nothing. Replace the ... with your code.")


def check_function(env: dict, name: str, cases: list[dict]) -> None:
    """Compare a student's function with the solution, and report the first difference."""
    results = [result_of(env, name, case["arguments"]) for case in cases]
    for found, case in zip(results, cases, strict=True):
        if not agree(found, case["expected"], CODE_TOLERANCE):
            advice = (
                cause_of(results, cases, CODE_TOLERANCE) or rounded(found, case) or case["hint"]
            )
            given, right = ", ".join(map(brief, case["arguments"])), brief(case["expected"])
            difference = f"{name} returns {brief(found)}, not {right}, for {given}."
            raise AssertionError(f"{advice} {difference}".strip())


def number_in(env: dict, name: str) -> float:
    """Read an answer, which may be a NumPy or pandas value with one entry."""
    assert env.get(name, ...) is not ..., f"{name} has no value. Did its cell run to the end?"
    try:
        return np.asarray(env[name], dtype=float).item()
    except (TypeError, ValueError):
        raise AssertionError(f"{name} must be one number.") from None


def check_form(env: dict, name: str, span: list[float]) -> None:
    """All that students can check of a number, without being told it."""
    found, (low, high) = number_in(env, name), span
    assert low <= found <= high, f"{name} must be from {low} to {high}, and is {brief(found)}."


def check_number(env: dict, name: str, case: dict) -> None:
    """Compare a student's number with the answer."""
    found = number_in(env, name)
    advice = cause_of([found], [case], leeway(case)) or rounded(found, case)
    difference = f"{name} is {brief(found)}, not {brief(case['expected'])}."
    assert agree(found, case["expected"], leeway(case)), f"{advice} {difference}".strip()
