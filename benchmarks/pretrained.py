"""`embed` beside each model's own library, in speed and in the features that it gives.

python -m benchmarks.pretrained   # needs AG News, the biographies, CIFAR-10 and the extra `text`

Each reference follows its model's card, in 32 bits and in batches of 32. Times include loading
the model, and ours start from an empty store. Cosines are of the centred features, which is
the stricter test.
"""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer

import fairssl
from fairssl.datasets.features import with_features

SIGLIP = "google/siglip-base-patch16-224"


def by_sentences(name: str, texts: list[str], prefix: str = "") -> np.ndarray:
    """The library's default, with texts cut where ours are, and a plain mean left unscaled."""
    model = SentenceTransformer(name)
    if not prefix and type(model[-1]).__name__ == "Normalize":
        del model[-1]
    model.max_seq_length = 128
    return model.encode([prefix + each for each in texts])


def in_batches(read: Callable, inputs: list) -> np.ndarray:
    """Run a model on 32 inputs at a time."""
    with torch.inference_mode():
        return torch.cat([read(inputs[at : at + 32]) for at in range(0, len(inputs), 32)]).numpy()


def by_transformers(name: str, inputs: list) -> np.ndarray:
    """SigLIP's projection, or else the class token or the pooled features."""
    options: dict[str, Any] = {"mask_ratio": 0.0} if "mae" in name else {}
    prepare = partial(transformers.AutoProcessor.from_pretrained(name), return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name, **options)

    def read(some: list) -> torch.Tensor:
        if isinstance(some[0], str):
            tokens = prepare(text=some, padding="max_length", truncation=True)
            return model.get_text_features(**tokens).pooler_output
        if name == SIGLIP:
            return model.get_image_features(**prepare(images=some)).pooler_output
        output = model(**prepare(images=some))
        return (
            output.pooler_output.flatten(1) if "resnet" in name else output.last_hidden_state[:, 0]
        )

    return in_batches(read, inputs)


def by_timm(name: str, images: list) -> np.ndarray:
    """A model of timm without its classifier."""
    model = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return in_batches(lambda some: model(torch.stack([prepare(each) for each in some])), images)


def designs() -> Iterator[tuple[str, str, int, Callable]]:
    """Each model, with a data set, how many of its examples, and the reference."""
    for source, count in (("ag_news", 6000), ("bios", 3000), ("bios", 100)):
        yield "sentence-transformers/all-MiniLM-L6-v2", source, count, by_sentences
    yield "intfloat/e5-small-v2", "ag_news", 3000, partial(by_sentences, prefix="query: ")
    yield (
        "sentence-transformers/distiluse-base-multilingual-cased-v2",
        "ag_news",
        2000,
        by_sentences,
    )
    yield "sentence-transformers/all-mpnet-base-v2", "bios", 600, by_sentences
    yield SIGLIP, "ag_news", 500, by_transformers
    yield "timm/resnet18.a1_in1k", "cifar10", 1000, by_timm
    for name in ("microsoft/resnet-50", "facebook/dinov2-small"):
        yield name, "cifar10", 400, by_transformers
    for name in ("facebook/vit-mae-base", SIGLIP):
        yield name, "cifar10", 150, by_transformers


def timed(work: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    """What a call returns with an empty data folder, and its seconds."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, FAIRSSL_DATA=folder):
        start = time.perf_counter()
        return work(*arguments, **options), time.perf_counter() - start


def main() -> None:
    """Print a table of the book's page on performance."""
    for name, source, count, reference in designs():
        whole = fairssl.load_dataset(source)
        rows = np.random.default_rng(3).permutation(whole.test)[:count]
        inputs, labels = whole.inputs[rows], np.arange(len(rows)) % 2
        if whole.is_text:
            data, given = fairssl.from_texts(inputs[:, 0], labels), list(inputs[:, 0])
        else:
            data, given = fairssl.from_arrays(inputs, labels), list(map(Image.fromarray, inputs))
        raw, theirs = timed(reference, name, given)
        right, cells = with_features(data, raw, "").inputs, []
        for bits in (32, None):
            found, ours = timed(fairssl.embed, data, name, bits=bits, progress=False)
            cells += [f"{theirs / ours:.1f} × ({(found.inputs * right).sum(axis=1).min():.3f})"]
        short = name.partition("/")[2]
        print(
            f"| `{short}` | {len(rows):,} of `{source}` | {theirs:.1f} s",
            *cells,
            sep=" | ",
            end=" |\n",
            flush=True,
        )


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with warnings.catch_warnings(action="ignore"):
        main()
