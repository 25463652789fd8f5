"""The one training loop. Methods differ only in the loss that it calls."""

import copy
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.devices import (
    as_inputs,
    can_look,
    precision_of,
    repeatable,
    seeded,
    send,
    without_atomic_sums,
)
from fairssl.errors import InputError
from fairssl.randomness import stream
from fairssl.settings import Training
from fairssl.training.draws import DeviceDraws
from fairssl.training.methods import is_own
from fairssl.training.networks import (
    MakeNetwork,
    Mirrored,
    MixedPrecision,
    build_network,
    on_device,
)
from fairssl.training.optimizers import build_muon, build_optimizer, learning_rate, update_average
from fairssl.training.step import NO_TEACHER, Method, Outcome, Step
from fairssl.training.treatments import Corrector

Tick = Callable[[int], object]


@dataclass(frozen=True)
class TrainingData:
    """All that training may read. It has no place for the hidden labels.

    Attributes
    ----------
    labeled, labels, unlabeled
        Inputs as a `Dataset` stores them, or tokens, and class numbers for the first set.
    classes
        The number of classes.
    labeled_weights, unlabeled_weights
        How often to draw each example, relative to the others.
    taught
        An outside teacher's probabilities for the unlabelled examples, if there is one.
    """

    labeled: np.ndarray
    labels: np.ndarray
    unlabeled: np.ndarray
    classes: int
    labeled_weights: np.ndarray | None = None
    unlabeled_weights: np.ndarray | None = None
    taught: np.ndarray | None = None


class Guesses(NamedTuple):
    """The pseudo-labels of one step."""

    positions: Tensor  # in the unlabelled set
    classes: Tensor
    kept: Tensor


Observer = Callable[[int, nn.Module, list[Guesses]], None]


@repeatable()
def train(
    method: Method,
    settings: Training,
    data: TrainingData,
    seed: int,
    *,
    device: torch.device | str = "cpu",
    network: MakeNetwork | None = None,
    teacher: nn.Module | None = None,
    corrector: Corrector | None = None,
    observe: Observer | None = None,
    tick: Tick | None = None,
    save: Callable[[dict[str, Any]], None] | None = None,
    resume: dict[str, Any] | None = None,
) -> nn.Module:
    """Train a network, and return the moving average of its weights.

    Each step draws two batches, builds a `Step`, calls the method's loss, and descends. The rest
    keeps the run repeatable, reports on it, and lets it resume.

    Parameters
    ----------
    method, settings
        The loss, and its settings.
    data, seed, device
        What to train on, the source of every random choice, and where.
    network
        Makes a reader's own network, in place of the one that `settings` names.
    teacher
        The trained baseline, for a method that learns from it.
    corrector
        Corrects the pseudo-labels. Training changes its running sums.
    observe
        Called `settings.evaluations` times with the number of steps done, the
        averaged model, and the pseudo-labels since the last call.
    tick
        Called with 1 after each step, to move a progress bar.
    save, resume
        `save` is handed the state of training after each evaluation but the
        last. Given as `resume`, that state leads to the same final weights.
    """
    # Every fit has labelled inputs, so those set the whitening: a baseline then
    # owes nothing to unlabelled data, and starts from the same weights as SSL.
    sample = as_inputs(torch.tensor(data.labeled[:: 1 + len(data.labeled) // 5000]))
    build = partial(build_network, settings, sample, data.classes, seed, network)
    model = on_device(build(), device := torch.device(device))
    # A reader's network may hold functions that refer to it, and a copy's would still do so.
    twin = copy.deepcopy(model) if network is None else on_device(build(), device)
    learner = Learner(model, twin, settings, seed, corrector and corrector.to(device))
    if resume is not None:
        learner.restore(resume)

    labeled = torch.as_tensor(data.labeled, device=device)
    unlabeled = torch.as_tensor(data.unlabeled, device=device)
    taught = None if data.taught is None else torch.as_tensor(data.taught, device=device)
    targets = functional.one_hot(torch.tensor(data.labels).long(), data.classes).float().to(device)
    unlabeled_batch_size = getattr(settings, "unlabeled_batch_size", 0)
    if len(labeled) == 0 or (unlabeled_batch_size and len(unlabeled) == 0):
        raise ValueError(f"Cannot train on {len(labeled)} labelled, {len(unlabeled)} unlabelled.")
    labeled_batches = batches(
        len(labeled), settings.batch_size, stream(seed, "labeled"), data.labeled_weights
    )
    unlabeled_batches = batches(
        len(unlabeled), unlabeled_batch_size, stream(seed, "unlabeled"), data.unlabeled_weights
    )
    stops = set(np.linspace(0, settings.steps, settings.evaluations + 1).round().astype(int))
    longest = int(np.diff(sorted(stops)).max())
    guesses: list[Guesses] = []
    guard = Guard(model, seed) if network is not None or is_own(method) else None
    draws = None if can_look(labeled) else DeviceDraws(learner.random, device)

    # Drawing is cheap, so a resumed run draws its earlier batches again and skips them.
    pairs = zip(labeled_batches, unlabeled_batches, strict=True)
    for drawn in islice(pairs, learner.done, settings.steps):
        # This is the step's only copy from the host.
        rows, positions = send(np.concatenate(drawn), device).split(list(map(len, drawn)))
        if draws:
            draws.reseed()
        step = Step(
            model=learner.model,
            labeled=as_inputs(labeled.index_select(0, rows)),
            targets=targets[rows],
            unlabeled=as_inputs(unlabeled.index_select(0, positions)),
            settings=settings,
            random=learner.random,
            progress=learner.done / settings.steps,
            average=learner.average,
            teacher=NO_TEACHER if teacher is None else teacher,
            labeled_share=len(labeled) / (len(labeled) + len(unlabeled)),
            taught=None if taught is None else taught[positions],
            draws=draws,
            **(corrector.hooks(positions) if corrector else {}),
        )
        # Dropout draws from torch's own stream, which a checkpoint does not hold.
        dropout = settings.text.dropout and seeded(int(step.random.integers(2**63)), rows.device)
        with dropout or nullcontext():
            outcome = guard.outcome(method, step, learner.done) if guard else method.outcome(step)
        loss, pseudo_labels, kept = outcome
        learner.descend(loss)

        if tick is not None:
            tick(1)
        if observe is not None and pseudo_labels is not None and kept is not None:
            parts = positions, pseudo_labels.argmax(dim=1), kept
            if not guesses:
                # Small tensors that outlive their step keep the memory around them from being
                # used again, so the guesses up to the next evaluation share a few large ones.
                blocks = [part.new_empty(longest, len(part)) for part in parts]
            rows_for_step = (block[len(guesses)] for block in blocks)
            guesses.append(Guesses(*map(Tensor.copy_, rows_for_step, parts)))
        if learner.done in stops:
            if observe is not None:
                observe(learner.done, learner.average, guesses)
                guesses = []
            if save is not None and learner.done < settings.steps:
                save(learner.state())
    if corrector is not None and resume is None:
        corrector.check_heeded(method.name)
    return learner.average


def batches(
    count: int, size: int, random: np.random.Generator, weights: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield batches without end, each `size` positions below `count`.

    Without weights, every example is used once before any is used again. With
    them, examples are drawn independently, in proportion to their weight.
    """
    shares = None if weights is None else weights / weights.sum()
    waiting = np.empty(0, dtype=np.int64)
    while True:
        while len(waiting) < size:
            more = random.choice(count, count, replace=shares is not None, p=shares)
            waiting = np.concatenate([waiting, more])
        yield waiting[:size]
        waiting = waiting[size:]


class Learner:
    """The state of training. Saved and restored, it continues as if it had never stopped.

    Attributes
    ----------
    model, average
        The live network, and the moving average of its weights, which starts as its `twin`.
    corrector
        What corrects the pseudo-labels, if anything does.
    random
        The stream for augmentation and mixing.
    done
        The number of steps so far.
    """

    def __init__(
        self,
        network: nn.Module,
        twin: nn.Module,
        settings: Training,
        seed: int,
        corrector: nn.Module | None = None,
    ) -> None:
        self.corrector = corrector
        precision = precision_of(next(network.parameters()).device, settings.mixed_precision)
        model, twin = (
            each if precision == torch.float32 else MixedPrecision(each, precision)
            for each in (network, twin)
        )
        self.average = Mirrored(twin) if settings.mirror else twin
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
        embeds = self.settings.network == "transformer" and loss.device.type != "cpu"
        with without_atomic_sums() if embeds else nullcontext():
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


class Guard:
    """Keeps a reader's loss or network to the rules that the package's own follow."""

    def __init__(self, model: nn.Module, seed: int) -> None:
        self.seed, self.weights = seed, set(model.parameters())
        self.modes = {layer: layer.training for layer in model.modules()}

    def outcome(self, method: Method, step: Step, done: int) -> Outcome:
        """Call the loss with the global random streams seeded, and undo its changes of mode."""
        # Seeded anew at each step, since a checkpoint does not hold those streams.
        with seeded(int(stream(self.seed, "own code", done).integers(2**63)), step.labeled.device):
            outcome = method.outcome(step)
        for layer, training in self.modes.items():
            layer.training = training
        if strays := weights_behind(outcome.loss) - self.weights:
            raise InputError(
                f"The loss of {method.name!r} depends on weights of shape "
                f"{tuple(strays.pop().shape)} that are no part of the network, and so would never "
                "learn. Make them a layer of `network` (in an nn.ModuleList, not a plain list), or "
                "freeze them with requires_grad_(False)."
            )
        return outcome


def weights_behind(loss: Tensor) -> set[nn.Parameter]:
    """The parameters that a loss would give a gradient."""
    nodes: set[torch.autograd.graph.Node] = set()
    waiting = [loss.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes:
            nodes.add(node)
            waiting += [each for each, _ in node.next_functions]
    leaves = (getattr(node, "variable", None) for node in nodes)
    return {each for each in leaves if isinstance(each, nn.Parameter)}
