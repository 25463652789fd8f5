"""Figures as text, and tables of such text for a terminal, a notebook, Markdown or LaTeX.

A table here is a DataFrame of strings. Its columns' name heads its index. Every layout keeps a
user's text from being read as anything but text.
"""

import math
import re
from collections.abc import Sequence
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from fairssl.errors import printable

POINTS = "points"  # a format: a difference of two shares, in percentage points
NOTHING = "-"
# What would start formatting, a link, a mention or an emoji.
MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
LATEX = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # The end of the row above would take these two as its own options.
    "[": "{[}",
    "*": "{*}",
}


def number(value: Any, form: str) -> str:
    """Write a figure. One that rounds to zero has no sign, since it may be a tiny loss."""
    if not math.isfinite(value):
        return NOTHING
    text = f"{100 * value:+.1f}" if form == POINTS else format(value, form)
    return text if re.search("[1-9]", text) else text.lstrip("+-")


def span(low: float, high: float, form: str) -> str:
    """Write an interval."""
    if np.isinf(low) or np.isinf(high):
        return "undetermined"
    return NOTHING if np.isnan(low) else f"{number(low, form)} to {number(high, form)}"


def with_span(value: float, low: float, high: float, form: str) -> str:
    """Write a figure, and after it any interval."""
    alone = np.isnan([value, low, high]).any()
    return number(value, form) + f" ({span(low, high, form)})" * (not alone)


def as_text(table: pd.DataFrame) -> str:
    """Lay a table out for a terminal."""
    with pd.option_context("display.unicode.east_asian_width", True):
        lines = table.rename(index=printable).to_string().splitlines()
    return "\n".join(line.rstrip() for line in lines)


def as_html(table: pd.DataFrame) -> str:
    """Lay it out for a notebook. An interval in brackets is set small."""
    cells = table.map(escape).rename(index=lambda name: escape(printable(name)), columns=escape)
    return cells.map(small_interval).to_html(border=0, escape=False)


def small_interval(cell: str) -> str:
    """Set what `with_span` put in brackets small, and on one line."""
    return re.sub(r" (\(.*\))$", r' <small style="white-space: nowrap">\1</small>', cell)


def cells_of(table: pd.DataFrame) -> list[list[str]]:
    """A table as rows of text, with its header first."""
    head = [name.replace("_", " ") for name in [table.columns.name, *table.columns]]
    return [list(map(printable, row)) for row in [head, *table.itertuples()]]


def markdown(words: str) -> str:
    """Keep words from being read as Markdown."""
    return MARKDOWN.sub(r"\\\g<0>", printable(words))


def as_markdown(table: pd.DataFrame) -> str:
    """Lay a table out as GitHub takes it."""
    head, *rows = ([markdown(cell) for cell in row] for row in cells_of(table))
    rule = [":--", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *rows])


def as_latex(table: pd.DataFrame) -> str:
    """Lay it out for the package booktabs."""

    def line(row: list[str]) -> str:
        name, *figures = ("".join(LATEX.get(each, each) for each in cell) for cell in row)
        signed = (re.sub(r"(?<![^ (])-(?=\d)", "$-$", each) for each in figures)
        return " & ".join([name, *signed]) + r" \\"

    head, *rows = cells_of(table)
    start = [
        rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}",
        r"\toprule",
        line(head),
        r"\midrule",
    ]
    return "\n".join([*start, *map(line, rows), r"\bottomrule", r"\end{tabular}"]) + "\n"


def for_notebook(pieces: list[str]) -> str:
    """Join HTML."""
    page = without_maths("".join(pieces))
    return f'<div class="fairssl-result tex2jax_ignore mathjax_ignore">{page}</div>'


def without_maths(page: str) -> str:
    """Notebooks would typeset whatever stands between two dollar signs."""
    return page.replace("$", "<span>$</span>")


def wrapped(sentences: Sequence[str], mark: str) -> str:
    """Write a list as text."""
    lines = (printable(mark + sentence) for sentence in sentences)
    return "\n".join(fill(line, 100, subsequent_indent="  ") for line in lines)


def bullets(sentences: Sequence[str]) -> str:
    """Write a list as HTML."""
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""
