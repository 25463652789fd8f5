"""Adult and COMPAS: tables about people, with a yes-or-no outcome."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from fairssl.datasets.arrays import from_arrays
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, fetch, read_rows
from fairssl.errors import InputError, shown

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult"
ADULT = {
    "train": Source(
        "adult/adult.data",
        f"{UCI}/adult.data",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    ),
    "test": Source(
        "adult/adult.test",
        f"{UCI}/adult.test",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    ),
}
COMPAS = Source(
    "compas/compas-scores-two-years.csv",
    "https://raw.githubusercontent.com/propublica/compas-analysis/"
    "bafff5da3f2e45eca6c2d5055faad269defd135a/"
    "compas-scores-two-years.csv",
    "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
)
PUBLISHED_ROWS = {"adult.data": 32_561, "adult.test": 16_281, "compas-scores-two-years.csv": 7_214}

ADULT_COLUMNS = {
    "age": int,
    "workclass": str,
    "fnlwgt": int,  # a survey weight
    "education": str,
    "education-num": int,
    "marital-status": str,
    "occupation": str,
    "relationship": str,
    "race": str,
    "sex": str,
    "capital-gain": int,
    "capital-loss": int,
    "hours-per-week": int,
    "native-country": str,
    "label": str,
}
# The file also names people, and has columns that give the outcome away. Neither is read.
COMPAS_COLUMNS = {
    "sex": str,
    "race": str,
    "age": int,
    "juv_fel_count": int,
    "juv_misd_count": int,
    "juv_other_count": int,
    "priors_count": int,
    "c_charge_degree": str,
    "decile_score": int,
    "two_year_recid": int,
}
RARE = 0.02  # a smaller category gets no feature of its own


def adult_table() -> pd.DataFrame:
    """Both official files. The label is 1 for an income above $50,000, and `part` is the file."""
    parts = []
    for part, source in ADULT.items():
        path = fetch(source)
        rows = read_rows(path, names=list(ADULT_COLUMNS), comment="|")  # adult.test has a title
        rows = typed(rows, ADULT_COLUMNS, path)
        labels = rows["label"].str.rstrip(".").map({"<=50K": 0, ">50K": 1})
        refuse_cells(rows["label"], labels.isna(), path)
        parts.append(rows.assign(label=labels, part=part))
    return pd.concat(parts, ignore_index=True)


def compas_table() -> pd.DataFrame:
    """The rows that pass ProPublica's filter. The label is 1 for a new charge within two years."""
    path = fetch(COMPAS)
    rows = read_rows(path)
    for name in [*COMPAS_COLUMNS, "days_b_screening_arrest", "is_recid", "score_text"]:
        if name not in rows:
            raise InputError(f"{path} has no column {name!r}. {REPLACE}")
    table = typed(rows, COMPAS_COLUMNS, path)
    # A score made long before or after the arrest may belong to another offence.
    kept = pd.to_numeric(rows["days_b_screening_arrest"], errors="coerce").between(-30, 30)
    kept &= (rows["is_recid"] != "-1") & (rows["c_charge_degree"] != "O")
    kept &= ~rows["score_text"].isin(["", "N/A"])
    return table[kept].rename(columns={"two_year_recid": "label"}).reset_index(drop=True)


def adult() -> Dataset:
    """Incomes, grouped by sex. The features leave out sex and race."""
    table = adult_table()
    used = table.drop(columns=["label", "part", "sex", "race", "fnlwgt", "education"])
    money = ["capital-gain", "capital-loss"]
    used[money] = np.log1p(used[money])
    test = (table["part"] == "test").to_numpy()
    return from_arrays(features(used), table["label"], table["sex"], test=test, name="adult")


def compas() -> Dataset:
    """New charges, grouped by race. The features leave out race, sex and COMPAS's own score."""
    table = compas_table()
    used = table.drop(columns=["label", "sex", "race", "decile_score"])
    return from_arrays(features(used), table["label"], table["race"], test=0.3, name="compas")


def features(table: pd.DataFrame) -> pd.DataFrame:
    """One-hot encode the text. Once standardised, a rare category would dwarf all else."""
    words = pd.get_dummies(table.select_dtypes(exclude="number"))
    return table.select_dtypes("number").join(words.loc[:, words.mean() >= RARE])


def typed(rows: pd.DataFrame, columns: dict[str, type], path: Path) -> pd.DataFrame:
    """Keep `columns`, each as its type, and notice a file that is damaged or cut short."""
    table = {}
    for name, kind in columns.items():
        cells = rows[name].fillna("").str.strip()
        refuse_cells(cells, ~cells.str.fullmatch(r"\d{1,15}" if kind is int else ".+"), path)
        table[name] = cells.astype(kind)
    if len(rows) != PUBLISHED_ROWS[path.name]:
        warnings.warn(
            f"{path} has {len(rows):,} rows, and the published file has "
            f"{PUBLISHED_ROWS[path.name]:,}. Results will differ from the book's.",
            stacklevel=2,
        )
    return pd.DataFrame(table)


def refuse_cells(cells: pd.Series, wrong: pd.Series, path: Path) -> None:
    """Name the first cell that cannot be right."""
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"{path} has {shown(cells.iloc[row])} as the {cells.name} of person {row + 1}. "
            f"It is cut short or damaged. {REPLACE}"
        )
