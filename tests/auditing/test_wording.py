"""What a report names, in which order, and what it must never quote."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from fairssl import audit, benefit_ratio, simulate, trial
from tests.helpers import plotted_texts, release, ruined, table_with

SECRET = "Patient {} has diabetes".format
TABLE = release(600).assign(age=np.arange(600) % 60)


def everything(result):
    page = result.to_html()
    texts = [str(result), result._repr_html_(), result.to_markdown(), result.to_json(), page]
    return " ".join([*texts, *result.notes, *map("".join, plotted_texts(page))])


def with_cells(column, *cells):
    return TABLE.assign(**{column: [*cells, *TABLE[column][len(cells) :]]})


PRIVATE = {
    "a spare column": TABLE.assign(remarks=list(map(SECRET, range(600)))),
    "one that repeats": TABLE.assign(remarks=[SECRET(0), SECRET(0).upper(), "fine"] * 200),
    "among numbers": with_cells("age", SECRET(0)),
    "an answer": with_cells("new", SECRET(0)),
    "an answer in two spellings": with_cells("new", SECRET(0), SECRET(0).upper()),
    "the index": with_cells("new", "unsure").set_axis(list(map(SECRET, range(600)))),
    "lists": with_cells("age", "x", *[[SECRET(0)]] * 599).assign(other=1),
    "the examples' names": with_cells("new", "").assign(example=list(map(SECRET, range(600)))),
}


@pytest.mark.parametrize("table", PRIVATE.values(), ids=PRIVATE)
def test_no_free_text_is_quoted(table):
    result = audit(table, find_harmed=True, fact=False, fail_on_harm=0.02)
    assert "diabetes" not in everything(result).lower()


@pytest.mark.parametrize(
    ("values", "name"),
    [([0, 1], "disabled = 1"), (["no", "yes"], "disabled = yes"), (["N", "Y"], "disabled = Y")],
)
def test_a_coded_group_is_written_beside_its_column_and_keeps_its_key(values, name):
    coded = TABLE.index % 2
    table = ruined(TABLE, coded).assign(disabled=np.array(values)[coded])
    result = audit(table, group="disabled", fail_on_harm=0.02)
    page = result.to_html()
    assert result.by_group.index.tolist() == values and result.lost_more_than(0.02) == values[1:]
    assert f'harmed "{name}"' in result.verdict and f"“{name}” lost" in page
    assert name in str(result.gate) and name in result.to_latex()
    assert all(name in texts for texts in plotted_texts(page)[:3])


def test_only_the_coded_part_of_a_group_gets_its_column():
    table = TABLE.assign(
        sex=TABLE["group"].map({"f": "female", "m": "male"}),
        band=pd.cut(TABLE["age"], [-1, 30, 99]),
    )
    assert "female / band = (30, 99]" in str(audit(table, group=["sex", "band"], fact=False))


def test_a_trial_names_the_column_too():
    X = TABLE[["age", "old"]].assign(disabled=TABLE.index % 2)
    result = trial(X, TABLE["label"].mask(TABLE.index > 99), "disabled", GaussianNB(), seeds=1)
    assert "disabled = 1" in str(result)


def test_the_worst_come_first_the_rest_are_folded_and_the_largest_loss_is_never_left_out():
    group = np.r_[np.arange(60).repeat(40), [60] * 20_000]
    lost = np.r_[np.arange(2400) % 40 < 10 + group[:2400] // 3, np.arange(20_000) < 1000]
    table = release(len(group)).assign(group=[f"g{each}" for each in group])
    result = audit(ruined(table.assign(old=table["label"]), lost), fact=False, fail_on_harm=0.02)
    page = html.unescape(result.to_html())
    top, unfolded = page[: page.index("<details>")], page[: page.index('<details class="more">')]
    rows = re.findall('scope="row">(g\\d+)', unfolded)
    assert rows[:3] == ["g57", "g58", "g59"] and rows[11:] == ["g60"] and "49 more groups" in page
    assert "“g60” lost 5.0 points" in top and '"g60"' in str(result.gate)
    assert all("g60" in texts for texts in plotted_texts(result.to_html()))
    assert '"g60" and 53 more' in result.verdict
    assert "| g60 |" in result.to_markdown().partition("<details>")[0]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (
            pd.concat([table_with(a=(10, 9, 10), **dict.fromkeys("bcdefg", (8, 8, 9)))] * 7),
            "among 7 groups",
        ),
        (table_with(a=(10, 5, 10)), "too few changed answers"),
    ],
)
def test_an_interval_below_zero_that_is_no_clear_loss_is_explained(table, reason):
    result = audit(table, fact=False)
    assert result.by_group["gain_high"]["a"] < 0 and not result.overall["clearly_harmed"]
    page = result.to_html()
    assert reason in result.verdict and reason in page[: page.index("<details>")]


def test_with_by_a_table_has_a_row_for_each_setting():
    table = pd.concat(
        simulate([0.5, 0.6, 0.7], r, 0.9, 800).assign(method=f"r{r}") for r in (-0.5, 0.5)
    )
    result = benefit_ratio(table, by="method")
    head, _, harmful, helpful = re.findall(r"^\|.*", result.to_markdown(), re.MULTILINE)
    assert (
        "| gain |" in head
        and harmful.startswith("| r-0.5 | 1 |")
        and harmful.endswith("| 0; 1; 2 |")
    )
    assert f"| {100 * result.overall['gain']['r0.5']:+.1f} (" in helpful and helpful.endswith(
        "none |"
    )
    latex = result.to_latex()
    assert latex.count("{tabular}") == 2 and latex.count(r" \\") == 3


def test_an_index_of_ids_is_not_quoted_and_a_result_without_room_can_be_drawn():
    result = audit(with_cells("new", "unsure").set_axis(TABLE.index + 90_210_000), proxy=0.5)
    assert "9021" not in " ".join(result.notes) and "row 1 from the top" in result.notes[0]
    assert "no room" in result.plot().get_xlabel()
