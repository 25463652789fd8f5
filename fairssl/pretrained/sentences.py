"""A text's features, with the pooling, dense layers and prompt that its model was trained with.

sentence-transformers knows those. This file adds what a model's own files leave out.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from fairssl.devices import choose_device
from fairssl.errors import InputError, described, shown
from fairssl.pretrained.loading import (
    check_vocabulary,
    finite,
    library,
    load,
    loading,
    precision_for,
    readable,
    running,
    with_own_weights,
)

TOKENS = 128  # of a text, unless `size` says otherwise
CPU_BATCH, GPU_BATCH = 2048, 16384  # tokens
NARROW = 128  # a model with fewer hidden units is no faster in 16 bits
# E5 saves no prompt. Its card asks for this one wherever the vectors serve as features.
ON_THE_CARD = re.compile(r'input text should start with "(query: )"')
FORMAT = 1  # of a pickle


@dataclass(eq=False)
class TextEncoder:
    """A frozen model of texts. Its pickle holds the model's files, and needs no hub or folder."""

    name: str
    model: Any  # a SentenceTransformer
    prefix: str

    @classmethod
    def of(
        cls,
        name: str | Path,
        size: int | None = None,
        prefix: str | None = None,
        bits: int | None = None,
        device: str = "auto",
    ) -> "TextEncoder":
        """Load a model and check it. The arguments are those of `embed`."""
        if not isinstance(prefix, str | None):
            raise InputError(f"`prefix` must be a text, not {described(prefix)}.")
        sentences, place = library("sentence_transformers"), choose_device(device)
        with loading(name) as source:
            modules, card = (file_of(source, each) for each in ("modules.json", "README.md"))
            subfolder = json.loads(modules)[0]["path"] if modules else ""
            config = load("AutoConfig", source, subfolder=subfolder).get_text_config()
            # A language model's features are one token's, with no mean to even the rounding out.
            fragile = any(each.endswith("ForCausalLM") for each in config.architectures or [])
            suits = getattr(config, "hidden_size", 0) >= NARROW and not fragile
            model = sentences.SentenceTransformer(
                source,
                device=str(place),
                local_files_only=Path(source).is_dir(),
                model_kwargs={"dtype": precision_for(bits, place, suits)},
            )
            # That library does not tell which weights it found. A second look costs little.
            with_own_weights(type(model.transformers_model), source, subfolder=subfolder)
            check_vocabulary(tokenizer := model.tokenizer, name)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token  # as GPT-2 has none
        model.max_seq_length = size or min(TOKENS, model.max_seq_length)
        return cls(str(name), model, own_prefix(model, card, name) if prefix is None else prefix)

    @property
    def reads_last_position(self) -> bool:
        """Whether it is SigLIP, which was trained on texts padded to its full length."""
        return self.model.transformers_model.config.model_type.startswith("siglip")

    @property
    def is_plain(self) -> bool:
        """Whether it gives the mean hidden state of a bare text, or CLIP's projection."""
        first, *others = (each for each in self.model if type(each).__name__ != "Normalize")
        decodes = hasattr(first.model, "decoder")
        pools = [getattr(each, "pooling_mode", None) for each in others]
        changes = self.prefix, first.do_lower_case, self.reads_last_position, decodes
        return pools in ([], ["mean"]) and not any(changes)

    def drop_scaling(self) -> None:
        """Leave out a last step that only scales the features to length one."""
        if type(self.model[-1]).__name__ == "Normalize":
            del self.model[-1]

    def __call__(self, texts: np.ndarray) -> np.ndarray:
        """Map some texts to (texts, features)."""
        model, size = self.model, self.model.max_seq_length
        cut = [readable(text, size) or " " for text in texts]  # a text needs a token
        options = {"prompt": self.prefix, "convert_to_tensor": True, "show_progress_bar": False}
        if self.reads_last_position:
            whole = model.transformers_model.config.get_text_config().max_position_embeddings
            padding = {"padding": "max_length", "max_length": whole}
            options["processing_kwargs"] = {"text": padding}
        with running(self.name, "texts"):
            tokens = model.tokenizer(cut, truncation=True, max_length=size)["input_ids"]
            if self.reads_last_position and size < whole:
                cut = model.tokenizer.batch_decode(tokens, skip_special_tokens=True)
            # The library sorts by characters. Sorting by tokens spares nearly all the padding.
            lengths = np.array([len(each) for each in tokens])
            order = np.argsort(lengths, kind="stable")
            room = CPU_BATCH if model.device.type == "cpu" else GPU_BATCH
            batches = np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // room)) + 1)
            parts = [
                model.encode([cut[row] for row in rows], batch_size=len(rows), **options)
                for rows in batches
            ]
        return finite(torch.cat(parts), self.name)[np.argsort(order)]

    def __getstate__(self) -> dict[str, Any]:
        # Files, since a pickle of the model itself would not outlast its library's version.
        with TemporaryDirectory() as folder, loading(folder):
            self.model.save(folder, create_model_card=False)
            paths = [path for path in Path(folder).rglob("*") if path.is_file()]
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        bits = 32 if self.model.dtype == torch.float32 else None
        options = {"size": self.model.max_seq_length, "prefix": self.prefix, "bits": bits}
        return {"format": FORMAT, "name": self.name, "files": files, "options": options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT:
            raise InputError("This model was pickled by a later fairssl. Upgrade fairssl.")
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, content in state["files"].items():
                (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            vars(self).update(vars(self.of(folder, **state["options"])), name=state["name"])


def file_of(source: str, name: str) -> str:
    """The text of one of a model's files, or none if it has no such file."""
    path = library("sentence_transformers").util.load_file_path(source, name)
    return Path(path).read_text("utf-8", errors="replace") if path else ""


def own_prefix(model: Any, card: str, name: str | Path) -> str:
    """What a model expects before each text."""
    if model.default_prompt_name is not None:
        return model.prompts[model.default_prompt_name]
    if asked := ON_THE_CARD.search(card):
        return asked[1]
    # A prompt for queries alone is for search. With one for documents too, no text goes without.
    if any(model.prompts.get(kind) for kind in ("document", "passage", "corpus")):
        raise InputError(
            f"{str(name)!r} expects one of its prompts before each text, and does not say which: "
            f"{', '.join(map(shown, filter(None, model.prompts.values())))}. Give the one that "
            "its card advises for classification as `prefix`."
        )
    return ""
