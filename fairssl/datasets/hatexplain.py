"""HateXplain (Mathew et al., 2021), by the race that a post targets.

It stands in for Jigsaw's race groups. Hate speech and offensive posts both count as toxic.
"""

import json
from collections import Counter
from pathlib import Path

import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.downloads import REPLACE, Source, data_folder, fetch, read_columns
from fairssl.datasets.texts import toxicity_dataset
from fairssl.errors import InputError, shortened

OFFICIAL = Source(
    "hatexplain/dataset.json",
    "https://raw.githubusercontent.com/punyajoy/HateXplain/master/Data/dataset.json",
    "63bb3340fee0ec469b09690d04cb68f7c187787dd8b83807f071892c084967fb",
)
FLATTENED = "hatexplain/final_hateXplain.csv"
TOXIC = {"normal": 0, "offensive": 1, "hatespeech": 1}
# The nearest to the paper's black, asian, white and latino.
IDENTITIES = ["African", "Asian", "Caucasian", "Hispanic"]
RACES = [*IDENTITIES, "Arab", "Indian", "Indigenous"]


def hatexplain_posts() -> Dataset:
    """Posts that target one of four races. The label is 1 for toxic."""
    flattened = data_folder() / FLATTENED
    posts = read_flattened(flattened) if flattened.exists() else read_official(fetch(OFFICIAL))
    posts = posts[posts["identity"].isin(IDENTITIES)]
    if posts.empty:
        raise InputError(f"No post in {flattened.parent} targets one of {IDENTITIES}.")
    return toxicity_dataset("hatexplain", posts["text"], posts["label"], posts["identity"])


def read_flattened(path: Path) -> pd.DataFrame:
    """Read the version with one row for each post."""
    rows = read_columns(path, ["comment", "label", "Race"])
    labels = rows["label"].map(TOXIC)
    if labels.isna().any():
        row = int(labels.isna().argmax())  # the cell is not shown, since it may be hateful text
        raise InputError(
            f"{path} has no valid label for post {row + 1}. It is cut short or damaged. {REPLACE}"
        )
    return pd.DataFrame({"text": rows["comment"], "label": labels, "identity": rows["Race"]})


def read_official(path: Path) -> pd.DataFrame:
    """Read the authors' file, which has each rater's answers."""
    try:
        posts = [as_row(post) for post in json.loads(path.read_bytes()).values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is not HateXplain ({shortened(error, 120)}). {REPLACE}"
        ) from None
    return pd.DataFrame(posts, columns=["text", "label", "identity"])


def as_row(post: dict) -> tuple[str, int, str]:
    """The label is the majority's, and the race the one named most often, unless two tie."""
    raters = post["annotators"]
    toxic = sum(TOXIC[rater["label"]] for rater in raters) > len(raters) / 2
    votes = Counter(race for rater in raters for race in rater["target"] if race in RACES)
    leaders = [race for race, count in votes.items() if count == max(votes.values())]
    return " ".join(post["post_tokens"]), int(toxic), leaders[0] if len(leaders) == 1 else ""
