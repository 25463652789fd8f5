"""A network in training, with all that changes from one step to the next."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from fairssl.randomness import stream
from fairssl.settings import Training
from fairssl.training.networks import Mirrored
from fairssl.training.optimizer import build_muon, build_optimizer, learning_rate, update_average
from fairssl.training.precision import MixedPrecision, precision_of


class Learner:
    """The state of training. Saved and restored, it continues as if it had never stopped.

    Attributes
    ----------
    model, average
        The live network, and the moving average of its weights.
    corrector
        What corrects the pseudo-labels, if anything does.
    random
        The stream for augmentation and mixing.
    done
        The number of steps so far.
    """

    def __init__(
        self,
        network: nn.Sequential,
        settings: Training,
        seed: int,
        corrector: nn.Module | None = None,
    ) -> None:
        self.corrector = corrector
        precision = precision_of(next(network.parameters()).device, settings.mixed_precision)
        model = network if precision == torch.float32 else MixedPrecision(network, precision)
        self.average = copy.deepcopy(Mirrored(model) if settings.mirror else model)
        self.average.eval().requires_grad_(False)
        self.model: Any = model
        if settings.compile:
            # On CUDA this mode replays a whole pass at once, instead of launching each kernel.
            self.model = torch.compile(model, mode="reduce-overhead", dynamic=False)
        self.optimizer = build_optimizer(model, settings)
        self.muon = build_muon(model, settings, precision)
        # Small gradients vanish in float16 unless the loss is scaled up. bfloat16 has the range.
        self.scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
        self.settings, self.random, self.done = settings, stream(seed, "augmentation"), 0

    def descend(self, loss: Tensor) -> None:
        """Take one step that lowers `loss`."""
        for optimizer in filter(None, [self.optimizer, self.muon]):
            optimizer.zero_grad()
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(self.settings, self.done) * group.get("share", 1)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        if self.muon is not None:
            self.scaler.unscale_(self.muon)  # its `step` would wait for the device
            self.muon.step()
        self.scaler.update()
        update_average(self.average, self.model, self.settings.average, self.done)
        self.done += 1

    def state(self) -> dict[str, Any]:
        """Everything that `restore` needs."""
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"random": self.random.bit_generator.state, "done": self.done}

    def restore(self, state: dict[str, Any]) -> None:
        """Return to an earlier `state`."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.random.bit_generator.state, self.done = state["random"], state["done"]

    def _parts(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if hasattr(part, "state_dict")}
