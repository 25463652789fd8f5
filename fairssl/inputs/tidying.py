"""Tidying a table: dropping rows without data, and making cells equal that mean the same.

The work is done once for each distinct value, not for each row.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from fairssl.errors import InputError, shown
from fairssl.inputs.cells import GROUPED, NUMBER, as_class, as_name, folded, spelling, tidy
from fairssl.inputs.columns import SETTING_COLUMNS, factorize
from fairssl.inputs.quantities import are_codes
from fairssl.inputs.roles import Columns, as_list, may_be_ids

BLANK = re.compile(r"|:?-{2,}:?|```")  # Markdown's rules and fences too
BETWEEN_TAGS = re.compile(r"[#|;,+&]")


@dataclass(frozen=True)
class Cells:
    """A column as codes, and the tidied text of each code. An empty cell is ``""``."""

    codes: np.ndarray
    texts: list[str]
    ordered: bool  # whether the order of the texts is the user's own

    @classmethod
    def of(cls, table: pd.DataFrame, column: str) -> "Cells":
        """Encode a column."""
        ordered = isinstance(table[column].dtype, pd.CategoricalDtype)
        codes, values = factorize(table, column, sort=ordered)
        texts = [tidy(value) for value in values.tolist()] + [""]  # which the code -1 picks
        return cls((codes % len(texts)).astype(np.min_scalar_type(len(texts))), texts, ordered)

    def where(self, passes: Iterable[object]) -> np.ndarray:
        """Spread a yes or no for each text over the rows."""
        return np.array([bool(each) for each in passes])[self.codes]

    def among(self, texts: Collection[str]) -> np.ndarray:
        """Mark the rows that have one of some texts."""
        return self.where(text in texts for text in self.texts)

    def counts(self) -> Counter[str]:
        """How many rows have each text that is not empty."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.texts, np.bincount(self.codes).tolist(), strict=False):
            counts[text] += count
        return Counter({text: count for text, count in counts.items() if text and count})

    def column(self, meaning: dict[str, Hashable]) -> pd.Categorical:
        """Replace each text by its meaning. Texts that have none become empty cells."""
        values = list(dict.fromkeys(meaning[text] for text in self.texts if text in meaning))
        if not self.ordered:
            values.sort(key=lambda value: (isinstance(value, str), value))
        code_of = {value: code for code, value in enumerate(values)}
        codes = np.array([code_of.get(meaning.get(text), -1) for text in self.texts], np.int32)
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(values))


def holds_no_data(cells: dict[str, Cells], telling: Iterable[str]) -> np.ndarray:
    """Find blank rows, ruled lines, and headers that repeat the `telling` columns' names."""
    blank = [each.where(map(BLANK.fullmatch, each.texts)) for each in cells.values()]
    header = [
        cells[name].where(spelling(text[:200]) == spelling(name) for text in cells[name].texts)
        for name in telling
    ]
    return np.all(blank, axis=0) | np.all(header, axis=0)


def without(
    rows: np.ndarray, table: pd.DataFrame, cells: dict[str, Cells]
) -> tuple[pd.DataFrame, dict[str, Cells]]:
    """Drop the marked rows from a table, and from its columns' cells."""
    if not rows.any():
        return table, cells
    kept = {name: replace(each, codes=each.codes[~rows]) for name, each in cells.items()}
    return table[~rows], kept


def tidied(table: pd.DataFrame, columns: Columns, notes: list[str]) -> pd.DataFrame:
    """Drop the rows that hold no data, and give each column's cells their meaning."""
    columns, exact = columns.settled(list(table.columns)), columns.exact
    names = [*columns.named, *SETTING_COLUMNS, *as_list(columns.identity)]
    classes = [name for name in dict.fromkeys([columns.label, *columns.models]) if name in table]
    categories = [*classes, *columns.groups, *columns.experiments, columns.seed, columns.identity]
    ids = [name for name in (columns.example, columns.cluster) if name and name not in categories]
    names = [name for name in names if name in table and name not in [*ids, columns.weight]]
    cells = {name: Cells.of(table, name) for name in names}

    # A class can have a model's name, so a header must repeat the other names too.
    no_data = holds_no_data(cells, [name for name in [*classes, *columns.groups] if name in cells])
    if columns.example in ids:  # an example with no answers is data
        numbered = table[columns.example][no_data].astype("string").str.contains(r"\d", na=False)
        no_data[no_data] = ~numbered.to_numpy(bool)
    table, cells = without(no_data, table, cells)

    result = {
        name: tidy_ids(own) if name in ids or (may_be_ids(name) and name not in cells) else own
        for name, own in table.items()
    }
    for name in [name for name in cells if name not in classes]:
        key: Callable[[str], Hashable] = str if exact else as_name
        if name == columns.n:  # 1.000 is a thousand, unless the accuracies have such decimals
            marks = set(",.") - set("".join(cells[columns.baseline].texts))
            key = partial(as_class, thousands="".join(marks))
        result[name] = tidy_names(cells[name], key)
        note_spellings(name, cells[name], key, notes, quoted=name in columns.groups)

    answers, labelled = {name: cells[name] for name in classes}, columns.label in cells
    thousands = marks_of_thousands(answers) if labelled and not exact else ""
    key = str if exact else cache(partial(as_class, thousands=thousands))
    meaning = meanings(answers.values(), key)
    for name, own in answers.items():
        result[name] = own.column(meaning)
        note_spellings(name, own, key, notes, quoted=name == columns.label)
    if labelled and not exact:
        refuse_merged_classes(cells, columns, meaning)
        refuse_reordered_tags(cells, columns, meaning)
    return pd.DataFrame(result, index=table.index)


def spellings_of(texts: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    """Sort texts by what they mean. Where a meaning has several, they may yet be two classes."""
    spellings = defaultdict(list)
    for text in texts:
        spellings[key(text)].append(text)
    return spellings


def meanings(columns: Iterable[Cells], key: Callable[[str], Hashable]) -> dict[str, Hashable]:
    """Give texts with one key one meaning: its number, or the first column's usual spelling."""
    texts = dict.fromkeys(text for each in columns for text, _ in each.counts().most_common())
    return {
        text: own[0] if isinstance(value, str) and not NUMBER.fullmatch(value) else value
        for value, own in spellings_of(texts, key).items()
        for text in own
    }


def tidy_names(cells: Cells, key: Callable[[str], Hashable]) -> pd.Categorical:
    """Spell each name one way. Numbers among words become words too."""
    meaning = meanings([cells], key)
    if len({type(value) for value in meaning.values()}) > 1:
        meaning = {text: str(value) for text, value in meaning.items()}
    return cells.column(meaning)


def note_spellings(
    name: str, cells: Cells, key: Callable[[str], Hashable], notes: list[str], quoted: bool
) -> None:
    """Say that a column had two spellings of one value."""
    texts = (text for text, _ in cells.counts().most_common())
    if merged := next((own for own in spellings_of(texts, key).values() if len(own) > 1), None):
        which = f"spellings such as {shown(merged[0])} and {shown(merged[1])}"
        notes.append(
            f"In column {name!r}, {which if quoted else 'some spellings'} were taken to be the "
            "same. To keep them apart, use exact=True (--exact)."
        )


def tidy_ids(ids: pd.Series) -> pd.Series:
    """Tidy a column with too many distinct values to treat one by one."""
    if not isinstance(ids.dtype, pd.StringDtype):
        return ids
    ids = ids.str.strip()
    decimal = ids.str.endswith((".0", ",0"), na=False)
    return ids.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True) if decimal.any() else ids


def marks_of_thousands(answers: Mapping[str, Cells]) -> str:
    """Whether ``36,000`` and ``36.000`` are 36 or 36000, by the other labels and predictions."""
    marks, texts = "", {text for each in answers.values() for text in each.counts()}
    either = {
        text: m[1] for text in texts if (m := GROUPED.fullmatch(text)) and NUMBER.fullmatch(text)
    }
    sure = set(map(as_class, texts - set(either))) if either else set()
    for mark in sorted(set(either.values())):
        own = sorted(text for text in either if either[text] == mark)
        large, small = ([text for text in own if as_class(text, m) in sure] for m in (mark, ""))
        # Nobody pads 36 to 36,000 in a column that also has a bare 12.
        padded = mark == "," and any(
            any(map(str.isdecimal, each.texts))
            and any(t[-1:] == "0" for t in {*own} & {*each.texts})
            for each in answers.values()
        )
        if large and small and not padded:
            raise InputError(
                f"The {mark!r} in {shown(large[0])} may mark thousands or decimals, and the other "
                "answers fit both. Write the numbers with no separator of thousands or, to "
                "compare them as they are written, use exact=True (--exact)."
            )
        marks += mark * bool(padded or large or (mark == "," and not small))
    return marks


def refuse_merged_classes(
    cells: dict[str, Cells], columns: Columns, meaning: dict[str, Hashable]
) -> None:
    """Two spellings may be two classes if both are labels, and a model predicts both."""
    labels = cells[columns.label]
    spellings = spellings_of(labels.counts(), meaning.__getitem__)
    doubtful = {v: t for v, t in spellings.items() if len(t) > 1 and not isinstance(v, bool)}
    predicted = {model: cells[model].counts() for model in columns.models if doubtful}
    for value, texts in doubtful.items():
        # Version 3.10 is not 3.1, whatever is predicted.
        clash = isinstance(value, float) and are_codes(pd.Series(list(labels.counts())))
        for model in columns.models:
            own, both = cells[model], [text for text in texts if text in predicted[model]]
            # Files that were joined can differ in spelling, but no row of theirs mixes the two.
            clash |= len(both) > 1 and (
                len(spellings) == 1
                or columns.label in columns.groups
                or any((labels.among([one]) & own.among({*both} - {one})).any() for one in both)
            )
        if clash:
            raise InputError(
                f"Both {shown(texts[0])} and {shown(texts[1])} are labels, which a model may tell "
                "apart. If they are two classes, use exact=True (--exact). If they are one, spell "
                "it one way."
            )


def refuse_reordered_tags(
    cells: dict[str, Cells], columns: Columns, meaning: dict[str, Hashable]
) -> None:
    """A cell such as ``fees|login`` may be a set of labels, which another order does not change."""

    @cache
    def tags(text: str) -> set[str]:
        return {tag.strip(" '\"[](){}") for tag in BETWEEN_TAGS.split(folded(text))}

    labels = cells[columns.label]
    several = labels.where(BETWEEN_TAGS.search(text[:-1]) for text in labels.texts)
    for model in columns.models:
        own = cells[model]
        for first, second in sorted({*zip(labels.codes[several], own.codes[several], strict=True)}):
            label, answer = labels.texts[first], own.texts[second]
            if meaning.get(label) != meaning.get(answer) and tags(label) == tags(answer):
                raise InputError(
                    f"Column {model!r} has {shown(answer)} where the label is {shown(label)}. If "
                    "these are sets of labels, write each set in one order. If the order matters, "
                    "use exact=True (--exact)."
                )
