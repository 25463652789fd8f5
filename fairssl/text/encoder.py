"""The text network's encoder, and the mixing of two texts inside it (Chen et al., 2020)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairssl.settings import Text
from fairssl.storage import folder_checksum
from fairssl.text.frozen import shared_frozen
from fairssl.text.layers import rounded_up, run_layers, take_apart
from fairssl.text.tokens import PADDING


class Mixture(NamedTuple):
    """Texts, and how to blend them. Words cannot be blended, so the encoder does it."""

    texts: Tensor
    partners: Tensor  # (batch,): the row that each row is blended with
    shares: Tensor  # (batch,): the partner's share
    draw: float  # from 0 to 1: picks the layer

    @property
    def device(self) -> torch.device:
        """Where the texts are."""
        return self.texts.device


class Encoder(nn.Module):
    """Maps texts, (batch, wordings, tokens), to the mean of their last hidden states."""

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
        longest = int((tokens != PADDING).sum(dim=1).max())
        tokens = tokens[:, : rounded_up(longest)]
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
        mixed = torch.is_autocast_enabled(kind)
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
