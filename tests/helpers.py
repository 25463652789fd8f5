"""Small inputs that several test files use."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import torch

import fairssl
from fairssl.experiments.checkpoints import read_checkpoint, write_checkpoint
from fairssl.experiments.fits import comparisons_of, distinct_fits
from fairssl.experiments.fitting import inputs_of, rows_of
from fairssl.experiments.presets import ROLES, resolve
from fairssl.experiments.recipes import make_recipe
from fairssl.training import loop
from fairssl.training.methods import METHODS

# Settings that make every model of a preset train for a moment only.
BRIEF = {role: {"steps": 12, "evaluations": 3} for role in ["baseline", "ideal", *METHODS]}
BRIEF["uda"]["threshold"] = BRIEF["fixmatch"]["threshold"] = 0.0


def train(role, *arguments, **options):
    """The loop, with a role's name in place of its method."""
    return loop.train(ROLES[role], *arguments, **options)


def brief_compare(dataset, method="mixmatch", **options):
    defaults = {"n_labeled": 30, "seeds": 1, "settings": BRIEF, "progress": False, "device": "cpu"}
    return fairssl.compare(dataset, method, **defaults | options)


def fits_by_role(preset="digits", **changes):
    values = {
        "dataset": "any",
        "methods": list(METHODS),
        "n_labeled": 30,
        "seeds": 1,
        "quick": BRIEF,
    }
    recipe = make_recipe(values | changes)
    return {fit.role: fit for fit in distinct_fits(comparisons_of(recipe, resolve(recipe, preset)))}


def small(role, scale="quick", **changes):
    """The settings of a narrow network for photographs."""
    settings = fits_by_role("photos", scale=scale)[role].settings
    return settings.model_copy(update={"widths": [8, 8]} | changes)


def photos(count=120, side=16):
    """Noise whose strongest channel gives the class."""
    labels = np.arange(count) % 3
    pixels = np.random.default_rng(0).integers(0, 128, (count, side, side, 3), dtype=np.uint8)
    pixels[np.arange(count), :, :, labels] += 100
    return pixels, labels


def data_of(fit, dataset):
    """What a fit's training may read."""
    labeled, unlabeled = rows_of(fit, dataset)
    first, second = (inputs_of(fit, dataset, rows, "cpu", True) for rows in (labeled, unlabeled))
    taught = None if dataset.teacher is None else dataset.teacher[unlabeled]
    classes = len(dataset.class_names)
    return loop.TrainingData(first, dataset.labels[labeled], second, classes, taught=taught)


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def train_in_two_parts(role, settings, data, folder, **options):
    """A model trained in one go, and one that continued from its last checkpoint."""
    path = folder / "checkpoint"
    arguments = role, settings, data, 0
    whole = train(*arguments, save=lambda state: write_checkpoint(path, state), **options)
    state = read_checkpoint(path)
    assert 0 < state["done"] < settings.steps
    return whole, train(*arguments, resume=state, **options)


def predictions(n=400, groups="ab", classes=2, seed=0):
    """Three models that are right 70%, 78% and 92% of the time, in every group."""
    random = np.random.default_rng(seed)
    label = random.integers(classes, size=n)
    table = pd.DataFrame({"label": label, "group": np.resize(list(groups), n)})
    for model, accuracy in {"baseline": 0.7, "semi": 0.78, "ideal": 0.92}.items():
        wrong = (label + random.integers(1, classes, size=n)) % classes
        table[model] = np.where(random.random(n) < accuracy, label, wrong)
    return table


def table_with(**groups):
    """A predictions table, from how many of a group's ten examples each model gets right."""
    labels = np.arange(10) % 2
    tables = []
    for group, counts in groups.items():
        models = zip(["baseline", "semi", "ideal"], counts, strict=True)
        columns = {model: labels ^ (np.arange(10) >= right) for model, right in models}
        tables.append(pd.DataFrame({"label": labels, "group": group, **columns}))
    return pd.concat(tables, ignore_index=True)


def release(rows=2000, seed=0):
    """Two models that are each right four times in five, and err independently."""
    random = np.random.default_rng(seed)
    label = random.integers(2, size=rows)
    old, new = (np.where(random.random(rows) < 0.8, label, 1 - label) for _ in range(2))
    group = random.choice(["f", "m"], rows)
    return pd.DataFrame({"label": label, "group": group, "old": old, "new": new})


def ruined(table, rows):
    """The new model is wrong on some rows, and is the old one elsewhere."""
    return table.assign(new=np.where(rows, 1 - table["label"], table["old"]))


def plotted_texts(page):
    pictures = [base64.b64decode(each) for each in re.findall('base64,([^"]+)"', page)]
    return [list(ElementTree.fromstring(picture).itertext()) for picture in pictures]
