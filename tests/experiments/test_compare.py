import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairssl
from fairssl.cli import main
from tests.examples import README, examples_in, table_from
from tests.helpers import BRIEF, brief_compare

COLUMNS = ["example", "label", "group", "baseline", "semi", "ideal"]
SETTINGS = ["seed", "method", "n_labeled", "treatment"]


@pytest.mark.slow
@pytest.mark.xdist_group("readme")
def test_the_readme_s_example_shows_the_remedy():
    table = table_from(examples_in(README, "python")[0])
    gains = fairssl.benefit_ratio(table, by="treatment").overall["gain"]
    assert gains["align-groups"] > max(gains["align-classes"], 0) + 0.04


@pytest.mark.slow
def test_on_digits_the_ideal_model_is_good_and_mixmatch_beats_its_baseline():
    table = fairssl.compare("digits", method="mixmatch", n_labeled=30, seeds=2)
    accuracy = table[["baseline", "semi", "ideal"]].eq(table["label"], axis=0).mean()
    assert list(table) == COLUMNS + SETTINGS
    assert accuracy["ideal"] > 0.93
    assert accuracy["semi"] > accuracy["baseline"] > 0.8


def test_a_seed_s_predictions_do_not_depend_on_what_else_is_run(digits):
    alone = brief_compare(digits, "uda", seeds=[7])
    many = brief_compare(digits, ["mixmatch", "uda"], seeds=[3, 7], n_labeled=[20, 30])
    among = many.query("method == 'uda' and seed == 7 and n_labeled == 30")
    pd.testing.assert_frame_equal(among.reset_index(drop=True), alone)
    other = many.query("method == 'uda' and seed == 3 and n_labeled == 30")
    assert (other["semi"].to_numpy() != alone["semi"]).any()


def test_a_binary_task_has_scores_and_counts_may_be_given_by_group(synthetic):
    table = brief_compare(synthetic, n_labeled={"easy": 10, "medium": np.int64(6), "hard": 4})
    assert set(table["n_labeled"]) == {20}
    assert ((table["semi_score"] > 0.5) == table["semi"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "cifar-10"}, "Did you mean 'cifar10'"),
        ({"dataset": np.zeros((5, 2))}, "from_arrays"),
        ({"method": "UDA"}, "Did you mean 'uda'"),
        ({"n_labeled": 2000}, "which has only"),
        ({"scale": "fast"}, "Unknown scale"),
        ({"device": "cuda:99"}, "not available"),
        ({"settings": {"learning_rat": 0.1}}, "Did you mean 'learning_rate'"),
        ({"out": Path(__file__) / "run"}, "Cannot write"),
    ],
)
def test_bad_arguments_are_refused_before_training(no_training, options, message):
    with pytest.raises(fairssl.InputError, match=message):
        brief_compare(**{"dataset": "digits"} | options)


def test_a_mask_that_keeps_nothing_is_pointed_out(digits):
    with pytest.warns(UserWarning, match="kept no pseudo-label"):
        brief_compare(digits, "uda", settings=BRIEF | {"uda": {"steps": 12, "threshold": 1.0}})


def test_a_model_that_predicts_one_class_is_pointed_out(digits, monkeypatch):
    monkeypatch.setattr(
        "fairssl.experiments.scoring.predict", lambda _, inputs: np.eye(10)[[3] * len(inputs)]
    )
    with pytest.warns(UserWarning, match="predicts one class"):
        brief_compare(digits)


def test_divergence_is_an_error_not_a_result(digits):
    with pytest.raises(fairssl.InputError, match="diverged"):
        brief_compare(digits, settings=BRIEF | {"baseline": {"steps": 12, "learning_rate": 1e20}})


@pytest.mark.slow
def test_the_command_gives_one_record_however_many_jobs_it_uses(capsys):
    recipe = "dataset = 'digits'\nmethods = 'mixmatch'\nn_labeled = 30\nseeds = 1\nquick.steps = 20"
    Path("mine.toml").write_text(recipe)
    assert main(["run", "mine.toml", "--device", "cpu"]) == 0
    assert "benefit_ratio" in capsys.readouterr().out
    assert main(["run", "mine.toml", "--device", "cpu", "--jobs", "2", "--out", "both"]) == 0
    pd.testing.assert_frame_equal(*map(fairssl.load_record, ["runs/mine-quick", "both"]))


@pytest.mark.parametrize(
    "arguments",
    [["digitz"], ["absent.toml"], ["digits", "--jobs", "0"], ["digits", "--scale", "huge"]],
)
def test_the_command_reports_bad_input_in_one_line(no_training, capsys, arguments):
    assert main(["run", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("fairssl: ")


@pytest.mark.slow
def test_reading_a_record_does_not_load_torch():
    code = "import sys, fairssl; fairssl.benefit_ratio(fairssl.load_record('digits'), by='method')"
    code += "; print('torch' in sys.modules, 'matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"False"]
