"""The worked-out rounds of self-training, against running them."""

import numpy as np
import pytest

from fairssl.bounds import Group, average_line
from tests.bounds.rounds import risk_by_round, students


@pytest.mark.parametrize("group", [Group(2), Group(1), Group(0.5, stretch=1)])
def test_a_student_is_the_average_of_many_pseudo_labeled_examples(group):
    inputs, _ = group.sample(400_000, np.random.default_rng(0))
    teachers = np.radians([0, 5, 25, 80, 120, -40])
    learnt = [average_line(inputs, group.soft_labels(each, inputs, 0)) for each in teachers]
    assert students(group, teachers) == pytest.approx(learnt, abs=0.015)


@pytest.mark.parametrize(("separation", "n_labeled"), [(2, 4), (1, 4), (0.5, 2), (1.2, 40)])
def test_the_risks_are_means_over_draws_of_the_labels(separation, n_labeled):
    group, draws = Group(separation), 10_000
    inputs, labels = group.sample(draws * n_labeled, np.random.default_rng(0))
    samples = zip(inputs.reshape(draws, -1, 2), labels.reshape(draws, -1, 2), strict=True)
    lines = np.array([average_line(*sample) for sample in samples])
    for risk in risk_by_round(group, n_labeled, 10):
        risks = group.risk(lines)
        assert risk == pytest.approx(risks.mean(), abs=4 * risks.std() / draws**0.5 + 2e-4)
        lines = students(group, lines)


@pytest.mark.parametrize("n_labeled", [2, 4, 10, 40])
def test_the_benefit_ratio_of_one_round_rises_with_the_separation(n_labeled):
    ratios = []
    for group in map(Group, np.linspace(1, 2.5, 16)):
        baseline, student = risk_by_round(group, n_labeled, 1)
        ratios.append((baseline - student) / (baseline - group.risk(0)))
    assert ratios[0] < 0 < ratios[-1]
    assert (np.diff(ratios) > 0).all()
