"""Which columns a search looks at, what they hold, and how their rows pair with the table's."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from fairssl.benefit import MODELS
from fairssl.codes import count_distinct
from fairssl.errors import InputError, shown
from fairssl.inputs.arguments import check_order
from fairssl.inputs.cells import as_name
from fairssl.inputs.columns import check_columns, factorize, first_row
from fairssl.inputs.copies import cell_hashes
from fairssl.inputs.quantities import as_quantity
from fairssl.inputs.roles import FOLD, Columns, may_be_ids, words_of
from fairssl.inputs.tables import Reading
from fairssl.inputs.tidying import Cells, tidy_names

MOST_FEATURES = 100
COMMON = 10  # rows; a column with no value so common has nothing that a slice could share
# In a trial's `attrs`: its examples are positions among so many rows, which stood in this order.
TRIAL_ROWS, TRIAL_ORDER = "fairssl rows", "fairssl order"
INDEX = "its index"
OUTPUTS = "score|proba?|probability|confidence|logit|error|loss|pred|prediction|correct"
MAY_BE_OUTPUT = re.compile(r"pred|correct|error|wrong|right|hit|match|answer|output|\bok")
MAY_BE_NUMBERING = re.compile("unnamed.*|index|row")


def read_features(reading: Reading, given: Any, notes: list[str]) -> pd.DataFrame:
    """Read the features that were `given` apart, or named, or else all that describe examples."""
    table, columns = reading.table, reading.columns
    if given is not None:
        features = beside(table, given, columns)
    elif columns.find_harmed is not True:
        if answers := [name for name in columns.features if name in columns.models]:
            raise InputError(f"{shown(answers[0])} holds a model's answers, and is no feature.")
        features = table[columns.features]
    else:
        # The groups are searched too, since a slice can lie inside one.
        taken = {*columns.named, FOLD} - ({*columns.groups} - {columns.label})
        features = table[[name for name in table if name not in taken]]
    if features.shape[1] > MOST_FEATURES:
        raise InputError(
            f"A search takes up to {MOST_FEATURES} features, and there are {features.shape[1]:,}. "
            "Name some (on the command line, with --feature)."
        )
    check_columns(list(features), list(features))

    kept, chosen = {}, given is not None or columns.find_harmed is not True
    for name, column in features.items():
        quantity = None if getattr(column.dtype, "ordered", False) else as_quantity(column)
        column, odd = quantity or (column, None)
        if not chosen and is_numbering(name, column, reading):
            continue
        if (fault := fault_of(column)) and columns.features:
            raise InputError(f"Column {name!r} cannot be searched: {fault}")
        if fault := fault or (None if chosen else output_of(name, column, reading)):
            notes.append(f"Column {name!r} was not searched: {fault}")
            continue
        if odd is not None and odd.any():
            notes.append(
                f"Column {name!r} has no number or date in {first_row(features, odd)}, which the "
                "search took for a gap."
            )
        if not (quantity or columns.exact or getattr(column.dtype, "ordered", False)):
            column = pd.Series(tidy_names(Cells.of(features, name), as_name))
        kept[name] = column.array
    if not kept:
        raise InputError("There is no column to search. Add some features, such as age or region.")
    return pd.DataFrame(kept)


def fault_of(column: pd.Series) -> str | None:
    """Why a column of names can show no slice."""
    if column.dtype.kind != "O" or getattr(column.dtype, "ordered", False):
        return None
    if not all(
        map(pd.api.types.is_hashable, column if column.dtype == object else column.dropna()[:1])
    ):
        return "it holds lists."
    sizes = column.value_counts().drop("", errors="ignore")
    if len(sizes) > 100 and sizes.max() < max(COMMON, len(column) / 10_000):
        return (
            f"it has {len(sizes):,} different values, each of them rare. If they are numbers or "
            "dates, write them like 1234.5 or 2024-12-31."
        )
    return None


def is_numbering(name: Any, column: pd.Series, reading: Reading) -> bool:
    """Whether a column is named like an ID, and indeed gives the rows of each run their own."""
    if not (may_be_ids(name) or MAY_BE_NUMBERING.fullmatch(words_of(name))):
        return False
    runs = sum(each.data.seed.max() + 1 for each in reading.experiments)
    return column.astype(str).nunique() >= len(column) / runs


def output_of(name: Any, column: pd.Series, reading: Reading) -> str | None:
    """Why a column is a model's output. A rule on that would describe errors, and no examples."""
    columns, words = reading.columns, words_of(name)
    advice = "To search it, name it as a feature."
    models = "|".join(re.escape(words_of(each)) for each in [*columns.models, *MODELS])
    named = re.fullmatch(f"{models}|({models})_({OUTPUTS})|({OUTPUTS})_({models})", words)
    if named or name in (columns.baseline_score, columns.semi_score):
        return f"it is named after a model. {advice}"
    step = slice(None, None, 1 + len(column) // 20_000)  # a sample shows it
    column, sample = column.iloc[step], reading.table.iloc[step]
    for bit, model in enumerate(columns.models):
        answers = factorize(sample, model)[0] + 1
        # A model can be a rule on a real feature. But then that is no probability, and the other
        # model has no such column too.
        if is_score(column, answers) and (
            column.dropna().between(0, 1).all() or others_have_scores(sample, name, model, columns)
        ):
            return f"it seems to be a model's score. {advice}"
        if MAY_BE_OUTPUT.search(words):
            own, right = pd.factorize(column)[0] + 1, reading.right[step] >> bit & 1
            for other in (answers, right):
                if count_distinct(own, other) == count_distinct(own) == count_distinct(other) > 1:
                    return f"it repeats what a model said, or whether that was right. {advice}"
    return None


def others_have_scores(sample: pd.DataFrame, name: Any, model: str, columns: Columns) -> bool:
    """Whether another column is to another model as this one is to its own."""
    answers = [factorize(sample, other)[0] + 1 for other in columns.models if other != model]
    spare = (as_quantity(sample[other]) for other in columns.spare(list(sample)) if other != name)
    return any(is_score(found[0], each) for found in spare if found for each in answers)


def is_score(column: pd.Series, answers: np.ndarray) -> bool:
    """Whether a threshold on a fine measurement gives a model's two answers."""
    if column.dtype.kind != "f" or count_distinct(answers) != 2 or column.nunique() <= 50:
        return False
    ends = column.groupby(answers).agg(["min", "max", "count"])
    return bool(ends["min"].max() >= ends["max"].min() and ends["count"].min() >= COMMON)


def order_of(inputs: Any, rows: int) -> dict[str, tuple[int, int]]:
    """Digest a table's index and columns: in any order of its rows, and in this one."""
    parts = {INDEX: inputs.index if hasattr(inputs, "iloc") else pd.RangeIndex(rows)}
    if getattr(inputs, "ndim", 0) == 2 and not issparse(inputs):
        start = pd.DataFrame(inputs, copy=False).iloc[:, :MOST_FEATURES]
        parts |= {f"column {name}": each for name, each in start.items()}
    keys = {name: cell_hashes(each) for name, each in parts.items()}
    positions = np.arange(rows, dtype=np.uint64)
    return {name: (int(each.sum()), int(each @ positions)) for name, each in keys.items()}


def check_trial_order(given: Any, then: dict) -> None:
    """Refuse features that were sorted since a trial. A column shows that, or else the index."""
    features, orders = pd.DataFrame(given), {tuple(each) for each in then.values()}
    now, contents = order_of(given, len(features)), {content for content, _ in orders}
    # A column of few values can share its content with another, so it goes by its name.
    fine = {f"column {name}" for name, each in features.items() if varies(each)}
    same = {name for name in now if name in then and now[name][0] == then[name][0]}
    found = (same | {name for name in fine if now.get(name, [0])[0] in contents}) - {INDEX}
    if not found & fine and hasattr(given, "iloc"):
        found |= same
    if any(now[name] not in orders for name in found):
        raise InputError(
            "The rows of `features` are in another order than in the trial, which names "
            "them by position. Give them in the order that the trial's X had."
        )


def varies(column: pd.Series) -> bool:
    """Whether a column has so many values that no other is likely to have just those."""
    return len(set(cell_hashes(column.head(1000)))) > 2 * COMMON


def beside(table: pd.DataFrame, given: Any, columns: Columns) -> pd.DataFrame:
    """Give each row of the table its features. If they can be paired in two ways, refuse."""
    indexed = hasattr(given, "iloc")
    features = pd.DataFrame(given) if indexed else pd.DataFrame(given).add_prefix("x")
    examples = None if columns.example is None else table[columns.example].to_numpy()
    if examples is not None and table.attrs.get(TRIAL_ROWS) == len(features):
        check_trial_order(given, table.attrs.get(TRIAL_ORDER, {}))
        return features.iloc[examples]
    if examples is None or TRIAL_ROWS in table.attrs and len(features) != len(table):
        readings = [np.arange(len(table))] * (len(features) == len(table))
        check_order(table=table, features=given)
    else:
        readings = pairings(
            table, features, examples, indexed, features.index.name == columns.example
        )
    if not readings:
        raise InputError(
            f"The table has {len(table):,} rows and `features` has {len(features):,}, which do not "
            "match. Give a row for each of the table's, or index them by its column `example`. "
            "For a trial, give the X that was tested."
        )
    if any((each != readings[0]).any() for each in readings):
        raise InputError(
            "The rows of `features` could be paired with the table's by their order or by their "
            "index, and the two differ. Add them to the table as columns, and name those."
        )
    return features.iloc[readings[0]]


def pairings(
    table: pd.DataFrame, features: pd.DataFrame, examples: np.ndarray, indexed: bool, named: bool
) -> list[np.ndarray]:
    """Each possible choice of a row of `features` for each row of the table."""
    in_order = np.arange(len(table))
    looked_up = [features.index.get_indexer(examples)] if features.index.is_unique else []
    if named:
        return [each for each in looked_up if each.min() >= 0]
    if len(features) != len(table):
        looked_up.append(pd.RangeIndex(len(features)).get_indexer(examples))
        return [each for each in looked_up if each.min() >= 0]
    if pd.Index(examples).has_duplicates:
        # Ten seeds on a tenth of the rows are as long as all the rows, by chance.
        rows = pd.util.hash_pandas_object(features.astype(str), index=False)
        if rows.groupby(examples).nunique().max() == 1:
            return [in_order]
        return [each for each in looked_up if each.min() >= 0]
    if not indexed or table.reindex(columns=features.columns).equals(features):
        return [in_order]
    return [in_order, *(each for each in looked_up if each.min() >= 0)]
