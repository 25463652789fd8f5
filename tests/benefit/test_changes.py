"""The intervals on a treatment's effect."""

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, benefit_ratio, changes_from, simulate
from tests.helpers import table_with


def two_treatments():
    tables = {
        "none": table_with(a=(2, 2, 10), b=(6, 8, 10), c=(5, 5, 5)),
        "other": table_with(a=(2, 6, 10), b=(6, 8, 10), c=(5, 4, 5)),
    }
    return pd.concat(
        table.assign(example=table.index, treatment=name, seed=seed)
        for name, table in tables.items()
        for seed in (0, 1)
    )


def test_the_statistics_by_hand():
    found = changes_from(two_treatments().sample(frac=1, random_state=0), "treatment", "none")
    other = found.xs("other", level="treatment")
    assert other["value"].tolist() == pytest.approx([0.6, 0.2, 0.5, 0])
    assert other["change"].tolist() == pytest.approx([0.1, -0.1, 0.25, -(0.125**0.5)])
    assert (found.xs("none", level="treatment")[["change", "low", "high"]] == 0).all(axis=None)


def test_the_ratios_are_those_of_benefit_ratio():
    table = two_treatments()
    overall = benefit_ratio(table, by="treatment").overall
    values = changes_from(table, "treatment", "none")["value"]
    assert values["mean ratio"].to_dict() == pytest.approx(overall["mean"].to_dict())
    assert values["spread of ratios"].to_dict() == pytest.approx(overall["std"].to_dict())


@pytest.mark.parametrize(("ideal", "bounded"), [(10, True), (3, False)])
def test_a_room_that_could_be_zero_leaves_the_ratios_unbounded(ideal, bounded):
    table = pd.concat(
        table_with(a=(2, semi, ideal), b=(2, 5, 10)).reset_index(names="example").assign(**keys)
        for semi in (2, 4)
        for keys in ({"treatment": semi, "seed": seed} for seed in (0, 1))
    )
    found = changes_from(table, "treatment", 2).xs(4, level="treatment")
    assert np.isfinite(found["low"]).tolist() == [True, True, bounded, bounded]


@pytest.mark.parametrize("seed_noise", [0.0, 0.05])
@pytest.mark.slow
def test_the_intervals_cover_the_true_changes(seed_noise):
    random = np.random.default_rng(0)
    chances = {"none": np.array([0.4, 0.6, 0.8]), "other": np.array([0.6, 0.7, 0.8])}
    group = np.repeat(np.arange(3), 150)
    truth = [0.1, -0.1]  # the changes in the mean and in the spread
    covered, widths = [], []
    for _ in range(60):
        difficulty = {name: random.random(len(group)) for name in chances}  # shared by the seeds
        tables = []
        for name, chance in chances.items():
            for seed in range(3):
                right = difficulty[name] < (chance + random.normal(0, seed_noise, 3))[group]
                columns = {"example": np.arange(len(group)), "group": group, "semi": right}
                tables.append(pd.DataFrame(columns).assign(treatment=name, seed=seed))
        table = pd.concat(tables).assign(label=True, baseline=False, ideal=True)
        found = changes_from(table, "treatment", "none").xs("other", level="treatment")[:2]
        covered.append((found["low"] < truth) & (truth < found["high"]))
        widths.append((found["high"] - found["low"]).iloc[0])
    assert (np.mean(covered, axis=0) >= 0.88).all()
    assert np.median(widths) < 0.3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.query("seed == 0"), "at least two seeds"),
        (lambda table: table.iloc[1:], "one row for each"),
        (lambda table: pd.concat([table, table]), "mixes methods"),
        (lambda table: table.query("treatment == 'other'"), "Unknown treatment 'none'"),
    ],
)
def test_settings_that_cannot_be_paired_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        changes_from(change(two_treatments()), "treatment", "none")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.drop(columns="ideal"), "Unknown column 'ideal'"),
        (lambda table: table.assign(semi=table["semi"].shift()), "'semi' is empty"),
        (lambda table: table.to_dict(), "must be a pandas DataFrame"),
    ],
)
def test_a_table_that_it_cannot_use_is_refused(damage, message):
    with pytest.raises(InputError, match=message):
        changes_from(damage(simulate(0.5, 0.5, 0.9, 20, seeds=2, repeats=2)), "repeat", 0)
