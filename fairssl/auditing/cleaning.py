"""The columns that an audit reads, from a file or a DataFrame, and what their cells mean."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import pandas as pd

from fairssl.benefit.arguments import (
    FOLD,
    OLD_AND_NEW,
    OPTIONAL_COLUMNS,
    Columns,
    IfPresent,
    as_list,
)
from fairssl.benefit.features import own_features
from fairssl.benefit.independence import is_telling
from fairssl.benefit.splitting import Layout
from fairssl.errors import InputError, shown, unknown_name
from fairssl.tables.cells import MISSING, as_class, as_name, count_key, folded, spelling, tidy
from fairssl.tables.cleaning import (
    Cells,
    clean_ids,
    holds_no_data,
    merge,
    without,
)
from fairssl.tables.columns import SETTING_COLUMNS, cell, check_columns, encode
from fairssl.tables.delimited import Request

FACT_COLUMNS = ["identity", "baseline_score", "semi_score"]
MOST_SPARE = 20  # columns with no role and no telling name that are searched for repeats


@dataclass(frozen=True)
class AuditColumns(Columns):
    """The keyword arguments of `fairssl.audit` that name columns."""

    identity: str | None = IfPresent("identity")
    baseline_score: str | None = IfPresent("baseline_score")
    semi_score: str | None = IfPresent("semi_score")
    find_harmed: bool | str | Sequence[str] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for role in FACT_COLUMNS:
            if not isinstance(name := getattr(self, role), str | None):
                raise InputError(f"`{role}` must be the name of one column, not {shown(name)}.")

    @property
    def for_fact(self) -> list[str]:
        """The columns that FACT would use. Those that are `IfPresent` may be missing."""
        return [name for role in FACT_COLUMNS if (name := getattr(self, role)) is not None]

    @property
    def features(self) -> list[str] | None:
        """The columns to search, if they were named."""
        return None if isinstance(self.find_harmed, bool) else as_list(self.find_harmed)

    def settled(self, present: Sequence[str]) -> Self:
        """A search needs no groups."""
        return Columns.settled(self.or_ungrouped(present) if self.find_harmed else self, present)

    @property
    def wanted(self) -> list[str]:
        """Every name that the audit would use if the table had it."""
        optional = [*OPTIONAL_COLUMNS, *SETTING_COLUMNS, *self.for_fact, FOLD]
        optional += [*OLD_AND_NEW.values(), *(self.features or [])]
        return list(dict.fromkeys([*self.named, *map(str, optional)]))


def request_for(roles: AuditColumns, exact: bool) -> Request:
    """Ask for the audit's columns, and refuse a wrong choice of them by a table's first rows."""

    def check_start(table: pd.DataFrame) -> None:
        if len(start := clean(table, roles, exact, notes=[])):
            Layout.of(start, roles.settled(list(start.columns)))

    return Request(roles.wanted, lambda head: choose_columns(head, roles), check_start)


def choose_columns(head: pd.DataFrame, roles: AuditColumns) -> dict[str, int]:
    """Return the position of each column to read, under the name that `roles` uses for it."""
    written = [tidy(name) for name in head.columns]
    # A column that is spelt exactly right wins over one that differs in case.
    loose = {spelling(name): name for name in roles.wanted if name not in written}
    names = [loose.get(spelling(name), name) for name in written]

    present = [name for name in names if name]
    needed = roles.settled(present).named
    if roles.label not in present:
        # Accuracies, or a mistake. All columns are kept, for a message to list them.
        check_columns(present, [name for name in needed if name != roles.label])
        return {name: names.index(name) for name in present}
    needed += [name for name in SETTING_COLUMNS if name in present]
    needed += [str(n) for n in roles.for_fact if n in present or not isinstance(n, IfPresent)]
    needed += roles.features or []
    check_columns(present, needed)

    spare = [name for name in present if name not in needed]
    if roles.find_harmed is True:
        return {name: names.index(name) for name in [*needed, *spare]}
    # A fraction or a long text is no ID, and would be slow to read.
    plain = (name for name in spare if is_short(head.iloc[:10, names.index(name)]))
    needed += [*filter(is_telling, spare), *islice(plain, MOST_SPARE)]
    return {name: names.index(name) for name in needed}


def is_short(cells: pd.Series) -> bool:
    """Whether these are whole numbers or short words."""
    return not any(re.search(r"^-?\d*[.,]\d*[1-9]|^\[|.{60}", str(each)[:60]) for each in cells)


def clean(
    table: pd.DataFrame, columns: AuditColumns, exact: bool, notes: list[str]
) -> pd.DataFrame:
    """Drop the rows that hold no data, and give each column's cells their meaning."""
    columns = columns.settled(list(table.columns))
    names = [*columns.named, *SETTING_COLUMNS, *as_list(columns.identity)]
    classes = [name for name in dict.fromkeys([columns.label, *columns.models]) if name in table]
    names = [name for name in names if name != columns.weight]  # which holds numbers
    categories = [*classes, *columns.groups, *columns.experiments, columns.seed, columns.identity]
    ids = [name for name in (columns.example, columns.cluster) if name and name not in categories]
    cells = {name: Cells.of(table, name) for name in names if name in table and name not in ids}

    no_data = holds_no_data(cells, [columns.baseline, columns.semi])
    if columns.example in ids:  # an example with no answers is data
        numbered = table[columns.example][no_data].astype("string").str.contains(r"\d", na=False)
        no_data[no_data] = ~numbered.to_numpy(bool)
    table, cells = without(no_data, table, cells)

    result = {name: table[name] for name in table.columns}
    result |= {
        n: clean_ids(table[n])
        for n in table.columns
        if n in ids or (is_telling(n) and n not in cells)
    }
    for name in [name for name in cells if name not in classes]:
        key = count_key(cells[columns.baseline].texts) if name == columns.n else as_name
        meaning = merge({name: cells[name]}, str if exact and name != columns.n else key, notes)
        if len({type(value) for value in meaning.values()}) > 1:
            meaning = {text: str(value) for text, value in meaning.items()}
        result[name] = cells[name].column(meaning)
    meaning = merge({name: cells[name] for name in classes}, str if exact else as_class, notes)
    result |= {name: cells[name].column(meaning) for name in classes}
    if columns.label in cells:
        refuse_merged_classes(cells, columns, meaning)
    return pd.DataFrame(result, index=table.index)


def clean_features(
    table: pd.DataFrame, roles: AuditColumns, exact: bool, notes: list[str], tidying: list[str]
) -> pd.DataFrame:
    """The columns to search in a cleaned table, with one spelling of each name."""
    if roles.features is None:
        table = table.drop(
            columns=[each for each in roles.for_fact if each not in roles.named], errors="ignore"
        )
    features = own_features(table, roles, roles.features, notes)
    for name, column in features.items():
        if column.dtype.kind == "O" and not getattr(column.dtype, "ordered", False):
            cells = Cells.of(features, name)
            features[name] = cells.column(merge({name: cells}, str if exact else as_name, tidying))
    return features


def refuse_merged_classes(
    cells: dict[str, Cells], columns: Columns, meaning: dict[str, Hashable]
) -> None:
    """Two spellings may be two classes if both are labels, and a model predicts both."""
    labels, spellings = cells[columns.label], defaultdict(list)
    for text in labels.counts():
        spellings[meaning[text]].append(text)
    doubtful = [t for value, t in spellings.items() if len(t) > 1 and not isinstance(value, bool)]
    predicted = {model: cells[model].counts() for model in columns.models if doubtful}
    for texts in doubtful:
        for model in columns.models:
            own = cells[model]
            if len(both := [text for text in texts if text in predicted[model]]) < 2:
                continue
            # Files that were joined can differ in spelling, but no row of theirs mixes the two.
            mixed = any(
                labels.where(text == one for text in labels.texts)[
                    own.where(text in both and text != one for text in own.texts)
                ].any()
                for one in both
            )
            if mixed or len(spellings) == 1 or columns.label in columns.groups:
                raise InputError(
                    f"Both {shown(both[0])} and {shown(both[1])} are labels, and {model!r} "
                    "predicts both. If they are two classes, use exact=True (--exact). If they "
                    "are one, spell it one way."
                )


def with_positive(roles: AuditColumns, table: pd.DataFrame, exact: bool) -> AuditColumns:
    """Spell `pos_label` as the cleaned table does."""
    if roles.pos_label is None or roles.label not in table:
        return roles
    key = tidy if exact else lambda value: as_class(tidy(value))
    classes = encode(table, roles.label, sort=True)[1].tolist()
    if not (named := [each for each in classes if key(each) == key(roles.pos_label)]):
        raise unknown_name("positive label", roles.pos_label, classes)
    return replace(roles, pos_label=named[0])


def refuse_missing(table: pd.DataFrame, columns: Columns) -> None:
    """In a cleaned table, ``NA`` is a class only as a label and a prediction, among other words."""
    if columns.label not in table:
        return
    models = columns.settled(list(table.columns)).models
    values = {name: set(table[name].dropna().unique()) for name in [columns.label, *models]}
    labels, predicted = values[columns.label], set().union(*(values[name] for name in models))
    words = {value for value in labels | predicted if isinstance(value, str)}
    marks = {word for word in words if MISSING.fullmatch(folded(word))}
    if labels & words - marks:
        marks -= {word for word in labels & marks if word in predicted or folded(word) == "none"}
    for name in values:
        if found := list(values[name] & marks):
            raise InputError(
                f"{cell(table, name, table[name].isin(found).to_numpy())}, which marks a missing "
                "value. Fill it in, or remove the row. If it is a class, use exact=True (--exact)."
            )
