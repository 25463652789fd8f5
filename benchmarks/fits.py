"""The models that the training benchmarks measure."""

from dataclasses import replace

from fairssl.experiments.fits import Fit, comparisons_of, distinct_fits
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import make_recipe


def fits_of(preset: str, scale: str, methods: list[str]) -> dict[str, Fit]:
    """A preset's models with 250 labels and seed 0, by role."""
    values = {"dataset": "any", "methods": methods, "n_labeled": 250, "seeds": 1}
    recipe = make_recipe(values | {"scale": scale})
    return {fit.role: fit for fit in distinct_fits(comparisons_of(recipe, resolve(recipe, preset)))}


def cifar10_fits(scale: str) -> dict[str, Fit]:
    """The models of the CIFAR-10 records."""
    return fits_of("photos", scale, ["mixmatch", "uda"])


def changed(fit: Fit, **changes: object) -> Fit:
    """The same model with some other settings."""
    return replace(fit, settings=fit.settings.model_copy(update=changes))
