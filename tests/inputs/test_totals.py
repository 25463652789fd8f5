"""A row is a total because it adds up, and never because of its name alone."""

import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio, fact

EVEN, OTHER = (400, 100, 100, 400), (300, 50, 20, 130)
SUM = tuple(map(sum, zip(EVEN, OTHER, strict=True)))


def accuracies(*rows):
    table = pd.DataFrame(rows, columns=["group", "n", "old", "new"])
    return table.dropna(axis=1, how="all")


@pytest.mark.parametrize("measure", [audit, benefit_ratio])
@pytest.mark.parametrize("name", ["overall health poor", "Overall", "Total knee", "Average", "all"])
def test_a_group_that_does_not_add_up_stays_and_can_lose(measure, name):
    table = accuracies((name, 500, 0.8, 0.5), ("good", 3000, 0.8, 0.85), ("fair", 3000, 0.7, 0.75))
    assert measure(table).lost_more_than(0.02) == [name]


def test_a_group_called_average_is_no_total_if_it_is_below_all_the_others():
    table = accuracies(
        ("Poor", 500, 0.7, 0.72), ("Average", 1000, 0.8, 0.6), ("Good", 500, 0.9, 0.91)
    )
    assert audit(table).lost_more_than(0.02) == ["Average"]


@pytest.mark.parametrize("name", ["overall health fair", "Total knee", "mean streets"])
def test_a_name_that_only_begins_like_a_total_raises_no_question(name):
    table = accuracies(("a", None, 0.7, 0.7), ("b", None, 0.9, 0.9), (name, None, 0.8, 0.8))
    assert len(audit(table).by_group) == 3


@pytest.mark.parametrize(
    "rows",
    [
        [("Poor", None, 0.7, 0.72), ("Average", None, 0.8, 0.82), ("Good", None, 0.9, 0.92)],
        [("a", None, 0.5, 0.6), ("b", None, 0.8, 0.9), ("TOTAL", None, 0.7, 0.8)],
        [("a", 500, 0.7, 0.72), ("b", 500, 0.9, 0.92), ("Average", 1000, 0.85, 0.75)],
        [
            ("men", 50, 0.7, 0.7),
            ("women", 50, 0.9, 0.9),
            ("old", 30, 0.8, 0.8),
            ("All", 100, 0.8, 0.8),
        ],
        [("a", 100, 0.5, 0.6), ("b", 300, 0.8, 0.9), ("Total", 400, 1.3, 1.5)],
        [("Average", 200, 0.8, 0.75), ("Good", 100, 0.9, 0.86), ("Poor", 100, 0.7, 0.65)],
    ],
    ids=[
        "the middle of a scale",
        "with no sizes",
        "of the right size",
        "of groups that overlap",
        "summed",
        "sorted by name",
    ],
)
def test_what_may_be_either_is_asked_about(rows):
    with pytest.raises(InputError, match="may be a group or may sum up the others. Remove it, or"):
        audit(accuracies(*rows))


def test_the_margins_of_a_two_way_table_are_left_out():
    cells = pd.DataFrame(
        {"sex": list("ffmm"), "age": ["young", "old"] * 2, "n": [100, 300, 200, 400]}
    )
    cells = cells.assign(old=[0.5, 0.6, 0.7, 0.9], new=[0.6, 0.65, 0.9, 0.8])
    hits = cells.assign(old=cells["old"] * cells["n"], new=cells["new"] * cells["n"])
    margins = (
        hits.assign(**dict.fromkeys(each, "All")) for each in (["sex"], ["age"], ["sex", "age"])
    )
    sums = pd.concat(margins).groupby(["sex", "age"], as_index=False).sum()
    sums[["old", "new"]] = sums[["old", "new"]].div(sums["n"], axis=0).round(3)
    found, expected = (
        audit(each, group=["sex", "age"]) for each in (pd.concat([cells, sums]), cells)
    )
    pd.testing.assert_frame_equal(found.by_group, expected.by_group)


def test_a_spread_is_no_seed():
    table = pd.DataFrame(
        {"group": "a", "seed": [1, 2, "std"], "old": [70, 72, 1.4], "new": [75, 76, 0.7]}
    )
    with pytest.raises(InputError, match="'std' in row 2, which is no seed"):
        audit(table)


@pytest.mark.parametrize("name", ["overalls", "Overall", "total", "all"])
def test_a_tensor_keeps_a_group_that_does_not_add_up(name):
    tensor = fact.Tensor.from_counts({name: (5, 45, 30, 20), "shirts": EVEN, "coats": EVEN})
    assert fact.gaps(tensor, "EOp")["gap"].item() == pytest.approx(0.7)


@pytest.mark.parametrize("name", ["Total", "All", "Insgesamt"])
def test_a_tensor_drops_a_row_that_adds_up(name):
    assert fact.Tensor.from_counts({"a": EVEN, "b": OTHER, name: SUM}).groups.tolist() == ["a", "b"]


def test_a_tensor_keeps_groups_that_add_up_by_chance():
    twice = tuple(2 * each for each in EVEN)
    for counts in (
        {"a": EVEN, "b": EVEN, "c": twice},
        {"a": (1, 0, 2, 1), "b": (0, 1, 1, 1), "c": (1, 1, 3, 2)},
    ):
        assert len(fact.Tensor.from_counts(counts).groups) == 3
    assert (
        len(fact.Tensor.from_totals({"a": (100, 200), "b": (200, 100), "c": (300, 300)}).groups)
        == 3
    )


def test_the_middle_of_a_scale_is_no_total_although_it_adds_up_and_one_on_top_is():
    low, middle, high = (1000, 70, 65), (2000, 80, 75), (1000, 90, 86)
    scale = accuracies(("low", *low), ("middle", *middle), ("high", *high))
    assert "middle" in audit(scale).overall["clearly_harmed"]
    assert len(audit(accuracies(("Overall", *middle), ("a", *low), ("b", *high))).by_group) == 2


def test_a_column_of_ones_beside_percentages_is_asked_about():
    with pytest.raises(InputError, match="'old' has 1 in row 0, while other accuracies are"):
        audit(accuracies(("a", 500, 1.0, 80), ("b", 500, 1.0, 70), ("c", 500, 0.0, 60)))
