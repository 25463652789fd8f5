"""Which column of a table holds what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, Self, TypeAlias

import pandas as pd

from fairssl.errors import InputError, shown
from fairssl.tables.columns import (
    check_columns,
    check_rows,
    count_distinct,
    encode_together,
    factorize,
)

MODELS = ["baseline", "semi", "ideal"]
# The columns that tell the experiments in one table apart.
SETTING_COLUMNS = ["method", "n_labeled", "treatment"]
# The columns that are used under these names if the table has them.
OPTIONAL_COLUMNS = ["seed", "example", "n"]


class IfPresent(str):
    """A default name. Unlike a name that the user gave, the table may lack it."""


IDEAL = IfPresent("ideal")
Proxy: TypeAlias = float | str | Mapping | pd.Series


@dataclass(frozen=True)
class Columns:
    """The keyword arguments of `fairssl.benefit_ratio`, which describes them."""

    label: str = "label"
    group: str | Sequence[str] = "group"
    baseline: str = "baseline"
    semi: str = "semi"
    ideal: str | None = IDEAL
    proxy: Proxy | None = None
    seed: str | None = None
    example: str | None = None
    n: str | None = None
    by: str | Sequence[str] | None = None
    cluster: str | Literal[False] | None = None

    def __post_init__(self) -> None:
        if not (self.cluster is False or isinstance(self.cluster, str | None)):
            raise InputError(f"`cluster` must be one column's name, not {shown(self.cluster)}.")

    @property
    def groups(self) -> list[str]:
        """The columns whose combinations are the groups."""
        return as_list(self.group)

    @property
    def experiments(self) -> list[str]:
        """The columns whose combinations are the experiments."""
        return as_list(self.by)

    @property
    def models(self) -> list[str]:
        """The columns of the baseline, the SSL model and, if there is one, the ideal model."""
        return [self.baseline, self.semi, *as_list(self.ideal)]

    @property
    def named(self) -> list[str]:
        """Every column that has been given a role."""
        proxy = self.proxy if isinstance(self.proxy, str) else None
        others = [self.seed, self.example, self.n, proxy, self.cluster or None]
        names = [self.label, *self.groups, *self.models, *self.experiments, *others]
        return list(dict.fromkeys(name for name in names if name is not None))

    def settled(self, present: Sequence[str]) -> Self:
        """Decide which optional columns a table with these columns has."""
        if not self.groups:
            raise InputError("Name at least one column as the group.")
        if pd.api.types.is_float(self.ideal) or pd.api.types.is_list_like(self.ideal):
            raise InputError("`ideal` names a column. Give an assumed accuracy as `proxy`.")
        spare = [str(name) for name in present if name not in self.named]
        ideal = self.ideal
        if isinstance(ideal, IfPresent):
            # A misspelt column is kept, so that the check for it suggests the spelling.
            alike = [name.lower() for name in spare if name.lower().startswith(ideal[0])]
            misspelt = get_close_matches(ideal, alike, cutoff=0.8)
            ideal = str(ideal) if self.proxy is None and (ideal in present or misspelt) else None
        elif ideal is not None and self.proxy is not None:
            raise InputError("Give either an ideal model's column or a proxy for it, not both.")
        found = {
            role: role
            for role in OPTIONAL_COLUMNS
            if getattr(self, role) is None and role in present
        }
        return replace(self, ideal=ideal, **found)


def as_list(names: str | Sequence[str] | None) -> list:
    """Accept one name, several or none."""
    if names is None:
        return []
    return list(dict.fromkeys(names)) if pd.api.types.is_list_like(names) else [names]


def check_frame(table: object) -> None:
    """Refuse an argument that is not a DataFrame with rows."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The table must be a pandas DataFrame, not {type(table).__name__}. "
            "To read a file, use fairssl.audit or fairssl.load_record."
        )
    if len(table) == 0:
        raise InputError("The table has no rows. Did a query match nothing?")


def check_table(table: pd.DataFrame, columns: Sequence[str], by: Sequence[str]) -> None:
    """Refuse missing columns, and experiments that `by` would pool."""
    if len(table) == 0:
        raise InputError("The table has no rows.")
    check_rows(len(table))
    settings = [name for name in SETTING_COLUMNS if name in table and name not in [*columns, *by]]
    check_columns(list(table.columns), [*columns, *by, *settings])
    if not settings:
        return

    experiment, names = encode_together(table, by, "experiments")
    mixed = []
    for setting in settings:
        codes = factorize(table, setting)[0] + 1
        if count_distinct(experiment, codes) > len(names):
            mixed.append(setting)
    if mixed:
        flags = " ".join(f"--by {name}" for name in [*by, *mixed])
        raise InputError(
            f"The table mixes several values of {' and '.join(mixed)}. Select one, or split it "
            f"with by={[*by, *mixed]} (on the command line, {flags})."
        )
