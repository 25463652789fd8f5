"""The command as a gate: any change of model, the search, and the exit status."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from benchmarks.decisions import customers
from fairssl import audit, benefit_ratio, find_harmed
from fairssl.cli import main
from tests.helpers import predictions, table_with

RETRAINED = pd.concat([table_with(rich=(6, 9, 10), poor=(6, 4, 8))] * 30, ignore_index=True)
RETRAINED = RETRAINED.drop(columns="ideal").rename(columns={"baseline": "v1", "semi": "v2"})
COMMAND = ["audit", "table.csv", "--old", "v1", "--new", "v2"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["0"], 3, 'failed: "poor" clearly lost more than 0 points'),
        (["2,5%"], 3, "more than 2.5 points"),
        (["18"], 0, 'do not rule that out for "poor"'),
        (["30"], 0, "passed: no group clearly lost more than 30 points.\n"),
        (["2", "--metric", "selection-rate"], 3, 'failed: "rich"'),
    ],
)
def test_the_gate_sets_the_status_and_still_writes_everything(capsys, flags, status, message):
    RETRAINED.to_csv("table.csv")
    assert main([*COMMAND, "--json", "--html", "r.html", "--fail-on-harm", *flags]) == status
    output = capsys.readouterr()
    assert (
        message in output.err and json.loads(output.out)["format"] == 1 and Path("r.html").exists()
    )


@pytest.mark.parametrize("points", ["-1", "nan", "100", "two"])
def test_a_gate_needs_a_number_of_points(capsys, points):
    with pytest.raises(SystemExit, match="2"):
        main([*COMMAND, f"--fail-on-harm={points}"])
    assert "percentage points" in capsys.readouterr().err


def test_a_retrained_model_is_never_called_ssl(capsys):
    RETRAINED.to_csv("table.csv")
    for _ in range(2):  # the second replaces the first report
        assert main([*COMMAND, "--html", "r.html"]) == 0
    page = re.sub(r"base64,[^\"]+", "", Path("r.html").read_text(encoding="utf-8"))
    assert not re.search("SSL|[Ss]emi|[Bb]aseline", capsys.readouterr().out + page)


def test_weights_and_the_positive_class_reach_the_metric_and_fact():
    table = predictions(600).assign(w=np.random.default_rng(0).integers(0, 30, 600) / 4)
    expected = benefit_ratio(table, metric="recall", weight="w", pos_label=0)
    saved = table.replace(
        {model: {0: "Bad", 1: "good"} for model in table.columns.drop(["w", "group"])}
    )
    saved.to_csv("table.csv", sep=";", decimal=",")
    found = audit("table.csv", metric="recall", weight="w", pos_label="bad")
    pd.testing.assert_frame_equal(found.by_group, expected.by_group)
    assert found.gaps["semi"]["EOp"] == pytest.approx(np.ptp(expected.by_group["semi"]))


def test_the_search_needs_no_groups_reads_a_saved_file_and_closes_the_gate(capsys):
    table = customers(0, 0.2)[["age", "region", "income", "label", "baseline", "semi"]]
    table["age"] = table["age"].mask(table.index % 50 == 0)
    expected = find_harmed(table)
    saved = table.assign(
        region=table["region"].mask(table.index % 9 == 0, table["region"].str.upper())
    )
    saved.assign(customer_id=table.index).to_csv("table.csv", sep=";", decimal=",", na_rep="NA")
    assert main(["audit", "table.csv", "--find-harmed", "--json", "--fail-on-harm", "5"]) == 3
    output = capsys.readouterr()
    printed = json.loads(output.out)
    pd.testing.assert_frame_equal(pd.DataFrame(printed["slices"]), expected)
    assert expected["rule"][0] in output.err and expected["rule"][0] in " ".join(printed["verdict"])
    assert 'The search looked at "age", "region" and "income".' in printed["notes"]
    assert main(["audit", "table.csv", "--feature", "income", "--fail-on-harm", "5"]) == 0


def test_each_experiment_is_searched_alone():
    table = pd.concat(customers(0, loss, 6000).assign(method=int(100 * loss)) for loss in (0, 0.2))
    result = audit(table, by="method", find_harmed=["age", "region"], fact=False)
    assert (
        result.slices.index.tolist() == [20] and audit(RETRAINED, old="v1", new="v2").slices is None
    )


NAMES = [
    "a|b",
    "<b>*x*</b> & `y`",
    "[z](http://x.example) $5_{",
    "\\input{x} 100% #1 ~^",
    "[1] @me",
]


def with_odd_names():
    return benefit_ratio(pd.concat([table_with(**dict.fromkeys(NAMES, (9, 2, 10)))] * 5))


def test_names_stay_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable("table").parse(with_odd_names().to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(NAMES) < {children[0].content for children in inline}


def test_names_stay_text_in_latex():
    head, *lines = with_odd_names().to_latex().splitlines()
    rows = [line for line in lines if line.endswith(r" \\")]
    assert head == r"\begin{tabular}{lrrrrrrrrr}" and [row.count(" & ") for row in rows] == [9] * 6
    names = [row.split(" & ")[0] for row in rows]
    assert r"\textbackslash{}input\{x\} 100\% \#1 \textasciitilde{}\textasciicircum{}" in names
    assert "{[}1] @me" in names and r"90.0\% & 20.0\% & 100.0\% & $-$70.0" in rows[1]


def test_a_pass_names_a_slice_that_may_have_lost_more(capsys):
    customers(0, 0.15).to_csv("table.csv")
    assert main(["audit", "table.csv", "--find-harmed", "--fail-on-harm", "14"]) == 0
    assert re.search("do not rule that out for .*north", capsys.readouterr().err)


def test_precision_cannot_pass_a_model_that_has_stopped_selecting_a_group(capsys):
    RETRAINED.assign(v2=RETRAINED["v2"] * (RETRAINED["group"] == "rich")).to_csv("table.csv")
    assert main([*COMMAND, "--metric", "precision", "--fail-on-harm", "2"]) == 2
    assert 'no longer selects anybody in "poor"' in capsys.readouterr().err
