"""Which column of a table holds what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any, Literal, Self, TypeAlias, TypeVar

import pandas as pd

from fairssl.benefit.metrics import metric_named
from fairssl.errors import InputError, check_names, described, shown

# The columns that are used under these names if the table has them.
OPTIONAL_COLUMNS = ["seed", "example", "n"]
FOLD = "trial_fold"  # a table with this column was cross-fitted
OLD_AND_NEW = {"baseline": "old", "semi": "new"}  # the words for any change of model
Proxy: TypeAlias = float | str | Mapping | pd.Series


class IfPresent(str):
    """A default name. Unlike a name that the user gave, the table may lack it."""


class Ungrouped(tuple):
    """No column of groups, on purpose."""


IDEAL, UNGROUPED = IfPresent("ideal"), Ungrouped()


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
    metric: str = "accuracy"
    weight: str | None = None
    pos_label: Any = None
    old: str | None = None
    new: str | None = None

    def __post_init__(self) -> None:
        if not (self.cluster is False or isinstance(self.cluster, str | None)):
            raise InputError(f"`cluster` must be one column's name, not {shown(self.cluster)}.")
        if not isinstance(self.weight, str | None):
            raise InputError(f"`weight` must be one column's name, not {described(self.weight)}.")
        for role, other in OLD_AND_NEW.items():
            if (name := getattr(self, other)) is not None and getattr(self, role) not in (
                role,
                name,
            ):
                raise InputError(f"`{other}` and `{role}` name the same model. Give only one.")
        if self.old is not None and self.old == self.new:
            raise InputError(f"`old` and `new` both name the column {shown(self.old)}.")
        metric_named(self.metric)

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
        return [self.old or self.baseline, self.new or self.semi, *as_list(self.ideal)]

    @property
    def named(self) -> list[str]:
        """Every column that has been given a role."""
        proxy = self.proxy if isinstance(self.proxy, str) else None
        others = [self.seed, self.example, self.n, proxy, self.cluster or None, self.weight]
        names = [self.label, *self.groups, *self.models, *self.experiments, *others]
        return list(dict.fromkeys(name for name in names if name is not None))

    def or_ungrouped(self, present: Sequence[str]) -> Self:
        """Where no groups are needed, and none were named, put everybody in one."""
        return (
            replace(self, group=UNGROUPED)
            if self.groups == ["group"] and "group" not in present
            else self
        )

    def with_models(self, present: Sequence[str]) -> Self:
        """Fill `baseline` and `semi` from `old` and `new`, or from the columns of those names."""
        changes: dict[str, Any] = {}
        for role, other in OLD_AND_NEW.items():
            name = getattr(self, other)
            if name is None and getattr(self, role) == role and role not in present:
                name = other if other in present else None
            changes |= {} if name is None else {role: name, other: name}
        return replace(self, **changes)

    def settled(self, present: Sequence[str]) -> Self:
        """Decide which optional columns a table with these columns has."""
        self = self.with_models(present)
        if not self.groups and not isinstance(self.group, Ungrouped):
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


Roles = TypeVar("Roles", bound=Columns)


def columns_from(arguments: dict[str, Any], kind: type[Roles]) -> Roles:
    """Take keyword arguments, and suggest the spelling of one that is unknown."""
    check_names("argument", arguments, [field.name for field in fields(kind)])
    return kind(**arguments)


def as_list(names: str | Sequence[str] | None) -> list:
    """Accept one name, several or none."""
    if names is None:
        return []
    return list(dict.fromkeys(names)) if pd.api.types.is_list_like(names) else [names]
