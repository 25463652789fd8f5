import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, load_record
from fairssl.experiments.record_tables import PARTS
from fairssl.storage import SEAL
from tests.helpers import brief_compare

METHODS = ["mixmatch", "uda"]


@pytest.fixture(scope="module")
def original(tmp_path_factory, digits):
    folder = tmp_path_factory.mktemp("record")
    brief_compare(digits, METHODS, seeds=2, out=folder)
    return folder


@pytest.fixture
def record(original):
    return shutil.copytree(original, Path("record"))


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("fits/*")}


@pytest.mark.parametrize("part", PARTS)
def test_every_part_can_be_queried_by_experiment(record, part):
    table = load_record(record, part)
    settings = table[["seed", "method", "n_labeled", "treatment"]].drop_duplicates()
    assert settings.to_numpy().tolist() == [
        [seed, method, 30, "none"] for seed in (0, 1) for method in METHODS
    ]


def test_the_parts_agree_with_each_other(record, digits):
    def part(name):
        return load_record(record, name).query("method == 'uda' and seed == 1")

    history, splits = part("history").query("model == 'semi'"), part("splits")
    assert history["step"].unique().tolist() == [4, 8, 12]
    assert history.query("step == 12")["accuracy"].tolist() == part("validation")["semi"].tolist()
    assert splits["labeled"].tolist() == [3] * 10
    assert splits["unlabeled"].sum() == len(digits.train) - 30

    facts = part("provenance").set_index("model").loc["semi"]
    assert history["seen"].sum() == 12 * facts["settings"]["settings"]["unlabeled_batch_size"]
    assert facts["device"] == "cpu" and facts["cpu_seconds"] > 0 and "torch" in facts["versions"]
    counts = ["kept", "wrong"]
    assert history[counts].sum().equals(part("pseudo_labels")[counts].sum())
    # A right pseudo-label names the class that it belongs to, so both parts count it alike.
    right = [each.eval("kept - wrong").tolist() for each in (history, part("pseudo_labels"))]
    assert right[0] == right[1]


def test_methods_share_their_baseline_and_ideal_model(record):
    assert len(stamps(record)) == 2 * 4


def test_a_finished_record_trains_nothing(record, digits, no_training):
    before = load_record(record)
    pd.testing.assert_frame_equal(brief_compare(digits, METHODS, seeds=2, out=record), before)


@pytest.mark.parametrize("damage", ["missing", "cut short", "altered", "swapped"])
def test_a_record_is_completed_without_redoing_the_rest(record, digits, damage):
    whole, before = load_record(record), stamps(record)
    victim = next(record.glob("fits/uda-*"))
    if damage == "missing":
        victim.unlink()
        with pytest.warns(UserWarning, match="3 of the 4 comparisons"):
            assert len(load_record(record)) == len(whole) * 3 / 4
    elif damage != "cut short":
        arrays = dict(
            np.load(next(record.glob("fits/mixmatch-*")) if damage == "swapped" else victim)
        )
        if damage == "altered":
            arrays["predictions"][0] ^= 1
        else:
            del arrays[SEAL]  # as in a record of the first release
        np.savez(victim, **arrays)
        with pytest.raises(InputError, match=f"{victim.name} was changed"):
            load_record(record)
    else:
        victim.write_bytes(victim.read_bytes()[:200])
        with pytest.raises(InputError, match=f"{victim.name} is cut short"):
            load_record(record)
    pd.testing.assert_frame_equal(brief_compare(digits, METHODS, seeds=2, out=record), whole)
    assert {name for name, stamp in stamps(record).items() if stamp != before[name]} == {
        victim.name
    }


def test_another_experiment_in_the_same_folder_loses_no_fit(record, digits):
    before = stamps(record)
    brief_compare(digits, n_labeled=40, out=record)
    assert before.items() <= stamps(record).items()


def test_other_data_cannot_join_a_record(record, synthetic, no_training):
    before = (record / "record.json").read_bytes()
    with pytest.raises(InputError, match="record of other data"):
        brief_compare(synthetic, out=record)
    assert (record / "record.json").read_bytes() == before


def test_a_second_run_in_one_folder_is_refused(record, digits, monkeypatch):
    def second_run(*_, **__):
        before = (record / "record.json").read_bytes()
        with pytest.raises(InputError, match="Another run is using"):
            brief_compare(digits, n_labeled=50, out=record)
        assert (record / "record.json").read_bytes() == before
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("fairssl.experiments.fitting.train", second_run)
        brief_compare(digits, n_labeled=40, out=record)
    assert len(brief_compare(digits, out=record)) == len(digits.test)  # the lock is free again


@pytest.mark.parametrize(("out", "advice"), [(None, "give `out`"), ("kept", "Running again")])
def test_a_resume_is_promised_only_if_the_models_were_kept(digits, monkeypatch, out, advice):
    monkeypatch.setattr("fairssl.experiments.fitting.train", None)
    with pytest.raises(RuntimeError, match=advice):
        brief_compare(digits, out=out)


@pytest.mark.parametrize(
    "content",
    [b"{", b"\xff", b"[1]", b'{"format": 1}', b"9" * 5000],
    ids=["cut short", "not text", "a list", "no keys", "a long number"],
)
def test_a_damaged_index_is_named(record, content):
    (record / "record.json").write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        load_record(record)


def test_a_newer_format_is_neither_read_nor_overwritten(record, digits):
    (record / "record.json").write_text(json.dumps({"format": 2}))
    for action in (lambda: load_record(record), lambda: brief_compare(digits, out=record)):
        with pytest.raises(InputError, match="Upgrade fairssl"):
            action()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["digit"], "Did you mean 'digits'"),
        (["digits", "histories"], "Did you mean 'history'"),
        ([Path("digits")], "no record.json"),
    ],
)
def test_unknown_records_and_parts(arguments, message):
    with pytest.raises(InputError, match=message):
        load_record(*arguments)


def test_only_loads_some_comparisons_and_names_a_value_that_none_has():
    whole = load_record("digits")
    part = load_record("digits", only={"method": "uda", "seed": [0, 2]})
    expected = whole.query("method == 'uda' and seed != 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(part, expected)
    for name, only, message in [
        ("digits", {"method": "udda"}, "Did you mean 'uda'"),
        ("digits", {"methods": "uda"}, "Did you mean 'method'"),
        ("digits", {"seed": []}, "Unknown seed"),
        ("adult", {"seed": 0}, "is a summary"),
    ]:
        with pytest.raises(InputError, match=message):
            load_record(name, only=only)
