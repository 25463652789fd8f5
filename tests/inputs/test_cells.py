"""How a value is spelt is tidied. What it is, is never guessed."""

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio, changes_from, simulate
from fairssl.cli import main
from tests.helpers import release

RANDOM = np.random.default_rng(0)
SUMS = RANDOM.integers(1, 60, 600) * np.where(RANDOM.random(600) < 0.15, 1000, 1)


def accuracy(new, label=SUMS, **options):
    """The new model's, from a file."""
    table = pd.DataFrame({"label": label, "old": label, "new": new, "group": "a"})
    table.to_csv("answers.csv", index=False)
    return audit("answers.csv", fact=False, **options).overall["semi"]


@pytest.mark.parametrize("mark", [",", " ", "'", "\u202f"])
@pytest.mark.parametrize("scale", [1, 1001])
def test_a_separator_of_thousands_is_a_spelling(mark, scale):
    assert accuracy([f"{each:,}".replace(",", mark) for each in SUMS * scale], SUMS * scale) == 1


def test_an_answer_that_is_a_thousand_times_too_large_is_wrong():
    small = SUMS % 1000 + 1
    answers = [f"{each * (1000 if row < 60 else 1):,}" for row, each in enumerate(small)]
    assert accuracy(answers, small) == pytest.approx(0.9)


@pytest.mark.parametrize("mark", ",.")
def test_the_other_answers_show_what_a_mark_is(mark):
    small, large = np.arange(600) % 4, np.arange(600) % 50 * 1013 + 1200
    assert accuracy([f"{each:.3f}".replace(".", mark) for each in small], small) == 1
    assert accuracy([f"{each:,}".replace(",", mark) for each in large], large) == 1


def test_a_mark_that_could_be_either_is_asked_about():
    with pytest.raises(InputError, match="may mark thousands or decimals.*--exact"):
        accuracy([f"{each:,}".replace(",", ".") for each in SUMS])


def test_scores_and_weights_are_not_shrunk_by_a_separator():
    table = release(400).rename(columns={"old": "baseline", "new": "semi"})
    weights = np.where(np.arange(400) % 2, 12, 36_000) * (1 + 99 * (np.arange(400) == 1))
    written = [f"{each:,}" for each in weights]
    with pytest.raises(InputError, match="thousands or decimals"):
        audit(table.assign(w=written), weight="w")
    with pytest.raises(InputError, match="thousands or decimals"):
        audit(table.assign(baseline_score=written, semi_score=written))
    proved = audit(table.assign(w=["3,600,000", *written[1:]]), weight="w", fact=False)
    plain = audit(table.assign(w=[3_600_000, *weights[1:]]), weight="w", fact=False)
    pd.testing.assert_frame_equal(proved.by_group, plain.by_group)


def test_a_wrong_answer_of_ten_and_a_half_is_no_probability():
    right = RANDOM.integers(2, 200, 600)
    fractions = ["10.5", "37.25", "0.8", "112.5", "66.67", "19.2"]
    assert accuracy([*fractions, *right[6:]], right) == pytest.approx(0.99)
    with pytest.raises(InputError, match="not probabilities"):
        accuracy(right + RANDOM.random(600), right)


def test_a_label_of_ten_and_a_half_that_no_model_gets_is_no_measurement():
    answers = RANDOM.integers(2, 200, 600)
    table = pd.DataFrame(
        {"label": [10.5, *answers[1:]], "old": answers, "new": answers, "group": "a"}
    )
    assert audit(table).overall["semi"] == pytest.approx(599 / 600)


def test_version_3_10_is_not_the_label_3_1():
    labels = RANDOM.choice(["3.1", "3.2", "3.10"], 600)
    answers = np.where(labels == "3.10", "3.1", labels)
    table = pd.DataFrame({"label": labels, "old": answers, "new": answers, "group": "a"})
    with pytest.raises(InputError, match="are labels.*--exact"):
        audit(table)
    assert audit(table, exact=True).overall["semi"] == pytest.approx(np.mean(labels != "3.10"))


@pytest.mark.parametrize("form", ["{}#{}", "{}|{}", "{}, {}", "['{}', '{}']"])
def test_sets_of_labels_in_another_order_are_asked_about(form):
    tags = [RANDOM.choice(["fees", "login", "card"], 2, replace=False) for _ in range(300)]
    typed, ordered = ([form.format(*order(each)) for each in tags] for order in (list, sorted))
    with pytest.raises(InputError, match="sets of labels.*--exact"):
        accuracy(ordered, typed)
    assert accuracy(ordered, ordered) == 1 and accuracy(ordered, typed, exact=True) < 0.6


@pytest.mark.parametrize("spelt", ["non binary.", "Non-binary,", "non_binary", "non binary。"])
def test_stray_punctuation_makes_no_group_and_no_class(spelt):
    names = {"m": "non binary", 0: "non binary", 1: "other"}
    table = release(400).astype(object).replace(names)
    other = table.copy()
    for column in table:
        other.loc[table.index[table[column] == "non binary"][:1], column] = spelt
    pd.testing.assert_frame_equal(
        audit(other, fact=False).by_group, audit(table, fact=False).by_group
    )


def test_punctuation_that_tells_groups_apart_is_kept():
    names = ["A+", "A-", "A", "1-2", "12", "1.2", "male?", "male"]
    assert len(audit(release(400).assign(group=np.resize(names, 400)), fact=False).by_group) == 8


@pytest.mark.parametrize("mark", ["", "NA", "#N/A"])
class TestEmptyAnswers:
    def table(self, mark, count):
        table = release(1500).assign(new=lambda t: t["label"]).astype({"new": object})
        table.loc[: count - 1, "new"] = mark
        table.to_csv("answers.csv", index=False)

    def test_one_among_many_counts_as_wrong(self, mark):
        self.table(mark, 1)
        result = audit("answers.csv")
        assert result.overall["semi"] == pytest.approx(1499 / 1500)
        assert "Column 'new' is empty in row 2. That counts as wrong." in result.notes

    def test_more_are_asked_about_with_a_way_out(self, mark):
        self.table(mark, 150)
        with pytest.raises(InputError, match="--empty-is-wrong"):
            audit("answers.csv")
        assert audit("answers.csv", empty_is_wrong=True).overall["semi"] == pytest.approx(0.9)
        assert main(["audit", "answers.csv", "--empty-is-wrong"]) == 0


def test_few_empty_answers_can_be_many_for_a_small_group_and_an_empty_label_is_never_wrong():
    table = release(1500).astype({"old": float}).assign(group=["few"] * 10 + ["rest"] * 1490)
    table.loc[0, "old"] = np.nan
    with pytest.raises(InputError, match="empty_is_wrong=True"):
        benefit_ratio(table)
    with pytest.raises(InputError, match="'label' is empty"):
        benefit_ratio(table.assign(label=table["old"]), empty_is_wrong=True)


@pytest.mark.parametrize("answer", ["error", None])
@pytest.mark.parametrize("metric", ["false_positive_rate", "recall", "precision", "selection_rate"])
def test_no_answer_improves_no_metric(metric, answer):
    table = release()
    withheld = (table["group"] == "f") & ((table["label"] == 0) | (table.index % 2 == 0))
    table["new"] = table["old"].astype(object).mask(withheld, answer)
    gains = audit(table, metric=metric, empty_is_wrong=True, fact=False).by_group["gain"]
    assert gains["f"] < -0.1 and gains["m"] == 0


@pytest.mark.parametrize("measure", [audit, benefit_ratio])
@pytest.mark.parametrize(
    "options",
    [
        {"old": "semi"},
        {"new": "baseline"},
        {"baseline": "semi"},
        {"ideal": "semi"},
        {"old": "semi", "new": "semi"},
    ],
)
def test_a_model_is_not_compared_with_itself(measure, options):
    with pytest.raises(InputError, match="compared with itself"):
        measure(release().rename(columns={"old": "baseline", "new": "semi"}), **options)


def test_the_new_model_may_be_called_ideal_and_the_two_may_swap():
    table = release().rename(columns={"old": "baseline", "new": "ideal"})
    forth, back = (
        benefit_ratio(table, old=a, new=b)
        for a, b in (("baseline", "ideal"), ("ideal", "baseline"))
    )
    assert forth.overall["gain"] == pytest.approx(-back.overall["gain"])
    assert forth.by_group["benefit_ratio"].isna().all()


@pytest.mark.parametrize("name", ["idea", "deal", "ideas"])
@pytest.mark.parametrize(
    "values", [[f"Idea {row}" for row in range(2000)], RANDOM.integers(2, size=2000)]
)
def test_a_spare_column_is_no_misspelt_ideal_unless_it_holds_predictions(name, values):
    table = release().assign(**{name: values})
    table.to_csv("table.csv")
    assert audit("table.csv", fact=False).by_group.equals(audit(release(), fact=False).by_group)
    with pytest.raises(InputError, match=f"Did you mean '{name}'"):
        audit(table.assign(**{name: table["old"]}))


def test_changes_between_settings_go_through_the_same_door():
    parts = [simulate([0.6, 0.7], [r, r], 0.9, 200, seeds=3).assign(setting=r) for r in (0.2, 0.8)]
    table = pd.concat(parts).drop(columns="repeat")
    with pytest.raises(InputError, match="not probabilities"):
        changes_from(table.assign(semi=table["semi"] * 0.8 + 0.1), "setting", 0.2)
    with pytest.raises(InputError, match="shares no value"):
        changes_from(table.astype({"semi": str}), "setting", 0.2)


def test_a_row_whose_answers_are_the_models_names_is_no_header():
    table = release().replace({0: "old", 1: "new"})
    assert audit(table, fact=False).by_group["n"].sum() == 2000


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_a_rare_class_under_another_name_is_noticed_among_two(rate):
    label = np.where(np.arange(4000) % 50 == 0, "fraud", "ok")
    old = np.where((label == "fraud") | (RANDOM.random(4000) < rate / 2), "fraudulent", "ok")
    with pytest.raises(InputError, match="'fraudulent' .* stand for 'fraud'"):
        audit(pd.DataFrame({"label": label, "old": old, "new": "ok", "group": "a"}))


def test_an_unused_category_of_arrow_s_is_no_group():
    release().astype({"group": "category"}).to_parquet("table.parquet")
    table = pd.read_parquet("table.parquet", dtype_backend="pyarrow")
    assert benefit_ratio(table[(release()["group"] == "m")]).by_group.index.tolist() == ["m"]


def test_sizes_are_not_ignored_beside_predictions():
    with pytest.raises(InputError, match="`n` is for a table of accuracies"):
        audit(release().assign(count=5), n="count")
