"""The pictures in an audit's report, as SVG."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairssl.plots.learning import accuracy_by_group, intervals_by_group, ratio_against_baseline
from fairssl.plots.style import BLUE, GREY, VERMILION, as_text, height_of_rows, use_style
from fairssl.plots.tradeoffs import frontiers
from fairssl.reports.findings import Fairness, Findings, experiments, worst
from fairssl.reports.page import Brief, Picture
from fairssl.reports.tables import POINTS, number
from fairssl.reports.terms import Terms

MOST_ROWS = 40  # groups in a plot that gives each a row
MOST_PLOTTED = 12  # experiments that get plots


def overview(brief: Brief) -> Picture:
    """Draw the picture on the first screen."""
    return picture(
        partial(few_gains, brief.rows), 0.55 + 0.42 * len(brief.rows), brief.caption, 4.2
    )


def pictures(result: Findings) -> list[list[Picture]]:
    """Draw the pictures of each section: every experiment's groups, and then FACT."""
    groups = [partial(group_pictures, part) for _, part in experiments(result)]
    facts = [partial(frontier_pictures, each, result.terms) for each in result.fairness]
    return [
        draw() if at < MOST_PLOTTED else []
        for own in (groups, facts)
        for at, draw in enumerate(own)
    ]


def ratios(result: Findings, ax: Axes | None) -> Axes:
    """Draw what `BenefitRatio.plot` does."""
    rows = result.by_group.rename(
        index=result.titles, level=-1 if result.by_group.index.nlevels > 1 else None
    )
    if rows["ideal"].isna().all():
        return intervals_by_group(rows, "gain", ax)
    lines = [line_at(part.by_group, part.overall["trend"]) for _, part in experiments(result)]
    return ratio_against_baseline(rows.assign(trend=np.concatenate(lines)), ax)


def line_at(by_group: pd.DataFrame, slope: float) -> np.ndarray:
    """The trend's ratio at each group's baseline. It passes through the groups' weighted mean."""
    rows = by_group.dropna(subset="benefit_ratio")
    if len(rows) <= 2:  # two points always lie on a line
        return np.full(len(by_group), np.nan)
    weights = rows["n"].fillna(1) * (rows["ideal"] - rows["baseline"])
    baseline, ratio = np.average(rows[["baseline", "benefit_ratio"]], axis=0, weights=weights)
    return ratio + slope * (by_group["baseline"].to_numpy() - baseline)


def few_gains(rows: pd.DataFrame, ax: Axes) -> Axes:
    """Draw a few gains for a narrow screen: each name stands above its line, the first on top."""
    for height, (name, row) in enumerate(rows.set_index("words").iterrows()):
        gain, low, high = 100 * row[["gain", "low", "high"]].to_numpy(float)
        colour = VERMILION if row["clear"] else BLUE if low > 0 else GREY
        ax.plot([low, high], [height, height], color=colour, linewidth=2.5)
        ax.plot(gain, height, "o", color=colour)
        above: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "bottom", "size": 11}
        backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
        ax.text(0, height - 0.17, as_text(name, 44), bbox=backing, in_layout=False, **above)
        ax.text(
            1,
            height - 0.17,
            number(gain / 100, POINTS),
            c=colour,
            ha="right",
            weight="bold",
            bbox=backing,
            **above,
        )
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    reach = 1.05 * max(np.abs(ax.get_xlim()))
    ax.set(xlim=(-reach, reach), ylim=(len(rows) - 0.7, -0.75), yticks=[])
    ax.set_xlabel("← worse · percentage points · better →", size=11)
    ax.spines["left"].set_visible(False)
    return ax


def group_pictures(result: Findings) -> list[Picture]:
    """Draw the plots that one experiment's figures allow."""
    rows, terms = result.by_group.dropna(subset="gain").rename(index=result.titles), result.terms
    before = f"{terms.models['baseline']} {terms.metric}"
    which = ""
    if len(rows) > MOST_ROWS:
        which = f" These are the {MOST_ROWS} of {len(rows):,} groups that gained least."
        rows = worst(rows.sort_values("gain"), MOST_ROWS)
    height = height_of_rows(len(rows))

    drawn = [
        picture(
            partial(accuracy_by_group, rows),
            height,
            f"Each arrow runs from a group's {before} to that with {terms.change}.{which}",
        ),
        picture(
            partial(intervals_by_group, rows, "gain"),
            height,
            f"Each group's gain. Where its line crosses zero, the change could be noise.{which}",
        ),
    ]
    if result.by_group["benefit_ratio"].notna().any():
        caption = (
            f"Each group's benefit ratio against its {before}. If all benefited equally, "
            "the points would lie level, but for noise."
        ) + " The ratios rest on an assumed ideal." * terms.assumed
        drawn.append(picture(partial(ratios, result), 4.2, caption))
    return drawn


def frontier_pictures(found: Fairness, terms: Terms) -> list[Picture]:
    """Draw both models' frontiers under each definition."""
    drawn = []
    for name, rows in found.frontiers.groupby("definition", sort=False):
        gaps = found.gaps.loc[name]
        names = {model: terms.models[model] for model in found.errors}
        curves = {f"{names[m]}, post-processed": rows.assign(error=rows[m]) for m in names}
        models = {f"{names[m]}, as it is": (gaps[m], 1 - found.errors[m]) for m in names}
        caption = (
            f"The best accuracy that post-processing can reach at each gap in {gaps['name']} "
            f"({name}), before and after {terms.change}. The points are the two models as "
            "they are. The curves have no intervals, so a small distance between them could "
            "be noise."
        )
        drawn.append(picture(partial(frontiers, curves, models), 3.6, caption))
    return drawn


def picture(draw: Callable, height: float, caption: str, width: float = 6.4) -> Picture:
    """Draw as SVG whose text stays text, so that the browser finds a font for any script."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        use_style()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fairssl"})
        figure, file = Figure(figsize=(width, height)), BytesIO()
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    return {"svg": b64encode(file.getvalue()).decode(), "caption": caption}
