"""One web page, with its plots inside it, that reports an audit."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from fairssl import plots
from fairssl.auditing.fairness import (
    COMPARED,
    Fairness,
    accuracy_table,
    gap_table,
    heading_of,
    remarks,
)
from fairssl.benefit.result import BenefitRatio, experiments, readable, verdict
from fairssl.errors import printable
from fairssl.plots.style import height_of_rows
from fairssl.reporting import title

MOST_ROWS = 40  # groups in a plot that gives each a row
MOST_PLOTTED = 12  # experiments that get plots


def render(result: BenefitRatio, source: Path | None, fairness: Sequence[Fairness]) -> str:
    """Write the page. Jinja escapes every name that comes from the user."""
    sections = [
        {
            "title": title(setting),
            "verdict": verdict(part),
            "tables": [readable(part)],
            "figures": figures(part) if position < MOST_PLOTTED else [],
        }
        for position, (setting, part) in enumerate(experiments(result))
    ]
    sections += [
        {
            "title": heading_of(found),
            "verdict": remarks(found),
            "tables": [gap_table(found), accuracy_table(found)],
            "figures": frontier_figures(found) if position < MOST_PLOTTED else [],
        }
        for position, found in enumerate(fairness)
    ]
    environment = Environment(
        loader=PackageLoader("fairssl.auditing", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html").render(
        name=source and printable(source.name),  # not the folder, which is nobody else's business
        sections=sections,
        notes=result.notes,
        has_fact=bool(fairness),
        most_plotted=MOST_PLOTTED,
        version=version("fairssl"),
    )


def figures(result: BenefitRatio) -> list[dict[str, str]]:
    """Draw the plots that one experiment's figures allow."""
    rows = result.by_group
    which = ""
    if len(rows) > MOST_ROWS:
        which = f" These are the {MOST_ROWS} of {len(rows):,} groups that gained least."
        rows = rows.nsmallest(MOST_ROWS, "gain")
    height = height_of_rows(len(rows))

    drawn = [
        picture(
            partial(plots.accuracy_by_group, rows),
            height,
            f"Each arrow runs from a group's baseline accuracy to its accuracy with SSL.{which}",
        ),
        picture(
            partial(plots.intervals_by_group, rows, "gain"),
            height,
            f"Each group's gain. Where its line crosses zero, the change could be noise.{which}",
        ),
    ]
    if result.by_group["benefit_ratio"].notna().any():
        caption = (
            "Each group's benefit ratio against its baseline accuracy. If all benefited equally, "
            "the points would lie level, but for noise."
        )
        drawn.append(picture(result.plot, 4.2, caption))
    return drawn


def frontier_figures(found: Fairness) -> list[dict[str, str]]:
    """Draw both models' frontiers under each definition."""
    drawn = []
    for name, rows in found.frontiers.groupby("definition", sort=False):
        gaps = found.gaps.loc[name]
        curves = {f"{model}, post-processed": rows.assign(error=rows[model]) for model in COMPARED}
        models = {f"{m}, as it is": (gaps[m], 1 - found.errors[m]) for m in COMPARED}
        caption = (
            f"The best accuracy that post-processing can reach at each gap in {gaps['name']} "
            f"({name}), before and after SSL. The points are the two models as they are. "
            "The curves have no intervals, so a small distance between them could be noise."
        )
        drawn.append(picture(partial(plots.frontiers, curves, models), 3.6, caption))
    return drawn


def picture(draw: Callable, height: float, caption: str) -> dict[str, str]:
    """Draw as SVG whose text stays text, so that the browser finds a font for any script."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        plots.use_style()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fairssl"})
        figure, file = Figure(figsize=(6.4, height)), BytesIO()
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    return {"svg": b64encode(file.getvalue()).decode(), "caption": caption}
