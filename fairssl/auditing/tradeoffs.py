"""An audit's FACT section, in tables that people can read and in words."""

from html import escape

import numpy as np
import pandas as pd

from fairssl.auditing.fairness import COMPARED, Fairness
from fairssl.benefit import wording
from fairssl.benefit.result import bullets, for_notebook, wrapped
from fairssl.errors import shown


def title(found: Fairness) -> str:
    """Head the section."""
    way = f", with {shown(found.positive)} as positive" * found.both_ways
    return ": ".join(filter(None, [f"Group fairness (FACT){way}", wording.title(found.setting)]))


def gap_table(found: Fairness) -> pd.DataFrame:
    """Each definition's gap in percentage points, with its interval."""
    table = {}
    for model in COMPARED:
        figures = 100 * found.gaps[[model, f"{model}_low", f"{model}_high"]].to_numpy()
        table[model] = [
            "-" if np.isnan(gap) else f"{gap:.1f} ({low:.1f} to {high:.1f})"
            for gap, low, high in figures
        ]
    names = [f"{name} ({short})" for short, name in found.gaps["name"].items()]
    return pd.DataFrame(table, index=names).rename_axis(columns="gap, in points")


def accuracy_table(found: Fairness) -> pd.DataFrame:
    """Each model's accuracy, and the best that post-processing leaves with no gap at all."""
    exact = found.frontiers.query("tolerance == 0").set_index("definition")[COMPARED]
    errors = pd.concat([pd.DataFrame(found.errors, ["as it is"]), exact.rename("exact {}".format)])
    return (1 - errors).map("{:.1%}".format).rename_axis(columns="accuracy")


def remarks(found: Fairness) -> list[str]:
    """What the figures rest on."""
    used = "scores" if found.from_scores else "predicted labels"
    columns = " and ".join(map(shown, found.grouped_by))
    sentences = [
        "The classes do not say which is positive, so FACT is reported both ways round; "
        "pos_label= (--pos-label) picks one."
        if found.both_ways
        else f"The positive class is {shown(found.positive)}; pos_label= (--pos-label) changes it.",
        f"A gap is the largest difference between two groups, by {columns}.",
        f"Each exact accuracy is the best that post-processing the model's {used} can reach on "
        "these same examples, so it is optimistic for new ones.",
    ]
    if found.losers:
        sentences.insert(
            0,
            f"SSL clearly cost {wording.listed(found.losers)} accuracy, overall or within a class. "
            "A gap can close that way, so a smaller one need not be good news.",
        )
    if found.seeds > 1:
        sentences.append(
            f"Each figure is the mean of {found.seeds} seeds. The intervals allow for the noise of "
            "the test examples, and for the differences between runs."
        )
    if omitted := list(dict.fromkeys(sum(found.gaps["omitted"], []))):
        sentences.append(
            f"Some rates of {wording.listed(omitted)} have a zero denominator, and were left out "
            "of the gaps that need them."
        )
    return sentences


def as_text(found: Fairness) -> str:
    """Lay the section out for a terminal."""
    tables = [table(found).to_string() for table in (gap_table, accuracy_table)]
    return "\n\n".join([title(found), *tables, wrapped(remarks(found), "- ")])


def as_html(found: Fairness) -> str:
    """Lay it out for a notebook."""
    tables = [table(found).to_html(border=0) for table in (gap_table, accuracy_table)]
    heading = f"<p><strong>{escape(title(found))}</strong></p>"
    return for_notebook([heading, *tables, bullets(remarks(found))])
