"""Adult, COMPAS and their summaries, on made-up rows in the real layouts."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fairssl
from fairssl import InputError, fact, load_dataset, load_record, load_table
from fairssl.cli import main
from fairssl.datasets import tabular
from fairssl.experiments.recipes import SHIPPED
from tests.helpers import brief_compare

pytestmark = pytest.mark.filterwarnings("ignore:.* and the published file has")


def adult_text(count, seed, end=""):
    random, lines = np.random.default_rng(seed), []
    for _ in range(count):
        sex, race = random.choice(["Female", "Male"]), random.choice(["Black", "White"])
        hours = random.integers(10, 50) + 15 * (sex == "Male")
        label = ">50K" if hours + 10 * random.normal() > 40 else "<=50K"
        work = random.choice(["Private", "?"])
        lines.append(
            f"{random.integers(18, 70)}, {work}, 1000, 9th, 5, Divorced, Sales, Wife, {race}, "
            f"{sex}, 0, 0, {hours}, Peru, {label}{end}\n"
        )
    return "".join(lines)


COMPAS = """name,sex,age,race,juv_fel_count,decile_score,juv_misd_count,juv_other_count,\
priors_count,days_b_screening_arrest,c_charge_degree,is_recid,decile_score,score_text,\
priors_count,two_year_recid
kept,Male,30,Other,0,3,0,0,2,-30,F,1,3,Low,2,1
kept,Female,41,Asian,0,8,0,0,0,0.0,M,0,8,High,0,0
late,Male,30,Other,0,3,0,0,2,31,F,1,3,Low,2,1
undated,Male,30,Other,0,3,0,0,2,,F,1,3,Low,2,1
unknown,Male,30,Other,0,3,0,0,2,0,F,-1,3,Low,2,1
traffic,Male,30,Other,0,3,0,0,2,0,O,1,3,Low,2,1
unscored,Male,30,Other,0,3,0,0,2,0,F,1,3,N/A,2,1
"""


@pytest.fixture(autouse=True)
def files(isolated):
    contents = {
        "adult/adult.data": adult_text(400, 0) + "\n",
        "adult/adult.test": "|1x3 Cross validator\n" + adult_text(100, 1, end="."),
        tabular.COMPAS.name: COMPAS,
    }
    for name, text in contents.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(text)


def test_adult_s_quirks():
    with pytest.warns(UserWarning, match="rows, and the published file has"):
        table = load_table("adult")
    assert table["part"].value_counts().to_dict() == {"train": 400, "test": 100}
    assert table.query("part == 'test'")["label"].sum() == adult_text(100, 1).count(">50K")
    assert set(table["sex"]) == {"Female", "Male"} and "?" in set(table["workclass"])
    dataset = load_dataset("adult")
    assert dataset.group_names == ["Female", "Male"] and dataset.test.tolist() == [*range(400, 500)]
    assert dataset.inputs.shape[1] == 5 + 6  # the numbers, and the categories but sex and race


def test_compas_is_filtered_and_names_nobody():
    table = load_table("compas")
    assert table[["decile_score", "label"]].to_numpy().tolist() == [[3, 1], [8, 0]]
    assert not {"name", "is_recid"} & set(table)


@pytest.mark.parametrize("name", ["adult", "compas"])
def test_a_file_saved_on_windows_is_the_same_table(name):
    clean = load_table(name)
    for path in Path("data", name).iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_table(name).equals(clean)


@pytest.mark.parametrize("source", [tabular.ADULT["train"], tabular.COMPAS])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-30], lambda b: b"", lambda b: b"<html>\n</html>", lambda b: b"\xff" + b],
)
def test_a_damaged_file_is_named_and_left_alone(source, damage):
    path = Path("data", source.name)
    path.write_bytes(content := damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name}.*Replace the file"):
        load_table(path.parent.name)
    assert path.read_bytes() == content


@pytest.fixture
def site(server, monkeypatch):
    Path("data", tabular.COMPAS.name).unlink()
    server.body = COMPAS.encode()
    checksum = hashlib.sha256(server.body).hexdigest()
    source = replace(tabular.COMPAS, url=f"{server.address}/compas.csv", checksum=checksum)
    monkeypatch.setattr(tabular, "COMPAS", source)
    return server


def test_a_download_is_kept(site):
    assert len(load_table("compas")) == 2
    site.body = b""
    assert len(load_table("compas")) == 2


@pytest.mark.parametrize(("body", "length"), [(b"<html>Not here</html>", 21), (b"name,sex", 999)])
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(site, body, length):
    site.body, site.length = body, length
    with pytest.raises(InputError, match="download failed.*save it as .*compas-scores-two-years"):
        load_table("compas")
    assert not list(Path("data/compas").iterdir())


def test_the_synthetic_sets_differ_only_in_their_groups():
    unbiased, biased = load_table("synthetic-unbiased"), load_table("synthetic-biased")
    assert unbiased.drop(columns="group").equals(biased.drop(columns="group"))
    assert (biased["group"] == (biased["x1"] > 0)).all()
    assert abs(unbiased["group"].corr(unbiased["label"])) < 0.1
    clouds = dict(iter(biased.groupby("label")[["x1", "x2"]]))
    assert (len(clouds[1]), len(clouds[0])) == (500, 300)
    assert np.allclose([clouds[1].mean(), -clouds[0].mean()], 2, atol=0.4)
    assert np.allclose(
        [clouds[1].cov(), clouds[0].cov()], [[[5, 1], [1, 5]], [[10, 1], [1, 3]]], atol=1.5
    )
    assert len(load_dataset("synthetic-biased").test) == 240
    with pytest.raises(InputError, match="Unknown table 'digits'"):
        load_table("digits")


@pytest.fixture
def brief_recipe():
    text = (SHIPPED / "adult.toml").read_text().partition("reductions")[0]
    text += "reductions = { DP = [0.01] }\npost_processing = { DP = [0.0] }\n"
    Path("brief.toml").write_text(text + "covariance = { DP = [0.0, 1.0], EOd = [0.5] }\n")
    return "brief.toml"


@pytest.mark.filterwarnings("ignore:::fairlearn")
def test_adult_s_summary_holds_counts_and_its_classifiers_are_fairer(brief_recipe):
    folder = fairssl.run(brief_recipe, progress=False)
    scores = load_record(folder)
    assert scores.groupby("part")["count"].sum().to_dict() == {"holdout": 120, "test": 100}
    held = scores.query("part == 'holdout'")
    model = fact.Tensor.from_scores(
        held["label"], held["score"], held["sex"], sample_weight=held["count"]
    )

    trials = load_record(folder, "classifiers").query("attribute == 'sex' and definition == 'DP'")
    for (_, setting), rows in trials.groupby(["classifier", "setting"]):
        tensor = fact.Tensor.from_counts(rows.set_index("group"))
        if setting == 1:  # a limit that holds nothing back
            assert (tensor.counts == model.counts).all()
        else:
            assert fact.gaps(tensor)["gap"]["DP"] < 0.6 * fact.gaps(model)["gap"]["DP"]
    assert "fairlearn" in load_record(folder, "provenance")["versions"][0]


def test_the_command_runs_a_summary_again_and_mends_it(capsys):
    assert (
        main(["run", "compas"]) == 0 and "runs/compas" in Path(capsys.readouterr().out).as_posix()
    )
    Path("runs/compas/scores.npz").write_bytes(b"")
    with pytest.raises(InputError, match="Run the recipe again"):
        load_record("runs/compas")
    assert load_record(fairssl.run("compas"))["count"].tolist() == [1, 1]
    with pytest.raises(InputError, match="Choose from: scores, provenance"):
        load_record("runs/compas", "history")

    index = json.loads(Path("runs/compas/summary.json").read_text())
    Path("runs/compas/summary.json").write_text(json.dumps(index | {"format": 2}))
    with pytest.raises(InputError, match="Upgrade fairssl"):
        load_record("runs/compas")


def test_no_record_is_written_over_another_kind(brief_recipe, digits):
    fairssl.run("compas", out="summary")
    brief_compare(digits, out="experiment")
    for attempt in (
        lambda: fairssl.run(brief_recipe, out="summary"),
        lambda: fairssl.run("compas", out="experiment"),
        lambda: brief_compare(digits, out="summary"),
    ):
        with pytest.raises(InputError, match="Choose another output folder"):
            attempt()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("adult-classifiers", "adults", "Unknown summary"),
        ("bins", "bin", "Did you mean 'bins'"),
        ('"fnlwgt"', '"weight"', "Unknown column to omit"),
        ("EOd", "PP", "covariance"),
        ("format = 1", "format = 2", "Upgrade fairssl"),
    ],
)
def test_a_bad_recipe_of_a_summary(brief_recipe, old, new, message):
    Path(brief_recipe).write_text(Path(brief_recipe).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        fairssl.run(brief_recipe)
