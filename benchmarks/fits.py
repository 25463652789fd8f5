"""The models that the training benchmarks measure, and noise to train them on."""

from dataclasses import replace

import numpy as np

from fairssl import Dataset, from_arrays
from fairssl.experiments.fits import Fit, comparisons_of, distinct_fits
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import Recipe, make_recipe, read_recipe


def by_role(recipe: Recipe, preset: str) -> dict[str, Fit]:
    """One of a recipe's models for each role."""
    return {fit.role: fit for fit in distinct_fits(comparisons_of(recipe, resolve(recipe, preset)))}


def fits_of(preset: str, scale: str, methods: list[str]) -> dict[str, Fit]:
    """A preset's models with 250 labels and seed 0, by role."""
    values = {"dataset": "any", "methods": methods, "n_labeled": 250, "seeds": 1}
    return by_role(make_recipe(values | {"scale": scale}), preset)


def shipped_recipe(name: str) -> Recipe:
    """A recipe that is no summary."""
    recipe = read_recipe(name)
    assert isinstance(recipe, Recipe)
    return recipe


def cifar10_fits(scale: str) -> dict[str, Fit]:
    """The models of the CIFAR-10 records."""
    return fits_of("photos", scale, ["mixmatch", "uda"])


def changed(fit: Fit, **changes: object) -> Fit:
    """The same model with some other settings."""
    return replace(fit, settings=fit.settings.model_copy(update=changes))


def made_up_photos() -> Dataset:
    """Noise in the shape of CIFAR-10, with held-out parts as large as its own."""
    labels = np.arange(1000) % 10
    pixels = np.random.default_rng(0).integers(0, 128, (1000, 32, 32, 3), dtype=np.uint8)
    pixels[np.arange(1000), 3 * labels] += 127  # a bright row gives the class away
    dataset = from_arrays(pixels, labels)
    validation, test = np.resize(dataset.validation, 5000), np.resize(dataset.test, 10_000)
    return replace(dataset, validation=validation, test=test)
