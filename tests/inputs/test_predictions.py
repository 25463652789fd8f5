"""Predictions must be labels, under the labels' own names."""

import numpy as np
import pytest

from fairssl import InputError, audit, benefit_ratio
from tests.helpers import predictions

pytestmark = pytest.mark.parametrize("measure", [audit, benefit_ratio])


@pytest.mark.parametrize(("first", "levels"), [(1, 10), (0, 10), (0, 4), (0, 100)])
def test_deciles_are_not_labels(measure, first, levels):
    table, half = predictions(), levels // 2
    table["semi"] = first + np.random.default_rng(1).integers(half, size=400) + half * table["semi"]
    with pytest.raises(InputError, match="'semi' takes .* not scores or deciles"):
        measure(table)


@pytest.mark.parametrize(("classes", "n"), [(3, 60), (14, 100), (40, 4000), (1000, 1500)])
@pytest.mark.parametrize("shift", [1, -1])
def test_classes_numbered_differently_are_noticed_however_many(measure, classes, n, shift):
    table = predictions(n, classes=classes)
    assert measure(table).overall["gain"] > -0.2
    with pytest.raises(InputError, match="same names or numbers"):
        measure(table.assign(semi=table["semi"] + shift))


def test_classes_numbered_in_alphabetical_order_are_noticed(measure):
    table = predictions(2000, classes=30)
    place = np.argsort(np.argsort(np.arange(30).astype(str)))
    with pytest.raises(InputError, match="numbered otherwise"):
        measure(table.assign(semi=place[table["semi"]]))


def test_one_class_of_many_under_another_name_is_noticed(measure):
    table = predictions(2000, classes=30).astype(str).replace("7", "sea lion")
    with pytest.raises(InputError, match="'Seal' .* stand for 'sea lion'"):
        measure(table.replace({"semi": {"sea lion": "Seal"}}))


@pytest.mark.parametrize("spelt", ["sea_lion", "sea lion."])
def test_another_spelling_of_a_class_is_tidied_or_noticed(measure, spelt):
    table = predictions(2000, classes=30).astype(str).replace("7", "sea lion")
    other = table.replace({"semi": {"sea lion": spelt}})
    if measure is audit:
        assert audit(other).by_group.equals(audit(table).by_group)
    else:
        with pytest.raises(InputError, match=f"'{spelt}' .* stand for 'sea lion'"):
            measure(other)


def test_weak_models_and_tests_that_lack_classes_are_not_refused(measure):
    table = predictions(2000, classes=20)
    guesses = np.random.default_rng(1).integers(20, size=2000)
    for rows in [
        table.assign(semi=guesses),
        table.assign(semi=3),
        table.query("label in [3, 5]"),
        table.query("label == 3"),
        table.assign(semi=table["semi"].where(guesses > 5, -1)),
    ]:
        right = (rows["semi"] == rows["label"]).mean() - (rows["baseline"] == rows["label"]).mean()
        assert measure(rows).overall["gain"] == pytest.approx(right)


@pytest.mark.parametrize("mark", [-1, "unlabeled", "?"])
def test_rows_with_no_label_are_not_a_class_unless_models_predict_it(measure, mark):
    table = predictions(classes=3).astype(object)
    assert measure(table.replace(2, mark)).by_group["n"].sum() == 400
    table.loc[:50, "label"] = mark
    with pytest.raises(InputError, match="marks a row with no label"):
        measure(table)
