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
from fairssl.auditing.brief import brief_of
from fairssl.auditing.fairness import (
    COMPARED,
    Fairness,
    accuracy_table,
    gap_table,
    heading_of,
    remarks,
)
from fairssl.benefit.findings import Findings, experiments
from fairssl.benefit.layout import readable
from fairssl.benefit.result import BenefitRatio
from fairssl.benefit.verdict import verdict
from fairssl.errors import printable
from fairssl.plots.learning import changes
from fairssl.plots.style import height_of_rows
from fairssl.reporting import title

MOST_ROWS = 40  # groups in a plot that gives each a row
MOST_PLOTTED = 12  # experiments that get plots


def render(result: BenefitRatio, source: Path | None, fairness: Sequence[Fairness]) -> str:
    """Write the page. Jinja escapes every name that comes from the user."""
    sections = [
        {
            "title": ": ".join(filter(None, ["The statistics", title(setting)])),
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
    brief = brief_of(result)
    height = 0.55 + 0.42 * len(brief.rows)
    overview = picture(partial(changes, brief.rows), height, brief.caption, width=4.2)
    environment = Environment(
        loader=PackageLoader("fairssl.auditing", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("report.html").render(
        name=source and printable(source.name),  # not the folder, which is nobody else's business
        brief=brief,
        overview=overview,
        terms=result.terms,
        has_ideal=result.by_group["ideal"].notna().any(),
        sections=sections,
        notes=result.notes,
        has_fact=bool(fairness),
        most_plotted=MOST_PLOTTED,
        version=version("fairssl"),
    )


def figures(result: Findings) -> list[dict[str, str]]:
    """Draw the plots that one experiment's figures allow."""
    rows, terms = result.by_group.dropna(subset="gain"), result.terms
    before = f"{terms.models['baseline']} {terms.metric}"
    which = ""
    if len(rows) > MOST_ROWS:
        which = f" These are the {MOST_ROWS} of {len(rows):,} groups that gained least."
        rows = rows.nsmallest(MOST_ROWS, "gain")
    height = height_of_rows(len(rows))

    drawn = [
        picture(
            partial(plots.accuracy_by_group, rows),
            height,
            f"Each arrow runs from a group's {before} to that with {terms.change}.{which}",
        ),
        picture(
            partial(plots.intervals_by_group, rows, "gain"),
            height,
            f"Each group's gain. Where its line crosses zero, the change could be noise.{which}",
        ),
    ]
    if result.by_group["benefit_ratio"].notna().any():
        caption = (
            f"Each group's benefit ratio against its {before}. If all benefited equally, "
            "the points would lie level, but for noise."
        ) + " The ratios rest on an assumed ideal." * terms.assumed
        drawn.append(picture(BenefitRatio(**vars(result)).plot, 4.2, caption))
    return drawn


def frontier_figures(found: Fairness) -> list[dict[str, str]]:
    """Draw both models' frontiers under each definition."""
    drawn = []
    for name, rows in found.frontiers.groupby("definition", sort=False):
        gaps = found.gaps.loc[name]
        names = {model: found.terms.models[model] for model in COMPARED}
        curves = {f"{names[m]}, post-processed": rows.assign(error=rows[m]) for m in names}
        models = {f"{names[m]}, as it is": (gaps[m], 1 - found.errors[m]) for m in names}
        caption = (
            f"The best accuracy that post-processing can reach at each gap in {gaps['name']} "
            f"({name}), before and after {found.terms.change}. The points are the two models as "
            "they are. The curves have no intervals, so a small distance between them could "
            "be noise."
        )
        drawn.append(picture(partial(plots.frontiers, curves, models), 3.6, caption))
    return drawn


def picture(draw: Callable, height: float, caption: str, width: float = 6.4) -> dict[str, str]:
    """Draw as SVG whose text stays text, so that the browser finds a font for any script."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        plots.use_style()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fairssl"})
        figure, file = Figure(figsize=(width, height)), BytesIO()
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    return {"svg": b64encode(file.getvalue()).decode(), "caption": caption}
