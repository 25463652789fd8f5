"""The corrections of pseudo-labels: by hand, and inside the loop."""

import numpy as np
import pytest
import torch

from fairssl.experiments.checkpoints import read_checkpoint, write_checkpoint
from fairssl.settings import Correction
from fairssl.training.loop import TrainingData
from fairssl.training.treatments import Corrector
from tests.helpers import photos, same_weights, small, train

RULES = ["align", "thresholds", "debias"]
PIXELS, LABELS = photos()
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)
# With the one imaginary guess of (0.5, 0.5), these have the mean (0.75, 0.25).
GUESSES = torch.tensor([[0.95, 0.05], [0.95, 0.05], [0.6, 0.4]])


def after_one_batch(rule, prior=((0.5, 0.5),), groups=(0, 0, 0), **settings):
    corrector = Corrector(rule, Correction(**settings), np.array(prior), np.array(groups))
    return corrector, corrector.hooks(torch.arange(3))["adjust"](GUESSES)


def for_photos(rule):
    return Corrector(rule, Correction(), np.array([[0.6, 0.3, 0.1]]), np.zeros(90))


def test_alignment_divides_by_the_excess_and_can_overturn_a_guess():
    corrector, aligned = after_one_batch("align")
    assert corrector.excess()[0].tolist() == pytest.approx([1.5, 0.5])
    assert aligned[2].tolist() == pytest.approx([1 / 3, 2 / 3])
    assert corrector.threshold(0.8, aligned) == 0.8 and corrector.shift(GUESSES) is GUESSES


def test_guesses_that_already_match_the_prior_are_left_alone():
    _, aligned = after_one_batch("align", prior=[[2.5 / 3, 0.5 / 3]])
    torch.testing.assert_close(aligned, GUESSES)


def test_each_group_is_aligned_by_its_own_guesses():
    corrector, _ = after_one_batch("align", prior=[[0.5, 0.5]] * 3, groups=[0, 0, 1])
    expected = torch.tensor([[1.6, 0.4], [1.1, 0.9], [1.0, 1.0]])
    torch.testing.assert_close(corrector.excess(), expected)


def test_old_guesses_fade():
    corrector, _ = after_one_batch("align", decay=0.5)
    corrector.adjust(torch.tensor([0]), torch.tensor([[0.0, 1.0]]))
    assert corrector.guessed[0].tolist() == pytest.approx([1.25, 1.25])


def test_a_neglected_class_gets_a_lower_threshold():
    corrector, guesses = after_one_batch("thresholds")
    assert torch.equal(guesses, GUESSES)
    assert corrector.threshold(0.95, torch.eye(2)).tolist() == pytest.approx([2.5 / 3, 2.5 / 9])


def test_debiasing_moves_the_guesses_and_the_logits_in_opposite_ways():
    corrector, guesses = after_one_batch("debias", debiasing=0.5)
    assert guesses[2, 0] / guesses[2, 1] == pytest.approx(1.5 / 3**0.5)
    assert corrector.shift(torch.zeros(2)).exp().tolist() == pytest.approx([1.5**0.5, 0.5**0.5])


@pytest.mark.parametrize("rule", RULES)
def test_a_corrected_run_differs_and_resumes_to_the_same_weights(rule, tmp_path):
    path, arguments = tmp_path / "checkpoint", ("uda", small("uda", steps=6), DATA, 0)
    whole = train(*arguments, corrector=for_photos(rule), save=lambda s: write_checkpoint(path, s))
    resumed = train(*arguments, corrector=for_photos(rule), resume=read_checkpoint(path))
    assert same_weights(whole, resumed)
    assert not same_weights(whole, train(*arguments))


@pytest.mark.parametrize("rule", RULES)
def test_a_correction_reads_nothing_back_from_its_device(rule):
    corrector = for_photos(rule)
    train("uda", small("uda", steps=2), DATA, 0, device="meta", corrector=corrector)
    assert corrector.guessed.is_meta
