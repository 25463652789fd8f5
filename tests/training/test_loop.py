"""The loop, and the faults that other implementations have had in theirs."""

import dataclasses
from itertools import islice

import numpy as np
import pytest
import torch
from torch import nn

from fairssl import Method
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.experiments.presets import PRESETS, read_preset
from fairssl.training.loop import TrainingData, batches
from fairssl.training.methods import METHODS
from fairssl.training.networks import build_network, predict
from tests.helpers import fits_by_role, photos, same_weights, small, train, train_in_two_parts

PIXELS, LABELS = photos()
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)
# For texts, see test_on_texts.
ON_IMAGES = ["baseline", "self-training", "mixmatch", "uda", "fixmatch"]


@pytest.fixture
def steps(monkeypatch):
    """Every step that reaches a loss."""
    seen, outcome = [], Method.outcome
    monkeypatch.setattr(Method, "outcome", lambda m, step: seen.append(step) or outcome(m, step))
    return seen


@pytest.mark.parametrize("role", ON_IMAGES)
def test_scrambling_every_hidden_label_changes_no_weight(digits, role, monkeypatch):
    fit = fits_by_role()[role]
    split = rows_of(fits_by_role()["uda"], digits)
    # The labels decide who is drawn, so hold the draw still while they change.
    monkeypatch.setattr("fairssl.experiments.fitting.draw_split", lambda *_: split)
    labels = np.random.default_rng(0).permutation(digits.labels)
    labels[split.labeled] = digits.labels[split.labeled]
    scrambled = dataclasses.replace(digits, labels=labels, groups=labels)
    assert np.mean(labels[split.unlabeled] != digits.labels[split.unlabeled]) > 0.8
    assert same_weights(train_fit(fit, digits)[0], train_fit(fit, scrambled)[0])

    ideal = fits_by_role()["ideal"]  # which does read them: the test can fail
    assert not same_weights(train_fit(ideal, digits)[0], train_fit(ideal, scrambled)[0])


def test_every_model_reads_the_same_budget_of_labels(digits, steps):
    read = []
    for role in ON_IMAGES:
        steps.clear()
        train_fit(fits_by_role()[role], digits)
        read.append(torch.cat([step.labeled for step in steps]).unique(dim=0))
    assert len(read[0]) == 30
    assert all(torch.equal(read[0], other) for other in read)


def test_the_teacher_is_the_baseline(digits, steps):
    fits = fits_by_role()
    train_fit(fits["self-training"], digits)
    teacher = steps[-1].teacher
    assert same_weights(teacher, train_fit(fits["baseline"], digits)[0])


def test_a_seed_fixes_the_result_whatever_the_global_state():
    first = train("uda", small("uda"), DATA, seed=0)
    torch.manual_seed(99)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    assert same_weights(first, train("uda", small("uda"), DATA, seed=0))
    assert not same_weights(first, train("uda", small("uda"), DATA, seed=1))
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()


def test_batches_do_not_depend_on_how_much_the_augmentation_draws(steps):
    train("uda", small("uda"), DATA, seed=0)
    train("uda", small("uda", strong=small("uda").weak), DATA, seed=0)
    assert torch.equal(steps[11].labeled, steps[23].labeled)
    assert torch.equal(steps[11].unlabeled, steps[23].unlabeled)


def test_an_average_without_decay_is_the_live_model(steps):
    average = train("mixmatch", small("mixmatch", average=0.0), DATA, seed=0)
    np.testing.assert_array_equal(predict(average, PIXELS), predict(steps[-1].model.eval(), PIXELS))


def test_mirror_averages_the_logits_of_both_sides_and_leaves_training_alone():
    plain, mirrored = (train("uda", small("uda", mirror=on), DATA, 0) for on in (False, True))
    assert same_weights(plain, mirrored)
    expected = np.sqrt(predict(plain, PIXELS) * predict(plain, PIXELS[:, :, ::-1].copy()))
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(predict(mirrored, PIXELS), expected, atol=1e-5)
    assert not np.allclose(predict(plain, PIXELS), expected, atol=1e-5)


@pytest.mark.parametrize("average", [0.0, 0.9])
def test_evaluating_along_the_way_changes_nothing(average):
    settings, stops = small("uda", average=average), []

    def observe(step, model, guesses):
        predict(model, PIXELS)
        stops.append((step, len(guesses)))

    watched = train("uda", settings, DATA, seed=0, observe=observe)
    assert same_weights(watched, train("uda", settings, DATA, seed=0))
    assert stops == [(4, 4), (8, 4), (12, 4)]


@pytest.mark.parametrize("batch_size", [4, 16])
@pytest.mark.parametrize("length", [4, 10])
def test_progress_is_a_fraction_of_the_steps(steps, batch_size, length):
    train("mixmatch", small("mixmatch", steps=length, batch_size=batch_size), DATA, seed=0)
    assert [steps[i].progress for i in (0, length // 2, -1)] == [0, 0.5, (length - 1) / length]


SHIPPED = [
    (path.stem, scale)
    for path in sorted(PRESETS.glob("*.toml"))
    for scale in read_preset(path.stem)
    if path.stem != "text"
]


@pytest.mark.parametrize(("preset", "scale"), SHIPPED)
@pytest.mark.parametrize("role", ["ideal", *ON_IMAGES])
@pytest.mark.slow
def test_every_preset_delivers_the_batches_it_states(preset, scale, role, steps):
    fit = fits_by_role(preset, scale=scale)[role]
    settings = fit.settings.model_copy(update={"steps": 1})
    inputs = PIXELS[:, 0, 0].astype(np.float32) if preset == "vectors" else PIXELS[:, :8, :8]
    data = TrainingData(inputs[:30], LABELS[:30], inputs[30:], classes=3)
    teacher = (
        train("baseline", fit.baseline.settings.model_copy(update={"steps": 1}), data, 0)
        if fit.baseline
        else None
    )
    model = train(role, settings, data, seed=0, teacher=teacher)
    assert len(steps[-1].labeled) == len(steps[-1].targets) == settings.batch_size
    assert len(steps[-1].unlabeled) == (settings.unlabeled_batch_size if role in METHODS else 0)
    assert np.isfinite(predict(model, inputs)).all()


def test_sampling_weights_reach_the_loop(steps):
    only_first = dataclasses.replace(
        DATA, labeled_weights=np.eye(30)[0], unlabeled_weights=np.eye(90)[7]
    )
    drawn = []
    train("uda", small("uda"), only_first, 0, observe=lambda *seen: drawn.extend(seen[2]))
    assert {position for each in drawn for position in each.positions.tolist()} == {7}
    assert all((step.targets[:, 0] == 1).all() for step in steps)


def test_weighted_batches_have_the_promised_shares():
    endless = batches(3, 50, np.random.default_rng(0), np.array([1, 3, 0]))
    drawn = np.concatenate(list(islice(endless, 200)))
    assert np.bincount(drawn, minlength=3) / len(drawn) == pytest.approx([0.25, 0.75, 0], abs=0.015)


def test_unweighted_batches_use_each_example_equally():
    drawn = np.concatenate(list(islice(batches(10, 4, np.random.default_rng(0)), 5)))
    assert np.bincount(drawn).tolist() == [2] * 10


@pytest.mark.parametrize("scale", ["laptop", "paper"])
@pytest.mark.parametrize("role", ["mixmatch", "uda"])
def test_a_resumed_run_ends_with_the_same_weights(role, scale, tmp_path):
    settings = small(role, scale, steps=4, evaluations=2, batch_size=8, unlabeled_batch_size=8)
    assert same_weights(*train_in_two_parts(role, settings, DATA, tmp_path))


def test_the_paper_s_network_is_wrn_28_2():
    settings = fits_by_role("photos", scale="paper")["mixmatch"].settings
    images = torch.rand(2, 3, 32, 32)
    network = build_network(settings, images, classes=10, seed=0)
    # By hand: 432 in the stem, then 70,112, 279,488 and 1,116,032, then 256 and 1,290.
    assert sum(each.numel() for each in network.parameters()) == 1_467_610
    assert sum(isinstance(each, nn.Conv2d) for each in network.modules()) == 28
    assert network[:-3](images).shape == (2, 128, 8, 8)


@pytest.mark.parametrize("role", ["mixmatch", "uda"])
@pytest.mark.slow
def test_a_few_steps_at_the_paper_s_scale_learn_an_easy_task(role):
    settings = fits_by_role("photos", scale="paper")[role].settings
    brief = settings.model_copy(update={"steps": 25, "batch_size": 16, "unlabeled_batch_size": 16})
    data = TrainingData(PIXELS[:30, :8, :8], LABELS[:30], PIXELS[30:, :8, :8], classes=3)
    model = train(role, brief, data, seed=0)
    assert (predict(model, data.unlabeled).argmax(axis=1) == LABELS[30:]).mean() > 0.9
