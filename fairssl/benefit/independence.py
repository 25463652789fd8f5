"""Noticing rows that are not independent people, since each would narrow the intervals.

There are three signs: a column of IDs repeats within a run, a column tells runs apart, or one
shuffled list of labels and groups comes several times. A file is searched in every column with
a telling name, and in the first 20 others that hold whole numbers or short words.
"""

import re
import zlib
from contextlib import suppress

import numpy as np
import pandas as pd

from fairssl.benefit.arguments import Columns
from fairssl.codes import combine, count_distinct
from fairssl.errors import InputError
from fairssl.tables.cells import spelling
from fairssl.tables.columns import cell, factorize

# For names in lower case, with their words joined by underscores.
PEOPLE = (
    "person|patient|subject|participant|respondent|individual|user|customer|client|member|"
    "student|applicant|employee|household|speaker|author|writer"
)
SUFFIX = "(u?u?id|guid|identifier|key|no|nr|number|hash)s?"
PERSON = re.compile(rf"(.*_)?({PEOPLE})(?P<numbered>_?({SUFFIX}|idx|index|code|name))?")
THING = re.compile(
    rf"(.*_)?{SUFFIX}|id_.*|[psu]id|mrn|ssn|name|e_?mail|(.*_)?(file_?(name)?|path|url)|"
    "(image|img|sample|item|instance|example|case|record|document|doc|video)(_?(id|idx|index|name))?"
)
RUN = re.compile(
    r"(.*_)?(seed|random_state)(_.*)?|((model|training|train|cv)_)?(run|trial|repeat|repetition|"
    rf"replicate|replication|rep|restart|iteration|iter)s?(_?({SUFFIX}|idx|index|name|num))?"
)
MAYBE_RUN = re.compile(r"(.*_)?(fold|split|model|version|epoch|checkpoint|experiment)(_.*)?")
MANY = 20  # a column with fewer values holds categories, unless its name says otherwise
OTHERWISE = "If every row is a different person, say so with cluster=False (--no-cluster)."


def words_of(column: object) -> str:
    """Write ``PatientID`` as ``patient_id``."""
    return spelling(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", str(column)))


def is_telling(column: object) -> bool:
    """Whether a column's name suggests IDs or runs."""
    return any(each.fullmatch(words_of(column)) for each in (PERSON, THING, RUN, MAYBE_RUN))


def refuse_dependent_rows(
    table: pd.DataFrame,
    columns: Columns,
    experiment: np.ndarray,
    seed: np.ndarray,
    group: np.ndarray,
    label: np.ndarray,
) -> None:
    """Stop where the columns without a role, or the order of the rows, show that examples repeat.

    The other arguments are codes. Within an experiment and seed, an example should have one row.
    """
    spare = {}
    for name in table.columns.drop_duplicates(keep=False).difference(columns.named, sort=False):
        if is_telling(name) or table[name].dtype.kind in "iuO":
            with suppress(InputError):  # a column of lists
                codes, values = factorize(table, name)
                if len(values) > 1 and (is_telling(name) or may_tell(codes, group, label)):
                    blank = np.append(values.isin([""]), True)  # the last is for the code -1
                    spare[name] = np.where(blank[codes], -1, codes), values
    has_ids = columns.example is not None
    if has_ids and not spare:
        return
    run = combine(experiment, seed)
    kind = combine(combine(run, group), label)

    repeats = []
    for name, (codes, values) in spare.items():
        known = codes >= 0
        if known.any() and holds_ids(name, values, codes[known], group[known], label[known]):
            again = known & pd.Index(combine(run, codes + 1)).duplicated()
            has_ids |= not again.any()
            repeats += [cell(table, name, again)] if again.any() else []
    for name, (codes, _) in spare.items():
        if holds_runs(name, codes + 1, run, kind, has_ids):
            raise InputError(
                f"Column {name!r} seems to tell apart runs on the same test examples, which would "
                f"count as more people. Name it with seed= (--seed), or with by= (--by) to report "
                f"each alone. {OTHERWISE}"
            )
    if repeats:
        raise InputError(
            f"{repeats[0]}, as an earlier row does. If rows belong to one person or thing, name "
            "that column with cluster= (--cluster). If they are several runs, name it with "
            f"example= (--example), and the runs' column with seed= (--seed). {OTHERWISE}"
        )
    first = run == run[0]
    if not has_ids and lists_examples_again(kind[first], label[first]):
        raise InputError(
            "The table lists the same labels and groups several times over, as runs on one test "
            "set do. Add a column that tells the runs apart, and name it with seed= (--seed), or "
            f"one of people's IDs for cluster= (--cluster). {OTHERWISE}"
        )


def may_tell(codes: np.ndarray, group: np.ndarray, label: np.ndarray) -> bool:
    """A quick look, which most features fail: runs are of one size, and an ID fixes the rest."""
    start, kind = codes[:5000] + 1, combine(group[:5000], label[:5000])
    one_size = not np.ptp(np.bincount(codes + 1)[1:])
    return one_size or count_distinct(kind, start) <= count_distinct(start) + count_distinct(kind)


def holds_ids(
    name: object, values: pd.Index, codes: np.ndarray, group: np.ndarray, label: np.ndarray
) -> bool:
    """Whether a column names people or things, by its own name or by what its values fix."""
    words, kind = words_of(name), combine(group, label)
    kinds, pairs = count_distinct(kind), count_distinct(kind, codes)
    if RUN.fullmatch(words) or pairs == kinds:  # such as the class's own ID
        return False
    if person := PERSON.fullmatch(words):
        numbered = len(values) > 4 and any(character.isdigit() for character in str(values[0]))
        return bool(person["numbered"]) or numbered or len(values) >= MANY
    if THING.fullmatch(words):
        return len(values) >= MANY and not re.search("class|label|pred|target|group", words)
    # An age fixes an age group, and a fine class a label. Only an example fixes both.
    return (
        max(MANY, 3 * kinds) <= len(values) <= 0.75 * len(codes)
        and kinds > max(count_distinct(group), count_distinct(label))
        and pairs == count_distinct(codes)
    )


def holds_runs(
    name: object, codes: np.ndarray, run: np.ndarray, kind: np.ndarray, has_ids: bool
) -> bool:
    """Whether a column splits each run into parts that sat the same test."""
    if codes.max() > 1000 or (parts := count_distinct(run, codes)) == (runs := count_distinct(run)):
        return False
    # Such parts have equally many rows of every group and label.
    pairs = combine(kind, codes)
    rows, whole = np.bincount(pairs)[pairs], np.bincount(kind)[kind]
    alike = bool((rows * (parts / runs) == whole).all())
    if RUN.fullmatch(words_of(name)):
        return alike or not has_ids
    # So do the arms of a balanced design, but those seldom have uneven numbers.
    uneven = alike and len(np.unique(rows)) > 2 and len(codes) >= 30 * parts
    return not has_ids and (uneven or (alike and bool(MAYBE_RUN.fullmatch(words_of(name)))))


def lists_examples_again(kind: np.ndarray, label: np.ndarray) -> bool:
    """Whether a shuffled list of examples comes several times: whole, or row by row."""
    for times in np.flatnonzero(len(kind) % np.arange(2, 1001) == 0) + 2:
        for shape, axis in (((times, -1), 0), ((-1, times), 1)):
            kinds, labels = (np.moveaxis(each.reshape(shape), axis, 0) for each in (kind, label))
            if (kinds[:, :100] == kinds[0, :100]).all() and (kinds == kinds[0]).all():
                # Labels that are sorted, or that take turns, would repeat without any copying.
                changes = np.diff(labels[0, :400]) != 0
                shuffled = changes.sum() > 3 * len(np.unique(kinds[0, :400]))
                if shuffled and len(zlib.compress(changes.tobytes())) > 40:
                    return True
    return False
