"""What the audit adds for a binary task."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fairssl import InputError, audit, fact
from fairssl.cli import main
from tests.fact.helpers import scored


def make_table(seed=0):
    labels, scores, groups = scored(0, separations=(2.0, 1.0))
    noise = np.random.default_rng(seed).normal(size=len(labels))
    table = pd.DataFrame({"label": labels, "group": np.array(["a", "b"])[groups]})
    for model, own in {"baseline": (scores + noise).round(2), "semi": scores}.items():
        table[model], table[f"{model}_score"] = (own >= 1).astype(int), own
    return table


TABLE = make_table()
LABELS_ONLY = TABLE.drop(columns=["baseline_score", "semi_score"])


def section(source, **options):
    return json.loads(audit(source, **options).to_json())["fact"]


@pytest.mark.parametrize("model", ["baseline", "semi"])
def test_the_figures_are_fact_s(model):
    labels = fact.Tensor.from_predictions(TABLE["label"], TABLE[model], TABLE["group"])
    scores = fact.Tensor.from_scores(
        TABLE["label"], TABLE[f"{model}_score"], TABLE["group"], threshold=1
    )
    for table, tensor in [(LABELS_ONLY, labels), (TABLE, scores)]:
        result = audit(table)
        found = result.gaps[[model, f"{model}_low", f"{model}_high"]]
        assert np.allclose(found, fact.gaps(labels)[["gap", "low", "high"]])
        for (name, tolerance), error in result.frontiers[model].iloc[::10].items():
            assert error == pytest.approx(fact.solve(tensor, name, tolerance).error)
        assert result.frontiers.loc["DP"].index.max() > result.gaps.loc["DP", model]


def test_seeds_are_averaged_and_experiments_kept_apart():
    runs = pd.concat([make_table(seed).assign(seed=seed) for seed in range(2)])
    apart, together = audit(runs, by="seed"), audit(runs)
    assert apart.gaps.loc[1].equals(audit(make_table(1)).gaps)
    assert np.allclose(
        together.frontiers.loc[("EOd", 0)], apart.frontiers.xs(("EOd", 0), level=[1, 2]).mean()
    )
    assert np.allclose(
        together.gaps["baseline"],
        apart.gaps["baseline"].unstack(0).mean(axis=1)[together.gaps.index],
    )
    assert "mean of 2 seeds" in str(together)
    assert [each["fact"]["from_scores"] for each in json.loads(apart.to_json())["experiments"]] == [
        True
    ] * 2


def test_the_command_s_options(capsys):
    words = {1: "Approved", 0: "denied"}
    table = TABLE.assign(**{name: TABLE[name].map(words) for name in ("label", "baseline", "semi")})
    table.rename(columns={"baseline_score": "p", "semi_score": "q"}).to_csv("t.csv")
    flags = ["--baseline-score", "p", "--semi-score", "q", "--pos-label", "APPROVED"]
    assert main(["audit", "t.csv", *flags, "--json"]) == 0
    found = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["fact"]
    assert found == section(TABLE) | {"pos_label": "Approved"}

    assert main(["audit", "t.csv", "--html", "r.html"]) == 0
    printed = capsys.readouterr().out
    assert "with 'Approved' as positive" in printed and "with 'denied' as positive" in printed
    assert "predictive parity (PP)" in Path("r.html").read_text(encoding="utf-8")
    assert Path("r.html").read_text(encoding="utf-8").count("before and after SSL") == 2 * 2 * 3
    assert main(["audit", "t.csv", "--no-fact"]) == 0 and "FACT" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv("t", sep=";", decimal=",", encoding="utf-16"),
        lambda table: table.rename(columns=lambda name: name.title().replace("_", " ")).to_csv("t"),
        lambda table: table.assign(semi_score=table["semi_score"].map(" {:.0%}\xa0".format)).to_csv(
            "t"
        ),
        lambda table: table.to_csv("t", float_format="%.3E"),
        lambda table: table.to_csv("t", float_format=lambda x: f"{x:+}".replace("1", "１")),
        lambda table: table.astype({"semi_score": "float32"}).to_parquet("t"),
        lambda table: table.to_excel("t.xlsx") or Path("t.xlsx").rename("t"),
    ],
)
def test_scores_as_people_save_them(save):
    save(TABLE)
    assert section("t") == section(TABLE)


def test_the_score_of_the_other_class_serves_too_as_do_high_scores():
    for scores in (-TABLE["semi_score"], 0.75 + TABLE["semi_score"] / 100):
        assert np.allclose(audit(TABLE.assign(semi_score=scores)).frontiers, audit(TABLE).frontiers)


LOGITS = TABLE["semi_score"] - 1


@pytest.mark.parametrize(
    "confidence",
    [
        LOGITS.abs(),
        expit(LOGITS.abs()),
        100 * expit(LOGITS.abs()),
        0.9 - 0.3 * TABLE["semi"] + np.arange(300) % 40 / 400 * (1 + 2.5 * TABLE["semi"]),
    ],
    ids=["a margin", "a probability", "a percentage", "lower for one class"],
)
def test_the_confidence_in_the_predicted_class_is_not_a_score(confidence):
    with pytest.raises(InputError, match="score of one fixed class"):
        audit(TABLE.assign(semi_score=confidence))


def renamed(zero, one):
    return LABELS_ONLY.assign(
        **{name: TABLE[name].map({0: zero, 1: one}) for name in ("label", "baseline", "semi")}
    )


@pytest.mark.parametrize("words", [("denied", "approved"), (2, 1)])
def test_classes_that_do_not_say_which_is_positive_are_reported_both_ways(words):
    result = audit(renamed(*words))
    for word in words:
        gaps = result.gaps.xs(word, level="pos_label")
        assert gaps.equals(audit(renamed(*words), pos_label=word).gaps)
    printed = json.loads(result.to_json())
    assert printed["fact"]["pos_label"] == words[0]
    assert printed["fact_reversed"] == section(LABELS_ONLY) | {"pos_label": words[1]}


@pytest.mark.parametrize("words", [("No", "YES"), (-1, 1), ("not toxic", "toxic"), ("non-x", "x")])
def test_classes_that_say_so_are_reported_once(words):
    assert audit(renamed(*words)).gaps.equals(audit(LABELS_ONLY).gaps)


def test_a_gap_s_interval_allows_for_clusters_and_for_seeds():
    once = audit(LABELS_ONLY).gaps
    often = LABELS_ONLY.assign(person=range(300)).loc[LABELS_ONLY.index.repeat(4)]
    pd.testing.assert_frame_equal(audit(often, cluster="person").gaps, once)
    runs = [LABELS_ONLY.assign(seed=0), LABELS_ONLY.assign(seed=1, semi=TABLE["group"] == "a")]
    gaps = audit(pd.concat(runs)).gaps.loc["DP"]
    assert gaps["semi_high"] - gaps["semi_low"] > 0.9
    assert gaps["baseline_high"] == pytest.approx(once.loc["DP", "baseline_high"])


def test_one_model_s_scores_alone_are_not_used():
    result = audit(TABLE.drop(columns="baseline_score"))
    assert result.frontiers.equals(audit(LABELS_ONLY).frontiers)
    assert "'semi_score' was not used" in result.notes[-1]


def test_groups_that_are_split_by_label_fall_back_on_identity():
    expected = section(TABLE)["gaps"]
    cells = TABLE.assign(group=TABLE["group"] + TABLE["label"].astype(str))
    assert section(TABLE, group=["group", "label"])["gaps"] == expected
    assert section(cells.assign(identity=TABLE["group"]))["gaps"] == expected
    assert section(cells.assign(sex=TABLE["group"]), identity="sex")["gaps"] == expected
    assert section(cells.assign(sex=TABLE["group"], identity="x"), group="sex")["gaps"] == expected
    assert audit(cells).gaps is None and "--identity" in audit(cells).notes[-1]


def test_a_prediction_that_is_never_a_label_counts_as_not_selected():
    abstains = LABELS_ONLY.assign(semi=LABELS_ONLY["semi"].where(LABELS_ONLY["group"] == "a", -1))
    assert section(abstains) == section(abstains.replace({"semi": {-1: 0}}))
    assert "counts as not selected" in audit(abstains).notes[-1]


def test_each_experiment_is_judged_alone():
    words = {name: {0: "ham", 1: "spam"} for name in ("label", "baseline", "semi")}
    tasks = {
        "scored": TABLE,
        "worded": LABELS_ONLY.astype(object).replace(words),
        "three classes": LABELS_ONLY.assign(label=np.arange(300) % 3),
        "one group": LABELS_ONLY.assign(group="a"),
    }
    pd.concat(tasks, names=["task"]).to_csv("t.csv")
    result = audit("t.csv", by="task")
    found = {each["task"]: each["fact"] for each in json.loads(result.to_json())["experiments"]}
    assert found["scored"] == section(TABLE)
    assert found["worded"] == section(LABELS_ONLY) | {"pos_label": "spam"}
    assert found["three classes"] is found["one group"] is None
    assert any("FACT was left out for task one group" in note for note in result.notes)


def test_a_group_without_positives_is_named_as_text():
    extra = pd.DataFrame({"label": 0, "group": "<i>$x$", "baseline": [0, 1] * 9, "semi": 0})
    result = audit(pd.concat([LABELS_ONLY, extra]))
    assert result.gaps.loc["EOp", "omitted"] == ["<i>$x$"] and '"<i>$x$" have a zero' in str(result)
    assert "<i>" not in result.to_html() + result._repr_html_()


def test_other_tasks_have_no_fact_and_too_much_work_is_left_out():
    three = TABLE.assign(label=np.arange(len(TABLE)) % 3, semi_score="unused")
    assert audit(three).frontiers is None and section(three) is None
    many = pd.concat([LABELS_ONLY.assign(seed=seed) for seed in range(101)])
    assert "FACT was left out" in audit(many).notes[-1]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"pos_label": "yes"}, "Unknown positive label 'yes'. Choose from: 0, 1"),
        (TABLE, {"identity": ["a", "b"]}, "one column's name"),
        (TABLE, {"semi_score": "semi_scores"}, "Did you mean 'semi_score'"),
        (
            TABLE.assign(semi_score=TABLE["semi_score"].drop(7)),
            {},
            "'semi_score' .* row 7.*--no-fact",
        ),
        (TABLE.assign(semi_score="high"), {}, "'high' in row 0, where a score belongs"),
        (
            TABLE.assign(label=np.arange(300) % 3),
            {"pos_label": 1},
            "two classes, and the table has 3",
        ),
    ],
)
def test_bad_input_names_its_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        audit(table, **options)
    assert audit(table, **options, fact=False).gaps is None
