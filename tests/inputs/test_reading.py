"""A file as people really save it gives the same result as a clean one."""

import bz2
import csv
import gzip
import lzma
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio, simulate
from fairssl.inputs import columns as limits

CLASSES = ["label", "baseline", "semi", "ideal"]
TABLE = simulate([0.4, 0.5, 0.6, 0.7], 0.5, 0.95, 20, seeds=2).drop(columns="repeat").astype(int)
TABLE["group"] = TABLE["group"].map(dict(enumerate(["NA", "None", "Zoë, Jr.", "south west"])))
TEXT = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
LINES = TEXT.splitlines(keepends=True)


def text_of(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def spelt(zero, one, columns=CLASSES, table=TABLE):
    return table.assign(**{name: table[name].map({0: zero, 1: one}) for name in columns})


def with_cell(column, value, table=TABLE):
    """The table with one cell changed, in what a spreadsheet calls row 5."""
    table = table.astype({column: object})
    table.loc[3, column] = value
    return table


def saved(content, name="table.csv"):
    content = text_of(content) if isinstance(content, pd.DataFrame) else content
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def assert_same(result, table=TABLE):
    expected = benefit_ratio(table)
    pd.testing.assert_frame_equal(result.by_group, expected.by_group)
    assert result.verdict == expected.verdict


WORDS = spelt("cat", "dog")
FORMS = {
    "clean": TEXT,
    "semicolons": text_of(sep=";"),
    "tabs": text_of(sep="\t"),
    "bars": text_of(sep="|"),
    "spaces": text_of(sep=" "),
    "a line that names the separator": "sep=;\n" + text_of(sep=";"),
    "all quoted": text_of(quoting=csv.QUOTE_ALL),
    "spaces before quotes": text_of(sep=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "spaces around quotes": text_of(sep=";", quoting=csv.QUOTE_ALL).replace(";", " ; "),
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "doubled line ends": TEXT.replace("\n", "\r\r\n"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    **{name: ("\ufeff" + TEXT).encode(name) for name in ["utf-8", "utf-16-le", "utf-16-be"]},
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode("utf-16")),
    "xz": lzma.compress(TEXT.encode()),
    "JSON Lines": TABLE.to_json(orient="records", lines=True),
    "JSON records": TABLE.to_json(orient="records", indent=2),
    "JSON by column": TABLE.to_json(),
    "compressed JSON Lines": gzip.compress(TABLE.to_json(orient="records", lines=True).encode()),
    "a title in brackets": "[draft] {1}\n" + TEXT,
    "a header of two lines": TABLE.assign(**{"free\ntext": "x"}),
    "rows that leave out an empty last cell": TEXT.replace("ideal", "ideal,remark"),
    "two stray quotation marks in a TSV file": text_of(TABLE.assign(text="x"), sep="\t")
    .replace("\tx\n", '\t"he began\n', 1)
    .replace("\tx\n", '\ta nail of 5"\n', 1),
    "one in a TSV file": text_of(TABLE.assign(text="x"), sep="\t").replace("\tx\n", '\t"x\n', 1),
    "texts of several lines": TABLE.assign(text="a, b, c, d, e, f, g, h\nand, so, on\n\nagain"),
    "and in a TSV file": text_of(TABLE.assign(text='one\n"two"\tthree'), sep="\t"),
    "accents as separate characters": TEXT.replace("ë", "e\u0308", 7),
    "a title": "Results; by group, December\n\n" + TEXT,
    "a padded title": "Results,,,,,,\n,,,,,,\n" + TEXT,
    "a title with a quotation mark": '"Final" results\n' + text_of(sep=";"),
    "details above": "baseline,logistic regression\nseed,0\n" + TEXT,
    "blank rows": "".join(["\n", *LINES[:9], "\n", "  \n", ",,,,,,\n", *LINES[9:], "\n\n"]),
    "an index": text_of(index=True),
    "an index with a blank row": text_of(index=True) + "160,,,,,,,\n",
    "R's row names": text_of(sep="\t", index=True).removeprefix("\t"),
    "a separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "files joined": "".join([*LINES[:81], "\ufeff", LINES[0].upper(), *LINES[81:]]),
    "a commented header": "# " + TEXT,
    "a Markdown table": text_of(sep="|").replace("\n", "\n" + "|".join(["---"] * 7) + "\n", 1),
    "header in capitals": HEADER.upper().replace(",", " , ") + "\n" + BODY,
    "other columns, reordered": TABLE.assign(text='one,\n"two"', more="x" * 200).iloc[:, ::-1],
    "a long document": with_cell("text", "x" * 200_000, TABLE.assign(text="")),
    "TSV without quoting": text_of(TABLE.assign(text="@x@ y"), sep="\t").replace("@", '"'),
    "stray spaces": TABLE.map(" {}\u00a0".format),
    "a group in other case": with_cell("group", "na"),
    "1.0": TABLE.astype({"semi": float, "seed": float}),
    "an example as 3.0": with_cell("example", "3.0"),
    "decimal commas": text_of(TABLE.astype({"label": float}), sep=";", decimal=","),
    "exponents": text_of(TABLE.astype({"semi": float}), float_format="%.18e"),
    "TRUE and True": spelt("FALSE", "TRUE", ["label"], spelt(False, True, CLASSES[1:])),
    "True and 1": spelt(False, True, ["semi"]),
    "words in any case": WORDS.assign(semi=WORDS["semi"].str.upper()),
    "a class called None": spelt("None", "mild"),
    "a class called NA": spelt("NA", "EU"),
    "classes that are fractions": spelt(0.5, 1.5),
    "long class IDs": spelt(2**60, 2**60 + 1),
    "one method in two spellings": with_cell("method", "UDA ", TABLE.assign(method="uda")),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
@pytest.mark.slow
def test_a_text_file_in_any_form(content):
    assert_same(audit(saved(content)))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["muž", "žena", "dítě", "Řehoř"]),
        ("cp932", ["おとな", "こども", "女性", "男性"]),
        ("mac_roman", ["été", "Größe", "à l’est", "€"]),
        ("utf-16-be", ["a", "b", "c", "d"]),
        ("utf-32", ["a", "b", "c", "ž"]),
    ],
)
def test_an_encoding_is_asked_for_and_never_guessed(encoding, names):
    table = TABLE.replace({"group": dict(zip(TABLE["group"].unique(), names, strict=True))})
    name = saved(text_of(table).encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        audit(name)
    assert_same(audit(name, encoding=encoding), table)


def test_a_byte_order_mark_wins_over_the_encoding():
    assert_same(audit(saved(TEXT.encode("utf-8-sig")), encoding="cp1252"))


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_stata("t", write_index=False),
        lambda table: table.astype({"group": "category"}).to_stata("t", version=118),
        lambda table: table.to_feather("t"),
        lambda table: table.to_csv("t", compression="zip"),
    ],
)
def test_other_formats(save):
    save(TABLE)
    assert_same(audit("t"))


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (["1", "1.0", "10", "2"], [1, 2, 10]),
        (["TRUE", "True", "false", "False"], [False, True]),
        (["3.1", "3.10", "007", "7"], ["007", "3.1", "3.10", "7"]),
        (["0,5", "0.5", "nan", "N/A"], ["0.5", "N/A", "nan"]),
        (["1", "1,000", "null", "#N/A"], ["#N/A", "1", "1,000", "null"]),
    ],
)
def test_which_spellings_are_one_group(written, names):
    table = TABLE.replace({"group": dict(zip(TABLE["group"].unique(), written, strict=True))})
    assert audit(saved(table)).by_group.index.tolist() == names


@pytest.mark.parametrize("pair", [("A", "a"), ("3.1", "3.10")])
def test_two_classes_that_models_tell_apart_are_not_merged(pair):
    name = saved(spelt(*pair))
    with pytest.raises(InputError, match=f"{pair[1]}.* are labels.*--exact"):
        audit(name)
    assert_same(audit(name, exact=True))
    third = pd.concat([spelt(*pair), spelt("z", "z").assign(example=TABLE["example"] + 100)])
    with pytest.raises(InputError, match="--exact"):
        audit(third)


def test_spellings_that_no_model_tells_apart_are_merged_with_a_note():
    result = audit(with_cell("label", WORDS["label"][3].upper(), WORDS))
    assert_same(result)
    assert "'label', spellings" in result.notes[0]
    assert_same(audit(pd.concat([WORDS[:80], spelt("Cat", "Dog")[80:]])))  # two files, joined


def test_columns_are_named_in_any_case_and_an_exact_name_wins():
    table = TABLE.rename(columns={"label": "True Label", "group": "SEX"}).assign(Semi=0)
    assert_same(audit(saved(table), label="true_label", group="Sex"))


@pytest.mark.parametrize(
    "content",
    [
        "group;n;baseline;semi;ideal\na;1.200;0,5;0,6;0,9\nb;300;0,8;0,9;1\n",
        'group,n,baseline,semi,ideal\na,"1,200",50.0%,60.0%,90.0%\nb,300,80.0%,90.0%,100.0%\n',
        "Fig\nGroup\tN\tBaseline\tSemi\tIdeal\na\t1 200\t50\t60\t90\nb\t300.000\t80.0\t90\t100\n",
    ],
)
def test_accuracies_in_any_form(content):
    clean = {"n": [1200, 300], "baseline": [0.5, 0.8], "semi": [0.6, 0.9], "ideal": [0.9, 1]}
    assert_same(audit(saved(content)), pd.DataFrame(clean).assign(group=["a", "b"]))


def test_a_workbook_with_a_title_a_cover_sheet_and_mixed_cell_types():
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["baseline"]}).to_excel(book, sheet_name="Read me")
        table = with_cell("label", "TRUE", spelt(False, True, ["semi"]))
        table.to_excel(book, sheet_name="Results", startrow=3, startcol=2)
        book.sheets["Results"]["A1"] = "December"
        book.sheets["Results"]["Z9"] = "a remark beside the table"
    assert_same(audit("book.xlsx"))


def test_merged_cells_hold_their_value_in_every_row():
    TABLE.set_index(["seed", "group", "example"]).to_excel("book.xlsx")
    assert_same(audit("book.xlsx"))


def test_bins_keep_their_order_and_can_key_a_proxy():
    bins = pd.cut(TABLE["example"], [-1, 5, 18, 100])
    proxy = dict(zip(bins.cat.categories, [0.9, 0.95, 1], strict=True))
    ideal = audit(TABLE.assign(group=bins), proxy=proxy).by_group["ideal"]
    assert list(ideal.items()) == [("(-1, 5]", 0.9), ("(5, 18]", 0.95), ("(18, 100]", 1)]


def test_two_sheets_that_fit_need_a_choice():
    with pd.ExcelWriter("book.xlsx") as book:
        TABLE[:40].to_excel(book, sheet_name="Old")
        TABLE.to_excel(book, sheet_name="New")
    assert_same(audit("book.xlsx", sheet="New"))
    with pytest.raises(InputError, match="'Old' and 'New'.*--sheet"):
        audit("book.xlsx")
    with pytest.raises(InputError, match="Did you mean 'New'"):
        audit("book.xlsx", sheet="news")


def test_a_workbook_s_rows_are_numbered_as_on_screen():
    TABLE.to_excel("book.xlsx", index=False, startrow=2)
    book = openpyxl.load_workbook("book.xlsx")
    book.active["F7"] = None
    book.save("book.xlsx")
    with pytest.raises(InputError, match="'semi' is empty in row 7"):
        audit("book.xlsx")


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.set_index(["seed", "example"]).rename(columns=str.title),
        TABLE.astype({"group": "category", "label": "Int8", "semi": np.float32, "ideal": bool}),
        TABLE.astype({"semi": str}).assign(scores=[[0.1, 0.9]] * len(TABLE)),
        TABLE.assign(group=TABLE["group"].str.encode("utf-8")),
    ],
)
def test_parquet_and_data_frames(table):
    before = table.copy()
    table.to_parquet("table.anything")
    assert_same(audit("table.anything"))
    assert_same(audit(table))
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("batch", [7, 40, 80])
def test_a_file_of_several_batches(monkeypatch, batch):
    monkeypatch.setattr("fairssl.inputs.files.BATCH", batch)
    assert_same(audit(saved(FORMS["one method in two spellings"])))
    with pytest.raises(InputError, match="empty in row 162"):
        audit(saved(TEXT + "0,99,NA,0,0,,0\n"))


AMBIGUOUS = {
    "Unknown column 'semi'. Did you mean 'semi_pred'": TEXT.replace("semi", "semi_pred"),
    "Unknown column 'label'. Did you mean 'Labels'": TEXT.replace("label", "Labels"),
    "Unknown column 'ideal'. Did you mean 'Idael'": TEXT.replace("ideal", "Idael"),
    "Unknown column 'group'. Choose from: a, b": "My results\na;b\n1;2\n",
    "more than one column named 'semi'": TEXT.replace("ideal", "semi"),
    "'semi' is empty in row 5": with_cell("semi", " "),
    "'group' is empty in row 8": "Title\n\n"
    + text_of(with_cell("group", "")).replace("\n", "\n\n", 1),
    "'group' is empty in row 162": TEXT + ",99,,,,,\n",
    "'semi' has 'NA' in row 5, which marks a missing": with_cell("semi", "NA", WORDS),
    "'label' has 'NaN' in row 5, which marks a missing": with_cell("label", "NaN"),
    "'ideal' has '#DIV/0!' in row 5": with_cell("ideal", "#DIV/0!"),
    "'semi' has 0.73 in row 5. Give labels, not probabilities": with_cell("semi", "0,73"),
    "'semi' has '...' in row 2, and shares no value with 'label'": spelt("cat", "dog", ["semi"]),
    "Row 42 has more cells than the header's 7": TEXT.replace('"', ""),
    "Row 162 has a quotation mark": TEXT + '0,99,"a,b,0,0,0,0\n',
    "mixes several values of method": TABLE.assign(Method=TABLE["seed"]),
    "'example' has '0' in row 82, as an earlier row": TABLE.drop(columns="seed"),
    "'run' seems to tell apart runs": TABLE.rename(columns={"seed": "run"}),
    "'group' has '.' in row 5, which marks a missing group": with_cell("group", "."),
    "'group' has '.a' in row 5": with_cell("group", ".a"),
    "'semi' has '.' in row 5, which marks a missing": with_cell("semi", "."),
    "Row 2 has a quotation mark that is not closed": text_of(TABLE.assign(text="x"))
    .replace(",x\n", ',"he began\n', 1)
    .replace(",x\n", ',a nail of 5"\n', 1),
    "The table has no rows": HEADER,
    "The table is empty": "",
    "cannot be read as UTF-8 text": TEXT.encode("utf-16")[:-1],
    "not a readable gzip file": gzip.compress(TEXT.encode())[:-20],
    "not a readable Excel file": b"\xd0\xcf\x11\xe0" + bytes(100),
    "not a readable zip file": b"PK\x03\x04" + bytes(100),
    "not a readable Parquet file": TABLE.to_parquet()[:-20],
    "not a readable JSON file": TABLE.to_json(orient="records", lines=True)[:-20],
    "is a picture": b"\x89PNG\r\n" + np.arange(500).tobytes(),
    "is a pickle file": pickle.dumps(TABLE),
}


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_what_is_ambiguous_is_named(message):
    with pytest.raises(InputError, match=message):
        audit(saved(AMBIGUOUS[message]))


def test_a_zip_archive_must_hold_one_table():
    with zipfile.ZipFile("table.zip", "w") as archive:
        archive.writestr("results/table.csv", TEXT)
        archive.writestr("__MACOSX/results/._table.csv", "")
    assert_same(audit("table.zip"))
    with zipfile.ZipFile("table.zip", "a") as archive:
        archive.writestr("other.csv", TEXT)
    with pytest.raises(InputError, match="holds 2 files"):
        audit("table.zip")


def test_no_damage_to_a_parquet_file_gives_a_traceback():
    whole, refused = TABLE.to_parquet(), 0
    for position in np.random.default_rng(0).integers(len(whole), size=150):
        try:
            audit(saved(whole[:position] + b"\xff" + whole[position + 1 :]), fact=False)
        except InputError:
            refused += 1
    assert refused > 20


def test_too_much_is_refused_before_any_row_is_parsed(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "rows", 50)
    monkeypatch.setattr("fairssl.inputs.tables.choose_columns", None)
    for content in (TEXT, TABLE.to_parquet()):
        with pytest.raises(InputError, match="more than 50 rows"):
            audit(saved(content))
    monkeypatch.setattr("fairssl.inputs.files.LARGEST_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        audit(saved(FORMS["gzip"]))


def test_an_id_column_is_refused_before_the_end_of_the_file():
    rows = "".join(f"{number},1,1,1\n" for number in range(110_000))
    with pytest.raises(InputError, match="more than 10,000 groups.*column of IDs"):
        audit(saved(f"group,label,baseline,semi\n{rows}too,many,cells,in,this,row\n"))
