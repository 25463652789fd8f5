"""SIB-200 (Adelani and others, 2024): the same 1,004 sentences on seven topics, in many languages.

``sib200.csv`` lists two sets of forty, with the checksums of their files. Those of ``sib200`` are
widely spoken, and were chosen before any result was seen. Those of ``sib200-others`` were drawn
at random from the 159 others whose script is in XLM-R's vocabulary.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, fetch, read_columns
from fairssl.errors import InputError

COMMIT = "593cea88519930f776c1a4a1980b6a35b39dca57"
ADDRESS = f"https://raw.githubusercontent.com/dadelani/sib-200/{COMMIT}/data"
LISTED = Path(__file__).with_suffix(".csv")
PARTS = ["train", "dev", "test"]


def load_sib200(name: str) -> Dataset:
    """Read one set of languages, in the published parts. A sentence is a cluster."""
    languages = pd.read_csv(LISTED).query("set == @name").to_dict("records")
    tables = [read_language(language) for language in languages]
    first = tables[0][["index_id", "category", "part"]]
    for language, table in zip(languages, tables, strict=True):
        if not table[first.columns].equals(first) or (table["text"] == "").any():
            raise InputError(
                f"The files of {language['code']} and {languages[0]['code']} in the folder sib200 "
                f"do not hold the same sentences, so one is cut short or damaged. {REPLACE}"
            )
    rows = pd.concat(tables)
    labels, topics = pd.factorize(rows["category"], sort=True)
    groups, sentences = np.divmod(np.arange(len(rows)), len(first))
    train, validation, test = (np.flatnonzero(rows["part"] == part) for part in PARTS)
    return Dataset(
        name,
        rows[["text"]].to_numpy(object),
        labels,
        groups,
        list(topics),
        [language["language"] for language in languages],
        train,
        validation,
        test,
        clusters=sentences,
    )


def read_language(language: dict[str, str]) -> pd.DataFrame:
    """Read a language's three files, downloading any that the data folder lacks."""
    tables = []
    for part in PARTS:
        name = f"annotated/{language['code']}/{part}.tsv"
        path = fetch(Source(f"sib200/{name}", f"{ADDRESS}/{name}", language[part]))
        tables.append(
            read_columns(path, ["index_id", "category", "text"], sep="\t").assign(part=part)
        )
    return pd.concat(tables, ignore_index=True)
