"""Several rows of one person, or of one example in several runs, are not several people."""

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio
from fairssl.cli import main
from tests.helpers import predictions, table_with

TABLE = predictions()
RUNS = pd.concat(
    [
        TABLE.assign(which=run, semi=TABLE["semi"].mask(TABLE.index % 7 == run, 0))
        for run in range(4)
    ],
    ignore_index=True,
)
VISITS = TABLE.assign(which=range(400)).loc[TABLE.index.repeat(np.arange(400) % 4 + 1)]
RANDOM = np.random.default_rng(5)


def from_file(table, **options):
    table.to_csv("table.csv", index=False)
    return audit("table.csv", **options, fact=False)


@pytest.mark.parametrize("measure", [from_file, benefit_ratio])
class TestEveryWayIn:
    @pytest.mark.parametrize("name", ["run", "Random Seed", "rep", "fold", "ckpt", "Durchlauf"])
    def test_runs_under_another_name(self, measure, name):
        table = RUNS.rename(columns={"which": name}).sample(frac=1, random_state=0)
        with pytest.raises(InputError, match=f"'{name}' seems to tell apart runs.*--seed"):
            measure(table)
        assert measure(table, seed=name).overall["seeds"] == 4

    def test_runs_with_test_sets_that_overlap(self, measure):
        with pytest.raises(InputError, match="'run_id' seems"):
            measure(RUNS.rename(columns={"which": "run_id"}).sample(frac=0.8, random_state=0))

    @pytest.mark.parametrize("order", [np.arange(1600), np.arange(1600).reshape(4, -1).T.ravel()])
    def test_runs_with_no_column(self, measure, order):
        with pytest.raises(InputError, match="several times over"):
            measure(RUNS.drop(columns="which").iloc[order])

    @pytest.mark.parametrize("name", ["id", "PatientID", "subject", "file_name", "Versicherter"])
    def test_a_column_of_ids_shows_that_rows_repeat(self, measure, name):
        table = VISITS.rename(columns={"which": name}).assign(example=range(len(VISITS)))
        with pytest.raises(InputError, match=f"'{name}' has .*--cluster.*--no-cluster"):
            measure(table)
        independent, clustered = (measure(table, cluster=each).overall for each in (False, name))
        assert clustered["gain"] == pytest.approx(independent["gain"])
        assert clustered["gain_high"] > independent["gain_high"] + 0.015

    @pytest.mark.parametrize(
        "columns",
        [
            {"patient_id": range(400), "run": np.arange(400) % 3},
            {"run": 1, "fold": np.arange(400) % 5},
            {"hospital_id": RANDOM.integers(5, size=400), "student": RANDOM.integers(2, size=400)},
            {"age": 20 + 30 * (np.arange(400) % 2) + RANDOM.integers(30, size=400)},
            {"postcode": RANDOM.integers(90, size=400), "paid": RANDOM.integers(90, size=400)},
            {"class_id": TABLE["label"], "user_id": [*range(300), *[None] * 100]},
        ],
        ids=lambda columns: " and ".join(columns),
    )
    def test_ordinary_columns_change_nothing(self, measure, columns):
        expected = benefit_ratio(TABLE).by_group
        pd.testing.assert_frame_equal(measure(TABLE.assign(**columns)).by_group, expected)

    def test_ids_repeat_in_each_seed_and_sorted_labels_repeat_anyway(self, measure):
        runs = RUNS.assign(image_id=np.tile(range(400), 4)).rename(columns={"which": "seed"})
        assert measure(runs).overall["seeds"] == 4
        ordered = pd.concat([table_with(a=(2, 4, 10), b=(5, 6, 9))] * 40)
        assert measure(ordered.sort_values(["group", "label"])).by_group["n"].sum() == 800


@pytest.mark.parametrize("table", [TABLE, RUNS.rename(columns={"which": "seed"})], ids=["1", "4"])
def test_rows_of_one_person_count_once(table):
    table = table.assign(example=table.index % 400)
    once = benefit_ratio(table)
    often = benefit_ratio(table.loc[table.index.repeat(9)], cluster="example")
    pd.testing.assert_frame_equal(often.by_group.assign(n=once.by_group["n"]), once.by_group)
    assert often.equal_p_value == pytest.approx(once.equal_p_value)


def test_an_example_in_two_groups_counts_once_overall():
    one = TABLE.assign(group="a", example=range(400))
    ends = ["gain_low", "gain_high"]
    both = benefit_ratio(pd.concat([one, one.assign(group="b")])).overall[ends]
    assert both.tolist() == pytest.approx(benefit_ratio(one).overall[ends].tolist())


@pytest.mark.parametrize("across", [False, True], ids=["within groups", "across groups"])
@pytest.mark.slow
def test_coverage_with_clusters_of_unequal_size(across):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(400 * 60), random.geometric(0.15, 400 * 60))
    table = pd.DataFrame({"repeat": person // 60, "person": person, "label": 1})
    table["group"] = random.integers(2, size=len(person)) if across else person % 2
    for model, accuracy in {"baseline": 0.6, "semi": 0.6, "ideal": 0.9}.items():
        own = random.beta(2 * accuracy, 2 * (1 - accuracy), 400 * 60)[person]
        table[model] = (random.random(len(person)) < own).astype(int)
    result = benefit_ratio(table, by="repeat", cluster="person")
    for rows in (result.by_group, result.overall):
        assert 0.93 <= rows.eval("gain_low < 0 < gain_high").mean() <= 0.98
    assert np.mean(result.equal_p_value < 0.05) <= 0.07


def test_the_command_s_flags():
    VISITS.rename(columns={"which": "person"}).to_csv("table.csv", index=False)
    flags = [[], ["--cluster", "Person"], ["--no-cluster"], ["--cluster", "absent"]]
    assert [main(["audit", "table.csv", *each]) for each in flags] == [2, 0, 0, 2]
