"""Try settings for one model, and print its validation accuracy: over examples, and over groups.

    python -m tools.tune digits baseline "mixup = 0.2" "steps = 300; strong_share = 1.0"

Each argument after the role is one candidate: changes to the recipe's settings,
in TOML, with semicolons for line ends. The test set is never looked at, and the
default seed is one that no record uses.
"""

import argparse
import time
import tomllib

import numpy as np
import torch

from fairssl.datasets import Dataset
from fairssl.devices import choose_device
from fairssl.experiments.checks import check_suits
from fairssl.experiments.fits import Fit, PlainFit, comparisons_of, distinct_fits
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.experiments.presets import PLAIN, ROLES, SHARED, default_preset, resolve
from fairssl.experiments.recipes import Recipe, make_recipe, read_recipe
from fairssl.experiments.running import dataset_of
from fairssl.experiments.scoring import in_one_go
from fairssl.training.methods import METHODS
from fairssl.training.treatments import TREATMENTS

SEED = 100


def validated(fit: Fit, dataset: Dataset, device: torch.device) -> list[int]:
    """Train a model, and count its right answers in each group of the validation part."""
    if isinstance(fit, PlainFit):
        _, monitor, _ = in_one_go(fit, dataset, rows_of(fit, dataset), torch.device("cpu"))
    else:
        _, monitor = train_fit(fit, dataset, device)
    return monitor.history["correct"][-1]


def fits_of(recipe: Recipe, dataset: Dataset, role: str, candidate: str) -> list[Fit]:
    """One role's models under the recipe's seeds and first budget, with a candidate's changes."""
    values = recipe.model_dump() | {"methods": [*METHODS, *PLAIN]}
    changed = make_recipe(values | {"n_labeled": recipe.n_labeled[0], "also": []})
    table = getattr(changed, changed.scale)
    # The role's own keys beat the common ones, but views and networks are always common.
    for key, value in tomllib.loads(candidate.replace(";", "\n")).items():
        (table if key in SHARED else table.setdefault(role, {}))[key] = value
    settings = resolve(changed, recipe.preset or default_preset(dataset), not dataset.tuned)
    fits = [
        fit
        for fit in distinct_fits(comparisons_of(changed, settings))
        if fit.role == role and isinstance(fit, PlainFit) == (fit.role in PLAIN)
    ]
    check_suits(fits, dataset)
    return fits


def score(fits: list[Fit], dataset: Dataset, device: torch.device) -> str:
    """Their mean validation accuracy, and the time of one."""
    started = time.perf_counter()
    correct = np.mean([validated(fit, dataset, device) for fit in fits], axis=0)
    seconds = (time.perf_counter() - started) / len(fits)
    sizes = dataset.count_by_group(dataset.validation)
    by_group = (correct[sizes > 0] / sizes[sizes > 0]).mean()
    return f"{correct.sum() / sizes.sum():.1%} ({by_group:.1%} by group)  {seconds:.1f} s a model"


def main() -> None:
    """Run each candidate on each seed."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("role", choices=ROLES)
    parser.add_argument("candidates", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, nargs="+", default=[SEED])
    parser.add_argument("--treatment", choices=TREATMENTS, default="none")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    recipe = read_recipe(arguments.recipe)
    if not isinstance(recipe, Recipe):
        parser.error("a summary has no model to tune")
    dataset, device = dataset_of(recipe), choose_device(arguments.device)
    changes = {"seeds": arguments.seeds, "treatment": [arguments.treatment]}
    for candidate in arguments.candidates:
        fits = fits_of(recipe.model_copy(update=changes), dataset, arguments.role, candidate)
        print(f"{score(fits, dataset, device)}  {arguments.role}  {candidate}", flush=True)


if __name__ == "__main__":
    main()
