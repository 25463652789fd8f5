"""Tables for reading: named columns, percentages, and each interval beside its estimate."""

from collections.abc import Mapping, Sequence
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairssl.errors import InputError, printable, unknown_name
from fairssl.reports.tables import POINTS, number, without_maths
from fairssl.reports.terms import HEADINGS, METHOD_NAMES, Terms, capital

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

# The format of each column that the package's results have.
FORMS = dict.fromkeys(["baseline", "semi", "ideal"], ".1%") | {"gain": POINTS, "trend": ".1f"}
FORMS |= {"n": ",.0f", "n_labeled": ",.0f", "benefit_ratio": ".2f", "logit_ratio": ".2f"}
DASH = "–"
LOOK = [
    {"selector": "caption", "props": "caption-side: top; text-align: left"},
    {"selector": "small", "props": "white-space: nowrap"},
]


def table(
    frame: pd.DataFrame,
    caption: str,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    form: str = ".2f",
    across: str | None = None,
) -> "Styler":
    """Lay a DataFrame out for a notebook's reader.

    The columns of the package's results get their own headings and formats. If ``gain`` has
    ``gain_low`` and ``gain_high`` beside it, and so on, the interval joins it in one cell.
    A missing number is shown as a dash.

    Parameters
    ----------
    frame, caption
        The figures, and a sentence that says what they are. The index names the rows.
    columns
        Which to show, or a dictionary that also gives each a format. By default, all.
    form
        The format of the other numbers, such as ``".1%"``. ``"points"`` writes a
        difference of two shares in percentage points.
    across
        A level of the index to spread over the columns, if just one column is shown.
    """
    ends = {end for name in frame for end in ends_of(frame, name)}
    names = [name for name in frame if name not in ends] if columns is None else list(columns)
    forms = {name: FORMS.get(name, form) for name in names}
    forms |= columns if isinstance(columns, Mapping) else {}
    for name in names:
        if name not in frame:
            raise unknown_name("column", name, map(str, frame))
    cells = pd.DataFrame(
        {name: column_cells(frame, name, forms[name]) for name in names}, frame.index
    )

    if across is None:
        cells.columns = [heading(name, Terms.of(frame)) for name in names]
    elif len(names) == 1 and across in frame.index.names and frame.index.nlevels > 1:
        rows, spread = frame.index.droplevel(across).unique(), frame.index.unique(across)
        cells = cells[names[0]].unstack(across).loc[rows, spread].fillna(DASH)
        cells.columns = [capital(written(name, "g")) for name in spread]
    else:
        raise InputError("`across` needs one column, and must name one of the index's levels.")

    keys = cells.index.to_frame(index=False).map(written, form="g")
    keys.columns = [heading(name or "", Terms()) for name in cells.index.names]
    shown = pd.concat([keys, cells.reset_index(drop=True)], axis=1, ignore_index=True)
    numeric = [is_number(frame[name]) for name in names] * (cells.shape[1] // len(names))
    sides = ["left"] * keys.shape[1] + ["right" if each else "left" for each in numeric]
    alignments: list[Any] = [
        {"selector": f".col{at}", "props": f"text-align: {side}"} for at, side in enumerate(sides)
    ]
    return (
        shown.style.hide()
        .format_index([*keys, *cells].__getitem__, axis=1)  # headings may repeat, so they come last
        .set_caption(text(caption))
        .set_table_styles([*LOOK, *alignments])
        .set_table_attributes('class="fairssl-table tex2jax_ignore mathjax_ignore"')
    )


def is_number(column: pd.Series) -> bool:
    """Whether a column holds numbers, even if pandas keeps them as objects."""
    return all(isinstance(each, Real) and not isinstance(each, bool) for each in column)


def ends_of(frame: pd.DataFrame, name: object) -> list[str]:
    """The two columns of an estimate's interval, if it has one."""
    ends = [f"{name}_low", f"{name}_high"]
    if name in ("benefit_ratio", "change", "gap") and ends[0] not in frame:
        ends = ["low", "high"]
    return ends if set(ends) <= set(frame) else []


def column_cells(frame: pd.DataFrame, name: str, form: str) -> list[str]:
    """One column as HTML."""
    cells = []
    for value, *ends in frame[[name, *ends_of(frame, name)]].astype(object).to_numpy():
        cell = written(value, form)
        if ends and cell != DASH and not pd.isna(ends).any():
            inside = " to ".join(written(end, form) for end in ends)
            cell += f" <small>({inside if np.isfinite(ends).all() else 'undetermined'})</small>"
        cells.append(cell)
    return cells


def written(value: Any, form: str) -> str:
    """One value as HTML."""
    if isinstance(value, list | tuple):
        return text("; ".join(map(str, value))) or "none"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) or value in (np.inf, -np.inf):
        return DASH
    if not isinstance(value, Real):
        return text(METHOD_NAMES.get(value, value))
    return number(value, "," if isinstance(value, Integral) and form == "g" else form).replace(
        "-", "−"
    )


def heading(name: object, terms: Terms) -> str:
    """A column's name, in words."""
    name = terms.models.get(str(name), name)
    words = HEADINGS.get(str(name)) or written(name, "g").replace("_", " ")
    return capital(words) if words[:1].isascii() else words  # δ must not become Δ


def text(words: object) -> str:
    """Keep a user's words from being read as HTML or as mathematics."""
    return without_maths(escape(printable(words)))
