"""Pretrained models: loading one, and remembering what it made of each input.

transformers, which loads them, is an optional dependency.
"""

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from tqdm import TqdmWarning, tqdm

from fairssl.datasets.downloads import data_folder
from fairssl.errors import InputError, shortened, shown
from fairssl.storage import folder_checksum

LONGEST_TOKEN = 20  # characters, on average: what lies beyond that many would never be read


def library() -> Any:
    """Import transformers, or say how to get it."""
    # In a notebook without widgets this warns, although its plain bars work well.
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):
        import_module("tqdm.auto")
    try:
        import transformers
    except ImportError:
        raise InputError(
            "A pretrained model needs the extra `text`: pip install transformers sentencepiece"
        ) from None
    return transformers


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
    except Exception as error:  # each file format and each network library has its own
        raise InputError(
            f"Cannot load the model {str(name)!r} ({shortened(error, 200)}). Give a name on the "
            "Hugging Face hub, or a folder that `save_pretrained` wrote."
        ) from None
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def load(kind: str, name: str | Path) -> Any:
    """Load a part of a model from the hub or a folder, with a class such as ``AutoModel``."""
    options = {"dtype": torch.float32} if "Model" in kind else {}
    with loading(name) as source:
        return getattr(library(), kind).from_pretrained(source, trust_remote_code=False, **options)


def revision(name: str | Path) -> str:
    """What a model is, whatever its name: the checksum of its folder, or its commit on the hub."""
    with loading(name) as source:
        settings = Path(library().utils.cached_file(source, "config.json"))
    return folder_checksum(source) or settings.parent.name


def readable(text: str, tokens: int) -> str:
    """Shorten a very long text, and drop the halves of characters that no tokenizer takes."""
    return text[: LONGEST_TOKEN * tokens].encode(errors="ignore").decode()


def digest(*parts: object) -> str:
    """A short name for some values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def remembered(
    kind: str,
    name: str,
    keys: Sequence[Any],
    work: Callable[[list], list],
    batch: int,
    label: str | None = None,
) -> dict[Any, Any]:
    """Look each key up in the store ``KIND/NAME.sqlite``, and `work` out those that it lacks.

    They are worked out in the order given, and each batch is stored as it ends, so an
    interruption loses little. If two processes work on one key, both then use the answer
    that was stored first. With a `label`, there is a progress bar.
    """
    path = data_folder() / kind / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS pairs (key PRIMARY KEY, answer)")
            known = dict(store.execute("SELECT * FROM pairs"))
            missing = [key for key in dict.fromkeys(keys) if key not in known]
            quiet = not (label and missing)
            with tqdm(desc=label, total=len(missing), mininterval=1, disable=quiet) as bar:
                for start in range(0, len(missing), batch):
                    some = missing[start : start + batch]
                    pairs = list(zip(some, work(some), strict=True))
                    with store:
                        store.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?)", pairs)
                    bar.update(len(some))
            return dict(store.execute("SELECT * FROM pairs")) if missing else known
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Cannot keep {kind} in {path} ({error}). If the file is damaged, delete it."
        ) from None
