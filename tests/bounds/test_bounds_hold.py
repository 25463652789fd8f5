"""The repaired inequalities on random finite problems, and the problems themselves."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from fairssl import bounds
from fairssl.bounds.examples import LINES, Group, Problem, average_line, best_line, blend, predict

pytestmark = pytest.mark.filterwarnings("error")
CLOSE = 1e-12


def distributions(*shape):
    """Small whole weights, so that certain labels and ties come up often."""
    weights = arrays(int, shape, elements=st.integers(0, 6))
    weights = weights.map(lambda each: each + (each.sum(axis=-1, keepdims=True) == 0))
    return weights.map(lambda each: each / each.sum(axis=-1, keepdims=True))


@st.composite
def problems(draw):
    shape = draw(st.integers(1, 4)), draw(st.integers(2, 4))
    return Problem(*(draw(distributions(*each)) for each in (shape[:1], shape, shape)))


def every_classifier(problem):
    inputs, classes = problem.labels.shape
    return np.array(list(product(range(classes), repeat=inputs)))


@given(problems())
def test_lemma_1_holds_for_every_classifier_and_is_tight(problem):
    classifiers = every_classifier(problem)
    noisy_risk = problem.noisy_risk(classifiers)
    gap = problem.risk(classifiers) - noisy_risk
    noise = problem.total_variation, problem.label_error
    lower, upper = bounds.risk_gap_bounds(*noise, 1 - noisy_risk)
    assert (lower <= gap + CLOSE).all() and (gap <= upper + CLOSE).all()
    assert (upper - lower <= 2 * noisy_risk + CLOSE).all()
    assert problem.noisy_bayes_error == pytest.approx(noisy_risk.min())


@given(problems())
def test_lemma_2_holds_if_either_label_is_certain(problem):
    labels, noisy = problem.labels, problem.noisy_labels
    total_variation, label_error = bounds.label_noise(labels, noisy)
    assert (total_variation <= label_error + CLOSE).all()
    certain = np.eye(labels.shape[1])[labels.argmax(axis=1)]
    assert np.allclose(*bounds.label_noise(certain, noisy))
    assert np.allclose(*bounds.label_noise(noisy, certain))


@given(problems(), st.floats(0, 1))
def test_theorem_2_never_promises_much_more_than_the_teacher(problem, share):
    def first_two_terms(guesses):
        blended = Problem(problem.mass, problem.labels, blend(problem.labels, guesses, share))
        return blended.total_variation + blended.noisy_bayes_error

    teacher = problem.noisy_labels.argmax(axis=1)
    floor = (1 - share) * problem.risk(teacher) + share * problem.bayes_error
    assert first_two_terms(problem.noisy_labels) >= floor - CLOSE
    if share <= 0.5:
        hard = np.eye(problem.labels.shape[1])[teacher]
        assert first_two_terms(hard) == pytest.approx(problem.risk(teacher), abs=1e-9)


@given(st.integers(1, 2000), st.floats(0.001, 0.999), st.floats(0.001, 0.999))
def test_the_bounds_for_a_fixed_classifier_fail_at_most_delta(n, risk, delta):
    measured = np.arange(n + 1) / n
    chances = stats.binom.pmf(np.arange(n + 1), n, risk)
    assert chances @ (abs(measured - risk) > bounds.hoeffding_margin(n, delta)) <= delta
    assert chances @ (risk > bounds.held_out_bound(n, delta, measured)) <= delta


def draw_counts(random, mass, labels, n):
    return random.multinomial(n, (mass[:, None] * labels).ravel()).reshape(labels.shape)


def test_a_large_class_breaks_the_published_bound_and_not_the_repaired_one():
    random, n = np.random.default_rng(0), 10_000
    mass, labels = np.full(2000, 1 / 2000), np.tile([0.3, 0.7], (2000, 1))
    problem = Problem(mass, labels, labels)
    risks = problem.risk([draw_counts(random, mass, labels, n).argmax(1) for _ in range(50)])
    assert (risks > bounds.supervised_bound(n, 0.05, problem.bayes_error)).all()
    assert (risks <= bounds.finite_class_bound(n, 0.05, problem.bayes_error, 2**2000)).all()


@given(problems(), st.integers(1, 300), st.integers(0, 3000), st.integers(0, 99))
def test_an_erm_keeps_the_repaired_promises(problem, n_labeled, n_unlabeled, seed):
    random, classifiers = np.random.default_rng(seed), every_classifier(problem)
    mass, labels, size = problem.mass, problem.labels, len(classifiers)
    n, delta, best = n_labeled + n_unlabeled, 0.2, problem.bayes_error
    failures = np.zeros(3)
    for _ in range(10):
        labeled = draw_counts(random, mass, labels, n_labeled)
        teacher = labeled.argmax(axis=1)
        # Part of each guess is the teacher's, and so depends on the labelled examples.
        guesses = (np.eye(labels.shape[1])[teacher] + 2 * problem.noisy_labels) / 3
        unlabeled = random.multinomial(n_unlabeled, mass)[:, None] * guesses
        student = (labeled + unlabeled).argmax(axis=1)
        noisy = Problem(mass, labels, blend(labels, guesses, n_labeled / n))
        rest = n, n_labeled, delta, noisy.noisy_bayes_error, size
        failures += [
            problem.risk(teacher) > bounds.finite_class_bound(n_labeled, delta, best, size),
            noisy.noisy_risk(student) > bounds.student_bound(0, *rest),
            noisy.risk(student) > bounds.student_bound(noisy.total_variation, *rest),
        ]
    assert (failures / 10 <= delta).all()


def test_the_vc_bound_holds_for_all_thresholds():
    random, n = np.random.default_rng(0), 10_000
    inputs = np.sort(random.random((200, n)))
    labels = (inputs > 0.5) ^ (random.random((200, n)) < 0.2)
    passed = np.cumsum(np.where(labels, 1, -1), axis=1).argmin(axis=1)
    risks = 0.2 + 0.6 * abs(inputs[np.arange(200), passed] - 0.5)
    assert np.quantile(risks, 0.95) <= bounds.vc_bound(n, 0.05, 0.2, 1) < 0.5  # the worst risk


@pytest.mark.parametrize("group", [Group(1), Group(2), Group(1, 0.5), Group(5, 10)], ids=repr)
def test_a_gaussian_group_s_formula_grid_and_samples_agree(group):
    problem = group.problem(teacher=0.5, temperature=1)
    on_grid = problem.risk(predict(LINES, group.grid[0]))
    assert np.allclose(on_grid, group.risk(LINES), atol=1e-4, rtol=0)
    assert problem.bayes_error == pytest.approx(stats.norm.cdf(-group.separation), abs=1e-4)

    inputs, targets = group.sample(200_000, np.random.default_rng(0))
    measured = (predict(LINES[::30], inputs) != targets[:, 1]).mean(axis=1)
    assert np.allclose(measured, group.risk(LINES[::30]), atol=0.005, rtol=0)
    labels, guesses = group.soft_labels(0, inputs, 1), group.soft_labels(0.5, inputs, 1)
    measured = np.mean(bounds.label_noise(labels, guesses), axis=1)
    assert np.allclose(measured, [problem.total_variation, problem.label_error], atol=0.005)


def test_the_best_line_is_an_erm_and_does_not_favour_the_truth_in_a_tie():
    random = np.random.default_rng(0)
    inputs, _ = Group(1).sample(50, random)
    targets = random.dirichlet([1, 1], 50)
    sample = Problem(np.full(50, 1 / 50), targets, targets)
    chosen = sample.risk(predict(best_line(inputs, targets, random), inputs))
    assert chosen == pytest.approx(sample.risk(predict(LINES, inputs)).min())

    ties = [best_line(np.array([[1.0, 0]]), np.array([[0, 1]]), random) for _ in range(500)]
    assert np.degrees(np.std(ties)) == pytest.approx(180 / np.sqrt(12), rel=0.1)


@pytest.mark.parametrize(("separation", "factor"), [(1, 1.659), (2, 0.214)])
def test_averaging_multiplies_a_small_slope_by_kappa(separation, factor):
    group = Group(separation)
    points, mass = group.grid
    teacher = np.radians(1)
    student = average_line(mass[:, None] * points, group.soft_labels(teacher, points, 0))
    assert np.tan(student) / np.tan(teacher) == pytest.approx(factor, abs=0.005)
