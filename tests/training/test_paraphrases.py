"""TF-IDF replacement, back-translation, and ready paraphrases."""

import numpy as np
import pytest
import torch

import fairssl
from fairssl.datasets.downloads import data_folder
from fairssl.pretrained.encoder import PADDING
from fairssl.pretrained.tokens import Replacer, back_translate, hashed, replacer, tokens_of
from fairssl.settings import Text, View
from fairssl.training.views import augment

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
CORPUS = ["the cat sat", "the dog sat", "the owl flew"]


def test_the_chances_of_replacement_by_hand():
    # With inverse document frequencies 0, log 2 and log(4/3), "cat" is the keyword.
    slack = np.log([2, 1, 1.5])
    chances = Replacer(CORPUS).chances(["the", "cat", "sat"], 0.2)
    assert chances == pytest.approx(0.2 * slack / slack.mean())


def test_replacement_keeps_the_keyword_and_the_punctuation():
    variants = [Replacer(CORPUS)("The Cat, sat!", 0.5, copy) for copy in range(30)]
    assert all(" Cat, " in each and each.endswith("!") for each in variants)
    assert len(set(variants)) > 2
    assert variants[7] == Replacer(CORPUS)("The Cat, sat!", 0.5, 7)


def test_the_rate_of_replacement_is_the_one_asked_for(remarks):
    texts = remarks.inputs[:, 0]
    replace = Replacer(texts)
    before, after = (
        " ".join(each).split() for each in (texts, [replace(t, 0.3, 0) for t in texts])
    )
    assert np.mean(np.array(before) != after) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("text", ["", "  ", "?!", "word", "🙂"])
def test_a_text_with_nothing_to_replace_stays(text):
    assert Replacer(CORPUS)(text, 1.0, 0) == Replacer([""])(text, 1.0, 0) == text


def test_words_are_counted_in_the_training_part_alone(remarks):
    words = set(" ".join(remarks.inputs[remarks.train, 0]).split())
    assert set(replacer(remarks, 48).words) == words < set(" ".join(remarks.inputs[:, 0]).split())


def test_back_translation_of_empty_and_very_long_texts(translator, remarks):
    text = remarks.inputs[0, 0]
    texts = ["", "  ", text, f"{text} " * 5000]
    results = back_translate(texts, [translator, f"{translator} | Say:"], 8192, CPU)
    assert results[:2] == texts[:2]
    assert all(each.strip() and each not in texts for each in results[2:])


def test_translations_are_repeatable_and_kept(translator, remarks, monkeypatch):
    texts = list(remarks.inputs[:20, 0])
    first = back_translate(texts, [translator], 16, CPU)
    (store,) = (data_folder() / "paraphrases").iterdir()
    store.unlink()
    assert back_translate(texts, [translator], 16, CPU) == first

    monkeypatch.setattr(
        "fairssl.pretrained.tokens.translate", lambda *_: pytest.fail("translated again")
    )
    assert back_translate(texts[::-1], [translator], 16, CPU) == first[::-1]
    store.write_bytes(b"damaged" * 100)
    with pytest.raises(fairssl.InputError, match="If the file is damaged, delete it"):
        back_translate(texts, [translator], 16, CPU)


def test_an_interrupted_translation_keeps_its_finished_batches(monkeypatch):
    texts, done = [f"text {number:02}" for number in range(40)], []

    def shout(batch, *_):
        done.append(len(batch))
        if len(done) == 2:
            raise KeyboardInterrupt
        return [each.upper() for each in batch]

    monkeypatch.setattr("fairssl.pretrained.tokens.translate", shout)
    with pytest.raises(KeyboardInterrupt):
        back_translate(texts, ["any"], 16, CPU)
    assert back_translate(texts, ["any"], 16, CPU) == [each.upper() for each in texts]
    assert done == [16, 16, 16, 8]


def test_every_source_adds_a_wording(remarks, translator):
    texts = [*remarks.inputs[:-2, 0], "", "long " * 100_000]
    ready = ["in other words", *[None] * (len(texts) - 1)]
    data = fairssl.from_texts(texts, remarks.labels, paraphrases=ready)
    text = Text(tokens=12, replaced=0.5, copies=2, routes=[[translator]])
    rows = np.array([0, 1, -2, -1])
    tokens = tokens_of(data, rows, text, CPU, paraphrased=True)
    assert tokens.shape == (4, 5, 12) and (tokens[..., 0] != PADDING).all()
    assert tokens[0, 1, :4].tolist() == [*hashed("in other words"), PADDING]
    assert (tokens[1, 1] == tokens[1, 0]).all()
    assert (tokens_of(data, rows, text, CPU, paraphrased=False) == tokens[:, :1]).all()


@pytest.mark.parametrize("chance", [0.3, 1.0])
def test_a_view_draws_evenly_among_the_paraphrases(chance):
    wordings = torch.arange(3).view(1, 3, 1).expand(4000, 3, 2)
    first = augment(wordings, View(paraphrase=chance), np.random.default_rng(0))[:, 0, 0]
    shares = np.bincount(first, minlength=3) / len(first)
    assert shares == pytest.approx([1 - chance, chance / 2, chance / 2], abs=0.03)
