"""Several rows of one person, or of one example in several runs, are not several people."""

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio
from fairssl.cli import main
from tests.helpers import predictions, release, table_with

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

    @pytest.mark.parametrize(
        "name", ["id", "PatientID", "subject", "file_name", "Patient #", "USUBJID", "Versicherter"]
    )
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


def width(table, **options):
    overall = audit(table, fact=False, **options).overall
    return overall["gain_high"] - overall["gain_low"]


def in_eight_languages(seed=0):
    """The same 200 items in each group. Half of the answers are the item's, and half are noise."""
    items, random = release(200, seed).assign(example=range(200)), np.random.default_rng(seed)
    table = pd.concat([items.assign(group=group) for group in "abcdefgh"], ignore_index=True)
    noise = {model: table["label"] ^ (random.random(1600) < 0.2) for model in ("old", "new")}
    return table.assign(**{m: table[m].mask(random.random(1600) < 0.5, noise[m]) for m in noise})


def test_items_that_groups_share_count_once_although_their_answers_differ():
    table = in_eight_languages()
    clustered = width(table, cluster="example")
    assert clustered > 1.4 * width(table, cluster=False)
    relabelled = table.copy()  # as where each language has the choices in another order
    relabelled[["label", "old", "new"]] ^= RANDOM.integers(2, size=(1600, 1))
    for same in (
        table,
        table.sample(frac=1, random_state=0),
        table.drop(columns="example"),
        relabelled,
    ):
        assert width(same) == pytest.approx(clustered)


@pytest.mark.parametrize("name", ["question_id", "Satz"])
def test_shared_items_under_another_name_are_asked_about(name):
    with pytest.raises(InputError, match=f"'{name}' has .*--cluster"):
        audit(in_eight_languages().rename(columns={"example": name}))


def test_groups_that_each_number_their_own_examples_share_none():
    table = release().assign(example=lambda rows: rows.groupby("group").cumcount())
    assert width(table) == width(release())


@pytest.mark.slow
def test_coverage_with_shared_items():
    table = pd.concat(in_eight_languages(seed).assign(repeat=seed) for seed in range(300))
    overall = benefit_ratio(table, by="repeat").overall
    assert 0.92 <= overall.eval("gain_low < 0 < gain_high").mean() <= 0.98


@pytest.mark.parametrize("measure", [from_file, benefit_ratio])
class TestColumnsThatDescribeExamples:
    @pytest.mark.parametrize(
        "own", [{}, {"id": range(400)}, {"person_id": range(400)}, {"example": range(400)}]
    )
    @pytest.mark.parametrize(
        "columns",
        [
            {"treatment": RANDOM.choice(["drug", "placebo"], 400)},
            {"method": np.resize(["cash", "cash", "card", "card"], 400)},
            {"country_id": RANDOM.integers(30, size=400)},
            {"trial": RANDOM.integers(3, size=400)},
            {"age_of_patient": RANDOM.integers(20, 80, size=400)},
            {"product_id": RANDOM.integers(150, size=400)},
        ],
        ids=lambda columns: next(iter(columns)),
    )
    def test_they_are_no_settings_and_no_people(self, measure, own, columns):
        found = measure(TABLE.assign(**own, **columns)).by_group
        pd.testing.assert_frame_equal(found, benefit_ratio(TABLE).by_group)

    def test_a_thing_whose_rows_err_together_is_asked_about_unless_each_has_its_person(
        self, measure
    ):
        video = np.arange(400) // 10
        table = TABLE.assign(video_id=video, semi=TABLE["label"] ^ (video % 3 == 0))
        with pytest.raises(InputError, match="'video_id' has .*--cluster"):
            measure(table)
        assert measure(table.assign(person_id=range(400))).by_group["n"].sum() == 400

    def test_a_household_is_asked_about_although_each_row_has_its_person(self, measure):
        with pytest.raises(InputError, match="'household_id' has"):
            measure(TABLE.assign(person_id=range(400), household_id=np.arange(400) // 3))

    @pytest.mark.parametrize("options", [{}, {"example": "id"}, {"cluster": "id"}])
    def test_methods_on_the_same_examples_are_never_pooled(self, measure, options):
        table = pd.concat(TABLE.assign(id=range(400), method=name) for name in ("uda", "mixmatch"))
        with pytest.raises(InputError, match="--by method"):
            measure(table, **options)


def test_accuracies_of_several_methods_are_never_pooled():
    table = pd.DataFrame({"group": list("abab"), "method": list("xxyy"), "old": 0.5, "new": 0.6})
    with pytest.raises(InputError, match="--by method"):
        audit(table)


@pytest.mark.parametrize(("name", "message"), [("method", "--by method"), ("rep", "--seed")])
def test_runs_are_noticed_although_one_lacks_a_row(name, message):
    with pytest.raises(InputError, match=message):
        benefit_ratio(RUNS.rename(columns={"which": name})[1:])


def test_ids_that_a_gap_turned_into_floats_are_noticed():
    with pytest.raises(InputError, match="'account' has"):
        benefit_ratio(VISITS.assign(account=[np.nan, *VISITS["which"][1:]]).drop(columns="which"))
