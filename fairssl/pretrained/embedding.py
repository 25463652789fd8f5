"""What a frozen, pretrained model makes of each example: its features, or its guess at the class.

Both are worked out once, in 32 bits on every device, and kept in the data folder.
"""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.datasets import Dataset, as_dataset
from fairssl.datasets.features import with_features
from fairssl.devices import choose_device
from fairssl.errors import InputError, shortened, shown
from fairssl.inputs.arguments import as_count
from fairssl.pretrained.loading import digest, load, readable, remembered, revision

VERSION = 1  # raise it when the answers change, to retire the stored ones
TOKENS = 128  # of a text, unless `size` says otherwise
BATCH, GPU_BATCH = 16, 64

# From a batch of inputs, as a `Dataset` stores them, to a row of numbers for each.
Reader = Callable[[np.ndarray], Tensor]


def embed(
    dataset: str | Path | Dataset,
    encoder: str | Path,
    *,
    size: int | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Dataset:
    """Turn images or texts into the features of a frozen encoder.

    A text's features are the mean of its last hidden states. An image's are its class token,
    or the mean over the image if the model has none. A model such as CLIP gives its own
    projection. The features are then centred on the training part's mean, which even the
    baseline thus owes to the unlabelled examples, and scaled to length one.

    Each example is encoded once. Its features are kept in the data folder, under the content
    of the example and of the model, so a call that was stopped goes on where it was.

    Parameters
    ----------
    dataset
        A `Dataset` of images or texts, or anything that `load_dataset` takes. Paraphrases are
        not encoded. A folder's images are read at 32 × 32, so give larger ones to `from_arrays`.
    encoder
        A model's name on the Hugging Face hub, or its folder. transformers' ``AutoModel``
        loads it, and runs no code from its repository.
    size
        A text is cut after this many tokens; by default 128. An image is resized to this many
        pixels a side; by default it is prepared as the model's authors did.
    device, progress
        As in `compare`.

    Returns
    -------
    Dataset
        Vectors, with the same labels, groups and parts. `compare` trains on them with the
        preset ``"features"``.
    """
    dataset = as_dataset(dataset)
    if not dataset.is_text and dataset.inputs.ndim == 2:
        raise InputError(f"An encoder takes images or texts, but {dataset.name} holds vectors.")
    size = checked(size) or TOKENS * dataset.is_text  # 0 leaves an image to its processor
    reader = partial(text_reader if dataset.is_text else image_reader, encoder, size)
    name = digest(VERSION, revision(encoder), size)
    features = read_all(dataset, reader, encoder, "features", name, device, progress)
    return with_features(dataset, features, origin=digest(dataset.fingerprint(teacher=False), name))


def zero_shot(
    dataset: str | Path | Dataset,
    model: str | Path,
    prompt: str,
    *,
    size: int | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Dataset:
    """Have a language model label every text, as a teacher for the method ``"distillation"``.

    A class's probability is that of the model's answer starting with the class's name, among
    those of all the classes. The answers are kept under ``answers`` in the data folder.

    Parameters
    ----------
    dataset
        A `Dataset` of texts, or anything that `load_dataset` takes.
    model
        A text-to-text model, such as ``"google/flan-t5-base"``, by its name or its folder.
    prompt
        The question, with ``{text}`` where the text goes.
    size
        A text is cut after this many tokens; by default 128. The question is never cut.
    device, progress
        As in `compare`.

    Returns
    -------
    Dataset
        The same, with the model's probabilities as its `teacher`.
    """
    dataset = as_dataset(dataset)
    if not dataset.is_text:
        raise InputError(f"A language model labels texts, and {dataset.name} holds none.")
    if not isinstance(prompt, str) or prompt.count("{text}") != 1:
        raise InputError(f"The prompt needs {{text}} once, where the text goes: {shown(prompt)}.")
    size, classes = checked(size) or TOKENS, [str(each) for each in dataset.class_names]
    reader = partial(answer_reader, model, size, prompt, classes)
    name = digest(VERSION, revision(model), size, prompt, classes)
    probabilities = read_all(dataset, reader, model, "answers", name, device, progress)
    return dataset.made(digest(dataset.fingerprint(teacher=False), name), teacher=probabilities)


def checked(size: int | None) -> int:
    """A number of tokens or pixels, or 0 for none."""
    return 0 if size is None else as_count(size, "size", 4, 8192)


def read_all(
    dataset: Dataset,
    make_reader: Callable[[torch.device], Reader],
    model: str | Path,
    kind: str,
    name: str,
    device: str,
    progress: bool,
) -> np.ndarray:
    """Return a reader's row for every example. The model is loaded only if one is not stored."""
    place = choose_device(device)
    reader = cache(partial(make_reader, place))
    inputs = dataset.inputs[:, 0] if dataset.is_text else dataset.inputs
    keys = [content_key(each) for each in inputs]
    row_of = {key: row for row, key in enumerate(keys)}

    @torch.inference_mode()
    def work(some: list[bytes]) -> list[bytes]:
        try:
            rows = reader()(inputs[[row_of[key] for key in some]]).float().cpu().numpy()
        except (InputError, torch.OutOfMemoryError):
            raise
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"{str(model)!r} cannot read the {'texts' if dataset.is_text else 'images'} of "
                f"{dataset.name} ({shortened(error, 200)}). Choose a model for them, and a `size` "
                "that it takes."
            ) from None
        if not np.isfinite(rows).all():
            raise InputError(f"{str(model)!r} gives missing or infinite numbers. Is it damaged?")
        return [row.astype("<f4").tobytes() for row in rows]

    # Texts of about one length go together, which spares most of the padding.
    order = sorted(keys, key=lambda key: len(inputs[row_of[key]]))
    label = f"Reading {shortened(dataset.name)}" if progress else None
    batch = BATCH if place.type == "cpu" else GPU_BATCH
    known = remembered(kind, name, order, work, batch, label)
    return np.stack([np.frombuffer(known[key], "<f4") for key in keys])


def content_key(example: str | np.ndarray) -> bytes:
    """A checksum of one input. The store then holds no text and no image."""
    if isinstance(example, str):
        return hashlib.sha256(example.encode(errors="ignore")).digest()[:16]
    return hashlib.sha256(repr(example.shape).encode() + example.tobytes()).digest()[:16]


def text_reader(encoder: str | Path, size: int, device: torch.device) -> Reader:
    """The mean of a text's last hidden states."""
    tokenizer, model = load("AutoTokenizer", encoder), load("AutoModel", encoder).to(device)
    model = model.get_encoder() if model.config.is_encoder_decoder else model

    def read(texts: np.ndarray) -> Tensor:
        cut = [readable(text, size) for text in texts]
        tokens = padded(tokenizer(cut, truncation=True, max_length=size)["input_ids"], device)
        if hasattr(model, "get_text_features"):  # as CLIP has
            return model.get_text_features(**tokens).pooler_output
        real = tokens["attention_mask"][..., None]  # (batch, tokens, 1)
        return (model(**tokens).last_hidden_state * real).sum(dim=1) / real.sum(dim=1)

    return read


def padded(lists: list[list[int]], device: torch.device) -> dict[str, Tensor]:
    """A batch of tokens and its mask. Not every tokenizer can pad, and an empty text needs one."""
    rows = [torch.tensor(each or [0]) for each in lists]
    parts = {"input_ids": rows, "attention_mask": [torch.ones_like(row) for row in rows]}
    stack = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    return {name: stack(part).to(device) for name, part in parts.items()}


def image_reader(encoder: str | Path, size: int, device: torch.device) -> Reader:
    """An image's class token, or else the mean of its last hidden states."""
    processor, model = load("AutoImageProcessor", encoder), load("AutoModel", encoder).to(device)
    run = getattr(model, "get_image_features", model.forward)  # CLIP has the first
    stretches = size and "interpolate_pos_encoding" in signature(run).parameters
    options = {"interpolate_pos_encoding": True} if stretches else {}
    has_class_token = any("cls_token" in name for name in model.state_dict())

    def read(images: np.ndarray) -> Tensor:
        pixels = torch.tensor(images).permute(0, 3, 1, 2).expand(-1, 3, -1, -1).contiguous()
        steps: dict[str, Any] = {"input_data_format": "channels_first", "return_tensors": "pt"}
        if size:
            pixels = functional.interpolate(pixels, (size, size), mode="bicubic", antialias=True)
            steps |= {"do_resize": False, "do_center_crop": False}
        output = run(processor(list(pixels), **steps)["pixel_values"].to(device), **options)
        if hasattr(model, "get_image_features"):
            return output.pooler_output
        # Not `pooler_output`: in a model that was saved as a classifier, its weights are random.
        hidden = output.last_hidden_state  # (batch, tokens, width) or (batch, width, rows, columns)
        if hidden.ndim == 4:
            return hidden.mean(dim=(2, 3))
        return hidden[:, 0] if has_class_token else hidden.mean(dim=1)

    return read


def answer_reader(
    name: str | Path, size: int, prompt: str, classes: list[str], device: torch.device
) -> Reader:
    """The probability that a model's answer starts with each class's name."""
    tokenizer = load("AutoTokenizer", name)
    model = load("AutoModelForSeq2SeqLM", name).to(device)
    split = partial(tokenizer, add_special_tokens=False)
    firsts = [(each or [0])[0] for each in split(classes)["input_ids"]]
    if alike := [each for each, n in zip(classes, firsts, strict=True) if firsts.count(n) > 1]:
        raise InputError(
            f"The classes {shown(alike[0])} and {shown(alike[1])} start with the same token of "
            f"{str(name)!r}, so its answers cannot tell them apart. Give them other names."
        )

    def read(texts: np.ndarray) -> Tensor:
        cut = split([readable(text, size) for text in texts], truncation=True, max_length=size)
        asked = [prompt.replace("{text}", tokenizer.decode(each)) for each in cut["input_ids"]]
        tokens = padded(tokenizer(asked)["input_ids"], device)
        # As in training, the decoder reads whatever the tokenizer puts before an answer.
        answer = tokenizer(text_target=classes[0])["input_ids"]
        labels = torch.tensor(answer[: answer.index(firsts[0]) + 1], device=device)
        logits = model(**tokens, labels=labels.repeat(len(texts), 1)).logits
        return logits[:, -1, firsts].softmax(dim=1)

    return read
