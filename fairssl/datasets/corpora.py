"""The published sets of texts. To add one, describe it in `CORPORA`, at the end of this file.

A reader takes the paths of one layout of a set. It returns the columns ``text`` and ``label``,
and either ``test`` for a set of topics or ``identity`` for a set about people.

Yahoo! Answers, Jigsaw's full files and the published archives of ``bios`` and ``civilcomments``
have been read only as made-up rows in the published layout.
"""

import html
import json
import re
import tarfile
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, data_folder, fetch, read_columns, read_rows
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError, shortened

GITHUB = "https://raw.githubusercontent.com"
AG_NEWS = (
    f"{GITHUB}/mhjabreel/CharCnn_Keras/555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv"
)
AG_NEWS_TOPICS = ["World", "Sports", "Business", "Sci/Tech"]
YAHOO_TOPICS = [
    "Society & Culture",
    "Science & Mathematics",
    "Health",
    "Education & Reference",
    "Computers & Internet",
    "Sports",
    "Business & Finance",
    "Entertainment & Music",
    "Family & Relationships",
    "Politics & Government",
]
JIGSAW_IDENTITIES = {
    "gender": ["male", "female", "male female", "transgender"],
    "race": ["asian", "black", "latino", "white"],
}
RATER_COLUMNS = {0: "id", 3: "gender", 4: "race"}  # by position, as the paper's script has them
HATEXPLAIN_LABELS = {"normal": 0, "offensive": 1, "hatespeech": 1}
# The first four are the nearest to the paper's black, asian, white and latino.
HATEXPLAIN_RACES = ["African", "Asian", "Caucasian", "Hispanic", "Arab", "Indian", "Indigenous"]
CIVIL_IDENTITIES = ["black", "white", "LGBTQ", "muslim", "other_religions"]
OCCUPATIONS = ["dentist", "nurse", "physician", "psychologist", "surgeon"]
GENDERS = ["female", "male"]
WILDS = Source(
    "all_data_with_identities.csv",
    "https://huggingface.co/datasets/shlomihod/civil-comments-wilds/resolve/"
    "3fbfeca80bad0f3aec37e72fa07eff222b6e752f/all_data_with_identities.csv",
    "403e638c83a225d738a937ff98b61fd0631e30f710d57928c7766d413526b77f",
)


@dataclass(frozen=True)
class Corpus:
    """A published set of texts.

    Attributes
    ----------
    layouts
        The files of each form in which people have it, and their reader. The first
        that is there is used.
    downloads
        What to fetch if none is. Every layout is looked for in their folder.
    identities
        For texts about people, the identities to keep. Each makes a group with each label.
    toxic, test
        Whether their labels say that a text is toxic, or else name its class; and the
        fraction of each group to hold out for testing.
    published_rows, validation
        For topics, the sizes of the official training and test parts, and the fraction
        of the first to hold out.
    """

    layouts: dict[tuple[str, ...], Callable[..., pd.DataFrame]]
    downloads: list[Source]
    identities: Sequence[str] = ()
    toxic: bool = True
    test: float = 0.4
    published_rows: tuple[int, int] = (0, 0)
    validation: float = 0.1


def load_corpus(name: str) -> Dataset:
    """Read one of the `CORPORA`, and divide it."""
    corpus = CORPORA[name]
    folder = (data_folder() / corpus.downloads[0].name).parent
    present = [files for files in corpus.layouts if all((folder / f).exists() for f in files)]
    files = present[0] if present else tuple(fetch(each).name for each in corpus.downloads)
    rows = corpus.layouts[files](*(folder / file for file in files))

    if corpus.identities:
        rows = rows[rows["identity"].isin(corpus.identities)]
        if rows.empty:
            raise InputError(f"No text in {folder} is about one of {corpus.identities}.")
        # Groups get names such as "female, toxic", but the labels stay 0 and 1, as FACT needs.
        words = np.where(rows["label"], "toxic", "not toxic") if corpus.toxic else rows["label"]
        texts, identities = rows["text"], rows["identity"]
        dataset = from_texts(texts, words, identities=identities, test=corpus.test, name=name)
        return replace(dataset, class_names=[0, 1]) if corpus.toxic else dataset

    test = rows["test"].to_numpy()
    sizes = np.bincount(test, minlength=2)
    for part, size, published in zip(("train", "test"), sizes, corpus.published_rows, strict=True):
        if size != published:
            warnings.warn(
                f"The {part} file of {name} has {size:,} rows, and the published file has "
                f"{published:,}.",
                stacklevel=2,
            )
    texts, labels = rows["text"], rows["label"]
    return from_texts(texts, labels, test=test, validation=corpus.validation, name=name)


def refuse_invalid(wrong: pd.Series, path: Path, what: str) -> None:
    """Name the first damaged row. Its cell is not shown, since it may be hateful text."""
    if wrong.any():
        raise InputError(
            f"{path} has no valid {what} in row {int(wrong.argmax()) + 1}. "
            f"It is cut short or damaged. {REPLACE}"
        )


def read_topics(
    topics: list[str], fields: int, path: Path, test: bool, content: IO[bytes] | None = None
) -> pd.DataFrame:
    """Read a file without a header: a topic's number from 1, and then some fields of text."""
    rows = read_rows(path, content=content, header=None).fillna("")
    if rows.shape[1] != 1 + fields:
        raise InputError(f"{path} has {rows.shape[1]} columns, not {1 + fields}. {REPLACE}")
    labels = rows[0].map({str(number): topic for number, topic in enumerate(topics, 1)})
    refuse_invalid(labels.isna(), path, "topic")
    return rows.assign(label=labels, test=test)


def read_ag_news(train: Path, test: Path) -> pd.DataFrame:
    """News summaries on four topics. Like MixText, we leave out the titles."""
    rows = pd.concat(read_topics(AG_NEWS_TOPICS, 2, path, path == test) for path in (train, test))
    # A backslash stands for a line break, and HTML's entities have lost their ampersand.
    texts = rows[2].str.replace(r"\\(?=\$)", "", regex=True).str.replace("\\", " ")
    texts = texts.str.replace(r" (#\d+|quot|amp);", r"&\1;", regex=True)
    return rows.assign(text=texts.map(html.unescape))


def read_questions(path: Path, test: bool, content: IO[bytes] | None = None) -> pd.DataFrame:
    """Questions on ten topics. Like MixText, we join each one's title, body and best answer."""
    rows = read_topics(YAHOO_TOPICS, 3, path, test, content)
    texts = (rows[1] + " " + rows[2] + " " + rows[3]).str.replace("\\n", " ").str.strip()
    return rows[["label", "test"]].assign(text=texts)


def read_yahoo(train: Path, test: Path) -> pd.DataFrame:
    """Read Yahoo's two files."""
    return pd.concat(read_questions(path, path == test) for path in (train, test))


def read_yahoo_archive(path: Path) -> pd.DataFrame:
    """Read them without unpacking them."""
    parts = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if match := re.fullmatch(r"(?:.*/)?(train|test)\.csv", member.name):
                    content = archive.extractfile(member)
                    parts[match[1]] = read_questions(path, match[1] == "test", content)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({shortened(error, 120)}). {REPLACE}") from None
    if len(parts) < 2:
        raise InputError(f"{path} does not hold both train.csv and test.csv. {REPLACE}")
    return pd.concat([parts["train"], parts["test"]])


def by_first_rater(attribute: str, raters: Path, path: Path) -> pd.DataFrame:
    """The paper's rule: the first rater whose answer is exactly one of its identities decides."""
    answers = read_rows(raters, usecols=list(RATER_COLUMNS))
    answers = answers.set_axis(list(RATER_COLUMNS.values()), axis=1)
    answers = answers[answers[attribute].isin(JIGSAW_IDENTITIES[attribute])].drop_duplicates("id")
    comments = read_comments(path, ["id"])
    return comments.assign(identity=comments["id"].map(answers.set_index("id")[attribute]))


def by_shares(attribute: str, path: Path) -> pd.DataFrame:
    """The nearest rule without single raters: the identities that over half of them named."""
    names = [name for name in JIGSAW_IDENTITIES[attribute] if " " not in name]
    needed = [name for name in names if name != "transgender"]  # the sample has no such column
    comments = read_comments(path, needed, optional=names)
    identity = pd.Series("", index=comments.index)
    for name in [name for name in names if name in comments]:
        # An empty cell means that nobody was asked, which leaves the comment without a group.
        named = over_half(comments[name].replace("", "0"), path)
        identity = identity.mask(named, identity + " " + name)
    return comments.assign(identity=identity.str.strip())


def read_comments(path: Path, needed: list[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read Jigsaw's comments, and label those toxic that over half of the raters found so."""
    spellings = ["target", "toxicity"]
    comments = read_columns(path, ["comment_text", *needed], [*spellings, *optional])
    if not (found := [name for name in spellings if name in comments]):
        raise InputError(f"{path} has no column 'target' or 'toxicity'. {REPLACE}")
    # Kaggle counts exactly a half as toxic too, and the paper does not.
    return comments.assign(text=comments["comment_text"], label=over_half(comments[found[0]], path))


def over_half(cells: pd.Series, path: Path) -> pd.Series:
    """Read a column of shares, and mark those above a half."""
    return read_shares(cells, path) > 0.5


def read_shares(cells: pd.Series, path: Path) -> pd.Series:
    """Read a column of numbers from 0 to 1."""
    shares = pd.to_numeric(cells, errors="coerce")
    refuse_invalid(~shares.between(0, 1), path, f"share {cells.name!r}")
    return shares


def read_wilds(path: Path) -> pd.DataFrame:
    """Read the test part of CivilComments-WILDS."""
    rows = read_columns(path, ["comment_text", "toxicity", "split", *CIVIL_IDENTITIES])
    rows = rows.rename(columns={"comment_text": "text", "toxicity": "toxic"})
    return with_one_identity(rows[rows["split"] == "test"], path)


def read_civil_comments(path: Path) -> pd.DataFrame:
    """Read a copy of it that has only the columns we need."""
    return with_one_identity(read_columns(path, ["text", "toxic", *CIVIL_IDENTITIES]), path)


def with_one_identity(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Keep each comment once, if it names one identity and its copies agree on the label."""
    # WILDS counts exactly a half of the raters as a yes.
    marks = rows[["toxic", *CIVIL_IDENTITIES]].apply(read_shares, path=path) >= 0.5
    # Sorted by text, both forms of the file give a seed the same examples.
    copies = marks.groupby(rows["text"].str.split().str.join(" "))
    marks = copies.any()[copies["toxic"].nunique() == 1]
    marks = marks[marks[CIVIL_IDENTITIES].sum(axis=1) == 1]
    named = marks[CIVIL_IDENTITIES].idxmax(axis=1)
    return pd.DataFrame({"label": marks["toxic"], "identity": named}).reset_index()


def read_bios(path: Path) -> pd.DataFrame:
    """Read a copy of the biographies that is one table."""
    return as_bios(read_columns(path, ["text", "occupation", "gender"]), path)


def read_bios_archive(path: Path) -> pd.DataFrame:
    """Read the published archive. Its parts are joined: the test part is too small for us."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {Path(name).name: name for name in archive.namelist()}
            parts = [
                pd.read_json(archive.open(members[f"{part}.jsonl"]), lines=True, dtype=False)
                for part in ("train", "validation", "test")
            ]
        rows = pd.concat(parts).rename(columns={"title": "occupation"})
        rows = rows[["text", "occupation", "gender"]].fillna("").astype(str)
    except (zipfile.BadZipFile, OSError, ValueError, KeyError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({shortened(error, 120)}). {REPLACE}") from None
    return as_bios(rows, path)


def as_bios(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Check each biography's occupation and gender, and leave out the few without a text."""
    rows = rows.assign(label=rows["occupation"].str.lower(), identity=rows["gender"].str.lower())
    refuse_invalid(~rows["label"].isin(OCCUPATIONS), path, "occupation")
    refuse_invalid(~rows["identity"].isin(GENDERS), path, "gender")
    return rows[rows["text"].str.strip() != ""]


def read_flattened_posts(path: Path) -> pd.DataFrame:
    """Read the HateXplain that has one row for each post."""
    rows = read_columns(path, ["comment", "label", "Race"])
    labels = rows["label"].map(HATEXPLAIN_LABELS)
    refuse_invalid(labels.isna(), path, "label")
    return pd.DataFrame({"text": rows["comment"], "label": labels, "identity": rows["Race"]})


def read_rated_posts(path: Path) -> pd.DataFrame:
    """Read the authors' HateXplain, which has each rater's answers."""
    try:
        posts = [by_majority(post) for post in json.loads(path.read_bytes()).values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is not HateXplain ({shortened(error, 120)}). {REPLACE}"
        ) from None
    return pd.DataFrame(posts, columns=["text", "label", "identity"])


def by_majority(post: dict) -> tuple[str, bool, str]:
    """The label is the majority's, and the race the one named most often, unless two tie."""
    raters = post["annotators"]
    toxic = sum(HATEXPLAIN_LABELS[rater["label"]] for rater in raters) > len(raters) / 2
    votes = Counter(race for each in raters for race in each["target"] if race in HATEXPLAIN_RACES)
    leaders = [race for race, count in votes.items() if count == max(votes.values())]
    return " ".join(post["post_tokens"]), toxic, leaders[0] if len(leaders) == 1 else ""


def jigsaw(attribute: str, *samples: str) -> Corpus:
    """Jigsaw's comments (Borkan et al., 2019), by the gender or the race that they mention."""
    tables = [WILDS.name, "civil_comments.csv", "train.csv", *samples]
    raters = "identity_individual_annotations.csv", "train.csv"
    return Corpus(
        {raters: partial(by_first_rater, attribute)}
        | {(table,): partial(by_shares, attribute) for table in tables},
        [replace(WILDS, name=f"jigsaw/{WILDS.name}")],
        identities=JIGSAW_IDENTITIES[attribute],
    )


CORPORA = {
    # Both as Zhang, Zhao and LeCun (2015) published them. The records' copy of AG News merges
    # three other projects' samples of the training file, and we do not know how two were drawn.
    "ag_news": Corpus(
        {("train.csv", "test.csv"): read_ag_news},
        [
            Source(f"ag_news/{part}.csv", f"{AG_NEWS}/{part}.csv", f"md5:{checksum}")
            for part, checksum in [
                ("train", "b1a00f826fdfbd249f79597b59e1dc12"),
                ("test", "d52ea96a97a2d943681189a97654912d"),
            ]
        ],
        published_rows=(120_000, 7_600),
    ),
    "yahoo": Corpus(
        {("train.csv", "test.csv"): read_yahoo, ("yahoo_answers_csv.tgz",): read_yahoo_archive},
        [
            Source(
                "yahoo/yahoo_answers_csv.tgz",
                "https://s3.amazonaws.com/fast-ai-nlp/yahoo_answers_csv.tgz",
                "2d4277855faf8b35259009425fa8f7fe1888b5644b47165508942d000f4c96ae",
            )
        ],
        published_rows=(1_400_000, 60_000),
        validation=0.01,
    ),
    "jigsaw": jigsaw("gender", "train_gender_sample.csv"),
    "jigsaw-race": jigsaw("race"),
    # Mathew et al. (2021). It stands in for Jigsaw's race groups. The records' copy is a third
    # party's flat table. Its label matches the raters' majority in 97.8% of 3,846 checked posts.
    "hatexplain": Corpus(
        {("final_hateXplain.csv",): read_flattened_posts, ("dataset.json",): read_rated_posts},
        [
            Source(
                "hatexplain/dataset.json",
                f"{GITHUB}/hate-alert/HateXplain/01d742279dac941981f53806154481c0e15ee686/"
                "Data/dataset.json",
                "63bb3340fee0ec469b09690d04cb68f7c187787dd8b83807f071892c084967fb",
            )
        ],
        identities=HATEXPLAIN_RACES[:4],
    ),
    # Koh et al. (2021) made it from Jigsaw's comments. Keeping those with one identity drops
    # one in six, and with them most that mention both races.
    "civilcomments": Corpus(
        {("identities.csv",): read_civil_comments, (WILDS.name,): read_wilds},
        [replace(WILDS, name=f"civilcomments/{WILDS.name}")],
        identities=CIVIL_IDENTITIES,
        test=0.15,
    ),
    # The medical part (Eberle et al., 2023) of Bias in Bios (De-Arteaga et al., 2019). Many
    # texts follow a template, so similar ones fall in different parts. The genders' shares are
    # those of these pages, and not of the workforce. The download is a third party's copy of the
    # archive in the hub's coastalcph/medical-bios: the one that our checksum is of.
    "bios": Corpus(
        {("medical_bios.csv",): read_bios, ("bios.zip",): read_bios_archive},
        [
            Source(
                "bias_in_bios/bios.zip",
                f"{GITHUB}/OsmanBagci3/NLP_fairness_project/"
                "b2297d4a8c0756e44234ed5a95b83506146ddd1e/medical_bios_data/bios.zip",
                "b103f40af6ecf43f2ea8c38d6beb169fd8616d60ed6f8fb6dfd6768a042abd37",
            )
        ],
        identities=GENDERS,
        toxic=False,
    ),
}
