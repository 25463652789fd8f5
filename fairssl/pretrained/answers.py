"""``fairssl.zero_shot``: the chance that a language model answers with each class's name."""

import re
from copy import deepcopy
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairssl.codes import positions_by
from fairssl.datasets import Dataset, as_dataset
from fairssl.devices import choose_device
from fairssl.errors import InputError, shown
from fairssl.inputs.arguments import as_count
from fairssl.pretrained.loading import check_script, finite, load, readable, revision, running
from fairssl.pretrained.sentences import TOKENS
from fairssl.pretrained.store import digest, read_all

VERSION = 1  # raise it when the answers change, to retire the stored ones
CPU_BATCH, GPU_BATCH = 16, 64
SAMPLE = 32  # texts of each class, in which its name must come near to being said
# Its chance, as a share of that of the likeliest words: in all, and for each token but a space.
NEAR, VERY_NEAR = 1e-3, 0.05

Tokens = tuple[int, ...]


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

    A class's probability is that of the answer starting with its whole name, and with no longer
    class's, among those of all the classes. The name also counts in the prompt's letter case
    and, from a decoder-only model, with a capital. A name that the model never comes near to
    saying is refused. The answers are worked out in 32 bits, and kept under ``answers`` in the
    data folder.

    Parameters
    ----------
    dataset
        A `Dataset` of texts, or anything that `load_dataset` takes.
    model
        A text-to-text, decoder-only or chat model, such as ``"google/flan-t5-base"``, by its name
        or its folder.
    prompt
        The question, with ``{text}`` where the text goes. A chat model gets it as the user's
        message. Another decoder-only model continues it, so end it with words such as ``Topic:``.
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
    size = TOKENS if size is None else as_count(size, "size", 4, 8192)
    classes, texts = [str(each) for each in dataset.class_names], dataset.inputs[:, 0]
    asker = Asker(model, prompt, size, classes, device)
    check_script(asker.tokenizer, model, texts, dataset.groups, dataset.group_names)
    making = [VERSION, revision(model), size, prompt, classes]
    # Where one token settles the answer, nothing else goes into it.
    simple = len(asker.answers) == len(classes) == sum(map(len, asker.answers))
    name = digest(*making) if simple else digest(*making, list(asker.answers))

    def read(rows: np.ndarray | slice) -> list[np.ndarray]:
        stored = digest(name)  # a store under `name` itself holds rows of bare probabilities
        return np.hsplit(read_all(dataset, asker, "answers", stored, progress, rows), 2)

    # A sample comes first, so that a wrong name costs seconds and not hours.
    samples = [
        dataset.train[each[:: 1 + len(each) // SAMPLE]]
        for each in positions_by(dataset.labels[dataset.train])
    ]
    rows = np.concatenate(samples)
    logs, nearness = read(rows)
    for unsaid in np.flatnonzero(asker.never_says(logs, nearness, dataset.labels[rows])):
        said = asker.first_words(texts[samples[unsaid][0]])
        raise InputError(
            f"{str(model)!r} never answers {shown(classes[unsaid])}. For a text of that class it "
            f"begins with {shown(said)}. Name the classes in words that it would say, "
            "list them in the prompt, and ask for the name alone."
        )
    teacher = torch.tensor(read(slice(None))[0]).softmax(dim=1).numpy()
    return dataset.made(digest(dataset.fingerprint(teacher=False), name), teacher=teacher)


class Asker:
    """Puts one question about each text to a language model.

    Attributes
    ----------
    opening
        The tokens that a text-to-text model's decoder reads before any answer.
    answers
        The class of each spelling of a name, by its tokens.
    """

    def __init__(
        self, name: str | Path, prompt: str, size: int, classes: list[str], device: str
    ) -> None:
        place, self.name, self.prompt, self.size = choose_device(device), name, prompt, size
        self.classes = classes
        self.has_encoder = load("AutoConfig", name).is_encoder_decoder
        self.tokenizer = tokenizer = load("AutoTokenizer", name)
        kind = "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"
        self.model = load(kind, name).to(place)
        self.chats = not self.has_encoder and bool(tokenizer.chat_template)
        with running(name, "texts"):
            target = tokenizer(**{"text_target" if self.has_encoder else "text": "a"})["input_ids"]
            self.lead = list(takewhile(self.tokens("a")[0].__ne__, target))  # such as <s>
            self.opening = [self.model.generation_config.decoder_start_token_id, *self.lead]
            self.answers: dict[Tokens, int] = {}
            for number, each in enumerate(classes):
                self.add(number, each)

    def tokens(self, text: str) -> list[int]:
        """Split a text, and add nothing."""
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def in_prompt(self, name: str) -> list[str]:
        """How the prompt spells a name, if it has it."""
        words = self.prompt.replace("{text}", " ")
        return re.findall(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])", words, re.IGNORECASE)

    def add(self, number: int, name: str) -> None:
        """Note the tokens of each way to spell one class."""
        others, classes = self.in_prompt(name), self.classes
        others += [] if self.has_encoder else [name[:1].upper() + name[1:]]
        # Within a line, a space comes first, and many tokenizers join it to the word.
        before = "" if self.has_encoder or self.chats or self.prompt.endswith("\n") else "a "
        skipped = len(self.tokens(before.strip()))
        for spelling in [name, *(each for each in others if each not in classes)]:
            tokens = tuple(self.tokens(before + spelling)[skipped:])
            if not tokens or self.tokenizer.unk_token_id in tokens:
                if spelling == name:
                    raise InputError(
                        f"The vocabulary of {str(self.name)!r} cannot write the class "
                        f"{shown(name)}. Give it another name, or choose another model."
                    )
            elif (rival := self.answers.setdefault(tokens, number)) != number:
                raise InputError(
                    f"{str(self.name)!r} writes the classes {shown(classes[rival])} and "
                    f"{shown(name)} alike. Give them other names."
                )

    def question(self, text: str) -> list[int]:
        """The tokens that the model reads."""
        start = self.tokens(readable(text, self.size))[: self.size]
        # In a chat, a special token in the text would end the user's turn.
        cut = self.tokenizer.decode(start, skip_special_tokens=not self.has_encoder)
        asked = self.prompt.replace("{text}", cut)
        if self.has_encoder:
            return self.tokenizer(asked)["input_ids"]
        if not self.chats:
            return [*self.lead, *self.tokens(asked.rstrip(" ") or " ")]
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        turns = [{"role": "user", "content": asked}]
        return self.tokens(self.tokenizer.apply_chat_template(turns, **options))

    def __call__(self, texts: np.ndarray) -> np.ndarray:
        """The log of each class's chance, and then of how `NEAR` it comes: (texts, 2 × classes)."""
        scores = torch.empty(len(texts), 2 * len(self.classes))
        most = CPU_BATCH if self.model.device.type == "cpu" else GPU_BATCH
        with running(self.name, "texts"):
            questions = [self.question(text) for text in texts]
            # A batch has one length, since each kind of model would want its own kind of padding.
            for alike in positions_by(np.array([len(each) for each in questions])):
                for rows in torch.tensor(alike).split(most):
                    asked = torch.tensor([questions[row] for row in rows], device=self.model.device)
                    scores[rows] = self.by_class(*self.score(asked))
        return finite(scores, self.name)

    def score(self, asked: Tensor) -> tuple[Tensor, Tensor]:
        """The log-chance of each answer, and of the likeliest token at each of its steps.

        Both are (batch, answers). The question is read once, and each answer goes on from there.
        """
        fixed: dict[str, Any] = {"use_cache": True}
        if self.has_encoder:
            fixed["encoder_outputs"] = self.model.get_encoder()(input_ids=asked)
            opening = asked.new_tensor(self.opening).expand(len(asked), -1)
            start = self.model(decoder_input_ids=opening, **fixed)
        else:
            start = self.model(input_ids=asked, logits_to_keep=1, **fixed)
        key = "decoder_input_ids" if self.has_encoder else "input_ids"
        past = "cache" if "cache" in start else "past_key_values"  # as transformers renamed it
        first, chances, best = start.logits[:, -1:].log_softmax(dim=2), [], []
        for answer in self.answers:
            steps, tokens = first, asked.new_tensor(answer).expand(len(asked), -1)
            if len(answer) > 1:
                # A copy, since the model adds to it.
                later = self.model(**{key: tokens[:, :-1], past: deepcopy(start[past])}, **fixed)
                steps = torch.cat([first, later.logits.log_softmax(dim=2)], dim=1)
            chances.append(steps.gather(2, tokens[..., None]).sum(dim=(1, 2)))
            best.append(steps.amax(dim=2).sum(dim=1))
        return torch.stack(chances, dim=1).cpu(), torch.stack(best, dim=1).cpu()

    def by_class(self, logs: Tensor, best: Tensor) -> Tensor:
        """Add up each class's spellings. An answer of "10" starts with "1", and is not that."""
        answers, chances = list(self.answers), logs.double().exp()
        for long in sorted(range(len(answers)), key=lambda at: -len(answers[at])):
            for short, tokens in enumerate(answers):
                if short != long and answers[long][: len(tokens)] == tokens:
                    chances[:, short] -= chances[:, long]
        belongs = torch.eye(len(self.classes), dtype=chances.dtype)[list(self.answers.values())]
        both = [each @ belongs for each in (chances.clamp(min=0), (logs - best).double().exp())]
        return torch.cat(both, dim=1).clamp(min=1e-300).log().float()

    def never_says(self, logs: np.ndarray, nearness: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Mark the classes whose chances only show how common their names are.

        A name that the prompt does not offer must come very near, or else tell its class apart.
        """
        marks = []
        for number, name in enumerate(self.classes):
            tokens = next(each for each, own in self.answers.items() if own == number)
            length = sum(bool(self.tokenizer.decode([each]).strip()) for each in tokens)
            nearest, picked = nearness[:, number].max(), logs.argmax(axis=1) == number
            tells = picked[labels == number].mean() > picked[labels != number].mean() + 0.2
            meant = self.in_prompt(name) or tells or nearest > length * np.log(VERY_NEAR)
            marks.append(nearest < np.log(NEAR) or not meant)
        return np.array(marks)

    def first_words(self, text: str) -> str:
        """How the model's likeliest answer begins."""
        with running(self.name, "texts"):
            asked = torch.tensor([self.question(text)], device=self.model.device)
            options = {"max_new_tokens": 6, "do_sample": False, "pad_token_id": 0}
            (said,) = self.model.generate(asked, attention_mask=torch.ones_like(asked), **options)
        start = 0 if self.has_encoder else asked.shape[1]
        return self.tokenizer.decode(said[start:], skip_special_tokens=True).strip()
