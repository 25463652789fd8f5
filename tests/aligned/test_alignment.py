"""The arithmetic: alignment, the estimates of the mixes, and the graph."""

import numpy as np
import pytest
from scipy.special import softmax as reference_softmax
from scipy.stats import dirichlet_multinomial
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from fairssl.aligned import mixes, spreading
from fairssl.aligned.alignment import aligned, offsets, sharpened, softmax, sums_by

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(900) % 3
LOGITS = (
    2 * RANDOM.standard_normal((900, 4))
    + np.array([[40, 0, 0, -40], [0] * 4, [0, 9, 0, 0]])[GROUPS]
)
MIXES = np.array([[0.25] * 4, [0.7, 0.1, 0.1, 0.1], [0.1, 0.2, 0.3, 0.4]])


def test_each_group_gets_its_mix_however_biased_its_scores():
    guesses = aligned(LOGITS, GROUPS, MIXES)
    np.testing.assert_allclose(guesses.sum(axis=1), 1)
    np.testing.assert_allclose(sums_by(GROUPS, guesses, 3) / 300, MIXES, atol=0.002)


def test_guesses_that_have_their_mix_stay_as_they_are():
    guesses = softmax(logits := LOGITS[GROUPS == 1])
    np.testing.assert_allclose(guesses, reference_softmax(logits, axis=1))
    again = aligned(logits, np.zeros(300, int), guesses.mean(axis=0, keepdims=True))
    np.testing.assert_allclose(again, guesses, atol=1e-4)


def test_a_group_without_rows_changes_nothing():
    shifts = offsets(LOGITS, GROUPS, np.vstack([MIXES, MIXES[:1]]))
    assert np.isfinite(shifts).all() and np.allclose(shifts[:3], offsets(LOGITS, GROUPS, MIXES))


def test_sharpening_is_the_same_for_a_timid_model_and_a_bold_one():
    timid, bold = (sharpened(softmax(LOGITS[GROUPS == 1] * scale), 5) for scale in (0.01, 1))
    np.testing.assert_allclose(timid, bold, atol=1e-5)
    assert bold.var(axis=0).mean() == pytest.approx(25)
    assert not sharpened(np.full((5, 2), 0.5), 5).any()


def test_a_class_with_no_vote_does_not_flatten_the_others():
    votes = np.array([[0.7, 0.3, 0], [0.3, 0, 0.7], [0, 0.7, 0.3]])
    assert softmax(sharpened(votes, 5)).max(axis=1).min() > 0.95


def test_an_update_is_the_posterior_mean_over_the_strengths():
    mix, counts = np.array([0.5, 0.3, 0.2]), np.array([2, 9, 1])
    priors = [3 * strength * mix for strength in mixes.STRENGTHS]
    chances = [dirichlet_multinomial.pmf(counts, prior, 12) for prior in priors]
    means = [(prior + counts) / (prior + counts).sum() for prior in priors]
    found = mixes.updated(mix[None], counts[None])[0]
    np.testing.assert_allclose(found, np.average(means, axis=0, weights=chances))


@pytest.mark.parametrize(
    ("counts", "expected"), [([7, 4, 4, 5], [0.25] * 4), ([700, 100, 100, 100], MIXES[1])]
)
def test_the_common_mix_keeps_only_the_unevenness_that_chance_cannot_explain(counts, expected):
    labels = np.repeat(np.arange(4), counts)
    everybody = np.zeros(len(labels), int)  # and the unlabelled rows are just like them
    found = mixes.mixes_of(labels, everybody, everybody, lambda _: 9 * np.eye(4)[[*labels] * 2])
    np.testing.assert_allclose(found[0], expected, atol=0.03)


def test_the_nearest_neighbours_are_scikit_learn_s_in_blocks_of_any_size(monkeypatch):
    monkeypatch.setattr(spreading, "CELLS", 700)
    rows, among = (normalize(np.abs(RANDOM.standard_normal((n, 5)))) for n in (50, 100))
    theirs = NearestNeighbors(n_neighbors=7, metric="cosine").fit(among)
    expected = theirs.kneighbors_graph(rows).toarray() * (rows @ among.T) ** 3
    np.testing.assert_allclose(spreading.nearest(rows, among, 7, 3).toarray(), expected, atol=1e-9)
    assert spreading.nearest(rows, among[:3], 7, 3).nnz == 150


def test_spreading_tends_to_its_closed_form():
    graph = spreading.graph_of(normalize(RANDOM.standard_normal((60, 3))), 8, 3)
    dense, labels = graph.toarray(), np.eye(60)[:, :3]
    assert np.allclose(dense, dense.T) and not dense.diagonal().any()
    limit = np.linalg.solve(np.eye(60) - 0.9 * dense, labels)
    found = spreading.spread(graph, labels, 0.9, 300)
    np.testing.assert_allclose(found, limit / limit.sum(axis=1, keepdims=True), atol=1e-6)
