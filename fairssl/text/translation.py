"""Back-translation: paraphrases from a trip through another language, kept on disk."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import torch

from fairssl.datasets.downloads import data_folder
from fairssl.errors import InputError
from fairssl.settings import model_and_prompt
from fairssl.storage import folder_checksum
from fairssl.text.pretrained import load
from fairssl.training.devices import seeded

BATCH = 16
LONGEST = 500  # tokens; most translation models have no more positions than 512
TEMPERATURE = 0.9  # as published: the likeliest translation is too near the original


def back_translate(
    texts: Sequence[str], route: Sequence[str], tokens: int, device: torch.device
) -> list[str]:
    """Pass the first `tokens` of each text through the models of `route`, in turn.

    Each batch is stored as it ends, so an interruption loses little. If two processes
    translate one text, both then use the translation that was stored first.
    """
    folders = filter(None, (folder_checksum(model_and_prompt(stage)[0]) for stage in route))
    name = hashlib.sha256(json.dumps([list(route), tokens, *folders]).encode()).hexdigest()[:16]
    path = data_folder() / "paraphrases" / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS pairs (text PRIMARY KEY, paraphrase)")
            known = dict(store.execute("SELECT * FROM pairs"))
            new = {text for text in texts if text.strip() and text not in known}
            missing = sorted(new, key=lambda text: (len(text), text))  # little padding
            for start in range(0, len(missing), BATCH):
                batch = results = missing[start : start + BATCH]
                for stage in route:
                    results = translate(results, stage, min(tokens, LONGEST), device)
                with store:
                    pairs = zip(batch, results, strict=True)
                    store.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?)", pairs)
            known = dict(store.execute("SELECT * FROM pairs"))
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Cannot keep paraphrases in {path} ({error}). If the file is damaged, delete it."
        ) from None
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
