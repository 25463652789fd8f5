"""Each loss against values worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from fairssl import Step
from fairssl.training.methods import METHODS
from fairssl.training.methods.supervised import SUPERVISED
from fairssl.training.methods.uda import annealed_cross_entropy, annealing_ceiling
from fairssl.training.step import guess, ramp_up, sharpen
from fairssl.training.views import mix

COMMON = {"network": "mlp", "widths": [2], "steps": 1, "batch_size": 2, "learning_rate": 0.1}


def make_step(**changes):
    """The model passes its inputs through, so these rows are its probabilities."""
    values = {
        "model": nn.Identity(),
        "labeled": torch.tensor([[0.5, 0.5], [0.2, 0.8]]).log(),
        "targets": torch.eye(2),
        "unlabeled": torch.tensor([[0.9, 0.1], [0.25, 0.75]]).log(),
        "settings": None,
        "random": np.random.default_rng(0),
        "teacher": nn.Identity(),
    }
    return Step(**values | changes)


def run(name, step=None, **changes):
    method = SUPERVISED if name == "supervised" else METHODS[name]
    extra = {} if method is SUPERVISED else {"unlabeled_batch_size": 2}
    settings = method.settings(**COMMON, **extra, **changes)
    return method.loss(replace(step or make_step(), settings=settings))


LABELED_LOSS = -(math.log(0.5) + math.log(0.8)) / 2


def test_supervised_loss():
    assert run("supervised").loss.item() == pytest.approx(LABELED_LOSS)


def test_self_training_weighs_each_set_by_its_size():
    outcome = run("self-training", make_step(labeled_share=0.1))
    unlabeled = -(math.log(0.9) + math.log(0.75)) / 2
    assert outcome.loss.item() == pytest.approx(0.1 * LABELED_LOSS + 0.9 * unlabeled)


def test_self_training_asks_the_teacher_not_the_student():
    class Contrary(nn.Module):
        def forward(self, inputs):
            return -inputs

    outcome = run("self-training", make_step(teacher=Contrary()))
    assert outcome.pseudo_labels.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(("progress", "weight"), [(0.0, 0), (0.25, 37.5), (0.5, 75), (1.0, 75)])
def test_mixmatch_ramps_a_squared_error_averaged_over_classes(progress, weight):
    outcome = run("mixmatch", make_step(progress=progress), mixup=0.0, ramp=0.5)
    squared_error = ((81 / 82 - 0.9) ** 2 + (0.9 - 0.75) ** 2) / 2
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS + weight * squared_error, rel=1e-5)


def test_mixmatch_averages_views_before_sharpening(monkeypatch):
    views = torch.tensor([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.2, 0.8]])
    monkeypatch.setattr("fairssl.training.methods.mixmatch.guess", lambda *_: views)
    assert run("mixmatch").pseudo_labels[:, 0].tolist() == pytest.approx([49 / 58, 4 / 68])


@pytest.mark.parametrize(("threshold", "kept"), [(0.7, [0.9, 0.75]), (0.8, [0.9]), (0.95, [])])
def test_fixmatch_treats_confident_guesses_as_labels(threshold, kept):
    outcome = run("fixmatch", threshold=threshold, unlabeled_weight=3.0)
    assert outcome.pseudo_labels.tolist() == [[1, 0], [0, 1]]
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS - 3 * np.log(kept).sum() / 2)


@pytest.mark.parametrize(("method", "changes"), [("fixmatch", {}), ("uda", {"temperature": 0.0})])
def test_a_correction_can_move_the_thresholds_and_the_logits(method, changes):
    step = make_step(
        threshold=lambda fixed, guesses: torch.tensor([0.95, 0.7]),
        shift=lambda logits: logits + torch.tensor([3.0, 1.0]).log(),  # 1 : 3 becomes 1 : 1
    )
    outcome = run(method, step, **changes)
    assert outcome.kept.tolist() == [False, True]
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS - math.log(0.5) / 2)


def test_mixtext_ramps_a_divergence_from_the_sharpened_guess():
    outcome = run("mixtext", make_step(progress=0.25), mixup=0.0, ramp=0.5)
    first = 81 / 82 * math.log(81 / 82 / 0.9) + 1 / 82 * math.log(1 / 82 / 0.1)
    second = 0.9 * math.log(0.9 / 0.75) + 0.1 * math.log(0.1 / 0.25)
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS + 0.5 * (first + second) / 2)


def test_mixtext_weighs_the_views_in_its_guess(monkeypatch):
    monkeypatch.setattr(Step, "strong", lambda _, texts: texts.flip(1))
    outcome = run("mixtext", views_share=0.25, temperature=1.0)
    assert outcome.pseudo_labels[:, 0].tolist() == pytest.approx([0.7, 0.375])


def test_uda_masks_before_sharpening_and_divides_by_the_whole_batch():
    outcome = run("uda", temperature=0.5)
    assert outcome.kept.tolist() == [True, False]  # sharpened, 0.75 would be 0.9 and pass
    divergence = 81 / 82 * math.log(81 / 82 / 0.9) + 1 / 82 * math.log(1 / 82 / 0.1)
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS + divergence / 2)


@pytest.mark.parametrize("temperature", [0.0, 0.4])
def test_an_empty_mask_adds_exactly_nothing(temperature):
    outcome = run("uda", threshold=1.0, temperature=temperature)
    assert not outcome.kept.any()
    assert outcome.loss.item() == pytest.approx(LABELED_LOSS)


@pytest.mark.parametrize(
    ("method", "neutral"),
    [
        ("uda", {"unlabeled_weight": 0.0}),
        ("mixmatch", {"unlabeled_weight": 0.0, "mixup": 0.0}),
        ("mixtext", {"unlabeled_weight": 0.0, "mixup": 0.0}),
        ("self-training", {}),  # with every example labelled
    ],
)
def test_at_its_neutral_setting_a_method_is_supervised_learning(method, neutral):
    model = nn.Linear(2, 2)
    results = []
    for name, changes in [("supervised", {}), (method, neutral)]:
        loss = run(name, make_step(model=model), **changes).loss
        results.append((loss, *torch.autograd.grad(loss, model.parameters())))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("method", ["self-training", "mixmatch", "uda", "mixtext", "fixmatch"])
def test_pseudo_labels_carry_no_gradient(method):
    model = nn.Linear(2, 2)
    assert not run(method, make_step(model=model, teacher=model)).pseudo_labels.requires_grad


@pytest.mark.parametrize("method", ["self-training", "mixmatch", "uda", "mixtext"])
def test_the_hook_acts_before_sharpening_and_masking(method):
    replaced = torch.tensor([[0.25, 0.75], [0.9, 0.1]])
    outcome = run(method, make_step(adjust=lambda _: replaced), temperature=0.5)
    assert outcome.pseudo_labels[:, 0].tolist() == pytest.approx([0.1, 81 / 82])
    assert outcome.kept is None or outcome.kept.tolist() == [False, True]


@pytest.mark.parametrize(
    ("method", "pooled"), [("uda", 0), ("self-training", 0), ("mixmatch", -1 / 3)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_batch_norm_tracks_the_pooled_batch_once(method, pooled, sign):
    model = nn.BatchNorm1d(2, momentum=1.0)
    step = make_step(
        model=model, labeled=sign * torch.ones(2, 2), unlabeled=-sign * torch.ones(2, 2)
    )
    run(method, step, **{"mixup": 0.0} if method == "mixmatch" else {})
    assert model.running_mean.tolist() == pytest.approx([sign * pooled] * 2)
    assert model.num_batches_tracked == 1


def test_guessing_leaves_batch_norm_as_it_was():
    model = nn.BatchNorm1d(2)
    guess(model, torch.ones(4, 2))
    assert model.running_mean.tolist() == [0, 0]
    assert model.training and model.track_running_stats


def test_sharpening():
    probabilities = torch.tensor([[0.6, 0.3, 0.1, 0.0]])
    assert sharpen(probabilities, 0.5)[0].tolist() == pytest.approx([36 / 46, 9 / 46, 1 / 46, 0])
    torch.testing.assert_close(sharpen(probabilities, 1.0), probabilities)
    assert sharpen(probabilities, 0.0).tolist() == [[1, 0, 0, 0]]
    assert sharpen(probabilities, 0.001).tolist() == [[1, 0, 0, 0]]


def test_mixing_treats_inputs_and_targets_alike_and_keeps_each_row_mostly_itself():
    inputs, targets = mix(torch.eye(200), torch.eye(200), 0.75, np.random.default_rng(0))
    assert torch.equal(inputs, targets)
    assert 0.5 <= inputs.diag().min() < 0.55
    assert inputs.diag().unique().numel() > 150
    torch.testing.assert_close(targets.sum(dim=1), torch.ones(200))


def test_a_ramp_of_no_length_starts_at_full_weight():
    assert ramp_up(0.0, 0.0) == 1


@pytest.mark.parametrize(
    ("schedule", "progress", "ceiling"),
    [
        (None, 0.0, 1.0),
        ("linear", 0.0, 0.1),
        ("linear", 0.5, 0.55),
        ("exponential", 0.5, 0.1 + 0.9 * math.exp(-2.5)),
        ("logarithmic", 0.5, 1 - 0.9 * math.exp(-2.5)),
    ],
)
def test_annealing_schedules(schedule, progress, ceiling):
    assert annealing_ceiling(schedule, progress, classes=10) == pytest.approx(ceiling)


def test_annealing_divides_by_the_number_kept():
    step = make_step()
    assert annealed_cross_entropy(step.labeled, step.targets, 0.6) == pytest.approx(math.log(2))
    assert annealed_cross_entropy(step.labeled, step.targets, 0.1) == 0
    outcome = run("uda", make_step(progress=0.2), annealing="linear", unlabeled_weight=0.0)
    assert outcome.loss.item() == pytest.approx(math.log(2))
