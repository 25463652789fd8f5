"""AG News and Yahoo! Answers, as Zhang, Zhao and LeCun (2015) published them."""

import html
import re
import tarfile
import warnings
import zlib
from pathlib import Path
from typing import IO

import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, data_folder, fetch, read_rows
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError, shortened, shown

MIRROR = "https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv"
AG_NEWS = {
    "train": Source(
        "ag_news/train.csv", f"{MIRROR}/train.csv", "md5:b1a00f826fdfbd249f79597b59e1dc12"
    ),
    "test": Source(
        "ag_news/test.csv", f"{MIRROR}/test.csv", "md5:d52ea96a97a2d943681189a97654912d"
    ),
}
YAHOO = Source(
    "yahoo/yahoo_answers_csv.tgz",
    "https://s3.amazonaws.com/fast-ai-nlp/yahoo_answers_csv.tgz",
    "2d4277855faf8b35259009425fa8f7fe1888b5644b47165508942d000f4c96ae",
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
PUBLISHED_ROWS = {
    "ag_news": {"train": 120_000, "test": 7_600},
    "yahoo": {"train": 1_400_000, "test": 60_000},
}
PARTS = ["train", "test"]


def ag_news() -> Dataset:
    """News summaries on four topics. Like MixText, we leave out the titles."""
    parts = {}
    for part, source in AG_NEWS.items():
        rows = read_part(fetch(source), AG_NEWS_TOPICS, fields=2)
        # A backslash stands for a line break, and HTML's entities have lost their ampersand.
        texts = rows[2].str.replace(r"\\(?=\$)", "", regex=True).str.replace("\\", " ")
        texts = texts.str.replace(r" (#\d+|quot|amp);", r"&\1;", regex=True).map(html.unescape)
        parts[part] = pd.DataFrame({"text": texts, "label": rows[0]})
    return assemble("ag_news", parts, validation=0.1)


def yahoo() -> Dataset:
    """Questions on ten topics. Like MixText, we join each one's title, body and best answer."""
    unpacked = {part: data_folder() / "yahoo" / f"{part}.csv" for part in PARTS}
    if all(path.exists() for path in unpacked.values()):
        files = {part: read_part(path, YAHOO_TOPICS, fields=3) for part, path in unpacked.items()}
    else:
        files = read_archive(fetch(YAHOO))
    parts = {}
    for part, rows in files.items():
        texts = (rows[1] + " " + rows[2] + " " + rows[3]).str.replace("\\n", " ").str.strip()
        parts[part] = pd.DataFrame({"text": texts, "label": rows[0]})
    return assemble("yahoo", parts, validation=0.01)


def read_archive(path: Path) -> dict[str, pd.DataFrame]:
    """Read Yahoo's two files without unpacking them."""
    files = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if match := re.fullmatch(r"(?:.*/)?(train|test)\.csv", member.name):
                    content = archive.extractfile(member)
                    files[match[1]] = read_part(path, YAHOO_TOPICS, fields=3, content=content)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({shortened(error, 120)}). {REPLACE}") from None
    if len(files) < len(PARTS):
        raise InputError(f"{path} does not hold both train.csv and test.csv. {REPLACE}")
    return files


def read_part(
    path: Path, topics: list[str], fields: int, content: IO[bytes] | None = None
) -> pd.DataFrame:
    """Read a file without a header: a topic's number from 1, and then some fields of text."""
    rows = read_rows(path, content=content, header=None)
    if rows.shape[1] != 1 + fields:
        raise InputError(f"{path} has {rows.shape[1]} columns, not {1 + fields}. {REPLACE}")
    labels = rows[0].map({str(number): topic for number, topic in enumerate(topics, 1)})
    if labels.isna().any():
        row = int(labels.isna().argmax())
        raise InputError(
            f"{path} has {shown(rows[0][row])} as the topic of row {row + 1}. {REPLACE}"
        )
    rows[0] = labels
    return rows.fillna("")


def assemble(name: str, parts: dict[str, pd.DataFrame], validation: float) -> Dataset:
    """Join the official parts. Each topic is a group."""
    for part, count in PUBLISHED_ROWS[name].items():
        if len(parts[part]) != count:
            warnings.warn(
                f"The {part} file of {name} has {len(parts[part]):,} rows, and the published "
                f"file has {count:,}.",
                stacklevel=2,
            )
    table = pd.concat([parts[part].assign(test=part == "test") for part in PARTS])
    test = table["test"].to_numpy()
    return from_texts(table["text"], table["label"], test=test, validation=validation, name=name)
