"""A BERT-like model, taken apart so that its layers can be run one by one."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.errors import InputError
from fairssl.settings import Text
from fairssl.text.pretrained import library, load
from fairssl.text.tokens import BUCKETS

CHUNK = 16  # texts that go through a layer together
STRIDE = 8  # lengths are rounded up to this, since each new shape costs the CPU a new kernel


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
def runs_in_parts(model: Any, layers: nn.ModuleList, longest: int) -> bool:
    """Whether our way through the layers, padding and all, gives what the model's own does."""
    model.embeddings(torch.full((1, longest), 5))  # fails if it has too few positions
    tokens = torch.arange(5, 5 + min(longest, 6))[None]
    real = tokens < tokens.max()
    own = model(input_ids=tokens, attention_mask=real.long()).last_hidden_state
    ours = run_layers(layers, model.embeddings(tokens), real.float())
    return own.shape == ours.shape and torch.allclose(own[real], ours[real], atol=1e-3)


def run_layers(layers: nn.ModuleList, hidden: Tensor, weights: Tensor) -> Tensor:
    """Run some layers on hidden states of shape (batch, tokens, width).

    Attention to a token is in proportion to its entry in `weights`, (batch, tokens), so
    padding, with weight 0, gets none. Texts of about one length go through together, which
    spares most of the work on padding.
    """
    if not len(layers):
        return hidden
    lengths, order = (weights > 0).sum(dim=1).sort(stable=True)
    chunks = []
    for rows, longest in zip(order.split(CHUNK), lengths.split(CHUNK), strict=True):
        length = rounded_up(int(longest[-1]))
        states, shares = hidden[:, :length][rows], weights[rows, :length]
        bias = (shares / shares.amax(dim=1, keepdim=True)).log()[:, None, None, :]
        for layer in layers:
            states = layer(states, bias)
        chunks.append(functional.pad(states, (0, 0, 0, hidden.shape[1] - states.shape[1])))
    return torch.cat(chunks)[order.argsort()]


def rounded_up(length: int) -> int:
    """The first multiple of `STRIDE` that holds `length` tokens."""
    return -(-length // STRIDE) * STRIDE
