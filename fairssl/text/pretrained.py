"""Loading models with Hugging Face's transformers, which is an optional dependency."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from tqdm import TqdmWarning

from fairssl.errors import InputError, shortened


def library() -> Any:
    """Import transformers, or say how to get it."""
    # In a notebook without widgets this warns, although its plain bars work well.
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):
        import_module("tqdm.auto")
    try:
        import transformers
    except ImportError:
        raise InputError(
            "Training on text needs the extra `text`: pip install transformers sentencepiece"
        ) from None
    return transformers


def load(kind: str, name: str) -> Any:
    """Load a part of a model from the hub or a folder, with a class such as ``AutoModel``."""
    transformers = library()
    folder = Path(name).expanduser()
    options = {"dtype": torch.float32} if "Model" in kind else {}
    # Every fit loads the weights again, and its reports would bury the run's progress bar.
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        source = str(folder) if folder.is_dir() else name
        return getattr(transformers, kind).from_pretrained(
            source, trust_remote_code=False, **options
        )
    except Exception as error:  # each file format and each network library has its own
        raise InputError(
            f"Cannot load the model {name!r} ({shortened(error, 200)}). Give a name on the "
            "Hugging Face hub, or a folder that `save_pretrained` wrote."
        ) from None
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
