"""Checking that columns hold categories, and turning them into integer codes."""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd
from pyarrow.types import is_dictionary

from fairssl.benefit import EVERYBODY
from fairssl.codes import flattened, renumber
from fairssl.errors import InputError, shown, unknown_name
from fairssl.inputs.cells import MAYBE_NO_LABEL, NO_LABEL, NO_VALUE, as_class, folded, tidy

LIMITS = {"rows": 20_000_000, "groups": 10_000, "seeds": 1_000, "experiments": 1_000}
LIMITS["groups times seeds"] = 2_000_000
ID_ADVICE = "The usual cause is a column of IDs or measurements. Name a column of categories."
PROBABILITIES = "Give labels, not probabilities: apply your threshold first."
CODED = re.compile(r"[\W\d]*[a-z]?[\W\d]*|yes|no|true|false")  # says nothing by itself
MOST_LONE = 20  # more groups than this, with hardly anybody in each, are not categories

# The columns that tell the experiments in one of our own tables apart.
SETTING_COLUMNS = ["method", "n_labeled", "treatment"]

Encoded = tuple[np.ndarray, pd.Index]  # a code for each row, and the value of each code


def check_rows(count: int) -> None:
    """Refuse a table that is too long."""
    if count > LIMITS["rows"]:
        raise InputError(
            f"The table has more than {LIMITS['rows']:,} rows, which is the limit. "
            "Split it by experiment, or take a sample of the test examples."
        )


def check_columns(present: list[str], needed: Sequence[str]) -> None:
    """Refuse a needed column that is missing, or that is there twice."""
    for column in needed:
        if column not in present:
            raise unknown_name("column", column, present)
        if present.count(column) > 1:
            raise InputError(f"The table has more than one column named {column!r}.")


def with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Let the named levels of the index, such as the groups, be used as columns."""
    levels = [name for name in table.index.names if isinstance(name, str) and name not in table]
    if not levels:
        return table
    return table.assign(**{name: table.index.get_level_values(name) for name in levels})


def factorize(table: pd.DataFrame, column: str, sort: bool = False) -> Encoded:
    """Return a code for each row, which is -1 for a missing value, and the value of each code."""
    cells = table[column]
    if len(cells) and isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        numbers = cells.to_numpy(int)
        if int(numbers.max()) - (least := int(numbers.min())) < 4 * len(numbers):
            codes, values = renumber(numbers - least if least else numbers)  # with no hash table
            return codes, pd.Index(values + least if least else values, cells.dtype, copy=False)
    if isinstance(cells.dtype, pd.ArrowDtype) and is_dictionary(cells.dtype.pyarrow_dtype):
        cells = cells.astype(object)  # or its unused values would get codes too
    try:
        codes, values = pd.factorize(cells, sort=sort)
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {column!r} holds lists, or values that cannot be compared. "
            "Each cell must hold one name or number."
        ) from None
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    return codes, values


def encode(table: pd.DataFrame, column: str, sort: bool = False) -> Encoded:
    """Like `factorize`, but no cell may be empty."""
    codes, values = factorize(table, column, sort)
    if (empty := empty_cells(codes, values)) is not None:
        raise InputError(
            f"Column {column!r} is empty in {first_row(table, empty)}. Fill it in, or remove "
            "the row."
        )
    return codes, values


def empty_cells(codes: np.ndarray, values: pd.Index, marks: Collection = ()) -> np.ndarray | None:
    """Mark the rows that hold nothing, or one of the `marks` for it. None if no row does."""
    blank = values.isin(["", *marks]) if values.dtype.kind == "O" else np.zeros(len(values), bool)
    return np.append(blank, True)[codes] if blank.any() or codes.min(initial=0) < 0 else None


def encode_names(table: pd.DataFrame, column: str, sort: bool) -> Encoded:
    """Like `encode`, for groups. ``NA`` can be a group's name, but Stata's ``.`` cannot."""
    codes, values = encode(table, column, sort)
    if values.dtype.kind == "O" and (marks := matching(NO_VALUE, values)).any():
        raise InputError(
            f"{cell(table, column, marks[codes])}, which marks a missing group. Remove those "
            "rows, or give them a name such as 'unknown'."
        )
    return codes, values


def matching(pattern: re.Pattern, names: pd.Index) -> np.ndarray:
    """Mark the names that fit a pattern once they are tidied and folded."""
    return np.array([bool(pattern.fullmatch(folded(tidy(name)))) for name in names.tolist()])


def refuse_measurements(columns: Sequence[str], parts: list[tuple], sizes: np.ndarray) -> None:
    """Refuse a column of groups that holds fractions, of which many have next to nobody."""
    if sizes.min() >= 5:
        return
    for column, own in zip(columns, zip(*parts, strict=True), strict=True):
        people = pd.Series(sizes).groupby(pd.Index(own, tupleize_cols=False), sort=False).sum()
        scattered = len(people) > MOST_LONE and (people < 5).mean() > 0.1
        if scattered or (len(people) > 5 and people.max() == 1):
            numbers = pd.to_numeric(people.index.astype(str), errors="coerce").to_numpy(float)
            if np.mean(np.isfinite(numbers) & (numbers != numbers.round())) > 0.5:
                raise InputError(
                    f"{column!r} holds a measurement with {len(people):,} values, such as "
                    f"{shown(own[0])}, and not groups. Cut it into bands, as with pandas.cut."
                )


def marks_of_no_label(classes: Sequence) -> np.ndarray:
    """Which values stand for "no label": a word that says so, or -1 beside classes from 0 up."""
    words = [folded(str(as_class(tidy(each)))) for each in classes]
    marks = np.array([bool(NO_LABEL.fullmatch(word)) for word in words])
    if len(words) > 2:  # -1 and 1 are two honest classes
        # So are -1 beside -2, and "-" beside "+".
        kinds = [re.sub(r"^-\d.*", "-1", re.sub(r"^\W+$", "?", word)) for word in words]
        marks |= [
            bool(MAYBE_NO_LABEL.fullmatch(word)) and kinds.count(kind) == 1
            for word, kind in zip(words, kinds, strict=True)
        ]
    return marks


def encode_together(
    table: pd.DataFrame, columns: Sequence[str], kind: str
) -> tuple[np.ndarray, list[tuple]]:
    """Number the combinations of some columns that occur, in sorted order, up to a limit."""
    codes, names = np.zeros(len(table), dtype=int), [()]
    for position, column in enumerate(columns):
        if table[column].dtype.kind != "i":  # IDs show themselves long before all are sorted
            check_count(len(factorize(table.head(2 * LIMITS[kind]), column)[1]), [column], kind)
        own, values = (encode_names if kind == "groups" else encode)(table, column, sort=True)
        check_count(len(values), [column], kind)
        if position:
            own, used = pd.factorize(flattened(codes, own, len(values)), sort=True)
            check_count(len(used), columns[: position + 1], kind)
        else:
            used = np.arange(len(values))
        before, added = np.divmod(used, len(values))
        codes = own
        names = [(*names[old], new) for old, new in zip(before, values[added], strict=True)]
    return codes, names


def check_count(count: int, columns: Sequence[str], kind: str) -> None:
    """Refuse too many groups, seeds or experiments."""
    if count > LIMITS[kind]:
        raise InputError(
            f"Splitting by {' and '.join(map(repr, columns))} makes more than {LIMITS[kind]:,} "
            f"{kind}, which is the limit. {ID_ADVICE}"
        )


def first_row(table: pd.DataFrame, mask: np.ndarray) -> str:
    """Name the first row for which `mask` is true, and count the others."""
    others = np.count_nonzero(mask) - 1
    index, position = table.index, np.argmax(mask)
    # This goes into notes, and any other index may hold people's names or IDs.
    numbered = (
        index.dtype.kind in "iu" and index.name is None and index.max() < 2 * len(index) + 1000
    )
    first = f"row {index[position]}" if numbered else f"row {position + 1} from the top"
    return first + (f" and {others:,} more" if others else "")


def cell(table: pd.DataFrame, column: str, mask: np.ndarray) -> str:
    """Begin a message about the first cell of a column for which `mask` is true."""
    position = int(np.argmax(mask))
    value = shown(table[column].iloc[position])
    return f"Column {column!r} has {value} in row {table.index[position]}"


def check_frame(table: object) -> None:
    """Refuse an argument that is not a DataFrame with rows."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The table must be a pandas DataFrame, not {type(table).__name__}. "
            "To read a file, use fairssl.audit or fairssl.load_record."
        )
    if len(table) == 0:
        raise InputError("The table has no rows. Did a query match nothing?")


def join_names(parts: list[tuple]) -> pd.Index:
    """Name each intersection of groups, as in ``female / over 60``."""
    if len(parts[0]) <= 1:
        parts = [each or (EVERYBODY,) for each in parts]
        return pd.Index([name for (name,) in parts], name="group", tupleize_cols=False)
    names = pd.Index([" / ".join(map(str, each)) for each in parts], name="group")
    if names.has_duplicates:  # a name has the separator in it
        names = pd.Index([" / ".join(map(repr, each)) for each in parts], name="group")
    return names


def titles_of(columns: Sequence[str], parts: list[tuple]) -> dict[Hashable, str]:
    """Write each group whose name is only a code beside its column, as in ``disabled = 1``."""
    coded = [
        column != "group" and any(CODED.fullmatch(folded(str(value))) for value in set(values))
        for column, values in zip(columns, zip(*parts, strict=True), strict=True)
    ]
    if not any(coded):
        return {}
    prefixes = [f"{column} = " * is_coded for column, is_coded in zip(columns, coded, strict=True)]
    titles = (" / ".join(map("{}{}".format, prefixes, each)) for each in parts)
    return dict(zip(join_names(parts), titles, strict=True))
