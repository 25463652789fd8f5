"""What a method is, what it sees at each step, and the moves that methods share."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.errors import InputError, check_arguments, described, printable, shown, unknown_name
from fairssl.pretrained.encoder import Mixture
from fairssl.settings import SemiSupervised, Training
from fairssl.training.draws import DeviceDraws
from fairssl.training.views import augment, augment_together, mix

Settings = TypeVar("Settings", bound=Training)
LONGEST_NAME = 60  # characters


class NoTeacher(nn.Module):
    """Stands where a method has no teacher, to say how to get one."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Refuse."""
        raise InputError("To use step.teacher, write fairssl.Method(name, loss, teacher=True).")


NO_TEACHER = NoTeacher()


@dataclass(frozen=True, eq=False)
class Step(Generic[Settings]):
    """All that a loss can see at one step. The unlabelled examples' labels are not here.

    Attributes
    ----------
    model
        The network being trained. It maps a batch of inputs to logits, (batch, classes).
    labeled, targets
        A batch of labelled inputs, and their one-hot labels, (labeled, classes).
    unlabeled
        A batch of unlabelled inputs.
    progress
        The fraction of training that is done, from 0 to 1.
    settings
        The method's settings, from the preset and your changes to it.
    random
        A NumPy generator that follows the seed.
    average
        The moving average of the model's weights, which is what gets tested. It takes no
        gradient, and can serve as a mean teacher.
    teacher
        The trained baseline, if the method asks for it.
    labeled_share
        The fraction of the whole training set that has labels.
    adjust, threshold, shift
        Hooks for the treatments that correct pseudo-labels, which otherwise change nothing.
        ``adjust(guesses)`` corrects the unlabelled batch's probabilities, before any
        sharpening or masking. ``threshold(fixed, guesses)`` gives the confidence that each
        must exceed. ``shift(logits)`` moves the logits that learn from them.
        Every correction needs `adjust`. ``adaptive-thresholds`` also needs `threshold`, and
        ``debiased-logits`` and ``fair-pseudo-labels`` need `shift`.
    taught
        If the data set has a teacher, its probabilities for the unlabelled batch.
    """

    model: nn.Module
    labeled: Tensor
    targets: Tensor
    unlabeled: Tensor
    settings: Settings
    random: np.random.Generator
    progress: float = 1.0
    average: nn.Module | None = None
    teacher: nn.Module = NO_TEACHER
    labeled_share: float = 1.0
    adjust: Callable[[Tensor], Tensor] = lambda guesses: guesses
    threshold: Callable[[float, Tensor], Tensor | float] = lambda fixed, guesses: fixed
    shift: Callable[[Tensor], Tensor] = lambda logits: logits
    taught: Tensor | None = None
    draws: DeviceDraws | None = None  # on a GPU, the views take these in place of `random`

    def weak(self, inputs: Tensor) -> Tensor:
        """Return a mild random view of each input."""
        return augment(inputs, self.settings.weak, self.draws or self.random)

    def strong(self: "Step[Any]", inputs: Tensor) -> Tensor:
        """Return a harsh random view of each input."""
        return augment(inputs, self.settings.strong, self.draws or self.random)

    def weak_and_strong(self, inputs: Tensor) -> Tensor:
        """Give the share `strong_share` of a batch the strong view, and the rest the weak one."""
        return self.views(("weak_and_strong", inputs))[0]

    def views(self: "Step[Any]", *wanted: tuple[str, Tensor]) -> list[Tensor]:
        """Make several of those views, as in ``views(("weak", first), ("strong", second))``.

        On a GPU that costs about as much as one. The batches may differ only in length.
        """
        share = getattr(self.settings, "strong_share", 0)
        shares = {"weak": 0, "strong": 1, "weak_and_strong": share}
        parts, views, splits = [], [], []
        for kind, inputs in wanted:
            if kind not in shares:
                raise unknown_name("view", kind, shares)
            count = round(shares[kind] * len(inputs))
            halves = {"strong": inputs[:count], "weak": inputs[count:]}
            names = [name for name, half in halves.items() if len(half)] or ["weak"]
            parts += [halves[name] for name in names]
            views += [getattr(self.settings, name) for name in names]
            splits.append(len(names) == 2)
        if self.draws:
            made = iter(augment_together(parts, views, self.draws))
        else:  # one after another, which is the order of the records' draws
            made = map(partial(augment, random=self.random), parts, views)
        return [torch.cat([next(made), next(made)]) if split else next(made) for split in splits]

    def mix(self, inputs: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor | Mixture, Tensor]:
        """Blend each example, and its target, with a random partner, as `training.mix` does."""
        return mix(inputs, targets, alpha, self.draws or self.random)


class Outcome(NamedTuple):
    """A step's loss, with its pseudo-labels. The record then counts those, group by group.

    Attributes
    ----------
    loss
        A scalar tensor.
    pseudo_labels
        The target of each unlabelled example, (unlabeled, classes).
    kept
        Which of them the loss used, (unlabeled,). By default, all.
    """

    loss: Tensor
    pseudo_labels: Tensor | None = None
    kept: Tensor | None = None


@torch.no_grad()
def guess(model: nn.Module, inputs: Tensor) -> Tensor:
    """Return the model's class probabilities, without gradient or side effect.

    BatchNorm normalises with this batch, as it does in training, but its
    running statistics stay put: they should describe the training batches only.
    """
    norms = [
        layer for layer in model.modules() if isinstance(layer, nn.modules.batchnorm._NormBase)
    ]
    tracking = [norm.track_running_stats for norm in norms]
    try:
        for norm in norms:
            norm.track_running_stats = False
        return model(inputs).softmax(dim=1)
    finally:
        for norm, tracked in zip(norms, tracking, strict=True):
            norm.track_running_stats = tracked


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Raise each row to the power 1 / temperature and rescale it to sum to one."""
    if temperature == 0:
        return functional.one_hot(probabilities.argmax(dim=1), probabilities.shape[1]).float()
    # Logarithms, because a high power of a small probability underflows.
    return (probabilities.log() / temperature).softmax(dim=1)


def ramp_up(progress: float, length: float) -> float:
    """Rise linearly from 0 to 1 over the fraction `length` of training."""
    return min(progress / length, 1.0) if length > 0 else 1.0


@dataclass(frozen=True)
class Method:
    """A semi-supervised method. `fairssl.compare` takes one wherever it takes a method's name.

    Parameters
    ----------
    name
        What tables and `settings` call it.
    loss
        A function from a `Step` to a scalar tensor, or to an `Outcome`. Only that moves the
        weights: gradients from your own calls of ``backward`` are dropped. A loss that keeps a
        log or any state gets no checkpoints, and must reset that state for each model.
    settings
        The class of its settings: `SemiSupervised`, one that extends it, or one of a method's.
        They start from the preset's common values, without those for any one method.
    version
        Raise it to retire the method's stored fits, and no others. The package's methods
        do whenever their results change. An edit to your own loss is noticed without it.
    teacher
        Train the baseline first, and give it to the loss as `Step.teacher`.
    texts
        True if it is for texts alone, and False if it cannot take them.
    """

    name: str
    loss: Callable[[Step[Any]], Tensor | Outcome]
    _: KW_ONLY
    settings: type[Training] = SemiSupervised
    version: int = 1
    teacher: bool = False
    texts: bool | None = None

    def __post_init__(self) -> None:
        name = self.name
        if not (isinstance(name, str) and name.strip() and name == printable(name)[:LONGEST_NAME]):
            raise InputError(
                f"A method's name is one line of up to {LONGEST_NAME} characters, not "
                f"{shown(name)}. Write fairssl.Method(name, loss)."
            )
        check_arguments(self.loss, f"The loss of {name!r}", "step")
        if not (isinstance(self.settings, type) and issubclass(self.settings, Training)):
            raise InputError(
                "A method's `settings` is a class, such as fairssl.settings.SemiSupervised. "
                f"Give their values to `compare`, as settings={{{name!r}: ...}}."
            )

    def outcome(self, step: Step[Any]) -> Outcome:
        """Call the loss, and refuse an answer that training could not use."""
        answer = self.loss(step)
        loss, labels, kept = answer if isinstance(answer, Outcome) else Outcome(answer)
        shape = len(step.unlabeled), step.targets.shape[1]

        def refuse(value: object, wanted: str) -> InputError:
            return InputError(f"The loss of {self.name!r} returned {described(value)}{wanted}")

        if not isinstance(loss, Tensor):
            raise refuse(loss, ". It must return a scalar tensor, or a fairssl.Outcome with one.")
        if loss.numel() != 1:
            raise refuse(loss, ". It must be a scalar: take the mean.")
        if not loss.requires_grad:
            raise refuse(loss, ". It has no gradient: use step.model, and detach less.")
        if labels is None and kept is None:
            return Outcome(loss)
        if not isinstance(labels, Tensor) or labels.shape != shape:
            raise refuse(
                labels, f" as its pseudo_labels. They need a row for each example: {shape}."
            )
        if kept is None:
            kept = torch.ones(len(labels), dtype=torch.bool, device=labels.device)
        if not isinstance(kept, Tensor) or kept.shape != shape[:1]:
            raise refuse(kept, f" as its mask `kept`, which needs the shape {shape[:1]}.")
        return Outcome(loss, labels, kept.bool())
