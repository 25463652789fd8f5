"""Jigsaw's comments (Borkan et al., 2019), by the identity that they mention."""

from pathlib import Path

import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, data_folder, fetch, read_columns, read_rows
from fairssl.datasets.texts import toxicity_dataset
from fairssl.errors import InputError

SHARES = Source(
    "jigsaw/all_data_with_identities.csv",
    "https://huggingface.co/datasets/shlomihod/civil-comments-wilds/resolve/"
    "3fbfeca80bad0f3aec37e72fa07eff222b6e752f/all_data_with_identities.csv",
    "403e638c83a225d738a937ff98b61fd0631e30f710d57928c7766d413526b77f",
)
RATERS = "identity_individual_annotations.csv"
RATER_COLUMNS = {0: "id", 3: "gender", 4: "race"}  # by position, as the paper's script has them
# Tables with the share of raters who named each identity. The first that is there is used.
TABLES = ["all_data_with_identities.csv", "civil_comments.csv", "train.csv"]
GENDER_SAMPLE = "train_gender_sample.csv"
IDENTITIES = {
    "gender": ["male", "female", "male female", "transgender"],
    "race": ["asian", "black", "latino", "white"],
}


def jigsaw_comments(attribute: str) -> Dataset:
    """Comments that mention one of the paper's identities. The label is 1 for toxic."""
    folder = data_folder() / "jigsaw"
    if (folder / RATERS).exists() and (folder / "train.csv").exists():
        comments = by_first_rater(folder, attribute)
    else:
        names = TABLES + [GENDER_SAMPLE] * (attribute == "gender")
        present = [folder / name for name in names if (folder / name).exists()]
        comments = by_shares(present[0] if present else fetch(SHARES), attribute)
    comments = comments[comments["identity"].isin(IDENTITIES[attribute])]
    if comments.empty:
        raise InputError(f"No comment in {folder} mentions one of {IDENTITIES[attribute]}.")
    name = "jigsaw" if attribute == "gender" else "jigsaw-race"
    return toxicity_dataset(name, comments["comment_text"], comments["label"], comments["identity"])


def by_first_rater(folder: Path, attribute: str) -> pd.DataFrame:
    """The paper's rule: the first rater whose answer is exactly one of its identities decides."""
    answers = read_rows(folder / RATERS, usecols=list(RATER_COLUMNS))
    answers = answers.set_axis(list(RATER_COLUMNS.values()), axis=1)
    answers = answers[answers[attribute].isin(IDENTITIES[attribute])].drop_duplicates("id")
    comments = read_comments(folder / "train.csv", ["id"])
    return comments.assign(identity=comments["id"].map(answers.set_index("id")[attribute]))


def by_shares(path: Path, attribute: str) -> pd.DataFrame:
    """The nearest rule without single raters: the identities that over half of them named."""
    names = [name for name in IDENTITIES[attribute] if " " not in name]
    needed = [name for name in names if name != "transgender"]  # the sample has no such column
    comments = read_comments(path, needed, optional=names)
    identity = pd.Series("", index=comments.index)
    for name in [name for name in names if name in comments]:
        # An empty cell means that nobody was asked, which leaves the comment without a group.
        named = as_shares(comments[name], path, may_be_empty=True) > 0.5
        identity = identity.mask(named, identity + " " + name)
    return comments.assign(identity=identity.str.strip())


def read_comments(path: Path, needed: list[str], optional: list[str] | None = None) -> pd.DataFrame:
    """Read comments, and label those toxic that over half of the raters found so."""
    spellings = ["target", "toxicity"]
    comments = read_columns(path, ["comment_text", *needed], [*spellings, *(optional or [])])
    if not (found := [name for name in spellings if name in comments]):
        raise InputError(f"{path} has no column 'target' or 'toxicity'. {REPLACE}")
    # Kaggle counts exactly a half as toxic too, and the paper does not.
    return comments.assign(label=(as_shares(comments[found[0]], path) > 0.5).astype(int))


def as_shares(cells: pd.Series, path: Path, may_be_empty: bool = False) -> pd.Series:
    """Read a column of numbers from 0 to 1."""
    shares = pd.to_numeric(cells, errors="coerce")
    wrong = ~shares.between(0, 1) & ~(may_be_empty & (cells == ""))
    if wrong.any():
        row = int(wrong.argmax())  # the cell is not shown, since it may be hateful text
        raise InputError(
            f"{path} has no valid share {cells.name!r} for comment {row + 1}. "
            f"It is cut short or damaged. {REPLACE}"
        )
    return shares
