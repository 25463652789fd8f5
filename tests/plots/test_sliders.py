"""A figure with a slider. The browser's tests move one."""

import io
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import pytest
from PIL import Image

from fairssl import InputError
from fairssl.plots.sliders import slider


def fill(shade, ax):
    ax.set_facecolor(str(shade))
    return f'A "grey" of <b>{shade}</b>.'


def tags_of(text):
    parser, found = HTMLParser(), []
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(text)
    return found


def test_it_starts_at_the_frame_asked_for_and_leaves_no_figure_open():
    made = slider(fill, [0.0, 0.5, 1.0], "Shade", shown_as="{:.0%}", start=-2)
    tags = tags_of(made._repr_html_())
    shown = [image for tag, image in tags if tag == "img" and "block" in image["style"]]
    assert [image["data-value"] for image in shown] == ["50%"]
    assert dict(tags)["input"].items() >= {"value": "1", "max": "2"}.items()
    picture = Image.open(io.BytesIO(made._repr_png_())).convert("L")
    assert abs(picture.getpixel((picture.width // 2, picture.height // 2)) - 128) < 3
    assert plt.get_fignums() == []


def test_text_stays_text():
    tags = tags_of(slider(fill, [0, 1], '"><i>', shown_as='"><u>{}')._repr_html_())
    assert {tag for tag, _ in tags} == {"div", "img", "p", "input", "output", "button"}
    assert dict(tags)["img"]["alt"] == 'A "grey" of <b>1</b>.'


@pytest.mark.parametrize("count", [0, 1, 31])
def test_too_few_or_too_many_values_are_refused_before_drawing(count):
    with pytest.raises(InputError, match=f"from 2 to 30 values, not {count}"):
        slider(None, range(count), "Step")
