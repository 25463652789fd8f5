"""The loaders of texts, on made-up rows in each source's layout."""

import csv
import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairssl
from fairssl import InputError
from fairssl.datasets import corpora
from fairssl.datasets.downloads import data_folder
from fairssl.experiments.recipes import read_recipe
from tests.helpers import BRIEF

pytestmark = pytest.mark.filterwarnings("ignore:.*and the published file has")


def as_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(rows)
    return buffer.getvalue().encode()


def put(name, content):
    path = data_folder() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def source_of(name):
    return corpora.CORPORA[name].downloads[0]


def group_of(dataset):
    return dict(
        zip(dataset.inputs[:, 0], np.array(dataset.group_names)[dataset.groups], strict=True)
    )


def news(part):
    text = r"{} {}\costs \$5, it #39;s  quot;new quot;"
    return as_csv([1 + row % 4, "A title", text.format(part, row)] for row in range(80))


def questions(part, count):
    return as_csv([1 + row % 10, f"{part} {row}?", "", r"Yes.\nNo."] for row in range(count))


def yahoo_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for part, count in (("train", 1000), ("test", 20)):
            content = questions(part, count)
            member = tarfile.TarInfo(f"yahoo_answers_csv/{part}.csv")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def share_table(*extra):
    names = ["male", "female", "transgender", "asian", "black", "latino", "white"]
    rows = [["", "id", "comment_text", "toxicity", *names]]
    for row in range(280):
        shares = [0.8 * (name == names[row % 7]) for name in names]
        rows.append([row, row, f"comment\n{row}", row % 2, *shares])
    return as_csv([*rows, *([0, 0, *row] for row in extra)])


def post(text, labels, targets):
    raters = [{"label": a, "target": b} for a, b in zip(labels, targets, strict=True)]
    return {"post_tokens": text.split(), "annotators": raters}


def official_posts(*extra):
    kinds = [
        (race, label)
        for race in corpora.HATEXPLAIN_RACES[:4]
        for label in corpora.HATEXPLAIN_LABELS
    ]
    posts = [post(f"post {n}", [b] * 3, [[a]] * 3) for n, (a, b) in enumerate(kinds * 12)]
    return json.dumps(dict(enumerate([*posts, *extra]))).encode()


def test_ag_news():
    for part in ("train", "test"):
        put(f"ag_news/{part}.csv", news(part))
    with pytest.warns(UserWarning, match="has 80 rows, and the published file has"):
        data = fairssl.load_dataset("ag_news")
    assert [len(part) for part in (data.train, data.validation, data.test)] == [72, 8, 80]
    assert group_of(data)['train 1 costs $5, it\'s "new"'] == "Sports"
    assert all(text.startswith("test") for text in data.inputs[data.test, 0])


def test_yahoo_packed_or_unpacked():
    packed = put(source_of("yahoo").name, yahoo_archive())
    data = fairssl.load_dataset("yahoo")
    assert group_of(data)["train 2?  Yes. No."] == "Health"
    packed.write_bytes(packed.read_bytes()[:500])
    with pytest.raises(InputError, match="Cannot read .* Replace the file"):
        fairssl.load_dataset("yahoo")
    put("yahoo/train.csv", questions("train", 1000))
    put("yahoo/test.csv", questions("test", 20))
    assert fairssl.load_dataset("yahoo").fingerprint() == data.fingerprint()


def test_jigsaw_by_the_paper_s_rule():
    comments = [["id", "target", "comment_text"]]
    answers = [["id", "worker", "disability", "gender", "race_or_ethnicity", "religion"]]
    for row in range(160):
        comments.append([row, 0.5 + 0.1 * (row // 4 % 2), f"comment {row}"])
        gender, race = (names[row % 4] for names in corpora.JIGSAW_IDENTITIES.values())
        # The first answer that is exactly an identity wins, even against a majority.
        for cells in [("none", "black white"), (gender, race), *[("male", "asian")] * 3]:
            answers.append([row, 7, "none", *cells, "none"])
    put("jigsaw/train.csv", as_csv([*comments, [999, 1.0, "never rated"]]))
    put("jigsaw/identity_individual_annotations.csv", as_csv(answers))

    gender, race = (fairssl.load_dataset(name) for name in ("jigsaw", "jigsaw-race"))
    assert group_of(gender)["comment 2"] == "male female, not toxic"  # a half is not toxic
    assert group_of(race)["comment 7"] == "white, toxic"
    assert len(gender.inputs) == 160 and gender.class_names == [0, 1]
    assert gender.count_by_group(gender.test).tolist() == [8] * 8
    toxic = [not name.endswith("not toxic") for name in gender.group_names]
    assert (np.array(toxic)[gender.groups] == gender.labels).all()


def test_jigsaw_by_shares():
    both = [[f"both {row}", row % 2, 0.6, 1, 0, 0, 1, 0, 1] for row in range(10)]
    others = [["half", 1, 0.5, *[0] * 6], ["never rated", 1, *[""] * 7]]
    put(source_of("jigsaw").name, share_table(*both, *others))
    gender, race = (group_of(fairssl.load_dataset(name)) for name in ("jigsaw", "jigsaw-race"))
    assert gender["both 1"] == "male female, toxic"
    assert gender["comment\n2"] == "transgender, not toxic"
    assert race["comment\n5"] == "latino, toxic" and "both 1" not in race
    assert not {"half", "never rated"} & {*gender, *race}


def biographies():
    rows = pd.DataFrame({"text": [f"person {row}" for row in range(201)]})
    rows["occupation"] = np.resize(corpora.OCCUPATIONS, len(rows))
    rows["gender"] = np.resize(corpora.GENDERS, len(rows))
    rows.loc[200, "text"] = ""
    return rows


def bios_archive(rows):
    rows = rows.rename(columns={"occupation": "title"}).assign(gender=rows["gender"].str.title())
    parts = {"train": rows[:160], "validation": rows[160:180], "test": rows[180:]}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, part in (parts | {"test_rationales": rows[:5]}).items():
            archive.writestr(f"{name}.jsonl", part.to_json(orient="records", lines=True))
            archive.writestr(f"__MACOSX/._{name}.jsonl", b"\0")
    return buffer.getvalue()


def test_bios_is_the_same_from_a_download_and_from_a_table(server, monkeypatch):
    server.body = bios_archive(biographies())
    checksum = hashlib.sha256(server.body).hexdigest()
    source = replace(source_of("bios"), url=server.address, checksum=checksum)
    monkeypatch.setitem(
        corpora.CORPORA, "bios", replace(corpora.CORPORA["bios"], downloads=[source])
    )
    published = fairssl.load_dataset("bios")
    assert len(published.labels) == 200 and published.class_names == corpora.OCCUPATIONS
    assert group_of(published)["person 2"] == "female, physician"
    assert published.identities == ["female"] * 5 + ["male"] * 5

    (data_folder() / source.name).unlink()
    put("bias_in_bios/medical_bios.csv", biographies().to_csv().encode())
    assert fairssl.load_dataset("bios").fingerprint() == published.fingerprint()


def test_damaged_biographies_are_named_and_not_quoted():
    put("bias_in_bios/bios.zip", bios_archive(biographies())[:-100])
    with pytest.raises(InputError, match="Cannot read .*bios.zip"):
        fairssl.load_dataset("bios")
    put("bias_in_bios/medical_bios.csv", biographies().assign(gender="Ann Lee").to_csv().encode())
    with pytest.raises(InputError, match="no valid gender in row 1") as error:
        fairssl.load_dataset("bios")
    assert "Ann" not in str(error.value)


def test_civilcomments_keeps_the_test_comments_with_one_identity_and_one_label():
    names = corpora.CIVIL_IDENTITIES
    rows = [[f"comment\n{n}", n % 2 / 2, *(np.eye(5)[n % 5] / 2 + 0.1)] for n in range(200)]
    rows += [["two", 0, 1, 1, 0, 0, 0], ["nobody", 0, 0, 0, 0, 0, 0], rows[0]]
    rows += [["disputed", label, 1, 0, 0, 0, 0] for label in (0, 1)]
    table = pd.DataFrame(rows, columns=["comment_text", "toxicity", *names]).assign(split="test")
    unused = table[:1].assign(split="train", comment_text="elsewhere")
    put(source_of("civilcomments").name, pd.concat([table, unused]).to_csv().encode())
    published = fairssl.load_dataset("civilcomments")
    assert len(published.labels) == 200 and published.class_names == [0, 1]
    assert group_of(published)["comment 1"] == "white, toxic"

    marks = (table[["toxicity", *names]] >= 0.5).astype(int).rename(columns={"toxicity": "toxic"})
    copy = marks.assign(text=table["comment_text"].str.replace("\n", " "))[::-1]
    put("civilcomments/identities.csv", copy.to_csv().encode())
    assert fairssl.load_dataset("civilcomments").fingerprint() == published.fingerprint()


def test_hatexplain_from_single_raters():
    extra = [
        post("split", ["normal", "offensive", "hatespeech"], [["Asian"], ["None"], ["Women"]]),
        post("outvoted", ["normal", "normal", "hatespeech"], [["Asian"], *[["African"]] * 2]),
        post("tied", ["normal"] * 3, [["Asian"], ["African"], ["None"]]),
    ]
    put(source_of("hatexplain").name, official_posts(*extra))
    groups = group_of(fairssl.load_dataset("hatexplain"))
    assert (groups["split"], groups["outvoted"]) == ("Asian, toxic", "African, not toxic")
    assert "tied" not in groups


def test_hatexplain_flattened():
    kinds = [
        (a, b) for a in corpora.HATEXPLAIN_LABELS for b in ("Asian", "No_race", "Hispanic")
    ] * 10
    rows = [[f"post {number}", *kind, "None"] for number, kind in enumerate(kinds)]
    put(
        "hatexplain/final_hateXplain.csv", as_csv([["comment", "label", "Race", "Religion"], *rows])
    )
    data = fairssl.load_dataset("hatexplain")
    assert np.bincount(data.groups).tolist() == [10, 20, 10, 20]
    assert data.identities == ["Asian", "Asian", "Hispanic", "Hispanic"]


@pytest.mark.parametrize(
    ("name", "file", "header"),
    [
        ("hatexplain", "hatexplain/final_hateXplain.csv", ["comment", "label", "Race"]),
        ("jigsaw", "jigsaw/train.csv", ["comment_text", "target", "male", "female"]),
    ],
)
def test_the_message_on_a_shifted_row_quotes_no_text(name, file, header):
    put(file, as_csv([header, ["rude words"] * len(header)]))
    with pytest.raises(InputError, match="no valid .* 1. It is cut short or damaged") as error:
        fairssl.load_dataset(name)
    assert "rude" not in str(error.value)


DOWNLOADS = {
    "ag_news": news("train"),
    "yahoo": yahoo_archive(),
    "jigsaw-race": share_table(),
    "hatexplain": official_posts(),
}
PAGE = b"<!DOCTYPE html>\n<html><body>Please sign in</body></html>"


@pytest.mark.parametrize("name", DOWNLOADS)
@pytest.mark.parametrize("fault", ["checksum", "cut", "page"])
def test_a_bad_download_leaves_nothing_and_the_next_works(name, fault, server, monkeypatch):
    content = DOWNLOADS[name]
    kind = "md5" if source_of(name).checksum.startswith("md5:") else "sha256"
    checksum = f"{kind}:{hashlib.new(kind, content).hexdigest()}"
    source = replace(source_of(name), url=f"{server.address}/file", checksum=checksum)
    corpus = corpora.CORPORA[name]
    changed = replace(corpus, downloads=[source, *corpus.downloads[1:]])
    monkeypatch.setitem(corpora.CORPORA, name, changed)
    present = put("ag_news/test.csv", news("test"))

    server.body = {"checksum": content + b" ", "cut": content[:99], "page": PAGE}[fault]
    server.length = len(content if fault == "cut" else server.body)
    with pytest.raises(InputError, match="the download failed.* save it as") as error:
        fairssl.load_dataset(name)
    assert ("checksum is wrong" in str(error.value)) == (fault != "cut")
    assert [path for path in data_folder().rglob("*") if path.is_file()] == [present]

    server.body, server.length = content, len(content)
    assert fairssl.load_dataset(name).is_text


@pytest.mark.parametrize("name", DOWNLOADS)
@pytest.mark.parametrize("content", [PAGE, b""])
def test_a_wrong_file_saved_by_hand_is_named(name, content):
    put("ag_news/test.csv", news("test"))  # so that nothing is left to download
    path = put(source_of(name).name, content)
    with pytest.raises(InputError, match=f"{path.name}.*Replace the file"):
        fairssl.load_dataset(name)


@pytest.mark.filterwarnings("ignore:.*(predicts one class|too small for their share)")
@pytest.mark.parametrize("name", ["yahoo", "jigsaw-race"])
@pytest.mark.slow
def test_the_recipes_without_a_record_run(name):
    content = DOWNLOADS[name]
    put(source_of(name).name, content)
    recipe = read_recipe(name)
    table = fairssl.compare(
        recipe.dataset, recipe.methods, n_labeled=20, seeds=1, settings=BRIEF, progress=False
    )
    assert set(table["method"]) == {"mixtext", "uda"}
    assert table["group"].nunique() == {"yahoo": 10, "jigsaw-race": 8}[name]


def test_no_text_is_on_two_sides():
    spellings = ["text {}", "TEXT  {} ", "ｔext {}"]
    texts = [spelling.format(number) for spelling in spellings for number in range(50)]
    data = fairssl.from_texts(texts, np.arange(150) % 2)
    parts = [set(rows % 50) for rows in (data.train, data.validation, data.test)]
    assert list(map(len, parts)) == [24, 6, 20] and len(set.union(*parts)) == 50

    with pytest.warns(UserWarning, match="20 of the texts repeat a test text"):
        data = fairssl.from_texts(texts, np.arange(150) % 2, test=np.arange(150) < 10)
    assert (np.concatenate([data.train, data.validation]) % 50 >= 10).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"texts": ["a", None] * 20}, "in row 1, which is not a string"),
        ({"texts": "one text"}, "one text for each example"),
        ({"paraphrases": ["a"]}, "paraphrases have shape"),
        ({"groups": [0] * 40, "identities": [0] * 40}, "not both"),
        ({"labels": ["ham", "spam", "", ""] * 10}, "marks an example with no label"),
        ({"labels": pd.Series([0, 1] * 20), "groups": pd.Series([0] * 40)[::-1]}, "same index"),
    ],
)
def test_bad_texts(changes, message):
    arguments = {"texts": [f"text {row}" for row in range(40)], "labels": [0, 1] * 20}
    with pytest.raises(InputError, match=message):
        fairssl.from_texts(**arguments | changes)


WORDINGS = ["NA", "007", 'Zoë said "yes; no", twice', "=1+1", ""]
OWN = pd.DataFrame(
    {
        "text": [*WORDINGS, *(f"remark {row}, in full" for row in range(55))],
        "label": ["fine", "rude"] * 30,
        "group": ["None", "women", "men"] * 20,
    }
)
SAVED = {
    "plain.csv": lambda path: OWN.to_csv(path, index=False),
    "indexed.tsv": lambda path: OWN.to_csv(path, sep="\t"),
    "windows.csv": lambda path: OWN.to_csv(path, sep=";", encoding="utf-8-sig"),
    "wide.txt": lambda path: OWN.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "titled.csv": lambda path: path.write_text(
        "My export\n\n" + OWN.rename(columns=str.title).to_csv(index=False) + ",,\n", "utf-8"
    ),
    "decomposed.csv": lambda path: OWN.replace("ë", "e\u0308", regex=True).to_csv(path),
    "table.parquet": OWN.to_parquet,
    "table.csv.gz": OWN.to_csv,
    "table.jsonl": lambda path: OWN.to_json(path, orient="records", lines=True),
    "table.dta": lambda path: OWN.to_stata(path, version=118),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_data_however_it_was_saved(name, tmp_path):
    SAVED[name](tmp_path / name)
    expected = fairssl.from_texts(OWN["text"], OWN["label"], OWN["group"])
    assert fairssl.load_dataset(name).fingerprint() == expected.fingerprint()


def test_a_sheet_with_every_optional_column():
    table = OWN[5:].rename(columns={"group": "identity"})
    table.assign(test=table.index < 17, Paraphrase=["put so", *[None] * 54]).to_excel("own.xlsx")
    data = fairssl.load_dataset("own.xlsx")
    assert data.test.tolist() == list(range(12))
    assert data.inputs[:2, 1].tolist() == ["put so", "remark 1, in full"]
    assert data.group_names[:2] == ["None, fine", "None, rude"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (OWN.rename(columns={"text": "comment"}), "needs a column 'text'. This one has: comment"),
        (OWN.assign(label=["", *OWN["label"][1:]]), "Row 2 has .* as its label"),
        (OWN.assign(test="maybe"), "Row 2 has 'maybe' in the column 'test'"),
        (OWN.assign(Text="again"), "two columns named 'text'"),
        (OWN[:0], "no rows"),
        (OWN.rename(columns={"group": "Groups"}), "'groups' would be ignored"),
        (OWN.assign(label=["a", "A", "b"] * 20), "'a' and 'A' are both common"),
        (OWN.assign(label=["1.1", "1.10", "2"] * 20), "'1.1' and '1.10' are both common"),
        (OWN.assign(label=[0, 1, -1] * 20), "label -1, which 20 examples have"),
        (OWN.assign(group=["1", "2", "."] * 20), "Row 4 has '.' as its group"),
        (OWN.assign(text=""), "column 'text' of own.csv is empty"),
    ],
)
def test_bad_tables(table, message):
    table.to_csv("own.csv", index=False)
    with pytest.raises(InputError, match=message):
        fairssl.load_dataset("own.csv")


def test_a_lone_label_is_refused_only_if_it_seems_a_slip():
    OWN.assign(label=["fine.", *OWN["label"][1:]]).to_csv("own.csv")
    assert len(fairssl.load_dataset("own.csv").class_names) == 2
    OWN.assign(label=["finne", *OWN["label"][1:]]).to_csv("own.csv")
    with pytest.raises(InputError, match="'finne', which is nearly 'fine'"):
        fairssl.load_dataset("own.csv")
    OWN.assign(label=["spam", *OWN["label"][1:].str.title()[:30], *OWN["label"][31:]]).to_csv(
        "own.csv"
    )
    assert len(fairssl.load_dataset("own.csv").class_names) == 3


def test_a_table_s_code_page_is_asked_for_at_every_way_in():
    table = OWN.replace({"women": "ženy", "men": "muži"})
    table.to_csv("own.csv", encoding="cp1250")
    with pytest.raises(InputError, match="--encoding"):
        fairssl.load_dataset("own.csv")
    assert "ženy" in fairssl.load_dataset("own.csv", encoding="cp1250").group_names
    recipe = "dataset = 'own.csv'\nmethods = 'uda'\nn_labeled = {'ženy' = 99}\n"
    Path("key.toml").write_text(f"{recipe}encoding = 'cp1250'", encoding="utf-8")
    Path("flag.toml").write_text(recipe, encoding="cp1250")
    for name, encoding in [("key.toml", None), ("flag.toml", "cp1250")]:
        with pytest.raises(InputError, match="must name every group"):  # so both were read
            fairssl.run(name, encoding=encoding)


def test_stray_quotation_marks_change_no_text():
    texts = ['"he began', '"Yes" she said', 'a nail of 5"', *OWN["text"][8:]]
    rows = [f"{text}\t{row % 2}" for row, text in enumerate(texts)]
    Path("own.tsv").write_text("\n".join(["text\tlabel", *rows]))
    assert fairssl.load_dataset("own.tsv").inputs[:, 0].tolist() == texts


@pytest.mark.parametrize("test", [0.4, np.arange(120) < 30], ids=["drawn", "given"])
@pytest.mark.filterwarnings("ignore:.*repeat a test text")
def test_a_paraphrase_stays_with_its_text(test):
    texts = [f"{kind} {number}" for kind in ("said", "put so", "other") for number in range(40)]
    paraphrases = [*(f"PUT so {n}" for n in range(40)), *["N/A"] * 40, *texts[:40]]
    data = fairssl.from_texts(texts, np.arange(120) % 2, paraphrases=paraphrases, test=test)
    parts = [set(rows % 40) for rows in (data.train, data.validation, data.test)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 40
