"""A recipe, expanded into the models that must be trained."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from fairssl.datasets.splits import Budget, Shares, total
from fairssl.experiments.presets import ROLES
from fairssl.experiments.recipes import Recipe
from fairssl.experiments.treatments import TREATMENTS, UNTREATED, Treatment
from fairssl.settings import VERSIONS, Correction, Training, model_and_prompt
from fairssl.storage import folder_checksum


@dataclass(frozen=True)
class Fit:
    """One model to train.

    Attributes
    ----------
    role
        ``"baseline"``, ``"ideal"`` or the name of an SSL method.
    teacher
        The baseline, where it must first label or cluster the unlabelled set.
    folders
        A checksum of each pretrained model that it loads from a folder, whose name says little.
    """

    role: str
    settings: Training
    seed: int
    n_labeled: Budget
    n_unlabeled: Budget | None
    shares: Shares = None
    teacher: "Fit | None" = None
    treatment: Treatment = UNTREATED
    folders: tuple[str, ...] = ()

    @property
    def method(self) -> str:
        """The loss that trains it."""
        return ROLES[self.role]

    @property
    def steps(self) -> int:
        """All the training steps that it takes, its teacher's included."""
        return self.settings.steps * len(self.trials) + (self.teacher.steps if self.teacher else 0)

    @property
    def trials(self) -> list["Fit"]:
        """The models among which the validation part chooses: itself, and any alternatives."""
        others = [self.settings.under(each) for each in self.settings.alternatives]
        return [self, *(replace(self, settings=each) for each in others)]

    @property
    def balanced(self) -> tuple[bool, bool]:
        """Whether its labelled and its unlabelled batches draw from every group equally often."""
        always, treatment = self.settings.balanced, self.treatment
        return always or treatment.balance_labeled, always or treatment.balance_unlabeled

    @property
    def correction(self) -> Correction:
        """The settings of its correction, at the treatment's strength."""
        stated = self.settings.correction
        debiasing = stated.debiasing * self.treatment.debiasing_factor
        return stated.model_copy(update={"debiasing": debiasing})

    def description(self) -> dict[str, Any]:
        """All that determines the result on given data, less what is switched off."""
        # Models that cannot depend on a count leave it out, and so are shared.
        on_everything = self.role == "ideal" and self.n_unlabeled is None
        correction = self.correction.model_dump() | {"version": VERSIONS["corrections"]}
        return switched_on(
            {
                "role": self.role,
                "version": VERSIONS[self.method],
                "settings": self.settings.model_dump(exclude={"correction"}),
                "n_labeled": None if on_everything else self.n_labeled,
                "n_unlabeled": None if self.role == "baseline" else self.n_unlabeled,
                "shares": None if on_everything else self.shares,
                # What a treatment does determines the model. Its name does not,
                # and its factor is in the correction's settings.
                "treatment": asdict(self.treatment) | {"name": None, "debiasing_factor": None},
                "correction": self.treatment.rule and correction,
                "teacher": self.teacher and self.teacher.description(),
                "folders": list(self.folders),
            }
        ) | {"seed": self.seed}

    @cached_property
    def key(self) -> str:
        """The name under which the result is stored."""
        return key_of(self.description())


def key_of(description: dict[str, Any]) -> str:
    """Name a fit by its role and a hash of its description."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    return f"{description['role']}-{digest.hexdigest()[:16]}"


@dataclass(frozen=True)
class Comparison:
    """The three models behind one set of benefit ratios."""

    baseline: Fit
    semi: Fit
    ideal: Fit

    def entry(self) -> dict[str, Any]:
        """How a record's index lists it."""
        return {
            "method": self.semi.role,
            "n_labeled": total(self.semi.n_labeled),
            "treatment": self.semi.treatment.name,
            "seed": self.semi.seed,
            "fits": {"baseline": self.baseline.key, "semi": self.semi.key, "ideal": self.ideal.key},
        }


def plan(recipe: Recipe, settings: dict[str, Training]) -> list[Comparison]:
    """List a recipe's comparisons, seed by seed, so that a partial record is balanced."""
    text = settings["baseline"].text  # which all the models share
    models = [text.encoder, *(model_and_prompt(stage)[0] for r in text.routes for stage in r)]
    folders = tuple(filter(None, map(folder_checksum, models)))
    comparisons = []
    for seed, grid in product(recipe.seeds, recipe.grids):
        for budget in grid.n_labeled:
            data = (seed, budget, grid.n_unlabeled, grid.shares)
            baseline = Fit("baseline", settings["baseline"], *data, folders=folders)
            ideal = Fit("ideal", settings["ideal"], *data, folders=folders)
            for method, name in product(grid.methods, grid.treatment):
                treatment = TREATMENTS[name]
                teacher = baseline if method == "self-training" or treatment.by_cluster else None
                semi = Fit(method, settings[method], *data, teacher, treatment, folders)
                comparisons.append(Comparison(baseline, semi, ideal))
    return comparisons


def distinct_fits(comparisons: list[Comparison]) -> list[Fit]:
    """List each model once, however many comparisons share it."""
    fits = [fit for each in comparisons for fit in (each.baseline, each.ideal, each.semi)]
    return list({fit.key: fit for fit in fits}.values())


def reads_unlabeled_groups(description: dict[str, Any]) -> bool:
    """Whether an SSL model with this description balances its unlabelled batches by group."""
    options = description["settings"] | description.get("treatment", {})
    return "balanced" in options or "balance_unlabeled" in options  # absent when switched off


def switched_on(values: dict[str, Any]) -> dict[str, Any]:
    """Drop every zero, false, empty or missing value, in nested tables too."""
    nested = {k: switched_on(v) if isinstance(v, dict) else v for k, v in values.items()}
    return {key: value for key, value in nested.items() if value}
