"""Reading the authors' logs, and the summary that ships."""

import hashlib

import numpy as np
import pytest

import fairssl
from fairssl import InputError, load_record
from fairssl.datasets import published_logs

NAMES = ["mm/mm-ssl-500-1-a.log", "uda/uda-ssl-500-1-b.log", "uda/uda-small-500-1-c.log"]
NAMES += ["uda/uda-full.log"]
# The accuracy of the first class at each evaluation. Every other class stays at 50%.
CURVE = [0, 10, 20, 30, 90, 40] + [6] * 9 + [16]
TEXT = "".join(
    f"['*test'] top1_per_class accuracy is: [{a:3}.{' 50.' * 99}], average: {49.5 + a / 100}\n"
    for a in CURVE
)


@pytest.fixture
def site(server, monkeypatch, tmp_path):
    """Stands in for the authors' repository."""
    server.body = TEXT.encode()
    listing = tmp_path / "checksums"
    listing.write_text("".join(f"{hashlib.sha256(server.body).hexdigest()}  {n}\n" for n in NAMES))
    monkeypatch.setattr(published_logs, "CHECKSUMS", listing)
    monkeypatch.setattr(published_logs, "ADDRESS", server.address)
    return server


def test_only_uda_s_semi_and_ideal_runs_are_scored_at_their_peak(site):
    table = load_record(fairssl.run("cifar100-published"))
    apple = table.query("group == 'apple'")
    assert apple[["method", "model", "n_labeled"]].to_numpy().tolist() == [
        ["mixmatch", "semi", 500],
        ["uda", "semi", 500],
        ["uda", "baseline", 500],
        ["uda", "ideal", 0],
    ]
    assert apple["as_published"].tolist() == pytest.approx([0.07, 0.45, 0.07, 0.45])
    assert apple["at_end"].tolist() == pytest.approx([0.07] * 4)
    assert apple["at_peak"].tolist() == pytest.approx([0.45] * 4)
    assert set(apple["label"]) == {"fruit_and_vegetables"}
    assert (table.query("group != 'apple'")["at_end"] == 0.5).all()


def test_a_changed_download_is_refused(site):
    site.body = TEXT.replace("90.", "99.").encode()
    with pytest.raises(InputError, match="checksum is wrong"):
        fairssl.run("cifar100-published")


@pytest.mark.parametrize("content", [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT + "\n\n"])
def test_a_log_as_git_or_an_editor_saves_it(tmp_path, content):
    (path := tmp_path / "mm-full.txt").write_bytes(content.encode())
    assert published_logs.read_log(path).percent[:, 0].tolist() == CURVE


@pytest.mark.parametrize("content", ["", "<html>", TEXT[:-100], TEXT.replace(" 90.", "9.0.")])
def test_a_damaged_log_is_named(tmp_path, content):
    (path := tmp_path / "mm-full.txt").write_text(content)
    with pytest.raises(InputError, match="mm-full.txt does not hold 100 accuracies"):
        published_logs.read_log(path)


def test_the_shipped_summary_gives_the_accuracies_of_table_4():
    table = load_record("cifar100-published")
    listed = published_logs.CHECKSUMS.read_text().splitlines()
    assert table["run"].nunique() == len(listed) == 77
    assert (table.groupby("label")["group"].nunique() == 5).all()
    rows = table.query("method == 'mixmatch' and model == 'semi'")
    percent = (100 * rows["as_published"]).groupby(rows["n_labeled"])
    np.testing.assert_allclose(percent.mean(), [52.87, 60.93, 68.01, 74.69], atol=0.005)
    np.testing.assert_allclose(percent.std(ddof=0), [32.38, 28.59, 23.52, 16.76], atol=0.005)
