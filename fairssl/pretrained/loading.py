"""Loading a pretrained model, and refusing one that would give numbers without meaning.

The libraries that load them are optional. Where a file is missing, they make up weights or a
vocabulary, and go on.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import TqdmWarning

from fairssl.codes import positions_by
from fairssl.devices import precision_of
from fairssl.errors import InputError, shortened, shown
from fairssl.storage import folder_checksum

LONGEST_TOKEN = 20  # characters, on average: what lies beyond that many would never be read
UNUSED = re.compile(r"(^|\.)pooler\.|mask_token|num_batches_tracked")  # weights that may be missing
SAMPLE = 200  # texts of each group that are tried on a vocabulary
MOST_UNREAD = 0.05  # of them


def library(name: str = "transformers") -> Any:
    """Import one of the optional libraries, or say how to get it."""
    # In a notebook without widgets this warns, although its plain bars work well.
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):
        import_module("tqdm.auto")
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            "A pretrained model needs the extra `text`: pip install sentence-transformers "
            "sentencepiece protobuf timm"
        ) from None


@contextmanager
def loading(name: str | Path) -> Iterator[str]:
    """Give transformers' spelling of a model's name or folder, and explain a failure to load it."""
    if not isinstance(name, str | Path):
        raise InputError(f"Give a model's name on the hub, or its folder, not {shown(name)}.")
    folder = Path(name).expanduser()
    # Every fit loads the weights again, and its reports would bury the run's progress bar.
    logging = library().logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield str(folder if folder.is_dir() else name)
    except InputError:
        raise
    except Exception as error:  # each file format and each network library has its own
        raise InputError(
            f"Cannot load the model {str(name)!r} ({shortened(error, 200)}). Give a name on the "
            "Hugging Face hub, or a folder that `save_pretrained` wrote."
        ) from None
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def running(name: str | Path, inputs: str) -> Iterator[None]:
    """Run a frozen model, and explain a failure to read the ``"texts"`` or ``"images"``."""
    try:
        with torch.inference_mode():
            yield
    except (InputError, torch.OutOfMemoryError):
        raise
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as e:
        raise InputError(
            f"{str(name)!r} cannot read the {inputs} ({shortened(e, 200)}). Choose a model for "
            "them, and a `size` that it takes."
        ) from None


def precision_for(bits: int | None, device: torch.device, suits: bool) -> torch.dtype:
    """Take bfloat16 if asked, or if it `suits` model and device. Some overflow in float16."""
    if bits not in (None, 16, 32):
        raise InputError(f"`bits` must be 16 or 32, not {shown(bits)}.")
    faster = suits and precision_of(device, mixed=True) == torch.bfloat16
    return torch.bfloat16 if bits == 16 or (bits is None and faster) else torch.float32


def finite(numbers: torch.Tensor, name: str | Path) -> np.ndarray:
    """A model's output as an array of 32 bits."""
    if not numbers.isfinite().all():
        raise InputError(f"{str(name)!r} gives missing or infinite numbers. Is it damaged?")
    return numbers.float().cpu().numpy()


def load(kind: str, name: str | Path, **options: Any) -> Any:
    """Load a part of a model from the hub or a folder, with a class such as ``AutoModel``."""
    with loading(name) as source:
        loader = getattr(library(), kind)
        if "Model" in kind:
            return with_own_weights(loader, source, dtype=torch.float32, **options)
        part = loader.from_pretrained(source, trust_remote_code=False, **options)
    if kind == "AutoTokenizer":
        check_vocabulary(part, name)
    return part


def with_own_weights(kind: Any, source: str, **options: Any) -> Any:
    """Load a model, unless some of the weights that it uses would be random."""
    model, report = kind.from_pretrained(
        source, trust_remote_code=False, output_loading_info=True, **options
    )
    if missing := sorted(name for name in report["missing_keys"] if not UNUSED.search(name)):
        others = "".join(f", and has {each!r}" for each in sorted(report["unexpected_keys"])[:1])
        raise InputError(
            f"{source!r} lacks {len(missing):,} weights of a {type(model).__name__}, such as "
            f"{missing[0]!r}{others}. They would be random. Choose a model of that kind or, if it "
            "was saved inside a wrapper such as torch.compile's, save the model itself."
        )
    return model


def check_vocabulary(tokenizer: Any, name: str | Path) -> None:
    """Without its files, a tokenizer loads with nothing but its special tokens, and a space."""
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(
            f"{str(name)!r} has no vocabulary, so every word would be unknown. Save its tokenizer "
            "in the same folder, with `tokenizer.save_pretrained`."
        )


def check_script(
    tokenizer: Any, name: str | Path, texts: np.ndarray, groups: np.ndarray, names: list
) -> None:
    """Refuse a group that has many texts in which the vocabulary lacks most of the letters."""
    for members in positions_by(groups):
        drawn = np.random.default_rng(0).permutation(members)[:SAMPLE]
        sample = [readable(text, 25) for text in texts[drawn]]
        tokens = tokenizer(sample, add_special_tokens=False, verbose=False)["input_ids"]
        unread = sum(
            2 * letters_in(tokenizer.decode(own, skip_special_tokens=True)) < letters_in(text)
            for text, own in zip(sample, tokens, strict=True)
            if tokenizer.unk_token_id in own
        )
        if unread >= max(MOST_UNREAD * len(sample), min(3, len(sample))):
            whose = f" of the group {shown(names[groups[members[0]]])}" * (len(names) > 1)
            raise InputError(
                f"The vocabulary of {str(name)!r} lacks most of the letters in "
                f"{unread / len(sample):.0%} of the texts{whose}, so they would all look alike. "
                "Choose a multilingual model that has their script, or leave those texts out."
            )


def letters_in(text: str) -> int:
    """Count letters alike whether or not a tokenizer has taken accents and syllables apart."""
    return sum(map(str.isalpha, unicodedata.normalize("NFKD", text)))


def revision(name: str | Path) -> str:
    """What a model is, whatever its name: the checksum of its folder, or its commit on the hub."""
    with loading(name) as source:
        settings = Path(library().utils.cached_file(source, "config.json"))
    return folder_checksum(source) or settings.parent.name


def readable(text: str, tokens: int) -> str:
    """Shorten a very long text, and drop the halves of characters that no tokenizer takes."""
    return text[: LONGEST_TOKEN * tokens].encode(errors="ignore").decode()
