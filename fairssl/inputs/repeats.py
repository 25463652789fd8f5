"""Which rows belong together: as one example in several runs or groups, or as one person's.

Rows that are taken to be independent, and are not, narrow every interval. Where a column of
examples says which they are, they are paired. Where only a spare column or the order of the rows
shows that they repeat, the user is asked.
"""

import re
import zlib
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtr

from fairssl.codes import combine, count_distinct, owners, renumber
from fairssl.errors import InputError
from fairssl.inputs.columns import (
    SETTING_COLUMNS,
    Encoded,
    cell,
    check_columns,
    empty_cells,
    encode,
    encode_together,
    factorize,
)
from fairssl.inputs.copies import cell_hashes
from fairssl.inputs.roles import (
    MAYBE_RUN,
    PERSON,
    RUN,
    THING,
    Columns,
    may_be_ids,
    where_ids_may_be,
    words_of,
)

MANY = 20  # a column with fewer values holds categories, unless it numbers people
TOO_EVEN = 0.002  # to be chance
AGREED = 0.9  # the share of rows with one label, among those that show one item
NEAR = 0.25  # of a measurement's variance, which is left among near copies
OTHERWISE = "If every row is a different person, say so with cluster=False (--no-cluster)."


class Codes(NamedTuple):
    """The codes of some rows. In an `outcome`, 1 says that the baseline was right, and 2 semi."""

    group: np.ndarray
    seed: np.ndarray
    label: np.ndarray
    outcome: np.ndarray


def pair(
    table: pd.DataFrame, columns: Columns, rows: Codes, notes: list[str]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Number one experiment's examples or else, where they reach across groups, its clusters."""
    if columns.cluster:
        return None, encode(table, columns.cluster)[0]
    group, seed, seeds = rows.group, rows.seed, rows.seed.max() + 1
    if columns.example is None:
        return pair_in_order(rows, columns.cluster is None, notes)

    ids, names = encode(table, columns.example)
    if len(names) == len(ids) and seeds == 1:
        return None, None
    in_several = (owners(ids, group)[ids] != group).any()
    example = combine(group, ids) if in_several else ids
    if count_distinct(listed := combine(example, seed)) < len(listed):
        raise InputError(
            f"{cell(table, columns.example, pd.Index(listed).duplicated())}, as an earlier row "
            "of the same group and seed does. Remove repeated rows, or name the column that tells "
            "the runs apart, with seed= or by= (--seed or --by). If they are one person's rows, "
            "name this column with cluster= (--cluster)."
        )
    if seeds > 1 and (count_distinct(example) if in_several else len(names)) * seeds > len(seed):
        notes.append("Some examples are missing from some seeds.")
    # Each group may number its own examples from 0. Then a number fixes neither label nor answers.
    if in_several and columns.cluster is None:
        listing = combine(ids, seed)
        if agreement(listing, rows.label) >= AGREED or err_together(listing, rows):
            notes.append("An example that is listed under several groups counts once overall.")
            return None, ids
    return (example if seeds > 1 else None), None


def pair_in_order(
    rows: Codes, across_groups: bool, notes: list[str]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The same without a column of examples, where seeds or groups list the same labels."""
    if across_groups and rows.group.any():
        first, second = (rows.label[(rows.group == each) & (rows.seed == 0)] for each in (0, 1))
        if len(first) and np.array_equal(first, second) and is_shuffled(first[:400]):
            run = renumber(combine(rows.group, rows.seed))[0]
            if (position := positions_in(run, rows.label)) is not None:
                notes.append("Every group lists the same labels, so rows were paired in order.")
                return None, position
    if not rows.seed.any():
        return None, None
    position = positions_in(rows.seed, combine(rows.group, rows.label))
    notes.append(
        "No 'example' column says which rows are the same test example. "
        + (
            "The intervals allow for the worst case, and may be wider than they need be."
            if position is None
            else "Every seed lists the same labels and groups, so rows were paired in order."
        )
    )
    return position, None


def positions_in(part: np.ndarray, layout: np.ndarray) -> np.ndarray | None:
    """Number the rows by their order, if every part lists the same `layout` of codes."""
    sizes = np.bincount(part)
    if np.ptp(sizes):
        return None
    rows = np.argsort(part.astype(np.min_scalar_type(len(sizes))), kind="stable")
    rows = rows.reshape(len(sizes), -1)
    if (layout[rows] != layout[rows[0]]).any():
        return None
    position = np.empty(len(part), dtype=int)
    position[rows] = np.arange(sizes[0])
    return position


def agreement(codes: np.ndarray, values: np.ndarray) -> float:
    """Among the pairs of rows that have one code, the share that have one value too."""
    alike, pairs = (np.bincount(each) for each in (combine(codes, values), codes))
    return int(alike @ (alike - 1)) / max(int(pairs @ (pairs - 1)), 1)


def err_together(codes: np.ndarray, rows: Codes) -> bool:
    """Whether rows with one code gain and lose together, by enough to widen an interval."""
    gain = (rows.outcome >> 1 & 1) - (rows.outcome & 1).astype(float)
    gain -= (np.bincount(rows.group, gain) / np.bincount(rows.group).clip(1))[rows.group]
    totals, squares, fourths = (np.bincount(codes, gain**power) for power in (1, 2, 4))
    excess = totals @ totals - squares.sum()
    return excess > max(
        0.1 * squares.sum(), 3 * np.sqrt(2 * abs(squares @ squares - fourths.sum()))
    )


def refuse_mixed_settings(
    table: pd.DataFrame, columns: Columns, experiment: np.ndarray, kind: np.ndarray | None
) -> None:
    """Stop where a column such as ``method`` tells apart experiments on the same examples.

    `kind` is each row's group and label, or None for accuracies. If nothing shows that
    examples recur, such a column describes them: a patient has a ``treatment`` too.
    """
    mixed, parts = [], count_distinct(experiment)
    for name in columns.spare([name for name in SETTING_COLUMNS if name in table]):
        check_columns(list(table), [name])
        codes = factorize(table, name)[0] + 1
        if count_distinct(experiment, codes) == parts:
            continue
        if kind is None:
            item = combine(experiment, encode_together(table, columns.groups, "groups")[0])
            recur = count_distinct(item, codes) > count_distinct(item)
        elif columns.example is not None:
            item = combine(combine(experiment, kind), encode(table, columns.example)[0])
            recur = count_distinct(item, codes) > count_distinct(item)
        else:
            recur = columns.cluster is not False and unevenness(codes, experiment, kind) < TOO_EVEN
            recur = recur and not has_own_ids(table, columns)
        mixed += [name] * bool(recur)
    if mixed:
        by = [*columns.experiments, *mixed]
        raise InputError(
            f"The table mixes several values of {' and '.join(mixed)}. Select one, or split it "
            f"with by={by} (on the command line, {' '.join(f'--by {name}' for name in by)}). If "
            "that describes the examples, name it as a group or a feature."
        )


def has_own_ids(table: pd.DataFrame, columns: Columns) -> bool:
    """Whether some column gives each row an ID of its own."""
    names = [name for name in columns.spare(list(table)) if may_be_ids(name)]
    return any(each.astype(str).is_unique for _, each in table[names].items())


def unevenness(codes: np.ndarray, run: np.ndarray, kind: np.ndarray) -> float:
    """The chance that `codes`, if drawn at random, would share out each `kind` of row so evenly.

    Parts of a run that sat one test have equally many of each, which makes it 0.
    """
    kind = combine(run, kind)
    pairs, parts = combine(kind, codes), combine(run, codes)
    shares = np.bincount(owners(parts, run), np.bincount(parts) > 0)[run]
    whole = np.bincount(kind)[kind]
    # Pearson's statistic, as a sum over the rows.
    statistic = np.sum((np.bincount(pairs)[pairs] * shares - whole) / whole)
    return float(chdtr(np.sum((shares - 1) / whole), statistic)) if statistic > 1e-9 else 0.0


def refuse_dependent_rows(
    table: pd.DataFrame, columns: Columns, experiment: np.ndarray, rows: Codes
) -> None:
    """Stop where the columns without a role, or the order of the rows, show that examples repeat.

    Within an experiment and seed, an example should have one row.
    """
    spare = coded(table, columns.spare(list(table.columns.drop_duplicates(keep=False))), rows)
    again = repeated_ids(spare, run := combine(experiment, rows.seed), rows)
    has_ids = columns.example is not None or not all(map(np.any, again.values()))
    for name, (codes, _) in spare.items():
        if holds_runs(name, codes + 1, run, combine(rows.group, rows.label), has_ids):
            raise InputError(
                f"Column {name!r} seems to tell apart runs on the same test examples, which would "
                f"count as more people. Name it with seed= (--seed), or with by= (--by) to report "
                f"each alone. {OTHERWISE}"
            )
    for name in of_one_person(spare, again, run, rows):
        raise InputError(
            f"{cell(table, name, again[name])}, as an earlier row does. If rows belong to one "
            "person or thing, name that column with cluster= (--cluster). If they are several "
            "runs, name it with example= (--example), and the runs' column with seed= "
            f"(--seed). {OTHERWISE}"
        )
    first = run == run[0] if not has_ids and run.any() else slice(None)
    if not has_ids and lists_examples_again(rows.group[first], rows.label[first]):
        raise InputError(
            "The table lists the same labels and groups several times over, as runs on one test "
            "set do. Add a column that tells the runs apart, and name it with seed= (--seed), or "
            f"one of people's IDs for cluster= (--cluster). {OTHERWISE}"
        )


def refuse_repeated_people(table: pd.DataFrame, label: np.ndarray, group: np.ndarray) -> None:
    """The same check, on the labelled rows that a trial is about to deal into folds.

    No model has answered yet. But a column also names people if its rows have nearly equal inputs.
    """
    table, none = table.iloc[:, where_ids_may_be(table.columns)], np.zeros_like(label)
    table = table.loc[:, ~table.columns.duplicated(keep=False)]
    spare = coded(table, list(table), rows := Codes(group, none, label, none))
    again = repeated_ids(spare, none, rows)
    for name in chain(of_one_person(spare, again, none, rows), of_near_copies(table)):
        raise InputError(
            f"Column {name!r} of X seems to name people or things that have several labelled "
            "rows, so a model would be tested on those it has learnt. Hold their rows out "
            "together, with cluster=. If the rows are independent, say so with cluster=False."
        )


def coded(table: pd.DataFrame, names: list, rows: Codes) -> dict[Hashable, Encoded]:
    """Encode those of some columns that could hold IDs or runs. An empty cell gets -1."""
    spare = {}
    for name in names:
        if may_be_ids(name) or is_discrete(table[name]):
            with suppress(InputError):  # a column of lists
                codes, values = factorize(table, name)
                if len(values) > 1 and (may_be_ids(name) or may_tell(codes, rows)):
                    empty = empty_cells(codes, values)
                    spare[name] = codes if empty is None else np.where(empty, -1, codes), values
    return spare


def is_discrete(column: pd.Series) -> bool:
    """Whether a column has words or whole numbers, which a gap turns into floats."""
    if column.dtype.kind != "f":
        return column.dtype.kind in "iuO"
    return not (column.head(100).to_numpy(float, na_value=0) % 1).any()


def repeated_ids(spare: dict[Hashable, Encoded], run: np.ndarray, rows: Codes) -> dict:
    """For each column that may hold IDs, mark the rows that repeat an earlier one's."""
    again = {}
    for name, (codes, values) in spare.items():
        known = codes >= 0
        if known.any() and holds_ids(name, values, codes[known], Codes(*(x[known] for x in rows))):
            again[name] = known & pd.Index(combine(run, codes + 1)).duplicated()
    return again


def of_one_person(spare: dict, again: dict, run: np.ndarray, rows: Codes) -> Iterator[Any]:
    """The columns of repeated IDs that name people, or whose rows are alike."""
    unique = [name for name, repeated in again.items() if not repeated.any()]
    each_own_person = any(PERSON.fullmatch(words_of(name)) for name in unique)
    for name in [name for name in again if name not in unique]:
        known = spare[name][0] >= 0
        codes, own = combine(run, spare[name][0] + 1)[known], Codes(*(x[known] for x in rows))
        # A country has an ID too. Only if its rows are alike would they count for less.
        fixes_label = own.label.any() and agreement(codes, own.label) == 1
        alike = fixes_label or (not each_own_person and err_together(codes, own))
        if alike or PERSON.fullmatch(words_of(name)):
            yield name


def of_near_copies(table: pd.DataFrame) -> Iterator[Any]:
    """The columns of many codes that all but fix most of the measurements, whatever their name."""
    for name in [name for name, column in table.items() if is_discrete(column)]:
        if not MANY <= len(pd.unique(hashes := cell_hashes(table[name]))) < len(table):
            continue
        known = table[name].notna().to_numpy()
        numbers = table[known].drop(columns=name).select_dtypes("number", "timedelta").astype(float)
        numbers = numbers.loc[:, numbers.nunique() > MANY]
        repeats = known.sum() - len(pd.unique(hashes[known]))
        if numbers.shape[1] >= 3 and repeats >= MANY / 2:
            squares = (numbers - numbers.groupby(hashes[known]).transform("mean")) ** 2
            if (squares.sum() / repeats / numbers.var()).median() < NEAR:
                yield name


def may_tell(codes: np.ndarray, rows: Codes) -> bool:
    """A quick look, which most features fail: runs are of one size, and an ID fixes the label."""
    start, label = codes[:5000] + 1, rows.label[:5000]
    one_size = not np.ptp(np.bincount(codes + 1)[1:])
    return one_size or count_distinct(label, start) <= count_distinct(start) + count_distinct(label)


def holds_ids(name: object, values: pd.Index, codes: np.ndarray, rows: Codes) -> bool:
    """Whether a column may name people or things, by its own name or by what its values fix."""
    words, kind = words_of(name), combine(rows.group, rows.label)
    kinds, pairs, count = count_distinct(kind), count_distinct(kind, codes), count_distinct(codes)
    if RUN.fullmatch(words) or pairs == kinds:  # such as the class's own ID
        return False
    if person := PERSON.fullmatch(words):
        numbered = len(values) > 4 and any(character.isdigit() for character in str(values[0]))
        return bool(person["numbered"]) or numbered or len(values) >= MANY
    if THING.fullmatch(words):
        return len(values) >= MANY and not re.search("class|label|pred|target|group", words)
    if count < MANY or count > 0.75 * len(codes) or count_distinct(rows.label, codes) > count:
        return False
    # A fine class fixes a label too. Only an example also fixes its group, or is once in each.
    if count_distinct(combine(rows.group, rows.seed), codes) == len(codes):
        return count > count_distinct(rows.label) > 1 and pairs > count
    varied = kinds > max(count_distinct(rows.group), count_distinct(rows.label))
    return count >= 3 * kinds and varied and pairs == count


def holds_runs(
    name: object, codes: np.ndarray, run: np.ndarray, kind: np.ndarray, has_ids: bool
) -> bool:
    """Whether a column splits each run into parts that sat the same test."""
    if codes.max() > 1000 or (parts := count_distinct(run, codes)) == count_distinct(run):
        return False
    chance, words = unevenness(codes, run, kind), words_of(name)
    if RUN.fullmatch(words):
        # A `trial` or a `rep` can describe an example. A `run_id` or a `random_seed` cannot.
        plainly = words == "run" or "_" in words or "seed" in words
        return chance == 0 or (not has_ids and (plainly or chance < TOO_EVEN))
    # The arms of a balanced design are alike too, but seldom have uneven numbers.
    sizes = np.bincount(combine(combine(run, kind), codes))
    uneven = len(np.unique(sizes[sizes > 0])) > 2 and len(codes) >= 30 * parts
    return chance == 0 and not has_ids and (uneven or bool(MAYBE_RUN.fullmatch(words)))


def lists_examples_again(group: np.ndarray, label: np.ndarray) -> bool:
    """Whether a shuffled list of examples comes several times: whole, or row by row."""
    for times in np.flatnonzero(len(group) % np.arange(2, 1001) == 0) + 2:
        for shape, axis in (((times, -1), 0), ((-1, times), 1)):
            both = [np.moveaxis(each.reshape(shape), axis, 0) for each in (group, label)]
            starts = (each[:2, :100] for each in both)  # a quick look first
            if all((each == each[0]).all() for each in chain(starts, both)):
                groups, labels = (each[0, :400] for each in both)
                if is_shuffled(labels, count_distinct(groups, labels)):
                    return True
    return False


def is_shuffled(labels: np.ndarray, kinds: int | None = None) -> bool:
    """Labels that are sorted, or that take turns, would repeat without any copying."""
    changes = np.diff(labels) != 0
    if changes.sum() <= 3 * min(kinds or count_distinct(labels), len(labels) / 6):
        return False
    return len(zlib.compress(labels.astype(np.uint8).tobytes())) > 40 + count_distinct(labels)
