"""From a data set's strings to the arrays that training reads.

Texts are token numbers of shape (examples, wordings, tokens), filled up with `PADDING`.
The first wording is the text itself, and the others are its paraphrases: the data set's own,
or made by TF-IDF replacement or by back-translation.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.devices import seeded
from fairssl.pretrained.encoder import BUCKETS, PADDING
from fairssl.pretrained.loading import load, readable
from fairssl.pretrained.store import digest, remembered
from fairssl.settings import Text
from fairssl.storage import folder_checksum

WORD = re.compile(r"(\w+(?:['’]\w+)*)")

# A character of a script that has no spaces, or a word with the vowel signs that \w lacks.
UNSPACED = r"\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
PIECE = re.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])[\w\u0900-\u0963\u0966-\u0dff])+")

TRANSLATED_AT_ONCE = 16
LONGEST = 500  # tokens; most translation models have no more positions than 512
TEMPERATURE = 0.9  # as published: the likeliest translation is too near the original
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


def folder_checksums(text: Text) -> list[str]:
    """Digest each pretrained model that these settings load from a folder."""
    translators = [each for route in text.routes for each in route_checksums(route)]
    return [*filter(None, [folder_checksum(text.encoder)]), *translators]


def route_checksums(route: Sequence[str]) -> list[str]:
    """The same, for the models of one route of back-translation."""
    return list(filter(None, (folder_checksum(model_and_prompt(stage)[0]) for stage in route)))


def cut(texts: Iterable[str], text: Text) -> list[str]:
    """As much of each text as could be read."""
    return [readable(each, text.tokens) for each in texts]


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
    return [zlib.crc32(word.encode()) % BUCKETS for word in PIECE.findall(text.lower())]


@lru_cache(maxsize=1)
def tokenizer(encoder: str, checksum: str) -> Any:
    """Load an encoder's tokenizer, and again if its folder's `checksum` changes."""
    return load("AutoTokenizer", encoder)


class Replacer:
    """TF-IDF word replacement (Xie et al., 2019): change the words that say least about a text.

    It counts the words of a `corpus`, and never sees a label.
    """

    def __init__(self, corpus: Sequence[str]) -> None:
        uses: Counter[str] = Counter()
        self.documents: Counter[str] = Counter()
        for text in corpus:
            words = WORD.findall(text.lower())
            uses.update(words)
            self.documents.update(set(words))
        self.size, self.words = len(corpus), sorted(uses)
        # A new word should not be a keyword either: one that is both frequent and specific.
        keyness = np.array([uses[word] * self.rarity(word) for word in self.words])
        self.cumulative = np.cumsum(keyness.max(initial=0) - keyness + 1e-9)

    def rarity(self, word: str) -> float:
        """The inverse document frequency."""
        return float(np.log((1 + self.size) / (1 + self.documents[word])))

    def chances(self, words: list[str], rate: float) -> np.ndarray:
        """The chance of replacing each word: 0 for the text's keyword, and `rate` on average."""
        counts = Counter(words)
        scores = np.array([counts[word] * self.rarity(word) for word in words])
        slack = scores.max(initial=0) - scores
        return np.minimum(1, rate * slack / slack.mean()) if slack.any() else slack

    def __call__(self, text: str, rate: float, copy: int) -> str:
        """Return a numbered variant of `text`. It is the same in every run."""
        if not self.words:
            return text
        random = np.random.default_rng([zlib.crc32(text.encode(errors="replace")), copy])
        pieces = WORD.split(text)  # the words are at the odd positions
        chances = self.chances([word.lower() for word in pieces[1::2]], rate)
        for position in np.flatnonzero(random.random(len(chances)) < chances):
            drawn = self.cumulative.searchsorted(random.uniform(0, self.cumulative[-1]))
            pieces[2 * position + 1] = self.words[drawn]
        return "".join(pieces)


@lru_cache(maxsize=1)
def replacer(dataset: Dataset, tokens: int) -> Replacer:
    """Count words in the training part alone, so that nothing leaks from a held-out text."""
    corpus = dataset.inputs[dataset.train[:: 1 + len(dataset.train) // LARGEST_CORPUS], 0]
    return Replacer(cut(corpus, Text(tokens=tokens)))


def back_translate(
    texts: Sequence[str], route: Sequence[str], tokens: int, device: torch.device
) -> list[str]:
    """Pass the first `tokens` of each text through the models of `route`, in turn, once."""

    def work(batch: list[str]) -> list[str]:
        for stage in route:
            batch = translate(batch, stage, min(tokens, LONGEST), device)
        return batch

    name = digest(list(route), tokens, *route_checksums(route))
    wanted = sorted(filter(str.strip, texts), key=lambda text: (len(text), text))  # little padding
    known = remembered("paraphrases", name, wanted, work, TRANSLATED_AT_ONCE)
    return [known.get(text, "").strip() or text for text in texts]


def translate(texts: list[str], stage: str, tokens: int, device: torch.device) -> list[str]:
    """Sample one translation of each text."""
    name, prompt = model_and_prompt(stage)
    tokenizer, model = translator(name, folder_checksum(name), device)
    prompted = [f"{prompt} {text}".strip() for text in texts]
    inputs = tokenizer(
        prompted, truncation=True, max_length=tokens, padding=True, return_tensors="pt"
    ).to(device)
    longest = min(LONGEST, 2 * inputs.input_ids.shape[1])
    with seeded(zlib.crc32("".join(texts).encode()), device):
        outputs = model.generate(
            input_ids=inputs.input_ids,
            attention_mask=inputs.attention_mask,
            do_sample=True,
            temperature=TEMPERATURE,
            num_beams=1,
            max_length=longest,
        )
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)


@lru_cache(maxsize=2)  # there and back
def translator(name: str, checksum: str, device: torch.device) -> tuple[Any, Any]:
    """Load a translation model, and its tokenizer. A new `checksum` loads them again."""
    return load("AutoTokenizer", name), load("AutoModelForSeq2SeqLM", name).to(device)


def model_and_prompt(stage: str) -> tuple[str, str]:
    """Split one stage of a route, which is ``MODEL`` or ``MODEL | PROMPT``."""
    model, _, prompt = stage.partition("|")
    return model.strip(), prompt.strip()
