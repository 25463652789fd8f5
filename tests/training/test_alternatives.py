"""On users' vectors, the validation part chooses each model's regularisation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairssl
from fairssl.experiments import checkpoints
from fairssl.experiments.fits import comparisons_of
from fairssl.experiments.fitting import train_fit
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import make_recipe
from fairssl.training.loop import Learner
from fairssl.training.networks import predict
from tests.helpers import brief_compare, same_weights

# The label lies in a small difference between two features, which noise would drown.
INPUTS = np.random.default_rng(0).normal(size=(2000, 4))
LABELS = INPUTS[:, 1] > 0
INPUTS[:, 1] = INPUTS[:, 0] + 0.3 * INPUTS[:, 1]
DATA = fairssl.from_arrays(INPUTS, LABELS)


def comparison(**settings):
    values = {"dataset": "own", "methods": "uda", "n_labeled": 60, "seeds": 1, "quick": settings}
    recipe = make_recipe(values)
    return comparisons_of(recipe, resolve(recipe, "vectors", search=True))[0]


@pytest.mark.slow
def test_the_default_baseline_is_not_drowned_by_the_preset_s_noise():
    def accuracy(fit):
        predicted = predict(train_fit(fit, DATA)[0], DATA.inputs[DATA.test]).argmax(axis=1)
        return np.mean(predicted == DATA.labels[DATA.test])

    assert accuracy(comparison().baseline) > accuracy(comparison(alternatives=[]).baseline) + 0.12


def test_the_test_part_has_no_say():
    fit, labels = comparison(steps=40).semi, DATA.labels.copy()
    labels[DATA.test] ^= 1
    assert same_weights(train_fit(fit, DATA)[0], train_fit(fit, replace(DATA, labels=labels))[0])


def test_all_three_models_search_unless_they_were_tuned_by_hand(synthetic):
    assert [len(fit.candidates) for fit in vars(comparison()).values()] == [5, 5, 5]
    by_hand = comparison(baseline={"weight_decay": 1.0})
    assert [len(fit.candidates) for fit in vars(by_hand).values()] == [1, 5, 5]
    for data, searched in [(DATA, True), (synthetic, False)]:
        brief_compare(data, out=data.name)
        assert ("chosen" in fairssl.load_record(data.name, "provenance")) == searched


def test_an_interrupted_search_resumes(monkeypatch):
    whole, descend, steps = brief_compare(DATA, "self-training"), Learner.descend, []

    def counted(learner, loss):
        steps.append(None)
        if len(steps) == 210:  # in the student's third trial
            raise KeyboardInterrupt
        descend(learner, loss)

    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(Learner, "descend", counted)
    with pytest.raises(KeyboardInterrupt):
        brief_compare(DATA, "self-training", out="run")
    pd.testing.assert_frame_equal(brief_compare(DATA, "self-training", out="run"), whole)
    assert len(steps) - 210 < 120 - 50
