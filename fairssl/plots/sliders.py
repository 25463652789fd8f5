"""A figure with a slider. Every frame is drawn in advance, so it needs no kernel."""

import base64
import html
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from PIL import Image

from fairssl.errors import InputError

MOST_FRAMES = 30  # each adds about 20 kB to the page
DENSITY = 2  # pixels of a picture to one of the page, so that it is sharp on a phone
BUTTON = (
    "height: 32px; padding: 0 0.6em; border: 1px solid #8888; border-radius: 6px; "
    "background: none; color: inherit; font: inherit; font-size: 14px"
)
# An attribute, since notebooks differ in whether and when they run a <script>.
ON_INPUT = """
const slider = this.closest('.fairssl-slider'), frames = [...slider.querySelectorAll('img')];
frames.forEach((frame, at) => { frame.style.display = at == this.value ? 'block' : 'none'; });
slider.querySelector('output').value = this.ariaValueText = frames[this.value].dataset.value;
"""


# A finger that scrolls the page over a slider would move it. The browser cancels such a pointer,
# and the slider then keeps the value that it had.
STEADY = (
    'onpointerdown="this.before = this.value" '
    'onpointercancel="this.held = true; this.value = this.before; '
    "this.dispatchEvent(new Event('input', {bubbles: true}))\" "
    'ontouchend="setTimeout(() => this.held = false)" ontouchcancel="this.held = false"'
)
HOLD = "if (this.held) this.value = this.before;"
RESET = """
const input = this.parentElement.querySelector('input');
input.value = input.defaultValue;
input.dispatchEvent(new Event('input', {bubbles: true}));
"""


@dataclass(frozen=True)
class Frame:
    """One position of a slider: its value as shown, its picture, and its alt text."""

    value: str
    png: bytes
    width: int
    description: str


@dataclass(frozen=True, repr=False)
class Slider:
    """What a notebook displays. Where HTML is not shown, the starting frame stands in."""

    label: str
    frames: list[Frame]
    start: int

    def __repr__(self) -> str:
        return f"<Slider: {self.label}>"

    def _repr_png_(self) -> bytes:
        return self.frames[self.start].png

    def _repr_html_(self) -> str:
        images = "".join(
            f'<img src="data:image/png;base64,{base64.b64encode(frame.png).decode()}" '
            f'alt="{html.escape(frame.description)}" data-value="{html.escape(frame.value)}" '
            f'width="{frame.width}" '
            f'style="max-width: 100%; display: {"block" if at == self.start else "none"}">'
            for at, frame in enumerate(self.frames)
        )
        label, value = html.escape(self.label), html.escape(self.frames[self.start].value)
        return (
            f'<div class="fairssl-slider">{images}'
            '<p style="display: flex; gap: 0.8em; align-items: center; max-width: 40em">'
            f'{label} <input type="range" max="{len(self.frames) - 1}" value="{self.start}" '
            f'aria-label="{label}" aria-valuetext="{value}" autocomplete="off" '
            f'style="flex: 1; min-width: 0; height: 2.5em" {STEADY} oninput="{HOLD}{ON_INPUT}">'
            f'<output style="min-width: 3em">{value}</output>'
            f'<button type="button" style="{BUTTON}" onclick="{RESET}">Reset</button></p></div>'
        )


def slider(
    draw: Callable[[Any, Axes], str],
    values: Sequence[Any],
    label: str,
    *,
    shown_as: str = "{:,}",
    start: int = 0,
    size: tuple[float, float] | None = None,
) -> Slider:
    """Draw one frame for each value.

    Parameters
    ----------
    draw
        Takes a value and the axes, and returns a sentence that says what it drew,
        for readers who cannot see it. It should fix the limits, so that only the data move.
    values, label, shown_as
        The slider's positions, its name, and the format of a value.
    start
        The position that is shown first. -1 is the last.
    size
        The figure's width and height, in inches.
    """
    if not 2 <= len(values) <= MOST_FRAMES:
        raise InputError(f"A slider takes from 2 to {MOST_FRAMES} values, not {len(values)}.")
    frames = []
    for value in values:
        figure, ax = plt.subplots(figsize=size, layout="constrained")
        drawn, smaller = io.BytesIO(), io.BytesIO()
        try:
            description = draw(value, ax)
            figure.savefig(drawn, format="png", dpi=96 * DENSITY)
        finally:
            plt.close(figure)  # or a notebook would show every frame
        # A palette of 256 colours cuts the weight to a third.
        picture = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        picture.save(smaller, "png", optimize=True)
        width = picture.width // DENSITY
        frames.append(Frame(shown_as.format(value), smaller.getvalue(), width, description))
    return Slider(label, frames, range(len(frames))[start])
