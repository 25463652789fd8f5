"""Treatments: changes to an SSL model's training that may share its gains more evenly.

The baseline and the ideal model are never treated, so all of a labelled set's
ratios have one denominator. The control, ``labels-only``, is a baseline that can be treated.

Some treatments balance the batches. The others correct the pseudo-labels, and all start from
one measurement: a class's *excess* is its share of the model's recent guesses, divided by the
share that it should have, its prior.
"""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.splits import Split
from fairssl.errors import InputError
from fairssl.randomness import stream
from fairssl.settings import Correction, Training
from fairssl.training.networks import Mirrored, predict

CLUSTERS_PER_CLASS = 5  # unless the settings give a number
VERSION = 1  # of the corrections: raise it when their results change, to retire their fits
# The hooks of a `Step` through which each rule acts.
HOOKS = {"align": ["adjust"], "thresholds": ["adjust", "threshold"], "debias": ["adjust", "shift"]}


@dataclass(frozen=True)
class Treatment:
    """What one treatment does.

    Attributes
    ----------
    balance_labeled, balance_unlabeled
        Draw those examples from every group equally often.
    rule
        How the pseudo-labels are corrected, if they are.
    by_group, by_cluster
        Correct them within each known group, or each cluster of the baseline's features.
    centred
        First subtract each group's mean from its vectors, which needs the group to predict too.
    debiasing_factor
        What the setting ``correction.debiasing`` is multiplied by.
    """

    name: str
    balance_labeled: bool = False
    balance_unlabeled: bool = False
    rule: Literal["align", "thresholds", "debias"] | None = None
    by_group: bool = False
    by_cluster: bool = False
    debiasing_factor: int = 1
    centred: bool = False

    def balances(self, settings: Training) -> tuple[bool, bool]:
        """Whether labelled and unlabelled batches draw from every group equally often."""
        always = settings.balanced
        return always or self.balance_labeled, always or self.balance_unlabeled

    def correction(self, settings: Training) -> Correction:
        """The settings of its correction, at its own strength."""
        debiasing = settings.correction.debiasing * self.debiasing_factor
        return settings.correction.model_copy(update={"debiasing": debiasing})

    def description(self, settings: Training) -> dict[str, Any]:
        """Its part of a stored fit's key. The name is left out, and the factor multiplied in."""
        correction = self.correction(settings).model_dump() | {"version": VERSION}
        return {
            "treatment": asdict(self) | {"name": None, "debiasing_factor": None},
            "correction": self.rule and correction,
        }


UNTREATED = Treatment("none")


TREATMENTS = {
    treatment.name: treatment
    for treatment in (
        UNTREATED,
        Treatment("balance-labeled", balance_labeled=True),
        Treatment("balance-both", balance_labeled=True, balance_unlabeled=True),
        Treatment("align-classes", rule="align"),
        Treatment("align-groups", rule="align", by_group=True),
        Treatment("align-clusters", rule="align", by_cluster=True),
        Treatment("centre-groups", rule="align", centred=True),
        Treatment("adaptive-thresholds", rule="thresholds"),
        Treatment("debiased-logits", rule="debias"),
        # Chosen on validation data: see the records `cifar10-corrections` and `cifar10-strength`.
        Treatment("fair-pseudo-labels", rule="debias", debiasing_factor=2),
    )
}


def sampling_weights(
    treatment: Treatment, settings: Training, dataset: Dataset, split: Split
) -> list[np.ndarray | None]:
    """For labelled and unlabelled examples, any weights that give each group the same share."""
    return [
        1 / dataset.count_by_group(rows)[dataset.groups[rows]] if balanced and len(rows) else None
        for rows, balanced in zip(split, treatment.balances(settings), strict=True)
    ]


def align(guesses: Tensor, excess: Tensor, strength: float) -> Tensor:
    """Distribution alignment: divide each guess by the excess to a power, and rescale it."""
    return (guesses.log() - strength * excess.log()).softmax(dim=1)


def class_thresholds(confidence: Tensor, excess: Tensor) -> Tensor:
    """FreeMatch (Wang et al., 2023): only the most favoured class must beat the mean confidence."""
    return confidence * excess / excess.max()


class Corrector(nn.Module):
    """Follows a model's guesses, and corrects them by one rule.

    It is a module so that its running sums move to the device, and into checkpoints.

    Parameters
    ----------
    rule
        ``"align"``, ``"thresholds"`` or ``"debias"``.
    prior
        The relative size that each class should have in each group, (groups, classes).
    groups
        The group, or the cluster, of each unlabelled example. Only ``"align"`` takes more than one.
    """

    prior: Tensor
    groups: Tensor
    guessed: Tensor  # a decaying sum of the raw guesses, (groups, classes)
    confidence: Tensor  # the same, of each guess's largest probability

    def __init__(
        self, rule: str, settings: Correction, prior: np.ndarray, groups: np.ndarray
    ) -> None:
        super().__init__()
        self.rule, self.settings = rule, settings
        self.called: set[str] = set()  # the hooks that the loss has used
        shares = torch.tensor(prior / prior.sum(axis=1, keepdims=True), dtype=torch.float32)
        self.register_buffer("prior", shares, persistent=False)
        self.register_buffer("groups", torch.tensor(groups).long(), persistent=False)
        self.register_buffer("guessed", torch.zeros_like(shares))
        self.register_buffer("confidence", torch.zeros(()))

    def hooks(self, positions: Tensor) -> dict[str, Any]:
        """The hooks of the `Step` whose unlabelled examples are at `positions`."""
        adjust = partial(self.adjust, self.groups[positions])
        return {"adjust": adjust, "threshold": self.threshold, "shift": self.shift}

    def check_heeded(self, method: str) -> None:
        """Refuse to pass a model off as treated, if its loss never asked for the correction."""
        if unused := [hook for hook in HOOKS[self.rule] if hook not in self.called]:
            raise InputError(
                f"The loss of {method!r} never calls step.{' or step.'.join(unused)}, through "
                "which this treatment acts. See fairssl.Step, or choose one that balances."
            )

    def excess(self) -> Tensor:
        """How many times its prior share each class has had of late, (groups, classes)."""
        # One imaginary guess equal to the prior keeps a rare group's excess near 1, and finite.
        guessed = self.guessed + self.prior
        return guessed / guessed.sum(dim=1, keepdim=True) / self.prior

    def adjust(self, groups: Tensor, guesses: Tensor) -> Tensor:
        """Count a batch of guesses, and return them corrected."""
        self.called.add("adjust")
        guesses = guesses.detach()  # or the running sums would hold every step's graph
        decay = self.settings.decay
        members = functional.one_hot(groups, len(self.prior)).to(guesses.dtype)
        self.guessed = decay * self.guessed + members.T @ guesses
        self.confidence = decay * self.confidence + guesses.amax(dim=1).sum()
        if self.rule == "thresholds":
            return guesses
        # Debiasing acts twice: it aligns the guesses here, and moves the logits in `shift`.
        strength = self.settings.debiasing if self.rule == "debias" else self.settings.alignment
        return align(guesses, self.excess()[groups], strength)

    def threshold(self, fixed: float, guesses: Tensor) -> Tensor | float:
        """The confidence that each guess must exceed."""
        self.called.add("threshold")
        if self.rule != "thresholds":
            return fixed
        mean_confidence = self.confidence / self.guessed.sum()
        return class_thresholds(mean_confidence, self.excess()[0])[guesses.argmax(dim=1)]

    def shift(self, logits: Tensor) -> Tensor:
        """DebiasPL (Wang et al., 2022): a neglected class must win by a wider margin."""
        self.called.add("shift")
        if self.rule != "debias":
            return logits
        return logits + self.settings.debiasing * self.excess()[0].log()


def corrector_of(
    treatment: Treatment, settings: Training, dataset: Dataset, split: Split
) -> Corrector | None:
    """What corrects the pseudo-labels by class or by known group. For clusters, see below."""
    if treatment.rule is None:
        return None
    groups = dataset.known_groups() if treatment.by_group else np.zeros_like(dataset.groups)
    classes = len(dataset.class_names)
    counts = np.zeros((groups.max() + 1, classes))
    if stated := settings.correction.prior:
        counts[:] = [stated[str(name)] for name in dataset.class_names]
    else:
        # The labelled examples, counted as often as the batches draw them.
        weights = sampling_weights(treatment, settings, dataset, split)[0]
        cells = groups[split.labeled], dataset.labels[split.labeled]
        np.add.at(counts, cells, 1 if weights is None else weights / weights.mean())
        # A few imaginary examples with the overall mix stop a small group ruling a class out.
        overall = counts.sum(axis=0) + 1
        counts += classes * overall / overall.sum()
    correction = treatment.correction(settings)
    return Corrector(treatment.rule, correction, counts, groups[split.unlabeled])


def cluster_corrector(
    settings: Correction, baseline: nn.Module, unlabeled: np.ndarray, seed: int, timid: bool = False
) -> Corrector:
    """Aligns within clusters of the baseline's features, each to the baseline's mean guess there.

    The clusters stand in for groups that nobody has named. Most have too few labels to give a
    prior, and the overall mix would be far from that of a cluster, whose members look alike.
    A `timid` baseline's guesses are all nearly even, so its answers are counted instead.
    """
    features, guesses = features_and_guesses(baseline, unlabeled)
    classes = guesses.shape[1]
    guesses = np.eye(classes)[guesses.argmax(axis=1)] if timid else guesses
    clusters = find_clusters(features, settings.clusters or CLUSTERS_PER_CLASS * classes, seed)
    # One imaginary guess, spread evenly, keeps every class possible.
    counts = np.full((clusters.max() + 1, classes), 1 / classes)
    np.add.at(counts, clusters, guesses)
    return Corrector("align", settings, counts, clusters)


def features_and_guesses(model: nn.Module, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a model's last layer reads, (examples, features), and its class probabilities."""
    model = model.network if isinstance(model, Mirrored) else model
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    chunks: list[Tensor] = []
    if layers:
        with layers[-1].register_forward_pre_hook(lambda _, given: chunks.append(given[0].cpu())):
            guesses = predict(model, inputs)
    if sum(map(len, chunks)) != len(inputs):
        raise InputError("align-clusters needs a network that ends in a torch.nn.Linear layer.")
    return torch.cat(chunks).flatten(1).numpy(), guesses


def find_clusters(features: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Number each example's cluster from 0 up, with no number unused."""
    from sklearn.cluster import MiniBatchKMeans  # slow to import, and needed only here

    # A feature vector's length mostly shows how sure the model is, so only directions count.
    directions = features / np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-12)
    state = int(stream(seed, "clusters").integers(2**32))
    means = MiniBatchKMeans(min(count, len(features)), n_init=3, random_state=state)
    return np.unique(means.fit_predict(directions), return_inverse=True)[1]
