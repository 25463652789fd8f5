"""A fit is one model to train: all that determines it, and the key under which it is stored."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fairssl.datasets.splits import Budget, Shares, Split
from fairssl.settings import Training
from fairssl.storage import fit_key
from fairssl.training.methods import is_own
from fairssl.training.networks import MakeNetwork
from fairssl.training.step import Method
from fairssl.training.treatments import UNTREATED, Treatment


@dataclass(frozen=True)
class Fit:
    """One model to train.

    Attributes
    ----------
    role
        ``"baseline"``, ``"ideal"`` or the name of an SSL method.
    teacher
        The baseline, where it must first label or cluster the unlabelled set.
    network
        Makes a reader's own network, in place of the one that `settings` names.
    checksums
        Of what a name says little about: a reader's ``loss`` or ``network``, and the
        ``folders`` of pretrained models.
    split
        Which rows have labels, where that is a fact and no draw. No record stores such a fit.
    """

    role: str
    method: Method
    settings: Training
    seed: int
    n_labeled: Budget
    n_unlabeled: Budget | None
    shares: Shares = None
    teacher: "Fit | None" = None
    treatment: Treatment = UNTREATED
    network: MakeNetwork | None = None
    checksums: dict[str, Any] = field(default_factory=dict)
    split: Split | None = None

    @property
    def own_steps(self) -> int:
        """The training steps of all its trials."""
        return self.settings.steps * len(self.trials)

    @property
    def steps(self) -> int:
        """All the training steps that it takes: any teacher's, and then its own."""
        return self.own_steps + (self.teacher.steps if self.teacher else 0)

    @property
    def trials(self) -> list["Fit"]:
        """The models among which the validation part chooses: itself, and any alternatives."""
        others = [self.settings.under(each) for each in self.settings.alternatives]
        return [self, *(replace(self, settings=each) for each in others)]

    @property
    def has_own_code(self) -> bool:
        """Whether its loss or its network is a reader's."""
        return self.network is not None or is_own(self.method)

    def description(self) -> dict[str, Any]:
        """All that determines the result on given data, less what is switched off."""
        # Models that cannot depend on a count leave it out, and so are shared.
        on_everything = self.role == "ideal" and self.n_unlabeled is None
        unused = {"correction", *(["network", "widths"] if self.network else [])}
        description = switched_on(
            {
                "role": self.role,
                "version": self.method.version,
                "settings": self.settings.model_dump(exclude=unused),
                "n_labeled": None if on_everything else self.n_labeled,
                "n_unlabeled": None if self.role == "baseline" else self.n_unlabeled,
                "shares": None if on_everything else self.shares,
                **self.treatment.description(self.settings),
                "teacher": self.teacher and self.teacher.description(),
                **self.checksums,
            }
        )
        if is_own(self.method):  # in a reader's setting, a zero need not mean that it is off
            added = self.settings.model_dump(mode="json", exclude=set(Training.model_fields))
            description["settings"] |= added
        return description | {"seed": self.seed}

    @cached_property
    def key(self) -> str:
        """The name under which the result is stored."""
        return fit_key(self.description())


def switched_on(values: dict[str, Any]) -> dict[str, Any]:
    """Drop every zero, false, empty or missing value, in nested tables too."""
    nested = {k: switched_on(v) if isinstance(v, dict) else v for k, v in values.items()}
    return {key: value for key, value in nested.items() if value}
