"""FACT's input: two classes, their groups, scores or counts, and the numbers of a problem."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairssl.codes import count_distinct, rows_of_each
from fairssl.errors import InputError, printable, shown, unknown_name
from fairssl.inputs.accuracies import TOTAL, TOTAL_OR_GROUP, are_called, sum_up
from fairssl.inputs.arguments import (
    as_column,
    as_frame,
    as_number,
    as_numbers,
    positive_class,
    read_weights,
)
from fairssl.inputs.columns import (
    ID_ADVICE,
    MOST_LONE,
    PROBABILITIES,
    cell,
    encode,
    encode_together,
    marks_of_no_label,
    refuse_measurements,
)
from fairssl.inputs.quantities import read_amounts, read_survey_weights
from fairssl.inputs.roles import Columns, IfPresent, as_list, metric_named

MOST_GROUPS = 1_000
MOST_RUNS, MOST_GROUP_RUNS = 100, 2_000  # in an audit: seeds times experiments, and times groups
COMPARED = ["baseline", "semi"]
ONE_CLASS = (
    "FACT needs the score of one fixed class, not the confidence in whichever class was "
    "predicted. Give that, or leave the scores out."
)


def read_groups(values: Any, count: int, known: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Number the groups. Of several columns, each combination is a group, named by a tuple.

    If they are `known` to be groups, it is no matter how few people each has here.
    """
    frame = as_frame(values, "sensitive_features", count)
    codes, parts = encode_together(frame, list(frame.columns), "groups")
    if not known:
        refuse_measurements(list(frame.columns), parts, np.bincount(codes))
    groups = as_groups([part if len(part) > 1 else part[0] for part in parts])
    if not known and len(groups) > max(MOST_LONE, count / 2):
        raise InputError(f"There are {len(groups):,} groups for {count:,} examples. {ID_ADVICE}")
    return codes, groups


def as_groups(names: Sequence) -> pd.Index:
    """Make the index of a tensor."""
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"There are {len(names):,} groups, and FACT's limit is {MOST_GROUPS:,}. {ID_ADVICE}"
        )
    return pd.Index(list(names), name="group", tupleize_cols=False)


def read_classes(
    columns: dict[str, Any], pos_label: Any, either_way: bool = False
) -> tuple[list[np.ndarray], Any]:
    """Mark the positives in true labels and, if given, predictions. Return the positive class.

    If the result is the same `either_way`, the classes need not say which is positive.
    """
    encoded: list[tuple[np.ndarray, list]] = []
    classes: list = []
    for name, values in columns.items():
        frame = as_column(values, name, len(encoded[0][0]) if encoded else None)
        codes, distinct = encode(frame, name, sort=True)
        encoded.append((codes, distinct.tolist()))
        classes = list(dict.fromkeys([*classes, *distinct.tolist()]))  # 1 == 1.0 == True
        if len(classes) > 2:
            continuous = distinct.dtype.kind == "f" and (distinct % 1 != 0).any()
            advice = PROBABILITIES if len(encoded) > 1 and distinct.dtype.kind == "f" else ""
            raise InputError(
                f"FACT is for two classes, but with `{name}` there are {len(classes):,}, such as "
                f"{', '.join(map(shown, classes[:3]))}. Only binary classification is supported. "
                f"{advice or 'These values are continuous.' * bool(continuous)}".strip()
            )
    if pos_label is None and (marks := marks_of_no_label(classes)).any():
        raise InputError(f"{shown(classes[marks.argmax()])} marks no label. Leave those rows out.")
    positive = choose_positive(classes, pos_label, either_way)
    return [np.array([each == positive for each in own])[codes] for codes, own in encoded], positive


def choose_positive(classes: list, pos_label: Any, either_way: bool) -> Any:
    """Check the class that was named, or find it in the classes' names."""
    # If only one class occurs, the positive one may be another of the same kind.
    alike = len(classes) == 1 and isinstance(pos_label, str) == isinstance(classes[0], str)
    if pos_label is not None:
        if not pd.api.types.is_scalar(pos_label) or not (alike or pos_label in classes):
            raise unknown_name("positive label", pos_label, classes)
        return pos_label
    if (positive := positive_class(classes, None)) is not None:
        return positive
    if either_way:
        return classes[-1]
    if len(classes) == 1:
        raise InputError(f"Every label is {shown(classes[0])}. Say which class is `pos_label`.")
    raise unclear_positive(classes)


def unclear_positive(classes: list) -> InputError:
    """Ask which class is positive. Between "approved" and "denied", the alphabet is no guide."""
    return InputError(
        f"The classes {shown(classes[0])} and {shown(classes[1])} do not say which is positive, "
        "and the gaps depend on it. Name the one that counts as selected, with `pos_label`."
    )


def read_counts(given: Any, columns: list[str]) -> tuple[pd.Index, np.ndarray]:
    """Check a mapping or a table of counts."""
    layout = f"({', '.join(columns).lower()})"
    if isinstance(given, pd.DataFrame):
        table = given.set_index("group") if "group" in given else given
        if table.index.has_duplicates:
            raise InputError("A table of counts must have each group once.")
        given = dict(table.iterrows())
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"Give the counts as a dictionary from each group to its {layout}.")
    groups, rows = as_groups(list(given)), []
    for group, values in given.items():
        if hasattr(values, "items"):  # counts with names are read by name
            named = {str(name).lower(): value for name, value in values.items()}
            if not all(name.lower() in named for name in columns):
                raise InputError(f"The counts of group {shown(group)} must be named {layout}.")
            values = [named[name.lower()] for name in columns]
        rows.append(as_numbers(values, f"counts[{shown(group)}]"))
        if len(rows[-1]) != len(columns):
            raise InputError(f"Group {shown(group)} has {len(rows[-1])} counts. Give {layout}.")
    if groups.hasnans:
        raise InputError("A group's name is a missing value. Name it, or leave it out.")
    counts = np.array(rows)
    sizes = np.maximum(counts.sum(axis=1), 1e-300)
    shares = counts[:, 1:] / sizes[:, None]
    total, unclear = sum_up(shares, sizes, groups, np.zeros(len(groups), dtype=int), 0.0)
    # Small counts can add up by chance, so among those only the name marks a table's margin.
    total &= are_called(TOTAL, groups) | (counts.min() >= 5)
    if unclear.any():
        raise InputError(f"The counts have {shown(groups[unclear][0])}, {TOTAL_OR_GROUP}")
    return groups[~total], counts[~total]


def read_sample_weight(
    values: Any, head_counts: bool | None, cells: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Return how much each row counts, and whether that is a number of people.

    A survey's weights can be whole numbers too. So those count people only in a table
    that has one row for each of the `cells`.
    """
    weights = read_weights(values, len(cells))
    if head_counts is None:
        head_counts = not (weights % 1).any() and np.bincount(cells).max() == 1
    return weights, bool(head_counts or (weights == 1).all())


def check_probabilities(scores: np.ndarray, actual: np.ndarray) -> None:
    """Refuse scores that it would be wrong to cut at 0.5."""
    if scores.min() < 0 or scores.max() > 1:
        raise InputError(
            f"`y_score` runs from {scores.min():g} to {scores.max():g}, so it holds no "
            "probabilities. Give the model's `threshold`, such as 0 for logits."
        )
    excess = scores.mean() - actual.mean()  # which is near zero for probabilities
    if scores.min() >= 0.5 and excess > 1.5 / len(scores) ** 0.5:
        raise InputError(
            "No `y_score` is below 0.5, so it seems to be the confidence in whichever class was "
            "predicted. Give the score of the positive class or, if it is that, the `threshold`."
        )


def is_confidence(scores: np.ndarray, selected: np.ndarray, group: np.ndarray) -> bool:
    """Whether scores lie from a half up, and in no direction put the selected on one side."""
    low, high = scores.min(), scores.max()
    if not (low >= 0.5 and high <= 1 or low >= 50 and high <= 100):
        return False
    ends = pd.Series(scores).groupby([group, selected]).agg(["min", "max"])
    sides = ends.groupby(level=0)
    return bool(((sides.size() == 2) & (sides["min"].max() < sides["max"].min())).any())


def as_bounds(tolerance: Any, ratio: Any) -> tuple[float, float]:
    """Check both kinds of bound. A tolerance of 1 holds nothing back, and nor does a ratio of 0."""
    if tolerance is None:
        tolerance = 0.0 if ratio is None else 1.0
    least = 0.0 if ratio is None else as_number(ratio, "ratio", most=1)
    return as_number(tolerance, "tolerance", most=1), least


def as_costs(costs: Any) -> np.ndarray:
    """Spell (false positive, false negative) out as the cost of each cell: TP, FN, FP and TN."""
    if costs is None:
        costs = 1, 1
    if hasattr(costs, "keys") or len(pair := as_numbers(costs, "costs")) != 2 or not any(pair):
        raise InputError(
            "`costs` is two numbers in the order (false positive, false negative), and one must "
            f"be above 0. It is not {shown(costs)}."
        )
    return np.array([0, pair[1], pair[0], 0])


def as_parameters(scores: Any, weights: Any) -> tuple[list[float] | None, list[float]]:
    """Check the `scores` and the `weights` that some definitions take."""
    pair = None if scores is None else as_pair(scores, "scores")
    if pair and pair[0] >= pair[1]:
        raise InputError(f"`scores` is (v0, v1), with v0 below v1, not {shown(scores)}.")
    if not any(weights := [0.5, 0.5] if weights is None else as_pair(weights, "weights")):
        raise InputError("`weights` cannot both be 0.")
    return pair, weights


def as_pair(values: Any, name: str) -> list[float]:
    """Check two fractions."""
    if len(pair := as_numbers(values, name, most=1)) != 2:
        raise InputError(f"`{name}` must be two numbers, not {len(pair)}.")
    return pair


@dataclass(frozen=True)
class Task:
    """An experiment with two classes, in an audit. Each array has an entry for each of its rows."""

    setting: dict[str, Any]
    positive: Any
    both_ways: bool  # if the classes do not say which is positive, each has its turn
    grouped_by: list[str]
    parts: list[tuple]  # of each group's name
    group: np.ndarray
    seed: np.ndarray
    actual: np.ndarray
    selected: dict[str, np.ndarray]  # by each of the `COMPARED` models
    scores: dict[str, np.ndarray]  # of both, or of neither
    weights: np.ndarray | None
    clusters: np.ndarray | None


def read_tasks(table: pd.DataFrame, columns: Columns, notes: list[str]) -> list[Task]:
    """Find the experiments of a tidied table to which FACT applies."""
    if columns.weight is not None:
        weights = read_survey_weights(table, columns.weight)
        table = table.assign(**{columns.weight: weights})[weights > 0]
    experiment, settings = encode_together(table, columns.experiments, "experiments")
    parts, label = rows_of_each(experiment), columns.label
    classes = [table[label].iloc[rows].nunique() if label in table else 0 for rows in parts]
    binary = {
        key: table.iloc[r] for key, r, n in zip(settings, parts, classes, strict=True) if n == 2
    }
    if not binary:
        unused = columns.pos_label is not None and not metric_named(columns.metric).of_one_class
        if unused or not all(isinstance(each, IfPresent) for each in columns.for_fact):
            has = f"{classes[0]:,}" if classes[0] else "no column of labels"
            raise InputError(f"FACT's options need two classes, and the table has {has}.")
        return []

    # FACT compares the classes inside a group, so its groups must not be split by label.
    grouped_by = [name for name in columns.groups if name != label]
    if (identity := columns.identity) in table:
        suits = columns.groups == ["group"] and table[identity].notna().all()
        grouped_by = [str(identity)] if suits or not isinstance(identity, IfPresent) else grouped_by
    groups = len(encode_together(table, grouped_by, "groups")[1])
    runs = sum(
        1 if columns.seed is None else own[columns.seed].nunique() for own in binary.values()
    )
    if groups > MOST_GROUPS or runs > MOST_RUNS or runs * groups > MOST_GROUP_RUNS:
        notes.append(
            f"FACT was left out: an audit applies it to at most {MOST_GROUPS:,} groups, "
            f"{MOST_RUNS} runs, and {MOST_GROUP_RUNS:,} groups times runs. This table has "
            f"{groups:,} groups in {runs:,} run(s)."
        )
        return []
    named = ((dict(zip(columns.experiments, key, strict=True)), own) for key, own in binary.items())
    return [task for each in named for task in tasks_of(*each, columns, grouped_by, notes)]


def tasks_of(
    setting: dict, table: pd.DataFrame, columns: Columns, grouped_by: list[str], notes: list[str]
) -> Iterator[Task]:
    """Read one experiment with two classes: once, or with each class as the positive one."""
    labels, classes = encode(table, columns.label, sort=True)
    positive = positive_class(classes.tolist(), columns.pos_label)
    group, parts = encode_together(table, grouped_by, "groups")
    if len(parts) < 2 or count_distinct(group, labels) == len(parts):
        which = "".join(f" for {name} {printable(value)}" for name, value in setting.items())
        notes.append(
            f"FACT was left out{which}: it needs two or more groups, and both classes within a "
            "group. If another column holds such groups, name it with identity= (--identity)."
        )
        return
    scores = read_scores(table, columns, notes)
    answers = {model: table[getattr(columns, model)] for model in COMPARED}
    if not all(each.isin(classes).all() for each in answers.values()):
        # To call an abstention wrong would let the solver read the label.
        notes.append("In FACT, a prediction that is never a true label counts as not selected.")
    seed = encode_together(table, as_list(columns.seed), "seeds")[0]
    weights = None if columns.weight is None else table[columns.weight].to_numpy()
    clusters = encode(table, columns.cluster)[0] if columns.cluster else None

    for one in classes.tolist()[::-1] if positive is None else [positive]:
        selected = {model: (each == one).to_numpy() for model, each in answers.items()}
        for model, rows in product(scores, rows_of_each(seed)):
            if is_confidence(scores[model][rows], selected[model][rows], group[rows]):
                column = getattr(columns, f"{model}_score")
                raise InputError(f"No score in column {column!r} is below a half. {ONE_CLASS}")
        who = grouped_by, parts, group, seed, (table[columns.label] == one).to_numpy()
        yield Task(setting, one, positive is None, *who, selected, scores, weights, clusters)


def read_scores(table: pd.DataFrame, columns: Columns, notes: list[str]) -> dict[str, np.ndarray]:
    """Read both models' scores, or neither's: scores give a better frontier than labels do."""
    named = {model: getattr(columns, f"{model}_score") for model in COMPARED}
    present = [name for name in named.values() if name in table and not is_unused(table, name)]
    if len(present) == 1:
        notes.append(
            f"Column {present[0]!r} was not used, since the other model has no scores. Name "
            "both, with baseline_score= and semi_score= (--baseline-score and --semi-score)."
        )
    scores = {model: read_amounts(table, named[model]) for model in COMPARED if len(present) == 2}
    for model, numbers in scores.items():
        if not (finite := np.isfinite(numbers)).all():
            raise InputError(
                f"{cell(table, named[model], ~finite)}, where a score belongs. Fill it in, or "
                "leave FACT out with fact=False (--no-fact)."
            )
    return scores


def is_unused(table: pd.DataFrame, column: str | None) -> bool:
    """Whether a column that nobody asked for is empty, as for an experiment with no scores."""
    cells = table[column].dropna()
    return isinstance(column, IfPresent) and (cells.empty or bool((cells == "").all()))
