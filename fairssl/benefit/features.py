"""Which columns a search looks at, what they hold, and how their rows pair with the table's."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.arguments import FOLD, Columns, as_list
from fairssl.benefit.conditions import MOST_VALUES
from fairssl.benefit.independence import is_telling, words_of
from fairssl.errors import InputError, shown
from fairssl.tables.arguments import check_order
from fairssl.tables.columns import MODELS, SETTING_COLUMNS, cell, check_columns
from fairssl.tables.quantities import as_quantity

MOST_FEATURES = 100
TRIAL_ROWS = "fairssl rows"  # in a trial's `attrs`: its examples are positions among so many
# Words for what a model said. A rule on those would describe its errors, and no people.
OUTPUT = re.compile(r"(.*_)?(pred(icted|ictions?)?|proba?s?|logits?|correct)(_.*)?|confidence")
NUMBERING = re.compile("unnamed.*|index")


def own_features(table: pd.DataFrame, roles: Columns, named: Any, notes: list[str]) -> pd.DataFrame:
    """Read the columns that were named, or else all that describe the examples."""
    if named is not None:
        check_columns(list(table), names := as_list(named))
        if answers := [name for name in names if name in roles.models]:
            raise InputError(f"{shown(answers[0])} holds a model's answers, and is no feature.")
        return read_features(table[names], None)

    def describes(name: Any) -> bool:
        words, models = words_of(name), map(words_of, [*roles.models, *MODELS])
        if OUTPUT.fullmatch(words) or any(words in outputs_of(each) for each in models):
            return False
        is_id = is_telling(name) and table[name].astype(str).nunique() > MOST_VALUES
        return not (is_id or NUMBERING.fullmatch(words))

    taken = {*roles.named, *SETTING_COLUMNS, FOLD} - (set(roles.groups) - {roles.label})
    features = read_features(table[[n for n in table if n not in taken and describes(n)]], notes)
    for name, column in features.items():
        if any(is_score(column, table[model]) for model in roles.models):
            notes.append(f"Column {name!r} was not searched: it seems to be a model's score.")
            features = features.drop(columns=name)
    return features


def outputs_of(model: str) -> list[str]:
    """The usual names of a model's answers and scores."""
    kinds = ["score", "probability", "confidence", "error", "loss"]
    return [model, *(f"{model}_{kind}" for kind in kinds), *(f"{kind}_{model}" for kind in kinds)]


def is_score(column: pd.Series, answers: pd.Series) -> bool:
    """Whether a threshold on a fine measurement gives a model's two answers."""
    if column.dtype.kind != "f" or answers.nunique() != 2 or column.nunique() <= MOST_VALUES / 2:
        return False
    ends = column.groupby(answers.to_numpy()).agg(["min", "max", "count"])
    return bool(ends["min"].max() >= ends["max"].min() and ends["count"].min() >= 10)


def read_features(table: pd.DataFrame, notes: list[str] | None) -> pd.DataFrame:
    """Read text as numbers or dates. Leave out what is unfit or, with no `notes`, refuse it."""
    if table.shape[1] > MOST_FEATURES:
        raise InputError(
            f"A search takes up to {MOST_FEATURES} features, and there are {table.shape[1]:,}. "
            "Name some (on the command line, with --feature)."
        )
    check_columns(list(table), list(table))
    columns = {}
    for name, column in table.items():
        if getattr(column.dtype, "ordered", False):
            columns[name] = column
        elif quantity := as_quantity(column):
            columns[name], odd = quantity
            if odd.any() and notes is not None:
                notes.append(f"{cell(table, name, odd)}, which the search took for a gap.")
        elif (problem := fault_of(column)) is None:
            columns[name] = column
        elif notes is None:
            raise InputError(f"Column {name!r} cannot be searched: {problem}")
        else:
            notes.append(f"Column {name!r} was not searched: {problem}")
    return pd.DataFrame({name: each.array for name, each in columns.items()}, table.index)


def fault_of(column: pd.Series) -> str | None:
    """Why a column of names would hide a slice."""
    if not all(map(pd.api.types.is_hashable, column.dropna()[:1])):
        return "it holds lists."
    sizes = column.value_counts()
    if sizes.iloc[MOST_VALUES:].sum() > sizes.sum() / 2:
        return (
            f"it has {len(sizes):,} different values, such as {shown(sizes.index[0])}, which are "
            "not plainly numbers or dates. Write them like 1234.5 or 2024-12-31."
        )
    return None


def beside(table: pd.DataFrame, given: Any, roles: Columns) -> pd.DataFrame:
    """Give each row of the table its features. If they can be paired in two ways, refuse."""
    indexed = hasattr(given, "iloc")
    features = pd.DataFrame(given) if indexed else pd.DataFrame(given).add_prefix("x")
    examples = None if roles.example is None else table[roles.example].to_numpy()
    if examples is not None and table.attrs.get(TRIAL_ROWS) == len(features):
        return features.iloc[examples]
    if examples is None or TRIAL_ROWS in table.attrs and len(features) != len(table):
        readings = [np.arange(len(table))] * (len(features) == len(table))
        check_order(table=table, features=given)
    else:
        readings = pairings(
            table, features, examples, indexed, features.index.name == roles.example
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
