"""The gate fails on a clear loss, says when it cannot tell, and agrees with its report."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions import gate_results
from fairssl import InputError, audit
from fairssl.cli import main
from tests.helpers import release, ruined

HEADLINES = {0: "No group clearly lost more", 3: "worse (off|on average)", 4: "Too early to tell"}


def gate(table, *flags):
    """The exit status of a gate at two points."""
    table.to_csv("release.csv", index=False)
    return main(["audit", "release.csv", "--no-fact", "--fail-on-harm", "2", *flags])


def rare_class(positives, groups=2, rows=10_000):
    """The old model finds four positives in five, and the new one finds none."""
    label = (np.arange(rows) < positives).astype(int)
    old = np.where(label, np.arange(rows) % 5 > 0, np.arange(rows) % 53 == 0).astype(int)
    table = pd.DataFrame({"label": label, "group": np.arange(rows) % groups, "old": old, "new": 0})
    return table.assign(example=range(rows))


def runs(losses, column="group", value="f"):
    table = release().assign(
        old=lambda t: t["label"], example=range(2000), age=np.arange(2000) // 7 % 5
    )
    luck = np.random.default_rng(1).random(2000)
    return pd.concat(
        ruined(table, (table[column] == value) & (luck < loss)).assign(seed=seed)
        for seed, loss in enumerate(losses)
    )


def with_small_group(size, wrong):
    table = release(4000).assign(group=np.where(np.arange(4000) < size, "few", "rest"))
    return ruined(table.assign(old=table["label"]), table.index < wrong)


def in_one_run():
    table = with_small_group(100, 100).assign(example=range(4000))
    return pd.concat([table.assign(seed=0), table[100:].assign(seed=1), table[100:].assign(seed=2)])


SEEDS_ONLY = pd.DataFrame({"group": "a", "seed": [0, 1, 2], "old": 0.9, "new": [0.7, 0.5, 0.3]})
CASES = {
    "equal models": (release(), 0),
    "the same answers": (ruined(release(), False), 0),
    "a rare class is no longer found": (rare_class(300), 3),
    "and is spread thinly over many groups": (rare_class(40, groups=97), 3),
    "and has five examples": (rare_class(5), 4),
    "or ten, of which one is still found": (
        rare_class(10, 5).assign(new=lambda t: 1 * (t.index == 9)),
        4,
    ),
    "a loss in two runs that differ": (runs([0.3, 0.4]), 3),
    "in three": (runs([0.2, 0.4, 0.6]), 3),
    "no loss in two runs": (runs([0, 0.002]), 0),
    "a ruined group is in one run only": (in_one_run(), 3),
    "a group of ten loses three": (with_small_group(10, 3), 4),
    "a group of ten loses none": (with_small_group(10, 0), 4),
    "a group of forty loses none": (with_small_group(40, 0), 0),
    "a clear loss below the margin": (with_small_group(2000, 20), 0),
    "accuracies that fall in each seed, with no sizes": (SEEDS_ONLY, 4),
    "and with sizes": (SEEDS_ONLY.assign(n=1000), 3),
}


@pytest.mark.parametrize(("table", "status"), CASES.values(), ids=CASES)
def test_the_status_the_json_and_the_report_agree(capsys, table, status):
    assert gate(table, "--json", "--html", "report.html") == status
    output, word = capsys.readouterr(), {0: "passed", 3: "failed", 4: "undecided"}[status]
    found = json.loads(output.out, parse_constant=pytest.fail)["gate"]
    assert (found["result"], found["status"], found["margin"]) == (word, status, 0.02)
    assert bool(found["lost"]) == (status == 3)

    page = html.unescape(Path("report.html").read_text("utf-8"))
    top, message = page[: page.index("<details>")], output.err.splitlines()[-1]
    assert message.replace("fairssl: ", "Gate ") in top and word in message
    assert re.search(f"<h1>.*({HEADLINES[status]})", top)
    assert ("keep the old model" in top) == (status == 3)
    assert ("no reason to hold it back" in top) == (status == 0)


def test_a_loss_in_the_runs_is_not_called_noise_nor_blamed_on_the_method():
    result = audit(runs([0.2, 0.6]), fact=False, fail_on_harm=0.02)
    assert result.overall["clearly_harmed"] == [] and result.lost_more_than(0.02) == ["f"]
    assert result.verdict.startswith('In these 2 runs, "f" clearly lost')
    assert 'fell for "f"' not in result.verdict
    (entry,) = result.gate.lost
    assert entry["key"] == "f" and -0.45 < entry["gain_low"] < -0.4 < entry["gain_high"] < -0.35
    assert all(
        "Gate failed" in each for each in (str(result), result.to_markdown(), result._repr_html_())
    )


def test_a_slice_that_lost_in_every_run_fails():
    result = audit(runs([0.2, 0.6], "age", 3), find_harmed=True, fail_on_harm=0.15, fact=False)
    assert [(each["kind"], each["key"]) for each in result.gate.lost] == [("slice", "age == 3")]


def test_a_class_names_its_group_and_each_setting_is_judged():
    table = pd.concat(
        [rare_class(300).assign(task="rare"), release().assign(task="same", example=range(2000))]
    )
    result = audit(table, by="task", fail_on_harm=0.02, fact=False)
    assert result.lost_more_than(0.02) == [("rare", "0"), ("rare", "1")]
    assert '"0, with the label 1 (task rare)"' in str(result.gate)


def test_a_group_without_positives_leaves_a_gate_on_recall_undecided(capsys):
    table = release(6000).query("group == 'f' or label == 0")
    assert gate(table.assign(group=table["group"] == "f"), "--metric", "recall") == 4
    assert 'the metric is undefined for "False"' in capsys.readouterr().err


@pytest.mark.slow
def test_equal_models_pass_with_many_rare_classes():
    def passes(seed):
        random = np.random.default_rng(seed)
        label = random.geometric(0.05, 2000)
        old, new = (np.where(random.random(2000) < 0.5, label, 1) for _ in range(2))
        table = pd.DataFrame({"label": label, "old": old, "new": new, "group": np.arange(2000) % 2})
        return audit(table, fail_on_harm=0.02).gate.result == "passed"

    assert np.mean(list(map(passes, range(60)))) >= 0.9


def test_without_a_margin_there_is_no_gate_and_a_margin_is_a_fraction():
    assert json.loads(audit(release(), fact=False).to_json())["gate"] is None
    with pytest.raises(InputError, match="0.03 for three points"):
        audit(release(), fail_on_harm=2)


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 3, 5, 10, 30])
def test_a_loss_of_thirty_points_seldom_passes_at_any_size(n):
    assert gate_results(0.3, n, 2, repeats=100, accuracy=0.65, correlation=0)["passed"] <= 0.05


@pytest.mark.slow
def test_equal_models_pass_and_the_gate_seldom_fails_at_its_margin_and_mostly_well_beyond():
    assert gate_results(0, 1000, 10, repeats=100, accuracy=0.5, correlation=0)["passed"] >= 0.9
    assert gate_results(0.02, 1000, repeats=200)["failed"] <= 0.05
    assert gate_results(0.1, 1000, repeats=50)["failed"] > 0.9
