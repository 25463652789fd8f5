"""The decks, opened from a folder with no network."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tools import slides

pytestmark = pytest.mark.slow
FAULTS = Path(__file__).with_name("slide_faults.js").read_text("utf-8")
# In pixels, on a slide that is 720 high.
LIMITS = {"smallestText": 22, "smallestLabel": 16, "smallestInExplorable": 15}
BOXES = "[type=radio], [type=checkbox]"
HERE = "Reveal.getIndices().h"


@pytest.fixture
def present(visit, pack):
    @contextmanager
    def opened(name):
        with visit(f"{name}.html", base=f"{(pack / 'slides').as_uri()}/") as page:
            page.set_viewport_size({"width": 1280, "height": 720})
            page.evaluate("document.fonts.ready.then(() => window.Reveal?.layout())")
            yield page

    return opened


@pytest.mark.parametrize("deck", slides.DECKS, ids=lambda path: path.stem)
def test_each_slide_is_whole_legible_numbered_and_a_page_in_print(present, deck):
    total = len(slides.read_deck(deck))
    with present(deck.stem) as page:
        assert page.evaluate(FAULTS, LIMITS) == []
        assert page.locator(".number").all_text_contents() == [
            f"{number} / {total}" for number in range(1, total + 1)
        ]
        assert not re.findall(r"\$|\{\{|\*\*", " ".join(page.locator(".text").all_inner_texts()))
        printed = page.pdf(prefer_css_page_size=True)
        assert re.findall(rb"/MediaBox \[(.*?)\]", printed) == [b"0 0 960 540"] * total


def test_a_crowded_an_empty_and_a_tiny_slide_would_be_found(present):
    spoil = """() => {
        const [crowded, empty, tiny] = document.querySelectorAll(".words:not(.opening) .text");
        crowded.innerHTML = crowded.innerHTML.repeat(5);
        empty.replaceChildren();
        tiny.style.fontSize = "14px";
    }"""
    with present("class") as page:
        page.evaluate(spoil)
        found = [fault.rpartition('" ')[2] for fault in page.evaluate(FAULTS, LIMITS)]
    assert found == ["overflows", "is empty", "has text of 14 pixels"]


@pytest.mark.parametrize("deck", ["class", "4-trade-offs"])
def test_a_control_works_and_leaves_the_arrow_keys_to_the_slides(present, deck):
    with present(deck) as page:
        sections = page.locator(".slides > section")
        places = [at for at, each in enumerate(sections.all()) if each.locator("input").count()]
        assert len(places) == 2
        for at in places:
            page.evaluate(f"Reveal.slide({at})")
            exhibit = sections.nth(at).locator(".exhibit")
            control, before = exhibit.locator("[type=range]").first, exhibit.inner_text()
            box = control.bounding_box()
            page.mouse.click(box["x"] + box["width"] / 5, box["y"] + box["height"] / 2)
            assert exhibit.inner_text() != before
            page.keyboard.press("Space")  # after the mouse, every key is the deck's
            assert page.evaluate(HERE) == at + 1

            for key, step in [("ArrowRight", 1), ("PageDown", 1), ("ArrowLeft", -1)]:
                page.evaluate(f"Reveal.slide({at})")
                before = control.input_value()
                control.press("ArrowUp")  # someone without a mouse can still move it
                moved = control.input_value()
                page.keyboard.press(key)
                assert page.evaluate(HERE) == at + step and before != moved == control.input_value()
        assert page.evaluate(FAULTS, LIMITS) == []


def test_the_index_leads_to_a_deck_whose_speaker_has_notes_and_times(present):
    with present("index") as page:
        assert page.locator("h2 a").count() == len(slides.DECKS)
        page.locator("h2 a").first.click()
        page.wait_for_function("window.Reveal?.isReady()")
        with page.expect_popup() as speaker:
            page.keyboard.press("s")
        expect(speaker.value.locator(".speaker-controls-notes")).to_contain_text("Minutes 0 to 1")


@pytest.mark.parametrize("deck", ["class", "4-trade-offs"])
def test_the_speaker_s_controls_move_the_audience_s_and_follow_them(present, deck):
    with present(deck) as page:
        places = "Reveal.getSlides().flatMap((each, at) => each.querySelector('input') ? [at] : [])"
        first, second = page.evaluate(places)
        page.evaluate(f"Reveal.slide({first})")
        audience = page.locator("section.present .exhibit")
        audience.get_by_role("slider").first.press("End")  # before the speaker's view is open
        with page.expect_popup() as popup:
            page.evaluate("Reveal.getPlugin('notes').open()")
        speaker = popup.value.frame_locator("#current-slide iframe")
        for at in (first, second):
            page.evaluate(f"Reveal.slide({at})")
            expect(speaker.locator("section.present h2")).to_have_text(
                page.locator("section.present h2").inner_text()
            )
            own = speaker.locator("section.present .exhibit")
            sliders = [each.get_by_role("slider").first for each in (own, audience)]
            expect(sliders[0]).to_have_value(sliders[1].input_value())
            before = audience.inner_text()
            sliders[0].press("Home")
            for box in own.locator(BOXES).all()[:1]:
                box.click()
            expect(audience).not_to_have_text(before, use_inner_text=True)
            for box in audience.locator(BOXES).all()[:1]:
                expect(box).to_be_checked(checked=own.locator(BOXES).first.is_checked())
            expect(sliders[1]).to_have_value(sliders[0].input_value())
