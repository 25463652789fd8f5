"""The models that the training benchmarks measure."""

from dataclasses import replace

from fairssl.experiments.plan import distinct_fits, plan, resolve
from fairssl.experiments.recipes import make_recipe
from fairssl.training.fits import Fit


def cifar10_fits(scale: str) -> dict[str, Fit]:
    """The models of CIFAR-10 with 250 labels and seed 0, by role."""
    values = {"dataset": "cifar10", "methods": ["mixmatch", "uda"], "n_labeled": 250, "seeds": 1}
    recipe = make_recipe(values | {"scale": scale})
    return {fit.role: fit for fit in distinct_fits(plan(recipe, resolve(recipe, "photos")))}


def changed(fit: Fit, **changes: object) -> Fit:
    """The same model with some other settings."""
    return replace(fit, settings=fit.settings.model_copy(update=changes))
