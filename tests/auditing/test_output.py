"""The audit's command, its JSON and its report."""

import errno
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio, simulate
from fairssl.cli import main
from tests.helpers import plotted_texts, table_with

TABLE = pd.concat(
    [table_with(rich=(6, 9, 10), poor=(4, 2, 8))] * 30
    + [table_with(few=(5, 9, 6), level=(7, 7, 7))]
)


@pytest.fixture(autouse=True)
def file(isolated):
    TABLE.to_csv("table.csv")


def printed_json(capsys, *arguments):
    assert main(["audit", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def test_the_command_prints_a_table_and_a_verdict(capsys):
    assert main(["audit", "table.csv"]) == 0
    words = " ".join(capsys.readouterr().out.split())
    assert "poor 300 40.0% 20.0% 80.0% -20.0 -24.6 to -15.4 -0.50" in words
    for phrase in [
        'SSL harmed "poor" by more than noise.',
        "did not benefit equally",
        "include undetermined ratios",
        'undetermined for "few": the room to improve could be zero',
        'undetermined for "level": the ideal accuracy is no better',
        "these fixed models, not the method",
    ]:
        assert phrase in words


@pytest.mark.parametrize(
    ("ratios", "phrase"),
    [
        ([0.1, 0.5, 0.9], "the richer got the larger share"),
        ([0.9, 0.5, 0.1], "the poorer got the larger share"),
        ([0.5, 0.5, 0.5], "no clear trend"),
        ([0.5, 0.5, 0.5], "does not show that they are equal"),
    ],
)
def test_the_verdict_follows_the_data(ratios, phrase):
    assert phrase in benefit_ratio(simulate([0.3, 0.5, 0.7], ratios, 0.95, 1000)).verdict


def test_json_has_the_figures_of_by_group_and_null_for_the_rest(capsys):
    found, expected = printed_json(capsys, "table.csv"), benefit_ratio(TABLE)
    groups = pd.DataFrame(found["groups"]).set_index("group")
    assert groups.pop("undetermined").dropna().to_dict() == expected.undetermined.to_dict()
    pd.testing.assert_frame_equal(groups, expected.by_group.replace([np.inf, -np.inf], np.nan))
    assert found["equal_p_value"] == expected.equal_p_value
    assert (found["format"], found["worst_group"], found["harmed"]) == (1, "poor", ["poor"])


def test_flags_name_columns_intersections_and_experiments(capsys):
    names = {"label": "y", "baseline": "old", "semi": "new", "ideal": "best"}
    pd.concat([TABLE.assign(seeds=1), TABLE.assign(seeds=2)]).rename(columns=names).to_csv(
        "two.csv"
    )
    flags = [word for role, name in names.items() for word in (f"--{role}", name)]
    flags += ["--group", "group", "--group", "y", "--by", "seeds"]
    found = printed_json(capsys, "two.csv", *flags)
    assert [each["by_seeds"] for each in found["experiments"]] == [1, 2]
    assert [each["group"] for each in found["groups"]][:3] == ["few / 0", "few / 1", "level / 0"]
    assert [each["seeds"] for each in found["groups"]] == [1] * 8 + [2] * 8


@pytest.mark.parametrize(
    "proxies", [["0.9"], ["90%"], ["few=1", "level=1", "poor = 0,9", "rich=90%"], ["best"]]
)
def test_a_proxy_on_the_command_line(capsys, proxies):
    TABLE.drop(columns="ideal").assign(best=0.9).to_csv("table.csv")
    flags = [word for proxy in proxies for word in ("--proxy", proxy)]
    ratios = [each["benefit_ratio"] for each in printed_json(capsys, "table.csv", *flags)["groups"]]
    assert ratios[2:] == pytest.approx([-0.4, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "does not exist"),
        (["."], "is not a file"),
        (["table.csv", "--group", "grup"], "Did you mean 'group'"),
        (["table.csv", "--ideal", "best"], "Unknown column 'best'"),
        (["table.csv", "--proxy", "0.9", "--proxy", "0.8"], "once for each group"),
        (["table.csv", "--encoding", "klingon"], "Unknown encoding"),
        (["table.csv", "--sheet", "first"], "has no sheets"),
        (["table.csv", "--html", "./table.csv"], "is the file being audited"),
        (["table.csv", "--html", "other.xlsx"], "ends in .html"),
        (["table.csv", "--html", "table.csv/report.html"], "Cannot write"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(capsys, arguments, message):
    before = Path("table.csv").read_bytes()
    assert main(["audit", *arguments]) == 2
    output = capsys.readouterr()
    (line,) = output.err.splitlines()
    assert message in line and not output.out
    assert Path("table.csv").read_bytes() == before and os.listdir() == ["table.csv"]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_how_a_file_was_saved_shows_only_on_standard_error(capsys, flags):
    text = TABLE.replace({"group": {"poor": "Zoë"}}).to_csv()
    outputs = []
    for content in (text.encode(), text.replace("rich", "RICH", 3).encode("utf-16")):
        Path("table.csv").write_bytes(content)
        assert main(["audit", "table.csv", *flags]) == 0
        outputs.append(capsys.readouterr())
    clean, saved = outputs
    assert saved.out == clean.out and not clean.err
    assert "'rich' and 'RICH'" in saved.err


@pytest.mark.parametrize("name", ["model.pt", "index.html", "notes"])
def test_a_report_replaces_only_a_report(name):
    Path(name).write_text("<!DOCTYPE html><title>Mine</title>")
    assert main(["audit", "table.csv", "--html", name]) == 2
    assert Path(name).read_text().endswith("Mine</title>")
    result = audit(TABLE[:20].drop(columns="ideal"), fact=False)
    Path(name).write_text(result.to_html().replace("statistics", "Old"), encoding="utf-8")
    assert result.to_html(name) == Path(name).read_text(encoding="utf-8")


@pytest.mark.parametrize("mark", "\u202e\u202b\u2067\u200f\u2028")
def test_a_name_cannot_reverse_the_figures_beside_it(capsys, mark):
    table = TABLE.replace({"group": {"poor": f"poor{mark}"}})
    table.to_csv(f"{mark}.csv")
    assert main(["audit", f"{mark}.csv", "--exact"]) == 0 and main(["audit", f"{mark}.tsv"]) == 2
    result = benefit_ratio(table)
    assert mark not in "".join([*capsys.readouterr(), str(result), result.verdict])
    assert mark not in result._repr_html_()


def test_bad_arguments_from_python():
    with pytest.raises(InputError, match="Did you mean 'group'"):
        audit("table.csv", groups="sex")
    with pytest.raises(InputError, match="path or a DataFrame"):
        audit([1, 2])


@pytest.mark.filterwarnings("error")
def test_the_report_stands_alone_and_names_stay_text(capsys):
    names = {
        "rich": "<b>$5_{ to $9</b>",
        "poor": "{{ 7 * 7 }} & 女性",
        "few": "_x",
        "level": "y" * 500,
    }
    TABLE.replace({"group": names}).to_csv("<i>.csv")
    style = dict(matplotlib.rcParams)
    assert printed_json(capsys, "<i>.csv", "--html", "new/report.html")["groups"]
    assert dict(matplotlib.rcParams) == style

    page = Path("new/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$5_{ to $9&lt;/b&gt;" in page and "{{ 7 * 7 }} &amp; 女性" in page
    assert not re.search('<b>|<i>|<script|<link|href=|src="(?!data:)', page)
    assert os.getcwd() not in page
    texts = plotted_texts(page)
    assert len(texts) == 1 + 3 + 3  # the overview, the groups, and then FACT's frontiers
    assert all(names["rich"] in each and names["poor"] in each for each in texts[:4])


def test_a_report_of_many_groups_lists_them_all():
    table = simulate(np.linspace(0.4, 0.7, 300), 0.5, 0.9, 20).drop(columns="ideal")
    page = audit(table, fact=False).to_html()
    assert page.count('scope="row"') == 300
    assert len(plotted_texts(page)) == 3 and "40 of 300 groups" in page


@pytest.mark.slow
def test_the_command_needs_neither_torch_nor_a_unicode_terminal():
    TABLE.replace({"group": {"poor": "Zoë"}}).to_csv("table.csv")
    code = "import sys; from fairssl.cli import main; "
    code += "main(['audit', 'table.csv', '--html', 'report.html']); print('torch' in sys.modules)"
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert rb"Zo\xeb" in output and output.split()[-1] == b"False"


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_report_that_cannot_be_written_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        audit(TABLE, fact=False).to_html("report.html")
    assert os.listdir() == ["table.csv"]


def test_output_to_a_full_disk_ends_in_a_message(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", type("Full", (io.StringIO,), {"write": full})())
        status = main(["audit", "table.csv", "--json", "--fail-on-harm", "2"])
    assert status == 1 and "No space" in capsys.readouterr().err


@pytest.mark.slow
def test_an_import_loads_only_what_is_used():
    code, slow = "import sys, fairssl\n", {"pandas", "pydantic", "sklearn", "matplotlib", "torch"}
    for used in ("", "fairssl.audit", "fairssl.plots.table, fairssl.fact.solve"):
        code += f"{used}\nprint(*sorted({slow} & set(sys.modules)))\n"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.splitlines() == ["", "pandas", "matplotlib pandas"]
