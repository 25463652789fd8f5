import numpy as np
import pytest

from fairssl import InputError
from fairssl.datasets.splits import draw_split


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
