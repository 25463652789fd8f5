"""TF-IDF word replacement (Xie et al., 2019): change the words that say least about a text."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

WORD = re.compile(r"(\w+(?:['’]\w+)*)")


class Replacer:
    """Knows how common each word of a corpus is. It never sees a label."""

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
