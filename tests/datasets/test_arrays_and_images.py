"""Embedded data, and users' own arrays and image folders."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairssl import InputError, from_arrays, load_dataset
from fairssl.datasets.images import read_image, shared_windows
from tests.helpers import brief_compare, photos

VECTORS = np.random.default_rng(0).normal(5, 3, (100, 4))
LABELS = np.arange(100) % 2


def test_the_three_parts_cover_the_data_once(digits, synthetic):
    for dataset, size in [(digits, 1797), (synthetic, 6000)]:
        assert sorted([*dataset.train, *dataset.validation, *dataset.test]) == list(range(size))


def test_vectors_are_standardised_on_the_training_part_alone():
    dataset = from_arrays(np.column_stack([VECTORS, np.ones(100)]), LABELS)
    assert dataset.inputs[dataset.train].mean(axis=0) == pytest.approx([0] * 5, abs=1e-6)
    assert dataset.inputs[dataset.train].std(axis=0) == pytest.approx([1, 1, 1, 1, 0])


@pytest.mark.parametrize(
    "labels",
    [
        list(LABELS),
        LABELS.astype(float),
        LABELS[:, None],
        pd.Series(LABELS, index=range(100, 0, -1)),
        pd.Categorical(LABELS),
    ],
)
def test_containers_and_number_types_do_not_matter(labels):
    expected = from_arrays(VECTORS, LABELS).fingerprint()
    assert from_arrays(pd.DataFrame(VECTORS), labels).fingerprint() == expected


def test_pixels_may_be_bytes_integers_or_fractions():
    pixels, labels = photos()
    forms = [pixels, pixels.astype(int), pixels.astype(float), pixels / 255]
    assert len({from_arrays(form, labels).fingerprint() for form in forms}) == 1


def test_a_table_keeps_the_user_s_names_and_row_numbers():
    labels = np.where(LABELS, "yes", "no")
    groups = np.array(["NA", "None", "007", "Zoë"])[np.arange(100) // 25]
    table = brief_compare(from_arrays(VECTORS, labels, groups), n_labeled=16)
    assert table["label"].tolist() == labels[table["example"]].tolist()
    assert table["group"].tolist() == groups[table["example"]].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": LABELS[:99]}, "100 inputs, but the labels have shape"),
        ({"labels": [None, *LABELS[1:]]}, "labels have no value in row 0"),
        ({"labels": np.zeros(100)}, "needs two classes"),
        ({"groups": ["a"] * 99 + [np.nan]}, "groups have no value in row 99"),
        ({"groups": np.arange(100)}, "IDs"),
        ({"groups": ["a"] * 99 + ["rare"]}, "'rare' has no test example"),
        ({"inputs": np.where(VECTORS > 12, np.nan, VECTORS)}, "missing or infinite value in row"),
        ({"inputs": [["a"]] * 100}, "must be numbers"),
        ({"inputs": np.zeros((100, 3, 8, 8))}, "channels last"),
        ({"inputs": np.full((100, 8, 8), -0.5)}, "Pixels run from -0.5"),
        ({"test": 20}, "fraction"),
        ({"test": [0, 1]}, "True or False"),
        (
            {"labels": [0, 1, -1, -1] * 25},
            "label -1, which 50 examples have, marks an example with no",
        ),
        ({"labels": [0, 1, 2, -100] * 25}, "no label"),
        ({"labels": ["ham", "spam", "Unlabelled", "ham"] * 25}, "no label"),
        ({"labels": ["ham", "spam", "?", " "] * 25}, "no label"),
        ({"labels": ["spam", "unlabeled"] * 50}, "no label"),
        ({"groups": ["1", "2", ".", "1"] * 25}, "marks a missing group"),
        ({"groups": np.arange(100) % 30 / 7}, "a measurement"),
        ({"inputs": pd.DataFrame(VECTORS), "labels": pd.Series(LABELS)[::-1]}, "same index"),
        (
            {"labels": [2] * 9 + [*LABELS[9:]], "groups": [0] * 100, "test": np.arange(100) < 30},
            "Class 2 has no training example",
        ),
    ],
)
def test_bad_arrays(changes, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**{"inputs": VECTORS, "labels": LABELS} | changes)


@pytest.mark.parametrize(
    "classes",
    [[-1, 1], [-2, -1, 0, 1], ["+", "-", "0"], ["known", "unknown"], ["None", "NA", "EU"]],
)
def test_honest_classes_that_resemble_a_mark(classes):
    assert set(from_arrays(VECTORS, (classes * 50)[:100]).class_names) == set(classes)


RANDOM = np.random.default_rng(1)
ORIGINALS = {
    "vectors": RANDOM.normal(size=(200, 4)),
    "one fine feature": np.c_[RANDOM.normal(size=200), RANDOM.integers(2, size=(200, 3))],
    "many coarse features": RANDOM.integers(2, size=(200, 40)),
    "images": photos(200)[0],
}


@pytest.mark.parametrize("inputs", ORIGINALS.values(), ids=ORIGINALS)
def test_copies_stay_in_one_part(inputs):
    source = np.r_[np.arange(200), np.arange(100), np.arange(50)]
    data = from_arrays(inputs[source], source % 2)
    parts = [set(source[rows]) for rows in (data.train, data.validation, data.test)]
    assert sum(map(len, parts)) == 200 and len(parts[2]) == 40
    with pytest.warns(UserWarning, match="40 of the examples repeat a test example"):
        data = from_arrays(inputs[source], source % 2, test=np.arange(350) < 20)
    assert source[data.train].min() >= 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("levels", [(2, 2), (5, 5, 4), (60, 16, 2, 2), (90,)])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_rows_of_a_few_coarse_features_are_not_copies(levels, noise):
    random = np.random.default_rng(0)
    inputs = random.integers(levels, size=(1500, len(levels)))
    labels = (inputs[:, 0] % 2) ^ (random.random(1500) < noise)
    assert len(from_arrays(inputs, labels, test=np.arange(1500) < 500).train) == 900


def test_pixels_of_few_bits_are_not_black():
    pixels, labels = photos()
    for dim in (pixels // 16, (pixels > 100).astype(np.uint8), pixels / 1e5):
        assert from_arrays(dim, labels).inputs.max() == 255


def test_an_archive_gives_what_its_arrays_give(tmp_path):
    np.savez("mine.npz", inputs=VECTORS, labels=LABELS)
    assert load_dataset("mine.npz").fingerprint() == from_arrays(VECTORS, LABELS).fingerprint()
    np.savez("unnamed.npz", VECTORS, LABELS)
    with pytest.raises(InputError, match="no array named 'inputs'; it has arr_0, arr_1"):
        load_dataset("unnamed.npz")
    np.savez("slip.npz", inputs=VECTORS, labels=LABELS, group=LABELS)
    with pytest.raises(InputError, match="Did you mean 'groups'"):
        load_dataset("slip.npz")
    np.savez("objects.npz", inputs=VECTORS, labels=LABELS.astype(object))
    with pytest.raises(InputError, match="holds Python objects"):
        load_dataset("objects.npz")


def save_images(root, place):
    for number, (pixels, label) in enumerate(zip(*photos(side=32), strict=True)):
        path = root / place(number, ["red", "green", "blue"][label]) / f"{number:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return root


def test_an_image_folder_trains_and_ignores_what_systems_leave_in_it(tmp_path):
    root = save_images(tmp_path / "clean", lambda _, label: label)
    messy = shutil.copytree(root, tmp_path / "messy")
    for name in [
        ".DS_Store",
        "red/Thumbs.db",
        "red/._000.png",
        "__MACOSX/red/000.png",
        "notes.txt",
    ]:
        (messy / name).parent.mkdir(parents=True, exist_ok=True)
        (messy / name).write_bytes(b"not an image")
    (messy / "red/003.png").rename(messy / "red/003.PNG")
    assert load_dataset(messy).fingerprint() == load_dataset(root).fingerprint()
    table = brief_compare(messy)
    assert set(table["group"]) == {"red", "green", "blue"}
    assert (table["ideal"] == table["label"]).mean() > 0.9


def test_an_image_folder_with_groups_and_its_own_test_part(tmp_path):
    def place(number, label):
        return f"{'Test' if number < 30 else 'train'}/{label}/{'day' if number % 2 else 'night'}"

    dataset = load_dataset(save_images(tmp_path / "photos", place))
    assert (dataset.class_names, dataset.group_names) == (
        ["blue", "green", "red"],
        ["day", "night"],
    )
    assert len(dataset.test) == 30


def test_a_broken_or_stray_image_is_named(tmp_path):
    root = save_images(tmp_path / "photos", lambda _, label: label)
    (root / "red/000.png").write_bytes((root / "red/000.png").read_bytes()[:200])
    with pytest.raises(InputError, match="000.png cannot be read"):
        load_dataset(root)
    (root / "red/000.png").rename(root / "stray.png")
    with pytest.raises(InputError, match="stray.png is out of place"):
        load_dataset(root)


def test_images_as_cameras_and_editors_save_them(tmp_path):
    grey = np.tile(np.arange(0, 256, 8, dtype=np.uint8), (32, 1))
    image, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6  # "rotate clockwise to view"
    image.save("grey.png")
    image.convert("RGBA").save("alpha.png")
    image.convert("P").save("palette.gif")
    image.convert("CMYK").save("print.tiff")
    image.rotate(90).save("phone.png", exif=turned)
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(
            read_image(path, shared_windows([path])), np.dstack([grey] * 3), err_msg=path.name
        )


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["Training", "Training", "Testing"], (72, 9, 39)),
        (["seg_train", "seg_train", "TestSet"], (72, 9, 39)),
        (["train", "train", "val"], (72, 9, 39)),
        (["train", "valid", "test"], (42, 39, 39)),
    ],
)
def test_folders_for_training_and_testing_are_not_classes(tmp_path, names, sizes):
    data = load_dataset(save_images(tmp_path, lambda n, label: f"{names[n // 3 % 3]}/{label}"))
    assert data.class_names == ["blue", "green", "red"]
    assert (len(data.train), len(data.validation), len(data.test)) == sizes


def test_a_train_can_be_a_class(tmp_path):
    data = load_dataset(save_images(tmp_path, lambda _, label: label.replace("red", "train")))
    assert data.class_names == ["blue", "green", "train"]


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (lambda n, label: f"{['train', 'new'][n % 2]}/{label}", "seems to be divided"),
        (lambda n, label: f"{label}/{['train', 'test'][n % 2]}", "lie inside the classes"),
        (lambda n, label: label.replace("red", "unlabeled"), "no label"),
        (
            lambda n, label: f"{'test' if n % 2 or label == 'red' else 'train'}/{label}",
            "Class 'red'",
        ),
    ],
)
def test_a_doubtful_layout_is_named(tmp_path, place, message):
    with pytest.raises(InputError, match=message):
        load_dataset(save_images(tmp_path, place))


@pytest.mark.parametrize("files", [[], ["1.dcm"], ["1.xyz"]])
def test_a_class_with_no_readable_image_does_not_vanish(tmp_path, files):
    (save_images(tmp_path, lambda _, label: label) / "scans").mkdir()
    for name in files:
        (tmp_path / "scans" / name).write_bytes(bytes(200))
    with pytest.raises(InputError, match="scans"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (np.float32, 0, 1),
        (np.float32, -3, 3),
        (np.float32, 0, 4000),
        (np.uint16, 0, 255),
        (np.uint16, 0, 4095),
        (np.uint16, 30_000, 31_000),
        (np.int32, -1000, 3000),
    ],
)
def test_deep_images_keep_their_contrast_and_their_brightness(tmp_path, kind, low, high):
    shares = np.random.default_rng(0).random((2, 15, 32, 32)) * [[[[0.5]]], [[[1.0]]]]
    for name, images in zip(("dark", "light"), shares, strict=True):
        (tmp_path / name).mkdir()
        for number, image in enumerate(images):
            pixels = (low + (high - low) * image).astype(kind)
            Image.fromarray(pixels).save(tmp_path / name / f"{number:02}.tif")
    found = load_dataset(tmp_path).inputs[..., 0]
    np.testing.assert_allclose(found, 255 * shares.reshape(found.shape), atol=8)
