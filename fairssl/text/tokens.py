"""From a data set's strings to the arrays that training reads.

Texts are token numbers of shape (examples, wordings, tokens), filled up with `PADDING`.
The first wording is the text itself, and the others are its paraphrases.
"""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.settings import Text
from fairssl.storage import folder_checksum
from fairssl.text.pretrained import load
from fairssl.text.replacement import Replacer
from fairssl.text.translation import back_translate

PADDING = -1
BUCKETS = 2**13  # the vocabulary of the encoder that is not pretrained
LONGEST_TOKEN = 20  # characters, on average: what lies beyond that many would never be read
LARGEST_CORPUS = 100_000  # texts, which is plenty to count words in
BATCH = 1000


def tokens_of(
    dataset: Dataset, rows: np.ndarray, text: Text, device: torch.device, paraphrased: bool
) -> np.ndarray:
    """Tokenise some examples, with their paraphrases if they are to be trained on."""
    originals, *others = (cut(column, text) for column in dataset.inputs[rows].T)
    if not paraphrased:
        return tokenise(originals, text)[:, None]
    others += [back_translate(originals, route, text.tokens, device) for route in text.routes]
    if text.replaced:
        replace = replacer(dataset, text.tokens)
        for copy in range(text.copies):
            others.append([replace(each, text.replaced, copy) for each in originals])
    return np.stack([tokenise(wording, text) for wording in [originals, *others]], axis=1)


def cut(texts: Iterable[str], text: Text) -> list[str]:
    """Shorten very long texts, and drop the halves of characters that no tokenizer takes."""
    return [each[: LONGEST_TOKEN * text.tokens].encode(errors="ignore").decode() for each in texts]


@lru_cache(maxsize=1)
def replacer(dataset: Dataset, tokens: int) -> Replacer:
    """Count words in the training part alone, so that nothing leaks from a held-out text."""
    corpus = dataset.inputs[dataset.train[:: 1 + len(dataset.train) // LARGEST_CORPUS], 0]
    return Replacer(cut(corpus, Text(tokens=tokens)))


def tokenise(texts: list[str], text: Text) -> np.ndarray:
    """Return an array of shape (texts, tokens). Even an empty text has a token."""
    array = np.full((len(texts), text.tokens), PADDING, dtype=np.int32)
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        if text.encoder:
            split = tokenizer(text.encoder, folder_checksum(text.encoder))
            lists = split(batch, truncation=True, max_length=text.tokens)["input_ids"]
        else:
            lists = [hashed(each)[: text.tokens] for each in batch]
        for row, numbers in enumerate(lists, start):
            array[row, : len(numbers) or 1] = numbers or 0
    return array


def hashed(text: str) -> list[int]:
    """Number words by their checksum, which needs no vocabulary."""
    return [zlib.crc32(word.encode()) % BUCKETS for word in re.findall(r"\w+", text.lower())]


@lru_cache(maxsize=1)
def tokenizer(encoder: str, checksum: str) -> Any:
    """Load an encoder's tokenizer, and again if its folder's `checksum` changes."""
    return load("AutoTokenizer", encoder)
