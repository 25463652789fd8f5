"""The report's first screen: its words, and how it looks on a phone and on paper."""

import html
import re

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from benchmarks.decisions import customers
from fairssl import audit, simulate
from tests.helpers import table_with
from tools import browser

HARMED = pd.concat([table_with(rich=(6, 9, 10), poor=(8, 4, 8))] * 30, ignore_index=True)
ACCURACIES = pd.DataFrame({"group": ["a", "b"], "baseline": 0.6, "semi": [0.5, 0.7]})
A4 = round((210 - 2 * 18) / 25.4 * 96)  # pixels between the margins


def first_screen(table, **options):
    page = audit(table, fact=False, **options).to_html()
    top = page[page.index("<h1>") : page.index("<details>")]
    assert top.count("<img") == 1 and "<details open" not in page
    return html.unescape(" ".join(re.sub("<[^>]+>", "", top).split()))


@pytest.mark.parametrize(
    ("table", "options", "phrases"),
    [
        (
            HARMED,
            {},
            [
                "clearly worse off",
                "“poor” lost 40.0 points",
                "120 more wrong answers among the 300 examples",
                "likely to be 34.4 to 45.6",
                "keep the old model",
            ],
        ),
        (HARMED, {"metric": "recall"}, ["60 more misses among the 150 examples that should be"]),
        (HARMED, {"metric": "fpr"}, ["from 20.0% to 60.0%", "60 more false alarms"]),
        (HARMED.assign(w=2), {"weight": "w"}, ["40 more wrong answers for every 100 examples"]),
        (HARMED.assign(who=HARMED.index // 2), {"cluster": "who"}, ["among the 300 examples"]),
        (
            customers(0, 0.2),
            {"find_harmed": True},
            ["The examples whose age is over 67 and region is north"],
        ),
        (simulate([0.7, 0.7], 0, 0.9, 100), {}, ["Too early to tell", "It has 100."]),
        (
            simulate([0.7, 0.7], 1, 0.9, 1000),
            {},
            ["No group is clearly worse", "have the data searched"],
        ),
        (simulate([0.7] * 100, -0.5, 0.9, 10), {}, ["worse on average", "keep the old"]),
        (ACCURACIES, {}, ["Too early", "“a” may have lost 10.0 points", "Unknown"]),
        (
            HARMED.assign(semi=HARMED["label"] * (HARMED["group"] == "rich")),
            {"metric": "precision"},
            ["precision cannot be measured for “poor”"],
        ),
    ],
)
def test_it_says_who_lost_what_how_surely_and_what_to_do(table, options, phrases):
    words = first_screen(table, **options)
    assert [each for each in [*phrases, "How sure?", "What next?"] if each not in words] == []
    assert not re.search(r"\b(nan|inf|SSL|interval|ratio|ideal|[Pp]eople|anybody)\b", words)


def test_an_assumed_ideal_is_not_described_as_a_model():
    page = audit(HARMED.drop(columns="ideal"), proxy=0.95, fact=False).to_html()
    assert ">assumed ideal</th>" in page and "It was not measured" in page
    assert ">ideal<" not in page and "model that had every label" not in page


@pytest.mark.slow
def test_it_fits_a_phone_and_prints_whole():
    table = pd.concat([HARMED, *[table_with(**{"W" * 200: (5, 6, 9)})] * 30])
    cut_off = """() => [...document.querySelectorAll("body *")].filter(each =>
        each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1
        && each.clientWidth).map(each => each.tagName)"""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser.find())
        page = chromium.new_page(viewport={"width": 360, "height": 740})
        page.set_content(audit(table).to_html())
        picture, folded = (
            page.locator("img").first.bounding_box(),
            page.evaluate("document.body.scrollHeight"),
        )
        assert (
            picture["y"] + picture["height"] < 740 and not page.locator("table").first.is_visible()
        )

        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4, "height": 1000})
        assert page.evaluate("document.body.scrollHeight") > 3 * folded
        assert page.evaluate(cut_off) == []

        page.emulate_media(media="screen")
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (320, 810, 1280):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate(cut_off) == []
