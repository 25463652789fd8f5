"""The methods. Each is a loss: a function of one `Step` and its settings."""

from collections.abc import Callable
from typing import Any

from fairssl.methods.fixmatch import fixmatch_loss
from fairssl.methods.mixmatch import mixmatch_loss
from fairssl.methods.mixtext import mixtext_loss
from fairssl.methods.self_training import self_training_loss
from fairssl.methods.step import Outcome, Step
from fairssl.methods.supervised import supervised_loss
from fairssl.methods.uda import uda_loss

LOSSES: dict[str, Callable[[Step, Any], Outcome]] = {
    "supervised": supervised_loss,
    "self-training": self_training_loss,
    "mixmatch": mixmatch_loss,
    "uda": uda_loss,
    "mixtext": mixtext_loss,
    "fixmatch": fixmatch_loss,
}
