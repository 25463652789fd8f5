"""Training one model: the loop, its methods, networks, views and treatments.

The names below are public, for writing a method and for taking one apart. Importing this
folder loads PyTorch.
"""

from fairssl.devices import as_inputs
from fairssl.pretrained.encoder import Encoder, Mixture
from fairssl.pretrained.tokens import Replacer, tokenise
from fairssl.training.methods import METHODS
from fairssl.training.step import guess, ramp_up, sharpen
from fairssl.training.views import augment, mix

__all__ = [
    "METHODS",
    "Encoder",
    "Mixture",
    "Replacer",
    "as_inputs",
    "augment",
    "guess",
    "mix",
    "ramp_up",
    "sharpen",
    "tokenise",
]
