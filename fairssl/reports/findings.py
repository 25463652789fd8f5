"""What was measured in a table, and the one list of who lost that every report reads."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit import EVERYBODY
from fairssl.benefit.estimates import GAIN
from fairssl.benefit.harm import LARGE, Family
from fairssl.reports.terms import MOST_NAMES, Terms, listed, title

SLICE_COLUMNS = ["rule", "n", "gain", "gain_low", "gain_high"]
FEW_CHANGES = "it rests on too few changed answers, or too few seeds, to rule chance out"
COLLAPSE = 2  # times its group's loss
STATUS = {"passed": 0, "failed": 3, "undecided": 4}


class Tested(NamedTuple):
    """Some sets of examples that were tested for a loss, and for each of them who it is."""

    kind: str  # "group", "class", "slice" or "everybody"
    family: Family
    keys: list  # as a program names them: a group, a rule or `EVERYBODY`
    names: list[str]  # as a report does
    counted: np.ndarray  # how many examples the metric counts
    words: list[str] | None = None  # as its first screen does, if that is otherwise


@dataclass(frozen=True)
class Evidence:
    """What one experiment's figures were worked out from."""

    measured: np.ndarray  # marks the groups in which the metric is defined
    tested: list[Tested]  # those groups come first
    slices: list[dict[str, Any]] | None  # each has the `SLICE_COLUMNS`. None if nobody searched.
    shares: Any = None  # in a trial, the DataFrame of `Trial.shares`

    @property
    def groups(self) -> Family:
        """The groups that were measured."""
        return self.tested[0].family

    @property
    def everyone(self) -> Family:
        """All of them together."""
        return next((each.family for each in self.tested if each.kind == "everybody"), self.groups)


@dataclass(frozen=True)
class Fairness:
    """What FACT found in one experiment. With several seeds, each figure is their mean."""

    setting: dict[str, Any]
    positive: Any
    both_ways: bool  # if the classes do not say which is positive, each has its turn
    grouped_by: list[str]
    titles: dict[Hashable, str]
    from_scores: bool
    seeds: int
    errors: dict[str, float]  # of each model as it is
    gaps: pd.DataFrame
    frontiers: pd.DataFrame


@dataclass(frozen=True)
class Gate:
    """Whether a new model may be released. `fairssl.Audit` describes the lists' entries."""

    margin: float
    lost: list[dict[str, Any]]  # clearly more than the margin
    undecided: list[dict[str, Any]]  # too few examples to rule out a large loss
    not_ruled_out: list[dict[str, Any]]  # may have lost more than the margin, but not much more

    @property
    def result(self) -> str:
        """``"failed"``, ``"undecided"`` or ``"passed"``."""
        return "failed" if self.lost else "undecided" if self.undecided else "passed"

    @property
    def status(self) -> int:
        """What the command exits with."""
        return STATUS[self.result]

    def __str__(self) -> str:
        points = f"{100 * self.margin:g} points"
        lists = self.lost, self.undecided, self.not_ruled_out
        lost, undecided, names = ([each["name"] for each in own] for own in lists)
        if lost:
            return f"failed: {listed(lost)} clearly lost more than {points}."
        if undecided:
            measured = any(not np.isnan(each["gain"]) for each in self.undecided)
            cause = "there are too few examples to tell" if measured else "the metric is undefined"
            return (
                f"undecided: {cause} for {listed(undecided)}. The data do not rule out a loss of "
                f"{100 * (self.margin + LARGE):g} points there."
            )
        doubt = f" The data do not rule that out for {listed(names)}." if names else ""
        return f"passed: no group clearly lost more than {points}.{doubt}"


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The tables of a `BenefitRatio`, which describes them and adds the ways to show them."""

    by_group: pd.DataFrame
    overall: pd.Series | pd.DataFrame
    undetermined: pd.Series
    notes: tuple[str, ...]
    evidence: tuple[Evidence, ...]  # of each experiment
    titles: dict[Hashable, str]  # of the groups whose own names are only codes
    fairness: tuple[Fairness, ...]  # of the experiments to which FACT was applied
    gate: Gate | None

    @property
    def terms(self) -> Terms:
        """What the metric and the models are called."""
        return Terms.of(self.by_group)

    def named(self, groups: Any) -> list[str]:
        """Some groups, as a report writes them."""
        return [self.titles.get(each, str(each)) for each in groups]


def experiments(result: Findings) -> Iterator[tuple[dict, Findings]]:
    """Yield the setting and the findings of each value of `by`, or else of the whole table."""
    whole = Findings(**{name: getattr(result, name) for name in Findings.__dataclass_fields__})
    if isinstance(result.overall, pd.Series):
        yield {}, whole
        return
    names = result.overall.index.names
    levels = list(range(len(names)))
    reasons, end = result.undetermined.reindex(result.by_group.index), 0
    # Experiments are stored one after another, in the order of `overall`.
    for (values, overall), evidence in zip(result.overall.iterrows(), result.evidence, strict=True):
        rows = slice(end, end := end + len(evidence.measured))
        setting = dict(zip(names, values if len(names) > 1 else [values], strict=True))
        yield (
            setting,
            replace(
                whole,
                by_group=result.by_group.iloc[rows].droplevel(levels),
                overall=overall,
                undetermined=reasons.iloc[rows].droplevel(levels).dropna(),
                evidence=(evidence,),
                fairness=tuple(each for each in result.fairness if each.setting == setting),
            ),
        )


def losses(part: Findings, margin: float = 0) -> pd.DataFrame:
    """List one experiment's groups, and whatever else clearly lost or collapsed: worst first.

    A row is ``clear`` if it lost anything, ``repeats`` if it would under other seeds too, and has
    ``lost`` if that is clearly more than `margin`. Its ``low`` and ``high`` are for the runs that
    were given. ``why`` says why it has no figures, or why an interval below zero is not enough.
    """
    (evidence,), tables = part.evidence, []
    for tested in evidence.tested:
        family, accuracy = tested.family, tested.family.estimates.accuracy
        before, after, _ = (1 - accuracy if part.terms.lower_is_better else accuracy).T
        (low, high), clear = family.interval_in_runs(), family.lost()
        among = f"among {family.tests:,} groups, chance alone can put an interval there"
        columns = {
            "kind": tested.kind,
            "key": pd.Series(tested.keys, dtype=object),
            "name": tested.names,
            "words": tested.words or tested.names,
            "counted": tested.counted,
            "baseline": before,
            "semi": after,
            "gain": (accuracy @ GAIN).round(12),
            "low": low,
            "high": high,
            "clear": clear,
            "repeats": family.lost_by_method,
            "lost": family.lost(margin) if margin else clear,
            "why": np.where(Family(family.estimates, tests=1).lost(), among, FEW_CHANGES),
        }
        shown = clear | (family.collapsed() if tested.kind == "class" else tested.kind == "group")
        tables.append(pd.DataFrame(columns)[shown])
    if len(others := part.by_group.index[~evidence.measured]):
        blank = {
            "kind": "group",
            "key": others.astype(object),
            "why": part.undetermined.reindex(others).array,
        }
        blank |= dict.fromkeys(["name", "words"], part.named(others))
        tables.append(pd.DataFrame(blank | dict.fromkeys(["clear", "repeats", "lost"], False)))
    rows = worst_first(pd.concat([each for each in tables if len(each)], ignore_index=True))

    # A whole that lost speaks for its classes, unless one fell far more.
    wholes = rows[rows["kind"].isin(["group", "everybody"]) & rows["clear"]].drop_duplicates("key")
    whole = wholes.set_index("key").reindex(rows["key"])[["gain", "lost"]].to_numpy(float).T
    implied = rows["kind"].eq("class") & rows["clear"] & (rows["high"] > COLLAPSE * whole[0])
    rows = rows[~(implied & (rows["lost"] <= whole[1]))]
    # A clear loss of all groups together is news only if it comes first.
    sums = rows["key"].eq(EVERYBODY) & rows["kind"].isin(["class", "everybody"]) & rows["clear"]
    return rows[~sums | (np.arange(len(rows)) == 0)]


def all_losses(result: Findings, margin: float = 0) -> pd.DataFrame:
    """The same for every experiment, each of which is added to its rows' keys and names."""
    tables = []
    for setting, part in experiments(result):
        tables.append(rows := losses(part, margin))
        if setting:
            rows["key"] = [(*setting.values(), key) for key in rows["key"]]
            rows[["name", "words"]] += f" ({title(setting)})"
    return worst_first(pd.concat(tables, ignore_index=True))


def falls(result: Findings) -> pd.DataFrame | None:
    """A trial's predicted shares: collapses first, and then by how much of each is left.

    A group's collapse is no ``news`` if that of everybody says the same. Other results have None.
    """
    if (shares := result.evidence[0].shares) is None:
        return None
    rows = shares.reset_index()
    whole = rows["group"].eq(EVERYBODY)
    known = rows["label"].isin(rows["label"][whole & rows["collapsed"]])
    rows = rows.assign(
        name=result.named(rows["group"]),
        news=rows["collapsed"] & (whole | ~known),
        whole=whole,
        left=rows["semi"] / rows["baseline"],
    )
    order = ["collapsed", "news", "whole", "left"]
    return rows.sort_values(order, ascending=[False, False, False, True])


def may_have_lost(rows: pd.DataFrame, amount: float) -> pd.Series:
    """Mark the `losses` in which more than `amount` is not ruled out, as with no interval."""
    return ~(rows["low"] >= -amount)


def worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort some `losses`."""
    return rows.sort_values(["lost", "clear", "gain"], ascending=[False, False, True])


def most_lost(rows: pd.DataFrame) -> Hashable:
    """The index of the group in which most examples lost, in `losses` or `by_group`. Or None."""
    groups = rows.query("kind == 'group'") if "kind" in rows else rows
    heads = (groups["gain"] * groups.get("counted", groups.get("n"))).fillna(0)
    return heads.idxmin() if (heads < 0).any() else None


def worst(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Keep the first rows of a sorted table, and always the group in which most examples lost."""
    most = most_lost(rows)
    position = 0 if most is None else rows.index.get_loc(most)
    return rows.iloc[[*range(count - 1), position]] if position >= count else rows.iloc[:count]


def to_list(rows: pd.DataFrame) -> pd.DataFrame:
    """Order some `losses` so that `listed` may cut them short."""
    return pd.concat([first := worst(rows, MOST_NAMES), rows.drop(first.index)])
