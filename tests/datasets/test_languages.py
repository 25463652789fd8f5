"""SIB-200, its shipped features, and the clusters that a data set can name."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest

import fairssl
from fairssl import InputError
from fairssl.datasets import corpora, features, sib200, tabular
from fairssl.datasets.downloads import data_folder

HEAD = "index_id\tcategory\ttext\n"
# Made up, in the published layout.
FILES = {
    "train": HEAD + '7\tsports\t"""Goal,"" she said."\n3\ttravel\tNone\n',
    "dev": HEAD + "5\tsports\tA late goal.\n",
    "test": HEAD + "9\ttravel\tThe night train.\n",
}


@pytest.fixture
def site(server, monkeypatch, tmp_path):
    server.files = {f"{part}.tsv": text.encode() for part, text in FILES.items()}
    sums = {part: hashlib.sha256(text.encode()).hexdigest() for part, text in FILES.items()}
    listed = pd.DataFrame({"code": ["eng_Latn", "yor_Latn"], "language": ["English", "Yoruba"]})
    listed.assign(set="sib200", **sums).to_csv(tmp_path / "listed.csv")
    monkeypatch.setattr(sib200, "LISTED", tmp_path / "listed.csv")
    monkeypatch.setattr(sib200, "ADDRESS", server.address)
    return server


def test_a_download_keeps_the_published_parts_and_names_each_sentence(site):
    data = fairssl.load_dataset("sib200")
    assert "/annotated/yor_Latn/dev.tsv" in site.asked and len(site.asked) == 6
    assert data.group_names == ["English", "Yoruba"] and data.class_names == ["sports", "travel"]
    assert data.inputs[:2, 0].tolist() == ['"Goal," she said.', "None"]
    assert [rows.tolist() for rows in (data.validation, data.test)] == [[2, 6], [3, 7]]
    assert data.clusters.tolist() == [0, 1, 2, 3] * 2


def test_a_file_that_is_cut_short_is_refused(site):
    fairssl.load_dataset("sib200")
    path = data_folder() / "sib200/annotated/yor_Latn/train.tsv"
    path.write_text(FILES["train"].rpartition("3\t")[0])
    with pytest.raises(InputError, match="yor_Latn and eng_Latn"):
        fairssl.load_dataset("sib200")


def test_a_download_that_fails_is_tried_again(site, monkeypatch):
    right, site.files["dev.tsv"] = site.files["dev.tsv"], b"Try later"
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: site.files.update({"dev.tsv": right}))
    assert len(fairssl.load_dataset("sib200").labels) == 8 and len(site.asked) == 7


def test_no_download_follows_a_branch():
    sources = [each for corpus in corpora.CORPORA.values() for each in corpus.downloads]
    for address in [sib200.ADDRESS, *(each.url for each in [*sources, tabular.COMPAS])]:
        assert re.search("/[0-9a-f]{40}/", address) or not re.search("github|hugging", address)


def test_the_shipped_languages_are_forty_times_the_same_sentences():
    data, listed = fairssl.load_dataset("languages"), pd.read_csv(sib200.LISTED)
    assert data.group_names == listed.query("set == 'sib200'")["language"].tolist()
    assert listed["code"].is_unique and (listed["set"].value_counts() == 40).all()
    assert data.inputs.shape == (40 * 1004, 192) and len(data.test) == 40 * 204
    assert (data.labels.reshape(40, -1) == data.labels[:1004]).all()
    assert not set(data.clusters[data.test]) & set(data.clusters[data.train])
    path = features.file_of("languages")
    assert path.stat().st_size < 4e6 and "CC BY-SA" in path.with_suffix(".txt").read_text("utf-8")


def test_a_cluster_stays_in_one_part_and_counts_once():
    random = np.random.default_rng(0)
    person = np.arange(3000) // 10
    labels = person % 2
    inputs = random.standard_normal((300, 5))[person] + labels[:, None]
    inputs += 0.01 * random.standard_normal((3000, 5))
    names = [f"p{each}" for each in person]
    data = fairssl.from_arrays(inputs, labels, person % 3, clusters=names)
    parts = [set(person[rows]) for rows in (data.train, data.validation, data.test)]
    assert sum(map(len, parts)) == 300

    table = fairssl.compare(data, "iterated-self-training", n_labeled=9, seeds=1, progress=False)
    table.to_csv("table.csv")
    named = fairssl.benefit_ratio(table.rename(columns={"example_cluster": "who"}), cluster="who")
    for found in (fairssl.benefit_ratio(table), fairssl.audit("table.csv")):
        assert found.overall["gain_low"] == pytest.approx(named.overall["gain_low"])
    apart = fairssl.benefit_ratio(table, cluster=False)
    wide, narrow = (each.overall["gain_high"] - each.overall["gain"] for each in (named, apart))
    assert wide > 2 * narrow


def test_texts_take_clusters_and_a_gap_is_refused():
    texts, labels = [f"text {n}" for n in range(200)], np.arange(200) // 100
    data = fairssl.from_texts(texts, labels, clusters=np.arange(200) // 4)
    assert not set(data.test // 4) & set(data.train // 4)
    with pytest.raises(InputError, match="clusters.*is empty in row 0"):
        fairssl.from_texts(texts, labels, clusters=[None, *range(199)])
