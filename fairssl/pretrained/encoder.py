"""The text network's encoder: a BERT-like model, taken apart so that its layers run one by one.

That lets two texts be mixed inside it (Chen et al., 2020). A CPU also saves work: it skips most
of the padding, and its frozen lower layers read each text only once. A GPU does neither, since
to learn a text's length or its tokens, the host would have to stop and wait for it.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from fairssl.devices import can_look
from fairssl.errors import InputError
from fairssl.pretrained.loading import library, load
from fairssl.settings import Text
from fairssl.storage import folder_checksum

PADDING = -1
BUCKETS = 2**13  # the vocabulary of the encoder that is not pretrained

CHUNK = 16  # texts that go through a layer together
STRIDE = 8  # lengths are rounded up to this, since each new shape costs the CPU a new kernel

CAPACITY = 2_000_000_000  # bytes; once they are used up, further texts are read anew each time


def take_apart(text: Text) -> tuple[nn.Module, nn.ModuleList, int]:
    """Return an encoder's embeddings, its layers, and the width of its hidden states."""
    model: Any = load("AutoModel", text.encoder) if text.encoder else small_encoder(text.tokens)
    name = repr(text.encoder) if text.encoder else "the built-in encoder"
    try:
        layers = getattr(model, "encoder", None) or model.transformer
        layers = layers.layer
        suits = runs_in_parts(model.eval(), layers, text.tokens)
    except (AttributeError, TypeError, ValueError):
        suits = False
    except (IndexError, RuntimeError):
        raise InputError(f"{name} cannot read {text.tokens} tokens. Lower `text.tokens`.") from None
    if not suits:
        raise InputError(
            f"The layers of {name} cannot be run one by one. Choose an encoder that is built "
            "like BERT, RoBERTa or DistilBERT."
        )
    if not all(text.frozen <= layer <= len(layers) for layer in [text.frozen, *text.mix_after]):
        raise InputError(
            f"`text.frozen` can be at most {len(layers)}, the number of layers of {name}, and "
            "`text.mix_after` must lie between the two."
        )
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = text.dropout
    return model.embeddings, layers, model.config.hidden_size


def small_encoder(tokens: int) -> nn.Module:
    """A BERT of one narrow layer, with random weights."""
    transformers = library()
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=BUCKETS, num_hidden_layers=1, max_position_embeddings=tokens, **sizes
    )
    model = transformers.BertModel(config)
    # A few labels cannot teach word order, and random positions would only blur the words.
    nn.init.zeros_(model.embeddings.position_embeddings.weight).requires_grad_(False)
    nn.init.zeros_(model.embeddings.token_type_embeddings.weight).requires_grad_(False)
    return model


@torch.no_grad()
@torch.autocast("cpu", enabled=False)  # 16 bits would round the two ways apart
def runs_in_parts(model: Any, layers: nn.ModuleList, longest: int) -> bool:
    """Whether our way through the layers, padding and all, gives what the model's own does."""
    model.embeddings(torch.full((1, longest), 5))  # fails if it has too few positions
    tokens = torch.arange(5, 5 + min(longest, 6))[None]
    real = tokens < tokens.max()
    own = model(input_ids=tokens, attention_mask=real.long()).last_hidden_state
    ours = run_layers(layers, model.embeddings(tokens), real.float())
    return own.shape == ours.shape and torch.allclose(own[real], ours[real], atol=1e-3)


def attend(layers: Iterable[nn.Module], hidden: Tensor, weights: Tensor) -> Tensor:
    """Run some layers on hidden states of shape (batch, tokens, width).

    Attention to a token is in proportion to its entry in `weights`, (batch, tokens), so
    padding, with weight 0, gets none.
    """
    bias = (weights / weights.amax(dim=1, keepdim=True)).log()[:, None, None, :]
    for layer in layers:
        hidden = layer(hidden, bias)
    return hidden


def run_layers(layers: nn.ModuleList, hidden: Tensor, weights: Tensor) -> Tensor:
    """Do what `attend` does. On a CPU, texts of about one length go through together."""
    if not len(layers):
        return hidden
    if not can_look(hidden):
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernels' gradients do not repeat exactly
            return attend(layers, hidden, weights)
    lengths, order = (weights > 0).sum(dim=1).sort(stable=True)
    chunks = []
    for rows, longest in zip(order.split(CHUNK), lengths.split(CHUNK), strict=True):
        length = rounded_up(int(longest[-1]))
        states = attend(layers, hidden[:, :length][rows], weights[rows, :length])
        chunks.append(functional.pad(states, (0, 0, 0, hidden.shape[1] - states.shape[1])))
    return torch.cat(chunks)[order.argsort()]


def rounded_up(length: int) -> int:
    """The first multiple of `STRIDE` that holds `length` tokens."""
    return -(-length // STRIDE) * STRIDE


class Frozen:
    """Maps tokens to hidden states, and on a CPU remembers them.

    It is no `nn.Module`, so it stays out of optimisers, weight averages and checkpoints.
    """

    def __init__(self, text: Text, device: torch.device, precision: torch.dtype) -> None:
        self.embeddings, layers, width = take_apart(text)
        self.embeddings.to(device)
        self.layers = nn.Sequential(*layers[: text.frozen]).to(device, precision)
        # One block, since many small tensors that live long would fragment the memory.
        rows = CAPACITY // (width * precision.itemsize)
        self.block = torch.empty(rows if device.type == "cpu" else 0, width, dtype=precision)
        self.used = 0
        self.known: dict[bytes, int] = {}  # where a text's states start

    def __call__(self, tokens: Tensor) -> Tensor:
        """Map (batch, tokens) to (batch, tokens, width)."""
        if not can_look(tokens):
            with torch.no_grad():
                states = self.embeddings(tokens.clamp(min=0)).to(self.block.dtype)
                return attend(self.layers, states, (tokens != PADDING).to(states.dtype))
        hidden = self.block.new_zeros(*tokens.shape, self.block.shape[1])
        for row, numbers in enumerate(tokens.numpy()):
            numbers = numbers[numbers != PADDING]
            key, length = numbers.tobytes(), len(numbers)
            if key in self.known:
                hidden[row, :length] = self.block[self.known[key] :][:length]
                continue
            hidden[row, :length] = states = self.read(tokens[row, :length])
            if self.used + length <= len(self.block):
                self.block[self.used :][:length] = states
                self.known[key], self.used = self.used, self.used + length
        return hidden

    @torch.no_grad()
    def read(self, tokens: Tensor) -> Tensor:
        """Run one text alone, so that no other text, and no earlier fit, affects its rounding."""
        with torch.autocast(tokens.device.type, enabled=False):
            return self.layers(self.embeddings(tokens[None]).to(self.block.dtype))[0]


@lru_cache(maxsize=1)
def shared_frozen(
    encoder: str, checksum: str, frozen: int, device: torch.device, precision: torch.dtype
) -> Frozen:
    """All the fits of one process use the same frozen layers, and so the same memory."""
    return Frozen(Text(encoder=encoder, frozen=frozen, tokens=8), device, precision)


class Mixture(NamedTuple):
    """Texts, and how to blend them. Words cannot be blended, so the encoder does it.

    Attributes
    ----------
    texts
        Tokens, (batch, wordings, tokens).
    partners, shares
        The row that each row is blended with, and that partner's share, both (batch,).
    draw
        A number from 0 to 1, which picks the layer.
    """

    texts: Tensor
    partners: Tensor
    shares: Tensor
    draw: float

    @property
    def device(self) -> torch.device:
        """Where the texts are."""
        return self.texts.device


class Encoder(nn.Module):
    """Maps texts, (batch, wordings, tokens), to the mean of their last hidden states.

    It also takes a `Mixture`. `text` holds the `Text` settings.

    Attributes
    ----------
    embeddings, layers
        The parts that learn.
    """

    def __init__(self, text: Text) -> None:
        super().__init__()
        embeddings, layers, self.width = take_apart(text)
        self.embeddings = None if text.frozen else embeddings
        self.layers, self.text = layers[text.frozen :], text
        self.checksum = folder_checksum(text.encoder)  # a folder can change under its name
        self.train()

    def forward(self, inputs: Tensor | Mixture) -> Tensor:
        """Encode the first wording of each text."""
        mixture = inputs if isinstance(inputs, Mixture) else None
        tokens = (inputs.texts if isinstance(inputs, Mixture) else inputs)[:, 0]
        if can_look(tokens):
            tokens = tokens[:, : rounded_up(int((tokens != PADDING).sum(dim=1).max()))]
        real = tokens != PADDING
        hidden, weights = self.first_states(tokens), real / real.sum(dim=1, keepdim=True)

        done = 0
        if mixture is not None:
            choices = self.text.mix_after or [self.text.frozen]
            done = choices[int(mixture.draw * len(choices))] - self.text.frozen
            hidden = run_layers(self.layers[:done], hidden, weights)
            hidden, weights = interpolate(hidden, weights, mixture.partners, mixture.shares)
        hidden = run_layers(self.layers[done:], hidden, weights)
        return (hidden * weights[..., None]).sum(dim=1)

    def first_states(self, tokens: Tensor) -> Tensor:
        """The input of the first layer that learns."""
        if self.embeddings is not None:
            return self.embeddings(tokens.clamp(min=0))
        kind = tokens.device.type
        mixed = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        precision = torch.get_autocast_dtype(kind) if mixed else torch.float32
        which = self.text.encoder, self.checksum, self.text.frozen
        return shared_frozen(*which, tokens.device, precision)(tokens)


def interpolate(
    hidden: Tensor, weights: Tensor, partners: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Blend each text's hidden states with its partner's, position by position.

    A text's `weights` sum to 1, and are 0 on its padding. So padding never enters
    a blend, and a text has its share of the result however short it is. For two
    texts of one length, this is the plain weighted mean of their states.
    """
    own, other = weights * (1 - shares[:, None]), weights[partners] * shares[:, None]
    joint = own + other
    fraction = (other / joint.clamp(min=1e-30)).to(hidden.dtype)
    return hidden.lerp(hidden.index_select(0, partners), fraction[..., None]), joint
