from dataclasses import replace

import numpy as np
import pytest

from fairssl import InputError, load_dataset
from fairssl.datasets.splits import draw_split, draw_version


def test_labelled_and_unlabelled_sets_divide_the_training_part(digits):
    labeled, unlabeled = draw_split(digits, 30, seed=0)
    assert digits.count_by_group(labeled).tolist() == [3] * 10
    assert sorted([*labeled, *unlabeled]) == digits.train.tolist()


def test_a_seed_draws_the_labelled_set(digits):
    first, again, other = (set(draw_split(digits, 30, seed).labeled) for seed in (0, 0, 1))
    assert first == again
    assert len(first & other) < 10


@pytest.mark.parametrize("seed", range(3))
def test_budgets_are_exact_nested_and_as_even_as_possible(digits, seed):
    smaller = set()
    for budget in range(10, 45):
        labeled = draw_split(digits, budget, seed).labeled
        assert len(labeled) == budget
        assert np.ptp(digits.count_by_group(labeled)) <= 1
        assert smaller < set(labeled)
        smaller = set(labeled)


def test_counts_by_group(synthetic):
    labeled, unlabeled = draw_split(
        synthetic, {"easy": 20, "medium": 6, "hard": 0}, 0, {"hard": 5, "easy": 100, "medium": 50}
    )
    assert synthetic.group_names == ["easy", "hard", "medium"]
    assert synthetic.count_by_group(labeled).tolist() == [20, 0, 6]
    assert synthetic.count_by_group(unlabeled).tolist() == [100, 5, 50]
    assert not set(labeled) & set(unlabeled)


def test_a_group_s_labels_follow_its_mix_of_classes(synthetic):
    labeled = draw_split(synthetic, 12, seed=0).labeled
    cells = 2 * synthetic.groups[labeled] + synthetic.labels[labeled]
    assert np.bincount(cells).tolist() == [2] * 6


@pytest.mark.parametrize(
    ("n_labeled", "n_unlabeled", "message"),
    [
        (6000, None, "need 2,000 from group 'easy' of synthetic, which has only 1,260"),
        (30, 6000, "only 1,250 left"),
        (1, None, "cannot cover the 2 classes"),
        (3780, None, "No unlabelled example"),
        ({"easy": 5, "hard": 5}, None, "'medium' has none"),
        ({"easy": 5, "hrad": 5, "medium": 5}, None, "Did you mean 'hard'"),
    ],
)
def test_impossible_budgets(synthetic, n_labeled, n_unlabeled, message):
    with pytest.raises(InputError, match=message):
        draw_split(synthetic, n_labeled, 0, n_unlabeled)


@pytest.fixture(scope="module")
def languages():
    return load_dataset("languages")


@pytest.mark.parametrize("shares", [None, "natural", "random"])
@pytest.mark.parametrize("budget", [40, 280])
def test_the_labels_have_the_true_mix_however_few_a_group_gets(languages, shares, budget):
    drawn = [draw_split(languages, budget, seed, shares=shares).labeled for seed in range(60)]
    found, true = (
        np.bincount(languages.labels[x]) / len(x) for x in (np.hstack(drawn), languages.train)
    )
    assert true.min() < 0.09 and true.max() > 0.25
    np.testing.assert_allclose(found, true, atol=0.02)


def test_within_a_group_the_even_draw_is_close_to_its_mix_in_every_seed(languages):
    true = np.bincount(languages.labels[languages.train]) / len(languages.train)
    for seed in range(10):
        labeled = draw_split(languages, 70, seed, shares={"English": 1}).labeled
        assert set(languages.groups[labeled]) == {languages.group_names.index("English")}
        assert np.abs(np.bincount(languages.labels[labeled]) - 70 * true).max() < 2


def test_random_labels_are_nested_and_blind_to_group_and_class(synthetic):
    small, large = (draw_split(synthetic, n, 0, 500, "random") for n in (30, 60))
    assert set(small.labeled) < set(large.labeled) and len(large.unlabeled) == 500
    assert not set(large.labeled) & set(large.unlabeled)
    other = replace(
        synthetic, groups=synthetic.labels, labels=synthetic.groups, group_names=["a", "b"]
    )
    for ours, theirs in zip(large, draw_split(other, 60, 0, 500, "random"), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("shares", "message"),
    [({"eazy": 1}, "Did you mean 'easy'"), ({"easy": 1}, "need 2,000 from group 'easy'")],
)
def test_shares_by_name_give_the_others_nothing(synthetic, shares, message):
    with pytest.raises(InputError, match=message):
        draw_split(synthetic, 2000, 0, shares=shares)


def test_only_a_data_set_with_uneven_classes_in_a_group_has_new_keys(languages, synthetic, digits):
    assert [draw_version(each) for each in (languages, synthetic, digits)] == [1, 0, 0]


def test_shares_by_name_leave_the_unlabelled_set_to_everybody(synthetic):
    labeled, unlabeled = draw_split(synthetic, 20, 0, 300, {"easy": 1})
    assert synthetic.count_by_group(labeled).tolist() == [20, 0, 0]
    assert synthetic.count_by_group(unlabeled).tolist() == [100] * 3
