"""The CIFAR loaders, on made-up pixels in the real layouts. Downloads stay on loopback."""

import hashlib
import io
import pickle
import tarfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from torchvision.datasets import CIFAR10, CIFAR100

from fairssl import InputError, evidence, load_dataset, load_record
from fairssl.datasets import cifar
from fairssl.datasets.cifar import COARSE_OF
from fairssl.experiments.record_tables import SHIPPED
from fairssl.experiments.records import read_index
from tests.helpers import brief_compare

TEN = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
BOTH = [("cifar10", CIFAR10, 10), ("cifar100", CIFAR100, 100)]
pytestmark = pytest.mark.filterwarnings("ignore:Cannot download")


def made_up(classes, train=20, test=5, side=32):
    random = np.random.default_rng(0)
    arrays = {"classes": np.array(TEN)}
    for part, count in [("train", train), ("test", test)]:
        arrays[f"x_{part}"] = random.integers(0, 256, (classes * count, side, side, 3), np.uint8)
        arrays[f"y_{part}"] = np.arange(classes * count) % classes
    if classes == 100:
        arrays["classes"] = np.array(sorted(COARSE_OF))
        arrays["coarse_of_class"] = np.array([COARSE_OF[fine] for fine in arrays["classes"]])
    return arrays


def save(tmp_path, name, arrays):
    (tmp_path / "data").mkdir(exist_ok=True)
    np.savez(tmp_path / "data" / f"{name}.npz", **arrays)
    return tmp_path / "data" / f"{name}.npz"


@pytest.mark.parametrize(
    ("name", "groups", "classes"), [("cifar10", 10, 10), ("cifar100", 100, 20)]
)
def test_the_published_split(tmp_path, name, groups, classes):
    save(tmp_path, name, made_up(groups, 50_000 // groups, 10_000 // groups, side=2))
    dataset = load_dataset(name)
    assert (len(dataset.group_names), len(dataset.class_names)) == (groups, classes)
    for rows, size in [
        (dataset.train, 45_000),
        (dataset.validation, 5_000),
        (dataset.test, 10_000),
    ]:
        assert dataset.count_by_group(rows).tolist() == [size // groups] * groups
    assert dataset.test.min() == 50_000


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b"<html>",
        lambda b: b[:9000] + bytes(50) + b[9050:],
    ],
)
def test_a_damaged_file_is_named_and_left_alone(tmp_path, damage):
    path = save(tmp_path, "cifar10", made_up(10))
    path.write_bytes(content := damage(path.read_bytes()))
    with pytest.raises(InputError, match="cifar10.npz is cut short, damaged"):
        load_dataset("cifar10")
    assert path.read_bytes() == content


@pytest.fixture
def server(server, monkeypatch):
    """Stands in for CIFAR's home, and for its mirror."""
    monkeypatch.setattr(cifar, "HUB", f"{server.address}/hub")
    for source in (CIFAR10, CIFAR100):
        monkeypatch.setattr(source, "url", f"{server.address}/{source.filename}")
    return server


def official_archive(source, arrays, monkeypatch):
    """Pack arrays as the official download is packed, and make torchvision trust it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:

        def add(name, values):
            content = pickle.dumps(values)
            member = tarfile.TarInfo(f"{source.base_folder}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
            return hashlib.md5(content).hexdigest()

        for part in ("train", "test"):
            pixels, labels = arrays[f"x_{part}"][::-1], arrays[f"y_{part}"][::-1]  # another order
            batch = {
                "data": pixels.transpose(0, 3, 1, 2).reshape(len(pixels), -1),
                "labels" if source is CIFAR10 else "fine_labels": labels.tolist(),
            }
            monkeypatch.setattr(source, f"{part}_list", [[part, add(part, batch)]])
        names = {source.meta["key"]: arrays["classes"].tolist()}
        monkeypatch.setitem(source.meta, "md5", add(source.meta["filename"], names))
    monkeypatch.setattr(source, "tgz_md5", hashlib.md5(buffer.getvalue()).hexdigest())
    return buffer.getvalue()


def mirrored(name, arrays, monkeypatch):
    """Pack arrays as the hub's files are packed, and make the loader trust them."""

    def picture(pixels):
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
        return {"bytes": buffer.getvalue(), "path": None}

    files = {}
    for part in ("train", "test"):
        rows = pd.DataFrame({"img": map(picture, arrays[f"x_{part}"])})
        rows["label" if name == "cifar10" else "fine_label"] = arrays[f"y_{part}"]
        content = files[f"{part}-00000-of-00001.parquet"] = rows[::-1].to_parquet(index=False)
        monkeypatch.setitem(cifar.MIRRORS[name][1], part, hashlib.sha256(content).hexdigest())
    return files


@pytest.mark.parametrize(("name", "source", "classes"), BOTH)
def test_the_mirror_comes_first_and_gives_the_same_data(
    tmp_path, monkeypatch, server, name, source, classes
):
    arrays = made_up(classes)
    server.files = mirrored(name, arrays, monkeypatch)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / source.filename).write_bytes(b"a slow download that was given up")
    downloaded = load_dataset(name).fingerprint()
    assert load_dataset(name).fingerprint() == downloaded
    assert [path.startswith(f"/hub/{name}/resolve/") for path in server.asked] == [True, True]

    (tmp_path / "data" / name / "test.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="Cannot read .*test.parquet.*delete it"):
        load_dataset(name)
    save(tmp_path, name, arrays)
    assert load_dataset(name).fingerprint() == downloaded


def test_an_archive_that_is_there_needs_no_download(tmp_path, monkeypatch, server):
    (tmp_path / "data").mkdir()
    archive = official_archive(CIFAR10, made_up(10), monkeypatch)
    (tmp_path / "data" / CIFAR10.filename).write_bytes(archive)
    assert load_dataset("cifar10").class_names == TEN and not server.asked


@pytest.mark.parametrize(("name", "source", "classes"), BOTH)
def test_its_home_stands_in_for_a_mirror_that_sends_something_else(
    tmp_path, monkeypatch, server, name, source, classes
):
    arrays = made_up(classes)
    server.body = official_archive(source, arrays, monkeypatch)
    with pytest.warns(UserWarning, match="comes from its home"):
        downloaded = load_dataset(name).fingerprint()
    assert server.asked[0].startswith("/hub") and server.asked[-1] == f"/{source.filename}"
    server.asked.clear()
    assert load_dataset(name).fingerprint() == downloaded and not server.asked
    save(tmp_path, name, arrays)
    assert load_dataset(name).fingerprint() == downloaded


def test_an_error_page_is_not_taken_for_the_data(server):
    server.body = b"<html>Quota exceeded</html>"
    with pytest.raises(InputError, match="download failed.*save it as .*cifar-10-python.tar.gz"):
        load_dataset("cifar10")


def test_no_network(tmp_path, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="cifar10 is not in .*download failed.*FAIRSSL_DATA"):
        load_dataset("cifar10")
    (tmp_path / "data" / CIFAR10.filename).write_bytes(b"half an archive")
    with pytest.raises(InputError, match="tar.gz is cut short or damaged"):
        load_dataset("cifar10")


@pytest.mark.slow
@pytest.mark.parametrize("altered", [False, True])
def test_a_record_says_if_its_copy_is_not_the_book_s(tmp_path, monkeypatch, recwarn, altered):
    save(tmp_path, "cifar10", arrays := made_up(10, side=8))
    monkeypatch.setitem(cifar.FINGERPRINTS, "cifar10", load_dataset("cifar10").fingerprint())
    arrays["x_train"][0, 0, 0, 0] ^= altered  # one bit
    save(tmp_path, "cifar10", arrays)
    brief_compare("cifar10", out="run")
    assert any("differs from the one behind" in str(each.message) for each in recwarn) == altered
    assert set(load_record("run", "provenance")["altered"]) == {altered}
    assert evidence(["run"])[0]["task"].tolist() == ["CIFAR-10" + ", altered copy" * altered]


@pytest.mark.parametrize("name", cifar.FINGERPRINTS)
def test_the_book_s_copy_is_that_of_its_records(name):
    assert read_index(SHIPPED / name)["fingerprint"] == cifar.FINGERPRINTS[name]
